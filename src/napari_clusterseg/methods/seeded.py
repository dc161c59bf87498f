"""From a few seeds to a feature space and the prototypes of each class."""

from typing import NamedTuple

import numpy as np

from ..core.seeds import MAX_CLASSES
from ..features.scales import bank_kinds
from ..features.space import FeatureExtractor
from ..features.study import Study
from . import metric
from .count import count_classes
from .fuzzy import Competition, with_seeds
from .points import WeightedPoints, nearest, squared_distances
from .seeding import SeedFeatures, Seeding, seed_features

# How far each kind of feature is believed before the seeds speak, and where the image itself points to a kind.
_PRIORS = {
    "raw": 0.0, "fine": 1.0, "medium": 0.7, "coarse": 0.2, "band": 0.1, "spot": 0.3,
    "dark lines": 0.3, "bright lines": 0.2, "fine grain": 0.15, "coarse grain": 0.1,
}  # fmt: skip
_FAVOURED = {
    "none": ("fine",),
    "texture": ("fine grain", "coarse grain"),
    "dark lines": ("dark lines", "band"),
    "bright lines": ("bright lines", "band"),
}
_SAMPLE, _MOST_PLANES, _PROTOTYPES = 2000, 4, 3
_CLEAR_GAP = 9  # standard deviations
_SEED_WEIGHT = 4  # all the seeds together, against the whole sample


class Learnt(NamedTuple):
    initial: np.ndarray
    centres: np.ndarray
    owners: np.ndarray
    noise: float
    doubtful: np.ndarray  # rows of (frame, z, y, x)


