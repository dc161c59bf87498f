"""Choose the features in which the classes of some images stand apart."""

from collections.abc import Sequence

import numpy as np

from ...core.job import Job
from ..extractor import FeatureExtractor
from ..intensity import Intensity
from ..options import FeatureOptions
from ..sampling.patch_sample import PatchSample
from ..sampling.sampler import Sampler
from ..steps.colour import ColourSpace
from ..steps.log_compression import LogCompression
from ..steps.projection import Projection
from . import intensity, patterns, shading, stains
from .appearance import with_appearance
from .training_data import TrainingData

_SECOND_LOOK = 16  # times the usual sample, for images that seem to hold nothing


def choose_features(
    images: Sequence[PatchSample], options: FeatureOptions, colour_space: str, job: Job, for_seeds: bool = False
) -> TrainingData:
    """The training data of like images. `colour_space` serves where colours are not stains.

    Features `for_seeds` stay close to the channels, since the seeds will choose among their patterns.
    """
    weights, channels = options.channel_weights, images[0].channels
    if weights and (len(weights) != channels or not any(weights)):
        raise ValueError(f"channel_weights={weights} needs a weight for each of {channels} channels, not all 0.")
    data = _chosen(Sampler.of(images), options, colour_space, job, for_seeds)
    if not data or (data.sample.blank and sum(image.size for image in images) > len(data.sample)):
        data = _chosen(Sampler.of(images, _SECOND_LOOK), options, colour_space, job, for_seeds)
    if not data:
        raise ValueError("Nothing is left to segment: every pixel is NaN, infinite or masked out.")
    if options.differ_by == "appearance":
        return with_appearance(data, options, _is_colour(images[0], options), job, for_seeds)
    return data


def _chosen(
    sampler: Sampler, options: FeatureOptions, colour_space: str, job: Job, for_seeds: bool
) -> TrainingData | None:
    """None if the sample holds nothing finite."""
    is_colour, weights, differ_by = _is_colour(sampler.images[0], options), options.channel_weights, options.differ_by
    scaled = _scaled(sampler, options, together=is_colour or not options.balance)
    if not scaled or not len(scaled.sample):
        return None
    job.check()
    data = shading.flat_field_corrected(scaled, options)
    job.check()
    if (
        not for_seeds
        and differ_by in ("auto", "texture")
        and (found := patterns.texture(data, is_colour, weights, differ_by != "auto"))
    ):
        return found
    if (
        not for_seeds
        and differ_by in ("auto", "thin")
        and (found := patterns.lines(data, scaled.sample, is_colour, weights, differ_by != "auto"))
    ):
        return found
    job.check()
    may_be_stained = not for_seeds and is_colour and differ_by == options.colour == "auto" and colour_space == "cone"
    if differ_by == "stain" or (may_be_stained and stains.looks_stained(scaled.sample)):
        note = "Classes differ by stain: pixels are compared by optical density."
        data = data.then(*stains.stain_steps(data.sample), note=note)
    elif is_colour:
        space = colour_space if options.colour == "auto" else options.colour
        data = data.then(ColourSpace.model_validate({"space": space}))
    elif options.balance:
        data = _balanced(data, options, for_seeds)
    return data.then(Projection(matrix=np.diag(weights))) if weights else data


def _is_colour(image: PatchSample, options: FeatureOptions) -> bool:
    if options.colour == "auto":
        return image.colour
    return options.colour != "channels" and image.channels == 3


def _scaled(sampler: Sampler, options: FeatureOptions, together: bool) -> TrainingData | None:
    ones, smoothing = np.ones(sampler.images[0].channels), sampler.smoothing(options.smoothing)
    unscaled = FeatureExtractor(intensity=Intensity(low=ones, high=ones, zero=ones, gain=ones), smoothing=smoothing)
    if (ranges := intensity.value_ranges(sampler.batches(unscaled))) is None:
        return None
    scaling = intensity.scaling(*ranges, together)
    if options.value_range:
        low, high = (np.full_like(ones, end) for end in options.value_range)
        scaling = Intensity(low=low, high=high, zero=low, gain=1 / (high - low))
    return TrainingData(sampler, unscaled.replace(intensity=scaling))


def _balanced(data: TrainingData, options: FeatureOptions, for_seeds: bool) -> TrainingData:
    if (knees := intensity.knees(data.sample)) is not None:
        note = "Bright values were compressed, so that dim objects count."
        data = data.then(LogCompression(knees=knees), note=note)
    if data.extractor.channels > 1 and not options.channel_weights:
        data = data.then(Projection(matrix=intensity.balancing(data.sample, for_seeds)))
    return data
