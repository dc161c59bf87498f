"""Outlines of labels along the edges of their pixels, from the corners where they turn."""

import numpy as np

from .jit import kernel


@kernel
def find_turns(padded: np.ndarray, turns: np.ndarray) -> int:
    """Count the corners at which the outline of a label turns, in a plane with a rim of zeros.

    As many as fit go into `turns`, as rows of (label, y, x, weight). The weight is the mixed difference of the label's
    mask there, so the turns of neighbouring tiles add up to those of the whole.
    """
    count = 0
    for y in range(len(padded) - 1):
        above, below = padded[y], padded[y + 1]
        for x in range(len(above) - 1):
            at, past = np.uint64(x), np.uint64(x + 1)
            a, b, c, d = above[at], above[past], below[at], below[past]
            if ((a == b) & (c == d)) | ((a == c) & (b == d)):
                continue
            for label, weight in ((a, 1), (b, -1), (c, -1), (d, 1)):
                if label and (a == label) + (d == label) != (b == label) + (c == label):
                    if count < len(turns):
                        turns[count, 0], turns[count, 1], turns[count, 2], turns[count, 3] = label, y, x, weight
                    count += 1
    return count


@kernel
def follow_rings(following: np.ndarray, twins: np.ndarray, order: np.ndarray, rings: np.ndarray) -> None:
    """List in `order` the vertices of each cycle of `following`, and in `rings` the number of the ring of each.

    A cycle that passes both `twins` at one place is cut there into two, so that no ring touches itself.
    """
    path, places = np.empty(len(following), np.int64), np.full(len(following), -1)  # -2 once in a ring
    done = ring = 0
    for start in range(len(following)):
        vertex, length = start, 0
        while places[start] != -2:
            twin = twins[vertex]
            path[length], places[vertex], length = vertex, length, length + 1
            vertex = following[vertex]
            closes_loop = twin >= 0 and places[twin] >= 0
            for first in (places[twin] + 1 if closes_loop else -1, 0 if vertex == start else -1):
                if first >= 0:
                    for place in range(first, length):
                        order[done], rings[done], done = path[place], ring, done + 1
                        places[path[place]] = -2
                    ring, length = ring + 1, first
