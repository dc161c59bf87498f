"""Read OME-Zarr 0.4 and 0.5, and plain Zarr arrays, lazily."""

from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ..core.image import Image
from .units import calibration

_BY_TYPE = {"time": "t", "channel": "c"}


def read_zarr(path: Path) -> Image:
    root = zarr.open(path.resolve(), mode="r")
    if isinstance(root, zarr.Array):
        return Image(root, header={"format": "zarr"})
    if "bioformats2raw.layout" in root.attrs.get("ome", root.attrs):
        root = root["0"]
    ome = root.attrs.get("ome", root.attrs)
    if "multiscales" not in ome:
        raise ValueError("it is a Zarr group without an OME image, or a run that has not finished")
    pyramid = ome["multiscales"][0]
    levels = [root[dataset["path"]] for dataset in pyramid["datasets"]]
    axes = "".join(_BY_TYPE.get(axis.get("type"), axis["name"].lower()) for axis in pyramid["axes"])
    scale, shift = np.ones(len(axes)), np.zeros(len(axes))
    for holder in (pyramid["datasets"][0], pyramid):
        for step in holder.get("coordinateTransformations", ()):
            scale, shift = (scale * step.get("scale", 1), shift * step.get("scale", 1) + step.get("translation", 0))
    units = [axis.get("unit") for axis in pyramid["axes"]]
    sizes: dict[str, Any] = {
        axis: (length, unit) for axis, length, unit in zip(axes, scale, units, strict=True) if axis in "zyx"
    }
    names = tuple(str(channel.get("label", "")) for channel in ome.get("omero", {}).get("channels", ()))
    return Image(
        levels[0],
        axes,
        colour=False,
        origin=tuple(float(place) for axis, place in zip(axes, shift, strict=True) if axis in "zyx"),
        channel_names=names if all(names) else (),
        levels=tuple(levels[1:]),
        header={"format": "zarr"},
        **calibration(axes, sizes),
    )
