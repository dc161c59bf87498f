"""What a method is fitted on."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.cached import cached_property
from ..extractor import FeatureExtractor
from ..sampling.pixel_sample import PixelSample
from ..sampling.sampler import Sampler
from ..steps.base import Step
from ..steps.projection import Projection


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Images, the features chosen for them, and a sample of those features.

    `notes` say what was chosen. `is_only_shading` is set where flat-field correction leaves nothing but noise.
    """

    sampler: Sampler
    extractor: FeatureExtractor
    notes: tuple[str, ...] = ()
    is_only_shading: bool = False

    @cached_property
    def sample(self) -> PixelSample:
        return self.sampler.sample(self.extractor)

    def then(self, *steps: Step, note: str = "") -> "TrainingData":
        return self.with_extractor(self.extractor.then(*steps), note)

    def with_extractor(self, extractor: FeatureExtractor, note: str = "") -> "TrainingData":
        return replace(self, extractor=extractor, notes=(*self.notes, note) if note else self.notes)

    def projected(self, matrix: np.ndarray) -> "TrainingData":
        """The same as `then(Projection(...))`, but from the sample that has been taken."""
        data = self.then(Projection(matrix=matrix))
        vars(data)["sample"] = self.sample.projected(matrix)
        return data
