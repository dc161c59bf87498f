"""A result as what the viewer shows of it, with the most urgent part first. Runs in the worker."""

import math
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ...core.axes import arranged
from ...core.job import Job
from ...engine.label_source import LabelSource
from ...engine.result import Result
from ...engine.run import prepare
from ...methods.base import FINAL, Method
from ...project.marks import Marks
from .plans import Plan, coarseness, labels_in
from .source import Source
from .window import Window

PREVIEW, UNCERTAINTY, MODEL_ALONE, DOUBTFUL = "preview", "uncertainty", "model alone", "doubtful seeds"
PROBABILITIES = "probabilities"
_ONE_OF = {"memberships": "membership", PROBABILITIES: "probability"}

_PREVIEW_SIDE = 2048  # cells; a wider view is thinned
_PART_SIDE = 1024  # working pixels that are labelled at a time for a preview
_URGENT_SIDES = (192, 2048)  # pixels around a click that are labelled ahead of the rest
_SLOW_WITH_SEEDS = 2**19  # pixels; the seeded method labels fewer at once
_VOLUME_SIDE = 160  # of a view in 3-D, the middle is previewed
_JUDGED_SIDE = 192  # cells from which the background is guessed
_SURROUNDS = 0.85  # of the rim of the image; a class that holds more is the background
_BACKGROUND_SHARE = 0.4  # of the largest class's size; a smaller class is not taken for the background
_AFTER_A_SEED = 0.1  # seconds that the hidden stages wait, so that the viewer has the processor to draw the labels
_PREVIEW_PAUSE = 0.3  # seconds between the steps in which a slow preview fills in


class Output(NamedTuple):
    """The contents of one layer. Arrays have the axes of the image's labels, and lie in `window` if there is one."""

    name: str
    kind: Literal["classes", "regions", "image", "points"]
    data: Any  # an array, or the levels of a store
    window: Window | None = None
    style: Mapping[str, object] = {}  # set once, and then left to the user


class Patch(NamedTuple):
    """New final labels for a part of a big image, ahead of the rest."""

    window: Window
    labels: np.ndarray


@dataclass(frozen=True, eq=False)
class Outcome:
    """`labels` are the final ones or their preview, without hand edits. `layers` names every Output that belongs."""

    source: Source
    result: Result
    labels: Output
    sizes: np.ndarray  # the pixels of each label
    layers: tuple[str, ...] = ()
    remark: str = ""
    store: Path | None = None
    background: int | None = None  # a guess; 0 where it is masked out
    _shares: dict[Marks, dict[int, float]] = field(default_factory=dict)

    @property
    def window(self) -> Window:
        return self.labels.window or Window.whole(self.source.image)

    def edited(self, edits: Marks) -> Any:
        """The labels with hand edits: a copy, or else a store, which holds them already."""
        if self.store:
            return self.labels.data[0]
        return self.window.cut(edits, self.source.image.label_shape).over(self.labels.data)

    def shares(self, edits: Marks) -> dict[int, float]:
        """Each label's share of the labelled pixels."""
        if edits not in self._shares:
            sizes = Counter(dict(enumerate(self.sizes.tolist())))
            if edits and not self.store:
                seen = self.window.cut(edits, self.source.image.label_shape)
                sizes.update(seen.counts)
                sizes.subtract(replace(seen, numbers=self.labels.data.flat[seen.places]).counts)
            total = max(1, sizes.total() - sizes.pop(0, 0))
            self._shares.clear()
            self._shares[edits] = {number: size / total for number, size in sizes.items()}
        return self._shares[edits]


Update = Outcome | Output | Patch


def further_layers(method: type[Method]) -> tuple[str, ...]:
    return (UNCERTAINTY, PROBABILITIES, "shading", *method.maps, *method.point_sets)


def whole(
    plan: Plan, extras: Collection[str], first: Sequence[Window], with_stages: bool, job: Job
) -> Iterator[Update]:
    """The labels, the earlier stages, and those of `extras` that the result has. `first` is labelled first."""
    result = plan(job)
    for window in first:
        yield Patch(window, labels_in(result, window, job))
    stages = result.model.method.stages[:-1] if with_stages else ()
    maps = [name for name in extras if name in result.maps or (name == PROBABILITIES and result.model.classes)]
    # One pass is less work in all, but after a click the user is waiting for the final labels alone.
    labels = result.compute([FINAL] if result.seeded else [FINAL, *stages, *maps], job)[FINAL]
    background = _background(result, labels) if result.model.classes else None
    outcome = Outcome(plan.source, result, _stage(result, FINAL, labels), _sizes(labels), background=background)
    yield outcome
    if result.seeded:
        time.sleep(_AFTER_A_SEED)
    names = []
    for output in _further_outputs(result, extras, stages, maps, job):
        names.append(output.name)
        yield output
    yield replace(outcome, layers=(FINAL, *names))


