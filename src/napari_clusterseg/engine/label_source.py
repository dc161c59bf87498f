"""Labels beside their image, readable box by box whether they are stored or still to be computed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.axes import arranged
from ..core.geometry import extent, grid_map, on_grid
from ..core.image import Image, Pixels, as_array, as_image
from ..core.job import Job
from ..methods.base import FINAL
from ..model.model import Model
from ..tiling.blocks import over_blocks
from ..tiling.chunk_cache import read_box
from ..tiling.grid import Box
from ..tiling.masked_image import MaskedImage
from .assembler import TileAssembler
from .result import Result

Summarise = Callable[[Box, np.ndarray, MaskedImage, Job], np.ndarray]  # of a block, its labels and their image


@dataclass(frozen=True, eq=False)
class LabelSource:
    masked: MaskedImage
    source: TileAssembler | Array  # an array has these `axes`
    axes: str = ""
    model: Model | None = None
    legend: Mapping[str, Any] = field(default_factory=dict)  # the "classes" and "colours" that a label file names
    original: Image | None = None  # the image as it was given, where `masked` is a coarser working grid

    @classmethod
    def of(cls, labels: Any, image: Any = None, model: Model | None = None) -> "LabelSource":
        """`labels` is a Result or an array. An `image` may bring other channels, spacing or a unit."""
        if isinstance(labels, LabelSource):
            return labels
        if isinstance(labels, Result):
            masked = labels.masked if image is None else MaskedImage(_like(image, labels.image))
            if labels.masked.lazy:
                return cls(masked, labels.assembler, model=model or labels.model)
            return cls(masked, labels.labels, labels.image.label_axes, model or labels.model)
        if isinstance(image, Result):
            model, image = model or image.model, image.image
        array = as_array(labels)
        if isinstance(array, np.ndarray) and array.dtype.kind == "f" and (array == array.round()).all():
            array = array.astype(np.int64 if np.abs(array).max() >= 2**31 else np.int32)  # as scans often hold labels
            labels = replace(labels, data=array) if isinstance(labels, Image) else array
        if array.dtype.kind not in "bui":
            raise ValueError(f"Labels must be whole numbers, not {array.dtype}.")
        if image is None:
            image = labels if isinstance(labels, Image) else Image(array, "tzyx"[-array.ndim :])
        elif not isinstance(image, Image) and len(shape := as_array(image).shape) - array.ndim in (0, 1):
            axes, channels = "tzyx"[-array.ndim :], "c" * (len(shape) - array.ndim)
            image = Image(image, axes + channels if shape[: array.ndim] == array.shape else channels + axes)
        masked = MaskedImage.of(image)
        placed = on_grid(labels, masked.image, "label image")
        legend = {name: placed.header[name] for name in ("classes", "colours") if name in placed.header}
        return cls(masked, placed.data, placed.axes, model, legend)

    def as_found(self) -> "LabelSource":
        """On the working grid, where a result with a working resolution would only be enlarged from that."""
        if not isinstance(self.source, TileAssembler) or (working := self.source.working) is self.source:
            return self
        if self.masked.image is not self.source.masked.image:
            return self
        return replace(self, masked=working.masked, source=working, original=self.masked.image)

    @property
    def lazy(self) -> bool:
        return self.masked.lazy or not isinstance(self.source, np.ndarray)

    @property
    def dtype(self) -> np.dtype:
        return self.source.dtype_of(FINAL) if isinstance(self.source, TileAssembler) else np.dtype(self.source.dtype)

    @property
    def names(self) -> dict[int, str]:
        return self.model.names if self.model else dict(self.legend.get("classes", {}))

    @property
    def colours(self) -> dict[int, str]:
        if self.model:
            return {entry.number: entry.colour for entry in self.model.classes}
        return dict(self.legend.get("colours", {}))

    def number_of(self, which: int | str) -> int:
        named = [number for number, name in self.names.items() if name == which]
        return named[0] if named else class_number(which, self.model)

    def described(self, labels: np.ndarray) -> Image:
        """`labels`, in the image's axes, with all that a writer needs to know of them."""
        image = self.masked.image.with_labels(labels)
        header = {**image.header, "classes": self.names, "colours": self.colours}
        if self.original:
            header["full shape"] = extent(self.original).tolist()
        return replace(image, header=header)

    def read(self, box: Box, job: Job) -> tuple[np.ndarray, MaskedImage]:
        """The labels in `box`, and an image from which its pixels are best read."""
        if isinstance(self.source, TileAssembler):
            if self.source.masked.is_empty(box):
                return np.zeros(box.shape, self.dtype), self.masked
            labels, source = self.source.labels_in(box, job)
            return labels, source if source.image is self.masked.image else self.masked
        return read_box(self.source, self.axes, box)[..., 0], self.masked

    def _labels_in(self, job: Job, box: Box) -> np.ndarray:
        return self.read(box, job)[0]

    def gathered(self, job: Job) -> "LabelSource":
        """With the labels in memory, in the image's own axes."""
        masked, axes = self.masked, self.masked.image.label_axes
        if isinstance(self.source, np.ndarray):
            labels = np.broadcast_to(arranged(self.source, self.axes, axes), masked.image.label_shape)
        else:
            frames = np.empty((masked.frames, *masked.shape), self.dtype)

            def take(block: Box, part: np.ndarray) -> None:
                frames[block.frame][block.slices] = part

            over_blocks(partial(self._labels_in, job), masked.grid, take, job, "Labelling", lazy=True)
            labels = masked.unfolded(frames)
        return replace(self, source=labels, axes=axes)


def class_number(which: int | str, model: Model | None) -> int:
    if model and model.classes:
        return model.number_of(which)
    if not str(which).isdecimal():
        raise ValueError(f"There is no class {which!r}: these labels have numbers, but no names.")
    return int(which)


def _like(image: Pixels, segmented: Image) -> Image:
    """`image` on the grid of `segmented`, which gives whatever it does not say itself."""
    array, given = as_array(image), image if isinstance(image, Image) else Image(None)
    if array is segmented.data and not given.spacing:
        return segmented
    matrix = grid_map(given, segmented) if given.axes else None
    if matrix is not None and ((matrix != np.eye(4)).any() or given.label_shape != segmented.label_shape):
        return as_image(on_grid(given, segmented, "image to measure", linear=True))
    axes = segmented.axes if array.ndim == len(segmented.axes) else given.axes or segmented.label_axes
    found = as_image(
        image, axes + "c" if array.ndim > len(axes) else axes, None if given.spacing else segmented.spacing
    )
    if found.label_shape != segmented.label_shape:
        raise ValueError(f"The image has shape {array.shape}, but the labels have {segmented.label_shape}.")
    return found if found.unit or given.spacing else replace(found, unit=segmented.unit)
