"""Write labels to an OME-Zarr pyramid, block by block, so that a stopped run can go on."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import zarr

from .. import __version__
from ..core.axes import among, arranged
from ..core.files import written_whole
from ..core.geometry import in_unit
from ..core.image import Image
from ..core.job import Job
from ..core.units import LONG_NAMES, conversion
from ..engine.assembler import TileAssembler
from ..engine.label_source import LabelSource, Summarise
from ..tiling.blocks import over_blocks
from ..tiling.grid import Box, Extent, cell_shape
from . import legend
from .drafts import drafted
from .formats import is_zarr
from .stamps import fingerprint

_CHUNK_PIXELS, _SMALLEST_LEVEL = 2**21, 512
Value = TypeVar("Value")


@dataclass(frozen=True)
class _Writer:
    labelled: LabelSource
    levels: list[tuple[zarr.Array, Extent]]  # each array, and how many pixels of the image one of its own spans
    axes: str
    summarise: Summarise | None
    job: Job

    def __call__(self, block: Box) -> np.ndarray:
        labels, source = self.labelled.read(block, self.job)
        for array, factors in self.levels if labels.any() else ():
            part = labels[tuple(slice(None, None, factor) for factor in factors)]
            starts = [block.frame, *(start // factor for start, factor in zip(block.start, factors, strict=True))]
            where = {
                axis: slice(start, start + n) for axis, start, n in zip("tzyx", starts, (1, *part.shape), strict=True)
            }
            array[tuple(where[axis] for axis in self.axes)] = arranged(part, "zyx", self.axes)
        return self.summarise(block, labels, source, self.job) if self.summarise else np.empty(0)


def write_store(
    path: Path, labelled: LabelSource, job: Job, summarise: Summarise | None = None
) -> dict[Box, np.ndarray]:
    """Write the store, and return what `summarise` made of each block, in this run or an earlier one."""
    if path.exists() and not (is_zarr(path) and "image-label" in zarr.open(path, mode="r").attrs.get("ome", {})):
        raise ValueError(f"{path} exists and is not a store of labels. Choose another name.")
    masked, axes = labelled.masked, among("tzyx", labelled.masked.image.axes)
    stamp = fingerprint(*_identity(labelled), summarise and summarise.__qualname__, __version__)
    with drafted(path, stamp) as (folder, notes):
        group = zarr.open_group(folder, mode="a")
        levels = _levels(group, labelled, axes)
        markers = {block: notes / f"{number}.npy" for number, block in enumerate(masked.grid.blocks())}

        def mark(block: Box, summary: np.ndarray) -> None:
            with written_whole(markers[block]) as marker:
                np.save(marker, summary)

        missing = [block for block, marker in markers.items() if not marker.exists()]
        if len(missing) < len(markers):
            job.note(f"Resumed: {len(markers) - len(missing)} of {len(markers)} blocks were already written.")
        writer = _Writer(labelled, levels, axes, summarise, job)
        over_blocks(writer, masked.grid, mark, job, "Labelling", labelled.lazy, missing)
        labels = labelled.described(np.broadcast_to(0, masked.image.label_shape)).transposed(axes)
        describe(group, labels, [factors for _, factors in levels], _label_fields(labels))
        return {block: np.load(marker) for block, marker in markers.items()}


def _identity(labelled: LabelSource) -> list[object]:
    if not isinstance(labelled.source, TileAssembler):
        return [labelled.source, labelled.axes, labelled.masked.grid]
    return labelled.source.predictor.identity


def _levels(group: zarr.Group, labelled: LabelSource, axes: str) -> list[tuple[zarr.Array, Extent]]:
    """Halve until small. No chunk of any level spans two blocks, so no two workers share a file."""
    masked, dtype = labelled.masked, np.promote_types(labelled.dtype, np.uint8)
    block, chunk = masked.grid.block, cell_shape(masked.shape, _CHUNK_PIXELS)
    levels: list[tuple[zarr.Array, Extent]] = []
    shape = masked.shape
    while len(levels) < 2 or (max(shape) > _SMALLEST_LEVEL and 2 ** len(levels) <= max(block)):
        factors = tuple(min(2 ** len(levels), side) for side in block)
        shape = tuple(-(-length // factor) for length, factor in zip(masked.shape, factors, strict=True))
        chunks = tuple(min(side, whole // factor) for side, whole, factor in zip(chunk, block, factors, strict=True))
        array = group.require_array(
            str(len(levels)),
            shape=_along(axes, masked.frames, shape),
            chunks=_along(axes, 1, chunks),
            dtype=dtype,
            dimension_names=list(axes),
            compressors=zarr.codecs.BloscCodec(cname="zstd", clevel=1, shuffle="bitshuffle", blocksize=_CHUNK_PIXELS),
        )
        # Zarr's own search for empty chunks takes half as long as encoding them, and on one thread.
        levels.append((array.with_config({"write_empty_chunks": True}), factors))
    return levels


def _along(axes: str, of_time: Value, of_space: Iterable[Value]) -> list[Value]:
    return [value for axis, value in zip("tzyx", (of_time, *of_space), strict=True) if axis in axes]


def _label_fields(labels: Image) -> dict[str, Any]:
    names = labels.header["classes"]
    classes = {
        "colors": [{"label-value": number, "rgba": [*legend.colour_of(labels, number), 255]} for number in names],
        "properties": [{"label-value": number, "name": name} for number, name in names.items()],
    }
    return {"image-label": classes if names else {}}


def describe(group: zarr.Group, image: Image, factors: list[Extent], fields: dict[str, Any]) -> None:
    """Make `group` the OME-Zarr of `image`, whose axes are in its order. `factors` are each level's downsampling."""
    if image.unit not in LONG_NAMES and conversion(image.unit, "um"):
        image = in_unit(image, "um")
    unit = {"unit": LONG_NAMES[image.unit]} if image.unit in LONG_NAMES else {}
    kinds = {"t": {"type": "time"}, "c": {"type": "channel"}, **{axis: {"type": "space", **unit} for axis in "zyx"}}
    if not image.spacing:
        kinds["z"] = {"type": "space"}

    def along(of_space: np.ndarray, other: float) -> list[float]:
        return [float(of_space["zyx".index(axis)]) if axis in "zyx" else other for axis in image.axes]

    shift = [{"type": "translation", "translation": along(image.affine[:3, 3], 0.0)}] if image.positioned else []
    scales = [{"type": "scale", "scale": along(np.multiply(image.steps, factor), 1.0)} for factor in factors]
    pyramid = {
        "name": "labels",
        "axes": [{"name": axis, **kinds[axis]} for axis in image.axes],
        "datasets": [{"path": str(n), "coordinateTransformations": [scale, *shift]} for n, scale in enumerate(scales)],
    }
    group.attrs["ome"] = {"version": "0.5", "multiscales": [pyramid], **fields}
    if image.to_world is not None:  # OME-Zarr 0.5 cannot turn or mirror an image
        group.attrs[legend.KEY] = legend.legend_of(image)
