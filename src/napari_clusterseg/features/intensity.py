"""From stored pixels to float32 channels of about 0 to 1."""

from typing import Self

import numpy as np
from pydantic import model_validator

from ..core.frozen import Frozen, Vector
from ..kernels.memory import aligned
from ..kernels.pixels import unpack
from .sampling.patch_batch import PatchBatch, is_planar


class Intensity(Frozen):
    """Each channel is clipped to low..high, and becomes (value − zero) × gain."""

    low: Vector
    high: Vector
    zero: Vector
    gain: Vector

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        if not len(self.low) == len(self.high) == len(self.zero) == len(self.gain):
            raise ValueError("the ranges of its channels do not fit together")
        return self

    def unpacked(self, batch: PatchBatch, matrix: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray | None]:
        """The channels as (channel, pixel), mixed by any `matrix`, and which pixels are valid, or None if all are."""
        pixels, channels = batch.pixels, len(self.low)
        features = aligned((channels if matrix is None else len(matrix), batch.size))
        scaling = np.array([self.low, self.high, self.zero, self.gain]).T
        if is_planar(pixels):
            finite = [unpack(pixels[..., c].ravel(), scaling[c : c + 1], features[c : c + 1]) for c in range(channels)]
        else:
            finite = [unpack(pixels.ravel(), scaling, features, matrix)]
        valid = None if batch.mask is None or batch.mask.all() else batch.mask.ravel()
        if not all(finite):
            usable = np.isfinite(pixels).all(axis=-1).ravel()
            valid = usable if valid is None else valid & usable
        return features, valid
