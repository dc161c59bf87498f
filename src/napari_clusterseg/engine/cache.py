"""What runs on one image can share."""

from dataclasses import dataclass, field

import numpy as np

from ..core.job import Job
from ..features.pretrained.views import views_of
from ..features.sampling.patch_sample import PatchSample
from ..features.tile_cache import TileCache
from ..features.time_course import as_one_frame, temporal_components
from ..tiling.masked_image import MaskedImage
from ..tiling.prepared_image import PreparedImage
from ..tiling.resolution import coarsened


@dataclass(eq=False)
class FitCache:
    """Keep one for as long as an image and its mask are unchanged, and a rerun skips what it can."""

    tiles: TileCache = field(default_factory=TileCache)
    _coarse: dict[tuple[float, int], MaskedImage] = field(default_factory=dict)
    _one_frame: dict[bytes | None, tuple[MaskedImage, np.ndarray]] = field(default_factory=dict)
    _patches: dict[tuple[object, ...], PatchSample] = field(default_factory=dict)
    _views: dict[tuple[object, ...], PatchSample] = field(default_factory=dict)

    def as_one_frame(
        self, masked: MaskedImage, components: np.ndarray | None, job: Job
    ) -> tuple[MaskedImage, np.ndarray]:
        """A time series by its time courses: along these `components`, or else its own."""
        if (own := self._one_frame.get(None)) and components is not None and np.array_equal(own[1], components):
            return own
        key = None if components is None else components.tobytes()
        if key not in self._one_frame:
            found = temporal_components(masked, job).astype(np.float32) if components is None else components
            self._one_frame, self._coarse, self._patches = {key: (as_one_frame(masked, found, job), found)}, {}, {}
        return self._one_frame[key]

    def at_pixel_size(self, masked: MaskedImage, pixel_size: float | None) -> MaskedImage:
        if pixel_size is None:
            return masked
        coarse = self._coarse.get((pixel_size, masked.frames)) or coarsened(masked, pixel_size)
        if coarse is not masked:
            self._coarse = {(pixel_size, masked.frames): coarse}
        return coarse

    def patches(self, masked: MaskedImage, job: Job, bleaching: bool, among: int = 1) -> PatchSample:
        key = masked.frames, masked.shape, masked.relative_spacing, bleaching, among
        patches = self._patches.get(key) or PatchSample.of(masked, job, bleaching, among)
        self._patches = {key: patches}
        return patches

    def views(
        self, masked: PreparedImage, sample: PatchSample, scale: float | None, job: Job, among: int
    ) -> PatchSample:
        key = *self._patches, masked.preparation, scale
        views = self._views.get(key) or views_of(masked, sample, scale, job, among)
        self._views = {key: views}
        return views
