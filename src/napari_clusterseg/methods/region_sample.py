"""The regions of a sample of the image, gathered into a few hundred leaves that a method groups into classes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..classify.nearest_centre import NearestCentre, numbers_by_brightness
from ..classify.regions import RegionClassifier
from ..clustering.points import WeightedPoints, nearest
from ..core.cached import cached_property
from ..core.job import Job
from ..features.choosing.class_count import is_piecewise_flat
from ..features.choosing.training_data import TrainingData
from ..features.mean_shift import MeanShiftFilter, PreSegmentation
from ..features.region_descriptor import RegionDescriptor, touching
from ..features.steps.ridges import Ridges
from ..features.steps.stain_unmixing import StainUnmixing
from ..tiling.components import sums_by
from ..tiling.grid import tile_halo, widest
from ..tiling.threads import parallel_map
from .centre_fitting import histogram

_PIXELS = {False: 2**18 + 2**15, True: 2**20}  # of a plane and of a volume
_MOST_SHARES = 4  # times that, of all the images together
_SIDES = {False: 64, True: 24}
_CODES, _CODE_ROUNDS = 16, 8
_ENERGY_FLOOR = 0.05  # of the mean energy
_MOST_REGIONS = 3000  # that the leaves are placed by
_LEAST_NOISE = 1e-6  # of the features' variance


class Description(NamedTuple):
    """How much of a region's description is its mean, its histogram and its energies, and its rounds of context.

    In grouping, a leaf weighs its size to the `power`. Under 1, rare kinds of region have more say.
    """

    mean: float = 1.0
    histogram: float = 0.0
    energy: float = 0.0
    context: int = 0
    power: float = 1.0


BY_MEAN = Description(power=0.5)


def suited(description: Description, data: TrainingData, differ_by: str) -> Description:
    """The mean alone, where a region's other contents and its surroundings could only blur what that says.

    That is so of thin lines, unmixed stains, time courses and plain levels, and of a volume, whose regions are tiny.
    A network has described the surroundings already.
    """
    is_plain = (
        data.sampler.is_3d
        or differ_by in ("time course", "appearance")
        or any(isinstance(step, Ridges | StainUnmixing) for step in data.extractor.steps)
    )
    return BY_MEAN if is_plain or is_piecewise_flat(data.sample) else description


@dataclass(frozen=True, eq=False)
class RegionSample:
    data: TrainingData
    filter: MeanShiftFilter
    descriptor: RegionDescriptor
    found: list[PreSegmentation]
    leaves: WeightedPoints
    members: list[np.ndarray]  # for each tile, the leaf of each region

    @classmethod
    def of(
        cls, data: TrainingData, mean_shift: MeanShiftFilter, description: Description, most: int, job: Job
    ) -> "RegionSample":
        codes = (
            histogram(data.sample).sqrt_weighted().quantised(_CODES, _CODE_ROUNDS) if description.histogram else None
        )
        descriptor = RegionDescriptor(codes=codes, energy_floors=np.zeros(3) if description.energy else None)
        found = _pre_segmentations(data, mean_shift, descriptor, job)
        tables = list(map(descriptor.table, found))
        sizes, means, histograms, energies = (np.concatenate(parts, axis=-1) for parts in zip(*tables, strict=True))
        if not len(sizes):  # the mask passes between the pixels of the half grid
            return cls.of(data, mean_shift.replace(on_half_grid=False), description, most, job)
        floors = _ENERGY_FLOOR * np.average(energies, 1, sizes) + 1e-12 if description.energy else None
        descriptor = RegionDescriptor(
            mean_weight=description.mean / _deviation(means, sizes),
            codes=codes,
            histogram_weight=description.histogram / _deviation(histograms, sizes),
            energy_floors=floors,
            energy_weight=0
            if floors is None
            else description.energy / _deviation(np.log(energies + floors[:, None]), sizes),
            context=description.context,
        )
        regions = WeightedPoints.of(np.hstack(list(map(descriptor.describe, tables, found))), sizes)
        step = regions.count // _MOST_REGIONS + 1
        centres = WeightedPoints.of(regions.features[:, ::step], sizes[::step]).quantised(most)
        members = np.unique(nearest(regions.features, centres), return_inverse=True)[1]
        leaves = regions.grouped(members, len(centres))
        starts = np.cumsum([len(table.sizes) for table in tables])[:-1]
        return cls(
            data,
            mean_shift,
            descriptor,
            found,
            WeightedPoints(leaves.features, leaves.weights**description.power),
            np.split(members, starts),
        )

    @property
    def is_by_mean(self) -> bool:
        return self.descriptor.width(0) == 0

    def contacts(self) -> np.ndarray:
        """The length of the borders between each two leaves, and between the regions within each."""
        count, lengths = self.leaves.count, np.zeros(self.leaves.count**2)
        for found, members in zip(self.found, self.members, strict=True):
            first, second = members.take(touching(found))
            lengths += np.bincount(first * count + second, minlength=count**2)
        return lengths.reshape(count, count) + lengths.reshape(count, count).T

    @cached_property
    def _sums(self) -> np.ndarray:
        """For each leaf: its summed features, squared lengths and brightness, and its count of pixels."""
        intensity = self.data.extractor.intensity
        sums = np.zeros((self.leaves.count + 1, len(self.found[0].tile.features) + 3))
        for found, members in zip(self.found, self.members, strict=True):
            features = found.tile.features
            ranges = enumerate(zip(intensity.low, intensity.high, strict=True))
            stored = (found.tile.batch.pixels[..., c].ravel().clip(low, high) - low for c, (low, high) in ranges)
            brightness = features[0] if self.data.sample.is_texture else sum(stored, np.zeros(features.shape[1]))
            planes = np.concatenate([features, np.einsum("fp,fp->p", features, features)[None], brightness[None]])
            leaves = np.append(0, members + 1).astype(np.int32).take(found.regions)
            part = sums_by(leaves, planes)
            sums[: len(part)] += part
        return sums[1:]

    def places(self, leaves: np.ndarray) -> np.ndarray:
        """The (frame, z, y, x) of a pixel of each of these leaves, in the first image."""
        found, members = self.found[0], self.members[0]
        inside = np.flatnonzero(
            by_pixel := found.enlarged(np.append(0, members + 1).take(found.regions)) * found.full.present()
        )
        present, first = np.unique(by_pixel[inside] - 1, return_index=True)
        return found.full.batch.locate(inside[first[np.isin(present, leaves)]])

    def classifier(self, classes: np.ndarray, **shown: np.ndarray) -> RegionClassifier:
        """From the class of each leaf, counted from 0. Classes are numbered from dark to bright."""
        classes = np.unique(classes, return_inverse=True)[1]
        sums = np.zeros((classes.max() + 1, self._sums.shape[1]))
        np.add.at(sums, classes, self._sums)
        sizes = np.maximum(sums[:, -1], 1)
        numbers, centres = numbers_by_brightness(sizes, sums[:, -2]), sums[:, :-3] / sizes[:, None]
        scatter = max(sums[:, -3].sum() - sizes @ (centres**2).sum(axis=1), 0) / sizes.sum() / centres.shape[1]
        noise = scatter + _LEAST_NOISE * float(self.data.sample.variance.sum()) + 1e-20
        order = np.argsort(numbers)
        pixels = NearestCentre(centres=centres[order], owners=numbers[order], noise=noise)
        return RegionClassifier(
            filter=self.filter,
            descriptor=self.descriptor,
            prototypes=self.leaves.features.T,
            owners=numbers[classes],
            pixels=pixels,
            **shown,
        )


def _deviation(values: np.ndarray, weights: np.ndarray) -> float:
    """The root of the summed variance of the rows, or 1 where they have none."""
    centred = values - (values @ weights / weights.sum())[:, None]
    deviation = float(np.sqrt((centred**2).sum(axis=0) @ weights / weights.sum()))
    return deviation if deviation > 1e-6 else 1.0


def _pre_segmentations(
    data: TrainingData, mean_shift: MeanShiftFilter, descriptor: RegionDescriptor, job: Job
) -> list[PreSegmentation]:
    sampler = data.sampler

    def found_in(index: int) -> PreSegmentation:
        image, spacing = sampler.images[index], sampler.images[index].relative_spacing
        halo = tile_halo(data.extractor.halo(spacing), widest(mean_shift.halo(spacing), descriptor.halo(spacing)))
        batch = image.batch(
            halo, _PIXELS[image.is_3d] * min(1, _MOST_SHARES / len(sampler.images)), _SIDES[image.is_3d]
        )
        found = PreSegmentation(mean_shift, data.extractor.tile(batch, sampler.bias_fields[index], image))
        _ = found.regions
        return found

    return parallel_map(found_in, range(len(sampler.images)), job)
