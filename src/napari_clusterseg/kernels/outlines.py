"""The perimeter or surface of each label, from the runs of a tile whose labels are known a little past its edges."""

import math

import numpy as np

from .jit import inlined, kernel

RIM = 2  # pixels of `labels` on each side of the tile


@inlined
def _is_edge(labels: np.ndarray, y: int, x: int, label: int) -> bool:
    if labels[y, x] != label:
        return False
    return ((labels[y - 1, x] != label) | (labels[y + 1, x] != label) | (labels[y, x - 1] != label)) | (
        labels[y, x + 1] != label
    )


@kernel
def add_up_perimeters(runs: np.ndarray, labels: np.ndarray, tall: float, wide: float, lengths: np.ndarray) -> None:
    """Benkrid and Crookes' estimate, as in scikit-image, for pixels that may be oblong.

    An edge pixel adds a straight step, a diagonal one, or half of each, by where the edge pixels next to it lie.
    """
    diagonal = math.hypot(tall, wide)
    for run in range(len(runs)):
        y, label = runs[run, 1] + RIM, runs[run, 4]
        for x in range(runs[run, 2] + RIM, runs[run, 3] + RIM):
            if _is_edge(labels, y, x, label):
                upright = level = corners = 0
                for side in (-1, 1):
                    upright += _is_edge(labels, y + side, x, label)
                    level += _is_edge(labels, y, x + side, label)
                    corners += _is_edge(labels, y + side, x - 1, label)
                    corners += _is_edge(labels, y + side, x + 1, label)
                sides, straight = upright + level, upright * tall + level * wide
                if 2 <= sides <= 3 and corners <= 2:
                    lengths[label] += straight / sides
                elif (sides == 0 and corners == 2) or (sides == 1 and corners == 3):
                    lengths[label] += diagonal
                elif sides == 1 and 1 <= corners <= 2:
                    lengths[label] += (straight + diagonal) / 2


@kernel
def add_up_surfaces(runs: np.ndarray, labels: np.ndarray, areas: np.ndarray, surfaces: np.ndarray) -> None:
    """Give each pixel its share of the marching-cubes surface in the eight cubes that it is a corner of.

    `areas` has that share for each pattern of corners, with bit 4 dx + 2 dz + dy set where the label is.
    """
    for run in range(len(runs)):
        z, y, start, stop, label = runs[run, 0] + RIM, runs[run, 1] + RIM, runs[run, 2], runs[run, 3], runs[run, 4]
        total = 0.0
        for top, left in ((z - 1, y - 1), (z - 1, y), (z, y - 1), (z, y)):
            pattern = np.uint64(0)
            for at in range(start + RIM - 1, stop + RIM + 1):
                x = np.uint64(at)
                ahead = (labels[top, left, x] == label) + 2 * (labels[top, left + 1, x] == label)
                ahead += 4 * (labels[top + 1, left, x] == label) + 8 * (labels[top + 1, left + 1, x] == label)
                pattern = pattern >> np.uint64(4) | np.uint64(ahead << 4)
                if at >= start + RIM:  # a cube at either end has one of the run's pixels, and the others two
                    total += areas[pattern] if at == start + RIM or at == stop + RIM else 2 * areas[pattern]
        surfaces[label] += total
