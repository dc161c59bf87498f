"""Pointwise steps, from stored pixels to planes of float32."""

import numpy as np

from .jit import inlined, kernel
from .lanes import (
    SHORT,
    WIDTH,
    fill,
    floats,
    load,
    load_short,
    load_thirds,
    maximum,
    minimum,
    store,
    total,
)


@inlined
def mirrored(index: int, length: int) -> int:
    if 0 <= index < length:
        return index
    index %= 2 * length
    return index if index < length else 2 * length - 1 - index


@kernel
def gather(pixels: np.ndarray, corners: np.ndarray, out: np.ndarray) -> None:
    """Copy a window at each corner into `out` (window, z, y, x, channel), mirroring at the edges."""
    depth, height, width, channels = pixels.shape
    source, target, filled = pixels.reshape(-1), out.reshape(-1), 0
    for window in range(len(corners)):
        left = corners[window, 2]
        # A row inside the image is one run of values; one that crosses its edge is a run for each pixel.
        runs = 1 if 0 <= left <= width - out.shape[3] else out.shape[3]
        length = out.shape[3] * channels // runs
        for z in range(out.shape[1]):
            for y in range(out.shape[2]):
                row = mirrored(corners[window, 0] + z, depth) * height + mirrored(
                    corners[window, 1] + y, height
                )
                for run in range(runs):
                    start = (row * width + mirrored(left + run, width)) * channels
                    for i in range(0, length, SHORT):  # what is written past the run is overwritten next
                        store(target, filled + i, load_short(source, start + i))
                    filled += length


@kernel
def unpack(values: np.ndarray, scaling: np.ndarray, out: np.ndarray) -> bool:
    """Clip, shift and scale interleaved `values` into planes. Says whether all were finite.

    `scaling` has a row of (low, high, zero, gain) for each channel.
    """
    channels, count = out.shape
    run = np.zeros(WIDTH, values.dtype)
    spoilt = floats(load(run, 0))
    for i in range(0, count, WIDTH):
        for c in range(channels):
            if channels == 1:
                stored = load(values, i)
            elif channels == 3:
                stored = load_thirds(values, 3 * i + c)
            else:
                for lane in range(min(WIDTH, count - i)):
                    run[lane] = values[np.uint64((i + lane) * channels + c)]
                stored = load(run, 0)
            value = floats(stored)
            spoilt += value * 0
            clipped = minimum(maximum(value, scaling[c, 0]), scaling[c, 1])
            store(out, (c, i), (clipped - scaling[c, 2]) * scaling[c, 3])
    return total(spoilt) == 0


@kernel
def to_cone(planes: np.ndarray) -> None:
    """RGB to value and two axes of chroma: the HSV cone, with a hexagon for its circle."""
    for i in range(0, planes.shape[1], WIDTH):
        red, green, blue = load(planes, (0, i)), load(planes, (1, i)), load(planes, (2, i))
        store(planes, (0, i), maximum(red, maximum(green, blue)))
        store(planes, (1, i), red - (green + blue) * 0.5)
        store(planes, (2, i), (green - blue) * 0.8660254)


@kernel
def project(planes: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """`matrix @ planes`, without BLAS, whose threads would multiply with ours."""
    for i in range(0, planes.shape[1], WIDTH):
        for row in range(len(matrix)):
            mixed = fill(np.float32(0))
            for c in range(len(planes)):
                mixed += load(planes, (c, i)) * matrix[row, c]
            store(out, (row, i), mixed)
