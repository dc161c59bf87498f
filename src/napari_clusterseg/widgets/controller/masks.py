"""Polygons as a mask."""

import math
from functools import partial
from typing import Any

import numpy as np


def filled(polygons: list[np.ndarray], shape: tuple[int, ...], start: Any = 0) -> np.ndarray:
    """A mask of `shape`, whose first pixel lies at `start`. A polygon marks its plane, and all along axes it lacks."""
    mask = np.zeros(shape[-polygons[0].shape[1] :], bool)
    for corners in polygons:
        plane = sorted(np.argsort(np.ptp(corners, axis=0), kind="stable")[-2:])
        place, starts = np.rint(corners[0]).astype(int) - start, np.broadcast_to(start, mask.ndim)
        if all(axis in plane or 0 <= place[axis] < length for axis, length in enumerate(mask.shape)):
            part = mask[tuple(slice(None) if axis in plane else at for axis, at in enumerate(place))]
            _fill(corners[:, plane], starts[plane], part)
    return np.broadcast_to(mask, shape)


def filled_lazily(polygons: list[np.ndarray], shape: tuple[int, ...]) -> Any:
    import dask.array as da

    own = shape[-polygons[0].shape[1] :]
    blank = da.empty(own, chunks=2048 if len(own) == 2 else 256, dtype=bool)
    return da.broadcast_to(
        blank.map_blocks(partial(_filled_chunk, polygons), meta=np.empty((0,) * len(own), bool)), shape
    )


def _filled_chunk(polygons: list[np.ndarray], blank: np.ndarray, block_info: Any = None) -> np.ndarray:
    return filled(polygons, blank.shape, np.array(block_info[0]["array-location"])[:, 0])


def _fill(corners: np.ndarray, start: np.ndarray, out: np.ndarray) -> None:
    """Mark the pixels in or on a polygon, row by row. scikit-image's way takes 80 bytes a pixel."""
    (y0, x0), (y1, x1) = corners.T, np.roll(corners, 1, axis=0).T
    slopes = (x1 - x0) / np.where(y1 == y0, 1, y1 - y0)
    for y in range(max(start[0], math.ceil(y0.min())), min(start[0] + len(out), math.floor(y0.max()) + 1)):
        for crossed in ((y0 <= y) != (y1 <= y), (y0 < y) != (y1 < y)):  # both, for the rows that corners lie on
            for left, right in np.sort((x0 + (y - y0) * slopes)[crossed]).reshape(-1, 2).tolist():
                out[y - start[0], max(0, math.ceil(left) - start[1]) : max(0, math.floor(right) + 1 - start[1])] = True
