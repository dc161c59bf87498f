"""Neighbourhood filters on flattened planes, where a neighbour is a fixed offset away.

Values within a filter's reach of a tile's edge are meaningless; the halo is there to be cut off.
"""

import numpy as np

from .jit import kernel
from .lanes import SHORT, WIDTH, fill, maximum, root
from .moves import load, load_short, store


@kernel
def blur(
    features: np.ndarray, offsets: np.ndarray, taps: np.ndarray, margins: np.ndarray, spare: np.ndarray, out: np.ndarray
) -> None:
    """Filter along each offset in turn with its symmetric (centre, near, far) taps.

    A strip takes every turn while it is in the cache, through the two rows of `spare`. `margins` says how far past
    the strip each turn must go for those after it, in whole WIDTHs.
    """
    last, strip = len(offsets) - 1, spare.shape[1] - 2 * margins[0]
    for feature in range(len(features)):
        for start in range(0, features.shape[1], strip):
            source, at, length = features[feature], start - margins[0], min(strip, features.shape[1] - start)
            for turn in range(last + 1):
                target, to = (out[feature], start) if turn == last else (spare[turn % 2], 0)
                step, centre, near, far = offsets[turn], taps[turn, 0], taps[turn, 1], taps[turn, 2]
                for i in range(at, at + length + 2 * margins[turn], WIDTH):
                    value = load(source, i) * centre + (load(source, i - step) + load(source, i + step)) * near
                    if far:
                        value += (load(source, i - 2 * step) + load(source, i + 2 * step)) * far
                    store(target, i - at + to, value)
                source, at = target, margins[turn] - margins[min(turn + 1, last)]


@kernel
def gradient_magnitude(features: np.ndarray, offsets: np.ndarray, lengths: np.ndarray, out: np.ndarray) -> None:
    """Gradient magnitude over all planes, by central differences."""
    for i in range(0, len(out), WIDTH):
        squares = fill(np.float32(0))
        for feature in range(len(features)):
            for axis in range(len(offsets)):
                rise = load(features, (feature, i + offsets[axis])) - load(features, (feature, i - offsets[axis]))
                squares += rise * rise * (0.25 / lengths[axis] ** 2)
        store(out, i, root(squares))


@kernel
def ridges(feature: np.ndarray, offsets: np.ndarray, lengths: np.ndarray, skipped: int, out: np.ndarray) -> None:
    """Raise the rows of `out` to the strengths of a valley and of a crest, in any plane of two axes.

    Strength is the curvature across a line, less half of that along it, so that spots count for less. So many values
    at each end are `skipped`.
    """
    for first in range(len(offsets)):
        for second in range(first + 1, len(offsets)):
            a, b = offsets[first], offsets[second]
            per_a, per_b = 1 / lengths[first], 1 / lengths[second]
            for i in range(skipped, len(feature) - skipped, SHORT):
                twice = load_short(feature, i) * 2
                aa = (load_short(feature, i - a) + load_short(feature, i + a) - twice) * per_a**2
                bb = (load_short(feature, i - b) + load_short(feature, i + b) - twice) * per_b**2
                rising = load_short(feature, i + a + b) + load_short(feature, i - a - b)
                ab = (rising - load_short(feature, i + a - b) - load_short(feature, i - a + b)) * (per_a * per_b / 4)
                mean, half = (aa + bb) * 0.5, (aa - bb) * 0.5
                spread = root(half * half + ab * ab)
                high, low = mean + spread, mean - spread
                store(out, (0, i), maximum(load_short(out, (0, i)), high - maximum(low, 0 - low) * 0.5))
                store(out, (1, i), maximum(load_short(out, (1, i)), 0 - low - maximum(high, 0 - high) * 0.5))


@kernel
def structure_tensor(feature: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    """From the gradients a and b along two `offsets`: a² − b², 2ab and a² + b²."""
    for i in range(0, len(feature), WIDTH):
        a = load(feature, i + offsets[0]) - load(feature, i - offsets[0])
        b = load(feature, i + offsets[1]) - load(feature, i - offsets[1])
        store(out, (0, i), a * a - b * b)
        store(out, (1, i), a * b * 2)
        store(out, (2, i), a * a + b * b)


@kernel
def anisotropy(tensor: np.ndarray) -> None:
    """Put in the first row the difference of the tensor's eigenvalues over their sum."""
    for i in range(0, tensor.shape[1], WIDTH):
        a, b = load(tensor, (0, i)), load(tensor, (1, i))
        store(tensor, (0, i), root(a * a + b * b) / (load(tensor, (2, i)) + 1e-10))
