"""Generated slides of round cores of tumour and stroma, with brown and blue nuclei, as Aperio's scanners write them."""

import json
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np
import shapely
import tifffile
from PIL import Image
from scipy import ndimage

MICRONS, TILE, CELL = 0.5, 256, 20  # a pixel's side; then a tile's and a nucleus's room, in pixels
GLASS, STROMA, TUMOUR, NEGATIVE, POSITIVE = range(5)
COLOURS = np.array([(243, 242, 244), (226, 218, 230), (192, 180, 214), (85, 85, 160), (125, 78, 42)], "u1")


class Core(NamedTuple):
    pixels: np.ndarray
    tissue: np.ndarray  # GLASS, STROMA or TUMOUR
    nuclei: np.ndarray  # rows of (y, x, NEGATIVE or POSITIVE)


def core(side, radius, positive=0.3, seed=0):
    rng, cells = np.random.default_rng(seed), -(-side // CELL)
    field = ndimage.gaussian_filter(rng.normal(size=(side // 32,) * 2), 5, mode="wrap").astype("f4")
    is_tumour = np.asarray(Image.fromarray(field).resize((side, side), Image.Resampling.BICUBIC)) > np.median(field)
    squares = (np.arange(side, dtype="f4") - side / 2) ** 2
    tissue = (squares[:, None] + squares < radius**2) * (is_tumour + np.uint8(STROMA))

    y, x = (CELL * np.indices((cells, cells)) + CELL // 2 + rng.integers(-2, 3, (2, cells, cells))).reshape(2, -1)
    within = np.hypot(y - side / 2, x - side / 2) < radius - 7
    y, x = y[within], x[within]
    present = rng.random(len(y)) < np.where(is_tumour[y, x], 0.9, 0.15)
    nuclei = np.column_stack([y, x, NEGATIVE + (rng.random(len(y)) < positive)])[present]
    kinds = tissue.copy()
    for dy, dx in np.argwhere(np.hypot(*np.mgrid[-7:8, -7:8]) < 7.2) - 7:
        kinds[nuclei[:, 0] + dy, nuclei[:, 1] + dx] = nuclei[:, 2]
    grain = np.tile(rng.integers(0, 9, (TILE, TILE), "u1"), (side // TILE,) * 2) * (tissue > GLASS)
    return Core(COLOURS[kinds] - grain[..., None], tissue, nuclei)


def write_slide(path, cores, layout, reductions=(1, 4)):
    """A pyramid of JPEG tiles with a core, by its index, at each place of `layout`, or glass where that is -1."""
    layout, side = np.asarray(layout), len(cores[0].pixels)
    glass = imagecodecs.jpeg_encode(np.broadcast_to(COLOURS[GLASS], (TILE, TILE, 3)).copy(), 85)
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for reduction in reductions:
            count, encoded = side // reduction // TILE, {}
            for index, one in enumerate(cores):
                level = np.asarray(Image.fromarray(one.pixels).reduce(reduction))
                for y, x in np.ndindex(count, count):
                    tile = level[y * TILE :][:TILE, x * TILE :][:, :TILE].copy()
                    encoded[index, y, x] = imagecodecs.jpeg_encode(tile, 85)
            places = np.ndindex(*np.multiply(layout.shape, count))
            file.write(
                (encoded.get((layout[y // count, x // count], y % count, x % count), glass) for y, x in places),
                shape=(*np.multiply(layout.shape, side // reduction), 3),
                dtype="u1",
                tile=(TILE, TILE),
                compression="jpeg",
                photometric="ycbcr",
                description=f"Aperio Image Library v12\n|AppMag = 20|MPP = {MICRONS}",
                metadata=None,
            )
            if reduction == 1:  # the second page is a thumbnail
                file.write(np.zeros((16, 16, 3), "u1"), description="Aperio Image Library v12\n", metadata=None)


def strokes(tissue, each=12, length=100, seed=0):
    """Level strokes of each class, in (x, y), that keep within it."""
    found = {TUMOUR: [], STROMA: []}
    for y, x in np.random.default_rng(seed).integers(CELL, np.subtract(tissue.shape, length + CELL), (500, 2)):
        around = tissue[y - CELL // 2 : y + CELL // 2, x - CELL // 2 : x + length + CELL // 2]
        if np.ptp(around) == 0 and around[0, 0] in found:
            found[around[0, 0]].append([(x, y), (x + length, y)])
    return {
        name: shapely.MultiLineString(found[kind][:each]) for name, kind in (("tumour", TUMOUR), ("stroma", STROMA))
    }


def clicks(one, each=8):
    """Points, in (x, y), on nuclei of each kind and between them."""
    y, x, kinds = np.random.default_rng(0).permutation(one.nuclei).T
    on = {name: np.c_[x, y][kinds == kind][:each] for name, kind in (("positive", POSITIVE), ("negative", NEGATIVE))}
    between = [np.c_[x, y][one.tissue[y, x] == kind][:each] // CELL * CELL for kind in (TUMOUR, STROMA)]
    return {name: shapely.MultiPoint(points + 0.5) for name, points in (on | {"other": np.vstack(between)}).items()}


def write_annotations(path, named=(), classified=()):
    """GeoJSON as QuPath exports it, from two mappings of names to shapely geometries."""
    shapes = [(shape, {"name": name}) for name, shape in dict(named).items()]
    shapes += [(shape, {"classification": {"name": name}}) for name, shape in dict(classified).items()]
    features = [
        {"type": "Feature", "geometry": shape.__geo_interface__, "properties": {"objectType": "annotation", **about}}
        for shape, about in shapes
    ]
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "features": features}), "utf-8")
