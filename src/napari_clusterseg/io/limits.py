"""Refuse a file by its header, before any memory is spent on it."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

MAX_LOADED_BYTES = 32 * 2**30
_ALWAYS_PLAUSIBLE = 2**28
_BEST_COMPRESSION = 50_000  # beyond what any codec reaches on a blank image


def check_claim(
    files: Sequence[Path],
    shape: Sequence[int],
    dtype: DTypeLike,
    *,
    loaded: bool = True,
    ratio: int = _BEST_COMPRESSION,
) -> None:
    """`ratio` is the most that the format could have compressed the pixels."""
    claimed = math.prod(map(int, shape)) * np.dtype(dtype).itemsize
    if claimed > max(_ALWAYS_PLAUSIBLE, ratio * sum(file.stat().st_size for file in files)):
        raise ValueError(f"its header claims {claimed / 1e9:,.1f} GB of pixels, more than the file can hold")
    if loaded and claimed > MAX_LOADED_BYTES:
        raise ValueError(
            f"it holds {claimed / 1e9:,.0f} GB, and this format is read whole, up to {MAX_LOADED_BYTES >> 30} GB. "
            "Convert it to OME-Zarr or a tiled TIFF"
        )
