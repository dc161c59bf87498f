"""Pixel sizes and channel names, from wherever each maker of microscopes and scanners puts them."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import tifffile

from ...core.units import short_unit
from ..calibration import Lengths

# Drawing programs and office scanners write these unasked. 2.54 is a resolution of 1 per centimetre: none at all.
_PRINT_DOTS_PER_INCH = (1, 2.54, 72, 75, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 360, 400, 600, 720, 1200)
_NDPI_Z_OFFSET = 65424  # a tag, in nanometres


def lengths_of(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> Lengths:
    """The first answer that gives a pixel's width."""
    return next((lengths for lengths in _answers(tiff, series) if lengths.get("x", (0,))[0]), {})


def _answers(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> Iterator[Lengths]:
    page = series.keyframe
    if page.is_svs and (found := re.search(r"\|\s*MPP\s*=\s*([\d.,]+)", page.description)):
        yield {"x": (float(found[1].replace(",", ".")), "um")}
    if series.kind == "scn":
        yield _leica_slide(_leica_images(tiff)[tiff.series.index(series)])
    if series.kind == "ndpi" and len(series) > 1:
        first, second = (page.aspage().tags.valueof(_NDPI_Z_OFFSET, 0) for page in series[:2])
        yield {**_resolution(page), "z": (second - first, "nm")}
    if zeiss := tiff.lsm_metadata:
        yield {axis: (1e6 * zeiss[f"VoxelSize{axis.upper()}"], "um") for axis in "zyx"}
    if series.kind == "mmstack":
        summary = tiff.micromanager_metadata["Summary"]
        yield {"x": (summary.get("PixelSize_um"), "um"), "z": (summary.get("z-step_um"), "um")}
    if scan := (tiff.fei_metadata or {}).get("Scan"):
        yield {"x": (1e9 * scan.get("PixelWidth", 0), "nm"), "y": (1e9 * scan.get("PixelHeight", 0), "nm")}
    if sem := tiff.sem_metadata:
        # The second is for an image 1,024 pixels wide, whatever was stored.
        for name, factor in (("ap_image_pixel_size", 1), ("ap_pixel_size", 1024 / page.imagewidth)):
            if len(entry := sem.get(name, ())) == 3:
                yield {"x": (factor * entry[1], entry[2])}
    if olympus := tiff.sis_metadata:
        yield {axis: (1e6 * olympus.get(f"pixelsize{axis}", 0), "um") for axis in "yx"}
    if olympus := tiff.fluoview_metadata:
        yield {name.lower(): (step, unit) for name, _, _, step, unit in olympus.get("Dimensions", ())}
    if (metamorph := tiff.stk_metadata) and metamorph.get("SpatialCalibration"):
        sizes = {"x": metamorph.get("XCalibration"), "y": metamorph.get("YCalibration")}
        sizes["z"] = metamorph.get("ZDistance", [0])[0]
        yield {axis: (size, metamorph.get("CalibrationUnits")) for axis, size in sizes.items()}
    if (plane := (tiff.metaseries_metadata or {}).get("PlaneInfo", {})).get("spatial-calibration-state"):
        yield {a: (plane.get(f"spatial-calibration-{a}"), plane.get("spatial-calibration-units")) for a in "yx"}
    yield _resolution(page, tiff.imagej_metadata)


def _resolution(page: tifffile.TiffPage, imagej: dict[str, Any] | None = None) -> Lengths:
    """From the standard tags. Inches count only where ImageJ names them, and a print resolution never does."""
    imagej = imagej or {}
    unit, factor = ("um", 1e4) if page.resolutionunit == tifffile.RESUNIT.CENTIMETER else (None, 1.0)
    if imagej.get("unit"):
        unit, factor = str(imagej["unit"]), 1.0
    if not unit or not all(page.resolution):
        return {}
    if factor > 1 or short_unit(unit) in ("inch", "cm"):
        per_centimetre = page.resolution[0] / (2.54 if short_unit(unit) == "inch" else 1)
        if any(abs(per_centimetre - dots / 2.54) < 0.5 for dots in _PRINT_DOTS_PER_INCH):
            return {}
    sizes = {a: (factor / dots, imagej.get(f"{a}unit", unit)) for a, dots in zip("xy", page.resolution, strict=True)}
    return sizes | {"z": (imagej.get("spacing"), imagej.get("zunit", unit))}


def channel_names_of(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> tuple[str, ...]:
    if series.kind == "qpi":
        pages = [ElementTree.fromstring(page.description) for page in series]
        return tuple(page.findtext("Biomarker") or page.findtext("Name") or "" for page in pages)
    if series.kind == "mmstack":
        return tuple(tiff.micromanager_metadata["Summary"].get("ChNames", ()))
    return tuple((tiff.lsm_metadata or {}).get("ChannelColors", {}).get("ColorNames", ()))


def is_picture_of_slide(tiff: tifffile.TiffFile, index: int) -> bool:
    """Whether a series is only the slide's label, its overview or a thumbnail."""
    series = tiff.series[index]
    if series.kind == "scn":
        image = _leica_images(tiff)[index]
        slide, view = ElementTree.fromstring(tiff.scn_metadata).find("{*}collection"), image.find("{*}view")
        assert slide is not None
        return view is not None and all(view.get(size) == slide.get(size) for size in ("sizeX", "sizeY"))
    if series.kind in ("svs", "qpi", "ndpi", "philips", "lsm"):
        return index > 0
    return series.name.lower().removesuffix(" image") in ("label", "macro", "overview", "thumbnail") and index > 0


def _leica_images(tiff: tifffile.TiffFile) -> list[Element]:
    return ElementTree.fromstring(tiff.scn_metadata).findall("{*}collection/{*}image[{*}pixels]")


def _leica_slide(image: Element) -> Lengths:
    view, pixels = image.find("{*}view"), image.find("{*}pixels")
    if view is None or pixels is None:
        return {}
    sizes = {"x": "sizeX", "y": "sizeY"}
    return {a: (int(view.get(size, 0)) / 1000 / int(pixels.get(size, 1)), "um") for a, size in sizes.items()}
