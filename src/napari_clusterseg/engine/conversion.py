"""Bring an image's values to those that a model was fitted on, or say why that cannot be done."""

import math
import re
from collections.abc import Sequence

import numpy as np

from ..core.image import Image
from ..features.sampling.patch_sample import PatchSample
from ..model.profile import ValueScale
from ..tiling.prepared_image import Conversion

_8_BITS, _16_BITS = 255, 65535
_OVERSHOOT = 0.5  # how far filtering may take floats past 0 and past white
_SURELY_16_BITS = 2**14  # no camera of fewer bits gives more
_SAME_BRIGHTNESS = 1.5  # the most that one picture's highest value differs between two samples of it
_SAME_SCALE = 16  # values of one type that differ by less are taken to be a brighter or a dimmer field
_NEARLY_WHOLE = 0.003  # float32 holds a fraction of 65,535 about so closely
_DARK, _BRIGHT = 0.05, 0.8  # the landmarks: a share of the pixels, and a share of the light above that
_SPECKS = 0.001  # the share of the pixels that may be far too bright
_LIKE_SPAN, _NO_BACKGROUND = 2, 0.3  # a ratio of ranges; how far up its range the median lies. See `_shifted`
_QUANTILES = np.linspace(0.1, 0.98, 12)
_OTHER_GAIN, _SAME_SHAPE, _SOME_CONTRAST = 1.25, 0.15, 1.3  # see `gain_between`


def channel_order(image: Image, patches: PatchSample, names: Sequence[str], channels: int) -> tuple[int, ...]:
    """Which of the image's channels is each of the `channels` that a model has, by `names` where both have any."""
    own = own_names(image, patches.channels)
    if names and own and set(names) <= set(own):
        return tuple(map(own.index, names))
    if channels == 1 and patches.is_grey_as_colour:
        return (0,)
    if channels != patches.channels:
        raise ValueError(
            f"The model was fitted on {channels} channel(s), but this image, read as {image.axes!r}, has "
            f"{patches.channels}."
        )
    if names and own and channels > 1:
        raise ValueError(
            f"The model was fitted on the channels {', '.join(names)}, but this image has {', '.join(own)}. "
            "If they are the same under other names, rename them."
        )
    return tuple(range(channels))


def own_names(image: Image, channels: int) -> tuple[str, ...]:
    """The channels' names, unless they are only numbers that a program made up, or do not tell them apart."""
    names = tuple(name.strip().casefold() for name in image.channel_names[:channels])
    is_made_up = all(re.fullmatch(r"(c|ch|channel)?[\s\d:_#-]*", name) for name in names)
    return () if is_made_up or len(set(names)) < channels else tuple(map(str.strip, image.channel_names[:channels]))


