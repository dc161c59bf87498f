"""Neighbours settle a pixel's class. Labels count from 1; 0 is masked, and has no say."""

import numpy as np

from .jit import kernel
from .lanes import WIDTH, exp, fill, minimum, where
from .moves import load, store

RIM = 3  # pixels


@kernel
def icm_sweep(
    labels: np.ndarray, unary_costs: np.ndarray, offsets: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Give each pixel the class with the least unary cost plus weights against. A tie keeps its class.

    Its neighbours lie at plus and minus each of four `offsets`, with that offset's `weights` each.
    """
    a, b, c, d = offsets[0], offsets[1], offsets[2], offsets[3]
    weight_a, weight_b, weight_c, weight_d = weights[0], weights[1], weights[2], weights[3]
    everyone = 2 * (weight_a + weight_b + weight_c + weight_d) + 1
    for i in range(0, len(labels), WIDTH):
        own = load(labels, i)
        a0, a1, b0, b1 = load(labels, i - a), load(labels, i + a), load(labels, i - b), load(labels, i + b)
        c0, c1, d0, d1 = load(labels, i - c), load(labels, i + c), load(labels, i - d), load(labels, i + d)
        least, winner = fill(np.uint8(255)), own
        for row in range(len(unary_costs)):
            label = row + 1
            cost = load(unary_costs, (row, i)) + everyone
            cost = where(own == label, cost - 1, cost)
            cost = where(a0 == label, cost - weight_a, cost)
            cost = where(a1 == label, cost - weight_a, cost)
            cost = where(b0 == label, cost - weight_b, cost)
            cost = where(b1 == label, cost - weight_b, cost)
            cost = where(c0 == label, cost - weight_c, cost)
            cost = where(c1 == label, cost - weight_c, cost)
            if weight_d:  # a volume has only three directions
                cost = where(d0 == label, cost - weight_d, cost)
                cost = where(d1 == label, cost - weight_d, cost)
            winner = where(cost < least, label, winner)
            least = minimum(cost, least)
        store(out, i, where(own == 0, own, winner))


@kernel
def decided(unary_costs: np.ndarray, most: int, otherwise: np.ndarray, out: np.ndarray) -> None:
    """The one class whose unary cost is under `most`, or the label from `otherwise` where there are several."""
    for i in range(0, len(out), WIDTH):
        count = label = fill(np.uint8(0))
        for row in range(len(unary_costs)):
            possible = load(unary_costs, (row, i)) < most
            count, label = where(possible, count + 1, count), where(possible, row + 1, label)
        store(out, i, where(count == 1, label, load(otherwise, i)))


@kernel
def conditional_probabilities(
    nats: np.ndarray, numbers: np.ndarray, labels: np.ndarray, offsets: np.ndarray, rewards: np.ndarray, out: np.ndarray
) -> None:
    """The softmax of minus `nats`, each less the `rewards` of the neighbours that have its class number.

    Sweeps stop after a few rounds, so a pixel's label may not be its cheapest. It then gets just under the least cost.
    """
    for i in range(0, len(labels), WIDTH):
        own, least = load(labels, i), fill(np.float32(np.inf))
        for row in range(len(nats)):
            cost = load(nats, (row, i))
            for side in range(len(offsets)):
                cost = where(load(labels, i - offsets[side]) == numbers[row], cost - rewards[side], cost)
                cost = where(load(labels, i + offsets[side]) == numbers[row], cost - rewards[side], cost)
            least = minimum(cost, least)
            store(out, (row, i), cost)
        total = fill(np.float32(0))
        for row in range(len(nats)):
            odds = where(own == numbers[row], 1.001, exp(least - load(out, (row, i))))
            total += odds
            store(out, (row, i), odds)
        for row in range(len(nats)):
            store(out, (row, i), where(own == 0, 0, load(out, (row, i)) / total))


@kernel
def cheapest(nats: np.ndarray, out: np.ndarray) -> None:
    """The number, from 1, of the row with the least cost."""
    for i in range(0, len(out), WIDTH):
        least, label = load(nats, (0, i)), fill(np.uint8(1))
        for row in range(1, len(nats)):
            cost = load(nats, (row, i))
            least, label = minimum(cost, least), where(cost < least, row + 1, label)
        store(out, i, label)


@kernel
def quantise(nats: np.ndarray, gain: float, most: int, out: np.ndarray) -> None:
    """How far each cost is above the least, times `gain` and up to `most`, rounded."""
    for i in range(0, nats.shape[1], WIDTH):
        least = load(nats, (0, i))
        for row in range(1, len(nats)):
            least = minimum(load(nats, (row, i)), least)
        for row in range(len(nats)):
            store(out, (row, i), minimum((load(nats, (row, i)) - least) * gain + 0.5, most))


@kernel
def give_back_rims(
    labels: np.ndarray,
    features: np.ndarray,
    offsets: np.ndarray,
    limits: np.ndarray,
    shares: np.ndarray,
    out: np.ndarray,
) -> None:
    """Give each thin rim of mixed values to the likelier of the two classes that it parts.

    That is where both their `shares` reach the rim's own entry in `limits`. `out` starts as a copy of `labels`.
    """
    widest, highest = RIM * np.abs(offsets).max(), shares.max()
    for i in range(widest, len(labels) - widest):
        own = labels[i]
        if limits[own] > highest:
            continue
        for offset in offsets:
            back = ahead = 1
            while back < RIM and labels[i - back * offset] == own:
                back += 1
            while back + ahead <= RIM and labels[i + ahead * offset] == own:
                ahead += 1
            j, k = i - back * offset, i + ahead * offset
            if labels[j] == labels[k] or min(shares[labels[j]], shares[labels[k]]) < limits[own]:
                continue
            between = leaning = np.float32(0)
            for row in range(len(features)):
                to_j, to_k = features[row, j] - features[row, i], features[row, k] - features[row, i]
                between, leaning = between + to_j * to_k, leaning + to_j * to_j - to_k * to_k
            if between < 0:
                out[i] = labels[j] if leaning < 0 else labels[k]
                break
