"""Seeds on the pixels of one image."""

from typing import NamedTuple, TypeAlias

import numpy as np

from ..core.axes import among
from ..core.geometry import as_labels, grid_map, on_grid
from ..core.image import Image, Pixels
from ..core.job import Job
from ..core.resampling import nearest
from ..core.seeds import MAX_CLASSES, Seeds, number_classes
from .chunk_cache import read_box
from .grid import Box
from .masked_image import MaskedImage

GivenSeeds: TypeAlias = Seeds | Pixels  # seeds as points, or as a label image


class PlacedSeeds(NamedTuple):
    """Seeds on the pixels of an image."""

    where: np.ndarray  # a row of (frame, z, y, x) for each
    numbers: np.ndarray
    names: dict[int, str]

    def inside(self, box: Box) -> np.ndarray:
        within = (self.where[:, 1:] >= box.start) & (self.where[:, 1:] < box.stop)
        return (self.where[:, 0] == box.frame) & within.all(axis=1)

    def named_as(self, known: dict[int, str]) -> "PlacedSeeds":
        """Renumbered, so that a name has the number that it has in `known`."""
        if not known:
            return self
        numbers, table = {name: number for number, name in known.items()}, np.arange(256, dtype=np.uint8)
        taken = {*known, *(set(np.unique(self.numbers).tolist()) - set(self.names))}
        free = (number for number in range(1, MAX_CLASSES + 1) if number not in taken)
        for number, name in self.names.items():
            table[number] = numbers.get(name) or next(free, MAX_CLASSES)
        names = {int(table[number]): name for number, name in self.names.items()}
        return PlacedSeeds(self.where, table[self.numbers], names)

    def only(self, kept: np.ndarray) -> "PlacedSeeds":
        return PlacedSeeds(self.where[kept], self.numbers[kept], self.names)


def place(seeds: GivenSeeds | None, masked: MaskedImage, job: Job) -> PlacedSeeds | None:
    """`seeds`, as points or as a label image, on `masked`. None where there are none."""
    if seeds is None:
        return None
    if not isinstance(seeds, Seeds):
        return _from_labels(seeds, masked)
    if not len(seeds):
        return None
    axes = masked.image.label_axes
    if seeds.coordinates.shape[1] != len(axes):
        raise ValueError(
            f"The seeds have {seeds.coordinates.shape[1]} coordinates, but the image needs "
            f"{len(axes)} ({', '.join(axes)}). Place them with every axis."
        )
    if seeds.axes:
        if sorted(seeds.axes) != sorted(axes):
            raise ValueError(f"The seeds were placed along {seeds.axes!r}, but the image's axes are {axes!r}.")
        axes = seeds.axes
    elif seeds.as_shown and "nifti" in masked.image.header:
        axes = among("tzyx", axes)
    where = np.zeros((len(seeds), 4))
    where[:, ["tzyx".index(axis) for axis in axes]] = np.floor(seeds.coordinates + 0.5)
    inside = ((where >= 0) & (where < (masked.frames, *masked.shape))).all(axis=1)
    if not inside.any():
        raise ValueError(f"Every seed lies outside the image, whose shape is {masked.image.label_shape}.")
    if outside := int((~inside).sum()):
        job.note(f"{outside} of the seeds lay outside the image and had no effect.")
    return PlacedSeeds(where[inside].astype(np.int64), seeds.numbers[inside], seeds.names)


def _from_labels(given: Pixels, masked: MaskedImage) -> PlacedSeeds | None:
    given = as_labels(given if isinstance(given, Image) else Image(given), "seed image")
    matrix = grid_map(given, masked.image)
    if matrix is None or np.linalg.norm(matrix[:3, :3], axis=0).max() <= 1:
        where, values = _marked(on_grid(given, masked.image, "seed image"))
    else:
        where, values = _from_finer(given, masked, matrix)
    number_classes(present := np.unique(values).tolist())
    names = {number: name for number, name in given.header.get("classes", {}).items() if number in present}
    if matrix is not None and not len(values) and len(_marked(given)[1]):
        raise ValueError("All that the seed image marks lies outside the image.")
    return PlacedSeeds(where, values.astype(np.uint8), names) if len(values) else None


def _from_finer(given: Image, masked: MaskedImage, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A thin stroke can pass between the centres of coarser pixels, so each also marks the pixel that it lies in."""
    where, values = _marked(given)
    where[:, 1:] = nearest(np.linalg.solve(matrix[:3, :3], (where[:, 1:] - matrix[:3, 3]).T).T)
    inside = ((where >= 0) & (where < (masked.frames, *masked.shape))).all(axis=1)
    at_centres = _marked(on_grid(given, masked.image, "seed image"))
    where, first = np.unique(np.concatenate([at_centres[0], where[inside]]), axis=0, return_index=True)
    return where, np.concatenate([at_centres[1], values[inside]])[first]


def _marked(labels: Image) -> tuple[np.ndarray, np.ndarray]:
    """The (frame, z, y, x) and the value of each pixel that is not 0."""
    places, values = [], []
    for block in MaskedImage(labels).grid.blocks():
        part = read_box(labels.data, labels.axes, block)[..., 0]
        found = np.unravel_index(np.flatnonzero(part != 0), part.shape)
        places.append(np.column_stack([np.full(len(found[0]), block.frame), np.transpose(found) + block.start]))
        values.append(part[found])
    return np.concatenate(places), np.concatenate(values)
