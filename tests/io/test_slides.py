"""Slides laid out as their scanners write them, their labels, and glass that is never read."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_clusterseg as cs
from napari_clusterseg.core.geometry import on_grid
from napari_clusterseg.io.tiff.pages import TiffLevel

from phantoms import S, T, noisy

SLIDE = np.dstack([noisy(np.tile(S, (8, 12)), 4)] * 3)
PICTURE = SLIDE[:50, :70]
PLAIN = {"metadata": None, "compression": "zlib"}
TILED = {"tile": (32, 32), **PLAIN}
PER_CENTIMETRE = {"resolution": (40_000, 40_000), "resolutionunit": "centimeter"}


def aperio(tiff):
    tiff.write(SLIDE, description="Aperio Image Library v12\r\n384x256|AppMag = 40|MPP = 0.2500", **TILED)
    tiff.write(PICTURE, description="Aperio Image Library v12\r\nthumbnail", **PLAIN)
    tiff.write(SLIDE[::4, ::4], description="Aperio Image Library v12\r\n96x64", **TILED)
    for kind in (1, 9):
        tiff.write(PICTURE, subfiletype=kind, **PLAIN)


def akoya(tiff):
    for plane, options in ((SLIDE, TILED), (PICTURE, PLAIN), (SLIDE[::2, ::2], TILED), (PICTURE, PLAIN)):
        for name in ("DAPI", "CD8", "Ki67") if options is TILED else ("",):
            text = f"<PerkinElmer-QPI-ImageDescription><Name>{name}</Name></PerkinElmer-QPI-ImageDescription>"
            tiff.write(plane[..., 0], software="PerkinElmer-QPI", description=text, **options, **PER_CENTIMETRE)


def hamamatsu(tiff):
    for plane, lens in ((SLIDE, 40), (SLIDE[::4, ::4], 10), (PICTURE, -1), (PICTURE[::2, :9], -2)):
        tags = [(65420, "I", 1, 1), (65421, "f", 1, lens), (271, "s", 0, "Hamamatsu")]
        tiff.write(plane, extratags=tags, **TILED, **PER_CENTIMETRE)


def leica(tiff):
    def image(width, height, nanometres, *pages):
        levels = "".join(
            f'<dimension sizeX="{width >> 2 * level}" sizeY="{height >> 2 * level}" r="{level}" ifd="{page}"/>'
            for level, page in enumerate(pages)
        )
        view = f'<view sizeX="{nanometres[0]}" sizeY="{nanometres[1]}"/>'
        return f'<image name="i{pages[0]}"><pixels sizeX="{width}" sizeY="{height}">{levels}</pixels>{view}</image>'

    images = image(70, 50, (700_000, 500_000), 0) + image(384, 256, (96_000, 64_000), 1, 2)
    collection = f'<collection sizeX="700000" sizeY="500000">{images}</collection>'
    tiff.write(
        PICTURE,
        description=f'<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">{collection}</scn>',
        **TILED,
    )
    for plane in (SLIDE, SLIDE[::4, ::4]):
        tiff.write(plane, **TILED)


def written(folder, scanner=aperio):
    with tifffile.TiffWriter(path := folder / "slide.svs") as tiff:
        scanner(tiff)
    return path


@pytest.mark.parametrize("scanner", [aperio, akoya, hamamatsu, leica])
def test_a_slide_opens_calibrated_and_without_its_label_and_overview(tmp_path, scanner):
    slide = cs.read(written(tmp_path, scanner))
    assert (slide.spacing, slide.unit, slide.lazy, len(slide.levels), slide.notes) == ((0.25, 0.25), "um", True, 1, ())
    assert slide.channel_names == (("DAPI", "CD8", "Ki67") if scanner is akoya else ())
    np.testing.assert_array_equal(slide.transposed("yxc").data, SLIDE)


def test_a_level_lies_on_its_slide_with_or_without_a_pixel_size(tmp_path):
    slide = cs.read(written(tmp_path))
    for image in (slide, replace(slide, spacing=None, unit=None)):
        level = image.at_level(1)
        mask = on_grid(level.with_labels(level.data[..., 0] > 99), image)
        np.testing.assert_array_equal(mask, np.tile(T, (8, 12)) == 2)
    assert slide.at_level(1).spacing == (1, 1)


def test_labels_are_a_tiled_pyramid_with_size_names_and_colours(tmp_path, small_blocks):
    result = cs.segment(cs.read(written(tmp_path)), cs.IncompleteKMeans(n_classes=2)).with_names({1: "核 <1>"})
    cs.write(path := tmp_path / "labels.ome.tif", result)
    with tifffile.TiffFile(path) as tiff:
        levels = tiff.series[0].levels
        assert len(levels) > 3 and all(level.keyframe.is_tiled for level in levels)
        for number, level in enumerate(levels):
            np.testing.assert_array_equal(level.asarray(), np.tile(T, (8, 12))[:: 2**number, :: 2**number])
        assert tiff.pages[0].resolution == (40_000, 40_000) and 'PhysicalSizeX="0.25"' in tiff.ome_metadata
    assert Image.open(path).convert("RGB").getpixel((0, 0)) == tuple(bytes.fromhex(result.model.classes[0].colour[1:]))
    assert cs.measure(cs.read(path))["name"].tolist() == ["核 <1>", "class 2"]


def test_glass_is_never_read(tmp_path, small_blocks, monkeypatch):
    slide, touched, read = cs.read(written(tmp_path)), np.zeros(SLIDE.shape[:2], bool), TiffLevel.read
    tissue = np.zeros((64, 96), bool)
    tissue[20:44, 4:28] = True
    mask = slide.at_level(1).with_labels(tissue)

    def watched(self, box):
        touched[box[:2]] = True
        return read(self, box)

    monkeypatch.setattr(TiffLevel, "read", watched)
    result = cs.segment(slide, cs.IncompleteKMeans(n_classes=2), mask=mask)
    cs.write(tmp_path / "labels.ome.tif", result)
    assert cs.measure(result)["pixels"].tolist() == [96 * 96 // 2] * 2
    assert touched[80:176, 16:112].all() and not touched[:, 192:].any()
    expected = np.tile(T, (8, 12)) * np.kron(tissue, np.ones((4, 4), int))
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "labels.ome.tif"), expected)
