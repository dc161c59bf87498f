"""An image as a model has to see it."""

import math
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from ..core.cached import cached_property
from .fill import RUN, Fill
from .grid import Box, Extent, Grid
from .masked_image import MaskedImage, Patch, RelativeSpacing


class Conversion(NamedTuple):
    """The model's channel c is the image's channel `order[c]`, times `gain[c]`, plus `offset[c]`."""

    order: tuple[int, ...]
    gain: tuple[float, ...]
    offset: tuple[float, ...]

    @classmethod
    def of(cls, order: tuple[int, ...], gain: float = 1.0) -> "Conversion":
        return cls(order, (gain,) * len(order), (0.0,) * len(order))

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        if self.order != tuple(range(pixels.shape[-1])):
            pixels = pixels[..., self.order]
        if self == Conversion.of(self.order):
            return pixels
        precision = np.result_type(pixels.dtype, np.float32)
        return pixels * np.array(self.gain, precision) + np.array(self.offset, precision)


@dataclass(frozen=True)
class Preparation:
    """`pixel_ratio` is the image's pixel over the model's. `by_plane` keeps the planes of a volume apart."""

    conversion: Conversion
    pixel_ratio: float = 1.0
    by_plane: bool = False
    fill: Fill | None = None

    @property
    def margin(self) -> Extent:
        """What must be read around a box, to tell its fill."""
        return (0, 0, 0) if self.fill is None else (0, RUN, RUN)

    def patch(self, patch: Patch) -> Patch:
        mask = patch.mask
        if self.fill is not None:
            is_data = ~self.fill.over(patch)
            mask = is_data if mask is None else mask & is_data
        return Patch(patch.box, self.conversion(patch.pixels), mask)

    def spacing(self, own: RelativeSpacing) -> RelativeSpacing:
        z, y, x = (round(length * self.pixel_ratio, 4) if length < math.inf else length for length in own)
        return math.inf if self.by_plane else z, y, x


@dataclass(frozen=True, eq=False, kw_only=True)
class PreparedImage(MaskedImage):
    """The pixels of `plain`, after a preparation."""

    plain: MaskedImage
    preparation: Preparation

    @classmethod
    def by(cls, preparation: Preparation, plain: MaskedImage) -> "PreparedImage":
        shared = {field.name: getattr(plain, field.name) for field in fields(MaskedImage) if field.init}
        return cls(**shared, plain=plain, preparation=preparation)

    @property
    def channels(self) -> int:
        return len(self.preparation.conversion.order)

    @cached_property
    def grid(self) -> Grid:
        return self.plain.grid

    @cached_property
    def relative_spacing(self) -> RelativeSpacing:
        return self.preparation.spacing(self.plain.relative_spacing)

    def read(self, box: Box) -> Patch:
        return self.preparation.patch(self.plain.read(box.grown(self.preparation.margin))).cut(
            box.clipped(self.whole())
        )

    def holding(self, box: Box) -> "PreparedImage":
        return PreparedImage.by(self.preparation, self.plain.holding(box.grown(self.preparation.margin)))
