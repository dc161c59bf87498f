"""The features under a user's seeds."""

from typing import NamedTuple

import numpy as np

from ..core.grid import Box
from ..core.scene import Scene
from ..core.seeds import PlacedSeeds
from ..features.space import Space
from ..features.study import Study
from ..features.windows import Windows

_MOST_IN_A_CLASS = 120  # an even choice of a scribble's pixels says as much as all of them
_PIXELS_AT_ONCE = 2**18
_NEIGHBOURHOOD = 128  # seeds this close together in a lazy image share one read


class Seeding(NamedTuple):
    scene: Scene
    seeds: PlacedSeeds
    survey: int = 0  # which of a study's images this is


class SeedFeatures(NamedTuple):
    values: np.ndarray  # (seed, feature)
    numbers: np.ndarray
    where: np.ndarray


def seed_features(space: Space, study: Study, seedings: list[Seeding]) -> SeedFeatures:
    """The smoothed features at the seeds. Those on masked pixels are left out, with a note."""
    parts, masked = [], 0
    for scene, seeds, survey in seedings:
        for group in _groups(_thinned(seeds), scene, space):
            study.job.check()
            starts = group.where[:, 1:]
            box = Box(int(group.where[0, 0]), tuple(starts.min(axis=0)), tuple(starts.max(axis=0) + 1))
            halo = space.reach(scene.steps)
            patch = scene.read(box.grown(halo) if scene.lazy else scene.whole(box.frame))
            windows = Windows.at([(patch, starts - patch.box.start)], (1, 1, 1), halo, scene.shape, scene.steps)
            tile = space.tile(windows, study.lightings[survey])
            valid = np.full(len(starts), True) if tile.valid is None else windows.core(tile.valid).ravel()
            masked += int((~valid).sum())
            parts.append(
                (windows.core(tile.smooth).reshape(-1, len(starts)).T[valid], group.numbers[valid], group.where[valid])
            )
    found = SeedFeatures(*map(np.concatenate, zip(*parts, strict=True)))
    if not len(found.numbers):
        raise ValueError("Every seed lies on a pixel that is masked out or not finite.")
    if masked:
        study.job.note(f"{masked} of the seeds lay on masked pixels and had no effect.")
    order = np.lexsort(found.where.T[::-1])  # so that the order of the clicks plays no part
    return SeedFeatures(*(part[order] for part in found))


def _thinned(seeds: PlacedSeeds) -> PlacedSeeds:
    seeds = seeds.only(np.lexsort(seeds.where.T[::-1]))
    members = (np.flatnonzero(seeds.numbers == number) for number in np.unique(seeds.numbers))
    return seeds.only(np.concatenate([index[:: -(-len(index) // _MOST_IN_A_CLASS)] for index in members]))


def _groups(seeds: PlacedSeeds, scene: Scene, space: Space) -> list[PlacedSeeds]:
    keys = seeds.where // (1, *[_NEIGHBOURHOOD] * 3) if scene.lazy else seeds.where[:, :1]
    group = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    most = max(1, _PIXELS_AT_ONCE // int(np.prod(2 * np.array(space.reach(scene.steps)) + 1)))
    members = (np.flatnonzero(group == number) for number in range(group.max() + 1))
    return [seeds.only(index[start : start + most]) for index in members for start in range(0, len(index), most)]
