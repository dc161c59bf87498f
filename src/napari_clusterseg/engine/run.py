"""`segment` and `fit`: the way in for Python, the widgets and the command line."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.image import Image
from ..core.job import Job
from ..features.study import Study
from ..features.survey import PatchSample
from ..methods.base import FINAL, Method
from ..methods.seeding import Seeding
from ..model.model import Model
from ..tiling.masked_image import MaskedImage
from ..tiling.placed_seeds import PlacedSeeds, place
from .cache import FitCache
from .fitting import Fit, misfits
from .predictor import TilePredictor
from .result import Result


def segment(
    image: Any,
    method: Method | Model,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    mask: Any = None,
    seeds: Any = None,
    job: Job | None = None,
) -> Result:
    """Segment `image`: fit a method to it, or apply a model as it stands.

    Parameters
    ----------
    image
        A numpy, dask or zarr array, or an `Image`. Of a lazy array the labels are a dask array.
    method
        Such as ``IncompleteKMeans(n_classes=3)``, or a `Model`.
    axes
        A letter of ``t z y x c`` for each axis. Without it, 2-D is ``yx``, a last axis of 3 or 4 is
        channels, and other 3-D is ``zyx``.
    spacing
        A pixel's length along each spatial axis, in array order.
    mask
        Pixels where it is 0 get label 0, and affect nothing.
    seeds
        `Seeds`, or an integer array of the labels' shape in which 0 is no seed.
    job
        Receives progress, and can cancel the run from another thread.
    """
    job = job or Job()
    masked = MaskedImage.of(image, axes, spacing, mask)
    if not axes and not (isinstance(image, Image) and image.axes) and len(masked.image.axes) > 2:
        job.note(f"The axes were taken to be {masked.image.axes!r}. Pass axes= if they are not.")
    result = prepare(masked, method, seeds, job)
    result.compute([FINAL], job)
    return result


def prepare(masked: MaskedImage, plan: Method | Model, seeds: Any, job: Job, cache: FitCache | None = None) -> Result:
    """Everything short of labelling."""
    method = _method_of(plan)
    placed = _placed(seeds, masked, method, job)
    applied = isinstance(plan, Model) and plan.space is not None and not method.belongs_to_image
    if isinstance(plan, Model) and plan.space and plan.space.channels != masked.channels:
        raise ValueError(
            f"The model was fitted on {plan.space.channels} channel(s), but this image, read as "
            f"{masked.image.axes!r}, has {masked.channels}."
        )
    patches = (cache or FitCache()).patches(masked, job, method.bleaching)
    if isinstance(plan, Model) and applied:
        placed = placed and placed.named_as(plan.names)
        if placed and not (known := np.isin(plan.merged(placed.numbers, placed.numbers), list(plan.names))).all():
            job.note(f"{np.sum(~known)} of the seeds have a class that the model lacks, and had no effect.")
            placed = placed.only(known)
        return Result.of(TilePredictor(masked, plan, _look_again(plan, patches, job).lightings[0], placed), None, job)
    fitted = Fit.of([patches], method, job, [Seeding(masked, placed)] if placed else [])
    if fitted.study.space.levels and patches.size < masked.size and not masked.lazy:
        # Each value is a class, however rare, so all must be seen.
        fitted = Fit.of([PatchSample.of(masked, job, method.bleaching, whole=True)], method, job)
    return Result.of(TilePredictor(masked, fitted.model(job), fitted.study.lightings[0], placed), fitted, job)


def fit(
    images: Any,
    method: Method,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    masks: Sequence[Any] | None = None,
    seeds: Sequence[Any] | None = None,
    job: Job | None = None,
) -> Model:
    """One model for a list of like images, so that a class number means the same in all of them.

    `masks` and `seeds` have an entry, or None, for each image. The rest is as for `segment`.
    """
    images = list(images) if not hasattr(images, "shape") else [images]
    masks, seeds = ([None] * len(images) if given is None else list(given) for given in (masks, seeds))
    if not images or len(masks) != len(images) or len(seeds) != len(images):
        raise ValueError(f"Give at least one image, and a mask and seeds (or None) for each of the {len(images)}.")
    pool = MultiImageFitter(_method_of(method), len(images), job or Job())
    for image, mask, given in zip(images, masks, seeds, strict=True):
        pool.add(MaskedImage.of(image, axes, spacing, mask), given)
    return pool.model()


class MultiImageFitter:
    """Takes a share of each of `size` images, one at a time, and fits a model on them all."""

    def __init__(self, method: Method, size: int, job: Job) -> None:
        self._method, self._size, self._job = method, size, job
        self._surveys: list[PatchSample] = []
        self._seedings: list[Seeding] = []

    def add(self, masked: MaskedImage, seeds: Any = None) -> None:
        placed = _placed(seeds, masked, self._method, self._job)
        patches = PatchSample.of(masked, self._job, self._method.bleaching, self._size)
        if placed:
            placed = placed.named_as({n: name for other in self._seedings for n, name in other.seeds.names.items()})
            self._seedings.append(Seeding(masked, placed, len(self._surveys)))
        self._surveys.append(patches)

    def model(self) -> Model:
        if self._method.belongs_to_image:
            return Model(method=self._method)
        return Fit.of(self._surveys, self._method, self._job, self._seedings).model(self._job)


def _method_of(plan: Method | Model) -> Method:
    if not isinstance(plan, Method | Model):
        raise ValueError(f"Expected a method, such as cs.IncompleteKMeans(), or a model, but got {plan!r}.")
    return plan.method if isinstance(plan, Model) else plan


def _placed(seeds: Any, masked: MaskedImage, method: Method, job: Job) -> PlacedSeeds | None:
    if seeds is not None and not method.takes_seeds:
        raise ValueError(f"{type(method).__name__} takes no seeds. Use CompetitiveAgglomeration, or drop them.")
    return place(seeds, masked, job)


def _look_again(model: Model, patches: PatchSample, job: Job) -> Study:
    """Find a new image's lighting, and say if it is unlike what the model was fitted on."""
    assert model.space and model.clusters
    study = Study([patches], job)
    study.relight(model.space)
    sample = study.sample
    if len(sample):
        stored = sample.stored
        outside = ((stored < model.space.low) | (stored > model.space.high)).any(axis=1).mean()
        if (share := max(outside, np.mean(misfits(sample, model.clusters) > 4 * model.spread))) > 0.25:
            job.note(f"This image is far from what the model was fitted on: {share:.0%} of it resembles no class.")
    return study
