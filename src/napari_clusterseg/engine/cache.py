"""What runs on one image can share."""

from dataclasses import dataclass, field

from ..core.job import Job
from ..features.survey import PatchSample
from ..tiling.masked_image import MaskedImage


@dataclass(eq=False)
class FitCache:
    """Keep one for as long as an image and its mask are unchanged, and a rerun skips what it can."""

    _patches: dict[bool, PatchSample] = field(default_factory=dict)

    def patches(self, masked: MaskedImage, job: Job, bleaching: bool) -> PatchSample:
        if not masked.lazy:
            return PatchSample.of(masked, job, bleaching)
        if bleaching not in self._patches:
            self._patches[bleaching] = PatchSample.of(masked, job, bleaching)
        return self._patches[bleaching]
