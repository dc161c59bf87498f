"""Apply a fitted model to an image."""

from dataclasses import replace

import numpy as np

from ..classify.kernel import KernelClassifier, LocalTerm
from ..core.job import Job
from ..features.choosing.shading import with_bias_fields
from ..features.sampling.sampler import Sampler
from ..features.sampling.seed_sample import SeededImage, SeedSample
from ..model.model import Model
from ..tiling.masked_image import MaskedImage
from ..tiling.placed_seeds import PlacedSeeds
from .cache import FitCache
from .fitting import misfits
from .predictor import UNLIKE, TilePredictor
from .preparing import applied_input

_GLANCE = 0.125  # of a fit's sample, which is enough to judge a share by
_MUCH_UNLIKE = 0.25  # the share of an image that may resemble no class before a note says so


def applied(
    model: Model, masked: MaskedImage, seeds: PlacedSeeds | None, cache: FitCache, job: Job
) -> tuple[TilePredictor, MaskedImage]:
    """The predictor, and the image that the result belongs to. Any `seeds` act as they did in the fit."""
    assert model.extractor
    given = applied_input(masked, model, cache, job)
    sampler = with_bias_fields(Sampler.of([given.patches]), model.extractor)
    _note_if_unlike(model, sampler, job)
    seeds = _numbered_for(model, given.on_working_grid(seeds), job)
    predictor = TilePredictor(
        given.prepared, model, sampler.bias_fields[0], seeds, cache=cache.tiles if seeds else None
    )
    if not seeds or not isinstance(model.classifier, KernelClassifier):
        return predictor, given.original
    image = SeededImage(given.prepared, given.patches, seeds, cache=cache.tiles)
    sample = image.sample(model.extractor, predictor.bias_field, predictor.halo, job, across=False)[0]
    seeds, sample = _unmerged(model, model.classifier, seeds, sample)
    local = LocalTerm.of(model.classifier, sample, given.prepared.relative_spacing)
    return replace(predictor, seeds=seeds, local=local), given.original


def _unmerged(
    model: Model, classifier: KernelClassifier, seeds: PlacedSeeds, sample: SeedSample
) -> tuple[PlacedSeeds, SeedSample]:
    """Give each seed of a merged class to that one of the original classes which it looks like."""
    numbers, sampled = seeds.numbers.copy(), sample.numbers.copy()
    merged = model.edited_seeds(classifier.classes, np.zeros_like(classifier.classes))
    for number in np.flatnonzero(np.bincount(merged) > 1):
        from scipy.spatial import KDTree

        parts = classifier.classes[merged == number]
        if (own := np.isin(sampled, parts)).any():
            scores = classifier.scores(np.ascontiguousarray(sample.features[own].T))
            sampled[own], every = parts[scores[merged == number].argmax(axis=0)], np.isin(numbers, parts)
            numbers[every] = sampled[own][KDTree(sample.where[own]).query(seeds.where[every])[1]]
    return seeds._replace(numbers=numbers), sample._replace(numbers=sampled)


def _numbered_for(model: Model, seeds: PlacedSeeds | None, job: Job) -> PlacedSeeds | None:
    if seeds is None:
        return None
    seeds = seeds.named_as(model.names)
    table = np.zeros(256, np.uint8)
    for number in np.flatnonzero(np.bincount(seeds.numbers)).tolist():
        table[number] = model.origin_of(number)
    seeds = seeds._replace(numbers=table[seeds.numbers])
    if lost := np.count_nonzero(seeds.numbers == 0):
        job.note(f"{lost} of the seeds have a class that the model lacks, and had no effect.")
    return seeds.only(seeds.numbers > 0) if lost < len(seeds.numbers) else None


def _note_if_unlike(model: Model, sampler: Sampler, job: Job) -> None:
    extractor, classifier = model.extractor, model.classifier
    assert extractor and classifier
    # A sample of costly features would take as long as labelling the image, so only its values are judged.
    sample = replace(sampler, effort=_GLANCE).sample(extractor.plain(0) if extractor.is_costly else extractor)
    if not len(sample):
        return
    shares = [0.0]
    if not model.method.value_range:
        low, high = extractor.intensity.low, extractor.intensity.high
        shares.append(((sample.stored < low) | (sample.stored > high)).any(axis=1).mean())
    if not extractor.is_costly:
        shares.append(float(np.mean(misfits(sample, classifier) > UNLIKE * model.spread)))
    if max(shares) > _MUCH_UNLIKE:
        job.note(f"This image is far from what the model was fitted on: {max(shares):.0%} of it resembles no class.")
