"""Take a result out of the workspace: its labels, its seeds, or the code that repeats it."""

from pathlib import Path

import numpy as np

from ...batch.recipes import Recipe
from ...core.axes import among
from ...core.image import Image
from ...core.job import Job
from ...core.seeds import Seeds
from ...project.classes import is_styled
from .outcomes import final_labels
from .worker import Worker
from .workspace import Workspace

_MOST_SPELT_OUT = 200  # seeds in copied code; more are read from a file


def save_labels(workspace: Workspace, path: str | Path, worker: Worker) -> None:
    """The final labels with their hand edits, in the format that the name gives. That may be GeoJSON."""
    from ...io.write import write

    workspace.check_not_writing()
    result, outcome, edits = workspace.result, workspace.outcome, workspace.work.edits
    assert outcome

    def work(job: Job) -> None:
        write(path, final_labels(outcome, result, edits), result.image, model=result.model, job=job)

    worker.start(work, lambda _: worker.say(f"Saved {path}."))


def named_seeds(workspace: Workspace) -> Seeds | None:
    """The current image's seeds, by name and in the order of time, depth, rows and columns, as a file has them."""
    seeds, axes = workspace.work.seeds(), workspace.source.image.label_axes
    if seeds is None:
        return None
    order, names = np.argsort(seeds.numbers, kind="stable"), workspace.project.names  # a name's first use numbers it
    places = seeds.coordinates[order][:, [axes.index(axis) for axis in among("tzyx", axes)]]
    return Seeds(places, [names[number] for number in seeds.numbers[order].tolist()], axes=among("tzyx", axes))


def save_seeds(workspace: Workspace, path: str | Path) -> None:
    import pandas as pd

    from ...io.tables import write_table

    if (seeds := named_seeds(workspace)) is None:
        raise ValueError("This image has no seeds.")
    columns = {f"axis-{number}": column for number, column in enumerate(seeds.coordinates.T)}
    write_table(path, pd.DataFrame({**columns, "class": seeds.classes, "axes": seeds.axes}))


def recipe(workspace: Workspace) -> Recipe:
    """How to repeat the run on the image's file. What has no file gets a name to be saved under."""
    result, source, project = workspace.result, workspace.source, workspace.project
    model, seeds = result.model, named_seeds(workspace) if project.is_seeded else None
    has_one_teacher = workspace.planner().teachers() == [workspace.key] and project.start is None
    if project.is_seeded:
        is_repeatable = (
            has_one_teacher and not model.cleanup and list(model.names) == list(range(1, model.n_classes + 1))
        )
    else:
        is_repeatable = project.fitted_on == workspace.key and not (
            model.edits or model.cleanup or any(map(is_styled, model.classes))
        )
    image, method = source.image.in_file_order(), model.method
    if image.axes.endswith("c") and image.length("c") == 3 and not image.colour and method.colour == "auto":
        method = method.replace(colour="channels")  # or three channels that come last would be taken for colour
    return Recipe(
        method if is_repeatable or not model.classes else _model_name(workspace),
        str(source.path or _path(image)),
        image.axes + "c" if source.channels and "c" not in image.axes else image.axes,
        image.spacing,
        (_path(source.mask) if source.mask else "mask.tif") if source.mask or source.outlines else None,
        "seeds.csv" if seeds and len(seeds) > _MOST_SPELT_OUT else seeds,
        image.header.get("series"),
        tuple(map(_path, source.channels)),
    )


def _path(image: Image) -> str:
    return str(image.header.get("path") or f"{image.name}.tif")


def _model_name(workspace: Workspace) -> str:
    project = workspace.project
    is_as_saved = project.applied and not project.is_seeded and project.model == workspace.as_applied
    return project.applied if is_as_saved else "model.json"
