"""Keep of each class only what is joined to its seeds."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..core.job import Job
from ..features.steps.filter_bank import FilterBank
from ..methods.base import FINAL
from ..model.model import Class
from ..tiling.grid import Box
from ..tiling.runs import connected, count_of, painted
from .assembler import Parts, assemble
from .predictor import TilePredictor

MOST_PIXELS = 2**28  # of a frame
_TYPICAL = 2.0  # standard deviations of a class's seeds, within which a pixel can carry the class onwards
_ENOUGH = 4  # seeds, to judge that by
_REGROWTH = 2  # pixels


def joined_to_seeds(predictor: TilePredictor, job: Job) -> TilePredictor:
    """With the labels of each frame that has seeds settled. Other frames stay as they are."""
    masked, seeds = predictor.masked, predictor.seeds
    if seeds is None:
        job.note("Connected keeps what is joined to the seeds. This image has none, so every piece was kept.")
        return predictor
    if masked.size // masked.frames > MOST_PIXELS:
        raise ValueError(f"Connected takes at most {MOST_PIXELS:,} pixels a frame. Set a coarser resolution, or crop.")
    model, frames = predictor.model, {}
    classes = tuple(Class.numbered(number) for number in predictor.classifier.numbers)
    unedited = replace(predictor, model=model.replace(edits=(), cleanup=(), classes=classes))
    for frame in np.unique(seeds.where[:, 0]).tolist():
        tiles = [tile for block in masked.grid.blocks() if block.frame == frame for tile in predictor.tiles(block)]
        parts = assemble(partial(_labels_and_typical, unedited), tiles, masked.whole(frame), 1, job, "Joining")
        here = seeds.only(seeds.where[:, 0] == frame)
        frames[frame] = _joined(parts[FINAL][0], parts["typical"][0], here.where[:, 1:], here.numbers)
    return replace(predictor, settled=frames)


def _labels_and_typical(predictor: TilePredictor, box: Box) -> Parts:
    """The labels, and whether each pixel looks like the seeds of its class."""
    tile, local, bank = predictor.tile(box, predictor.masked), predictor.local, predictor.extractor.find(FilterBank)
    labels, is_typical = predictor.outputs(tile)[FINAL](), np.ones(tile.batch.size, bool)
    if local and bank:
        raw, fine = (np.flatnonzero(np.array(bank.kinds) == kind) for kind in ("raw", "fine"))
        for number in np.flatnonzero(np.bincount(local.seeds.numbers) >= _ENOUGH):
            own = local.seeds.features[local.seeds.numbers == number]
            # The noise of single pixels is added, since a few seeds can agree closely by chance.
            variance = own[:, fine].var(axis=0, ddof=1).mean() + own[:, raw].var(axis=0, ddof=1).mean() / 2
            squares = ((tile.features[fine] - own[:, fine].mean(axis=0)[:, None]) ** 2).mean(axis=0)
            is_typical &= (labels != number) | (squares <= _TYPICAL**2 * variance + 1e-9)
    return {FINAL: tile.batch.core(labels)[0], "typical": tile.batch.core(is_typical)[0]}


def _joined(labels: np.ndarray, is_typical: np.ndarray, where: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The background, which holds most of the image's edge, takes what the others lose if that touches it."""
    faces = [labels.take((0, -1), axis).ravel() for axis in range(3) if labels.shape[axis] > 1]
    background = np.bincount(np.concatenate([[0], *faces]))[1:].argmax() + 1 if any(map(np.any, faces)) else 0
    joined = labels.copy()
    for number in np.unique(numbers[numbers != background]):
        own, marks = labels == number, tuple(where[numbers == number].T)
        # Without its rim and its untypical pixels, an organ no longer touches its like neighbours.
        core = ~_dilated(~(own & is_typical))
        if core[marks].mean() < 0.5:  # a thin structure has no core
            kept = _components_with(own, marks)
        else:
            core[marks] = own[marks]
            kept = _components_with(core, marks)
            for _ in range(_REGROWTH):
                kept = _dilated(kept) & own
            kept |= own & _enclosed_by(kept)
        joined[own & ~kept] = background
    if background in numbers:
        own = joined == background
        joined[own & ~_components_with(own, tuple(where[numbers == background].T))] = 0
    return joined


def _components_with(mask: np.ndarray, marks: tuple[np.ndarray, ...]) -> np.ndarray:
    runs = connected(mask)
    # The run that holds a mark is the last one that starts at or before it.
    starts, places = (np.ravel_multi_index(where, mask.shape) for where in (tuple(runs[:, :3].T), marks))
    is_marked = np.zeros(count_of(runs) + 1, bool)
    is_marked[runs[np.searchsorted(starts, places[mask[marks]], "right") - 1, 4]] = True
    return painted(runs, mask.shape, is_marked)


def _dilated(mask: np.ndarray) -> np.ndarray:
    """By one pixel along each axis. Scipy takes far longer."""
    grown = mask.copy()
    for axis in range(3):
        before, after = np.moveaxis(mask, axis, 0), np.moveaxis(grown, axis, 0)
        after[1:] |= before[:-1]
        after[:-1] |= before[1:]
    return grown


def _enclosed_by(mask: np.ndarray) -> np.ndarray:
    edge = np.zeros_like(mask)
    for axis in np.flatnonzero(np.greater(mask.shape, 1)):
        np.moveaxis(edge, axis, 0)[[0, -1]] = True
    return ~_components_with(~mask, np.nonzero(edge))
