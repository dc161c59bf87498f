"""Seeded competitive agglomeration. docs/methods/competitive-agglomeration.md has the algorithm."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Literal, Self

import numpy as np

from ..classify.base import Outputs
from ..classify.nearest_centre import CentreCosts, NearestCentre, rank
from ..classify.potts import Potts
from ..classify.subspace import NearestSubspace
from ..clustering.competitive import Competition, Outcome, with_seeds
from ..clustering.diagonal_lda import means_of
from ..clustering.points import WeightedPoints, nearest, squared_distances
from ..clustering.ward import Dendrogram
from ..core.frozen import setting
from ..core.job import Job
from ..features.choosing.class_count import count_classes
from ..features.choosing.training_data import TrainingData
from ..features.sampling.seed_sample import SeededImage, seed_features
from .base import FINAL, FitResult, Method
from .centres import converge, histogram
from .seeded import learn_prototypes, with_rest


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

    initial_clusters: int = setting(15, "Initial clusters", "How many clusters enter the competition.", ge=1, le=255)
    competition: float = setting(
        3.0, "Competition", "How hard large clusters pull pixels from small ones. 0 is fuzzy c-means.", ge=0, le=100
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

    def _competition(self, job: Job) -> Competition:
        if self.refine:
            if self.distance == "subspace":
                job.note("The subspace distance needs Refine off, and was not used.")
            return Competition(self.competition, min(30, self.max_iterations), 0.005, 0.05)
        return Competition(self.competition, self.max_iterations, 0.005, 0.001, self.distance == "subspace")

    def _starting_count(self) -> int:
        if self.n_classes and not self.competition:
            return self.n_classes
        return max(self.initial_clusters, self.n_classes or 0)

    def fits_like(self, other: Self) -> bool:
        return self._starting_count() == other._starting_count()

    def fit(self, data: TrainingData, job: Job) -> FitResult:
        sample, cells = data.sample, histogram(data.sample)
        points = cells.sqrt_weighted() if self.refine else cells
        count = self._starting_count()
        # With no competition to clear away a poor start, the start has to be good.
        initial = points.quantised(count, rounds=0) if self.competition else points.best_centres(count, 10)[0]
        outcome = self._competition(job).run(points, initial)
        self.note_if_unconverged(outcome.converged or self.refine, job)
        tree = Dendrogram.of(WeightedPoints.of(outcome.centres.T, outcome.sizes))
        stages = dict(zip(self.stages, (initial, np.unique(outcome.centres, axis=0)), strict=False))

        def cut(count: int, job: Job) -> NearestCentre:
            if not self.refine:
                return _classifier(outcome, *rank(outcome.centres, sample, tree.groups(count)), stages)
            centres, converged = converge([tree.centres(count)], cells, count, self.max_iterations, data)
            self.note_if_unconverged(converged, job)
            return NearestCentre.dark_to_bright(centres, sample).replace(stages=stages)

        return FitResult(cut, merge_costs=tree.costs[::-1], own_count=None if self.refine else len(outcome.centres))

    def fit_seeds(self, data: TrainingData, seeded: Sequence[SeededImage], job: Job) -> FitResult:
        doubtful = np.empty((0, 4), int)
        if self.refine:
            contest = Competition(min(self.competition, 1.0), min(8, self.max_iterations), 0.05)
            data, classifier, doubtful = learn_prototypes(data, list(seeded), contest, job)
        else:
            classifier = self._partially_supervised(data, seeded, job)
        axes = ["tzyx".index(axis) for axis in seeded[0].masked.image.label_axes]
        for place in doubtful:
            job.note(
                f"The seed at {tuple(place[axes].tolist())} looks like another class, and was not learnt from. "
                "If it is right, add another like it."
            )
        names = {number: name for image in seeded for number, name in image.seeds.names.items()}
        given = {int(number) for image in seeded for number in np.unique(image.seeds.numbers)}
        names |= dict.fromkeys(set(classifier.numbers) - given, "the rest")
        return FitResult(
            lambda *_: classifier,
            data,
            fixed_count=len(classifier.numbers),
            names=names,
            points=lambda: {"doubtful seeds": doubtful},
        )

    def _partially_supervised(self, data: TrainingData, seeded: Sequence[SeededImage], job: Job) -> NearestCentre:
        """The paper's form: each class's seeds are fixed in one cluster, and the other clusters are free."""
        sample, cells = data.sample, histogram(data.sample)
        every = np.full(len(sample.smooth), True)
        found = seed_features(data.extractor, data.sampler, seeded, job)
        seeds, numbers = with_rest(found, sample.smooth, every, count_classes(data))
        named, classes = np.unique(numbers, return_inverse=True)
        free = max(0, self._starting_count() - len(named)) if self.competition else 0
        initial = np.vstack([means_of(seeds, classes), cells.kmeans_plus_plus(free)])
        points, allowed = with_seeds(cells, seeds, np.ones(len(seeds)), np.arange(len(initial))[:, None] == classes)
        outcome = self._competition(job).run(points, initial, allowed=allowed, protected=len(named))
        self.note_if_unconverged(outcome.converged, job)
        owners = named[squared_distances(outcome.centres.T, initial[: len(named)]).argmin(axis=0)]
        owners[: len(named)] = named
        stages = dict(zip(self.stages, (initial, outcome.centres), strict=False))
        return _classifier(
            outcome, np.argsort(owners, kind="stable"), owners, rank(outcome.centres, sample).noise, stages
        )

    def label(self, potts: Potts) -> Outputs:
        costs, tile = potts.costs, potts.costs.tile
        assert isinstance(costs, CentreCosts)

        def clusters(stage: str) -> np.ndarray:
            return tile.masked(nearest(tile.smooth, costs.centres.stages[stage]) + 1)

        return {**{stage: partial(clusters, stage) for stage in self.stages[:-1]}, FINAL: potts.smoothed}


def _classifier(
    outcome: Outcome, order: np.ndarray, owners: np.ndarray, noise: float, stages: dict[str, np.ndarray]
) -> NearestCentre:
    plain = NearestCentre(centres=outcome.centres[order], owners=owners[order], noise=noise, stages=stages)
    if outcome.shapes is None:
        return plain
    return NearestSubspace(**dict(plain), shapes=outcome.shapes[order].reshape(len(order), -1))
