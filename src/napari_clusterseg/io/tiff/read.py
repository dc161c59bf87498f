"""Find the images of a TIFF, or of a set of them, and read one."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

from ...core.image import Image
from ..axis_codes import Position, is_colour, positions, regrouped, with_rows
from ..calibration import calibration
from ..legend import with_legend
from ..limits import check_claim
from ..series import Series
from . import ome, vendors
from .pages import TiffLevel, TiffSource, can_read_in_parts
from .photometric import as_shown

_LAZY_FROM = 2**30  # bytes
_OPACITY = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)


def outline_of(path: Path) -> tuple[tuple[int, ...], str]:
    """The shape and the kind of pixel, from the header alone."""
    with tifffile.TiffFile(path) as tiff:
        return tiff.series[0].shape, str(tiff.series[0].dtype)


def series_in(path: Path) -> list[Series]:
    if path.suffix.lower() == ".ome":
        return _of_companion(path)
    with tifffile.TiffFile(path) as tiff:
        if not tiff.pages:
            raise ValueError("it holds no image, and may be truncated")
        companion = tiff.is_ome and ome.companion_of(tiff.ome_metadata)
        if companion and (path.parent / companion).is_file():
            return [series for series in _of_companion(path.parent / companion) if path in series.files]
        if not _was_written_by_page(tiff):
            return _series_of(TiffSource(path), tiff)
    with (source := TiffSource(path, by_page=True)).open() as tiff:
        return _series_of(source, tiff)


def _was_written_by_page(tiff: tifffile.TiffFile) -> bool:
    """Each call of tifffile's writer starts a series, also where a loop adds the planes of one stack."""
    kinds = {(series.kind, series.name, len(series), series.shape, series.dtype) for series in tiff.series}
    return len(tiff.series) > 1 and len(kinds) == 1 and kinds.pop()[:3] == ("shaped", "", 1)


def _of_companion(path: Path) -> list[Series]:
    if path.suffix.lower() == ".ome":
        xml = path.read_text("utf-8-sig")
    else:
        with tifffile.TiffFile(path) as tiff:
            xml = tiff.ome_metadata
    files = [file for image in ome.images_in(xml, path) for file in image.files]
    if not (first := path if path in files else next(filter(Path.is_file, files), None)):
        raise ValueError(
            f"the files that it describes are missing, such as {files[0].name}" if files else "it is empty"
        )
    with (source := TiffSource(first, xml)).open() as tiff:
        found = _series_of(source, tiff, whole_set=True)
    return [replace(series, files=tuple(dict.fromkeys((path, *series.files)))) for series in found]


def _series_of(source: TiffSource, tiff: tifffile.TiffFile, whole_set: bool = False) -> list[Series]:
    """One file of a set gives only the images that it holds a part of."""
    described = ome.images_in(tiff.ome_metadata, source.path) if tiff.is_ome else []
    present = [image for image in described if any(map(Path.is_file, image.files))]
    has_full_size = not all(series.keyframe.is_reduced for series in tiff.series)
    found = []
    for index, series in enumerate(tiff.series):
        page = series.keyframe
        if page.is_mask or (page.is_reduced and has_full_size) or vendors.is_picture_of_slide(tiff, index):
            continue
        about = present[index] if index < len(present) else None
        files = about.files if about and series.kind == "ome" else _files_of(series, source.path)
        if whole_set or source.path in files:
            for name, position in positions(_codes(series), series.shape):
                load = partial(_read, source, files, index, position, about)
                found.append(Series(load, f"{about.name if about and len(present) > 1 else series.name} {name}", files))
    absent = [image for image in described if whole_set and image not in present]
    return found + [Series(partial(_refuse, image.files[0]), image.name, image.files) for image in absent]


def _files_of(series: tifffile.TiffPageSeries, path: Path) -> tuple[Path, ...]:
    if not series.is_multifile:
        return (path,)
    return tuple(sorted({path.parent / page.parent.filename for page in series if page is not None}))


def _codes(series: tifffile.TiffPageSeries) -> str:
    """The axes. In LSM, P is a position and not a phase."""
    return series.axes.replace("P", "R") if series.kind == "lsm" else series.axes


def _refuse(missing: Path) -> Image:
    raise ValueError(f"{missing.name}, which is a part of it, is missing")


def _read(
    source: TiffSource, files: tuple[Path, ...], index: int, position: Position, about: ome.OmeImage | None
) -> Image:
    for file in files:
        if not file.is_file():
            _refuse(file)
    with source.open() as tiff:
        series = tiff.series[index]
        page, codes = series.keyframe, _codes(series)
        lazy = can_read_in_parts(series) and (page.is_tiled or series.is_pyramidal or series.nbytes > _LAZY_FROM)
        check_claim(files, series.shape, series.dtype, loaded=not lazy)
        _check_whole(tiff, series)
        if lazy or (position and can_read_in_parts(series)):
            arrays = [TiffLevel.of(source, files, tiff, index, level) for level in range(len(series.levels))]
        else:
            arrays = [series.asarray()]
        lengths = about.lengths if about and about.lengths["x"][0] else vendors.lengths_of(tiff, series)
        codes, lengths = with_rows(codes, lengths)
        (data, axes), *levels = (regrouped(array, codes, position, kept="TZCYX") for array in arrays)
        image = Image(
            data if lazy or isinstance(data, np.ndarray) else data.compute(scheduler="synchronous"),
            axes,
            colour=is_colour(codes, series.shape),
            alpha="S" in codes and "C" not in codes and bool(page.extrasamples) and page.extrasamples[-1] in _OPACITY,
            levels=tuple(level for level, _ in levels),
            header={"slide": lazy and axes.replace("c", "") == "yx"},
            **calibration(axes, lengths, data.shape[axes.index("z")] if "z" in axes else 1),
        )
        names = about.channel_names if about else vendors.channel_names_of(tiff, series)
        if all(names) and len(names) == image.length("c") > 1:
            image = replace(image, channel_names=names)
        if tiff.is_ome and (companion := ome.companion_of(tiff.ome_metadata)):
            image = replace(image, remarks=(f"{companion}, which describes this file, is missing. It was read alone.",))
        return with_legend(as_shown(image, tiff, page), about and about.legend)


def _check_whole(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> None:
    """tifffile fills what is missing with zeros, or gives fewer planes, and only logs it."""
    pages = list(series) if series.kind in ("ome", "mmstack") else [series[len(series) - 1]]
    promised = (tiff.imagej_metadata or {}).get("images", 0) if series.kind != "ome" else 0
    held = series.size // series.keyframe.size
    if not tiff.is_imagej and series is tiff.series[0]:
        promised, held = math.prod((tiff.shaped_metadata or [{}])[0].get("shape", [0])), series.size
    handle = tiff.filehandle
    handle.seek(tiff.pages.next_page_offset or 0)
    chain_is_cut = any(handle.read(tiff.tiff.offsetsize))
    if (
        any(page is None or not len(page.dataoffsets) for page in pages)
        or chain_is_cut
        or promised > held
        or any(np.add(p.dataoffsets, p.databytecounts).max() > p.parent.filehandle.size for p in pages)
    ):
        raise ValueError("it is truncated: part of the image is missing")
