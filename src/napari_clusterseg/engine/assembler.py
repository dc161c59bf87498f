"""Turn the tiles of a prepared image into arrays: at once in memory, or block by block on demand."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..core.arrays import Computed
from ..core.job import Job
from ..features.pretrained.tokens import answering_to
from ..methods.base import FINAL
from ..methods.regional import RegionalMethod
from ..tiling.blocks import lazy_array
from ..tiling.grid import Box, Extent, boxes_over
from ..tiling.masked_image import MaskedImage
from ..tiling.stitching import LabelMap
from ..tiling.threads import parallel_map
from .cleanup import Cleaning
from .predictor import TilePredictor
from .regions import RegionTree, number_regions, pieces_of

Parts = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class TileAssembler:
    """A predictor, with the image-wide numbers of those outputs that are regions."""

    predictor: TilePredictor
    tree: RegionTree | None = None
    regions: np.ndarray | None = None  # of each of the tree's leaves
    label_maps: dict[str, tuple[str, LabelMap]] = field(default_factory=dict)  # by output: whose pieces, and how
    cleaning: Cleaning | None = None  # gives the final labels of a model with a clean-up

    @classmethod
    def of_regions(cls, predictor: TilePredictor, tree: RegionTree, regions: np.ndarray) -> "TileAssembler":
        method = predictor.model.method
        assert isinstance(method, RegionalMethod)
        merged = dict.fromkeys(method.class_stages, (method.leaves, tree.leaves.renumbered(regions)))
        return cls(predictor, tree, regions, merged | {method.leaves: (method.leaves, tree.leaves)})

    @property
    def masked(self) -> MaskedImage:
        """The image whose grid the outputs have."""
        return self.predictor.masked.plain

    @property
    def working(self) -> "TileAssembler":
        return self

    def with_predictor(self, predictor: TilePredictor, job: Job) -> "TileAssembler":
        """With its model's clean-up, which takes a pass over the image unless only names or rules have changed."""
        old, model = self.predictor, predictor.model
        is_same = old.masked is predictor.masked and old.seeds is predictor.seeds and old.model.edits == model.edits
        cleaning = self.cleaning if is_same and model.has_fit_of(old.model) else None
        plain = replace(self, predictor=predictor, cleaning=None)
        if not model.cleanup:
            return plain
        cleaning = cleaning or Cleaning.of(plain.working.masked, plain.working._labels_alone, job)
        return replace(plain, cleaning=cleaning.with_rules(model.cleanup, plain.masked))

    def _labels_alone(self, box: Box, job: Job) -> np.ndarray:
        return np.zeros(box.shape, np.uint8) if self.masked.is_empty(box) else self.labels_in(box, job)[0]

    def prepare(self, names: Sequence[str], job: Job) -> None:
        if self.tree and "probabilities" in names:
            raise ValueError("Connected regions are not classes, and have no probabilities. Turn Connected off.")
        regional = self.predictor.model.method.region_stages
        if wanted := [name for name in names if name in regional and name not in self.label_maps]:
            for name, label_map in zip(wanted, number_regions(self.predictor, wanted, job), strict=True):
                self.label_maps[name] = name, label_map

    def tile(self, names: Sequence[str], source: MaskedImage, box: Box) -> Parts:
        if list(names) == [FINAL] and source.is_empty(box):
            return {FINAL: np.zeros(box.shape, self.dtype_of(FINAL))}
        plain = [name for name in names if name not in self.label_maps and not (self.tree and name == "confidence")]
        parts = self.predictor.render(box, source, plain) if plain else {}
        wanted = {name: self.label_maps[name] for name in names if name in self.label_maps}
        pieces = {
            whose: pieces_of(self.predictor, box, source, whose) for whose in {whose for whose, _ in wanted.values()}
        }
        parts |= {name: label_map.apply(box, pieces[whose]) for name, (whose, label_map) in wanted.items()}
        if self.tree and "confidence" in names:
            parts["confidence"] = self._likeness(self.tree, source, box)
        return parts

    def _likeness(self, tree: RegionTree, source: MaskedImage, box: Box) -> np.ndarray:
        """Of regions, the confidence is how like each pixel is to its piece: a half at two deviations of noise."""
        whose, tile = self.label_maps[FINAL][0], self.predictor.tile(box, source)
        leaves = tree.leaves.apply(box, pieces_of(self.predictor, box, source, whose))
        gaps = tile.batch.core(tile.smooth)[:, 0] - tree.means[:, leaves]
        return (leaves > 0) / (1 + (gaps * gaps).mean(axis=0) / np.float32(4 * tree.noise))

    def part(self, names: Sequence[str], box: Box, job: Job, step: Extent = (1, 1, 1)) -> tuple[Parts, MaskedImage]:
        """Outputs at every `step` over any `box`, from the tiles that it touches, and the image that was read."""
        stepped: tuple = (..., *(slice(None, None, stride) for stride in step))
        if self.cleaning and FINAL in names:
            rest = [name for name in names if name != FINAL]
            parts, image = self.part(rest, box, job, step) if rest else ({}, self.masked)
            return parts | {FINAL: self.cleaning.labels_in(box, job)[stepped]}, image
        blocks = boxes_over(box, self.predictor.masked.grid.cuts)
        tiles = [tile for block in blocks for tile in self.predictor.tiles(block) if tile.meets(box)]
        covered = Box(box.frame, min(tiles).start, max(tiles).stop)
        source = self.predictor.source(covered)
        parts = assemble(partial(self._for_pass(tiles).tile, names, source), tiles, covered, 1, job)
        return {name: part[box.within(covered, ..., 0)][stepped] for name, part in parts.items()}, source.plain

    def labels_in(self, box: Box, job: Job) -> tuple[np.ndarray, MaskedImage]:
        parts, source = self.part([FINAL], box, job)
        return parts[FINAL], source

    def arrays(self, names: Sequence[str], job: Job) -> dict[str, Computed]:
        """Whole outputs, in the user's axes after any leading one."""
        self.prepare(names, job)
        arrays = {name: self._lazy(name) for name in names} if self.masked.lazy else self._in_memory(names, job)
        return {name: self.masked.unfolded(array, "k" * (array.ndim - 4)) for name, array in arrays.items()}

    def _in_memory(self, names: Sequence[str], job: Job) -> Parts:
        masked = self.predictor.masked
        if self.cleaning and FINAL in names:
            rest = [name for name in names if name != FINAL]
            frames = [self.cleaning.labels_in(masked.whole(frame), job) for frame in range(masked.frames)]
            return (self._in_memory(rest, job) if rest else {}) | {FINAL: np.stack(frames)}
        boxes = [box for block in masked.grid.blocks() for box in self.predictor.tiles(block)]
        render = partial(self._for_pass(boxes).tile, names, masked)
        return assemble(render, boxes, masked.whole(), masked.frames, job, "Labelling")

    def _for_pass(self, boxes: Sequence[Box]) -> "TileAssembler":
        """Features that overflow the cache would only push each other out, and each would take fresh memory."""
        predictor, pixels = self.predictor, sum(math.prod(box.shape) for box in boxes)
        if not predictor.cache or predictor.extractor.bytes_for(pixels) <= predictor.cache.most:
            return self
        return replace(self, predictor=replace(predictor, keeps_features=False))

    def dtype_of(self, name: str) -> np.dtype:
        if name in self.label_maps:
            return self.label_maps[name][1].numbers.dtype
        return np.dtype(np.uint8 if name in self.predictor.model.method.stages else np.float32)

    def _lazy(self, name: str) -> Computed:
        leading: tuple[int, ...] = ()
        if name in (*self.predictor.model.method.maps, "probabilities"):
            leading = self.tile([name], self.predictor.masked, Box(0, (0, 0, 0), (1, 1, 1)))[name].shape[:-3]
        return lazy_array(partial(_one_output, self, name), self.masked.grid, leading, self.dtype_of(name))


def _one_output(assembler: TileAssembler, name: str, block: Box) -> np.ndarray:
    return assembler.part([name], block, Job())[0][name]


def assemble(
    render: Callable[[Box], Parts], boxes: Sequence[Box], within: Box, frames: int, job: Job, step: str = ""
) -> Parts:
    """Arrays of (..., frame, z, y, x) that cover `within` and the frames after it, filled box by box."""
    arrays: Parts = {}
    lock = threading.Lock()

    def fill(box: Box) -> None:
        with answering_to(job):
            parts = render(box)
        for name, part in parts.items():
            with lock:
                if name not in arrays:
                    arrays[name] = np.empty((*part.shape[:-3], frames, *within.shape), part.dtype)
            arrays[name][box.within(within, ..., box.frame - within.frame)] = part

    parallel_map(fill, boxes, job, step)
    return arrays
