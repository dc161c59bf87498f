"""`segment` and `fit`: the way in for Python, the widgets and the command line."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.image import Image
from ..core.job import Job
from ..features.choosing.shading import with_bias_fields
from ..features.sampling.patch_sample import PatchSample
from ..features.sampling.sampler import Sampler
from ..features.sampling.seed_sample import SeededImage
from ..features.steps.ranks import Ranks
from ..methods.base import FINAL, Method
from ..model.model import Model
from ..model.profile import InputProfile
from ..tiling.masked_image import MaskedImage
from ..tiling.placed_seeds import PlacedSeeds, place
from .cache import FitCache
from .fitting import Fit, misfits
from .predictor import UNLIKE, TilePredictor
from .preparing import Input, applied_input, check_same_gain, first_input, further_input
from .result import Result

_MUCH_UNLIKE = 0.25  # the share of an image that may resemble no class before a note says so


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
    method, cache = _method_of(plan), cache or FitCache()
    for note in masked.image.notes:
        job.note(note)
    placed = _placed(seeds, masked, method, job)
    if isinstance(plan, Model) and plan.extractor and not method.belongs_to_image:
        return _applied(plan, applied_input(masked, plan, cache, job), placed, job)
    given, profile = first_input(masked, method, cache, job)
    placed = given.on_working_grid(placed)
    fitted = Fit.of([given.patches], profile, method, job, [SeededImage(given.prepared, placed)] if placed else [])
    if fitted.fitted.extractor.find(Ranks) and given.patches.size < given.prepared.size and not masked.lazy:
        # Each value is a class, however rare, so all must be seen.
        fitted = Fit.of([PatchSample.of(given.prepared, job, method.bleaching, whole=True)], profile, method, job)
    predictor = TilePredictor(given.prepared, fitted.model(job), fitted.fitted.sampler.bias_fields[0], placed)
    return Result.of(predictor, masked, fitted, job)


def _applied(model: Model, given: Input, seeds: PlacedSeeds | None, job: Job) -> Result:
    assert model.extractor and model.classifier
    if seeds := given.on_working_grid(seeds):
        seeds = seeds.named_as(model.names)
        seeds = seeds._replace(numbers=np.array(list(map(model.origin_of, range(256))), np.uint8)[seeds.numbers])
        if not seeds.numbers.all():
            job.note(f"{np.sum(seeds.numbers == 0)} of the seeds have a class that the model lacks, and had no effect.")
            seeds = seeds.only(seeds.numbers > 0)
    sampler = with_bias_fields(Sampler.of([given.patches]), model.extractor)
    if len(sample := sampler.sample(model.extractor)):
        intensity = model.extractor.intensity
        outside = ((sample.stored < intensity.low) | (sample.stored > intensity.high)).any(axis=1).mean()
        unlike = np.mean(misfits(sample, model.classifier) > UNLIKE * model.spread)
        if (share := unlike if model.method.value_range else max(outside, unlike)) > _MUCH_UNLIKE:
            job.note(f"This image is far from what the model was fitted on: {share:.0%} of it resembles no class.")
    return Result.of(TilePredictor(given.prepared, model, sampler.bias_fields[0], seeds), given.original, None, job)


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
        self._profile: InputProfile | None = None
        self._samples: list[PatchSample] = []  # and not the images, which would then all stay in memory
        self._seeded: list[SeededImage] = []

    def add(self, masked: MaskedImage, seeds: Any = None) -> None:
        method, job = self._method, self._job
        placed = _placed(seeds, masked, method, job)
        if self._profile:
            given = further_input(masked, method, self._samples[0].channels, self._profile, FitCache(), job, self._size)
        else:
            given, self._profile = first_input(masked, method, FitCache(), job, self._size)
        if placed := given.on_working_grid(placed):
            placed = placed.named_as({n: name for other in self._seeded for n, name in other.seeds.names.items()})
            self._seeded.append(SeededImage(given.prepared, placed, len(self._samples)))
        self._samples.append(given.patches)

    def model(self) -> Model:
        assert self._profile
        if self._method.belongs_to_image:
            return Model(method=self._method)
        if self._method.normalise == "auto" and not self._profile.landmarks and not self._seeded:
            check_same_gain(self._samples)
        return Fit.of(self._samples, self._profile, self._method, self._job, self._seeded).model(self._job)


def _method_of(plan: Method | Model) -> Method:
    if not isinstance(plan, Method | Model):
        raise ValueError(f"Expected a method, such as cs.IncompleteKMeans(), or a model, but got {plan!r}.")
    return plan.method if isinstance(plan, Model) else plan


def _placed(seeds: Any, masked: MaskedImage, method: Method, job: Job) -> PlacedSeeds | None:
    if seeds is not None and not method.takes_seeds:
        raise ValueError(f"{type(method).__name__} takes no seeds. Use CompetitiveAgglomeration, or drop them.")
    return place(seeds, masked, job)
