"""What the user has done to the classes since the fit: merges, new numbers and splits."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..clustering.points import nearest, squared_distances
from ..core.frozen import Frozen, Matrix, Numbers
from ..core.seeds import MAX_CLASSES

Number = Annotated[int, Field(ge=1, le=MAX_CLASSES)]
ClassCosts = dict[int, np.ndarray]  # each class's cost at each pixel, in nats
_PARTS_APART = 4  # standard deviations, between the two closest parts of a split class


class Relabelling(Frozen):
    """Classes take new numbers, all at once. Those that come to share one are merged."""

    kind: Literal["relabelling"] = "relabelling"
    numbers: dict[Number, Number]

    @property
    def _table(self) -> np.ndarray:
        return np.array([self.numbers.get(number, number) for number in range(MAX_CLASSES + 1)], np.uint8)

    def classes(self, before: set[int]) -> set[int]:
        return {self.numbers.get(number, number) for number in before}

    def labels(self, labels: np.ndarray, features: np.ndarray) -> np.ndarray:
        return self._table.take(labels)

    def costs(self, costs: ClassCosts, features: np.ndarray) -> ClassCosts:
        after: ClassCosts = {}
        for before, cost in costs.items():
            number = self.numbers.get(before, before)
            after[number] = np.minimum(cost, after.get(number, cost))
        return after

    def seeds(self, numbers: np.ndarray, found: np.ndarray) -> np.ndarray:
        return self._table.take(numbers)

    def origin(self, number: int, before: set[int]) -> int:
        """A class that became `number`."""
        return min((old for old in before if self.numbers.get(old, old) == number), default=number)


class Split(Frozen):
    """Each pixel of class `source` goes to the target of the nearest centre."""

    kind: Literal["split"] = "split"
    source: Number
    targets: Numbers
    centres: Matrix

    @model_validator(mode="after")
    def _has_a_centre_for_each(self) -> Self:
        if not 1 < len(self.targets) == len(self.centres):
            raise ValueError("the centres and the parts of a split do not fit together")
        return self

    def classes(self, before: set[int]) -> set[int]:
        return before - {self.source} | set(self.targets.tolist())

    def labels(self, labels: np.ndarray, features: np.ndarray) -> np.ndarray:
        return np.where(labels == self.source, nearest(features, self.centres, self.targets), labels)

    def costs(self, costs: ClassCosts, features: np.ndarray) -> ClassCosts:
        gaps = squared_distances(self.centres.T, self.centres)[np.triu_indices(len(self.centres), 1)]
        squares = np.stack([squared_distances(features, centre[None])[0] for centre in self.centres])
        excess = (squares - squares.min(axis=0)) * np.float32(_PARTS_APART**2 / (2 * gaps.min() + 1e-30))
        parts = dict(zip(self.targets.tolist(), costs[self.source] + excess, strict=True))
        return {number: cost for number, cost in costs.items() if number != self.source} | parts

    def seeds(self, numbers: np.ndarray, found: np.ndarray) -> np.ndarray:
        """A seed of the split class takes the part that was `found` under it."""
        return np.where(numbers == self.source, np.where(np.isin(found, self.targets), found, self.targets[0]), numbers)

    def origin(self, number: int, before: set[int]) -> int:
        return self.source if number in self.targets else number


Edit = Annotated[Relabelling | Split, Field(discriminator="kind")]
