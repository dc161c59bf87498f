"""What is measured: labels on the grid that they were made on, and the regions that divide them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..core.image import Image, Pixels
from ..core.job import Job
from ..core.regions import Regions
from ..engine.label_source import LabelSource
from ..engine.result import Result
from ..model.model import Model
from ..tiling.blocks import over_blocks
from ..tiling.grid import Box, Extent
from ..tiling.masked_image import MaskedImage
from ..tiling.runs import sizes_of, values_of
from .regions import PlacedRegions, placed

Labels: TypeAlias = Result | LabelSource | Image | ArrayLike


@dataclass(frozen=True, eq=False)
class Field:
    labelled: LabelSource
    original: Image  # positions are given in its pixels, even if the labels were made on a coarser grid
    regions: PlacedRegions | None = None
    background: int | None = None
    has_classes: bool = True  # if not, all of it counts as labelled

    @classmethod
    def of(
        cls,
        labels: Labels,
        image: Pixels | None = None,
        model: Model | None = None,
        regions: Regions | None = None,
        background: int | str | None = None,
    ) -> Self:
        if isinstance(labels, Result) and image is None and labels.working is not labels:
            labels = replace(LabelSource.of(labels.working, None, model), original=labels.image)
        labelled = LabelSource.of(labels, image, model).as_found()
        left_out = None if background is None else labelled.number_of(background)
        return cls(labelled, labelled.original or labelled.masked.image, background=left_out).within(regions)

    def within(self, regions: Regions | None) -> Self:
        return replace(self, regions=None if regions is None else placed(regions, self.image, self.original))

    @property
    def masked(self) -> MaskedImage:
        return self.labelled.masked

    @property
    def image(self) -> Image:
        return self.masked.image

    @property
    def parts(self) -> int:
        """How many regions there are, where the whole frame counts as one."""
        return len(self.regions.names) if self.regions else 1

    def needed(self, box: Box, margin: Extent = (0, 0, 0)) -> Box | None:
        """The part of `box` that is worth reading: none if the mask leaves it empty, or that near a region."""
        if self.has_classes and self.masked.is_empty(box):
            return None
        if not self.regions:
            return box
        bounds = self.regions.bounds_in(box.grown(margin))
        return bounds and bounds.grown(margin).clipped(box)

    def counted_in(self, box: Box, classes: np.ndarray | None) -> np.ndarray:
        """How many pixels of `box` each region has that fractions and densities are relative to."""
        runs = self.regions.runs_in(box) if self.regions else None
        if classes is None:
            return np.array([np.prod(box.shape)]) if runs is None else sizes_of(runs, self.parts)[1:]
        counted = classes != 0
        if self.background:
            counted &= classes != self.background
        if runs is None:
            return np.array([np.count_nonzero(counted)])
        return values_of(runs, self.parts, counted.view(np.uint8)[..., None])[0][1:, 0]

    def counted(self, job: Job) -> np.ndarray:
        """The same for every frame and region."""
        pixels = np.zeros((self.masked.frames, self.parts))

        def take(block: Box, found: np.ndarray) -> None:
            pixels[block.frame] += found

        over_blocks(partial(self._count, job), self.masked.grid, take, job, "Measuring", self.labelled.lazy)
        return pixels

    def _count(self, job: Job, block: Box) -> np.ndarray:
        if (box := self.needed(block)) is None:
            return np.zeros(self.parts)
        return self.counted_in(box, self.labelled.read(box, job)[0] if self.has_classes else None)