def urgent_parts(plan: Plan, view: Window, place: np.ndarray | None) -> list[Window]:
    """Ever more of the view, around the latest seed or else its middle, where the whole would keep the user waiting."""
    source, size = plan.source, math.prod(plan.source.image.label_shape)
    if plan.method.gives_regions or not (source.is_big or (plan.taught_by and size > _SLOW_WITH_SEEDS)):
        return []
    sides = _URGENT_SIDES if sum(length > 1 for length in view.shape) < 3 else (_VOLUME_SIDE // 2,)
    centre = place if place is not None and view.holds(place) else view.centre
    windows = dict.fromkeys(view.around(centre, side) for side in sides)
    return [window for window in windows if 4 * math.prod(window.shape) <= size]


def _stage(result: Result, name: str, labels: Any, window: Window | None = None) -> Output:
    has_classes = name in (*result.model.method.class_stages, PREVIEW, MODEL_ALONE) and result.model.classes
    return Output(name, "classes" if has_classes else "regions", labels, window)


def _further_outputs(
    result: Result, extras: Collection[str], stages: Sequence[str], maps: list[str], job: Job
) -> Iterator[Output]:
    if MODEL_ALONE in extras and result.seeded:
        yield _stage(result, MODEL_ALONE, result.model_alone(job).compute([FINAL], job)[FINAL])
    yield from _points(result, extras)
    arrays = result.compute([*stages, *maps], job)
    for stage in stages:
        yield _stage(result, stage, arrays[stage])
    for name in maps:
        yield from _images(name, arrays[name], result)
    if UNCERTAINTY in extras:
        doubt = (1 - result.compute(["confidence"], job)["confidence"]) * (result.labels > 0)
        style = {"colormap": "inferno", "blending": "additive", "contrast_limits": (0, 1), "rgb": False}
        yield Output(UNCERTAINTY, "image", doubt, style=style)


def _sizes(labels: np.ndarray) -> np.ndarray:
    values, length = labels.ravel("K"), int(labels.max()) + 1
    parts = (values[i : i + 2**18] for i in range(0, len(values), 2**18))
    if length > 32:
        return np.sum([np.bincount(part, minlength=length) for part in parts], axis=0)
    return np.sum([[np.count_nonzero(part == label) for label in range(length)] for part in parts], axis=0)


def _surrounding(labels: np.ndarray) -> int | None:
    """The label that holds nearly all the rim, which is 0 where a mask has taken the background away."""
    sides = [labels.take((0, -1), axis).ravel() for axis, length in enumerate(labels.shape) if length > 1]
    rim = np.bincount(np.concatenate(sides or [labels.ravel()]))
    return int(rim.argmax()) if rim.max() > _SURROUNDS * rim.sum() else None


def _background(result: Result, labels: np.ndarray) -> int | None:
    """In the middle plane, the class that surrounds the others, or else the plainest of the large ones."""
    window = Window.middle_plane(result.image).thinned(_JUDGED_SIDE)
    numbers = arranged(labels[window.slices], window.axes, "zyx")[0]
    if (surrounding := _surrounding(numbers)) is not None:
        return surrounding
    rows, step = result.masked.read(window.box).pixels[0, :: window.box_step[1]], window.box_step[2]
    differences = np.nan_to_num(np.abs(rows[:, 1::step].astype(np.float32) - rows[:, :-1:step]), posinf=0).mean(axis=-1)
    numbers = numbers[:, : differences.shape[1]].ravel()
    sizes, sums = (np.bincount(numbers, weights)[1:] for weights in (None, differences.ravel()))
    large = np.flatnonzero(sizes > _BACKGROUND_SHARE * sizes.max(initial=0))
    return int(large[np.argmin(sums[large] / sizes[large])]) + 1 if len(large) else None


def _images(name: str, planes: np.ndarray, result: Result) -> Iterator[Output]:
    if planes.ndim == len(result.image.label_axes):
        yield Output(name, "image", planes, style={"colormap": "viridis", "rgb": False})
    elif name in ("memberships", PROBABILITIES):
        for entry, plane in zip(result.model.classes, planes, strict=False):
            style = {"colormap": entry.colour, "blending": "additive", "contrast_limits": (0, 1), "rgb": False}
            yield Output(f"{_ONE_OF[name]} {entry.number}", "image", plane, style=style)
    else:
        shown = np.moveaxis(planes[:3], 0, -1) if len(planes) >= 3 else planes[0]
        yield Output(name, "image", (shown - shown.min()) / (np.ptp(shown) or 1), style={"rgb": len(planes) >= 3})


def _points(result: Result, extras: Collection[str]) -> list[Output]:
    wanted = {*extras} & {*result.model.method.point_sets} | ({DOUBTFUL} if result.seeded else set())
    found = result.points if wanted else {}
    return [Output(name, "points", rows) for name, rows in found.items() if name in wanted and len(rows)]


def preview(
    plan: Plan, extras: Collection[str], view: Window, place: np.ndarray | None, before: Output | None, job: Job
) -> Iterator[Update]:
    """What would be written of the view. A wide one fills in from the latest seed, over the preview `before`."""
    source, is_flat = plan.source, sum(length > 1 for length in view.shape) < 3
    window = view.thinned(_PREVIEW_SIDE) if is_flat else view.around(view.centre, _VOLUME_SIDE)
    remark = "Preview, and shares, of what is in view. Segment writes the whole image."
    if plan.method.gives_regions:
        result = prepare(source.crop(window), plan.method, None, job)
        labels = window.from_box(result.compute([FINAL], job)[FINAL])
        remark = "Preview of the regions of this view alone. Segment writes those of the whole image."
        yield Outcome(source, result, _stage(result, PREVIEW, labels, window), _sizes(labels), (PREVIEW,), remark)
        return
    result = plan(job)
    shown = result.model_alone(job) if MODEL_ALONE in extras and result.seeded else result
    points = _points(result, ())
    layers = (PREVIEW, *(output.name for output in points))
    labels = before.data.copy() if before and before.window == window else np.zeros(window.shape, np.uint8)
    first = place if place is not None and window.holds(place) else window.centre
    parts, last_shown = window.parts(round(_PART_SIDE * coarseness(plan.method, source)), first), 0.0
    for done, (part, cells) in enumerate(parts, 1):
        labels[cells] = labels_in(shown, part, job.child(quiet=True))
        job.report("Previewing", done / len(parts))
        if done == len(parts) or time.monotonic() - last_shown > _PREVIEW_PAUSE:
            output = _stage(result, PREVIEW, labels.copy(), window)
            background = _surrounding(labels) if done == len(parts) else None
            yield Outcome(source, result, output, _sizes(labels), layers, remark, background=background)
            last_shown = time.monotonic()
    yield from points


def stored(plan: Plan, edits: Marks, path: Path, job: Job) -> Iterator[Update]:
    """Write the labels of a large image, and show the store."""
    from ...io.read import read
    from ...io.store import write_store

    result = plan(job)
    labels = LabelSource.of(_overlaid(result, edits), result.image, result.model) if edits else LabelSource.of(result)
    counts = write_store(path, labels, job, _count_block).values()
    sizes = np.sum([np.pad(part, (0, max(map(len, counts)) - len(part))) for part in counts], axis=0)
    store = read(path).transposed(result.image.label_axes)
    final = _stage(result, FINAL, [store.data, *store.levels])
    yield Outcome(plan.source, result, final, sizes, (FINAL,), f"Saved to {path}.", path)


def final_labels(outcome: Outcome, result: Result, edits: Marks) -> Any:
    """All the labels with their hand edits, as `measure` and `write` take them. `result` is the outcome's, restyled."""
    if outcome.store:
        return outcome.edited(edits)
    if outcome.source.is_large and result.model.method.gives_regions:
        raise ValueError("The regions of the whole image are not known yet. Press Segment first.")
    if not edits:
        return result
    return _overlaid(result, edits) if outcome.source.is_large else outcome.edited(edits)


def _overlaid(result: Result, edits: Marks) -> Any:
    labels = result.labels
    assert not isinstance(labels, np.ndarray)
    return labels.map_blocks(partial(_overlaid_block, result.image.label_axes, edits), meta=labels._meta)


def _overlaid_block(axes: str, edits: Marks, block: np.ndarray, block_info: Any = None) -> np.ndarray:
    start, stop = zip(*block_info[0]["array-location"], strict=True)
    return Window(axes, start, stop, (1,) * len(axes)).cut(edits, block_info[0]["shape"]).over(block)


def _count_block(_block: object, labels: np.ndarray, *_: object) -> np.ndarray:
    return _sizes(labels)
