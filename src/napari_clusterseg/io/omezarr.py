"""Read OME-Zarr images and plates, and plain Zarr arrays, on demand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ..core.image import Image
from ..core.units import conversion
from . import legend
from .calibration import calibration
from .series import Series

_LETTERS = {
    **dict.fromkeys(("t", "time", "frame", "frames"), "t"),
    **dict.fromkeys(("c", "ch", "channel", "channels", "band", "wavelength", "rgb", "s", "sample"), "c"),
    **dict.fromkeys(("z", "depth", "plane", "slice", "pln"), "z"),
    **dict.fromkeys(("y", "row", "rows", "height"), "y"),
    **dict.fromkeys(("x", "col", "column", "columns", "width"), "x"),
}


def series_in(path: Path) -> list[Series]:
    path = path.resolve()
    found = [Series(partial(_read, path / part), part, (path / part,)) for part in _images(path)]
    if not found:
        raise ValueError("it is a Zarr group without an OME image, or a run that has not finished")
    return found


def _ome(node: zarr.Group | zarr.Array) -> Mapping[str, Any]:
    return node.attrs.get("ome", node.attrs)


def _images(path: Path) -> Iterator[str]:
    """The paths of the images in a store, from its top."""
    node = zarr.open(path, mode="r")
    ome = _ome(node)
    if isinstance(node, zarr.Array) or "multiscales" in ome:
        yield ""
    elif "plate" in ome:
        for well in ome["plate"]["wells"]:
            fields = _images(path / well["path"]) if (path / well["path"]).is_dir() else [""]
            yield from (f"{well['path']}/{field}" for field in fields)
    elif "well" in ome:
        yield from (field["path"] for field in ome["well"]["images"])
    elif "bioformats2raw.layout" in ome:
        yield from sorted((entry.name for entry in path.iterdir() if entry.name.isdecimal()), key=int)


def _read(path: Path) -> Image:
    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        names = getattr(node.metadata, "dimension_names", None) or node.attrs.get("_ARRAY_DIMENSIONS", ())
        axes = _letters([{"name": name} for name in names])
        return Image(node, axes, colour=None if axes[-1:] in ("", "c") else False, header={"format": "zarr"})
    ome = _ome(node)
    pyramid = ome["multiscales"][0]
    data, *levels = (node[dataset["path"]] for dataset in pyramid["datasets"])
    described = [axis if isinstance(axis, dict) else {"name": axis} for axis in pyramid.get("axes", "tczyx")]
    if not (axes := _letters(described)):
        raise ValueError(f"its axes are not time, channels and space: {[axis['name'] for axis in described]}")
    names = tuple(str(channel.get("label", "")) for channel in ome.get("omero", {}).get("channels", ()))
    image = Image(data, axes, colour=False, levels=tuple(levels), header={"format": "zarr", **_classes(ome)})
    image = replace(image, channel_names=names if all(names) and len(names) == image.length("c") else ())
    return legend.with_legend(_placed(image, pyramid, described), node.attrs.get(legend.KEY))


def _letters(described: Sequence[Mapping[str, Any]]) -> str:
    """Nothing where the names do not tell. Axes of space with other names are z, y and x, in that order."""
    known = [_LETTERS.get(axis.get("type") or "") or _LETTERS.get(str(axis["name"]).lower(), "") for axis in described]
    spare = [letter for letter in "xyz" if letter not in known]
    if any(known) or any("type" in axis for axis in described):
        for index in reversed(range(len(known))):
            is_space = described[index].get("type", "space") == "space"
            known[index] = known[index] or (spare.pop(0) if spare and is_space else "c")
    return "".join(known) if all(known) and len(set(known)) == len(known) and {"y", "x"} <= set(known) else ""


def _placed(image: Image, pyramid: Mapping[str, Any], described: Sequence[Mapping[str, Any]]) -> Image:
    scale, shift = np.ones(len(described)), np.zeros(len(described))
    steps = [step for part in (pyramid["datasets"][0], pyramid) for step in part.get("coordinateTransformations", ())]
    for step in steps:
        scale, shift = scale * step.get("scale", 1), shift * step.get("scale", 1) + step.get("translation", 0)
    spatial = {axis: image.axes.index(axis) for axis in image.spatial_axes}
    units = {axis: described[index].get("unit") for axis, index in spatial.items()}
    lengths = {axis: (scale[index], units[axis]) for axis, index in spatial.items()}
    if "z" in lengths and units["x"] and lengths["z"] == (1, None):  # what writers put where they know no z step
        del lengths["z"]
    image = replace(image, **calibration(image.axes, lengths, image.length("z")))
    if not any("translation" in step for step in steps):
        return image
    origin = (float(shift[index]) * (conversion(units[axis], image.unit) or 1) for axis, index in spatial.items())
    return replace(image, origin=tuple(origin))


def _classes(ome: Mapping[str, Any]) -> dict[str, Any]:
    if (labels := ome.get("image-label")) is None:
        return {}
    colours = [entry for entry in labels.get("colors", ()) if "rgba" in entry]
    return {
        "labels": True,
        "classes": {entry["label-value"]: entry["name"] for entry in labels.get("properties", ()) if "name" in entry},
        "colours": {entry["label-value"]: "#" + bytes(map(int, entry["rgba"][:3])).hex() for entry in colours},
    }
