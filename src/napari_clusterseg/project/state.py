"""All that a user has decided, as one immutable value."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..core.frozen import Frozen
from ..core.seeds import Seeds
from ..methods.base import Method
from ..model.cleanup import Cleanup
from ..model.model import Class, Model
from .classes import Classes, free_numbers, is_styled, renumbered, styled, with_classes
from .marks import Clicks, Marks, ObjectEdit


class Measuring(Frozen):
    """What the tables hold. The names are those of `find_objects` and its summary."""

    background: int | None = None
    objects: tuple[int, ...] = ()
    diameter: float | None = None
    min_size: int | None = None
    split: bool = True
    keep: str = ""
    positive: int | None = None
    thresholds: tuple[float, float, float] = (0.2, 0.4, 0.6)

    def renumbered(self, changes: Mapping[int, int]) -> "Measuring":
        def new(number: int | None) -> int | None:
            return number and changes.get(number, number)

        objects = tuple(dict.fromkeys(map(new, self.objects)))
        return self.replace(background=new(self.background), objects=objects, positive=new(self.positive))


@dataclass(frozen=True, eq=False)
class ImageWork:
    """What belongs to one image. Coordinates are along the axes of its labels, whose shape is `shape`."""

    shape: tuple[int, ...]
    clicks: Clicks = field(default_factory=Clicks)
    strokes: Marks = field(default_factory=Marks)
    edits: Marks = field(default_factory=Marks)  # made by hand in the final labels
    object_edits: tuple[ObjectEdit, ...] = ()
    model: Model | None = None  # fitted on this image alone, without seeds

    @property
    def has_seeds(self) -> bool:
        return bool(self.clicks or self.strokes)

    @property
    def seeded_classes(self) -> list[int]:
        return sorted({*self.clicks.counts, *self.strokes.counts})

    @property
    def is_marked(self) -> bool:
        return self.has_seeds or bool(self.edits or self.object_edits)

    def seeds(self) -> Seeds | None:
        if not self.has_seeds:
            return None
        places = [self.clicks.places.reshape(-1, len(self.shape)), self.strokes.coordinates(self.shape)]
        return Seeds(np.vstack(places), [*self.clicks.numbers.tolist(), *self.strokes.numbers.tolist()])

    def renumbered(self, changes: Mapping[int, int]) -> "ImageWork":
        clicks, strokes = self.clicks.renumbered(changes), self.strokes.renumbered(changes)
        return replace(self, clicks=clicks, strokes=strokes, edits=self.edits.renumbered(changes))

    def without_seeds_of(self, number: int) -> "ImageWork":
        return replace(self, clicks=self.clicks.without_class(number), strokes=self.strokes.without_class(number))


@dataclass(frozen=True, eq=False)
class Project:
    method: Method
    classes: Classes = ()
    images: Mapping[str, ImageWork] = field(default_factory=dict)
    model: Model | None = None  # that of the latest result
    fitted_on: str | None = None  # the image that gave it, where no seeds did
    start: Model | None = None  # an applied model, or the result that the seeds correct
    reference: Model | None = None  # the result whose classes the user has named or marked
    applied: str = ""  # the name of the file that `start` came from
    seeds_rest: bool = False  # from applying a model until the next seed
    cleanup: tuple[Cleanup, ...] = ()  # of each result
    measuring: Measuring = field(default_factory=Measuring)

    @property
    def names(self) -> dict[int, str]:
        return {entry.number: entry.name for entry in self.classes}

    @property
    def has_seeds(self) -> bool:
        return any(work.has_seeds for work in self.images.values())

    @property
    def is_seeded(self) -> bool:
        return self.has_seeds and self.method.takes_seeds and not self.seeds_rest

    @property
    def is_worked_on(self) -> bool:
        """Whether the classes mean something to the user: named, seeded, edited, cleaned up, merged or split."""
        is_marked = any(work.is_marked for work in self.images.values())
        return is_marked or any(map(is_styled, self.classes)) or bool(self.cleanup or (self.model and self.model.edits))

    def seed_counts(self) -> tuple[Counter[int], Counter[int]]:
        """The clicks and the painted pixels of each class, on all images."""
        works = self.images.values()
        clicks, pixels = (work.clicks.counts for work in works), (work.strokes.counts for work in works)
        return sum(clicks, Counter[int]()), sum(pixels, Counter[int]())

    def marked_numbers(self) -> set[int]:
        """The classes that have seeds or hand edits."""
        return set().union(*self.seed_counts(), *(work.edits.counts for work in self.images.values()))

    def with_work(self, key: str, work: ImageWork) -> "Project":
        return replace(self, images={**self.images, key: work})

    def with_each(self, change: Callable[[ImageWork], ImageWork]) -> "Project":
        return replace(self, images={key: change(work) for key, work in self.images.items()})

    def with_model(self, model: Model, fitted_on: str | None) -> "Project":
        """With `model` as the latest. The list gains its classes, and loses only those that nobody has touched."""
        used = {*model.names, *self.marked_numbers()}
        has_come_from_a_fit = self.model.names if self.model and not self.is_seeded else ()
        kept = (c for c in self.classes if c.number in used or is_styled(c) or c.number not in has_come_from_a_fit)
        return replace(self, model=model, fitted_on=fitted_on).with_list(with_classes(tuple(kept), model.classes))

    def with_list(self, classes: Classes) -> "Project":
        """With other names, colours or further classes."""
        project = replace(self, classes=classes, model=self.model and styled(self.model, classes))
        if self.fitted_on is None or self.fitted_on not in self.images:
            return project
        return project.with_work(self.fitted_on, replace(self.images[self.fitted_on], model=project.model))

    def without_cleanup(self, number: int) -> "Project":
        return replace(self, cleanup=tuple(rule for rule in self.cleanup if rule.number != number))

    def with_applied(self, model: Model, name: str) -> "Project":
        """With a saved model in force, and its classes as the list. Seeds and edits follow their classes' names."""
        by_name = {entry.name: entry.number for entry in model.classes}
        marked = [entry for entry in self.classes if entry.number in self.marked_numbers()]
        changes = {entry.number: by_name[entry.name] for entry in self.classes if entry.name in by_name}
        others = [entry for entry in marked if entry.name not in by_name]
        clashing = [entry.number for entry in others if entry.number in model.names]
        free = free_numbers({*model.names, *(entry.number for entry in others)}, len(clashing))
        changes |= zip(clashing, free, strict=True)
        moved = (Class.numbered(changes.get(entry.number, entry.number), entry.name) for entry in others)
        project = self.with_each(lambda work: replace(work.renumbered(changes), model=None))
        return replace(
            project,
            classes=with_classes(model.classes, moved),
            model=model,
            start=model,
            reference=model,
            fitted_on=None,
            applied=name,
            seeds_rest=True,
            cleanup=model.cleanup,
            measuring=self.measuring.renumbered(changes),
        )

    def merged(self, number: int, into: int) -> "Project":
        """Two classes as one, with the name of `into`, under the lower of their numbers."""
        kept, gone = sorted((number, into))

        def joined(model: Model | None) -> Model | None:
            if model is None or gone not in model.names:
                return model
            if kept not in model.names:
                return renumbered(model, {gone: kept})
            return model.with_names({gone: model.names[kept]})

        entries = (entry.replace(name=self.names[into]) if entry.number == kept else entry for entry in self.classes)
        project = replace(self, model=joined(self.model), start=joined(self.start))
        project = project.with_each(lambda work: replace(work.renumbered({gone: kept}), model=joined(work.model)))
        project = replace(project.without_cleanup(gone), measuring=self.measuring.renumbered({gone: kept}))
        return project.with_list(tuple(entry for entry in entries if entry.number != gone))
