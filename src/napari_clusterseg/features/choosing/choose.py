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

_FOR_COUNTS = {"shading": "off", "differ_by": "brightness"}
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
    is_colour, weights = _is_colour(sampler.images[0], options), options.channel_weights
    scaled = _scaled(sampler, options, together=is_colour or not options.balance)
    if not scaled or not len(scaled.sample):
        return None
    job.check()
    are_counts = options.balance and intensity.are_counts(scaled.sample)
    if are_counts:  # no light is involved, and what looks like grain is noise
        options = options.replace(
            **{name: value for name, value in _FOR_COUNTS.items() if getattr(options, name) == "auto"}
        )
    data, differ_by = shading.flat_field_corrected(scaled, options), options.differ_by
    job.check()
    if not for_seeds and (found := patterns.with_pattern(data, scaled.sample, is_colour, weights, differ_by)):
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
        data = _balanced(data, options, are_counts, for_seeds)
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
    if options.value_range:
        low, high = (np.full_like(ones, end) for end in options.value_range)
        return TrainingData(
            sampler, unscaled.replace(intensity=Intensity(low=low, high=high, zero=low, gain=1 / (high - low)))
        )
    scaling = intensity.scaling(*ranges, together)
    if options.colour in ("luv", "hsv") and (white := sampler.images[0].white):  # these spaces have a true white
        scaling = scaling.replace(zero=0 * ones, gain=ones / white)
    data = TrainingData(sampler, unscaled.replace(intensity=scaling))
    if not options.balance or not len(data.sample):
        return data
    high = intensity.content_range(data.sample, scaling, ranges[1], 1)
    low = ranges[0] if sampler.images[0].colour else intensity.content_range(data.sample, scaling, ranges[0], -1)
    if (low == ranges[0]).all() and (high == ranges[1]).all():
        return data
    clipped = intensity.scaling(low, high, together)
    ends = np.where(low > ranges[0], low, clipped.low), np.where(high < ranges[1], high, clipped.high)
    return data.with_extractor(unscaled.replace(intensity=clipped.replace(low=ends[0], high=ends[1])))


def _balanced(data: TrainingData, options: FeatureOptions, are_counts: bool, for_seeds: bool) -> TrainingData:
    if are_counts:
        note = "These are counts, whose noise grows with them, so their logarithm is clustered."
        data = data.then(LogCompression(knees=intensity.count_knees(data.sample)), note=note)
    elif (knees := intensity.knees(data.sample)) is not None:
        note = "Bright values were compressed, so that dim objects count."
        data = data.then(LogCompression(knees=knees), note=note)
    if data.extractor.channels > 1 and not options.channel_weights:
        data = data.then(Projection(matrix=intensity.balancing(data.sample, for_seeds)))
    return data
