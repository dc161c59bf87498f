"""What was learnt, with the user's names for it."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from pydantic import Field, SerializeAsAny, model_validator

from ..classify.base import AnyClassifier
from ..core.colours import class_colour
from ..core.files import written_whole
from ..core.frozen import Frozen
from ..features.extractor import FeatureExtractor
from ..methods.base import Method
from .cleanup import Cleanup
from .edits import ClassCosts, Edit, Number, Relabelling, Split
from .file import MAX_MODEL_BYTES, dumped, parsed
from .profile import InputProfile

Which = TypeVar("Which", bound=int | str)  # a class, by number or name


class Class(Frozen):
    number: Number
    name: str = Field(min_length=1, max_length=200)
    colour: str = Field(pattern=r"^#[0-9a-f]{6}$")
    hidden: bool = False

    @classmethod
    def numbered(cls, number: int, name: str | None = None) -> Self:
        return cls(number=number, name=name or f"class {number}", colour=class_colour(number))


class Model(Frozen):
    """What a fit learnt. Pass it to `segment` in place of a method, and each class keeps its meaning on the new image.

    A model never changes: each ``with_`` method gives a copy. Connected regions belong to one image, so their model
    holds only its `method`, which is run anew.

    Examples
    --------
    >>> from skimage import data
    >>> model = cs.fit([data.coins()], cs.IncompleteKMeans(n_classes=2))
    >>> model.with_names({1: "table", 2: "coins"}).names
    {1: 'table', 2: 'coins'}
    """

    method: SerializeAsAny[Method]
    fitted_on: InputProfile | None = None
    extractor: FeatureExtractor | None = None
    classifier: AnyClassifier | None = None
    spread: float = Field(0.0, ge=0)  # the misfit within which most fitted pixels lay
    edits: tuple[Edit, ...] = ()
    classes: tuple[Class, ...] = ()
    cleanup: tuple[Cleanup, ...] = ()  # applied in this order

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        widths = {edit.centres.shape[1] for edit in self.edits if isinstance(edit, Split)}
        if self.extractor and self.classifier:
            fits = self.classifier.takes(self.extractor.n_features) and widths <= {self.extractor.n_features}
        else:
            fits = self.extractor is self.classifier
        if not fits or (self.classifier and not self.classifier.has_a_share_for_each):
            raise ValueError("its centres do not fit its features")
        if not self.method.gives_regions and sorted(self._numbers[-1]) != [entry.number for entry in self.classes]:
            raise ValueError("its classes do not fit its centres")
        if any(rule.number not in self.names for rule in self.cleanup):
            raise ValueError("it cleans up a class that it lacks")
        return self

    @property
    def _numbers(self) -> list[set[int]]:
        """The classes before each edit, and after the last."""
        fitted = set(self.classifier.numbers if self.classifier else ())
        return list(accumulate(self.edits, lambda numbers, edit: edit.classes(numbers), initial=fitted))

    @property
    def names(self) -> dict[int, str]:
        """The name of each class, by number."""
        return {entry.number: entry.name for entry in self.classes}

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def number_of(self, which: int | str) -> int:
        """The number of a class given by name or number."""
        for key in (lambda entry: entry.name, lambda entry: str(entry.number)):
            for entry in self.classes:
                if key(entry) == str(which) and (isinstance(which, str) or entry.number == which):
                    return entry.number
        known = ", ".join(f"{number} ({name})" for number, name in self.names.items())
        raise ValueError(f"There is no class {which!r}. The classes are: {known or 'none'}.")

    def with_names(self, names: Mapping[Which, str]) -> "Model":
        """Rename classes. Those that come to share a name merge, under the lowest of their numbers."""
        renamed = self._changed("name", {which: name.strip() for which, name in names.items()})
        kept: dict[str, Class] = {}
        merges = {}
        for entry in renamed.classes:
            if (first := kept.setdefault(entry.name, entry)) is not entry:
                merges[entry.number] = first.number
        edits = (*self.edits, Relabelling(numbers=merges)) if merges else self.edits
        cleanup = tuple(rule for rule in self.cleanup if rule.number not in merges)
        return self.replace(classes=tuple(kept.values()), edits=edits, cleanup=cleanup)

    def with_colours(self, colours: Mapping[Which, str]) -> "Model":
        """Recolour classes, as in ``{"stain": "#aa5500"}``."""
        return self._changed("colour", {which: colour.lower() for which, colour in colours.items()})

    def with_hidden(self, hidden: Iterable[int | str]) -> "Model":
        """Hide these classes, and only these, in the viewer and in overlays. They are still labelled."""
        numbers = set(map(self.number_of, hidden))
        return self._changed("hidden", {number: number in numbers for number in self.names})

    def renumbered(self, numbers: Mapping[int, int]) -> "Model":
        """Give classes other numbers, all at once. Each keeps its name and colour."""
        numbers = {self.number_of(old): new for old, new in numbers.items() if old != new}
        classes = {numbers.get(entry.number, entry.number): entry for entry in self.classes}
        if len(classes) < len(self.classes):
            raise ValueError("Two classes would have the same number. To merge them, give them the same name.")
        return self.replace(
            classes=tuple(classes[number].replace(number=number) for number in sorted(classes)),
            edits=(*self.edits, Relabelling(numbers=numbers)) if numbers else self.edits,
            cleanup=tuple(rule.replace(number=numbers.get(rule.number, rule.number)) for rule in self.cleanup),
        )

    def with_cleanup(self, rule: Cleanup) -> "Model":
        """With `rule` in place of any that its class had. `Result.cleaned` is the easier way."""
        rules = {**{old.number: old for old in self.cleanup}, rule.number: rule}
        return self.replace(cleanup=tuple(rule for rule in rules.values() if not rule.does_nothing))

    def has_fit_of(self, other: "Model") -> bool:
        """Whether both learnt the same, whatever the user has made of it since."""
        return (self.extractor, self.classifier) == (other.extractor, other.classifier)

    def with_split(self, number: int, centres: np.ndarray) -> "Model":
        """Share a class among `centres`. The first keeps its number, and the rest follow the highest ever used."""
        highest = max(map(max, self._numbers))
        added = [Class.numbered(highest + step) for step in range(1, len(centres))]
        while taken := {entry.name for entry in added} & set(self.names.values()):  # or a rename would merge the two
            added = [entry.replace(name=f"{entry.name} (part)") if entry.name in taken else entry for entry in added]
        split = Split(source=number, targets=np.array([number, *(entry.number for entry in added)]), centres=centres)
        return self.replace(edits=(*self.edits, split), classes=(*self.classes, *added))

    def _changed(self, field: str, values: Mapping[Which, object]) -> "Model":
        by_number = {self.number_of(which): value for which, value in values.items()}
        classes = (c.replace(**{field: by_number[c.number]}) if c.number in by_number else c for c in self.classes)
        return self.replace(classes=tuple(classes))

    def edited_labels(self, labels: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The classifier's `labels` after the user's edits."""
        for edit in self.edits:
            labels = edit.labels(labels, features)
        return labels

    def edited_costs(self, nats: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The classifier's `nats` after the user's edits, with a row for each of `classes`."""
        costs: ClassCosts = {number: nats[number - 1] for number in self._numbers[0]}
        for edit in self.edits:
            costs = edit.costs(costs, features)
        return np.stack([costs[number] for number in self.names])

    def edited_seeds(self, numbers: np.ndarray, found: np.ndarray) -> np.ndarray:
        """Seeds' `numbers`, which are the classifier's, after the user's edits. `found` are the labels under them."""
        for edit in self.edits:
            numbers = edit.seeds(numbers, found)
        return numbers

    def origin_of(self, number: int) -> int:
        """The classifier's number for what is now class `number`; 0 if there is none."""
        if number in self.names:
            for edit, before in reversed(list(zip(self.edits, self._numbers, strict=False))):
                number = edit.origin(number, before)
        return number if number in self._numbers[0] else 0

    def to_json(self) -> str:
        model = Model(method=self.method) if self.method.belongs_to_image else self
        return dumped(self.method.slug, model.model_dump(mode="json"))

    @classmethod
    def from_json(cls, text: str | bytes, what: str = "The text") -> "Model":
        return parsed(text, what, cls)

    def save(self, path: str | Path) -> None:
        """Write the model as JSON, for `load_model`."""
        with written_whole(path) as draft:
            draft.write_text(self.to_json(), encoding="utf-8")

    def __repr__(self) -> str:
        return f"Model({self.method!r}, classes={self.names})"


def load_model(path: str | Path) -> Model:
    """Read a model that this or an earlier release saved.

    Parameters
    ----------
    path
        The JSON file that `Model.save` wrote.

    Examples
    --------
    >>> from skimage import data
    >>> cs.fit([data.coins()], cs.IncompleteKMeans(n_classes=2)).save("coins.json")
    >>> cs.load_model("coins.json").n_classes
    2
    """
    path = Path(path)
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise ValueError(f"{path} is not a model: it is larger than {MAX_MODEL_BYTES >> 20} MB.")
    return Model.from_json(path.read_bytes(), str(path))
