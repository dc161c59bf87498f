"""The features under a user's seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.job import Job
from ...tiling.grid import Box
from ...tiling.masked_image import MaskedImage
from ...tiling.placed_seeds import PlacedSeeds
from ..extractor import FeatureExtractor
from .patch_batch import PatchBatch
from .sampler import Sampler

_MOST_IN_A_CLASS = 120  # an even choice of a scribble's pixels says as much as all of them
_PIXELS_AT_ONCE = 2**18
_NEIGHBOURHOOD = 128  # seeds this close together in a lazy image share one read


class SeededImage(NamedTuple):
    masked: MaskedImage
    seeds: PlacedSeeds
    position: int = 0  # which of a sampler's images this is


class SeedFeatures(NamedTuple):
    values: np.ndarray  # (seed, feature)
    numbers: np.ndarray
    where: np.ndarray


def seed_features(
    extractor: FeatureExtractor, sampler: Sampler, seeded: Sequence[SeededImage], job: Job
) -> SeedFeatures:
    """The smoothed features at the seeds. Those on masked pixels are left out, with a note."""
    parts, on_mask = [], 0
    for masked, seeds, position in seeded:
        for group in _groups(_thinned(seeds), masked, extractor):
            job.check()
            starts = group.where[:, 1:]
            box = Box(int(group.where[0, 0]), tuple(starts.min(axis=0)), tuple(starts.max(axis=0) + 1))
            halo = extractor.halo(masked.relative_spacing)
            patch = masked.read(box.grown(halo) if masked.lazy else masked.whole(box.frame))
            batch = PatchBatch.at(
                [(patch, starts - patch.box.start)], (1, 1, 1), halo, masked.shape, masked.relative_spacing
            )
            tile = extractor.tile(batch, sampler.bias_fields[position])
            valid = np.full(len(starts), True) if tile.valid is None else batch.core(tile.valid).ravel()
            on_mask += int((~valid).sum())
            parts.append(
                (batch.core(tile.smooth).reshape(-1, len(starts)).T[valid], group.numbers[valid], group.where[valid])
            )
    found = SeedFeatures(*map(np.concatenate, zip(*parts, strict=True)))
    if not len(found.numbers):
        raise ValueError("Every seed lies on a pixel that is masked out or not finite.")
    if on_mask:
        job.note(f"{on_mask} of the seeds lay on masked pixels and had no effect.")
    order = np.lexsort(found.where.T[::-1])  # so that the order of the clicks plays no part
    return SeedFeatures(*(part[order] for part in found))


def _thinned(seeds: PlacedSeeds) -> PlacedSeeds:
    seeds = seeds.only(np.lexsort(seeds.where.T[::-1]))
    members = (np.flatnonzero(seeds.numbers == number) for number in np.unique(seeds.numbers))
    return seeds.only(np.concatenate([index[:: -(-len(index) // _MOST_IN_A_CLASS)] for index in members]))


def _groups(seeds: PlacedSeeds, masked: MaskedImage, extractor: FeatureExtractor) -> list[PlacedSeeds]:
    keys = seeds.where // (1, *[_NEIGHBOURHOOD] * 3) if masked.lazy else seeds.where[:, :1]
    group = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    most = max(1, _PIXELS_AT_ONCE // int(np.prod(2 * np.array(extractor.halo(masked.relative_spacing)) + 1)))
    members = (np.flatnonzero(group == number) for number in range(group.max() + 1))
    return [seeds.only(index[start : start + most]) for index in members for start in range(0, len(index), most)]
