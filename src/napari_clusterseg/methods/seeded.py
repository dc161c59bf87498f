"""From a few seeds to a feature space and the prototypes of each class."""

import numpy as np

from ..classify.nearest_centre import NearestCentre
from ..clustering import diagonal_lda as metric
from ..clustering.competitive import Competition, with_seeds
from ..clustering.points import WeightedPoints, nearest, squared_distances
from ..core.job import Job
from ..core.seeds import MAX_CLASSES
from ..features.choosing.class_count import count_classes
from ..features.choosing.training_data import TrainingData
from ..features.extractor import FeatureExtractor
from ..features.sampling.seed_sample import SeededImage, SeedFeatures, seed_features
from ..features.steps.multiscale import Multiscale
from ..features.steps.projection import Projection
from ..features.steps.ridges import Ridges
from ..features.steps.texture import Texture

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


def with_rest(seeds: SeedFeatures, sample: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The seeds' values and numbers. If all are one class, clusters that hold none of them become the next.

    `sample` is (feature, point), and is clustered on `rows`, from `count` clusters up.
    """
    number = int(seeds.numbers[0])
    if (seeds.numbers != number).any():
        return seeds.values, seeds.numbers
    points = WeightedPoints.of(sample[rows])
    for clusters in range(max(2, count), max(2, count) + 6):
        centres = points.binned().best_centres(clusters, 30)[0]
        held = np.bincount(nearest(WeightedPoints.of(seeds.values.T[rows]).features, centres), minlength=clusters)
        members = nearest(points.features, centres)
        free = [np.flatnonzero(members == cluster) for cluster in np.flatnonzero(held <= 0.1 * held.sum())]
        if rest := [index[:: -(-len(index) // 12)] for index in free if len(index)]:
            chosen = np.concatenate(rest)
            numbers = np.full(len(chosen), number % 255 + 1, np.uint8)
            return np.vstack([seeds.values, sample.T[chosen]]), np.append(seeds.numbers, numbers)
    return seeds.values, seeds.numbers


def learn_prototypes(
    data: TrainingData, seedings: list[SeededImage], competition: Competition, job: Job
) -> tuple[TrainingData, NearestCentre, np.ndarray]:
    """A metric over multiscale features, the prototypes under it, and where the doubtful seeds lie."""
    ridges = data.extractor.find(Ridges)
    pattern = f"{ridges.lines} lines" if ridges else "texture" if data.extractor.find(Texture) else "none"
    count = count_classes(data) if len({n for s in seedings for n in np.unique(s.seeds.numbers)}) == 1 else 0
    base = _few_planes(data, seedings, count, job)
    data = data.with_extractor(base.then(Multiscale()).replace(smoothing=0.0))
    names = list(_PRIORS)
    kinds = np.array([level for level in names[:4] for _ in range(base.n_features)] + names[4:])
    seeds, sample = seed_features(data.extractor, data.sampler, seedings, job), data.sample.raw
    sample = sample[:, :: len(sample.T) // _SAMPLE + 1].astype(float)
    favoured = np.isin(kinds, _FAVOURED[pattern])
    values, numbers = with_rest(seeds, sample, favoured, count)

    mean, spread = sample.mean(axis=1), sample.std(axis=1) + 1e-4 * sample.std(axis=1).max() + 1e-12
    standard, classes = (values - mean) / spread, np.unique(numbers, return_inverse=True)[1]
    looks = metric.find_looks(values[:, favoured] / np.linalg.norm(spread[favoured]), classes)
    priors = _priors(kinds, spread) if pattern == "none" else np.where(favoured, 1, 0.01)
    doubtful = metric.find_doubtful(standard, looks, classes, priors, job)
    values, numbers, looks = values[~doubtful], numbers[~doubtful], looks[~doubtful]
    priors = _sharpened(priors, kinds, values, looks, data.sample.raw_differences)
    matrix = metric.projection(standard[~doubtful], looks, priors) / spread

    classifier = _compete(matrix @ sample, values @ matrix.T, looks, numbers, competition)
    return data.projected(matrix), classifier, seeds.where[doubtful[: len(seeds.where)]]


def _priors(kinds: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Standardising would let a faint colour count like a strong one; half of that is undone."""
    priors, levels = np.array([_PRIORS[kind] for kind in kinds]), np.isin(kinds, ("fine", "medium", "coarse"))
    priors[levels] *= np.sqrt(spread[levels] / spread[levels].max())
    return priors


def _sharpened(
    priors: np.ndarray, kinds: np.ndarray, values: np.ndarray, looks: np.ndarray, differences: np.ndarray
) -> np.ndarray:
    """Where a sharp level parts the looks by itself, wider features could only blur their borders."""
    for kind in ("raw", "fine"):
        own = kinds == kind
        means = metric.means_of(values[:, own], looks)
        scatter = metric.variance_within(values[:, own], looks).sum()
        noise = max(scatter, 2 * np.median(differences[own].sum(axis=0)) * (0.4 if kind == "raw" else 1))
        gaps = squared_distances(means.T, means)[np.triu_indices(len(means), 1)]
        if len(gaps) and gaps.min() > _CLEAR_GAP**2 * noise:
            return np.where(own, 1, 1e-3 * priors)
    return priors


def _few_planes(data: TrainingData, seedings: list[SeededImage], count: int, job: Job) -> FeatureExtractor:
    """The features before any pattern, with many channels reduced to the mixtures that part the seeds."""
    extractor = data.extractor
    if not extractor.is_pointwise:
        return extractor.replace(steps=extractor.steps[:-2])
    if extractor.channels <= _MOST_PLANES:
        return extractor
    last = extractor.steps[-1] if extractor.steps else None
    weights = np.ones(extractor.channels)
    if isinstance(last, Projection):
        if last.matrix.shape[0] == last.matrix.shape[1] and not (last.matrix - np.diag(np.diag(last.matrix))).any():
            weights = np.diag(last.matrix)
        extractor = extractor.replace(steps=extractor.steps[:-1])
    weighted = extractor.then(Projection(matrix=np.diag(weights)))
    sample, seeds = data.sampler.sample(weighted).smooth, seed_features(weighted, data.sampler, seedings, job)
    values, numbers = with_rest(seeds, sample, np.full(len(sample), True), count)
    spread = sample.std(axis=1) + 1e-12
    standard = values / spread
    looks = metric.find_looks(standard / np.sqrt(len(spread)), np.unique(numbers, return_inverse=True)[1])
    mix = metric.projection(standard, looks, np.ones(len(spread)))[: 2 * _MOST_PLANES] / spread
    return extractor.then(Projection(matrix=mix * weights))


def _compete(
    sample: np.ndarray, seeds: np.ndarray, looks: np.ndarray, numbers: np.ndarray, competition: Competition
) -> NearestCentre:
    """Each look starts with a few prototypes, which compete for the sample while the seeds hold them."""
    starts = [
        WeightedPoints.of(seeds[looks == look].T).quantised(
            min(_PROTOTYPES, MAX_CLASSES // (looks.max() + 1), -(-np.sum(looks == look) // 5))
        )
        for look in range(looks.max() + 1)
    ]
    teams = np.repeat(np.arange(len(starts)), [len(start) for start in starts])
    cells = WeightedPoints.of(sample).binned()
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
    order = np.argsort(owners[teams], kind="stable")
    return NearestCentre(
        centres=centres[order],
        owners=owners[teams][order],
        noise=float(noise),
        offsets=handicaps[teams][order],
        stages={"initial clusters": np.vstack(starts), "surviving clusters": centres[order]},
    )


def _handicaps(cells: WeightedPoints, means: np.ndarray, noise: float) -> np.ndarray:
    """A squared distance for each look, larger the rarer it is, so that a rare class does not overgrow.

    Clicks are as many in a rare class as in a common one; the shares come from a mixture fitted to the image.
    """
    squares = squared_distances(cells.features, means)
    likelihoods = np.exp((squares.min(axis=0) - squares) / (2 * noise))
    shares = np.full(len(means), 1 / len(means))
    for _ in range(8):
        weighted = likelihoods * shares[:, None]
        shares = weighted / weighted.sum(axis=0) @ cells.weights / cells.weights.sum() + 0.002
    gaps = squared_distances(means.T, means) + np.diag(np.full(len(means), np.inf))
    # Capped, so that a look always keeps the ground around its own mean.
    return np.minimum(noise * np.log(shares.max() / shares), 0.4 * gaps.min(axis=1))