def scale_of(dtype: np.dtype, values: np.ndarray) -> ValueScale:
    """The scale of an image of `dtype`, of which `values` are a sample."""
    highest, full, from_16_bits = float(values.max(initial=0)), None, False
    if dtype.itemsize == 1 and dtype.kind != "i":
        full = 1 if dtype.kind == "b" else _8_BITS
    elif dtype.kind == "f" and values.min(initial=0) >= -_OVERSHOOT and highest <= 1 + _OVERSHOOT:
        full, from_16_bits = 1, _are_whole(values.astype(float) * _16_BITS) and not _are_whole(values * _8_BITS)
    elif _8_BITS < highest <= _16_BITS and _are_whole(values / (_16_BITS // _8_BITS)):
        full = _16_BITS
    return ValueScale(dtype=dtype.name, highest=highest, full=full, from_16_bits=from_16_bits)


def _are_whole(values: np.ndarray) -> bool:
    return bool((np.abs(values - np.rint(values)) < _NEARLY_WHOLE).all())


def gain_onto(wanted: ValueScale, given: ValueScale) -> float:
    """What takes values on the `given` scale to the `wanted` one. Dim values of the same type stay dim."""
    both_float = wanted.dtype.startswith("float") and given.dtype.startswith("float")
    if (wanted.dtype == given.dtype and not both_float) or not given.highest > 0:
        return 1.0
    if wanted.dtype == "bool" and given.highest == 1:  # a mask, saved as 0 and 1
        return 1.0
    if wanted.full and given.full:
        return wanted.full / given.full
    known, other = (wanted, given) if wanted.full else (given, wanted)
    if not known.full:
        return 1.0
    if full := _implied_full(other, known):
        return known.full / full if known is wanted else full / known.full
    # Values that would fit the known scale are taken to be on it, as 8-bit values that are held in 16 bits are.
    if other.highest <= known.full * (_SAME_SCALE if both_float and known.full == 1 else 1 + _OVERSHOOT):
        return 1.0
    raise ValueError(
        f"This image holds {given.dtype} values up to {given.highest:.4g}, where {wanted.dtype} up to "
        f"{wanted.highest:.4g} is expected, and nothing says how the two scales are related. Convert it, or fit with "
        'normalise="each" (--normalise each) to put every image on its own scale.'
    )


def _implied_full(other: ValueScale, known: ValueScale) -> int | None:
    """The white of `other`, where its values leave little doubt and make it as bright as `known`."""
    assert known.full
    if known.from_16_bits and other.dtype == "uint16" and other.highest > _8_BITS:
        return _16_BITS
    if _8_BITS * (1 + _OVERSHOOT) < other.highest < _SURELY_16_BITS or other.highest > _16_BITS:
        return None
    full = _16_BITS if other.highest >= _SURELY_16_BITS else _8_BITS
    ratio = (other.highest / full) / max(known.highest / known.full, 1e-30)
    return full if 1 / _SAME_BRIGHTNESS < ratio < _SAME_BRIGHTNESS else None


def landmarks_of(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A dark and a bright value of each column. Neither moves with the amount of dark background."""
    ordered = np.sort(values.astype(float), axis=0)
    dark = ordered[int(_DARK * len(ordered))]
    capped = np.minimum(ordered, ordered[int((1 - _SPECKS) * len(ordered))])
    light = np.cumsum(np.maximum(capped - dark, 0), axis=0)
    return dark, ordered[(light >= _BRIGHT * light[-1]).argmax(axis=0), np.arange(values.shape[1])]


def normalising(order: tuple[int, ...], values: np.ndarray, landmarks: tuple[np.ndarray, np.ndarray]) -> Conversion:
    """The conversion that takes an image's own landmarks to these."""
    dark, bright = landmarks_of(values[:, order])
    gain = np.divide(landmarks[1] - landmarks[0], bright - dark, out=np.ones(len(order)), where=bright > dark)
    return Conversion(order, tuple(gain.tolist()), tuple((landmarks[0] - gain * dark).tolist()))


def gain_between(first: np.ndarray, second: np.ndarray) -> float | None:
    """The factor between two samples that look like one subject at two gains; None for any others.

    That is where all quantiles of the values above 0 differ by about the same clear factor, or are `_shifted`. A dim or
    an empty field is neither, since its background is as bright as any other's.
    """
    positives = [values[values > 0] for values in (first.sum(axis=1, dtype=float), second.sum(axis=1, dtype=float))]
    if min(map(len, positives)) < len(_QUANTILES):
        return None
    quantiles = [np.quantile(values, _QUANTILES) for values in positives]
    a, b = np.log(quantiles)
    gain, contrast = float(np.median(b - a)), min(np.ptp(a), np.ptp(b))
    is_alike = np.abs(b - a - gain).max() < _SAME_SHAPE * min(abs(gain), 1) or _shifted(*quantiles)
    is_clear = abs(gain) > math.log(_OTHER_GAIN) and contrast > math.log(_SOME_CONTRAST)
    return math.exp(gain) if is_alike and is_clear else None


def _shifted(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two rows of quantiles have one shape, no plain background, and one starts above the other's middle."""
    spans, middles = np.ptp([first, second], axis=1), np.median([first, second], axis=1)
    if not 0 < spans.max() < _LIKE_SPAN * spans.min():
        return False
    a, b = (first - first[0]) / spans[0], (second - second[0]) / spans[1]
    is_apart = middles.min() < max(first[0], second[0])
    return bool(is_apart and np.abs(a - b).max() < _SAME_SHAPE and min(np.median(a), np.median(b)) > _NO_BACKGROUND)
