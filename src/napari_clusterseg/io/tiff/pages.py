"""A level of a TIFF series as an array that decodes only the tiles or strips that are asked for."""

import math
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import tifffile

from ...core.cached import cached_property
from ...core.lazy import LazyArray


@dataclass(frozen=True)
class TiffSource:
    """How to open a TIFF so that tifffile finds the right series."""

    path: Path
    omexml: str | None = None  # from a companion file
    by_page: bool = False  # ignore what each page says of its own shape

    def open(self) -> tifffile.TiffFile:
        return tifffile.TiffFile(self.path, omexml=self.omexml, **({"is_shaped": False} if self.by_page else {}))


@dataclass(eq=False)
class TiffLevel(LazyArray):
    """Unlike tifffile's Zarr store, it can be sent to a worker, and decodes on the thread that reads it."""

    source: TiffSource
    files: tuple[Path, ...]
    series: int
    level: int
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: tuple[int, ...]
    blank: int  # where a scanner left tiles out

    @classmethod
    def of(
        cls, source: TiffSource, files: tuple[Path, ...], tiff: tifffile.TiffFile, series: int, level: int
    ) -> "TiffLevel":
        found = tiff.series[series].levels[level]
        page = found.keyframe
        sides = {"Y": page.tilelength or page.rowsperstrip, "X": page.tilewidth or page.imagewidth}
        whole = found.axes[found.axes.index("X") :]
        chunks = (
            min(n, sides.get(code, n if code in whole else 1)) for code, n in zip(found.axes, found.shape, strict=True)
        )
        is_slide = found.kind in ("svs", "scn", "ndpi", "philips") and page.samplesperpixel == 3
        return cls(source, files, series, level, found.shape, found.dtype, tuple(chunks), 255 if is_slide else 0)

    @cached_property
    def _pages(self) -> tuple[list[tifffile.TiffPage], str]:
        with self.source.open() as tiff:
            found = tiff.series[self.series].levels[self.level]
            pages = list(found)
            for page in {id(page.keyframe): page.keyframe for page in pages}.values():
                _ = page.decode  # made on first use, which may need the file
            return pages, found.axes

    def read(self, box: tuple[slice, ...]) -> np.ndarray:
        pages, codes = self._pages
        key, rows = pages[0].keyframe, codes.index("Y")
        planes_per_page = math.prod(key.shaped[:2])  # colour samples stored apart, and depth
        out = np.empty([part.stop - part.start for part in box], self.dtype)
        for index in np.ndindex(out.shape[:rows]):
            place = [part.start + step for part, step in zip(box, index, strict=False)]
            page, plane = divmod(int(np.ravel_multi_index(place, self.shape[:rows])) if rows else 0, planes_per_page)
            self._read_plane(pages[page], plane, box[rows:], np.atleast_3d(out[index]))
        return out

    def _read_plane(self, page: tifffile.TiffPage, plane: int, box: tuple[slice, ...], out: np.ndarray) -> None:
        key, (rows, columns), samples = page.keyframe, box[:2], box[2] if len(box) > 2 else slice(None)
        if key.is_final and page.is_contiguous:
            dtype = self.dtype.newbyteorder(page.parent.byteorder)
            stored = np.memmap(page.parent.filehandle.path, dtype, "r", page.dataoffsets[0], key.shaped)
            out[:] = stored.reshape(-1, *key.shaped[2:])[plane, rows, columns, samples]
            return
        height, width = (key.tilelength, key.tilewidth) if key.is_tiled else (key.rowsperstrip, key.imagewidth)
        down, across = -(-key.imagelength // height), -(-key.imagewidth // width)
        tops = range(rows.start // height * height, rows.stop, height)
        lefts = range(columns.start // width * width, columns.stop, width)
        with Path(page.parent.filehandle.path).open("rb") as file:
            for top, left in product(tops, lefts):
                index = (plane * down + top // height) * across + left // width
                y, x = max(top, rows.start), max(left, columns.start)
                part = out[y - rows.start : top + height - rows.start, x - columns.start : left + width - columns.start]
                if not page.databytecounts[index]:
                    part[:] = self.blank
                    continue
                file.seek(page.dataoffsets[index])
                encoded = file.read(page.databytecounts[index])
                tile = key.decode(encoded, index, jpegtables=page.jpegtables, jpegheader=key.jpegheader)[0][0]
                part[:] = tile[y - top :, x - left :, samples][: part.shape[0], : part.shape[1]]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_pages"}


def can_read_in_parts(series: tifffile.TiffPageSeries) -> bool:
    page = series.keyframe
    in_rows = "YX" in series.axes and len(series.axes) - series.axes.index("X") <= 2
    plane = (page.imagelength, page.imagewidth)
    return (
        in_rows
        and series.shape[series.axes.index("Y") :][:2] == plane
        and page.tiledepth == 1
        and not series.is_truncated
        and not series.transform
    )
