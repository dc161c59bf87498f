"""Where in a plane the data lies, told from the pixels that `equal` a flat value such as black.

Fill borders on data along straight lines. Pores, meaning any part of the specimen that has its value, do not.
"""

import numpy as np

from ..kernels.hulls import mark_corners

_BEND = 1.5  # pixels by which a straight border may bend over a span
_SPANS, _PIECE_SPAN = 12, 12  # spans along a side; the shortest span of a piece, in pixels
_STRAIGHT, _LEAST_ROWS = 0.6, 16  # the share of a border that is straight, and its least length
_HULL_SPANS, _TOUCHED, _LEAST_TOUCHED = 8, 0.3, 40  # the same for the data's convex hull, where the data reaches it
_ENCLOSED = 0.25  # the share of the pores that the data must enclose, or else they are the ground between objects
_LEAST_TILE = 16  # pixels along a side
_RIM = 2  # pixels inside the hull that may still be fill


def has_straight_border(equal: np.ndarray) -> bool:
    """Whether the data ends along straight lines, which pores may interrupt."""
    sides = _sides(equal)
    return _is_straight(sides, 2) or _is_staggered(sides) or _is_straight_between_pores(sides, equal)


def footprint(equal: np.ndarray) -> np.ndarray:
    """Where what is equal is a pore. In a porous specimen that is all of its convex hull, and else what it encloses."""
    from scipy import ndimage

    if not equal.any() or not (enclosed := _enclosed(equal)).any():
        return np.zeros_like(equal)
    is_seam = equal.all(axis=0) | equal.all(axis=1, keepdims=True)
    inside = _without_tiles(_hull(_sides(equal)) & ~is_seam, equal)
    return inside if _is_porous(enclosed & inside, equal & inside) else inside & ndimage.binary_dilation(enclosed)


def _is_porous(enclosed: np.ndarray, pores: np.ndarray) -> bool:
    return bool(np.count_nonzero(enclosed) > _ENCLOSED * np.count_nonzero(pores))


def _without_tiles(inside: np.ndarray, equal: np.ndarray) -> np.ndarray:
    """A missing tile is a piece of some size that borders on data along straight lines."""
    from scipy import ndimage

    if np.count_nonzero(inside & equal) < _LEAST_TILE**2 / 2:
        return inside
    inside, equal = np.pad(inside, 1), np.pad(equal, 1)
    pieces, _ = ndimage.label(inside & ndimage.grey_opening(equal, _LEAST_TILE))  # which cuts off the pores beside one
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        box = tuple(slice(side.start - 1, side.stop + 1) for side in box)
        piece = pieces[box] == number
        rim = ndimage.binary_dilation(piece) & ~piece & inside[box]
        meets_data = equal[box][rim].sum() <= rim.sum() / 2
        if meets_data and (piece[1:-1, 1:-1].all() or _is_straight(_sides(~piece), _PIECE_SPAN)):
            inside[box] &= ~piece
    return inside[1:-1, 1:-1]


def _from_each_side(plane: np.ndarray) -> tuple[np.ndarray, ...]:
    return plane, plane[:, ::-1], plane.T, plane.T[:, ::-1]


def _sides(equal: np.ndarray) -> list[np.ndarray]:
    """From each side, how far each row goes before it meets data. It is -1 for a row without any."""
    sides = []
    for rows in _from_each_side(equal):
        depths = rows.argmin(axis=1)
        sides.append(np.where(rows[np.arange(len(rows)), depths], -1, depths))
    return sides


def _spans(depths: np.ndarray, lag: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row but the first and last `lag`: whether a border runs that far both ways, and whether straight."""
    before, here, after = depths[: -2 * lag], depths[lag:-lag], depths[2 * lag :]
    on_border = np.minimum(np.minimum(before, here), after) > 0
    is_straight = on_border & (np.abs(before + after - 2 * here) < _BEND)
    if len(rows := np.flatnonzero(is_straight)):  # so are three of a row of objects, but not what lies between them
        steps = np.arange(0, 2 * lag, lag // _LEAST_ROWS + 1)
        lines = before[rows, None] + (after - before)[rows, None] * steps / (2 * lag)
        is_straight[rows] = (np.abs(depths[rows[:, None] + steps] - lines) < _BEND).mean(axis=1) > _STRAIGHT
    return on_border, is_straight


def _is_straight(sides: list[np.ndarray], least_span: int) -> bool:
    spans = [_spans(depths, max(least_span, len(depths) // _SPANS)) for depths in sides]
    total, straight = np.hstack(spans).sum(axis=1)
    return bool(straight >= max(_LEAST_ROWS, _STRAIGHT * total))


def _is_staggered(sides: list[np.ndarray]) -> bool:
    """Whether most of the border runs along the axes in long steps, as around the tiles of a mosaic."""
    steps = [np.empty(0, int)]
    for depths in sides:
        ends = np.flatnonzero(np.diff(depths, prepend=-2, append=-2))
        steps.append(np.diff(ends)[depths[ends[:-1]] > 0] / len(depths))
    shares = np.concatenate(steps)
    long = shares[shares > max(1 / _SPANS, 2 * _LEAST_ROWS / min(map(len, sides)))]
    return bool(len(long) > 1 and long.sum() > _STRAIGHT * shares.sum())


def _is_straight_between_pores(sides: list[np.ndarray], equal: np.ndarray) -> bool:
    total = touched = 0
    for depths in sides:
        hull, lag = _envelope(depths), max(2, len(depths) // _HULL_SPANS)
        on_border, straight = _spans(hull, lag)
        on_hull = (straight & (np.abs(depths - hull) < _RIM)[lag:-lag]).sum()
        on_tile = np.bincount(depths[depths > _RIM]).max(initial=0)  # the edge of a missing tile is not on the hull
        rows = max(on_hull, on_tile)
        total, touched = total + on_border.sum(), touched + (rows if rows >= _LEAST_TOUCHED else 0)
    if touched <= _TOUCHED * total:
        return False
    return _is_porous(_enclosed(equal), equal & _hull(sides))


def _envelope(depths: np.ndarray) -> np.ndarray:
    """The depths of the convex hull."""
    if not len(rows := np.flatnonzero(depths >= 0)):
        return depths
    points = np.zeros((len(rows), 2, 5), np.int32)
    points[..., 2], points[:, 0, 3], points[:, 1, 3] = rows[:, None], depths[rows], depths.max() + 1
    mark_corners(points.reshape(-1, 5), corners := np.zeros(2 * len(rows), bool))
    rows = rows[corners[::2]]
    return np.interp(np.arange(len(depths)), rows, depths[rows], -1, -1)


def _hull(sides: list[np.ndarray]) -> np.ndarray:
    """The pixels that lie well inside the data's convex hull, or on the image's own edge within it."""
    inside = np.ones((len(sides[0]), len(sides[-1])), bool)
    for rows, depths in zip(_from_each_side(inside), sides, strict=True):
        hull = _envelope(depths)
        first = np.select([hull < 0, hull > 0], [np.inf, hull + _RIM], 0)
        rows &= np.arange(rows.shape[1]) >= first[:, None]
    return inside


def _enclosed(equal: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    pieces = ndimage.label(np.pad(equal, 1, constant_values=True))[0]
    return pieces[1:-1, 1:-1] > 1
