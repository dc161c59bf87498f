"""Decide on flat-field correction, and find the bias field of each image."""

from dataclasses import replace

import numpy as np

from ..bias_field import EVEN, BiasField, estimate_field
from ..extractor import FeatureExtractor
from ..options import FeatureOptions
from ..sampling.pixel_sample import PixelSample, lattice
from ..sampling.sampler import POINTS, Sampler
from ..steps.flat_field import FlatField
from .patterns import has_valley
from .training_data import TrainingData

_CLEAR_SHADING, _SOME_SHADING = 0.1, 0.03  # nats of sharpening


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
    fields = _estimated(data)
    if options.shading == "auto" and np.mean([field.sharpening for field in fields]) <= _CLEAR_SHADING:
        return data
    extractor = plain.then(FlatField(shading=True, bleaching=options.bleaching))
    sampler = _with_shading(data.sampler, fields)
    is_blank = _is_blank(sampler.sample(extractor.plain(sampler.smoothing(1.0))))
    return TrainingData(sampler, extractor, (*data.notes, "The light is uneven, and was evened out."), is_blank)


def with_bias_fields(sampler: Sampler, extractor: FeatureExtractor) -> Sampler:
    """With each image's own bias field, where a fitted `extractor` corrects for one."""
    if not (step := extractor.find(FlatField)):
        return sampler
    if step.bleaching:
        sampler = _with_gains(sampler)
    if not step.shading or extractor.intensity.zero.any():  # light is not what multiplies values far below zero
        return sampler
    return _with_shading(sampler, _estimated(TrainingData(sampler, extractor)))


def _with_gains(sampler: Sampler) -> Sampler:
    gains = (image.gains for image in sampler.images)
    return sampler.with_bias_fields([EVEN if gain is None else BiasField(gains=gain) for gain in gains])


def _with_shading(sampler: Sampler, fields: list[BiasField]) -> Sampler:
    pairs = zip(fields, sampler.bias_fields, strict=True)
    return sampler.with_bias_fields(
        [replace(field, gains=before.gains) if field.sharpening > _SOME_SHADING else before for field, before in pairs]
    )


def _estimated(data: TrainingData) -> list[BiasField]:
    # Always seen the same way, so that a loaded model finds the field that its fit found.
    plain = data.extractor.plain(data.sampler.smoothing(1.0))
    if data.sampler.effort != 1 or plain != data.extractor:
        data = TrainingData(replace(data.sampler, effort=1), plain)
    tiles = [tile for tile, _ in data.sample.sources]
    most = data.sampler.share(plain) * POINTS / len(tiles)
    places = [lattice(tile.batch, tile.valid, most, coarse=True) for tile in tiles]
    return [
        estimate_field(tile.smooth.take(index, axis=1).mean(axis=0), tile.batch, index)
        for tile, index in zip(tiles, places, strict=True)
    ]


def _is_blank(sample: PixelSample) -> bool:
    """Whether a corrected sample holds nothing but noise, and the field's own misfit."""
    values, differences = sample.smooth.sum(axis=0), sample.smooth_differences.sum(axis=0)
    level, noise = values.mean(), np.median(differences)
    has_edges = differences.max() > 80 * noise + (0.01 * level) ** 2
    return not (has_edges or values.std() > 0.05 * level + 1.6 * np.sqrt(noise) or has_valley(values))
