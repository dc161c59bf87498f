"""Mean shift, then Ward merging. docs/methods/meanshift-ward.md has the algorithm."""

from typing import ClassVar, Literal

import numpy as np

from ..classify.base import Costs, Outputs
from ..classify.potts import Potts
from ..clustering.points import WeightedPoints
from ..clustering.ward import Dendrogram
from ..core.frozen import setting
from ..kernels.potts import icm_sweep
from .base import FINAL
from .meanshift import Grouping, MeanShift
from .region_sample import Description

_CONSOLIDATED_LEVELS = 3


class MeanShiftWard(MeanShift):
    """Cuts the image into small regions, and merges them by the colours that they hold. Its counts are nested."""

    slug = "meanshift-ward"
    title = "Mean shift + Ward"
    stages = ("pre-segmentation", "merged regions", FINAL)
    class_stages = ("merged regions", FINAL)
    region_stages = ("pre-segmentation",)
    maps = ("filtered",)
    description = Description(mean=0.7, histogram=1.0, power=0.9)
    paper: ClassVar[dict[str, object]] = {
        "colour": "luv",
        "spatial_radius": 9,
        "range_bandwidth": 8,
        "grouping": 0.5,
        "min_size": 60,
        "exact": True,
        "refine": False,
        "vote": "four-neighbour",
    }

    vote: Literal["weighted", "four-neighbour"] = setting(
        "weighted",
        "Vote",
        "Weighted brings back detail that is smaller than a region. Four-neighbour only removes specks.",
    )

    def merged(self, leaves: WeightedPoints) -> tuple[Dendrogram, Grouping]:
        tree = Dendrogram.of(leaves).with_consolidated_forks(_CONSOLIDATED_LEVELS)
        return tree, tree.groups

    def label(self, potts: Potts) -> Outputs:
        outputs = super().label(potts)
        return outputs if self.vote == "weighted" else {**outputs, FINAL: lambda: _four_neighbour_vote(potts.costs)}


def _four_neighbour_vote(costs: Costs) -> np.ndarray:
    """One and a half votes for the pixel's own label, and one for each face neighbour's. Both are doubled here."""
    labels, offsets = costs.first_guess, costs.tile.batch.offsets
    unary_costs = np.where(np.arange(1, int(labels.max()) + 1)[:, None] == labels, 0, 2).astype(np.uint8)
    weights, voted = np.where(np.arange(4) < len(offsets), 2, 0).astype(np.uint8), np.empty_like(labels)
    icm_sweep(labels * costs.tile.present(), unary_costs, np.pad(offsets, (0, 4 - len(offsets))), weights, voted)
    return voted
