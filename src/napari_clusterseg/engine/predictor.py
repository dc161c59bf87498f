"""A model prepared for one image: it turns any tile into labels, stages and maps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..classify.base import Classifier, Outputs
from ..classify.kernel import KernelClassifier, LocalTerm
from ..classify.potts import Potts, margin, rim_halo
from ..core.cached import cached_property
from ..features.bias_field import BiasField
from ..features.extractor import FeatureExtractor
from ..features.steps.ranks import Ranks
from ..features.tile import FeatureTile
from ..features.tile_cache import FeatureTiles, TileCache
from ..methods.base import FINAL
from ..model.model import Model
from ..tiling.grid import Box, Extent, tile_halo
from ..tiling.masked_image import MaskedImage
from ..tiling.placed_seeds import PlacedSeeds
from ..tiling.prepared_image import PreparedImage

UNLIKE = 4  # times the model's spread, from which a pixel resembles no class
_MANY_TILES = 8
_MOST_REMEMBERED = 2**27  # pixels; a larger image recomputes each tile's regions when it needs them again


@dataclass(frozen=True, eq=False)
class TilePredictor:
    """`seeds` are numbered as the classifier's classes are, before any edit."""

    masked: PreparedImage
    model: Model
    bias_field: BiasField
    seeds: PlacedSeeds | None = None
    local: LocalTerm | None = None
    cache: TileCache | None = field(default=None, repr=False)
    settled: Mapping[int, np.ndarray] = field(default_factory=dict, repr=False)  # labels of whole frames, before edits
    memory: dict[Box, dict[str, np.ndarray]] = field(default_factory=dict, repr=False)
    keeps_features: bool = True  # if not, the cache is only read

    @property
    def extractor(self) -> FeatureExtractor:
        assert self.model.extractor
        return self.model.extractor

    @property
    def classifier(self) -> Classifier:
        assert self.model.classifier
        return self.model.classifier

    @cached_property
    def halo(self) -> Extent:
        spacing = self.masked.relative_spacing
        halos = [self.extractor.halo(spacing), self.classifier.halo(spacing), self.model.method.halo(spacing)]
        # Costly features always have room for rims, since the fit computes them before it knows of any.
        has_rims = self.classifier.shares is not None or self.extractor.is_costly
        return tile_halo(*halos, rim_halo(spacing)) if has_rims else tile_halo(*halos)

    @property
    def identity(self) -> list[object]:
        """All that the labels depend on, for a fingerprint."""
        masked, learnt = self.masked, self.model.model_dump_json(exclude={"classes"})
        image = [masked.image.data, masked.image.axes, masked.relative_spacing, masked.mask, repr(masked.preparation)]
        return [*image, learnt, *vars(self.bias_field).values(), *(self.seeds or ())]

    def tiles(self, block: Box) -> list[Box]:
        return self.masked.grid.tiles(block, self.halo, self._tile_pixels)

    @cached_property
    def _tile_pixels(self) -> int:
        """Where pixels cost little and the cuts change no label, larger tiles spend less of the time in Python."""
        usual = self.masked.grid.tile_pixels
        is_light = self.extractor.is_pointwise and self.classifier.is_pointwise and not self.model.method.region_stages
        return 2 * usual if is_light and self.masked.size >= _MANY_TILES * usual else usual

    def source(self, block: Box) -> PreparedImage:
        """The image, with `block` and its halo read once if the image is not in memory."""
        return self.masked.holding(block.grown(self.halo)) if self.masked.lazy else self.masked

    @cached_property
    def _features(self) -> FeatureTiles:
        return FeatureTiles(self.masked, self.extractor, self.bias_field, self.halo, self.cache)

    def tile(self, box: Box, source: MaskedImage) -> FeatureTile:
        tile = self._features.at(box, source, self.keeps_features)
        if not self.masked.lazy and self.masked.size <= _MOST_REMEMBERED:
            tile.memory = self.memory.setdefault(box, {})
        return tile

    @cached_property
    def _seed_order(self) -> tuple[np.ndarray, np.ndarray]:
        """The seeds by frame and row, so that a tile need not look at a million."""
        assert self.seeds
        keys = self.seeds.where[:, 0] * self.masked.shape[1] + self.seeds.where[:, 2]
        return (order := np.argsort(keys, kind="stable")), keys[order]

    def seeds_near(self, box: Box) -> PlacedSeeds:
        assert self.seeds
        (order, keys), height = self._seed_order, self.masked.shape[1]
        first, last = np.searchsorted(keys, box.frame * height + np.clip((box.start[1], box.stop[1]), 0, height))
        return self.seeds.only(order[first:last])

    def outputs(self, tile: FeatureTile) -> Outputs:
        return _TileOutputs(self, tile).by_name()

    def render(self, box: Box, source: MaskedImage, names: Sequence[str]) -> dict[str, np.ndarray]:
        """The named outputs over one tile, as (..., z, y, x)."""
        if box.frame in self.settled and list(names) == [FINAL] and not self.model.edits:
            return {FINAL: self.settled[box.frame][box.slices]}  # which have had their seeds and rejections
        tile = self.tile(box, source)
        outputs = self.outputs(tile)
        return {name: tile.batch.core(outputs[name]())[..., 0, :, :, :] for name in names}

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "memory": {}}


