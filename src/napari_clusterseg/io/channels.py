"""Several files as the channels of one image."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.geometry import on_grid
from ..core.image import Image, as_image, unloaded
from ..core.names import differing_parts
from .read import read


def read_channels(paths: Sequence[str | Path | Image]) -> Image:
    """Read files as the channels of one image, on the grid of the first.

    Scans meet where they lie in the patient, whatever their orientation or resolution. Where a file does not reach, its
    channel is NaN, and those pixels get no class. Files without a position must show the same field.

    Parameters
    ----------
    paths
        The files, such as a T1 and a T2 scan, or one TIFF for each marker. Images already read will also do.

    Returns
    -------
    Image
        Its channels are named by the part in which the files' names differ.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_clusterseg as cs
    >>> markers = [cs.Image(np.zeros((8, 8)), name=name) for name in ("well3_DAPI", "well3_GFP")]
    >>> cs.read_channels(markers).channel_names
    ('DAPI', 'GFP')
    """
    if isinstance(paths, str | Path) or not paths:
        raise ValueError("Give a list of files, one for each channel.")
    first, *others = images = [as_image(path if isinstance(path, Image) else read(path)) for path in paths]
    axes = first.axes if "c" in first.axes else first.axes + "c"
    placed = [first, *(on_grid(other, first, f"channel {other.name}".strip(), linear=True) for other in others)]
    parts, names = [], []
    for image, name in zip(placed, _own_parts([_name(image, images) for image in images]), strict=True):
        count = image.length("c") - image.alpha
        shape = [count if axis == "c" else first.length(axis) for axis in axes]
        values = unloaded(image.transposed(axes).data)[tuple(map(slice, shape))]
        parts.append(np.broadcast_to(values, shape))
        own = image.channel_names or range(1, count + 1)
        names += [name] if count == 1 else [f"{name} {channel}" for channel in own]
    files = tuple(file for image in images for file in image.header.get("files", ()))
    header = {name: value for name, value in first.header.items() if name != "stored"}
    return replace(
        first,
        data=np.concatenate(parts, axes.index("c")),
        axes=axes,
        colour=False,
        alpha=False,
        channel_names=tuple(names) if len(set(names)) == len(names) and all(names) else (),
        levels=(),
        header=header | {"axes": axes, "files": files},
        modality=first.modality if len({image.modality for image in images}) == 1 else "",
        remarks=tuple(dict.fromkeys(remark for image in images for remark in image.remarks)),
    )


def _name(image: Image, images: list[Image]) -> str:
    """That of its folder, where the files have one name."""
    path = image.header.get("path")
    return path.parent.name if path and len({other.name for other in images}) == 1 else image.name


def _own_parts(names: list[str]) -> list[str]:
    """Without the words at either end that all share, so that another subject's channels get the same names."""
    parts = differing_parts([re.split(r"([_.\- ]+)", name) for name in names])
    return ["".join(part) or name for part, name in zip(parts, names, strict=True)]
