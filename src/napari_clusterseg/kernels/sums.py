"""Sums over the pixels of each label."""

import numpy as np

from .jit import kernel


@kernel
def add_up(planes: np.ndarray, weights: np.ndarray | None, groups: np.ndarray, sums: np.ndarray) -> None:
    """Add each pixel to its group's row of `sums`: its weighted planes, and then its weight, by default 1."""
    for i in range(len(groups)):
        group, weight = np.uint64(groups[i]), np.float32(1) if weights is None else weights[i]
        for plane in range(len(planes)):
            sums[group, plane] += planes[plane, i] * weight
        sums[group, len(planes)] += weight


@kernel
def add_up_pixels(pixels: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    """Add each pixel of (z, y, x, channel) to its label's row in one of the tables `sums`: its channels, and then 1.

    Next pixels take turns among the tables, whose count is a power of two, so that no sum waits for the one before.
    """
    depth, height, width, channels = pixels.shape
    turns = len(sums) - 1
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                turn, label = np.uint64(x & turns), np.uint64(labels[z, y, x])
                sums[turn, label, channels] += 1
                if channels == 1:
                    sums[turn, label, 0] += pixels[z, y, x, 0]
                elif channels == 3:  # a loop of unknown length takes twice as long
                    for c in range(3):
                        sums[turn, label, c] += pixels[z, y, x, c]
                else:
                    for c in range(channels):
                        sums[turn, label, c] += pixels[z, y, x, c]


@kernel
def add_over_neighbours(values: np.ndarray, first: np.ndarray, second: np.ndarray, sums: np.ndarray) -> None:
    """For each pair, add each one's row of `values`, and then 1, to the other's row of `sums`."""
    for pair in range(len(first)):
        a, b = np.uint64(first[pair]), np.uint64(second[pair])
        for column in range(values.shape[1]):
            sums[a, column] += values[b, column]
            sums[b, column] += values[a, column]
        sums[a, values.shape[1]] += 1
        sums[b, values.shape[1]] += 1
