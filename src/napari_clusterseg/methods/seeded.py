"""From seeds to a kernel classifier that stands on the survivors of a competition."""

from typing import NamedTuple

import numpy as np

from ..classify.kernel import SHARPNESS, KernelClassifier
from ..classify.potts import has_commoner_pair
from ..clustering.competitive import Competition
from ..clustering.kernel_ridge import class_means, fisher_weights, kernel_ridge, likeness
from ..clustering.points import WeightedPoints, squared_distances
from ..core.blas import one_blas_thread

_WIDTH = 0.7  # the root mean square of the scaled features over the image, in kernel lengths
_RIDGE = 0.8
_RIVALS, _PRIOR_SCATTER, _MOST_DISTINCT = 256, 0.15, 5  # see `_distinctness`
_MOST_CLUSTERS, _LEAST_IN_A_CLASS = 128, 3
_PRIOR_POWER, _PRIOR_ROUNDS = 0.5, 6  # a class's odds follow this power of its share of the image
_LEAST_LEAD = 0.25  # that a class keeps at its own seeds, as a share of the lead that it and a rival have on average
_DOUBT, _FEW_SEEDS = 0.5, 30  # see `_doubtful`
_SET_ASIDE = 0.02  # the weight left to a doubtful seed
_IMAGE_POINTS, _IMAGE_WEIGHT = 1024, 0.25  # of the image in the competition; their weight, against that of the seeds


class Examples(NamedTuple):
    """Points whose class is known or guessed, and what each is worth."""

    features: np.ndarray  # (point, feature)
    numbers: np.ndarray
    weights: np.ndarray


class Learnt(NamedTuple):
    classifier: KernelClassifier
    doubtful: np.ndarray  # which of the examples


@one_blas_thread()
def learn_classifier(
    examples: Examples, image: np.ndarray, priors: np.ndarray, competition: Competition, rarity: float
) -> Learnt:
    """`image` is a sample of the features, and `priors` say how far each is believed before the seeds speak.

    `rarity`, from 0 to 1, says how far to hold back the classes that are rare in the image.
    """
    means, deviations = image.mean(axis=0, dtype=float), image.std(axis=0, dtype=float)
    per_deviation = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 1e-6 * (1 + abs(means)))
    standard, sample = (examples.features - means) * per_deviation, (image - means) * per_deviation
    numbers, classes = np.unique(examples.numbers, return_inverse=True)
    targets = (classes[:, None] == np.arange(len(numbers))) - 1 / len(numbers)
    doubtful = np.zeros(len(classes), bool)
    for _ in range(3):
        weights = examples.weights * np.where(doubtful, _SET_ASIDE, 1)
        factors = _WIDTH * fisher_weights(standard, classes, weights, priors)
        points = standard * factors
        initial, centres = _compete(points, classes, weights, sample * factors, competition)
        regression = kernel_ridge(points, targets, weights * _distinctness(points, classes) / _RIDGE, centres)
        if not (found := _doubtful(regression.left_out, classes, doubtful)).any():
            break
        doubtful |= found
    scores = likeness(sample * factors, centres) @ regression.weights
    biases = rarity * _log_priors(SHARPNESS * scores) / SHARPNESS
    biases = _keeping_seeds(biases, regression.fitted, classes)
    shares = np.bincount(numbers[(scores + biases).argmax(axis=1)] - 1, minlength=numbers[-1]) / len(scores) + 1e-6
    classifier = KernelClassifier(
        shares=shares if has_commoner_pair(shares)[numbers - 1].any() else None,
        means=means,
        scales=factors * per_deviation,
        initial=initial,
        centres=centres,
        weights=regression.weights,
        biases=biases,
        classes=numbers,
    )
    return Learnt(classifier, doubtful)


def _compete(
    points: np.ndarray, classes: np.ndarray, weights: np.ndarray, image: np.ndarray, competition: Competition
) -> tuple[np.ndarray, np.ndarray]:
    """Each class starts clusters among its seeds. They compete for the image while the seeds hold them to the class."""
    sizes = np.bincount(classes)
    most = max(_LEAST_IN_A_CLASS, _MOST_CLUSTERS // len(sizes)) if len(sizes) * _LEAST_IN_A_CLASS < 256 else 1
    starts = []
    for number, size in enumerate(sizes):
        own = classes == number
        starts.append(points[own] if size <= most else WeightedPoints.of(points[own].T, weights[own]).quantised(most))
    initial, teams = np.vstack(starts), np.repeat(np.arange(len(starts)), list(map(len, starts)))
    image = image[:: len(image) // _IMAGE_POINTS + 1]
    shares = np.full(len(image), _IMAGE_WEIGHT * weights.sum() / len(image))
    everything = WeightedPoints.of(np.vstack([points, image]).T, np.append(weights, shares))
    allowed = np.hstack([teams[:, None] == classes, np.full((len(teams), len(image)), True)])
    return initial, competition.run(everything, initial, teams, allowed).centres


def _distinctness(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """From 1, for a seed that could pass for another class, to more for one that could not and so must be fitted."""
    step = len(points) // _RIVALS + 1
    means = class_means(points, classes, np.ones(len(points)))
    sizes, own = np.bincount(classes), ((points - means[classes]) ** 2).sum(axis=1)
    scatters = (np.bincount(classes, own) + _PRIOR_SCATTER) / sizes
    squares = squared_distances(points[::step].T, points) / scatters[classes[::step]]
    return np.where(classes[:, None] == classes[::step], np.inf, squares).min(axis=1).clip(1, _MOST_DISTINCT)


def _doubtful(left_out: np.ndarray, classes: np.ndarray, already: np.ndarray) -> np.ndarray:
    """The seed that the others most firmly give to another class, if there is one.

    An unusual seed scores near 0 for every class, and so is never doubtful. Among many seeds, one wrong moves nothing.
    """
    rows = np.arange(len(classes))
    leads = left_out.max(axis=1) - left_out[rows, classes]
    sizes, kept = np.bincount(classes)[classes], np.bincount(classes, ~already)[classes]
    leads[already | (sizes > _FEW_SEEDS) | (kept < 3) | (3 * kept <= 2 * sizes)] = 0
    return (rows == leads.argmax()) & (leads > _DOUBT)


def _keeping_seeds(biases: np.ndarray, scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """`biases`, raised until each class leads each other at its own seeds, however rare it is or few they are."""
    by_class = (scores[classes == own] for own in range(len(biases)))
    leads = np.array([np.median(found[:, [own]] - found, axis=0) for own, found in enumerate(by_class)])
    return (biases - leads + _LEAST_LEAD * (leads + leads.T) / 2).max(axis=1)


def _log_priors(logits: np.ndarray) -> np.ndarray:
    """Clicks are as many in a rare class as in a common one, so the shares come from the image, by iteration."""
    odds, shares = np.exp(logits - logits.max(axis=1, keepdims=True)), np.ones(logits.shape[1])
    for _ in range(_PRIOR_ROUNDS):
        weighted = odds * shares**_PRIOR_POWER
        shares = (weighted / weighted.sum(axis=1, keepdims=True)).mean(axis=0) + 1e-4
    return _PRIOR_POWER * np.log(shares)
