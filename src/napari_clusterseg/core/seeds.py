"""Pixels whose class the user has given."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

MAX_CLASSES = 255
SeedClass = str | float  # a name or a number


class Seeds:
    """Points and their classes.

    Parameters
    ----------
    coordinates
        A row for each point and a column for each axis of the labels, in pixels.
    classes
        Numbers from 1, which are kept, or names, which are numbered in order of first use. By default all points are
        one class.
    as_shown
        Whether the columns are in the viewer's order, which turns a NIfTI to z, y, x.
    axes
        The image's letter for each column, where they are in any other order.

    Examples
    --------
    >>> cs.Seeds([(100, 100), (300, 250), (400, 440)], ["gland", "stroma", "stroma"]).names
    {1: 'gland', 2: 'stroma'}
    """

    def __init__(
        self,
        coordinates: ArrayLike,
        classes: Sequence[SeedClass] | np.ndarray | None = None,
        as_shown: bool = False,
        axes: str = "",
    ) -> None:
        self.as_shown, self.axes = as_shown, axes.lower()
        self.coordinates = np.array(coordinates, float)
        if self.coordinates.size and (self.coordinates.ndim != 2 or not np.isfinite(self.coordinates).all()):
            raise ValueError("Seed coordinates must be a table of finite numbers, with a row for each seed.")
        self.classes = [1] * len(self.coordinates) if classes is None else list(map(_composed, classes))
        if len(self.classes) != len(self.coordinates):
            raise ValueError(f"There are {len(self.coordinates)} seeds but {len(self.classes)} classes.")
        self.numbers, self.names = number_classes(self.classes)

    def __len__(self) -> int:
        return len(self.coordinates)

    def __repr__(self) -> str:
        return f"Seeds({len(self)} points in {len(set(self.classes))} classes)"


def _composed(name: SeedClass) -> SeedClass:
    """An é is one character on most systems, and two on some."""
    return unicodedata.normalize("NFC", name) if isinstance(name, str) else name


def number_classes(classes: Sequence[SeedClass]) -> tuple[np.ndarray, dict[int, str]]:
    """The number of each entry, and the name of each number that has one."""
    classes = list(map(_composed, classes))
    numbers: dict[SeedClass, int] = {}
    for value in (distinct := list(dict.fromkeys(classes))):
        if value is None or not str(value).strip() or (not isinstance(value, str) and str(value) in _MISSING):
            raise ValueError(f"Seed {list(map(str, classes)).index(str(value)) + 1} has no class. Give it one.")
        if not isinstance(value, str) or value.isdecimal():
            if float(value) % 1 or not 1 <= float(value) <= MAX_CLASSES:
                raise ValueError(f"A seed's class is {value}. Use names, or numbers from 1 to {MAX_CLASSES}.")
            numbers[value] = int(value)
    named = [value for value in distinct if value not in numbers]
    free = sorted(set(range(1, MAX_CLASSES + 1)) - set(numbers.values()))
    if len(named) > len(free):
        raise ValueError(f"The seeds name {len(distinct)} classes; the limit is {MAX_CLASSES}.")
    numbers |= zip(named, free, strict=False)
    return np.array([numbers[value] for value in classes], np.uint8), {numbers[n]: str(n) for n in named}


_MISSING = ("nan", "<NA>")
