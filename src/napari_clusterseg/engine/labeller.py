"""A model prepared for one image: it turns any block into labels, stages and maps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..core.cached import cached_property
from ..core.grid import Box, Extent, add
from ..core.scene import Scene
from ..core.seeds import PlacedSeeds
from ..features.lighting import Lighting
from ..features.space import Tile
from ..features.windows import Windows
from ..methods.base import FINAL, Outputs
from ..methods.clusters import Decision
from ..methods.model import Model

_MOST_REMEMBERED = 2**27  # pixels; a larger image recomputes each tile's regions when it needs them again


@dataclass(frozen=True, eq=False)
class Labeller:
    scene: Scene
    model: Model
    lighting: Lighting
    seeds: PlacedSeeds | None = None
    memory: dict[Box, dict] = field(default_factory=dict, repr=False)

    @cached_property
    def halo(self) -> Extent:
        assert self.model.space
        halo = add(self.model.space.reach(self.scene.steps), self.model.method.reach(self.scene.steps))
        # Even, so that the planes of a flat tile are mostly a whole number of cache lines long.
        return halo if min(halo) else tuple(reach + reach % 2 for reach in halo)

    def tiles(self, block: Box) -> list[Box]:
        return self.scene.grid.tiles(block, self.halo)

    def source(self, block: Box) -> Scene:
        """The scene, with `block` and its halo read once if the image is not in memory."""
        return self.scene.holding(block.grown(self.halo)) if self.scene.lazy else self.scene

    def tile(self, box: Box, source: Scene) -> Tile:
        assert self.model.space
        tile = self.model.space.tile(Windows.around(box, self.halo, source), self.lighting)
        if not self.scene.lazy and self.scene.size <= _MOST_REMEMBERED:
            tile.memory = self.memory.setdefault(box, {})
        return tile

    def outputs(self, tile: Tile) -> Outputs:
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

    def render(self, box: Box, source: Scene, names: Sequence[str]) -> dict[str, np.ndarray]:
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
