"""How many pixels the convex hull of each object holds, by Quickhull in whole numbers, so that no case is a near one.

Points are rows of (label, z, y, x), sorted.
"""

import numpy as np

from .jit import inlined, kernel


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
    return (planes[0, face] * tips[tip, 0] + planes[1, face] * tips[tip, 1] + planes[2, face] * tips[tip, 2]) - planes[
        3, face
    ]


@inlined
def _set_face(faces: np.ndarray, planes: np.ndarray, face: int, tips: np.ndarray, a: int, b: int, c: int) -> None:
    faces[face, 0], faces[face, 1], faces[face, 2], faces[face, 3] = a, b, c, -1
    uz, uy, ux = tips[b, 0] - tips[a, 0], tips[b, 1] - tips[a, 1], tips[b, 2] - tips[a, 2]
    vz, vy, vx = tips[c, 0] - tips[a, 0], tips[c, 1] - tips[a, 1], tips[c, 2] - tips[a, 2]
    z, y, x = uy * vx - ux * vy, ux * vz - uz * vx, uz * vy - uy * vz
    planes[0, face], planes[1, face], planes[2, face] = z, y, x
    planes[3, face] = z * tips[a, 0] + y * tips[a, 1] + x * tips[a, 2]


@kernel
def _wrap(tips: np.ndarray, faces: np.ndarray, planes: np.ndarray) -> int:
    """Fill `faces` with the hull's triangles and `planes` with their outward normals and offsets. Returns how many.

    The first four tips span a tetrahedron. A face's last entry starts the list of the tips that lie outside it.
    """
    following, outside = np.empty(len(tips), np.int64), np.arange(len(tips))
    seen, horizon = np.empty(len(faces), np.int64), np.empty((3 * len(faces), 2), np.int64)
    for face, (a, b, c) in enumerate(((0, 2, 1), (0, 1, 3), (1, 2, 3), (2, 0, 3))):
        _set_face(faces, planes, face, tips, a, b, c)
    count, fresh, waiting = 4, 0, len(tips)
    while True:
        for index in range(waiting):
            tip = outside[index]
            for face in range(fresh, count):
                if _height(planes, face, tips, tip) > 0:
                    following[tip], faces[face, 3] = faces[face, 3], tip
                    break
        face = 0
        while face < count and faces[face, 3] < 0:
            face += 1
        if face == count:
            return count
        tip, apex, furthest = faces[face, 3], 0, 0
        while tip >= 0:
            height = _height(planes, face, tips, tip)
            if height > furthest:
                apex, furthest = tip, height
            tip = following[tip]
        visible = edges = waiting = 0
        for face in range(count):
            if _height(planes, face, tips, apex) > 0:
                seen[visible], visible = face, visible + 1
        for index in range(visible - 1, -1, -1):
            face = seen[index]
            for corner in range(3):  # an edge between two visible faces comes once each way, and is no horizon
                a, b, twin = faces[face, corner], faces[face, (corner + 1) % 3], 0
                while twin < edges and (horizon[twin, 0] != b or horizon[twin, 1] != a):
                    twin += 1
                if twin < edges:
                    edges -= 1
                    horizon[twin, 0], horizon[twin, 1] = horizon[edges, 0], horizon[edges, 1]
                else:
                    horizon[edges, 0], horizon[edges, 1], edges = a, b, edges + 1
            tip = faces[face, 3]
            while tip >= 0:
                outside[waiting], waiting, tip = tip, waiting + 1, following[tip]
            count -= 1
            for column in range(4):
                faces[face, column], planes[column, face] = faces[count, column], planes[column, count]
        for edge in range(edges):
            _set_face(faces, planes, count + edge, tips, horizon[edge, 0], horizon[edge, 1], apex)
        fresh, count = count, count + edges


@kernel
def _pixels_within(tips: np.ndarray, faces: np.ndarray, planes: np.ndarray, depth: int, height: int) -> int:
    firsts, lasts, total = np.empty(height), np.empty(height), 0.0
    for z in range(depth):
        firsts[:], lasts[:] = -np.inf, np.inf
        for face in range(len(faces)):
            a, b, c = tips[faces[face, 0], 0], tips[faces[face, 1], 0], tips[faces[face, 2], 0]
            if min(a, b, c) <= 2 * z <= max(a, b, c):
                room = float(planes[3, face] - 2 * z * planes[0, face])
                per_y, per_x = 2.0 * planes[1, face], 2.0 * planes[2, face]
                if per_x > 0:
                    for y in range(height):
                        last = (room - per_y * y) / per_x
                        lasts[y] = last if last < lasts[y] else lasts[y]
                elif per_x < 0:
                    for y in range(height):
                        first = (room - per_y * y) / per_x
                        firsts[y] = first if first > firsts[y] else firsts[y]
                else:
                    for y in range(height):
                        if room < per_y * y:
                            lasts[y] = -np.inf
        for y in range(height):
            if lasts[y] >= firsts[y]:
                total += np.floor(lasts[y]) - np.ceil(firsts[y]) + 1
    return int(total)


@kernel
def count_convex(points: np.ndarray, sizes: np.ndarray) -> None:
    """Set each label's entry in `sizes`. As in scikit-image, the hull wraps the middles of its pixels' faces."""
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
            for dz, dy, dx in ((1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, 0, 1), (0, -1, 0), (0, 0, -1)):
                tips[count, 0], tips[count, 1], tips[count, 2] = 2 * z + dz, 2 * y + dy, 2 * x + dx
                count += 1
        faces, planes = np.empty((2 * count, 4), np.int64), np.empty((4, 2 * count), np.int64)
        count = _wrap(tips, faces, planes)
        depth = points[stop - 1, 1] - points[start, 1] + 1
        sizes[points[start, 0]] = _pixels_within(tips, faces[:count], planes, depth, bottom - top + 1)
        start = stop
