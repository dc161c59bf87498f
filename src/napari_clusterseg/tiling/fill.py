"""Fill: the one flat value that registration, stitching or a slide scanner leaves where it has no data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .footprint import footprint, has_straight_border
from .grid import Extent
from .masked_image import Patch

RUN = 16  # pixels in a straight line; real data does not hold one value for so long

_MOST_PLANES = 6  # that are looked at
_LEAST_SIDE = 32
_NOISY, _DETAIL = 0.25, 1.1  # of data: the share of pixels unlike their neighbour; its variance over its noise's
_DETACHED = 0.25  # of the data's range


@dataclass(frozen=True)
class Fill:
    """A `value` for each channel. Within the footprint of the nearest frame that has one, that value is data.

    A footprint may be coarser than the frame, which has this `shape`.
    """

    value: tuple[float, ...]
    shape: Extent
    footprints: Mapping[int, np.ndarray] = field(default_factory=dict, repr=False, compare=False)

    def over(self, patch: Patch) -> np.ndarray:
        equal = _equal(patch.pixels, np.array(self.value))
        found = _in_runs(equal, 1) | _in_runs(equal, 2) if equal.any() else equal
        if self.footprints and found.any():
            inside = self.footprints[min(self.footprints, key=lambda frame: abs(frame - patch.box.frame))]
            for axis in (1, 0, 2):  # rows first, so that no whole plane is copied
                places = np.arange(patch.box.start[axis], patch.box.stop[axis]) * (inside.shape[axis] - 1)
                inside = inside.take(np.rint(places / max(self.shape[axis] - 1, 1)).astype(int), axis)
            found &= ~inside
        return found


def _footprints(frames: Sequence[Patch], value: np.ndarray) -> dict[int, np.ndarray]:
    found = {frame.box.frame: np.stack(list(map(footprint, _equal(frame.pixels, value)))) for frame in frames}
    return found if any(map(np.any, found.values())) else {}


def _equal(pixels: np.ndarray, value: np.ndarray) -> np.ndarray:
    equal = pixels[..., 0].copy() == value[0].astype(pixels.dtype)  # numpy compares far faster in a copy
    for channel in range(1, len(value) if equal.any() else 0):
        equal &= pixels[..., channel].copy() == value[channel].astype(pixels.dtype)
    return equal


def _in_runs(equal: np.ndarray, axis: int) -> np.ndarray:
    """An opening by a line, whose length doubles at each step."""
    found, shifts = equal.copy(), [2**power for power in range(RUN.bit_length() - 1)]
    lines = np.moveaxis(found, axis, 0)
    for shift in shifts:
        lines[:-shift] &= lines[shift:].copy("K")
        lines[-shift:] = False
    for shift in shifts:
        lines[shift:] |= lines[:-shift].copy("K")
    return found


def find_fill(patches: Sequence[Patch], overview: Sequence[Patch], shape: Extent) -> Fill | None:
    """The value that borders on noisy data along straight lines or, in a sampled image, fills patches far from it.

    A true background of 0 borders on its objects along curves, and their values rise from it gradually. `overview`
    holds whole frames, at any scale, or nothing.
    """
    is_sampled = patches[0].box.shape != shape
    value = _straight_edged(overview)
    if value is None and (not is_sampled or (value := _detached(patches)) is None):
        return None
    is_unscanned = is_sampled and len(value) > 1 and _is_detached(value, patches)  # a slide has no such pores
    return Fill(tuple(value.tolist()), shape, {} if is_unscanned else _footprints(overview, value))


def _straight_edged(frames: Sequence[Patch]) -> np.ndarray | None:
    for plane in _planes(frames[:: len(frames) // _MOST_PLANES + 1]):
        for value in _flat_at_edge(plane):
            if _is_data(plane, value) and has_straight_border(_equal(plane, value)):
                return value
    return None


def _detached(patches: Sequence[Patch]) -> np.ndarray | None:
    flat = (value for plane in _planes(patches) for value in _flat_at_edge(plane) if _equal(plane, value).all())
    return next((value for value in flat if _is_detached(value, patches)), None)


def has_flat_parts(patches: Sequence[Patch]) -> bool:
    return any(map(_flat_at_edge, _planes(patches)))


def _planes(patches: Sequence[Patch]) -> Iterator[np.ndarray]:
    """The middle plane of each, along every axis."""
    for _, pixels, _ in patches:
        for axis in range(3):
            plane = np.moveaxis(pixels, axis, 0)[pixels.shape[axis] // 2]
            if min(plane.shape[:2]) >= _LEAST_SIDE:
                yield plane


def _flat_at_edge(plane: np.ndarray) -> list[np.ndarray]:
    runs = np.stack(
        [run for edge in (plane[0], plane[-1], plane[:, 0], plane[:, -1]) for run in (edge[:RUN], edge[-RUN:])]
    )
    flat = runs[(runs == runs[:, :1]).all(axis=(1, 2)), 0]
    return list(np.unique(flat, axis=0)) if len(flat) else []


def _is_data(plane: np.ndarray, value: np.ndarray) -> bool:
    """Whether the other pixels have noise and content of their own, and `value` is 0 or beyond them all."""
    rows = plane[:: len(plane) // 64 + 1]
    if value.any() and (rows < value).any() and (rows > value).any():
        return False
    rows, kept = rows.astype(float), ~_equal(rows, value)
    pairs = kept[:, 1:] & kept[:, :-1] & np.isfinite(rows[:, 1:] + rows[:, :-1]).all(axis=-1)
    values, steps = rows[:, 1:][pairs], np.diff(rows, axis=1)[pairs]
    if not len(values) or steps.any(axis=1).mean() < _NOISY:
        return False
    return bool(values.var(axis=0).sum() > _DETAIL * (steps**2).mean(axis=0).sum() / 2)


def _is_detached(value: np.ndarray, patches: Sequence[Patch]) -> bool:
    values = np.concatenate([patch.pixels[:, ::16, ::16].reshape(-1, len(value)) for patch in patches])
    gaps = np.abs(values.astype(float) - value).max(axis=1)
    gaps = gaps[gaps > 0]
    return len(np.unique(gaps)) > RUN and bool(np.quantile(gaps, 0.01) > _DETACHED * np.quantile(gaps, 0.99))
