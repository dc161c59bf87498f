"""How many pixels the convex hull of each object holds, by Quickhull in whole numbers, so that no case is a near one.

Points are sorted rows that start with (label, z, y, x).
"""

import numpy as np

from .jit import inlined, kernel

SIDES = ((1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, 0, 1), (0, -1, 0), (0, 0, -1))  # the first four span a tetrahedron
# Each face's three corners, and then the face beyond the edge that starts at each.
_TETRAHEDRON = ((0, 2, 1, 3, 2, 1), (0, 1, 3, 0, 2, 3), (1, 2, 3, 0, 3, 1), (2, 0, 3, 0, 1, 2))


@kernel
def list_ends(runs: np.ndarray, order: np.ndarray, points: np.ndarray) -> None:
    """The first and the last pixel of each run, in this `order`."""
    for index in range(len(points)):
        run = order[index // 2]
        points[index, 0], points[index, 1], points[index, 2] = runs[run, 4], runs[run, 0], runs[run, 1]
        points[index, 3], points[index, 4] = runs[run, 2 + index % 2] - index % 2, 0


@kernel
def mark_corners(points: np.ndarray, corners: np.ndarray) -> None:
    """Mark the corners of each label's hull in each plane, by Andrew's monotone chain."""
    chain, start = np.empty(len(points), np.int64), 0
    for stop in range(1, len(points) + 1):
        if stop < len(points) and points[stop, 0] == points[start, 0] and points[stop, 1] == points[start, 1]:
            continue
        for side in (1, -1):
            length = 0
            for i in range(start, stop):
                while length > 1:
                    a, b = chain[length - 2], chain[length - 1]
                    turn = (points[b, 2] - points[a, 2]) * (points[i, 3] - points[a, 3])
                    turn -= (points[b, 3] - points[a, 3]) * (points[i, 2] - points[a, 2])
                    if side * turn > 0:
                        break
                    length -= 1
                chain[length], length = i, length + 1
            for link in range(length):
                corners[chain[link]] = True
        start = stop


@inlined
def _height(planes: np.ndarray, face: int, tips: np.ndarray, tip: int) -> int:
    along = planes[face, 0] * tips[tip, 0] + planes[face, 1] * tips[tip, 1] + planes[face, 2] * tips[tip, 2]
    return along - planes[face, 3]


@inlined
def _set_face(faces: np.ndarray, planes: np.ndarray, face: int, tips: np.ndarray, a: int, b: int, c: int) -> None:
    faces[face, 0], faces[face, 1], faces[face, 2] = a, b, c
    uz, uy, ux = tips[b, 0] - tips[a, 0], tips[b, 1] - tips[a, 1], tips[b, 2] - tips[a, 2]
    vz, vy, vx = tips[c, 0] - tips[a, 0], tips[c, 1] - tips[a, 1], tips[c, 2] - tips[a, 2]
    z, y, x = uy * vx - ux * vy, ux * vz - uz * vx, uz * vy - uy * vz
    planes[face, 0], planes[face, 1], planes[face, 2] = z, y, x
    planes[face, 3] = z * tips[a, 0] + y * tips[a, 1] + x * tips[a, 2]


@kernel
def _wrap(tips: np.ndarray, faces: np.ndarray, planes: np.ndarray) -> int:
    """Fill `faces` with the hull's triangles and `planes` with their outward normals and offsets. Returns how many.

    The first four tips span a tetrahedron. Each face has a list of tips that lie outside it, and the furthest of them
    replaces all the faces that it can see with a fan to their horizon.
    """
    room = len(faces)
    beside, horizon = np.empty((room, 3), np.int64), np.empty((room, 3), np.int64)  # the face past each edge
    first, following, outside = np.full(room, -1), np.empty(len(tips), np.int64), np.arange(len(tips))
    seen_by, fresh, fan_from = np.full(room, -1), np.arange(room), np.empty(len(tips), np.int64)
    pending, is_pending, spare = np.empty(room, np.int64), np.zeros(room, np.bool_), np.empty(room, np.int64)
    for face, (a, b, c, ab, bc, ca) in enumerate(_TETRAHEDRON):
        _set_face(faces, planes, face, tips, a, b, c)
        beside[face, 0], beside[face, 1], beside[face, 2] = ab, bc, ca
    used, edges, waiting, queued, spares = 4, 4, len(tips), 0, 0
    while True:
        for index in range(waiting):
            tip = outside[index]
            for edge in range(edges):
                face = fresh[edge]
                if _height(planes, face, tips, tip) > 0:
                    following[tip], first[face] = first[face], tip
                    if not is_pending[face]:
                        pending[queued], is_pending[face], queued = face, True, queued + 1
                    break
        while queued and first[pending[queued - 1]] < 0:
            is_pending[pending[queued - 1]], queued = False, queued - 1
        if not queued:
            break
        face = pending[queued - 1]
        tip, apex, furthest = first[face], 0, 0
        while tip >= 0:
            height = _height(planes, face, tips, tip)
            if height > furthest:
                apex, furthest = tip, height
            tip = following[tip]
        index, edges, waiting = spares, 0, 0
        spare[spares], seen_by[face], spares = face, apex, spares + 1
        while index < spares:
            face, index = spare[index], index + 1
            for corner in range(3):
                other = beside[face, corner]
                if seen_by[other] == apex:
                    continue
                if _height(planes, other, tips, apex) > 0:
                    spare[spares], seen_by[other], spares = other, apex, spares + 1
                else:
                    horizon[edges, 0], horizon[edges, 1] = faces[face, corner], faces[face, (corner + 1) % 3]
                    horizon[edges, 2], edges = other, edges + 1
            tip, first[face] = first[face], -1
            while tip >= 0:
                outside[waiting], waiting, tip = tip, waiting + 1, following[tip]
        for edge in range(edges):
            if spares:
                face, spares = spare[spares - 1], spares - 1
            else:
                face, used = used, used + 1
            a, b, other = horizon[edge, 0], horizon[edge, 1], horizon[edge, 2]
            _set_face(faces, planes, face, tips, a, b, apex)
            fresh[edge], fan_from[a], seen_by[face], beside[face, 0] = face, face, -1, other
            beside[other, (faces[other, 1] == b) + 2 * (faces[other, 2] == b)] = face
        for edge in range(edges):
            face, after = fresh[edge], fan_from[horizon[edge, 1]]
            beside[face, 1], beside[after, 2] = after, face
    count = 0
    for face in range(used):
        if seen_by[face] < 0:
            _set_face(faces, planes, count, tips, faces[face, 0], faces[face, 1], faces[face, 2])
            count += 1
    return count


@kernel
def _pixels_within(tips: np.ndarray, faces: np.ndarray, planes: np.ndarray, depth: int, height: int) -> int:
    """Each row of pixels that meets the hull enters it by one face and leaves by another."""
    firsts, lasts = np.ones((depth, height), np.int32), np.zeros((depth, height), np.int32)
    for face in range(len(faces)):
        per_x = planes[face, 2]
        if per_x == 0:
            continue
        a, b, c = faces[face, 0], faces[face, 1 if per_x > 0 else 2], faces[face, 2 if per_x > 0 else 1]
        az, ay, bz, by, cz, cy = tips[a, 0], tips[a, 1], tips[b, 0], tips[b, 1], tips[c, 0], tips[c, 1]
        for z in range((min(az, bz, cz) + 1) // 2, max(az, bz, cz) // 2 + 1):
            for y in range((min(ay, by, cy) + 1) // 2, max(ay, by, cy) // 2 + 1):
                past_ab = (bz - az) * (2 * y - ay) - (by - ay) * (2 * z - az)
                past_bc = (cz - bz) * (2 * y - by) - (cy - by) * (2 * z - bz)
                past_ca = (az - cz) * (2 * y - cy) - (ay - cy) * (2 * z - cz)
                if min(past_ab, past_bc, past_ca) >= 0:
                    room = planes[face, 3] - 2 * z * planes[face, 0] - 2 * y * planes[face, 1]
                    if per_x > 0:
                        lasts[z, y] = room // (2 * per_x)
                    else:
                        firsts[z, y] = -(room // (-2 * per_x))
    total = 0
    for z in range(depth):
        for y in range(height):
            total += lasts[z, y] - firsts[z, y] + 1
    return total


@kernel
def count_convex(points: np.ndarray, sizes: np.ndarray) -> None:
    """Set each label's entry in `sizes`. As in scikit-image, the hull wraps the middles of its pixels' faces.

    A fifth column of `points` has a bit set for each of the `SIDES` on which the pixel's face may be part of the hull.
    """
    start = 0
    for stop in range(1, len(points) + 1):
        if stop < len(points) and points[stop, 0] == points[start, 0]:
            continue
        top = bottom = points[start, 2]
        for i in range(start, stop):
            top, bottom = min(top, points[i, 2]), max(bottom, points[i, 2])
        tips, count = np.empty((6 * (stop - start), 3), np.int64), 0  # in half pixels
        for i in range(start, stop):
            z, y, x = points[i, 1] - points[start, 1], points[i, 2] - top, points[i, 3] - points[start, 3]
            for bit, (dz, dy, dx) in enumerate(SIDES):
                tips[count, 0], tips[count, 1], tips[count, 2] = 2 * z + dz, 2 * y + dy, 2 * x + dx
                count += (i == start) | (points[i, 4] >> bit & 1)
        faces, planes = np.empty((2 * count, 3), np.int64), np.empty((2 * count, 4), np.int64)
        count = _wrap(tips[:count], faces, planes)
        depth = points[stop - 1, 1] - points[start, 1] + 1
        sizes[points[start, 0]] = _pixels_within(tips, faces[:count], planes, depth, bottom - top + 1)
        start = stop
