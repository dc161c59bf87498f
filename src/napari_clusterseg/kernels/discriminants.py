"""Classes from linear discriminants, of which the lowest wins.

A row of `lines` has a weight for each feature, and then a constant. `owners` gives each line's class. The first lines
are those of the classes 1, 2, 3 and so on, and a class's further lines come after all of these.
"""

import numpy as np

from .jit import inlined, kernel
from .lanes import HALF, Lanes, fill_half, minimum, where
from .moves import load_half, store


@inlined
def _score(features: np.ndarray, i: int, lines: np.ndarray, line: int) -> Lanes:
    score = load_half(features, (0, i)) * lines[line, 0] + lines[line, len(features)]
    for feature in range(1, len(features)):
        score += load_half(features, (feature, i)) * lines[line, feature]
    return score


@kernel
def winners(features: np.ndarray, lines: np.ndarray, owners: np.ndarray, out: np.ndarray) -> None:
    for i in range(0, len(out), HALF):
        least, owner = _score(features, i, lines, 0), fill_half(owners[0])
        for line in range(1, len(lines)):
            score = _score(features, i, lines, line)
            least, owner = minimum(score, least), where(score < least, owners[line], owner)
        store(out, i, owner)


@kernel
def excesses(
    features: np.ndarray,
    lines: np.ndarray,
    owners: np.ndarray,
    scale: tuple[float, float, float],
    scores: np.ndarray,
    out: np.ndarray,
) -> None:
    """How far each class scores above the best: times, plus and up to the three numbers of `scale`.

    `scores` is scratch space, HALF wide, for each line.
    """
    gain, rounding, most = np.float32(scale[0]), np.float32(scale[1]), np.float32(scale[2])
    for i in range(0, features.shape[1], HALF):
        least = fill_half(np.float32(np.inf))
        for line in range(len(lines)):
            score = _score(features, i, lines, line)
            least = minimum(score, least)
            store(scores, (line, 0), score)
        for line in range(len(out), len(lines)):
            first = owners[line] - 1, 0
            store(scores, first, minimum(load_half(scores, (line, 0)), load_half(scores, first)))
        for row in range(len(out)):
            store(out, (row, i), minimum((load_half(scores, (row, 0)) - least) * gain + rounding, most))