class _TileOutputs:
    """What the method gives for one tile, after the user's edits and seeds."""

    def __init__(self, predictor: TilePredictor, tile: FeatureTile) -> None:
        self.predictor, self.tile, self.model = predictor, tile, predictor.model
        method, classifier = self.model.method, predictor.classifier
        costs = (
            classifier.costs(tile, predictor.local)
            if isinstance(classifier, KernelClassifier)
            else classifier.costs(tile)
        )
        if predictor.extractor.find(Ranks):
            self.potts = Potts(costs, 0)
            self.stages: Outputs = dict.fromkeys(method.stages, self.potts.smoothed)
        else:
            self.potts = Potts(costs, method.vote_strength, classifier.shares)
            self.stages = method.label(self.potts)

    def by_name(self) -> Outputs:
        return {
            **self.stages,
            **{stage: partial(self._edited, stage) for stage in self.model.method.class_stages},
            FINAL: lambda: self.labels,
            "probabilities": lambda: self.probabilities,
            "memberships": self._memberships,
            "confidence": lambda: margin(self.probabilities),
            "shading": lambda: self.predictor.bias_field.over(self.tile.batch),
        }

    def _edited(self, stage: str) -> np.ndarray:
        settled, batch = self.predictor.settled.get(self.tile.batch.box.frame), self.tile.batch
        if stage == FINAL and settled is not None and len(batch.corners) == 1:
            labels = settled[
                np.ix_(*(at.ravel().clip(0, n - 1) for at, n in zip(batch.coordinates(), settled.shape, strict=True)))
            ].ravel()
        else:
            labels = self.stages[stage]()
        return self.model.edited_labels(labels, self.tile.smooth) if self.model.edits else labels

    @cached_property
    def _seeds(self) -> tuple[np.ndarray, np.ndarray]:
        """The flattened index and the number of each seed on a valid pixel of this tile."""
        seeds, batch = self.predictor.seeds, self.tile.batch
        if not seeds or len(batch.corners) > 1:
            return np.empty(0, int), np.empty(0, np.uint8)
        seeds = self.predictor.seeds_near(batch.box)
        inside = seeds.inside(batch.box)
        index = np.ravel_multi_index(tuple((seeds.where[inside, 1:] - batch.box.start).T), batch.dims[1:])
        valid = slice(None) if self.tile.valid is None else self.tile.valid[index]
        return index[valid], seeds.numbers[inside][valid]

    @cached_property
    def labels(self) -> np.ndarray:
        model, labels, (index, numbers) = self.model, self._edited(FINAL), self._seeds
        if model.method.reject:
            labels = np.where(self.predictor.classifier.misfits(self.tile.smooth) > UNLIKE * model.spread, 0, labels)
        if len(index):
            labels = labels.copy()
            labels[index] = model.edited_seeds(numbers, labels[index])
        return labels

    @cached_property
    def probabilities(self) -> np.ndarray:
        numbers, index = np.array(list(self.model.names), np.uint8), self._seeds[0]
        nats = self.model.edited_costs(self.potts.costs.nats(), self.tile.smooth)
        probabilities = self.potts.probabilities(nats, numbers, self.labels)
        probabilities[:, index] = numbers[:, None] == self.labels[index]
        return probabilities

    def _memberships(self) -> np.ndarray:
        """The probabilities with a row for every number up to the highest."""
        memberships = np.zeros((max(self.model.names), self.tile.batch.size), np.float32)
        memberships[np.array(list(self.model.names)) - 1] = self.probabilities
        return memberships
