"""Average pixels by area, onto a coarser grid."""

import numpy as np

from .jit import inlined, kernel
from .lanes import WIDTH, floats
from .moves import load, store


@inlined
def _share(index: int, start: float, stop: float) -> float:
    """How much of the span from `start` to `stop` the pixel `index` fills."""
    return (min(index + 1, stop) - max(index, start)) / (stop - start)


@kernel
def bin_pixels(
    pixels: np.ndarray, z_edges: np.ndarray, y_edges: np.ndarray, x_edges: np.ndarray, out: np.ndarray
) -> None:
    """Each pixel of `out` is the mean of `pixels` between its edges. Both are (z, y, x, channel)."""
    depth, height, width, channels = pixels.shape
    rows, line = pixels.reshape(depth * height, width * channels), np.empty(width * channels, out.dtype)
    for k in range(out.shape[0]):
        for j in range(out.shape[1]):
            line[:] = 0
            for z in range(int(z_edges[k]), int(np.ceil(z_edges[k + 1]))):
                for y in range(int(y_edges[j]), int(np.ceil(y_edges[j + 1]))):
                    share = _share(z, z_edges[k], z_edges[k + 1]) * _share(y, y_edges[j], y_edges[j + 1])
                    for i in range(0, len(line), WIDTH):
                        store(line, i, load(line, i) + floats(load(rows, (z * height + y, i))) * share)
            out[k, j] = 0
            for i in range(out.shape[2]):
                for x in range(int(x_edges[i]), int(np.ceil(x_edges[i + 1]))):
                    share = _share(x, x_edges[i], x_edges[i + 1])
                    for c in range(channels):
                        out[k, j, i, c] += line[np.uint64(x * channels + c)] * share
