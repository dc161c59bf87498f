"""The tokens of a window: its pixels as a colour picture, put through the network once, and kept."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from ...core.frozen import Frozen, Matrix, Vector
from ...core.job import Job
from ...core.memo import Memo
from ...tiling.masked_image import Patch
from . import network
from .position import position_axes
from .weights import NAME_PATTERN
from .windows import Window

MOST_BYTES = 2**29
_BLANK = 0.5  # what the network is shown in place of masked pixels


class Tokens(NamedTuple):
    """Of one window, by row and column; with the mean and the variance of the grey in each token's square."""

    features: np.ndarray
    means: np.ndarray
    variances: np.ndarray


# Keyed by the pixels themselves, so a fit, the labelling and a worker of a cluster all find them without being told.
TOKENS = Memo[Tokens](MOST_BYTES, lambda tokens: sum(part.nbytes for part in tokens))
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
    scale: float = Field(ge=2, le=64)  # pixels to a token
    low: Vector
    high: Vector
    colours: Matrix

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if len(self.low) != len(self.high) or self.colours.shape != (3, len(self.low) + 1):
            raise ValueError("the colours that it shows its network do not fit its channels")
        return self

    def tokens(self, window: Window) -> Tokens:
        patch, edges = window.read()
        key = self._key(window, patch, edges)
        if (found := TOKENS.find(key)) is not None:
            return found
        with _turn:
            current_job().check()
            return TOKENS.get(key, lambda: self._forward(window, patch, edges))

    def position_axes(self) -> np.ndarray:
        with _turn:
            return position_axes(network.loaded(self.name, self.sha256, network.device()))

    def key(self, window: Window) -> bytes:
        """The same for two windows only if their tokens are."""
        return self._key(window, *window.read())

    def _key(self, window: Window, patch: Patch, edges: tuple[float, ...]) -> bytes:
        layout = patch.pixels.shape, patch.pixels.dtype.str, edges, len(window.rows), len(window.columns)
        digest = hashlib.sha256(f"{self.model_dump_json()}{layout}{network.asked_device()}".encode())
        pixels = patch.pixels
        if patch.mask is not None and not patch.mask.all():
            pixels = np.where(patch.mask[..., None], pixels, 0)  # so that all empty windows share one pass
            digest.update(np.packbits(patch.mask).tobytes())
        digest.update(np.ascontiguousarray(pixels).data)
        return digest.digest()

    def _forward(self, window: Window, patch: Patch, edges: tuple[float, float, float, float]) -> Tokens:
        from PIL import Image

        net = network.loaded(self.name, self.sha256, network.device())
        size = len(window.columns) * net.stride, len(window.rows) * net.stride
        planes = map(Image.fromarray, self.picture(patch.pixels, patch.mask)[:, 0])
        picture = np.stack([np.asarray(plane.resize(size, Image.Resampling.BICUBIC, edges)) for plane in planes])
        squares = picture.mean(axis=0).reshape(len(window.rows), net.stride, -1, net.stride)
        return Tokens(net.tokens(picture), squares.mean(axis=(1, 3)), squares.var(axis=(1, 3)))

    def picture(self, pixels: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        """Pixels of (..., channel) as (red green blue, ...), from 0 to 1."""
        valid = np.isfinite(pixels).all(axis=-1) & (True if mask is None else mask)
        colours = np.multiply.outer(self.colours[:, -1], np.ones(valid.shape, np.float32))
        for channel, (low, high, colour) in enumerate(zip(self.low, self.high, self.colours.T, strict=False)):
            if high > low:
                values = (np.where(valid, pixels[..., channel], low).clip(low, high) - low) / (high - low)
                colours += np.multiply.outer(colour, values.astype(np.float32))
        return np.where(valid, colours.clip(0, 1), np.float32(_BLANK))
