"""The part of a model that turns stored pixels into what is clustered."""

from functools import reduce
from typing import Self, TypeVar

from pydantic import Field, model_validator

from ..core.frozen import Frozen
from ..tiling.grid import Extent, add, widest
from ..tiling.masked_image import MaskedImage, RelativeSpacing, halo_of
from .bias_field import EVEN, BiasField
from .filters import blur_halo
from .intensity import Intensity
from .sampling.patch_batch import PatchBatch, is_planar
from .sampling.patch_sample import PatchSample
from .steps.base import AnyStep, Step
from .steps.flat_field import FlatField
from .steps.projection import Projection
from .tile import FeatureTile

SomeStep = TypeVar("SomeStep", bound=Step)
MOST_SMOOTHING = 16
_MOST_STEPS = 16


class FeatureExtractor(Frozen):
    """Scale the channels, and take the `steps` in order. A tile then has its features both raw and smoothed."""

    intensity: Intensity
    steps: tuple[AnyStep, ...] = Field((), max_length=_MOST_STEPS)
    smoothing: float = Field(0.0, ge=0, le=MOST_SMOOTHING)

    @model_validator(mode="after")
    def _steps_fit_together(self) -> Self:
        _ = self.n_features
        return self

    @property
    def channels(self) -> int:
        return len(self.intensity.low)

    @property
    def n_features(self) -> int:
        return reduce(lambda count, step: step.outputs(count), self.steps, self.channels)

    @property
    def is_pointwise(self) -> bool:
        return all(step.is_pointwise for step in self.steps)

    @property
    def is_costly(self) -> bool:
        return any(step.is_costly for step in self.steps)

    def bytes_for(self, pixels: int) -> int:
        """What the features of so many pixels take, as float32."""
        return 4 * self.n_features * pixels

    def find(self, kind: type[SomeStep]) -> SomeStep | None:
        return next((step for step in self.steps if isinstance(step, kind)), None)

    def then(self, *steps: Step) -> "FeatureExtractor":
        return self.replace(steps=(*self.steps, *steps))

    def plain(self, smoothing: float) -> "FeatureExtractor":
        """The scaled and flat-field corrected channels alone."""
        return self.replace(steps=[step for step in self.steps if isinstance(step, FlatField)], smoothing=smoothing)

    def halo(self, spacing: RelativeSpacing) -> Extent:
        """What a tile's smoothed features need around them."""
        return add(blur_halo(self.smoothing, spacing), *(step.halo(spacing) for step in self.steps))

    def sample_halo(self, spacing: RelativeSpacing) -> Extent:
        """The same, but at least the next pixel, which a sample compares each with."""
        return widest(self.halo(spacing), halo_of(1, spacing))

    def tile(
        self, batch: PatchBatch, bias_field: BiasField = EVEN, image: MaskedImage | PatchSample | None = None
    ) -> FeatureTile:
        steps, matrix = self.steps, None
        if steps and isinstance(first := steps[0], Projection) and self.channels > 3 and not is_planar(batch.pixels):
            steps, matrix = steps[1:], first.matrix  # in one pass with the unpacking
        tile = FeatureTile(batch, *self.intensity.unpacked(batch, matrix), self.smoothing, bias_field, image=image)
        for step in steps:
            tile = step.apply(tile)
        return tile
