"""Decide on flat-field correction, and find the bias field of each image."""

from dataclasses import replace

import numpy as np

from ..bias_field import EVEN, BiasField, estimate_field
from ..extractor import FeatureExtractor
from ..filters import noise_step_share
from ..options import FeatureOptions
from ..sampling.pixel_sample import PixelSample
from ..sampling.sampler import Sampler
from ..steps.flat_field import FlatField
from . import thresholds as t
from .patterns import has_valley
from .training_data import TrainingData


def flat_field_corrected(data: TrainingData, options: FeatureOptions) -> TrainingData:
    """`data` with bleaching corrected if that was asked for, and shading if it was or if the classes gain from it."""
    plain = data.extractor
    if options.bleaching:
        data = replace(data, sampler=_with_gains(data.sampler)).then(FlatField(bleaching=True))
    if options.shading == "off" or (options.shading == "auto" and data.sample.blank):
        return data
    if plain.intensity.zero.any():
        note = "The light was left as it is: these values do not start from black."
        return data.then(note=note) if options.shading == "on" else data
    fields = _estimated(data, t.DARK)
    if options.shading == "auto" and not _is_worth_correcting(fields):
        return data
    extractor = plain.then(FlatField(shading=True, bleaching=options.bleaching, dark=t.DARK))
    sampler = _with_shading(data.sampler, fields)
    corrected = sampler.sample(extractor.plain(sampler.smoothing(1.0)))
    is_smooth = _is_smooth(corrected, sampler)
    if options.shading == "auto" and is_smooth and _depth(fields[0], corrected) > t.DEEPEST_SHADING:
        return data
    notes = (*data.notes, "The light is uneven, and was evened out.")
    return TrainingData(sampler, extractor, notes, is_smooth or _is_blank(corrected))


def _is_worth_correcting(fields: list[BiasField]) -> bool:
    """A faint field can follow the classes themselves, so it needs more evidence than a deep one."""
    sharpening, spread = np.mean([(field.sharpening, field.spread) for field in fields], axis=0)
    return bool(sharpening > (t.SOME_SHADING if spread > t.FAINT_SHADING else t.CLEAR_SHADING))


def with_bias_fields(sampler: Sampler, extractor: FeatureExtractor) -> Sampler:
    """With each image's own bias field, where a fitted `extractor` corrects for one."""
    if not (step := extractor.find(FlatField)):
        return sampler
    if step.bleaching:
        sampler = _with_gains(sampler)
    if not step.shading or extractor.intensity.zero.any():  # light is not what multiplies values far below zero
        return sampler
    return _with_shading(sampler, _estimated(TrainingData(sampler, extractor), step.dark))


def _with_gains(sampler: Sampler) -> Sampler:
    gains = (image.gains for image in sampler.images)
    return sampler.with_bias_fields([EVEN if gain is None else BiasField(gains=gain) for gain in gains])


def _with_shading(sampler: Sampler, fields: list[BiasField]) -> Sampler:
    pairs = zip(fields, sampler.bias_fields, strict=True)
    return sampler.with_bias_fields(
        [replace(field, gains=before.gains) if field.sharpening > t.SOME_SHADING else before for field, before in pairs]
    )


def _estimated(data: TrainingData, dark: float) -> list[BiasField]:
    # Always seen the same way, so that a loaded model finds the field that its fit found.
    plain = data.extractor.plain(data.sampler.smoothing(1.0))
    if data.sampler.effort != 1 or plain != data.extractor:
        data = TrainingData(replace(data.sampler, effort=1), plain)
    return [
        estimate_field(tile.smooth.take(index, axis=1).mean(axis=0), tile.batch, index, dark)
        for tile, index in data.sample.sources
    ]


def _depth(field: BiasField, sample: PixelSample) -> float:
    tile, index = sample.sources[0]
    light = field.over(tile.batch)[index]
    return float(light.max() / light.min())


def _is_smooth(sample: PixelSample, sampler: Sampler) -> bool:
    """Whether smoothed steps are only those that white noise would leave, so that there is no detail at any scale."""
    left = noise_step_share(sampler.smoothing(1.0), sampler.images[0].relative_spacing)
    smooth, raw = sample.smooth_differences.sum(axis=0), sample.raw_differences.sum(axis=0)
    return bool(smooth.mean() < t.SMOOTH_ONLY * left * raw.mean() and smooth.max() < t.EDGE_STEP * left * raw.mean())


def _is_blank(sample: PixelSample) -> bool:
    """Whether a corrected sample holds nothing but noise, and the field's own misfit."""
    values, differences = sample.smooth.sum(axis=0), sample.smooth_differences.sum(axis=0)
    level, noise = values.mean(), np.median(differences)
    has_edges = differences.max() > t.EDGE_STEP * noise + (t.FAINTEST_EDGE * level) ** 2
    return not (has_edges or values.std() > t.MISFIT * level + t.MISFIT_NOISE * np.sqrt(noise) or has_valley(values))
