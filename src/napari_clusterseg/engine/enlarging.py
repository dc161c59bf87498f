"""Outputs that were found at a working resolution, on the image's own grid."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..core.job import Job
from ..tiling.grid import Box, Extent
from ..tiling.masked_image import MaskedImage
from ..tiling.resolution import coarse_index
from .assembler import Parts, TileAssembler, assemble


@dataclass(frozen=True, eq=False, kw_only=True)
class EnlargingAssembler(TileAssembler):
    """Each pixel of `original` takes the outputs of the working pixel that it lies in."""

    original: MaskedImage

    @classmethod
    def around(cls, working: TileAssembler, original: MaskedImage) -> TileAssembler:
        """`working` itself, where its grid is the image's own."""
        return working if working.masked.shape == original.shape else cls(**_parts(working), original=original)

    @property
    def masked(self) -> MaskedImage:
        return self.original

    @property
    def working(self) -> TileAssembler:
        return TileAssembler(**_parts(self))

    def part(self, names: Sequence[str], box: Box, job: Job, step: Extent = (1, 1, 1)) -> tuple[Parts, MaskedImage]:
        spans = zip(box.start, box.stop, step, self.original.shape, self.predictor.masked.shape, strict=True)
        indices = [coarse_index(np.arange(a, b, stride), fine, coarse) for a, b, stride, fine, coarse in spans]
        covered = Box(box.frame, tuple(int(at[0]) for at in indices), tuple(int(at[-1]) + 1 for at in indices))
        parts = self.working.part(names, covered, job)[0]
        for axis in (-1, -2, -3):
            parts = {name: part.take(indices[axis] - indices[axis][0], axis) for name, part in parts.items()}
        if step == (1, 1, 1) and (mask := self._valid(box)) is not None:
            parts = {name: part if name == "shading" else part * mask for name, part in parts.items()}
        return parts, self.original

    def _valid(self, box: Box) -> np.ndarray | None:
        """The pixels themselves are read only where they can say more than the mask does."""
        image = self.original.image
        if image.dtype.kind != "f" and not image.alpha and not image.padding:
            return self.original.read_mask(box)
        _, pixels, mask = self.original.read(box)
        finite = np.isfinite(pixels).all(axis=-1)
        return finite if mask is None else finite & mask

    def _in_memory(self, names: Sequence[str], job: Job) -> Parts:
        masked, quiet = self.original, job.child(quiet=True)
        blocks = masked.grid.blocks()
        return assemble(
            lambda box: self.part(names, box, quiet)[0], blocks, masked.whole(), masked.frames, job, "Labelling"
        )


def _parts(assembler: TileAssembler) -> dict[str, Any]:
    return {field.name: getattr(assembler, field.name) for field in fields(TileAssembler)}
