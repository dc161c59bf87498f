"""A Shapes layer as a mask."""

from typing import Any

import numpy as np
from skimage.draw import polygon

from .geometry import Placement, to_pixels

_TURN = np.linspace(0, 2 * np.pi, 96, endpoint=False)[:, None]


def outlines(shapes: Any, image: Any, placement: Placement) -> list[np.ndarray]:
    """The layer's closed shapes, as polygons in the image's pixels."""
    found = []
    for corners, kind in zip(shapes.data, shapes.shape_type, strict=True):
        if kind == "ellipse":
            across, down = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
            corners = corners.mean(axis=0) + np.cos(_TURN) * across + np.sin(_TURN) * down
        if kind not in ("line", "path"):
            found.append(placement.label_columns(to_pixels(corners, shapes, image)))
    if not found:
        raise ValueError(f"The mask {shapes.name!r} is empty: draw a rectangle, an ellipse or a polygon in it.")
    return found


def filled(polygons: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """A mask of `shape`. A polygon marks its own plane, and all along the axes that it lacks."""
    mask = np.zeros(shape[-polygons[0].shape[1] :], bool)
    for corners in polygons:
        plane = sorted(np.argsort(np.ptp(corners, axis=0), kind="stable")[-2:])
        index = list(np.rint(corners[0]).astype(int))
        if all(
            axis in plane or 0 <= at < length for axis, (at, length) in enumerate(zip(index, mask.shape, strict=True))
        ):
            index[plane[0]], index[plane[1]] = polygon(*corners.T[plane], np.take(mask.shape, plane))
            mask[tuple(index)] = True
    return np.broadcast_to(mask, shape)
