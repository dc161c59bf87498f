"""Fit a smooth field together with the levels that it multiplies."""

import numpy as np

from .jit import kernel
from .lanes import WIDTH, exp, fill, minimum, total, where
from .moves import load, store


@kernel
def fit_field(values: np.ndarray, basis: np.ndarray, levels: np.ndarray, rounds: int, terms: np.ndarray) -> None:
    """Refine `terms` and `levels` so that `values` ≈ nearest level × exp(`terms` · `basis`).

    The number of values is a multiple of WIDTH.
    """
    even, expected = np.empty(len(values), np.float32), np.empty(len(values), np.float32)
    for _ in range(rounds):
        for i in range(0, len(values), WIDTH):
            logarithm = fill(np.float32(0))
            for term in range(len(terms)):
                logarithm -= load(basis, (term, i)) * terms[term]
            value = load(values, i) * exp(minimum(logarithm, 4))
            least, level = fill(np.float32(np.inf)), value
            for option in levels:
                squares = (value - option) * (value - option)
                level, least = where(squares < least, option, level), minimum(squares, least)
            store(even, i, value)
            store(expected, i, level)
        for number in range(len(levels)):
            sums = count = fill(np.float32(0))
            for i in range(0, len(values), WIDTH):
                member = load(expected, i) == levels[number]
                sums, count = where(member, sums + load(even, i), sums), where(member, count + 1, count)
            levels[number] = total(sums) / total(count) if total(count) else levels[number]
        for term in range(len(terms)):
            pull = weight = fill(np.float32(0))
            for i in range(0, len(values), WIDTH):
                lever = load(expected, i) * load(basis, (term, i))
                pull, weight = pull + lever * (load(even, i) - load(expected, i)), weight + lever * lever
            step = total(pull) / (total(weight) + 1e-12)
            terms[term] += step
            for i in range(0, len(values), WIDTH):
                store(even, i, load(even, i) - load(expected, i) * load(basis, (term, i)) * step)
