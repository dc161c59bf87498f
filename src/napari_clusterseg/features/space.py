"""The feature space: the part of a model that turns stored pixels into what is clustered."""

from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.cached import cached_property
from ..core.frozen import Frozen, Matrix, Vector
from ..kernels.memory import aligned
from ..kernels.pixels import compress, unpack
from ..tiling.grid import Extent, add
from ..tiling.masked_image import RelativeSpacing, halo_of
from . import scales
from .colour import CONVERSIONS, amounts, mixed
from .lighting import EVEN, BiasField
from .windows import PatchBatch, is_planar


@dataclass(eq=False)
class FeatureTile:
    """Features of some windows, flattened. `valid` is None where every pixel is."""

    windows: PatchBatch
    planes: np.ndarray
    valid: np.ndarray | None
    smoothing: float
    memory: dict[str, np.ndarray] = field(default_factory=dict)  # costly steps, kept for a recut

    @cached_property
    def smooth(self) -> np.ndarray:
        return scales.blur(self.planes, self.smoothing, self.windows, self.valid)

    def masked(self, labels: np.ndarray) -> np.ndarray:
        return labels if self.valid is None else labels * self.valid

    def present(self) -> np.ndarray:
        """True for the valid pixels of the image itself, not of its mirror image."""
        return self.masked(self.windows.in_image())


class FeatureExtractor(Frozen):
    """Steps, in the order of the fields. No step but shading and bleaching looks at a new image as a whole."""

    low: Vector  # each channel is clipped to low..high, and becomes (value - zero) × gain
    high: Vector
    zero: Vector
    gain: Vector
    levels: tuple[Vector, ...] | None = None  # in place of that: the rank of each channel's nearest level
    shading: bool = False
    bleaching: bool = False
    colour: Literal["channels", "cone", "density", "luv", "hsv"] = "channels"
    stains: Matrix | None = None  # in place of that: from optical density and 1 to each stain
    knees: Matrix | None = None  # a row of (floor, knee) for each channel; a knee of 0 leaves it straight
    mix: Matrix | None = None
    pattern: Literal["none", "texture", "dark lines", "bright lines", "scales"] = "none"
    metric: Matrix | None = None
    smoothing: float = Field(0.0, ge=0, le=16)

    @model_validator(mode="after")
    def _steps_fit_together(self) -> Self:
        per_channel = (self.high, self.zero, self.gain, self.levels, self.knees)
        if (
            any(part is not None and len(part) != self.channels for part in per_channel)
            or (self.colour in ("cone", "luv", "hsv") and self.channels != 3)
            or (self.stains is not None and self.stains.shape != (self.channels, self.channels + 1))
            or (self.knees is not None and self.knees.shape[1] != 2)
            or (self.mix is not None and not len(self.mix) <= self.mix.shape[1] == self.channels)
            or (self.metric is not None and not len(self.metric) - 1 <= self.metric.shape[1] == self._pattern_planes)
        ):
            raise ValueError("the steps of its feature space do not fit together")
        return self

    @property
    def channels(self) -> int:
        return len(self.low)

    @property
    def _pattern_planes(self) -> int:
        planes = self.channels if self.mix is None else len(self.mix)
        return {"none": planes, "texture": 3, "scales": len(scales.bank_kinds(planes))}.get(self.pattern, 2)

    @property
    def features(self) -> int:
        return self._pattern_planes if self.metric is None else len(self.metric)

    def plain(self, smoothing: float) -> "FeatureExtractor":
        """The clipped and scaled channels alone, in which lighting is judged."""
        return FeatureExtractor(low=self.low, high=self.high, zero=self.zero, gain=self.gain, smoothing=smoothing)

    def reach(self, relative_spacing: RelativeSpacing) -> Extent:
        """The halo that a tile's smoothed features need."""
        smoothing = scales.blur_reach(self.smoothing, relative_spacing)
        if self.pattern == "none":
            return smoothing
        reaches = {"texture": scales.texture_reach, "scales": scales.bank_reach}
        return add(smoothing, reaches.get(self.pattern, scales.ridges_reach)(relative_spacing))

    def sample_reach(self, relative_spacing: RelativeSpacing) -> Extent:
        return tuple(map(max, self.reach(relative_spacing), halo_of(1, relative_spacing)))

    def tile(self, windows: PatchBatch, lighting: BiasField = EVEN) -> FeatureTile:
        planes, valid = self._unpacked(windows)
        if lighting is not EVEN:
            planes /= lighting.over(windows)
        planes = CONVERSIONS[self.colour](planes) if self.stains is None else amounts(planes, self.stains)
        if self.knees is not None:
            compress(planes, self.knees)
        if self.mix is not None:
            planes = mixed(planes, self.mix)
        planes = self._patterned(planes, windows, valid)
        if self.metric is not None:
            planes = mixed(planes, self.metric)
        return FeatureTile(windows, planes, valid, self.smoothing)

    def _unpacked(self, windows: PatchBatch) -> tuple[np.ndarray, np.ndarray | None]:
        pixels = windows.pixels
        planes = aligned((self.channels, windows.size))
        scaling = np.array([self.low, self.high, self.zero, self.gain]).T.copy()
        if is_planar(pixels):
            parts = [(pixels[..., c], scaling[c : c + 1], planes[c : c + 1]) for c in range(self.channels)]
        else:
            parts = [(pixels, scaling, planes)]
        finite = [unpack(part.ravel(), *rest) for part, *rest in parts]
        valid = None if windows.mask is None or windows.mask.all() else windows.mask.ravel()
        if not all(finite):
            usable = np.isfinite(pixels).all(axis=-1).ravel()
            valid = usable if valid is None else valid & usable
        for channel, levels in enumerate(self.levels or ()):
            planes[channel] = np.searchsorted((levels[1:] + levels[:-1]) / 2, pixels[..., channel]).ravel()
        return planes, valid

    def _patterned(self, planes: np.ndarray, windows: PatchBatch, valid: np.ndarray | None) -> np.ndarray:
        match self.pattern:
            case "none":
                return planes
            case "texture":
                return scales.texture(planes, windows, valid)
            case "scales":
                return scales.bank(planes, windows, valid)
        return scales.ridges(planes, windows, valid, 1.0 if self.pattern == "dark lines" else -1.0)
