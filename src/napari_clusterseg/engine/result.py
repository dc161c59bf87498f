"""A segmentation: its labels, and whatever else is asked of it later."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import DTypeLike

from ..core.arrays import Computed
from ..core.cached import cached_property
from ..core.image import Image
from ..core.job import Job
from ..core.notes import Note
from ..features.steps.flat_field import FlatField
from ..features.steps.ranks import Ranks
from ..methods.base import FINAL
from ..methods.regional import region_palette
from ..model.cleanup import Cleanup
from ..model.model import Model, Which
from ..tiling.grid import Box, Extent
from ..tiling.masked_image import MaskedImage
from .assembler import TileAssembler
from .cleanup import pixel_size_of
from .enlarging import EnlargingAssembler
from .fitting import Fit
from .inspection import FeatureSample, feature_sample, least_sure
from .notebook import as_html
from .predictor import TilePredictor
from .regions import RegionTree
from .seeded_components import joined_to_seeds
from .splitting import split_centres


class Arrays(Mapping[str, Computed]):
    """Arrays by name, each computed on first use."""

    def __init__(self, result: "Result", names: Sequence[str]) -> None:
        self._result, self._names = result, names

    def __getitem__(self, name: str) -> Computed:
        if name not in self._names:
            raise KeyError(name)
        return self._result.compute([name])[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"Arrays({list(self._names)})"


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `segment` returns: the labels, the model that gave them, and whatever else you ask for later.

    Stages and maps read the image again, so leave it unchanged until then. A result never changes: `recut`, `split`,
    `cleaned` and `with_names` each give a new one. A notebook shows it as a picture with its classes.

    Attributes
    ----------
    notes
        Sentences that tell what was chosen for you, and what you should check.
    working : Result
        The same result on the coarser grid of a `resolution`. Without one, itself.

    Examples
    --------
    >>> from skimage import data
    >>> result = cs.segment(data.coins(), cs.IncompleteKMeans(n_classes=2))
    >>> result.labels.shape, result.probabilities.shape
    ((303, 384), (2, 303, 384))
    >>> result.recut(3).n_classes
    3
    """

    assembler: TileAssembler
    notes: list[Note]
    fit: Fit | None = None
    _arrays: dict[str, Computed] = field(default_factory=dict)

    @classmethod
    def of(
        cls, predictor: TilePredictor, original: MaskedImage, fit: Fit | None, job: Job, tree: RegionTree | None = None
    ) -> "Result":
        method = predictor.model.method
        if method.joins_seeds:
            predictor = joined_to_seeds(predictor, job)
        if not method.gives_regions:
            assembler = EnlargingAssembler.around(TileAssembler(predictor), original).with_predictor(predictor, job)
            return cls(assembler, job.take_notes(), fit)
        assert fit
        tree = tree or RegionTree.grow(predictor, region_palette(fit.fitted.sample), job)
        regions, counts = tree.cut(method.n_classes)
        if method.n_classes is None:
            job.note(f"Found {max(counts)} {'region' if max(counts) == 1 else 'regions'}.", "count")
        elif max(counts) > method.n_classes:
            job.note(f"The mask has {max(counts)} separate parts, and no region spans two.")
        elif (fewest := min(filter(None, counts))) < method.n_classes:
            job.note(f"Found only {fewest} regions, fewer than the {method.n_classes} asked for.", "count")
        assembler = TileAssembler.of_regions(predictor, tree, regions)
        return cls(EnlargingAssembler.around(assembler, original), job.take_notes(), fit)

    @property
    def masked(self) -> MaskedImage:
        return self.assembler.masked

    @cached_property
    def working(self) -> "Result":
        """The same result on the coarser grid that it was found on. Without a working resolution, itself."""
        working = self.assembler.working
        return self if working is self.assembler else replace(self, assembler=working, _arrays={})

    @property
    def image(self) -> Image:
        """The image, with the axes and spacing that it was segmented under."""
        return self.masked.image

    @property
    def model(self) -> Model:
        """What was learnt, to save or to apply to other images."""
        return self.assembler.predictor.model

    @property
    def seeded(self) -> bool:
        return bool(self.assembler.predictor.seeds)

    @property
    def labels(self) -> Computed:
        """The image's shape without channels. 0 is masked out or not finite."""
        return self.compute([FINAL])[FINAL]

    @property
    def n_classes(self) -> int:
        """How many classes there are or, of connected regions, the most in a frame."""
        return self.model.n_classes if self.assembler.regions is None else int(self.assembler.regions.max())

    @property
    def stages(self) -> Mapping[str, Computed]:
        """The labels after each stage of the method, by name. Each is computed on first use."""
        return Arrays(self, self.model.method.stages)

    @property
    def maps(self) -> Mapping[str, Computed]:
        """Images that explain the result, such as "filtered", "memberships", "eigenvectors" or "shading"."""
        extractor = self.assembler.predictor.extractor
        names = [name for name in self.model.method.maps if not extractor.find(Ranks) or name == "memberships"]
        return Arrays(self, [*names, "shading"] if extractor.find(FlatField) else names)

    @property
    def probabilities(self) -> Computed:
        """A float32 plane for each of `model.classes`, before the labels' axes. Where labelled, they sum to 1."""
        return self.compute(["probabilities"])["probabilities"]

    @property
    def confidence(self) -> Computed:
        """The lead of the likeliest class over the next: from 0, where two fit equally well, to 1."""
        return self.compute(["confidence"])["confidence"]

    @property
    def points(self) -> dict[str, np.ndarray]:
        """Places that the fit singled out, such as "landmarks" or "doubtful seeds", in the labels' axes."""
        columns = ["tzyx".index(axis) for axis in self.image.label_axes]
        points = self.fit.result.points() if self.fit else {}
        return {name: self._on_own_grid(rows)[:, columns] for name, rows in points.items()}

    def _on_own_grid(self, places: np.ndarray) -> np.ndarray:
        """Rows of (frame, z, y, x) on the working grid, as the image's pixels at their centres."""
        steps = np.divide((1, *self.masked.shape), (1, *self.assembler.predictor.masked.shape))
        return ((places + 0.5) * steps).astype(np.int64)

    @property
    def merge_costs(self) -> np.ndarray | None:
        """The cost of the merge that leaves 1, 2, ... classes or regions, where the method keeps a tree."""
        return self.assembler.tree.costs if self.assembler.tree else self.fit.result.merge_costs if self.fit else None

    def compute(self, names: Sequence[str], job: Job | None = None) -> dict[str, Computed]:
        """Several stages or maps, in one pass over the image."""
        if missing := [name for name in names if name not in self._arrays]:
            self._arrays.update(self.assembler.arrays(missing, job or Job()))
        return {name: self._arrays[name] for name in names}

    def part(self, names: Sequence[str], box: Box, job: Job, step: Extent = (1, 1, 1)) -> dict[str, np.ndarray]:
        """Stages or maps at every `step` of one box alone, as (..., z, y, x)."""
        self.assembler.prepare(names, job)
        box = box._replace(frame=min(box.frame, self.masked.frames - 1))  # time courses have one frame for all
        return self.assembler.part(names, box, job, step)[0]

    def model_alone(self, job: Job | None = None) -> "Result":
        """What the model gives this image without the seeds' local effect, as it would give any other in a batch."""
        predictor = replace(self.assembler.predictor, seeds=None, local=None, settled={})
        return Result(self.assembler.with_predictor(predictor, job or Job()), self.notes)

    def next_click(self, job: Job | None = None) -> tuple[int, ...]:
        """Where one more seed would help most, in the labels' axes: the middle of the widest doubt."""
        place = self._on_own_grid(least_sure(self._of_classes, job or Job()))
        return tuple(int(place["tzyx".index(axis)]) for axis in self.image.label_axes)

    def feature_sample(self, job: Job | None = None) -> FeatureSample:
        """Some thousands of pixels and the seeds in feature space, with their classes, for a plot."""
        return feature_sample(self._of_classes, job or Job())

    @property
    def _of_classes(self) -> TilePredictor:
        if self.model.method.gives_regions:
            raise ValueError("Connected regions are not classes. Turn Connected off.")
        return self.assembler.predictor

    @property
    def can_recut(self) -> bool:
        return self.fit is not None and not self.seeded

    def recut(self, n_classes: int | None, job: Job | None = None) -> "Result":
        """The result for another count, without filtering or sampling again."""
        job = job or Job()
        if self.fit is None or self.seeded:
            raise ValueError("The count of this result is set by its model or seeds. Run a method without them.")
        fit = self.fit.recounted(n_classes, job)
        predictor = replace(self.assembler.predictor, model=fit.model(job))
        if fit.data is not self.fit.data:
            predictor = TilePredictor(predictor.masked, predictor.model, fit.fitted.sampler.bias_fields[0])
            return Result.of(predictor, self.masked, fit, job)
        recut = Result.of(predictor, self.masked, fit, job, self.assembler.tree)
        unchanged = set(fit.method.stages) - set(fit.method.class_stages) if fit.method.region_stages else set()
        recut._arrays.update({name: array for name, array in self._arrays.items() if name in unchanged})
        return recut

    def with_model(self, model: Model, job: Job | None = None) -> "Result":
        """The result under a renamed, recoloured or merged copy of its own model."""
        if not model.has_fit_of(self.model):
            raise ValueError("That model was not made from this result. Pass it to cs.segment instead.")
        assembler = self.assembler.with_predictor(replace(self.assembler.predictor, model=model), job or Job())
        is_same = (model.edits, model.cleanup) == (self.model.edits, self.model.cleanup)
        return replace(self, assembler=assembler, _arrays=self._arrays if is_same else {})

    def cleaned(
        self,
        which: int | str,
        *,
        min_size: float | None = None,
        fill_holes: float | None = None,
        keep_largest: int | None = None,
        job: Job | None = None,
    ) -> "Result":
        """Tidy one class. The rule becomes part of the model, in place of any that the class had.

        Parameters
        ----------
        which
            The class, by name or number.
        min_size
            Pieces under this area or volume, in the image's unit, go to the class around them.
        fill_holes
            Holes up to this area or volume are filled.
        keep_largest
            Of the pieces in each frame, only so many stay.

        Examples
        --------
        >>> from skimage import data
        >>> result = cs.segment(data.coins(), cs.IncompleteKMeans(n_classes=2))
        >>> len(cs.measure(result.cleaned(2, keep_largest=3), objects=2, split=False))
        3
        """
        rule = Cleanup(
            number=self.model.number_of(which),
            min_size=min_size or 0,
            fill_holes=fill_holes or 0,
            keep_largest=keep_largest,
            unit=self.image.unit,
            pixel_size=pixel_size_of(self.image),
        )
        return self.with_model(self.model.with_cleanup(rule), job)

    def with_names(self, names: Mapping[Which, str]) -> "Result":
        """Rename classes, as in ``{1: "stain"}``. Those that come to share a name merge."""
        return self.with_model(self.model.with_names(names))

    def split(self, which: int | str, parts: int = 2, job: Job | None = None) -> "Result":
        """Cluster one class further. The split becomes part of the model."""
        number = self.model.number_of(which)
        return self.with_model(
            self.model.with_split(number, split_centres(self.assembler.predictor, number, parts, job or Job()))
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.labels, dtype, copy=copy or None)

    def __repr__(self) -> str:
        return f"Result({self.model.method!r}, {self.n_classes} classes, shape {self.image.label_shape})"

    def _repr_html_(self) -> str:
        return as_html(repr(self), self.assembler, self._arrays.get(FINAL), self.notes)
