"""Generated objects whose count and shapes are known."""

import numpy as np
from scipy import ndimage


def pack(shape, radius, count, spread=0.15, gap=0.85, seed=0):
    """Labels of up to `count` balls with log-normal radii, whose centres lie `gap` times their radii apart or more."""
    rng, centres, radii = np.random.default_rng(seed), np.empty((0, len(shape))), np.empty(0)
    labels, powers = np.zeros(shape, "i4"), np.zeros(shape, "f4")
    for size in np.sort(radius * np.exp(rng.normal(0, spread, count)))[::-1]:
        tries = rng.uniform(size, np.subtract(shape, size + 1), (60, len(shape)))
        free = (np.linalg.norm(tries[:, None] - centres, axis=2) > gap * (radii + size)).all(axis=1)
        if free.any():
            centres, radii = np.vstack([centres, tries[free][:1]]), np.append(radii, size)
            box = tuple(slice(int(at - size), int(at + size) + 2) for at in centres[-1])
            power = size**2 - sum((axis - at) ** 2 for axis, at in zip(np.ogrid[box], centres[-1], strict=True))
            labels[box][power > powers[box]] = len(radii)
            powers[box] = np.maximum(powers[box], power)
    return labels


def glowing(labels, noise=8, seed=0):
    """An 8-bit picture of bright objects."""
    clean = ndimage.gaussian_filter(np.where(labels > 0, np.float32(180), np.float32(30)), 0.8)
    return (clean + noise * np.random.default_rng(seed).standard_normal(labels.shape, "f4")).clip(0, 255).astype("u1")


def stained(haematoxylin, dab):
    """An 8-bit RGB picture with these optical densities, on a white of 255."""
    densities = np.multiply.outer(haematoxylin, [0.65, 0.704, 0.286]) + np.multiply.outer(dab, [0.268, 0.57, 0.776])
    return np.rint(255 * 10.0**-densities).astype("u1")


def f1(truth, labels):
    """Of objects, where a match needs an intersection over union above one half."""
    table = np.zeros((truth.max() + 1, int(labels.max()) + 1))
    np.add.at(table, (truth, labels), 1)
    overlap = table / np.maximum(table.sum(1, keepdims=True) + table.sum(0) - table, 1)
    return 2 * (overlap[1:, 1:] > 0.5).sum() / (table.any(1)[1:].sum() + table.any(0)[1:].sum())
