"""Pointwise steps, from stored pixels to planes of float32."""

import numpy as np

from .jit import inlined, kernel
from .lanes import SHORT, WIDTH, Lanes, exp, fill, floats, log, maximum, minimum, total, where
from .memory import aligned
from .moves import load, load_fours, load_short, load_thirds, prefetch, store

_STRIP = 3 * WIDTH  # pixels


@inlined
def mirrored(index: int, length: int) -> int:
    if 0 <= index < length:
        return index
    index %= 2 * length
    return index if index < length else 2 * length - 1 - index


@kernel
def gather(source: np.ndarray, layout: tuple[int, ...], corners: np.ndarray, out: np.ndarray) -> None:
    """Copy a window at each corner into `out` (window, z, y, x, channel), mirroring at the edges.

    `layout` is the source's depth, height and width, and then the strides of its planes and rows.
    """
    depth, height, width, plane_stride, row_stride = layout
    target, filled, channels = out.reshape(-1), 0, out.shape[4]
    ahead = 1 + 1024 // (out.shape[3] * channels * source.itemsize)
    for window in range(len(corners)):
        left, right = corners[window, 2], corners[window, 2] + out.shape[3]
        for z in range(out.shape[1]):
            plane = mirrored(corners[window, 0] + z, depth) * plane_stride
            for y in range(out.shape[2]):
                row, x = plane + mirrored(corners[window, 1] + y, height) * row_stride, left
                # The processor's own look-ahead loses its way at the end of each row.
                for i in range(0, out.shape[3] * channels, 64 // source.itemsize):
                    prefetch(source, row + ahead * row_stride + left * channels + i)
                while x < right:
                    run = min(right, width) - x if 0 <= x < width else 1
                    start = row + mirrored(x, width) * channels
                    # What lands past the run is overwritten next.
                    if run * channels > WIDTH // 2:
                        for i in range(0, run * channels, WIDTH):
                            store(target, filled + i, load(source, start + i))
                    else:
                        for i in range(0, run * channels, SHORT):
                            store(target, filled + i, load_short(source, start + i))
                    x, filled = x + run, filled + run * channels


def unpack(values: np.ndarray, scaling: np.ndarray, out: np.ndarray, matrix: np.ndarray | None = None) -> bool:
    """Clip, shift and scale interleaved `values` into planes, and mix those by any `matrix`. Says if all were finite.

    `scaling` has a row of (low, high, zero, gain) for each channel.
    """
    scaling = scaling.astype(np.promote_types(values.dtype, np.float32), order="C")
    if matrix is not None:
        return _unpack_mixed(values, scaling, aligned((len(scaling), _STRIP)), matrix, out)
    return _unpack_one_or_three(values, scaling, out) if len(out) in (1, 3) else _unpack_any(values, 0, scaling, out)


@inlined
def _scale(stored: Lanes, scaling: np.ndarray, c: int) -> Lanes:
    return (minimum(maximum(stored, scaling[c, 0]), scaling[c, 1]) - scaling[c, 2]) * scaling[c, 3]


@kernel
def _unpack_one_or_three(values: np.ndarray, scaling: np.ndarray, out: np.ndarray) -> bool:
    channels, count = out.shape
    spoilt = floats(load(values, len(values)))  # zeros, of the precision that the values need
    for i in range(0, count, WIDTH):
        for c in range(channels):
            value = floats(load(values, i) if channels == 1 else load_thirds(values, 3 * i + c))
            if values.itemsize > 2:  # the narrower types are whole numbers
                spoilt += value * 0
            store(out, (c, i), _scale(value, scaling, c))
    return total(spoilt) == 0


@kernel
def _unpack_any(values: np.ndarray, start: int, scaling: np.ndarray, out: np.ndarray) -> bool:
    channels, count = out.shape
    spoilt = floats(load_short(values, len(values)))  # zeros, of the precision that the values need
    for strip in range(0, count, _STRIP):
        for c in range(0, channels, 4):
            for i in range(strip, min(strip + _STRIP, count), SHORT):
                first, second, third, fourth = load_fours(values, (start + i) * channels + c, channels)
                spoilt += (floats(first) * 0 + floats(second) * 0) + (floats(third) * 0 + floats(fourth) * 0)
                store(out, (c, i), _scale(floats(first), scaling, c))
                if c + 1 < channels:
                    store(out, (c + 1, i), _scale(floats(second), scaling, c + 1))
                if c + 2 < channels:
                    store(out, (c + 2, i), _scale(floats(third), scaling, c + 2))
                if c + 3 < channels:
                    store(out, (c + 3, i), _scale(floats(fourth), scaling, c + 3))
    return total(spoilt) == 0


@kernel
def _unpack_mixed(
    values: np.ndarray, scaling: np.ndarray, channels: np.ndarray, matrix: np.ndarray, out: np.ndarray
) -> bool:
    """A strip of `channels` at a time, which then never leave the cache."""
    finite = True
    for strip in range(0, out.shape[1], _STRIP):
        finite &= _unpack_any(values, strip, scaling, channels)
        for row in range(len(matrix)):
            for i in range(0, _STRIP, WIDTH):
                store(out, (row, strip + i), _mixed(channels, i, matrix, row))
    return finite


@kernel
def to_cone(features: np.ndarray) -> None:
    """RGB to value and two axes of chroma: the HSV cone, with a hexagon for its circle."""
    for i in range(0, features.shape[1], WIDTH):
        red, green, blue = load(features, (0, i)), load(features, (1, i)), load(features, (2, i))
        store(features, (0, i), maximum(red, maximum(green, blue)))
        store(features, (1, i), red - (green + blue) * 0.5)
        store(features, (2, i), (green - blue) * 0.8660254)


@inlined
def _linear(value: Lanes) -> Lanes:
    """An sRGB value, from 0 to 1, without its gamma."""
    value = minimum(maximum(value, 0), 1)
    raised = (value + 0.055) * (1 / 1.055)
    return where(value > 0.04045, raised * raised * exp(log(raised) * 0.4), value * (1 / 12.92))


@kernel
def to_luv(features: np.ndarray) -> None:
    """sRGB to CIE L*u*v* under D65."""
    for i in range(0, features.shape[1], SHORT):
        red, green = _linear(load_short(features, (0, i))), _linear(load_short(features, (1, i)))
        blue = _linear(load_short(features, (2, i)))
        x = red * 0.412453 + green * 0.357580 + blue * 0.180423
        y = red * 0.212671 + green * 0.715160 + blue * 0.072169
        z = red * 0.019334 + green * 0.119193 + blue * 0.950227
        lightness = where(y > 0.008856, exp(log(maximum(y, 0.008)) * (1 / 3)) * 116 - 16, y * 903.3)
        scale = 1 / (x + y * 15 + z * 3 + 1e-12)
        store(features, (0, i), lightness)
        store(features, (1, i), lightness * 13 * (x * 4 * scale - 0.19783982))
        store(features, (2, i), lightness * 13 * (y * 9 * scale - 0.46833630))


@kernel
def to_logarithm(features: np.ndarray, offset: float) -> None:
    for plane in range(len(features)):
        for i in range(0, features.shape[1], WIDTH):
            store(features, (plane, i), log(maximum(load(features, (plane, i)), 0) + offset))


@kernel
def compress(features: np.ndarray, knees: np.ndarray) -> None:
    """Leave each plane alone up to its floor; about its knee above that, turn from a line into a logarithm."""
    for plane in range(len(features)):
        floor, knee = knees[plane, 0], knees[plane, 1]
        for i in range(0, features.shape[1] if knee > 0 else 0, WIDTH):
            value = load(features, (plane, i))
            store(features, (plane, i), minimum(value, floor) + log(maximum(value - floor, 0) * (1 / knee) + 1) * knee)


@inlined
def _mixed(features: np.ndarray, i: int, matrix: np.ndarray, row: int) -> Lanes:
    mixed = fill(np.float32(0))
    for c in range(len(features)):
        mixed += load(features, (c, i)) * matrix[row, c]
    return mixed


@kernel
def unmix(features: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """As `project`, plus the last column of `matrix`, and no less than 0."""
    for i in range(0, features.shape[1], WIDTH):
        for row in range(len(matrix)):
            store(out, (row, i), maximum(_mixed(features, i, matrix, row) + matrix[row, len(features)], 0))


@kernel
def project(features: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """`matrix @ planes`, without BLAS, whose threads would multiply with ours."""
    for i in range(0, features.shape[1], WIDTH):
        for row in range(len(matrix)):
            store(out, (row, i), _mixed(features, i, matrix, row))


@kernel
def tint(rgb: np.ndarray, labels: np.ndarray, palette: np.ndarray, out: np.ndarray) -> None:
    """Half of each pixel of (y, x, 3), and half of its label's colour."""
    for y in range(len(labels)):
        for x in range(labels.shape[1]):
            for c in range(3):
                out[y, x, c] = (rgb[y, x, c] >> 1) + (palette[labels[y, x], c] >> 1)
