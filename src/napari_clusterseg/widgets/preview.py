"""The part of a large image that is on screen, labelled by the model of the whole."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.axes import arranged
from ..core.image import Image
from ..core.job import Job
from ..engine.result import Result
from ..methods.base import FINAL
from ..tiling.grid import Box
from ..tiling.masked_image import MaskedImage
from .outputs import Output, label_colours
from .source import Snapshot
from .views import View, points_of

PREVIEW = "preview"
_WIDEST = {2: 2048, 3: 160}  # by the number of axes on screen; of a wider view, the middle is taken


@dataclass(frozen=True)
class Viewport:
    level: int
    box: Box  # in that level's pixels
    start: tuple[float, ...]  # along the layer's axes, in pixels of level 0
    factors: tuple[float, ...]

    @classmethod
    def of(cls, viewer: Any, layer: Any, axes: str) -> "Viewport":
        level = int(layer.data_level) if layer.multiscale else 0
        shape, factors = (
            np.array(layer.level_shapes[level][: layer.ndim]),
            layer.downsample_factors[level][: layer.ndim],
        )
        point = np.array(layer.world_to_data(viewer.dims.point))
        here = np.clip(np.rint(point / factors), 0, shape - 1).astype(int)
        start, stop = here, here + 1
        shown = [axis for shown in viewer.dims.displayed if (axis := shown - viewer.dims.ndim + layer.ndim) >= 0]
        for axis in shown:
            first, last = np.clip(layer.corner_pixels[:, axis], 0, shape[axis] - 1)
            first, last = (first, last + 1) if last > first and len(shown) == 2 else (0, shape[axis])
            excess = max(0, last - first - _WIDEST.get(len(shown), 2048))
            start[axis], stop[axis] = first + excess // 2, last - (excess + 1) // 2
        first_of, last_of = (dict(zip(axes, ends.tolist(), strict=False)) for ends in (start, stop))
        box = Box(
            first_of.get("t", 0), tuple(first_of.get(a, 0) for a in "zyx"), tuple(last_of.get(a, 1) for a in "zyx")
        )
        # Along the sliders the preview lies on the very slice, or napari might round to one beside it.
        on_screen = np.isin(np.arange(layer.ndim), shown)
        corner, factors = np.where(on_screen, start * factors, np.rint(point)), np.where(on_screen, factors, 1)
        return cls(level, box, tuple(corner.tolist()), tuple(factors.tolist()))

    def crop(self, masked: MaskedImage) -> MaskedImage:
        """The box as an image of its own, in memory."""
        image, (_, pixels, mask) = masked.image, masked.read(self.box)
        return MaskedImage.of(
            Image(pixels, "zyxc", image.along("zyx", image.spacing, 1.0), colour=image.colour), mask=mask
        )


def preview_of(result: Result, snapshot: Snapshot, viewport: Viewport, job: Job) -> View:
    """`result` is prepared on the whole image, or else is that of the viewport's crop."""
    if result.masked.lazy:
        shown = result.at_level(snapshot.masked(viewport.level)) if viewport.level else result
        labels = shown.part([FINAL], viewport.box, job)[FINAL]
    else:
        labels = result.labels
    placement = snapshot.placement
    start = np.multiply(viewport.start, [axis != "c" for axis in placement.axes])
    data = placement.shown(np.ascontiguousarray(arranged(labels, "zyx", placement.label_axes)))
    keywords = placement.keywords(start, viewport.factors) | {"colormap": label_colours(result.model)}
    sides = " × ".join(str(side) for side in labels.shape if side > 1)
    remark = f"Preview, and shares, of {sides} pixels at level {viewport.level}. Segment writes the whole image."
    return View(
        result,
        placement,
        [Output(PREVIEW, "labels", data, keywords, {"opacity": 0.55}), *points_of(result, placement, [])],
        np.bincount(labels.ravel()),
        remark,
    )
