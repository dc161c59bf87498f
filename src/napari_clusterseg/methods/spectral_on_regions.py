"""The default fit of the spectral method: a graph of regions, its embedding, and the exemplars in that."""

import numpy as np

from ..classify.regions import RegionClassifier
from ..clustering.affinity_propagation import weighted_exemplars
from ..clustering.graph_embedding import graph_eigenvectors
from ..clustering.points import WeightedPoints, nearest
from ..clustering.ward import Dendrogram
from ..core.job import Job
from .base import FitResult
from .region_sample import RegionSample

SHOWN_EIGENVECTORS = 8
_CONTACT = 1.5  # the weight of borders against that of likeness


def fit_region_graph(regions: RegionSample, count: int, rounds: int, job: Job) -> FitResult:
    """The landmarks are the leaves of `regions`. They are embedded by `count` eigenvectors, with rows of length 1."""
    leaves = regions.leaves
    vectors = graph_eigenvectors(leaves, regions.contacts(), _CONTACT)[: max(2, count)]
    vectors = vectors * np.where(vectors.sum(axis=1, keepdims=True) < 0, -1, 1)
    embedded = WeightedPoints.of(vectors / (np.linalg.norm(vectors, axis=0) + 1e-30), leaves.weights)
    chosen, converged = weighted_exemplars(embedded, rounds)
    if not converged:
        job.note(f"Affinity propagation did not converge in {rounds} iterations.")
    exemplars = np.flatnonzero(chosen) if converged and chosen.sum() >= count else np.arange(leaves.count)
    groups = np.unique(nearest(embedded.features, embedded.features.T[exemplars]), return_inverse=True)[1]
    tree = Dendrogram.of(embedded.grouped(groups, groups.max() + 1))

    def cut(count: int, _: Job) -> RegionClassifier:
        return regions.classifier(
            tree.consolidated(count)[groups], groups=groups + 1, embedding=embedded.features[:SHOWN_EIGENVECTORS].T
        )

    def points() -> dict[str, np.ndarray]:
        return {"landmarks": regions.places(np.arange(leaves.count)), "exemplars": regions.places(exemplars)}

    return FitResult(cut, regions.data, tree.costs[::-1], own_count=count, points=points)
