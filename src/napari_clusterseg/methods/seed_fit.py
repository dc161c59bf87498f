"""The seeded fit: from images with seeds to the examples that a classifier is learnt from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..classify.potts import rim_halo
from ..clustering.competitive import Competition
from ..clustering.kernel_ridge import likeness
from ..clustering.points import least_squares, squared_distances
from ..core.job import Job
from ..core.seeds import MAX_CLASSES
from ..features.choosing.class_count import count_classes
from ..features.choosing.training_data import TrainingData
from ..features.sampling.seed_sample import SeededImage, SeedSample
from ..features.steps.appearance import Appearance
from ..features.steps.filter_bank import FilterBank, Kind
from ..tiling.grid import tile_halo
from .base import FitResult, Method
from .seeded import Examples, learn_classifier
from .unseeded_classes import rest_examples, unseeded_examples

# How far each kind of feature is believed before the seeds speak, and the kinds that `differ_by` favours.
_PRIORS: dict[Kind, float] = {
    "raw": 2.0,
    "fine": 2.0,
    "coarse": 0.7,
    "band": 1.0,
    "energy": 0.8,
    "line": 1.0,
    "network": 1.0,
}
_FAVOURED: dict[str, Kind] = {"brightness": "fine", "stain": "fine", "texture": "energy", "thin": "line"}
_FAVOUR = 10
_CLEAR_GAP, _COMPARED, _CLOSEST, _EXPLAINED, _SLACK = 3.5, 256, 0.2, 0.7, 4  # see `_overlap`
_FREE_STRENGTH = 3  # of the competition among clusters that no seed holds
_GUESSES, _GUESS_WEIGHT = 300, 0.3  # for each class of a result to go on from
_SPREAD, _LEAST_SPREAD = 3, 0.02  # the spread is so many times the image's median misfit, plus this
_ROUNDS, _SMALLEST_SHARE, _MERGE_DISTANCE = 3, 0.002, 0.05


def seed_samples(
    method: Method, data: TrainingData, seeded: Sequence[SeededImage], job: Job
) -> tuple[list[SeedSample], SeedSample]:
    """The features at the seeds of each image, and across them all."""
    found = []
    for image in seeded:
        spacing = image.masked.relative_spacing
        halo = tile_halo(data.extractor.halo(spacing), method.halo(spacing), rim_halo(spacing))
        found.append(image.sample(data.extractor, data.sampler.bias_fields[image.position], halo, job))
    seeds, across = zip(*found, strict=True)
    if not any(len(sample.numbers) for sample in seeds):
        raise ValueError("Every seed lies on a pixel that is masked out or not finite.")
    return list(seeds), SeedSample.joined([*across, *seeds] if sum(len(s.numbers) for s in across) < 2 else across)


def fit_kernel(
    method: Method,
    contest: Competition,
    free_clusters: int,
    chosen: TrainingData,
    seeded: Sequence[SeededImage],
    job: Job,
) -> FitResult:
    """`free_clusters` enter the `contest` for any classes that were asked for but not seeded."""
    steps = chosen.extractor.steps
    networks = [step for step in steps if isinstance(step, Appearance)]
    plain = chosen.with_extractor(chosen.extractor.replace(steps=steps[:-1])) if networks else chosen
    bank = FilterBank(grey=_grey(plain), is_3d=plain.sampler.is_3d)
    data = plain.with_extractor(plain.extractor.then(bank, *networks).replace(smoothing=0.0))
    kinds = np.array([*bank.kinds, *["network"] * sum(len(step.components) for step in networks)])
    by_image, across = seed_samples(method, data, seeded, job)
    seeds = SeedSample.joined(by_image)
    examples = Examples(seeds.features, seeds.numbers, np.concatenate([part.independence() for part in by_image]))
    job.report("Fitting")
    priors = _priors(kinds, across.features, method.differ_by)
    goes_on = any(image.guess for image in seeded)
    names: dict[int, str] = {}
    if goes_on:
        more = _guessed(examples, across, priors)
    else:
        telling = kinds == _FAVOURED.get(method.differ_by, "fine")
        more, names = _unseeded(method.n_classes, contest, free_clusters, plain, examples, across.features, telling)
    competition = Competition(
        min(contest.strength, 1.0), min(_ROUNDS, method.max_iterations), _SMALLEST_SHARE, _MERGE_DISTANCE
    )
    everything = Examples(*map(np.concatenate, zip(examples, *more, strict=True)))
    # Where classes are clearly apart, wide features could only blur their borders, and rarity could only shift them.
    overlap = _overlap(bank, everything, across.features)
    priors = np.where(np.isin(np.arange(len(priors)), _finest(bank)), priors, overlap * priors)
    classifier, doubtful = learn_classifier(everything, across.features, priors, competition, 0 if goes_on else overlap)
    own = by_image[0] if seeded[0].position == 0 else by_image[0].only(np.empty(0, int))
    first = own.only(doubtful[: len(own.numbers)]).where
    misfit = float(np.median(classifier.misfits(np.ascontiguousarray(across.features.T))))
    return FitResult(
        lambda *_: classifier,
        data,
        fixed_count=len(classifier.classes),
        spread=_SPREAD * misfit + _LEAST_SPREAD,
        names=names,
        points=lambda: {"doubtful seeds": first},
        seeds=own,
        across=across,
    )


def _grey(data: TrainingData) -> np.ndarray:
    """The mixture in which texture and lines are sought: lightness, the main component, or the mean of the channels."""
    count = data.extractor.n_features
    is_first = data.sampler.images[0].colour or count != data.extractor.channels
    return np.eye(count)[0] if is_first else np.full(count, 1 / count)


def _priors(kinds: np.ndarray, image: np.ndarray, differ_by: str) -> np.ndarray:
    priors = np.array([_PRIORS[kind] for kind in kinds]) * np.where(kinds == _FAVOURED.get(differ_by), _FAVOUR, 1)
    # Standardising would let a faint colour or component count like a strong one; part of that is undone.
    levels, deviations = np.isin(kinds, ("raw", "fine", "coarse")), image.std(axis=0)
    priors[levels] *= deviations[levels] / (deviations[levels].max() + 1e-30)
    if (components := kinds == "network").any():
        priors[components] *= deviations[components] / (deviations[components].mean() + 1e-30)
    return priors


def _finest(bank: FilterBank) -> tuple[np.ndarray, np.ndarray]:
    """Which features are the main channels as they are, and at the least blur."""
    raw = np.flatnonzero(np.array(bank.kinds) == "raw")
    return raw, raw + 1


def _overlap(bank: FilterBank, seeds: Examples, image: np.ndarray) -> float:
    """From 1 down to 0, where the finest scale parts the classes by itself."""
    raw, fine = _finest(bank)
    step = len(seeds.numbers) // _COMPARED + 1
    values, numbers = seeds.features[::step, fine], seeds.numbers[::step]
    if (numbers == numbers[0]).all():
        return 1.0
    to_rivals = np.sort(np.where(numbers[:, None] == numbers, np.inf, squared_distances(values.T, values)))
    # One wrong click lies among another class, so the second nearest rival counts where there are enough.
    gap = np.quantile(to_rivals[:, 1 if np.bincount(numbers)[numbers].min() > 2 else 0], _CLOSEST)
    # A few seeds can lie apart by chance. The gap must stand out from the noise, and from the rest of the image.
    noise = np.median(((image[:, raw] - image[:, fine]) ** 2).sum(axis=1))
    unexplained = np.quantile(least_squares(np.ascontiguousarray(image[:, fine].T), values), _EXPLAINED)
    clearness = gap / (_CLEAR_GAP**2 * max(noise, _SLACK * unexplained, 1e-12))
    return 1 / (1 + min(float(clearness), 1e3) ** 4)


def _unseeded(
    n_classes: int | None,
    contest: Competition,
    free_clusters: int,
    plain: TrainingData,
    seeds: Examples,
    image: np.ndarray,
    telling: np.ndarray,
) -> tuple[list[Examples], dict[int, str]]:
    """Examples of the classes that were asked for but not seeded or, beside a single class, of the rest."""
    given = set(seeds.numbers.tolist())
    free = [number for number in (*range(max(given), MAX_CLASSES + 1), *range(1, max(given))) if number not in given]
    missing, names = (n_classes or 0) - len(given), {}
    if len(given) == 1 and missing < 2:
        found = [rest_examples(seeds.features[:, telling], image[:, telling], count_classes(plain))]
        names = {free[0]: "the rest"}
    elif missing > 0:
        free = sorted(free)
        found = unseeded_examples(
            seeds.features[:, telling],
            seeds.numbers,
            image[:, telling],
            missing,
            free_clusters,
            replace(contest, strength=min(contest.strength, _FREE_STRENGTH), smallest_share=_SMALLEST_SHARE),
        )
        found.sort(key=lambda index: image[index][:, telling].mean())
    else:
        found = []
    pairs = zip(found, free, strict=False)
    return [
        Examples(image[index], np.full(len(index), number, np.uint8), np.ones(len(index))) for index, number in pairs
    ], names


def _guessed(seeds: Examples, across: SeedSample, priors: np.ndarray) -> list[Examples]:
    """The result to go on from, as weak examples. They give way where a seed of another class looks like them."""
    scales = np.sqrt(priors / priors.sum()) / (across.features.std(axis=0) + 1e-12)
    guesses, step = [], len(seeds.numbers) // _GUESSES + 1
    for number in np.unique(across.numbers[across.numbers > 0]):
        index = np.flatnonzero(across.numbers == number)
        features = across.features[index[:: len(index) // _GUESSES + 1]]
        alike = likeness(features * scales, seeds.features[::step] * scales)
        agree = seeds.numbers[::step] == number
        against = alike[:, ~agree].max(axis=1, initial=0) - alike[:, agree].max(axis=1, initial=0)
        weights = _GUESS_WEIGHT * np.sqrt(len(index) / len(features)) * (1 - against.clip(0)) ** 2
        guesses.append(Examples(features, np.full(len(features), number, np.uint8), weights + 1e-6))
    return guesses
