"""`segment` and `fit`: the way in for Python, the widgets and the command line."""

from __future__ import annotations  # so that `segment?` shows short names for the types

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..classify.kernel import KernelClassifier, LocalTerm
from ..core.image import Image, Pixels
from ..core.job import Job
from ..core.notes import Note
from ..features.pretrained.weights import installed_weights
from ..features.sampling.patch_sample import PatchSample
from ..features.steps.ranks import Ranks
from ..features.tile_cache import TileCache
from ..methods.base import FINAL, Method
from ..model.model import Model
from ..tiling.grid import Box
from ..tiling.masked_image import MaskedImage
from ..tiling.placed_seeds import GivenSeeds
from .applying import applied
from .cache import FitCache
from .enlarging import EnlargingAssembler
from .fitter import MultiImageFitter, placed_seeds
from .fitting import Fit
from .predictor import TilePredictor
from .preparing import Input
from .result import Result

Other = tuple[MaskedImage, GivenSeeds | None, FitCache | None]  # another image, its seeds and its cache


def segment(
    image: Pixels,
    method: Method | Model,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    mask: Pixels | None = None,
    seeds: GivenSeeds | None = None,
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

    Returns
    -------
    Result

    Examples
    --------
    >>> from skimage import data
    >>> result = cs.segment(data.coins(), cs.IncompleteKMeans(n_classes=2))
    >>> np.unique(result.labels).tolist()
    [1, 2]
    """
    job = job or Job()
    masked = MaskedImage.of(image, axes, spacing, mask)
    if not axes and not (isinstance(image, Image) and image.axes) and len(masked.image.axes) > 2:
        job.note(f"The axes were taken to be {masked.image.axes!r}. Pass axes= if they are not.")
    cache = FitCache()
    result = prepare(masked, method, seeds, job, cache)
    result.compute([FINAL], job)
    cache.tiles.close()  # or every result that the caller keeps would hold its features
    return result


def prepare(
    masked: MaskedImage,
    plan: Method | Model,
    seeds: GivenSeeds | None,
    job: Job,
    cache: FitCache | None = None,
    others: Sequence[Other] = (),
    start: Model | None = None,
) -> Result:
    """Everything short of labelling. The seeds of `others` count too, and all go on from the classes of `start`."""
    method = _method_of(plan)
    for note in masked.image.notes:
        job.note(note)
    if isinstance(plan, Model) and plan.extractor and not method.belongs_to_image:
        placed = placed_seeds(seeds, masked, method, job)
        return Result.of(*applied(plan, masked, placed, cache or FitCache(TileCache(0)), job), None, job)
    fitter = MultiImageFitter(method, 1, job)
    given = fitter.add(masked, seeds, cache)
    own = next(iter(fitter.seeded), None)
    inputs = [given, *(fitter.add(*other) for other in others)]
    if start:
        sources = [(masked, seeds, cache), *others]
        for image in fitter.seeded:
            source, _, kept = sources[image.position]
            image.guess = _labels_by(start, source, inputs[image.position], kept, job)
    fitted = fitter.fit()
    if fitted.fitted.extractor.find(Ranks) and given.patches.size < given.prepared.size and not masked.lazy:
        # Each value is a class, however rare, so all must be seen.
        fitted = Fit.of(
            [PatchSample.of(given.prepared, job, method.bleaching, whole=True)], fitted.profile, method, job
        )
    model, local = fitted.model(job), None
    if own and fitted.result.seeds and isinstance(model.classifier, KernelClassifier):
        local = LocalTerm.of(model.classifier, fitted.result.seeds, given.prepared.relative_spacing)
    bias_field, tiles = fitted.fitted.sampler.bias_fields[0], cache.tiles if cache else None
    predictor = TilePredictor(given.prepared, model, bias_field, own.seeds if own else None, local, tiles)
    result = Result.of(predictor, given.original, fitted, job)
    for place in result.points.get("doubtful seeds", np.empty(0)).tolist() if fitted.is_seeded else ():
        doubt = f"The seed at {tuple(place)} looks like another class, so it acts only where it lies."
        result.notes.append(Note(f"{doubt} If the model should learn from it, add another like it."))
    return result


def _labels_by(
    model: Model, masked: MaskedImage, given: Input, cache: FitCache | None, job: Job
) -> Callable[[Box], np.ndarray]:
    """The labels that `model` gives any box of the working grid of `masked`."""
    quiet, working = job.child(quiet=True), given.prepared.plain
    if model.method.resolution or given.original is not masked:  # or it would be coarsened, or lose its frames, twice
        result = prepare(masked, model, None, quiet, cache)
    else:
        result = prepare(working, model, None, quiet)
    assembler, last = EnlargingAssembler.around(result.assembler.working, working), result.masked.frames - 1
    return lambda box: assembler.labels_in(box._replace(frame=min(box.frame, last)), quiet)[0]


def fit(
    images: Any,
    method: Method,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    masks: Sequence[Pixels | None] | None = None,
    seeds: Sequence[GivenSeeds | None] | None = None,
    job: Job | None = None,
) -> Model:
    """One model for a list of like images, so that a class number means the same in all of them.

    Parameters
    ----------
    images
        A list of anything that `segment` takes.
    method
        Such as ``IncompleteKMeans(n_classes=3)``.
    axes
        A letter of ``t z y x c`` for each axis of every image.
    spacing
        A pixel's length along each spatial axis, in array order.
    masks
        A mask, or None, for each image.
    seeds
        Seeds, or None, for each image. Together they train the model.
    job
        Receives progress, and can cancel the fit from another thread.

    Returns
    -------
    Model

    Examples
    --------
    >>> from skimage import data
    >>> top, middle, bottom = np.split(data.coins(), 3)
    >>> model = cs.fit([top, middle], cs.IncompleteKMeans(n_classes=2))
    >>> cs.segment(bottom, model).n_classes
    2
    """
    images = list(images) if not hasattr(images, "shape") else [images]
    masks = [None] * len(images) if masks is None else list(masks)
    seeds = [None] * len(images) if seeds is None else list(seeds)
    if not images or len(masks) != len(images) or len(seeds) != len(images):
        raise ValueError(f"Give at least one image, and a mask and seeds (or None) for each of the {len(images)}.")
    fitter = MultiImageFitter(_method_of(method), len(images), job or Job())
    for image, mask, given in zip(images, masks, seeds, strict=True):
        fitter.add(MaskedImage.of(image, axes, spacing, mask), given)
    return fitter.model()


def _method_of(plan: Method | Model) -> Method:
    if not isinstance(plan, Method | Model):
        raise ValueError(f"Expected a method, such as cs.IncompleteKMeans(), or a model, but got {plan!r}.")
    if isinstance(plan, Method):
        return plan
    if plan.method.differ_by == "appearance":
        installed_weights(plan.method.network)  # or a fit would download what a file has named
    return plan.method
