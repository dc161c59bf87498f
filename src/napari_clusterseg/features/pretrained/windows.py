"""The overlapping windows through which a network sees a plane. They follow from its shape, and not from any tile."""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from ...core.cached import cached_property
from ...tiling.grid import Box
from ...tiling.masked_image import MaskedImage, Patch, RelativeSpacing

WIDEST, OVERLAP = 40, 6  # tokens; a wider window costs more for each token, and is unlike what networks learn on


@dataclass(frozen=True)
class TokenAxis:
    """`count` tokens, which exactly cover `length` pixels from `start`."""

    start: int
    length: int
    count: int

    @cached_property
    def spans(self) -> list[range]:
        """The tokens of each window."""
        windows = max(1, math.ceil((self.count - OVERLAP) / (WIDEST - OVERLAP)))
        side = math.ceil((self.count + (windows - 1) * OVERLAP) / windows)
        return [range(first, first + side) for first in np.linspace(0, self.count - side, windows).astype(int).tolist()]

    def spans_over(self, tokens: np.ndarray) -> list[range]:
        first, last = int(tokens.min()), int(tokens.max())
        return [span for span in self.spans if span.start <= last and span.stop > first]

    def edges(self, span: range) -> tuple[float, float]:
        """Where a window starts and stops, in pixels."""
        return self.start + span.start * self.length / self.count, self.start + span.stop * self.length / self.count

    def neighbours(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tokens on either side of each pixel, as (2, ...), and how far it lies towards the second."""
        place = ((pixels - self.start + 0.5) * (self.count / self.length) - 0.5).clip(0, self.count - 1)
        before = place.astype(np.int64)
        return np.stack([before, np.minimum(before + 1, self.count - 1)]), (place - before).astype(np.float32)


def taper(span: range) -> np.ndarray:
    """The weight of each token of a window, which falls towards its ends so that one window fades into the next."""
    inwards = np.arange(0.5, len(span), dtype=np.float32)
    return np.minimum(np.minimum(inwards, inwards[::-1]), OVERLAP)


@dataclass(frozen=True, eq=False)
class Scene:
    """All that a network may see: an image or, of one too large to sample whole, a patch."""

    source: MaskedImage | Patch
    rows: TokenAxis
    columns: TokenAxis

    @classmethod
    def of(cls, source: MaskedImage | Patch, spacing: RelativeSpacing, scale: float) -> "Scene":
        box = _bounds(source)
        rows, columns = (
            TokenAxis(start, length, 1 if math.isinf(step) else max(1, round(length * step / scale)))
            for start, length, step in zip(box.start[1:], box.shape[1:], spacing[1:], strict=True)
        )
        return cls(source, rows, columns)

    @property
    def bounds(self) -> Box:
        return _bounds(self.source)

    def windows(self) -> list["Window"]:
        box = self.bounds
        planes = range(box.start[0], box.stop[0])
        return [Window(self, box.frame, *place) for place in product(planes, self.rows.spans, self.columns.spans)]


def _bounds(source: MaskedImage | Patch) -> Box:
    return source.box if isinstance(source, Patch) else source.whole()


class Window(NamedTuple):
    scene: Scene
    frame: int
    plane: int
    rows: range
    columns: range

    def meets(self, other: "Window") -> bool:
        is_same_plane = (self.scene, self.frame, self.plane) == (other.scene, other.frame, other.plane)
        return is_same_plane and bool(self.shared_with(other).any())

    def shared_with(self, other: "Window") -> np.ndarray:
        """Which of its tokens another window of the same plane has too."""
        return np.outer(np.isin(self.rows, other.rows), np.isin(self.columns, other.columns))

    def read(self) -> tuple[Patch, tuple[float, float, float, float]]:
        """The pixels under the window, and its left, top, right and bottom edges among them."""
        scene, source = self.scene, self.scene.source
        (top, bottom), (left, right) = scene.rows.edges(self.rows), scene.columns.edges(self.columns)
        start, stop = (self.plane, int(top), int(left)), (self.plane + 1, math.ceil(bottom), math.ceil(right))
        box = Box(self.frame, start, stop).clipped(scene.bounds)
        patch = source.cut(box) if isinstance(source, Patch) else source.read(box)
        return patch, (left - start[2], top - start[1], right - start[2], bottom - start[1])
