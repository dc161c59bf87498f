"""A model prepared for one image: it turns any block into labels, stages and maps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..core.cached import cached_property
from ..features.lighting import BiasField
from ..features.space import FeatureTile
from ..features.windows import PatchBatch
from ..methods.base import FINAL, Outputs
from ..methods.clusters import Decision
from ..model.model import Model
from ..tiling.grid import Box, Extent, add
from ..tiling.masked_image import MaskedImage
from ..tiling.placed_seeds import PlacedSeeds

_MOST_REMEMBERED = 2**27  # pixels; a larger image recomputes each tile's regions when it needs them again


@dataclass(frozen=True, eq=False)
class TilePredictor:
    masked: MaskedImage
    model: Model
    lighting: BiasField
    seeds: PlacedSeeds | None = None
    memory: dict[Box, dict] = field(default_factory=dict, repr=False)

    @cached_property
    def halo(self) -> Extent:
        assert self.model.space
        halo = add(
            self.model.space.reach(self.masked.relative_spacing), self.model.method.reach(self.masked.relative_spacing)
        )
        # Even, so that the planes of a flat tile are mostly a whole number of cache lines long.
        return halo if min(halo) else tuple(reach + reach % 2 for reach in halo)

    @property
    def identity(self) -> list[object]:
        """All that the labels depend on, for a fingerprint."""
        masked, learnt = self.masked, self.model.model_dump_json(exclude={"classes"})
        image = [masked.image.data, masked.image.axes, masked.relative_spacing, masked.mask]
        return [*image, learnt, *vars(self.lighting).values(), *(self.seeds or ())]

    def tiles(self, block: Box) -> list[Box]:
        return self.masked.grid.tiles(block, self.halo)

    def source(self, block: Box) -> MaskedImage:
        """The image, with `block` and its halo read once if the image is not in memory."""
        return self.masked.holding(block.grown(self.halo)) if self.masked.lazy else self.masked

    def tile(self, box: Box, source: MaskedImage) -> FeatureTile:
        assert self.model.space
        tile = self.model.space.tile(PatchBatch.around(box, self.halo, source), self.lighting)
        if not self.masked.lazy and self.masked.size <= _MOST_REMEMBERED:
            tile.memory = self.memory.setdefault(box, {})
        return tile

    def outputs(self, tile: FeatureTile) -> Outputs:
        model, method = self.model, self.model.method
        assert model.space and model.clusters
        if model.space.levels:
            decision = Decision(tile, model.clusters, 0)
            outputs = dict.fromkeys(method.stages, decision.settled) | {"confidence": decision.confidence}
            outputs["memberships"] = decision.memberships
        else:
            outputs = dict(method.label(tile, model.clusters))
        for stage in method.class_stages if model.edits else ():
            outputs[stage] = partial(lambda make: model.edited(make(), tile.smooth), outputs[stage])
        return outputs | {"shading": lambda: self.lighting.over(tile.windows)}

    def render(self, box: Box, source: MaskedImage, names: Sequence[str]) -> dict[str, np.ndarray]:
        """The named outputs over one tile, as (..., z, y, x)."""
        tile = self.tile(box, source)
        outputs = self.outputs(tile)
        parts = {name: tile.windows.core(outputs[name]())[..., 0, :, :, :] for name in names}
        if self.seeds and FINAL in parts and (inside := self.seeds.inside(box)).any():
            where, labels = tuple((self.seeds.where[inside, 1:] - box.start).T), parts[FINAL].copy()
            numbers = self.model.merged(self.seeds.numbers[inside], labels[where])
            labels[where] = np.where(labels[where], numbers, 0)
            parts[FINAL] = labels
        return parts

    def __getstate__(self) -> dict:
        return {**vars(self), "memory": {}}
