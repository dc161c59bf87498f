"""A level of a TIFF as a Zarr array."""

from pathlib import Path
from typing import Any

import tifffile
import zarr
from zarr.storage import WrapperStore


class _WholeChunks(WrapperStore):
    """Newer Zarr asks for a range of an uncompressed chunk, which tifffile's store refuses."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        chunk = await super().get(key, prototype)
        return chunk if chunk is None or byte_range is None else chunk[byte_range.start : byte_range.end]


def open_level(path: Path, level: int) -> Any:
    return zarr.open(_WholeChunks(tifffile.imread(path, aszarr=True, level=level)), mode="r")
