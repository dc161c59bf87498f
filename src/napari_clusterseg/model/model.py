"""What was learnt, with the user's names for it. Small, immutable, and saved as JSON."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, SerializeAsAny, model_validator

from .. import __version__
from ..core.colours import class_colour
from ..core.files import written_whole
from ..core.frozen import Frozen, Matrix, Numbers, explain
from ..core.seeds import MAX_CLASSES
from ..features.space import FeatureExtractor
from ..methods.base import Method
from ..methods.clusters import Clusters
from ..methods.points import nearest
from ..methods.registry import method_named

FORMAT, FORMAT_VERSION = "napari-clusterseg model", 1
MAX_MODEL_BYTES = 16 * 2**20

Number = Annotated[int, Field(ge=1, le=MAX_CLASSES)]


class Class(Frozen):
    number: Number
    name: str = Field(min_length=1, max_length=200)
    colour: str = Field(pattern=r"^#[0-9a-f]{6}$")
    hidden: bool = False

    @classmethod
    def numbered(cls, number: int, name: str | None = None) -> Self:
        return cls(number=number, name=name or f"class {number}", colour=class_colour(number))


class Edit(Frozen):
    """Pixels of class `source` go to a target: the only one, or that of the nearest of `centres`."""

    source: Number
    targets: Numbers
    centres: Matrix | None = None


class Model(Frozen):
    """Pass it to `segment` in place of a method, and each class keeps its meaning on the new image.

    Connected regions belong to one image, so their model holds only its `method`, which is run anew.
    """

    method: SerializeAsAny[Method]
    space: FeatureExtractor | None = None
    clusters: SerializeAsAny[Clusters] | None = None
    spread: float = Field(0.0, ge=0)  # the squared distance from a centre within which most fitted pixels lay
    edits: tuple[Edit, ...] = ()
    classes: tuple[Class, ...] = ()

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        features = self.space.features if self.space else 0
        splits = [edit for edit in self.edits if edit.centres is not None or len(edit.targets) > 1]
        if (
            (self.space is None) != (self.clusters is None)
            or (self.clusters and not self.clusters.fits(features))
            or any(
                self.space and getattr(edit.centres, "shape", None) != (len(edit.targets), features) for edit in splits
            )
        ):
            raise ValueError("its centres do not fit its feature space")
        numbers = set(self.clusters.owners.tolist()) if self.clusters else set()
        for edit in self.edits:
            numbers = numbers - {edit.source} | set(edit.targets.tolist())
        if not self.method.gives_regions and sorted(numbers) != [entry.number for entry in self.classes]:
            raise ValueError("its classes do not fit its centres")
        return self

    @property
    def names(self) -> dict[int, str]:
        return {entry.number: entry.name for entry in self.classes}

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def n_clusters(self) -> int:
        """How many classes the fit gave, before any merge or split."""
        return self.clusters.count if self.clusters else 0

    def number_of(self, which: int | str) -> int:
        """The number of a class given by name or number."""
        for key in (lambda entry: entry.name, lambda entry: str(entry.number)):
            for entry in self.classes:
                if key(entry) == str(which) and (isinstance(which, str) or entry.number == which):
                    return entry.number
        known = ", ".join(f"{number} ({name})" for number, name in self.names.items())
        raise ValueError(f"There is no class {which!r}. The classes are: {known or 'none'}.")

    def with_names(self, names: Mapping[Any, str]) -> "Model":
        """Rename classes. Those that come to share a name merge, under the lowest of their numbers."""
        renamed = self._changed("name", {which: name.strip() for which, name in names.items()})
        kept: dict[str, Class] = {}
        merges = []
        for entry in renamed.classes:
            if (first := kept.setdefault(entry.name, entry)) is not entry:
                merges.append(Edit(source=entry.number, targets=np.array([first.number])))
        return self.replace(classes=tuple(kept.values()), edits=(*self.edits, *merges))

    def with_colours(self, colours: Mapping[Any, str]) -> "Model":
        """Recolour classes, as in ``{"stain": "#aa5500"}``."""
        return self._changed("colour", {which: colour.lower() for which, colour in colours.items()})

    def with_hidden(self, hidden: Iterable[int | str]) -> "Model":
        """Hide these classes, and only these, in the viewer and in overlays. They are still labelled."""
        numbers = set(map(self.number_of, hidden))
        return self._changed("hidden", {number: number in numbers for number in self.names})

    def has_fit_of(self, other: "Model") -> bool:
        """Whether both learnt the same, whatever the user has made of it since."""
        return (self.space, self.clusters) == (other.space, other.clusters)

    def styled_like(self, other: "Model") -> "Model":
        """With the names and colours that the user gave an earlier fit, where it had the same classes."""
        if self.has_fit_of(other) and other.edits:
            return other.replace(method=self.method)
        if other.edits or list(other.names) != list(self.names):
            return self
        unnamed = all(entry == Class.numbered(entry.number) for entry in self.classes)
        pairs = zip(self.classes, other.classes, strict=True)
        return self.replace(classes=tuple(old if unnamed else old.replace(name=new.name) for new, old in pairs))

    def with_split(self, number: int, centres: np.ndarray) -> "Model":
        """Share a class among `centres`. The first keeps its number, and the rest follow the highest."""
        highest = max([*self.names, *(edit.source for edit in self.edits)])
        added = [Class.numbered(highest + step) for step in range(1, len(centres))]
        edit = Edit(source=number, targets=np.array([number, *(entry.number for entry in added)]), centres=centres)
        return self.replace(edits=(*self.edits, edit), classes=(*self.classes, *added))

    def _changed(self, field: str, values: Mapping[Any, Any]) -> "Model":
        by_number = {self.number_of(which): value for which, value in values.items()}
        classes = (c.replace(**{field: by_number[c.number]}) if c.number in by_number else c for c in self.classes)
        return self.replace(classes=tuple(classes))

    def edited(self, labels: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The clusters' `labels` after the user's merges and splits."""
        for edit in self.edits:
            target = edit.targets[0] if edit.centres is None else nearest(features, edit.centres, edit.targets)
            labels = np.where(labels == edit.source, target, labels)
        return labels

    def merged(self, numbers: np.ndarray, found: np.ndarray) -> np.ndarray:
        """Seeds' `numbers` after merges. Where their class was split, the part that was `found` there."""
        for edit in self.edits:
            numbers = np.where(
                numbers == edit.source, np.where(np.isin(found, edit.targets), found, edit.targets[0]), numbers
            )
        return numbers

    def to_json(self) -> str:
        model = Model(method=self.method) if self.method.belongs_to_image else self
        header = {"format": FORMAT, "format_version": FORMAT_VERSION, "package_version": __version__}
        fields = model.model_dump(mode="json")
        fields["method"] = {"name": self.method.slug, **fields["method"]}
        lines = (
            f" {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in (header | fields).items()
        )
        return "{\n" + ",\n".join(lines) + "\n}\n"

    def save(self, path: str | Path) -> None:
        with written_whole(path) as draft:
            draft.write_text(self.to_json(), encoding="utf-8")

    def __repr__(self) -> str:
        return f"Model({self.method!r}, classes={self.names})"


def load_model(path: str | Path) -> Model:
    """Read what `Model.save` wrote."""
    path = Path(path)
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise ValueError(f"{path} is not a model: it is larger than {MAX_MODEL_BYTES >> 20} MB.")
    try:
        fields = json.loads(path.read_bytes())
        if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
            raise ValueError("it is some other JSON file")
        version, written_by = fields.pop("format_version"), fields.pop("package_version")
        if version <= FORMAT_VERSION:
            return _parsed(fields)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or not a model: {explain(error)}") from error
    raise ValueError(
        f"{path} was saved by a newer napari-clusterseg ({written_by}, format {version}). Upgrade to open it."
    )


def _parsed(fields: dict[str, Any]) -> Model:
    kind = method_named(fields["method"].pop("name"))
    fields["method"] = kind(**fields["method"])
    if fields["clusters"] is not None:
        fields["clusters"] = (Clusters if fields["space"]["levels"] else kind.learns)(**fields["clusters"])
    return Model(**fields)
