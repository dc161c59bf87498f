"""What a method is: its settings, a way to fit a classifier, and the stages by which one tile gets its labels."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from ..classify.base import Classifier, Outputs
from ..classify.potts import Potts, potts_halo
from ..core.frozen import setting
from ..core.job import Job
from ..core.seeds import MAX_CLASSES
from ..core.settings import documented
from ..features.choosing.training_data import TrainingData
from ..features.options import FeatureOptions
from ..features.sampling.seed_sample import SeededImage, SeedSample
from ..tiling.grid import Extent
from ..tiling.masked_image import RelativeSpacing

FINAL = "optimized labels"
_FOR_TIME_COURSES = {
    "differ_by": "brightness", "shading": "off", "bleaching": False, "colour": "channels", "balance": False,
    "channel_weights": None, "value_range": None,
}  # fmt: skip


@dataclass(frozen=True)
class FitResult:
    """A classifier for any count of classes, without another look at the image."""

    cut: Callable[[int, Job], Classifier]
    data: TrainingData | None = None  # where the method has added feature steps of its own
    merge_costs: np.ndarray | None = None  # of the merge that leaves 1, 2, ... clusters
    fixed_count: int | None = None  # where seeds or the image's few values settle it, whatever was asked
    own_count: int | None = None  # where the method finds it, in place of the shared rule
    spread: float | None = None  # where it is not that of the sample
    seeds: SeedSample | None = None  # of the first image, for the local term
    across: SeedSample | None = None  # a sample of the features, where the method has taken its own
    names: Mapping[int, str] = field(default_factory=dict)
    points: Callable[[], dict[str, np.ndarray]] = field(default=dict)  # rows of (frame, z, y, x) worth showing


class Method(FeatureOptions):
    """The base of every method. An instance is its settings, and never changes.

    Examples
    --------
    >>> method = cs.IncompleteKMeans(n_classes=3)
    >>> method.replace(smoothing=2.0)
    IncompleteKMeans(smoothing=2.0, n_classes=3)
    >>> cs.IncompleteKMeans.published(n_classes=3).vote
    'window'
    """

    slug: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]  # the docstring as written, to which the settings are added
    stages: ClassVar[tuple[str, ...]] = (FINAL,)  # in order, ending with FINAL
    class_stages: ClassVar[tuple[str, ...]] = (FINAL,)  # numbered as the classes are
    region_stages: ClassVar[tuple[str, ...]] = ()  # numbered in each tile, and joined across tiles
    maps: ClassVar[tuple[str, ...]] = ()  # further outputs, shown as images
    point_sets: ClassVar[tuple[str, ...]] = ()  # sets of places that the fit singles out, shown as points
    takes_seeds: ClassVar[bool] = False
    paper: ClassVar[dict[str, object]] = {}  # the published settings

    n_classes: int | None = setting(
        None, "Classes", "How many classes to find. Auto finds the count.", basic=True, ge=1, le=MAX_CLASSES
    )
    vote_strength: float = setting(
        8.0,
        "Vote strength",
        "How strongly neighbours pull a doubtful pixel into their class. 0 turns the vote off.",
        ge=0,
        le=50,
    )
    reject: bool = setting(False, "Reject", "Leave pixels that resemble no class unlabelled, at 0.")
    max_iterations: int = setting(100, "Iterations", "The most rounds that fitting may take.", ge=1, le=10_000)

    @classmethod
    def __pydantic_init_subclass__(cls, **options: object) -> None:
        cls.summary = inspect.cleandoc(cls.__doc__ or "")
        cls.__doc__, cls.__signature__ = documented(cls)

    @classmethod
    def published(cls, **changes: object) -> Self:
        """The paper's algorithm with the paper's values, apart from any `changes`."""
        raw = {"differ_by": "brightness", "shading": "off", "balance": False, "smoothing": 0.0, "ignore_fill": False}
        return cls.model_validate(raw | cls.paper | changes)

    @property
    def gives_regions(self) -> bool:
        """Whether labels are connected regions, each with a number of its own, in place of classes."""
        return False

    @property
    def joins_seeds(self) -> bool:
        """Whether each class keeps only what is joined to its seeds."""
        return False

    @property
    def belongs_to_image(self) -> bool:
        """Whether what is learnt depends on where pixels lie, so that a model must be run anew."""
        return self.gives_regions

    @property
    def colour_space(self) -> str:
        return "luv" if self.gives_regions else "cone"

    @property
    def feature_options(self) -> FeatureOptions:
        """The settings that choose the features. Regions are local, so for them Auto leaves the light alone."""
        if self.differ_by == "time course":  # its components are already on one scale, and no light is in them
            return self.replace(**_FOR_TIME_COURSES)
        if not self.gives_regions:
            return self
        plain = {"differ_by": "brightness", "shading": "off"}
        return self.replace(**{name: value for name, value in plain.items() if getattr(self, name) == "auto"})

    def fit(self, data: TrainingData, job: Job) -> FitResult:
        raise NotImplementedError

    def fits_like(self, other: Self) -> bool:
        """Whether the fit of `other`, which differs only in its count, is the one that this would give."""
        return True

    def fit_seeds(self, data: TrainingData, seeded: Sequence[SeededImage], job: Job) -> FitResult:
        raise NotImplementedError

    def halo(self, spacing: RelativeSpacing) -> Extent:
        """What `label` needs around a tile, beyond the features and the classifier."""
        return potts_halo(spacing)

    def label(self, potts: Potts) -> Outputs:
        """Every stage and map of one tile."""
        return {FINAL: potts.smoothed}

    def note_if_unconverged(self, converged: bool, job: Job) -> None:
        if not converged:
            job.note(f"The fit did not converge in {self.max_iterations} iterations. Allow more.")

    def __repr__(self) -> str:
        changed = self.model_dump(exclude_defaults=True)
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in changed.items())})"
