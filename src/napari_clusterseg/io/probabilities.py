"""Save the probability of each class as an image with a channel for each."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.image import Image, as_image, unloaded
from ..model.model import Model


def as_channels(probabilities: Any, image: Any, model: Model | None) -> Image:
    """`probabilities` has the classes first, and then the axes of the labels of `image`."""
    plain = as_image(Image(probabilities[0], "tzyx"[1 - probabilities.ndim :]) if image is None else image)
    if probabilities.shape[1:] != plain.label_shape:
        raise ValueError(
            f"Labels must be whole numbers, and probabilities need a plane of {plain.label_shape} for each class, "
            f"but this is {probabilities.dtype} of shape {probabilities.shape}."
        )
    names = tuple(model.names.values()) if model and model.n_classes == len(probabilities) else ()
    header = {name: value for name, value in plain.header.items() if name not in ("stored", "classes", "colours")}
    if "scan axes" in header:
        header["scan axes"] = header["scan axes"].replace("c", "-")
    values = unloaded(probabilities).astype(np.float32, copy=False)
    return replace(plain.with_labels(values), axes="c" + plain.label_axes, channel_names=names, header=header)


def write_channels_to_store(path: Path, image: Image) -> None:
    """Block by block, as OME-Zarr with one level."""
    import dask.array as da
    import zarr

    from .drafts import drafted
    from .formats import is_zarr
    from .store import describe

    if path.exists() and not (is_zarr(path) and zarr.open(path, mode="r").attrs.get("content") == "probabilities"):
        raise ValueError(f"{path} exists and is not a store of probabilities. Choose another name.")
    image = image.transposed("".join(axis for axis in "tczyx" if axis in image.axes))
    values = da.asarray(image.data)
    # A chunk lies within one block, whose sides are powers of two, so no two tasks write to the same file.
    sides = {"t": 1, "c": 1, "z": 32, "y": 512, "x": 512}
    chunks = [min(sides[axis], length) for axis, length in zip(image.axes, values.chunksize, strict=True)]
    values = values.rechunk([-(-block // side) * side for block, side in zip(values.chunksize, chunks, strict=True)])
    with drafted(path, values.name[::-1]) as (folder, _):
        group = zarr.open_group(folder, mode="w", attributes={"content": "probabilities"})
        array = group.create_array("0", shape=image.shape, chunks=chunks, dtype="f4", dimension_names=list(image.axes))
        da.store(values, array, lock=False)
        describe(group, image, [(1, 1, 1)], {"omero": {"channels": [{"label": n} for n in image.channel_names]}})