def with_rest(seeds: SeedFeatures, sample: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The seeds' values and numbers. If all are one class, clusters that hold none of them become the next.

    `sample` is (feature, point), and is clustered on `rows`, from `count` clusters up.
    """
    number = int(seeds.numbers[0])
    if (seeds.numbers != number).any():
        return seeds.values, seeds.numbers
    points = WeightedPoints.of(sample[rows])
    for clusters in range(max(2, count), max(2, count) + 6):
        centres = points.pooled().best_centres(clusters, 30)[0]
        held = np.bincount(nearest(WeightedPoints.of(seeds.values.T[rows]).planes, centres), minlength=clusters)
        members = nearest(points.planes, centres)
        free = [np.flatnonzero(members == cluster) for cluster in np.flatnonzero(held <= 0.1 * held.sum())]
        if rest := [index[:: -(-len(index) // 12)] for index in free if len(index)]:
            chosen = np.concatenate(rest)
            numbers = np.full(len(chosen), number % 255 + 1, np.uint8)
            return np.vstack([seeds.values, sample.T[chosen]]), np.append(seeds.numbers, numbers)
    return seeds.values, seeds.numbers


def learn_prototypes(study: Study, seedings: list[Seeding], competition: Competition) -> Learnt:
    """Set the study's space to a metric over multiscale features, and find prototypes in it."""
    pattern, one_class = (study.space.pattern, len({n for s in seedings for n in np.unique(s.seeds.numbers)}) == 1)
    count = count_classes(study) if one_class else 0
    space = _few_planes(study, seedings, count).replace(pattern="scales", metric=None, smoothing=0.0)
    kinds = np.array(bank_kinds(space.channels if space.mix is None else len(space.mix)))
    seeds, sample = seed_features(space, study, seedings), study.look(space).raw
    sample = sample[:, :: len(sample.T) // _SAMPLE + 1].astype(float)
    favoured = np.isin(kinds, _FAVOURED[pattern])
    values, numbers = with_rest(seeds, sample, favoured, count)

    mean, spread = sample.mean(axis=1), sample.std(axis=1) + 1e-4 * sample.std(axis=1).max() + 1e-12
    standard, classes = (values - mean) / spread, np.unique(numbers, return_inverse=True)[1]
    looks = metric.find_looks(values[:, favoured] / np.linalg.norm(spread[favoured]), classes)
    priors = _priors(kinds, spread) if pattern == "none" else np.where(favoured, 1, 0.01)
    doubtful = metric.find_doubtful(standard, looks, classes, priors, study.job)
    values, numbers, looks = values[~doubtful], numbers[~doubtful], looks[~doubtful]
    priors = _sharpened(priors, kinds, values, looks, study.look(space).raw_rise)
    matrix = metric.projection(standard[~doubtful], looks, priors) / spread

    # The last feature is 0 everywhere: a centre's offset along it is a handicap for its class.
    study.narrow(space, np.vstack([matrix, np.zeros(len(kinds))]))
    return _compete(matrix @ sample, values @ matrix.T, looks, numbers, competition)._replace(
        doubtful=seeds.where[doubtful[: len(seeds.where)]]
    )


def _priors(kinds: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Standardising would let a faint colour count like a strong one; half of that is undone."""
    priors, levels = np.array([_PRIORS[kind] for kind in kinds]), np.isin(kinds, ("fine", "medium", "coarse"))
    priors[levels] *= np.sqrt(spread[levels] / spread[levels].max())
    return priors


def _sharpened(
    priors: np.ndarray, kinds: np.ndarray, values: np.ndarray, looks: np.ndarray, rises: np.ndarray
) -> np.ndarray:
    """Where a sharp level parts the looks by itself, wider features could only blur their borders."""
    for kind in ("raw", "fine"):
        own = kinds == kind
        means = metric.means_of(values[:, own], looks)
        scatter = metric.variance_within(values[:, own], looks).sum()
        noise = max(scatter, 2 * np.median(rises[own].sum(axis=0)) * (0.4 if kind == "raw" else 1))
        gaps = squared_distances(means.T, means)[np.triu_indices(len(means), 1)]
        if len(gaps) and gaps.min() > _CLEAR_GAP**2 * noise:
            return np.where(own, 1, 1e-3 * priors)
    return priors


def _few_planes(study: Study, seedings: list[Seeding], count: int) -> FeatureExtractor:
    """The space before any pattern, with many channels reduced to the mixtures that part the seeds."""
    space = study.space.replace(pattern="none", metric=None)
    if space.channels <= _MOST_PLANES or study.space.pattern != "none":
        return space
    space = space.replace(mix=np.diag(study.weights) if study.weights else None)
    sample = study.look(space).smooth
    values, numbers = with_rest(seed_features(space, study, seedings), sample, np.full(len(sample), True), count)
    spread = sample.std(axis=1) + 1e-12
    standard = values / spread
    looks = metric.find_looks(standard / np.sqrt(len(spread)), np.unique(numbers, return_inverse=True)[1])
    mix = metric.projection(standard, looks, np.ones(len(spread)))[: 2 * _MOST_PLANES] / spread
    return space.replace(mix=mix * (study.weights or 1))


def _compete(
    sample: np.ndarray, seeds: np.ndarray, looks: np.ndarray, numbers: np.ndarray, competition: Competition
) -> Learnt:
    """Each look starts with a few prototypes, which compete for the sample while the seeds hold them."""
    starts = [
        WeightedPoints.of(seeds[looks == look].T).quantised(
            min(_PROTOTYPES, MAX_CLASSES // (looks.max() + 1), -(-np.sum(looks == look) // 5))
        )
        for look in range(looks.max() + 1)
    ]
    teams = np.repeat(np.arange(len(starts)), [len(start) for start in starts])
    cells = WeightedPoints.of(sample).pooled()
    held = _SEED_WEIGHT * sample.shape[1] / len(starts) / np.bincount(looks)[looks]
    points, allowed = with_seeds(cells, seeds, held, teams[:, None] == looks)
    outcome = competition.run(points, np.vstack(starts), teams, allowed)
    centres, teams = outcome.centres, teams[outcome.survivors]

    means = metric.means_of(seeds, looks)
    noise = metric.variance_within(seeds, looks).mean()
    noise += 0.01 * means.var(axis=0).mean() + 1e-12
    handicaps = _handicaps(cells, means, noise)
    owners = np.zeros(len(means), np.uint8)
    owners[looks] = numbers
    centres = np.column_stack([centres, np.sqrt(handicaps[teams])])
    order = np.argsort(owners[teams], kind="stable")
    initial = np.pad(np.vstack(starts), ((0, 0), (0, 1)))
    return Learnt(initial, centres[order], owners[teams][order], float(noise), np.empty((0, 4), int))


def _handicaps(cells: WeightedPoints, means: np.ndarray, noise: float) -> np.ndarray:
    """A squared distance for each look, larger the rarer it is, so that a rare class does not overgrow.

    Clicks are as many in a rare class as in a common one; the shares come from a mixture fitted to the image.
    """
    squares = squared_distances(cells.planes, means)
    likelihoods = np.exp((squares.min(axis=0) - squares) / (2 * noise))
    shares = np.full(len(means), 1 / len(means))
    for _ in range(8):
        weighted = likelihoods * shares[:, None]
        shares = weighted / weighted.sum(axis=0) @ cells.weights / cells.weights.sum() + 0.002
    gaps = squared_distances(means.T, means) + np.diag(np.full(len(means), np.inf))
    # Capped, so that a look always keeps the ground around its own mean.
    return np.minimum(noise * np.log(shares.max() / shares), 0.4 * gaps.min(axis=1))
