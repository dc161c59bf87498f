"""What a method is: its settings, a way to learn clusters, and a way to label one tile."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from ..core.frozen import setting
from ..core.seeds import MAX_CLASSES
from ..features.options import FeatureOptions
from ..features.space import FeatureTile
from ..features.study import Study
from ..tiling.grid import Extent
from ..tiling.masked_image import RelativeSpacing
from .clusters import Clusters, vote_reach
from .seeding import Seeding

FINAL = "optimized labels"
Outputs = Mapping[str, Callable[[], np.ndarray]]  # flattened planes by name, computed when called


@dataclass(frozen=True)
class FitResult:
    """Clusters for any count, without another look at the image."""

    cut: Callable[[int], Clusters]
    costs: np.ndarray | None = None  # of the merge that leaves 1, 2, ... clusters
    count: int | None = None  # where seeds or the image's few values settle it, whatever was asked
    unasked: int | None = None  # the method's own count, in place of the shared rule's
    seeded: bool = False
    names: Mapping[int, str] = field(default_factory=dict)
    points: Callable[[], dict[str, np.ndarray]] = field(default=dict)  # rows of (frame, z, y, x) worth showing


class Method(FeatureOptions):
    slug: ClassVar[str]
    title: ClassVar[str]
    stages: ClassVar[tuple[str, ...]]  # in order, ending with FINAL
    class_stages: ClassVar[tuple[str, ...]] = (FINAL,)  # numbered as the classes are
    region_stages: ClassVar[tuple[str, ...]] = ()  # numbered in each tile, and joined across tiles
    maps: ClassVar[tuple[str, ...]] = ()  # further outputs, shown as images
    point_sets: ClassVar[tuple[str, ...]] = ()  # sets of places that the fit singles out, shown as points
    takes_seeds: ClassVar[bool] = False
    learns: ClassVar[type[Clusters]] = Clusters
    paper: ClassVar[dict[str, Any]] = {}  # the published settings

    n_classes: int | None = setting(
        None, "Classes", "How many classes to find. Auto finds the count.", basic=True, ge=1, le=MAX_CLASSES
    )
    vote_strength: float = setting(
        8.0,
        "Clean-up",
        "How strongly neighbours pull a doubtful pixel into their class. 0 turns the vote off.",
        ge=0,
        le=50,
    )
    max_iterations: int = setting(100, "Iterations", "The most rounds that fitting may take.", ge=1, le=10_000)

    @classmethod
    def published(cls, **changes: Any) -> Self:
        """The paper's algorithm with the paper's values, apart from any `changes`."""
        raw = {"differ_by": "brightness", "shading": "off", "balance": False, "smoothing": 0.0}
        return cls(**raw | cls.paper | changes)

    @property
    def gives_regions(self) -> bool:
        """Whether labels are connected regions, merged from the first of `region_stages`."""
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
        """The settings that choose the space. Regions are local, so for them Auto leaves the light alone."""
        if not self.gives_regions:
            return self
        plain = {"differ_by": "brightness", "shading": "off"}
        return self.replace(**{name: value for name, value in plain.items() if getattr(self, name) == "auto"})

    def learn(self, study: Study) -> FitResult:
        """Fit on the study's sample. May replace its space."""
        raise NotImplementedError

    def learns_like(self, other: Self) -> bool:
        """Whether a ladder learnt by `other`, which differs only in its count, is the one that this would learn."""
        return True

    def learn_from_seeds(self, study: Study, seedings: Sequence[Seeding]) -> FitResult:
        raise NotImplementedError

    def reach(self, relative_spacing: RelativeSpacing) -> Extent:
        """The halo that `label` needs, beyond that of the features."""
        return vote_reach(relative_spacing)

    def label(self, tile: FeatureTile, clusters: Any) -> Outputs:
        """Every stage and map of one tile, with "confidence"."""
        raise NotImplementedError

    def note_if_unconverged(self, study: Study, converged: bool) -> None:
        if not converged:
            study.job.note(f"The fit did not converge in {self.max_iterations} iterations. Allow more.")

    def __repr__(self) -> str:
        changed = self.model_dump(exclude_defaults=True)
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in changed.items())})"
