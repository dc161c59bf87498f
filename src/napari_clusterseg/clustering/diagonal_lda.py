"""What a few seeds say about which features matter. Arrays here are (seed, feature), standardised."""

import numpy as np

from ..core.job import Job
from ..core.seeds import MAX_CLASSES

_FLOOR = 0.15  # of a feature's variance, below which so few seeds cannot vouch for it
_DOUBT = 3.0  # the misplacement from which a seed is set aside
_MOST_SUSPECTS = 32
_FEW = 30  # in a larger class, one wrong seed moves nothing


def means_of(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean of each group. Groups are numbered from 0, with none left out."""
    sizes = np.bincount(groups)
    return (
        np.add.reduceat(values[np.argsort(groups, kind="stable")], sizes.cumsum() - sizes, dtype=float) / sizes[:, None]
    )


def variance_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each feature's variance about the means of the groups, pooled."""
    means = means_of(values, groups)
    return ((values - means[groups]) ** 2).sum(axis=0) / max(1, len(groups) - len(means))


def feature_weights(values: np.ndarray, groups: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Large for a feature that is believed in, parts the groups, and is steady within them."""
    means = means_of(values, groups)
    within = variance_within(values, groups) + _FLOOR
    relevance = priors * (means.var(axis=0) + 1e-9) / within
    return np.sqrt(relevance / relevance.max() / within)


def projection(values: np.ndarray, groups: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """The weighted features, reduced to the few directions along which the groups' means differ."""
    weights = feature_weights(values, groups, priors)
    means = means_of(values, groups) * weights
    return np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[2][: max(1, len(means) - 1)] * weights


def find_looks(appearance: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Split each class whose seeds form tight groups that lie further apart than it does from another class."""
    looks = classes.copy()
    for _ in range(3):
        for look in range(looks.max() + 1):
            members = np.flatnonzero(looks == look)
            centred = appearance[members] - appearance[members].mean(axis=0)
            along = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
            halves = (along > (along.min() + along.max()) / 2).astype(int)
            if halves.all() or not halves.any():
                continue
            means, others = means_of(appearance[members], halves), classes != classes[members[0]]
            gap = np.linalg.norm(means[0] - means[1])
            tight = ((appearance[members] - means[halves]) ** 2).sum() < 0.1 * (centred**2).sum()
            rivals = means_of(appearance, looks)[np.unique(looks[others])]
            to_rival = np.linalg.norm(rivals[:, None] - [means.mean(axis=0), *means], axis=2).min(
                axis=0, initial=np.inf
            )
            # A half that resembles another class is more likely a stray click than a look of its own.
            if (
                looks.max() + 1 < MAX_CLASSES
                and tight
                and gap > 0.5
                and gap > 2 * to_rival[0]
                and to_rival[1:].min() > 0.2 * gap
            ):
                looks[members[halves == 1]] = looks.max() + 1
    return looks


def find_doubtful(
    values: np.ndarray, looks: np.ndarray, classes: np.ndarray, priors: np.ndarray, job: Job
) -> np.ndarray:
    """Seeds that, judged by all the others, are far from their own class and ordinary members of another."""
    doubtful, suspects = np.zeros(len(looks), bool), np.arange(len(looks))

    def score(seed: int) -> float:
        job.check()
        return _misplacement(values, looks, classes, priors, ~doubtful, seed)

    for _ in range(classes.max() + 1):
        sizes = np.bincount(looks[~doubtful])[looks]
        judged = ~doubtful & (sizes >= 3) & (sizes <= _FEW) & (3 * sizes > 2 * np.bincount(looks)[looks])
        suspects = suspects[judged[suspects]]
        scores = np.array(list(map(score, suspects.tolist())))
        if scores.max(initial=0) < _DOUBT:
            break
        doubtful[suspects[scores.argmax()]] = True
        # Each score is a fit of its own, so of many seeds only the likeliest are looked at again.
        suspects = suspects[np.sort(np.argsort(-scores)[:_MOST_SUSPECTS])]
    return doubtful


def _misplacement(
    values: np.ndarray, looks: np.ndarray, classes: np.ndarray, priors: np.ndarray, kept: np.ndarray, seed: int
) -> float:
    """How much nearer a seed is to another class than to its own, in units of the scatter within classes."""
    others = kept & (np.arange(len(looks)) != seed)
    weights = feature_weights(values[others], looks[others], priors)
    placed = (values[others] - values[seed]) * weights
    centres = means_of(placed, looks[others])[looks[others]]
    own, to_centre = classes[others] == classes[seed], (centres**2).sum(axis=1)
    scatter = ((placed - centres) ** 2).sum() / max(1, len(placed) - looks.max() - 1) + 1e-3
    to_own = min(to_centre[own].min(), 3 * (placed[own] ** 2).sum(axis=1).min())
    return float((to_own - to_centre[~own].min(initial=np.inf)) / scatter)
