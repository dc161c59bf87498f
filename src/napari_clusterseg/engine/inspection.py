"""Look into a result: where it is least sure, and how its classes lie in feature space."""

from typing import NamedTuple

import numpy as np

from ..classify.kernel import KernelClassifier
from ..core.job import Job
from ..features.sampling.patch_sample import PatchSample
from ..features.sampling.pixel_sample import lattice
from ..methods.base import FINAL
from ..tiling.grid import Box, boxes_over
from ..tiling.threads import parallel_map
from .predictor import TilePredictor

_MOST_TILES = 16  # of a larger image, only so many are looked at
_DOUBT_SCALE = 6.0  # pixels, over which doubt is averaged: a click does more in a wide doubtful area than on a border
_CLEAR_OF_SEEDS, _NEAR_A_SEED = 8, 0.1  # within so many pixels of a seed, doubt counts for so much
_POINTS = 4000


class FeatureSample(NamedTuple):
    """Places along the two main directions of feature space, as rows; one feature gives one column."""

    points: np.ndarray
    classes: np.ndarray  # of the points
    centres: dict[int, np.ndarray]  # the mean of each class
    seeds: np.ndarray
    seed_classes: np.ndarray


def least_sure(predictor: TilePredictor, job: Job) -> np.ndarray:
    """The (frame, z, y, x) in the middle of the widest doubt."""
    from scipy import ndimage

    def best_in(box: Box) -> tuple[float, list[int]]:
        tile = predictor.tile(box, predictor.masked)
        outputs = predictor.outputs(tile)
        doubt = np.where(outputs[FINAL]() > 0, 1 - outputs["confidence"](), 0).astype(np.float32)
        core = tile.batch.core(doubt)[0]
        lengths = np.array([length if length < np.inf else 1e6 for length in tile.batch.relative_spacing])
        wide = ndimage.gaussian_filter(core, _DOUBT_SCALE / lengths, truncate=2) * np.sqrt(core)
        for place in predictor.seeds.where[predictor.seeds.inside(box)][:_POINTS, 1:] if predictor.seeds else ():
            reach = (_CLEAR_OF_SEEDS / lengths).astype(int)
            wide[tuple(map(slice, np.maximum(place - box.start - reach, 0), place - box.start + reach + 1))] *= (
                _NEAR_A_SEED
            )
        wide[tile.batch.core(outputs[FINAL]())[0] == 0] = -1
        return float(wide.max()), [box.frame, *np.add(np.unravel_index(wide.argmax(), wide.shape), box.start).tolist()]

    return np.array(max(parallel_map(best_in, _some_tiles(predictor, job), job))[1])


def feature_sample(predictor: TilePredictor, job: Job) -> FeatureSample:
    boxes, classifier = _some_tiles(predictor, job), predictor.classifier

    def sample_in(box: Box) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        tile = predictor.tile(box, predictor.masked)
        index = lattice(tile.batch, tile.valid, _POINTS // len(boxes))
        is_seed = np.zeros(len(index), bool)
        if seeds := predictor.seeds:
            where = seeds.where[seeds.inside(box), 1:] - tile.batch.box.start
            at = np.ravel_multi_index(tuple(where[:: len(seeds.where) // _POINTS + 1].T), tile.batch.dims[1:])
            index, is_seed = np.append(index, at), np.append(is_seed, np.ones(len(at), bool))
        features = tile.smooth.take(index, axis=1)
        features = classifier.scaled(features) if isinstance(classifier, KernelClassifier) else features
        return features.T, predictor.outputs(tile)[FINAL]()[index], is_seed

    features, classes, is_seed = map(np.concatenate, zip(*parallel_map(sample_in, boxes, job), strict=True))
    features, classes, is_seed = features[classes > 0], classes[classes > 0], is_seed[classes > 0]
    if features.shape[1] > 2 and len(features) > 1:
        features = features @ np.linalg.eigh(np.cov(features.T))[1][:, :-3:-1]
    centres = {number: features[classes == number].mean(axis=0) for number in np.unique(classes).tolist()}
    return FeatureSample(features[~is_seed], classes[~is_seed], centres, features[is_seed], classes[is_seed])


def _some_tiles(predictor: TilePredictor, job: Job) -> list[Box]:
    """Every tile of a small image; of a large one, those that hold some of the sampled patches."""
    masked = predictor.masked
    if masked.size <= _MOST_TILES * masked.grid.tile_pixels * 2 and masked.frames <= _MOST_TILES:
        return [tile for block in masked.grid.blocks() for tile in predictor.tiles(block)]
    patches = PatchSample.of(masked, job)
    starts = [
        Box(patch.box.frame, *(tuple((start + patch.box.start + end).tolist()) for end in (0, 1)))
        for patch, found in patches.places((1, 1, 1), _MOST_TILES)
        for start in found
    ]
    tiles = (
        tile
        for at in starts
        for block in boxes_over(at, masked.grid.cuts)
        for tile in predictor.tiles(block)
        if tile.meets(at)
    )
    return sorted(set(tiles))
