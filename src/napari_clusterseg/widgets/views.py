"""A result as the data of layers. Runs in the worker."""

from dataclasses import dataclass
from functools import partial
from operator import call
from pathlib import Path
from typing import Any

import numpy as np

from ..core.job import Job
from ..engine.label_source import LabelSource
from ..engine.result import Result
from ..io.read import read
from ..methods.base import FINAL
from ..tiling.grid import Box
from ..tiling.threads import parallel_map
from .geometry import Placement
from .outputs import Output, label_colours

UNCERTAINTY = "uncertainty"
_RINGS = {"face_color": "transparent", "border_width": 0.2, "canvas_size_limits": (14, 28)}
_RING_COLOURS = {"doubtful seeds": "red", "exemplars": "yellow"}


@dataclass(frozen=True, eq=False)
class View:
    result: Result
    placement: Placement
    outputs: list[Output]
    sizes: np.ndarray  # the pixels of each label
    remark: str = ""

    def summary(self, model_path: str | None) -> str:
        """The count first, then the notes."""
        result = self.result
        found: list[str] = [note for note in result.notes if note.kind == "count"]
        if result.model.method.gives_regions and not found:  # classes have their list
            found = [f"{result.n_classes} regions."]
        applied = f"Applied {Path(model_path).name}. The settings above were not used." if model_path else ""
        return "\n".join(filter(None, dict.fromkeys([*found, applied, *result.notes, self.remark])))


def marker_size(placement: Placement) -> float:
    return max(3.0, max(placement.shape[-2:]) / 50)


def whole_view(result: Result, placement: Placement, extras: list[str], job: Job) -> View:
    """Every stage, with the last on top, and those of `extras` that the result has."""
    method, geometry = result.model.method, placement.keywords()
    arrays = result.compute([*method.stages, *(name for name in extras if name in result.maps)], job)
    # Copies, so that painting on a layer leaves the result as it was.
    *copies, sizes = parallel_map(
        call, [*(partial(arrays[stage].copy, "K") for stage in method.stages), partial(_sizes, arrays[FINAL])], job
    )
    outputs = []
    for stage, labels in zip(method.stages, copies, strict=True):
        keywords = geometry | {"colormap": label_colours(result.model if stage in method.class_stages else None)}
        style: dict[str, Any] = {"visible": stage == FINAL, "opacity": 0.55}
        outputs.append(Output(stage, "labels", placement.shown(labels), keywords, style))
    for name in (name for name in extras if name in arrays):
        outputs += _images(name, arrays[name], result, placement)
    if UNCERTAINTY in extras:
        doubt = (1 - result.compute(["confidence"], job)["confidence"]) * (arrays[FINAL] > 0)
        style = {"colormap": "inferno", "blending": "additive", "contrast_limits": (0, 1)}
        outputs.append(Output(UNCERTAINTY, "image", placement.shown(doubt), geometry, style))
    return View(result, placement, outputs + points_of(result, placement, extras), sizes)


def _sizes(labels: np.ndarray) -> np.ndarray:
    values, length = labels.ravel("K"), int(labels.max()) + 1
    parts = (values[i : i + 2**18] for i in range(0, len(values), 2**18))
    if length > 32:
        return np.sum([np.bincount(part, minlength=length) for part in parts], axis=0)
    return np.sum([[np.count_nonzero(part == label) for label in range(length)] for part in parts], axis=0)


def _images(name: str, planes: np.ndarray, result: Result, placement: Placement) -> list[Output]:
    geometry = placement.keywords()
    if planes.ndim == len(placement.label_axes):
        return [Output(name, "image", placement.shown(planes), geometry, {"colormap": "viridis", "rgb": False})]
    if name == "memberships":
        return [
            Output(
                f"membership {c.number}",
                "image",
                placement.shown(planes[c.number - 1]),
                geometry,
                {"colormap": c.colour, "blending": "additive", "contrast_limits": (0, 1), "rgb": False},
            )
            for c in result.model.classes
            if c.number <= len(planes)
        ]
    shown = np.stack([placement.shown(plane) for plane in planes[: 3 if len(planes) >= 3 else 1]], axis=-1)
    shown = (shown - shown.min()) / (np.ptp(shown) or 1)
    return [Output(name, "image", shown if len(planes) >= 3 else shown[..., 0], geometry, {"rgb": len(planes) >= 3})]


def points_of(result: Result, placement: Placement, extras: list[str]) -> list[Output]:
    wanted = [*extras, "doubtful seeds"] if result.seeded else extras
    found = result.points if set(wanted) & {*result.model.method.point_sets, "doubtful seeds"} else {}
    return [
        Output(
            name,
            "points",
            placement.shown_points(rows),
            placement.keywords(),
            _RINGS | {"border_color": _RING_COLOURS.get(name, "white"), "size": 1.8 * marker_size(placement)},
        )
        for name, rows in found.items()
        if name in wanted and len(rows)
    ]


def stored_view(result: Result, placement: Placement, path: Path, job: Job) -> View:
    """Write the labels of a large image, and show the store."""
    from ..io.store import write_store

    counts = write_store(path, LabelSource.of(result), job, _count_block).values()
    sizes = np.sum([np.pad(part, (0, max(map(len, counts)) - len(part))) for part in counts], axis=0)
    store = read(path)
    levels: list[Any] = [placement.shown(level, store.axes) for level in (store.data, *store.levels)]
    keywords = placement.keywords() | {"colormap": label_colours(result.model)}
    return View(
        result, placement, [Output(FINAL, "labels", levels, keywords, {"opacity": 0.55})], sizes, f"Saved to {path}."
    )


def _count_block(block: Box, labels: np.ndarray, *_: Any) -> np.ndarray:
    return _sizes(labels)
