"""Samples of the features of one or more images."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...tiling.grid import Extent
from ..bias_field import EVEN, BiasField
from ..extractor import FeatureExtractor
from ..steps.texture import Texture
from ..tile import FeatureTile
from .patch_batch import PatchBatch
from .patch_sample import PatchSample
from .pixel_sample import PixelSample

POINTS = 8192
_PLANE_PIXELS, _VOLUME_PIXELS = 2**17, 2**18  # that the points are drawn from, halos included
_FOR_WIDE_HALOS = 3  # times as many
_FULL_CHANNELS, _LEAST_SHARE = 3, 0.25  # an image with more channels gets a smaller sample, down to this share


@dataclass(frozen=True, eq=False)
class Sampler:
    """Patches of each image, with its bias field. `effort` is how many times the usual sample to take."""

    images: Sequence[PatchSample]
    bias_fields: Sequence[BiasField]
    effort: float = 1
    _batches: dict[tuple[PatchSample, Extent, float], PatchBatch] = field(default_factory=dict)

    @classmethod
    def of(cls, images: Sequence[PatchSample], effort: float = 1) -> "Sampler":
        return cls(images, [EVEN] * len(images), effort)

    @property
    def is_3d(self) -> bool:
        return self.images[0].is_3d

    def with_bias_fields(self, bias_fields: Sequence[BiasField]) -> "Sampler":
        return replace(self, bias_fields=bias_fields)

    def smoothing(self, sigma: float) -> float:
        """A blur of `sigma` in a plane. A volume needs half, as it has more neighbours to average."""
        return sigma / 2 if self.is_3d else sigma

    def share(self, extractor: FeatureExtractor) -> float:
        return self.effort * max(_LEAST_SHARE, min(1, _FULL_CHANNELS / extractor.channels))

    def batches(self, extractor: FeatureExtractor) -> list[PatchBatch]:
        """Small patches of each image, with the halo that `extractor` needs."""
        pixels = (_VOLUME_PIXELS if self.is_3d else _PLANE_PIXELS) * self.share(extractor) / len(self.images)
        if not extractor.is_pointwise:
            pixels *= _FOR_WIDE_HALOS
        keys = [(image, extractor.sample_halo(image.relative_spacing), pixels) for image in self.images]
        for image, halo, _ in keys:
            if (image, halo, pixels) not in self._batches:
                self._batches[image, halo, pixels] = image.batch(halo, pixels)
        return [self._batches[key] for key in keys]

    def tiles(self, extractor: FeatureExtractor) -> list[FeatureTile]:
        return list(map(extractor.tile, self.batches(extractor), self.bias_fields, self.images))

    def sample(self, extractor: FeatureExtractor) -> PixelSample:
        return PixelSample.of(self.tiles(extractor), self.share(extractor) * POINTS, bool(extractor.find(Texture)))
