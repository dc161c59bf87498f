"""The part of an image that is on screen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.axes import arranged
from ...core.image import Image
from ...project.marks import Marks
from ...tiling.grid import Box


@dataclass(frozen=True)
class Window:
    """A box along the axes of an image's labels, in cells of `step` pixels."""

    axes: str
    start: tuple[int, ...]
    stop: tuple[int, ...]
    step: tuple[int, ...]

    @classmethod
    def whole(cls, image: Image) -> "Window":
        count = len(image.label_axes)
        return cls(image.label_axes, (0,) * count, image.label_shape, (1,) * count)

    @classmethod
    def middle_plane(cls, image: Image) -> "Window":
        whole = cls.whole(image)
        return whole.around(whole.centre, [max(whole.stop) if axis in "yx" else 1 for axis in whole.axes])

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, map(range, self.start, self.stop, self.step)))

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.start, self.stop, self.step))

    @property
    def centre(self) -> np.ndarray:
        return np.add(self.start, self.stop) // 2

    @property
    def is_thinned(self) -> bool:
        return max(self.step) > 1

    @property
    def box(self) -> Box:
        return Box(self._along("t", self.start, 0)[0], self._along("zyx", self.start, 0), self._along("zyx", self.stop))

    @property
    def box_step(self) -> tuple[int, ...]:
        return self._along("zyx", self.step)

    def _along(self, axes: str, values: tuple[int, ...], default: int = 1) -> tuple[int, ...]:
        return tuple(values[self.axes.index(axis)] if axis in self.axes else default for axis in axes)

    def from_box(self, array: np.ndarray) -> np.ndarray:
        """An array of (z, y, x) in the window's axes."""
        return arranged(array, "zyx", self.axes)

    def holds(self, place: np.ndarray) -> bool:
        return bool(((place >= self.start) & (place < self.stop)).all())

    def thinned(self, widest: int) -> "Window":
        """With cells just large enough that there are at most about `widest` on a side. They keep still in a pan."""
        sides = np.subtract(self.stop, self.start)
        step = np.where(sides > 1, 2 ** max(0, math.ceil(math.log2(sides.max() / widest))), 1)
        return replace(self, start=tuple((self.start // step * step).tolist()), step=tuple(step.tolist()))

    def around(self, place: np.ndarray, widest: int | Sequence[int]) -> "Window":
        """The part of at most `widest` pixels on a side that is nearest to being centred on `place`."""
        sides = np.minimum(np.subtract(self.stop, self.start), widest)
        start = np.clip(np.rint(place).astype(int) - sides // 2, self.start, self.stop - sides)
        return replace(self, start=tuple(start.tolist()), stop=tuple((start + sides).tolist()))

    def parts(self, widest: int, first: np.ndarray) -> list[tuple["Window", tuple[slice, ...]]]:
        """Pieces of about `widest` pixels on a side, nearest to `first` first, and where each lies among the cells."""
        cells, found = np.maximum(1, widest // np.array(self.step)), []
        for index in np.ndindex(*(-(-np.array(self.shape) // cells))):
            start = self.start + index * cells * self.step
            stop = np.minimum(start + cells * self.step, self.stop)
            part = replace(self, start=tuple(start.tolist()), stop=tuple(stop.tolist()))
            found.append((part, tuple(map(slice, index * cells, index * cells + part.shape))))
        return sorted(found, key=lambda pair: float(np.linalg.norm(pair[0].centre - first)))

    def cut(self, marks: Marks, shape: tuple[int, ...]) -> Marks:
        """Those marks of an image of `shape` that lie in the window, as marks of its cells."""
        if self.shape == shape:
            return marks
        inside, cells = self._cells(marks, shape)
        places, first = np.unique(cells, return_index=True)
        return Marks(places, marks.numbers[inside][first])

    def pasted(self, marks: Marks, changed: Marks, shape: tuple[int, ...]) -> Marks:
        """`marks` after some of the window's cells have `changed`. A cell marks its middle pixel."""
        if self.shape == shape:
            return marks.updated(changed)
        inside, cells = self._cells(marks, shape)
        inside[inside] = np.isin(cells, changed.places)
        middles = changed.coordinates(self.shape) * self.step + self.start + np.array(self.step) // 2
        places = np.ravel_multi_index(tuple(np.minimum(middles, np.subtract(self.stop, 1)).T), shape)
        return marks.only(~inside).updated(Marks(places, changed.numbers))

    def _cells(self, marks: Marks, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        places = marks.coordinates(shape)
        inside = np.asarray(((places >= self.start) & (places < self.stop)).all(axis=1))
        return inside, np.ravel_multi_index(tuple(((places[inside] - self.start) // self.step).T), self.shape)
