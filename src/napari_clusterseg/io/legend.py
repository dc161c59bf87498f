"""What our label files say of themselves where their format has no place for it: classes and geometry."""

import json
from dataclasses import replace
from functools import cache

import numpy as np

from ..core.colours import class_colour
from ..core.geometry import in_unit
from ..core.image import Image

KEY = "napari-clusterseg"


def legend_of(labels: Image) -> str:
    """JSON, in ASCII. The affine is from a pixel's (z, y, x, 1) to the world's."""
    legend = {"classes": labels.header.get("classes", {}), "colours": labels.header.get("colours", {})}
    if labels.positioned:
        legend |= {"affine": labels.affine.tolist(), "patient": labels.patient}
    if "full shape" in labels.header:  # of the image, where the labels are on a coarser grid
        legend["full shape"] = labels.header["full shape"]
    if labels.spacing:
        legend["spacing"] = dict(zip(labels.spatial_axes, labels.spacing, strict=True))
    return json.dumps(legend | {"unit": labels.unit, "shape": [labels.length(axis) for axis in "zyx"]})


def with_legend(image: Image, text: str | None) -> Image:
    if not text:
        return image
    legend = json.loads(text)
    entries = {key: {int(number): value for number, value in legend[key].items()} for key in ("classes", "colours")}
    image = replace(image, header={**image.header, "labels": image.dtype.kind != "f", **entries})
    # An editor may crop or resize the labels, and still keep this text.
    if legend["shape"] != [image.length(axis) for axis in "zyx"]:
        return image
    if "full shape" in legend:
        image = replace(image, header={**image.header, "full shape": legend["full shape"]})
    if "spacing" in legend and not image.spacing:
        spacing = tuple(legend["spacing"].get(axis, 1.0) for axis in image.spatial_axes)
        image = replace(image, spacing=spacing, unit=legend["unit"])
    if "affine" not in legend:
        return image
    image = in_unit(image, legend["unit"]) if legend["unit"] else image
    affine = np.array(legend["affine"], float)
    origin = tuple(float(affine["zyx".index(axis), 3]) for axis in image.spatial_axes)
    return replace(image, origin=origin, to_world=affine, patient=legend["patient"])


def colour_of(labels: Image, number: int) -> bytes:
    """The red, green and blue of a label."""
    return bytes.fromhex((labels.header.get("colours", {}).get(number) or class_colour(number))[1:])


def palette_of(labels: Image) -> np.ndarray:
    """256 rows of red, green and blue. 0 is black."""
    palette = _default_palette().copy()
    for number in labels.header.get("colours", {}).keys() & range(1, 256):
        palette[number] = list(colour_of(labels, number))
    return palette


@cache
def _default_palette() -> np.ndarray:
    codes = "".join(class_colour(number)[1:] for number in range(1, 256))
    return np.frombuffer(bytes(3) + bytes.fromhex(codes), np.uint8).reshape(-1, 3)
