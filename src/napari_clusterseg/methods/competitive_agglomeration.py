"""Seeded competitive agglomeration. docs/methods/competitive-agglomeration.md has the algorithm."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np

from ..core.frozen import Matrix, setting
from ..features.space import FeatureTile
from ..features.study import Study
from .base import FINAL, FitResult, Method, Outputs
from .clusters import Clusters, Decision, rank
from .count import count_classes
from .finish import finish, histogram
from .fuzzy import Competition, Outcome, with_seeds
from .metric import means_of
from .points import WeightedPoints, nearest, squared_distances
from .seeded import learn_prototypes, with_rest
from .seeding import Seeding, seed_features
from .ward import WardTree


class FuzzyClusters(Clusters):
    initial: Matrix
    surviving: Matrix
    shapes: Matrix | None = None  # each centre's matrix under the subspace distance, flattened

    @classmethod
    def of(cls, outcome: Outcome, order: np.ndarray, owners: np.ndarray, **more: Any) -> Self:
        shapes = None if outcome.shapes is None else outcome.shapes[order].reshape(len(order), -1)
        return cls(centres=outcome.centres[order], owners=owners[order], shapes=shapes, **more)

    def fits(self, features: int) -> bool:
        shaped = self.shapes is None or self.shapes.shape == (len(self.centres), features**2)
        return shaped and all(part.shape[1] == features for part in (self.centres, self.initial, self.surviving))


class CompetitiveAgglomeration(Method):
    """A few clicks in each class give the segmentation. Without seeds, clusters compete and the weak die out."""

    slug = "competitive-agglomeration"
    title = "Seeded competitive agglomeration"
    stages = ("initial clusters", "surviving clusters", FINAL)
    maps = ("memberships",)
    takes_seeds = True
    learns = FuzzyClusters
    paper: ClassVar[dict[str, Any]] = {"refine": False, "distance": "subspace", "competition": 1.0, "vote_strength": 0}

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

    def _competition(self, study: Study) -> Competition:
        if self.refine:
            if self.distance == "subspace":
                study.job.note("The subspace distance needs Refine off, and was not used.")
            return Competition(self.competition, min(30, self.max_iterations), 0.005, 0.05)
        return Competition(self.competition, self.max_iterations, 0.005, 0.001, self.distance == "subspace")

    def _starting_count(self) -> int:
        if self.n_classes and not self.competition:
            return self.n_classes
        return max(self.initial_clusters, self.n_classes or 0)

    def learns_like(self, other: Self) -> bool:
        return self._starting_count() == other._starting_count()

    def learn(self, study: Study) -> FitResult:
        sample, cells = study.sample, histogram(study.sample)
        points = cells.levelled() if self.refine else cells
        count = self._starting_count()
        # With no competition to clear away a poor start, the start has to be good.
        initial = points.quantised(count, rounds=0) if self.competition else points.best_centres(count, 10)[0]
        outcome = self._competition(study).run(points, initial)
        self.note_if_unconverged(study, outcome.converged or self.refine)
        tree = WardTree.of(WeightedPoints.of(outcome.centres.T, outcome.sizes))
        stages = {"initial": initial, "surviving": np.unique(outcome.centres, axis=0)}

        def cut(count: int) -> Clusters:
            if self.refine:
                return FuzzyClusters.dark_to_bright(
                    finish([tree.centres(count)], cells, count, self, study), sample, **stages
                )
            order, owners, noise = rank(outcome.centres, sample, tree.groups(count))
            return FuzzyClusters.of(outcome, order, owners, noise=noise, **stages)

        return FitResult(cut, tree.costs[::-1], unasked=None if self.refine else len(outcome.centres))

    def learn_from_seeds(self, study: Study, seedings: Sequence[Seeding]) -> FitResult:
        doubtful = np.empty((0, 4), int)
        if self.refine:
            contest = Competition(min(self.competition, 1.0), min(8, self.max_iterations), 0.05)
            initial, centres, owners, noise, doubtful = learn_prototypes(study, list(seedings), contest)
            surviving = centres * (np.arange(centres.shape[1]) < centres.shape[1] - 1)
            clusters = FuzzyClusters(centres=centres, owners=owners, noise=noise, initial=initial, surviving=surviving)
        else:
            clusters = self._partially_supervised(study, list(seedings))
        axes = ["tzyx".index(axis) for axis in seedings[0].masked.image.label_axes]
        for place in doubtful:
            study.job.note(
                f"The seed at {tuple(place[axes].tolist())} looks like another class, and was not learnt from. "
                "If it is right, add another like it."
            )
        names = {number: name for seeding in seedings for number, name in seeding.seeds.names.items()}
        seeded = {int(number) for seeding in seedings for number in np.unique(seeding.seeds.numbers)}
        names |= dict.fromkeys(set(clusters.owners.tolist()) - seeded, "the rest")
        if self.n_classes:
            study.job.note("The seeds set the number of classes, so the count was not used.")
        return FitResult(
            lambda _: clusters,
            count=clusters.count,
            seeded=True,
            names=names,
            points=lambda: {"doubtful seeds": doubtful},
        )

    def _partially_supervised(self, study: Study, seedings: list[Seeding]) -> FuzzyClusters:
        """The paper's form: each class's seeds are fixed in one cluster, and the other clusters are free."""
        sample, cells = study.sample, histogram(study.sample)
        every = np.full(len(sample.smooth), True)
        seeds, numbers = with_rest(
            seed_features(study.space, study, seedings), sample.smooth, every, count_classes(study)
        )
        named, classes = np.unique(numbers, return_inverse=True)
        free = max(0, self._starting_count() - len(named)) if self.competition else 0
        initial = np.vstack([means_of(seeds, classes), cells.scattered(free)])
        points, allowed = with_seeds(cells, seeds, np.ones(len(seeds)), np.arange(len(initial))[:, None] == classes)
        outcome = self._competition(study).run(points, initial, allowed=allowed, protected=len(named))
        self.note_if_unconverged(study, outcome.converged)
        owners = named[squared_distances(outcome.centres.T, initial[: len(named)]).argmin(axis=0)]
        owners[: len(named)] = named
        order, noise = np.argsort(owners, kind="stable"), rank(outcome.centres, sample, None)[2]
        return FuzzyClusters.of(outcome, order, owners, noise=noise, initial=initial, surviving=outcome.centres)

    def label(self, tile: FeatureTile, clusters: FuzzyClusters) -> Outputs:
        decision = Decision(tile, clusters, self.vote_strength)

        def optimized() -> np.ndarray:
            if clusters.shapes is None:
                return decision.settled()
            shapes = clusters.shapes.reshape(len(clusters.centres), len(tile.planes), -1)
            winners = squared_distances(tile.smooth, clusters.centres, shapes).argmin(axis=0)
            return decision.settled(tile.masked(clusters.owners[winners]))

        return {
            "initial clusters": lambda: tile.masked(nearest(tile.smooth, clusters.initial) + 1),
            "surviving clusters": lambda: tile.masked(nearest(tile.smooth, clusters.surviving) + 1),
            FINAL: optimized,
            "confidence": decision.confidence,
            "memberships": decision.memberships,
        }
