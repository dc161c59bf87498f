"""The features of a batch of patches."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..core.cached import cached_property
from ..tiling.grid import Extent, inner
from ..tiling.masked_image import MaskedImage
from .bias_field import EVEN, BiasField
from .filters import blur
from .sampling.patch_batch import PatchBatch
from .sampling.patch_sample import PatchSample


@dataclass(eq=False)
class FeatureTile:
    """`features` is (feature, pixel), with the batch's pixels flattened. `valid` is None where every pixel is."""

    batch: PatchBatch
    features: np.ndarray
    valid: np.ndarray | None
    smoothing: float = 0.0
    bias_field: BiasField = EVEN
    memory: dict[str, np.ndarray] = field(default_factory=dict)  # costly results, kept for a recut
    image: MaskedImage | PatchSample | None = None  # that the batch was cut from, for a step that looks past any halo

    @cached_property
    def smooth(self) -> np.ndarray:
        return blur(self.features, self.smoothing, self.batch, self.valid)

    def with_features(self, features: np.ndarray) -> "FeatureTile":
        return replace(self, features=features)

    def cropped(self, rim: Extent) -> "FeatureTile":
        """With `rim` cut from its halo, and with no features yet."""
        valid = self.valid
        if valid is not None:
            valid = valid.reshape(self.batch.dims)[inner(self.batch.dims[1:], rim)].ravel()
        return replace(self, batch=self.batch.cropped(rim), features=self.features[:0], valid=valid)

    def masked(self, values: np.ndarray) -> np.ndarray:
        """`values` with 0 at the pixels that are not valid."""
        return values if self.valid is None else values * self.valid

    def present(self) -> np.ndarray:
        """True for the valid pixels of the image itself, not of its mirror image."""
        return self.masked(self.batch.in_image())
