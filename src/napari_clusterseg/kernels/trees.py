"""Merge trees. Each merge is a row of (kept, absorbed), in the order that they happen."""

import heapq

import numpy as np

from .jit import kernel
from .lanes import SHORT, fill_short, total
from .moves import load_short

_MANY_NEIGHBOURS, _GROWN = 200, 1.05  # a region with so many is priced anew only once it has grown by this factor


@kernel
def _ward_cost(means: np.ndarray, sizes: np.ndarray, a: int, b: int) -> float:
    squares = 0.0
    for feature in range(means.shape[1]):
        squares += (means[a, feature] - means[b, feature]) ** 2
    return sizes[a] * sizes[b] / (sizes[a] + sizes[b]) * squares


@kernel
def ward(means: np.ndarray, sizes: np.ndarray, merges: np.ndarray, costs: np.ndarray) -> None:
    """Merge the pair of least Ward cost until one is left. Spoils `means` and `sizes`."""
    count = len(sizes)
    partners, least = np.full(count, -1), np.zeros(count)
    for turn in range(count - 1):
        a = -1
        for node in range(count):
            if sizes[node] == 0:
                continue
            if partners[node] < 0:
                least[node] = np.inf
                for other in range(count):
                    cost = _ward_cost(means, sizes, node, other) if other != node and sizes[other] else np.inf
                    if cost < least[node]:
                        partners[node], least[node] = other, cost
            if a < 0 or least[node] < least[a]:
                a = node
        b = partners[a]
        merges[turn, 0], merges[turn, 1], costs[turn] = a, b, least[a]
        for feature in range(means.shape[1]):
            means[a, feature] += (means[b, feature] - means[a, feature]) * sizes[b] / (sizes[a] + sizes[b])
        sizes[a], sizes[b] = sizes[a] + sizes[b], 0
        for node in range(count):  # a merge brings no other cluster closer, so only these must look again
            if node == a or partners[node] == a or partners[node] == b:
                partners[node] = -1


@kernel
def _border_cost(colours: np.ndarray, regions: np.ndarray, borders: np.ndarray, a: int, b: int, border: int) -> float:
    unlike = fill_short(np.float32(0))
    for i in range(0, colours.shape[1], SHORT):
        p, q = (load_short(colours, (a, i)) * (1 / regions[a, 0]), load_short(colours, (b, i)) * (1 / regions[b, 0]))
        unlike += (p - q) * (p - q) / (p + q + 1e-12)
    weight = regions[a, 0] * regions[b, 0] / (regions[a, 0] + regions[b, 0])
    length, contrast = borders[border, 0], borders[border, 1] / borders[border, 0]
    return weight * total(unlike) ** 2 * contrast * min(regions[a, 1], regions[b, 1]) / length


@kernel
def merge_neighbours(
    colours: np.ndarray,
    regions: np.ndarray,
    ends: np.ndarray,
    borders: np.ndarray,
    merges: np.ndarray,
    costs: np.ndarray,
) -> int:
    """Merge neighbours by the boundary-aware cost, and return how many merges there were. Spoils its tables.

    A region has a histogram of `colours`, and in `regions` its size and the length of all its borders.
    Border e joins `ends[2e]` and `ends[2e + 1]`, and has a length and a summed gradient in `borders`.
    """
    heads, nexts = (np.full(len(regions), -1, np.int32), np.empty(len(ends), np.int32))  # each region's list of ends
    degrees, priced_at = np.zeros(len(regions), np.int32), regions[:, 0].copy()
    for end in range(len(ends)):
        nexts[end], heads[ends[end]] = heads[ends[end]], end
        degrees[ends[end]] += 1
    queued, gone = np.empty(len(borders)), np.zeros(len(borders), np.bool_)
    for border in range(len(borders)):
        queued[border] = _border_cost(colours, regions, borders, ends[2 * border], ends[2 * border + 1], border)
    heap = [(queued[border], border) for border in range(len(borders))]
    heapq.heapify(heap)
    done = 0
    # A border is queued again at once if its price falls, else when its turn comes.
    while heap:
        price, border = heapq.heappop(heap)
        if gone[border] or price != queued[border]:
            continue
        a, b = ends[2 * border], ends[2 * border + 1]
        queued[border] = _border_cost(colours, regions, borders, a, b, border)
        if queued[border] > price:
            heapq.heappush(heap, (queued[border], border))
            continue
        a, b = (a, b) if degrees[a] >= degrees[b] else (b, a)
        merges[done, 0], merges[done, 1], costs[done] = a, b, queued[border]
        done += 1
        gone[border] = True
        for i in range(colours.shape[1]):
            colours[a, i] += colours[b, i]
        regions[a, 0] += regions[b, 0]
        regions[a, 1] += regions[b, 1] - 2 * borders[border, 0]
        degrees[a] += degrees[b] - 2
        moved = _move_borders(a, b, ends, borders, gone, heads, nexts, degrees)
        # A background with thousands of neighbours is priced anew only once it has grown, or this is quadratic.
        if degrees[a] < _MANY_NEIGHBOURS or regions[a, 0] > _GROWN * priced_at[a]:
            moved, priced_at[a] = len(ends), regions[a, 0]
        end = heads[a]
        while end >= 0 and moved:
            if not gone[end // 2]:
                price = _border_cost(colours, regions, borders, a, ends[end ^ 1], end // 2)
                if price < queued[end // 2]:
                    queued[end // 2] = price
                    heapq.heappush(heap, (price, end // 2))
            end, moved = nexts[end], moved - 1
    return done


@kernel
def _move_borders(
    a: int,
    b: int,
    ends: np.ndarray,
    borders: np.ndarray,
    gone: np.ndarray,
    heads: np.ndarray,
    nexts: np.ndarray,
    degrees: np.ndarray,
) -> int:
    """Put b's borders at the front of a's list, adding up those that both have. Returns how many."""
    end, moved = heads[b], 0
    while end >= 0:
        following, neighbour = nexts[end], ends[end ^ 1]
        if not gone[end // 2]:
            near, far = (a, neighbour) if degrees[a] <= degrees[neighbour] else (neighbour, a)
            before, twin = -1, heads[near]
            while twin >= 0:
                if gone[twin // 2] and before >= 0:
                    nexts[before] = nexts[twin]
                elif not gone[twin // 2] and ends[twin ^ 1] == far:
                    borders[end // 2, 0] += borders[twin // 2, 0]
                    borders[end // 2, 1] += borders[twin // 2, 1]
                    gone[twin // 2] = True
                    degrees[a] -= 1
                    degrees[neighbour] -= 1
                    break
                else:
                    before = twin
                twin = nexts[twin]
            ends[end], nexts[end], heads[a] = a, heads[a], end
            moved += 1
        end = following
    return moved
