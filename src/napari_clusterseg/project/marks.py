"""What a user puts on an image: clicked points, and painted pixels. Immutable, so that undo can share them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from ..core.cached import cached_property
from ..core.frozen import Frozen


@dataclass(frozen=True, eq=False)
class _Numbered:
    places: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    numbers: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def counts(self) -> Counter[int]:
        """How many there are of each class."""
        return Counter(
            dict(zip(*(found.tolist() for found in np.unique(self.numbers, return_counts=True)), strict=True))
        )

    def only(self, kept: np.ndarray) -> Self:
        return self if kept.all() else replace(self, places=self.places[kept], numbers=self.numbers[kept])

    def without_class(self, number: int) -> Self:
        return self.only(self.numbers != number)

    def renumbered(self, changes: Mapping[int, int]) -> Self:
        numbers = self.numbers.astype(np.promote_types(self.numbers.dtype, np.uint8))
        for old, new in changes.items():
            numbers[self.numbers == old] = new
        return self if np.array_equal(numbers, self.numbers) else replace(self, numbers=numbers)


class Clicks(_Numbered):
    """`places` has a row of pixel coordinates for each point, and `numbers` its class."""

    def equals(self, other: "Clicks") -> bool:
        if len(self) != len(other) or (len(self) and self.places.shape != other.places.shape):
            return False
        return not len(self) or (np.array_equal(self.numbers, other.numbers) and np.allclose(self.places, other.places))


class Marks(_Numbered):
    """Some pixels of a label image: `places` are their indices in the flattened image, ascending."""

    @classmethod
    def changed(cls, before: np.ndarray | int, after: np.ndarray) -> "Marks":
        """The pixels of `after` that differ from `before`."""
        places = np.flatnonzero(after != before)
        return cls(places, after[np.unravel_index(places, after.shape)])

    def coordinates(self, shape: tuple[int, ...]) -> np.ndarray:
        return np.column_stack(np.unravel_index(self.places, shape))

    def without(self, other: "Marks") -> "Marks":
        return self.only(~np.isin(self.places, other.places, assume_unique=True))

    def updated(self, newer: "Marks") -> "Marks":
        older = self.without(newer)
        places, numbers = np.append(older.places, newer.places), np.append(older.numbers, newer.numbers)
        order = np.argsort(places, kind="stable")
        return Marks(places[order], numbers[order])

    def over(self, labels: np.ndarray) -> np.ndarray:
        """A copy of `labels` with these pixels, in a type that holds them."""
        ends = (int(self.numbers.min(initial=0)), int(self.numbers.max(initial=0)))
        painted = labels.astype(np.result_type(labels.dtype, *map(np.min_scalar_type, ends)), order="C")
        painted.reshape(-1)[self.places] = self.numbers
        return painted


class ObjectEdit(Frozen):
    """What the user did to the objects under a path of the mouse. Places outlast the objects' numbers."""

    action: Literal["merge", "cut", "delete"]
    path: tuple[tuple[float, ...], ...]
