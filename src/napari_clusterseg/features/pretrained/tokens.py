"""The tokens of a window: its pixels as a colour picture, put through the network once, and kept."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from ...core.frozen import Frozen, Matrix, Vector
from ...core.job import Job
from ...core.memo import Memo
from ...tiling.masked_image import Patch
from . import network
from .weights import NAME_PATTERN
from .windows import Window

MOST_BYTES = 2**29
FINEST, COARSEST = 2.0, 256.0  # pixels to a token
_BLANK = 0.5  # what the network is shown in place of masked pixels

# Keyed by the pixels themselves, so a fit, the labelling and a worker of a cluster all find them without being told.
TOKENS = Memo[np.ndarray](MOST_BYTES, lambda tokens: tokens.nbytes)
_turn = threading.Lock()  # one pass already takes every core, or the GPU
_job: ContextVar[Job | None] = ContextVar("job", default=None)


@contextmanager
def answering_to(job: Job) -> Iterator[None]:
    """Let `job` follow and cancel the passes that this thread makes, which may be many for one tile."""
    before = _job.set(job)
    try:
        yield
    finally:
        _job.reset(before)


def current_job() -> Job:
    return _job.get() or Job()


class Backbone(Frozen):
    """A network, and how it is shown an image.

    Channels go from 0 at `low` to 1 at `high`, and `colours` makes red, green and blue of them and of a last 1.
    """

    name: str = Field(pattern=NAME_PATTERN)
    sha256: str
    scale: float = Field(ge=FINEST, le=COARSEST)
    low: Vector
    high: Vector
    colours: Matrix

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if len(self.low) != len(self.high) or self.colours.shape != (3, len(self.low) + 1):
            raise ValueError("the colours that it shows its network do not fit its channels")
        return self

    def tokens(self, window: Window) -> np.ndarray:
        """As (row, column, feature)."""
        patch, edges = window.read()
        key = self._key(window, patch, edges)
        if (found := TOKENS.find(key)) is not None:
            return found
        with _turn:
            current_job().check()
            return TOKENS.get(key, lambda: self._forward(window, patch, edges))

    def key(self, window: Window) -> bytes:
        """The same for two windows only if their tokens are."""
        return self._key(window, *window.read())

    def _key(self, window: Window, patch: Patch, edges: tuple[float, ...]) -> bytes:
        layout = patch.pixels.shape, patch.pixels.dtype.str, edges, len(window.rows), len(window.columns)
        digest = hashlib.sha256(f"{self.model_dump_json()}{layout}".encode())
        digest.update(np.ascontiguousarray(patch.pixels).data)
        if patch.mask is not None and not patch.mask.all():
            digest.update(np.packbits(patch.mask).tobytes())
        return digest.digest()

    def _forward(self, window: Window, patch: Patch, edges: tuple[float, float, float, float]) -> np.ndarray:
        from PIL import Image

        net = network.loaded(self.name, self.sha256, network.device())
        size = len(window.columns) * net.stride, len(window.rows) * net.stride
        planes = [Image.fromarray(plane).resize(size, Image.Resampling.BICUBIC, edges) for plane in self.picture(patch)]
        return net.tokens(np.stack([np.asarray(plane) for plane in planes]))

    def picture(self, patch: Patch) -> np.ndarray:
        """A patch of one plane, as (red green blue, y, x) from 0 to 1."""
        pixels = patch.pixels[0]
        valid = np.isfinite(pixels).all(axis=-1) & (True if patch.mask is None else patch.mask[0])
        spans = np.where(self.high > self.low, self.high - self.low, 1)
        channels = np.nan_to_num((pixels.clip(self.low, self.high) - self.low) / spans)
        colours = np.einsum("yxc,kc->kyx", channels, self.colours[:, :-1]) + self.colours[:, -1, None, None]
        return np.where(valid, colours.clip(0, 1), _BLANK).astype(np.float32, order="C")
