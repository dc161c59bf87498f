"""Look at chosen pixels together with their next neighbours."""

import numpy as np

from .jit import kernel


@kernel
def choose_steps(usable: np.ndarray, index: np.ndarray, offsets: np.ndarray, steps: np.ndarray) -> None:
    """For each axis and point, the step to a usable neighbour: forwards, else backwards, else 0."""
    for axis, offset in enumerate(offsets):
        for point, i in enumerate(index):
            steps[axis, point] = offset if usable[i + offset] else -offset if usable[i - offset] else 0


@kernel
def probe(
    features: np.ndarray, index: np.ndarray, steps: np.ndarray, values: np.ndarray, differences: np.ndarray
) -> None:
    """The planes at `index`, and in each the mean squared rise over the three rows of `steps` that are not 0."""
    for point, i in enumerate(index):
        a, b, c = steps[0, point], steps[1, point], steps[2, point]
        share = np.float32(1) / np.float32(max(1, (a != 0) + (b != 0) + (c != 0)))
        for feature in range(len(features)):
            value = features[feature, np.uint64(i)]
            to_a = features[feature, np.uint64(i + a)] - value
            to_b = features[feature, np.uint64(i + b)] - value
            to_c = features[feature, np.uint64(i + c)] - value
            values[feature, point], differences[feature, point] = (
                value,
                (to_a * to_a + to_b * to_b + to_c * to_c) * share,
            )


@kernel
def shared_extremes(pixels: np.ndarray, index: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    """Widen each channel's row of `out`: (least, most) shared with a neighbour, then (least, most) of all.

    `pixels` is (pixel, channel). Values that are not finite are passed over.
    """
    for c in range(pixels.shape[1]):
        shared_low, shared_high, low, high = out[c, 0], out[c, 1], out[c, 2], out[c, 3]
        for i in index:
            value = np.float64(pixels[np.uint64(i), c])
            if (value < shared_low or value > shared_high) and np.isfinite(value):
                low, high = min(low, value), max(high, value)
                for offset in offsets:
                    other = np.float64(pixels[i + offset, c])
                    if np.isfinite(other):
                        shared_low, shared_high = (
                            min(shared_low, max(value, other)),
                            max(shared_high, min(value, other)),
                        )
        out[c, 0], out[c, 1], out[c, 2], out[c, 3] = shared_low, shared_high, low, high
