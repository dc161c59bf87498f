"""Seeded competitive agglomeration. docs/methods/competitive-agglomeration.md has the algorithm."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, Literal, Self

import numpy as np

from ..classify.base import Outputs
from ..classify.kernel import KernelCosts
from ..classify.nearest_centre import CentreCosts, NearestCentre, rank
from ..classify.potts import Potts
from ..classify.subspace import NearestSubspace
from ..clustering.competitive import Competition, Outcome, with_seeds
from ..clustering.kernel_ridge import class_means
from ..clustering.points import WeightedPoints, nearest, squared_distances
from ..clustering.ward import Dendrogram
from ..core.frozen import setting
from ..core.job import Job
from ..core.seeds import MAX_CLASSES
from ..features.choosing.class_count import count_classes
from ..features.choosing.training_data import TrainingData
from ..features.sampling.seed_sample import SeededImage, SeedSample
from .base import FINAL, FitResult, Method
from .centre_fitting import histogram
from .seed_fit import fit_kernel, seed_samples
from .unseeded_classes import rest_examples

_ROUNDS, _SMALLEST_SHARE, _MERGE_DISTANCE = 30, 0.03, 0.05
_PAPER_SMALLEST_SHARE, _PAPER_MERGE_DISTANCE = 0.005, 0.001
_START_ROUNDS = 10  # of k-means


class CompetitiveAgglomeration(Method):
    """A few clicks in each class give the segmentation. Without seeds, clusters compete and the weak die out."""

    slug = "competitive-agglomeration"
    title = "Seeded competitive agglomeration"
    stages = ("initial clusters", "surviving clusters", FINAL)
    maps = ("memberships",)
    takes_seeds = True
    paper: ClassVar[dict[str, object]] = {
        "refine": False,
        "distance": "subspace",
        "competition": 1.0,
        "vote_strength": 0,
    }

    connected: bool = setting(
        False,
        "Connected",
        "Keep of each class only what is joined to its seeds, to get one organ, lesion or cell.",
        basic=True,
    )
    initial_clusters: int = setting(15, "Initial clusters", "How many clusters enter the competition.", ge=1, le=255)
    competition: float = setting(
        20.0, "Competition", "How hard large clusters pull pixels from small ones. 0 is fuzzy c-means.", ge=0, le=100
    )
    distance: Literal["euclidean", "subspace"] = setting(
        "euclidean",
        "Distance",
        "Subspace forgives distance along the directions of a cluster's nearest points. It needs Refine off.",
    )
    refine: bool = setting(
        True,
        "Refine",
        "With seeds, learn from them which scales and textures matter. Without, merge the survivors to the count "
        "that the image shows. Off keeps the survivors as they are.",
    )

    @property
    def joins_seeds(self) -> bool:
        return self.connected

    @property
    def contest(self) -> Competition:
        if self.refine:
            return Competition(self.competition, min(_ROUNDS, self.max_iterations), _SMALLEST_SHARE, _MERGE_DISTANCE)
        return Competition(
            self.competition,
            self.max_iterations,
            _PAPER_SMALLEST_SHARE,
            _PAPER_MERGE_DISTANCE,
            self.distance == "subspace",
        )

    def _starting_count(self) -> int:
        if self.n_classes and not self.competition:
            return self.n_classes
        return max(self.initial_clusters, self.n_classes or 0)

    def fits_like(self, other: Self) -> bool:
        return not self.refine and self._starting_count() == other._starting_count()

    def fit(self, data: TrainingData, job: Job) -> FitResult:
        if self.refine and self.distance == "subspace":
            job.note("The subspace distance needs Refine off, and was not used.")
        sample, cells, count = data.sample, histogram(data.sample), self._starting_count()
        points = cells.sqrt_weighted() if self.refine else cells
        # With no competition to clear away a poor start, the start has to be good.
        initial = (
            points.quantised(count, rounds=1) if self.competition else points.best_centres(count, _START_ROUNDS)[0]
        )
        wanted = self.n_classes or count_classes(data)
        outcome = replace(self.contest, fewest=wanted if self.refine else 1).run(points, initial)
        self.note_if_unconverged(outcome.converged or (self.refine and self.max_iterations >= _ROUNDS), job)
        tree = Dendrogram.of(WeightedPoints.of(outcome.centres.T, outcome.sizes))
        stages = dict(zip(self.stages, (initial, np.unique(outcome.centres, axis=0)), strict=False))

        def cut(count: int, _: Job) -> NearestCentre:
            return _classifier(outcome, *rank(outcome.centres, sample, tree.groups(count)), stages)

        return FitResult(cut, merge_costs=tree.costs[::-1], own_count=wanted if self.refine else len(outcome.centres))

    def fit_seeds(self, data: TrainingData, seeded: Sequence[SeededImage], job: Job) -> FitResult:
        if self.refine:
            result = fit_kernel(self, self.contest, self.initial_clusters, data, seeded, job)
        else:
            result = self._partially_supervised(data, seeded, job)
        names = {number: name for image in seeded for number, name in image.seeds.names.items()}
        return replace(result, names={**result.names, **names})

    def _partially_supervised(self, data: TrainingData, seeded: Sequence[SeededImage], job: Job) -> FitResult:
        """The paper's form: each class's seeds are fixed in one cluster, and the other clusters are free."""
        sample, cells, names = data.sample, histogram(data.sample), {}
        seeds, numbers, _ = SeedSample.joined(seed_samples(self, data, seeded, job)[0])
        if (numbers == numbers[0]).all():
            rest, number = rest_examples(seeds, sample.smooth.T, count_classes(data)), int(numbers[0]) % MAX_CLASSES + 1
            seeds, names = np.vstack([seeds, sample.smooth.T[rest]]), {number: "the rest"}
            numbers = np.append(numbers, np.full(len(rest), number, np.uint8))
        named, classes = np.unique(numbers, return_inverse=True)
        free = max(0, self._starting_count() - len(named)) if self.competition else 0
        initial = np.vstack([class_means(seeds, classes, np.ones(len(seeds))), cells.kmeans_plus_plus(free)])
        points, allowed = with_seeds(cells, seeds, np.ones(len(seeds)), np.arange(len(initial))[:, None] == classes)
        outcome = self.contest.run(points, initial, allowed=allowed, protected=len(named))
        self.note_if_unconverged(outcome.converged, job)
        owners = named[squared_distances(outcome.centres.T, initial[: len(named)]).argmin(axis=0)]
        owners[: len(named)] = named
        stages = dict(zip(self.stages, (initial, outcome.centres), strict=False))
        order, noise = np.argsort(owners, kind="stable"), rank(outcome.centres, sample).noise
        classifier = _classifier(outcome, order, owners, noise, stages)
        no_doubts = {"doubtful seeds": np.empty((0, 4), int)}
        return FitResult(lambda *_: classifier, fixed_count=len(named), names=names, points=lambda: no_doubts)

    def label(self, potts: Potts) -> Outputs:
        costs, tile = potts.costs, potts.costs.tile

        def clusters(stage: str) -> np.ndarray:
            if isinstance(costs, KernelCosts):
                classifier = costs.classifier
                centres = classifier.initial if stage == self.stages[0] else classifier.centres
                return tile.masked(classifier.nearest_among(centres, tile.features))
            assert isinstance(costs, CentreCosts)
            return tile.masked(nearest(tile.smooth, costs.centres.stages[stage]) + 1)

        return {**{stage: partial(clusters, stage) for stage in self.stages[:-1]}, FINAL: potts.smoothed}


def _classifier(
    outcome: Outcome, order: np.ndarray, owners: np.ndarray, noise: float, stages: dict[str, np.ndarray]
) -> NearestCentre:
    plain = NearestCentre(centres=outcome.centres[order], owners=owners[order], noise=noise, stages=stages)
    if outcome.shapes is None:
        return plain
    return NearestSubspace(**dict(plain), shapes=outcome.shapes[order].reshape(len(order), -1))
