"""One model for each kind of a batch's inputs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.frozen import explain
from ..core.image import Image
from ..core.job import CancelledError, Job
from ..engine.fitter import MultiImageFitter
from ..methods.base import Method
from ..model.model import Model, load_model
from ..tiling.masked_image import MaskedImage
from .inputs import Input
from .ledger import set_aside
from .report import Report
from .sources import Sources


def kind_of(masked: MaskedImage) -> str:
    channels = f"{masked.channels}ch"
    if masked.image.colour:
        channels = "1ch" if _is_grey(masked.image) else "rgb"
    # 8-bit values share no scale with wider ones, so pooling them would only tell the files apart.
    depth = "-8bit" if masked.image.dtype.itemsize == 1 else ""
    return f"{3 if min(masked.shape) > 1 else 2}d-{channels}{depth}"


def _is_grey(image: Image) -> bool:
    """Grey that was saved as RGB shares a model with grey."""
    if image.lazy:
        return False
    red, green, blue = np.moveaxis(image.data, image.axes.index("c"), 0)[:3]
    return np.array_equal(red, green) and np.array_equal(red, blue)


def fit_kinds(
    sources: Sources, inputs: Sequence[Input], method: Method, report: Report, job: Job
) -> dict[str, tuple[Model, list[Input]]]:
    """A model for each kind of input, with the inputs of that kind. Those that fail go into the report."""
    if sources.seeds and not method.takes_seeds:
        raise ValueError(f"{method.slug} takes no seeds. Use competitive-agglomeration, or drop them.")
    pools: dict[str, tuple[MultiImageFitter, list[Input]]] = {}
    for number, item in enumerate(inputs):
        job.report("Sampling", number / len(inputs))
        try:
            masked, seeds = sources.open(item)
            pool, members = pools.setdefault(kind_of(masked), (MultiImageFitter(method, len(inputs), job), []))
            pool.add(masked, seeds)
            members.append(item)
        except CancelledError:
            raise
        except Exception as error:
            report.failed[item] = explain(error)
    models: dict[str, tuple[Model, list[Input]]] = {}
    for kind, (pool, members) in pools.items():
        try:
            models |= {kind: (pool.model(), members)} if members else {}
        except ValueError as error:
            report.failed |= dict.fromkeys(members, explain(error))
        report.notes += [f"{kind}: {note}" if len(pools) > 1 else note for note in job.take_notes()]
    return models


def saved(model: Model, path: Path, report: Report) -> Model:
    """Save `model`, unless the same fit is there already, perhaps with names. Anything else is kept beside it."""
    if path.exists():
        try:
            there = load_model(path)
            if there.method == model.method and there.has_fit_of(model):
                return there
        except ValueError:
            pass  # not ours to judge: it is kept like any other
        report.notes.append(f"The earlier {path} is kept as {set_aside(path).name}.")
    model.save(path)
    return model
