"""What a user can do in the workspace. Each step can be undone."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.job import Job
from ...engine.cleanup import pixel_size_of
from ...engine.run import prepare
from ...methods.base import FINAL, Method
from ...methods.competitive_agglomeration import CompetitiveAgglomeration
from ...model.cleanup import Cleanup
from ...model.model import Class, Model
from ...project.classes import Classes, free_numbers, is_styled, renumbered, tidy_name, with_classes, with_names
from ...project.file import load_any_model
from ...project.marks import Clicks, Marks, ObjectEdit
from ...project.state import ImageWork, Project
from .plans import Planner
from .workspace import Workspace

FIRST_CLASSES = ("background", "object")

# Settings


def set_method(workspace: Workspace, method: Method) -> None:
    """Change settings. A new count or method shows at once, and anything else when Live is on."""
    before = workspace.project.method
    if method == before:
        return
    changed = [name for name, value in method if value != getattr(before, name)] if type(method) is type(before) else []
    at_once = workspace.outcome is not None and changed in ([], ["n_classes"])
    workspace.commit(replace(workspace.project, method=method), at_once or None, " ".join(changed))


def carried_over(method: Method, kind: type[Method]) -> Method:
    """Another method, with what the user has changed of the settings that all methods share."""
    return kind(**method.model_dump(include=set(Method.model_fields), exclude_defaults=True))


def switch_method(workspace: Workspace, kind: type[Method]) -> None:
    """The seeded method goes on from the present result, and any other makes its own."""
    project = workspace.project
    if type(project.method) is kind:
        return
    if kind.takes_seeds:
        workspace.live = True
        workspace.commit(_for_seeds(project))
    else:
        set_method(workspace, carried_over(project.method, kind))


def set_measuring(workspace: Workspace, **changes: object) -> None:
    project = workspace.project
    if (measuring := project.measuring.replace(**changes)) != project.measuring:
        workspace.commit(replace(project, measuring=measuring), False, " ".join(changes))


# Seeds


def _for_seeds(project: Project) -> Project:
    """With the seeded method, which starts from the classes of the latest unseeded result."""
    if project.is_seeded:
        return project
    method = project.method
    if not method.takes_seeds:
        method = carried_over(method, CompetitiveAgglomeration).replace(n_classes=None)
    is_unseeded = project.model and project.model.classes and project.fitted_on is not None
    return replace(project, method=method, start=project.model if is_unseeded else project.start)


def ensure_classes(workspace: Workspace) -> None:
    """Have classes to put seeds in."""
    if not workspace.project.classes:
        workspace.commit(workspace.project.with_list(with_names((), FIRST_CLASSES)[0]), False)


def set_seeds(
    workspace: Workspace, key: str, clicks: Clicks | None = None, strokes: Marks | None = None, classes: Classes = ()
) -> None:
    """New clicks or strokes on an image. `classes` are those that the list must gain for them."""
    project = workspace.project
    before = project.images[key]
    work = replace(before, clicks=before.clicks if clicks is None else clicks)
    work = replace(work, strokes=before.strokes if strokes is None else strokes)
    if work.clicks.equals(before.clicks) and work.strokes is before.strokes:
        return
    if key != workspace.key:
        workspace.focus = None
    elif len(work.clicks) > len(before.clicks):
        workspace.focus = work.clicks.places[-1]
    elif len(painted := work.strokes.without(before.strokes)):
        workspace.focus = painted.coordinates(work.shape).mean(axis=0)
    if work.has_seeds:
        workspace.live |= not project.method.takes_seeds
        project = replace(_for_seeds(project), seeds_rest=False)
    numbered = map(Class.numbered, work.seeded_classes)
    listed = with_classes(project.classes, (*classes, *numbered))
    workspace.commit(project.with_work(key, work).with_list(listed))


def start_afresh(workspace: Workspace) -> None:
    """Put away an applied model, or the result that the seeds correct."""
    project, marked = workspace.project, workspace.project.marked_numbers()
    kept = tuple(entry for entry in project.classes if entry.number in marked or is_styled(entry))
    project = project.with_each(lambda work: replace(work, model=None))
    fresh = replace(project, classes=kept, model=None, start=None, fitted_on=None, applied="", seeds_rest=False)
    workspace.commit(fresh, True)


def apply_model(workspace: Workspace, path: str | Path) -> None:
    """Put a saved model, or a project's, in force."""
    workspace.check_not_writing()
    workspace.as_applied = model = load_any_model(path)
    workspace.commit(workspace.project.with_applied(model, str(path)), True)


# Edits by hand


def set_edits(workspace: Workspace, key: str, edits: Marks) -> None:
    project = workspace.project
    edited = project.with_work(key, replace(project.images[key], edits=edits))
    workspace.commit(replace(edited, reference=project.model), False)


def clear_edits(workspace: Workspace) -> None:
    if workspace.key and (workspace.work.edits or workspace.work.object_edits):
        work = replace(workspace.work, edits=Marks(), object_edits=())
        workspace.commit(workspace.project.with_work(workspace.key, work), False)


def edit_objects(workspace: Workspace, edit: ObjectEdit) -> None:
    work = replace(workspace.work, object_edits=(*workspace.work.object_edits, edit))
    workspace.commit(workspace.project.with_work(workspace.key or "", work), False)


# Classes


def _commit_classes(workspace: Workspace, project: Project, run: bool) -> None:
    start = project.model if project.applied and not project.is_seeded else project.start
    workspace.commit(replace(project, reference=project.model, start=start), run)


def add_class(workspace: Workspace) -> None:
    project = workspace.project
    if not project.classes:
        ensure_classes(workspace)
        return
    number = free_numbers(project.names, 1)[0]
    workspace.commit(project.with_list(with_classes(project.classes, [Class.numbered(number)])), False)
    workspace.choose(number)


def restyle(workspace: Workspace, number: int, **changes: object) -> None:
    """Change a class's `colour` or whether it is `hidden`."""
    project = workspace.project
    classes = tuple(entry.replace(**changes) if entry.number == number else entry for entry in project.classes)
    if classes != project.classes:
        _commit_classes(workspace, project.with_list(classes), False)


def rename(workspace: Workspace, number: int, name: str) -> None:
    """Two classes that are given one name merge."""
    name = tidy_name(name)
    namesake = next((other for other, known in workspace.project.names.items() if tidy_name(known) == name), number)
    if namesake != number:
        _commit_classes(workspace, workspace.project.merged(number, namesake), workspace.outcome is not None)
    elif name:
        restyle(workspace, number, name=name)


def clean_up(workspace: Workspace, number: int, min_size: float, fill_holes: float, keep_largest: int | None) -> None:
    """Give a class a rule, as `Result.cleaned` does, that holds for every later result."""
    image, project = workspace.source.image, workspace.project.without_cleanup(number)
    rule = Cleanup(
        number=number,
        unit=image.unit,
        pixel_size=pixel_size_of(image),
        min_size=min_size,
        fill_holes=fill_holes,
        keep_largest=keep_largest,
    )
    rules = project.cleanup if rule.does_nothing else (*project.cleanup, rule)
    workspace.commit(
        replace(project, cleanup=rules, reference=project.model), workspace.outcome is not None, "clean-up"
    )


def remove_class(workspace: Workspace, number: int) -> None:
    """Take a class off the list, with its seeds and its hand edits."""
    project = workspace.project
    found_in = project.start if project.is_seeded else project.model
    if found_in and number in found_in.names:
        raise ValueError(
            f"The pixels of {project.names[number]} need a class. Merge it with another by giving both one name."
        )
    project = project.with_each(lambda work: work.without_seeds_of(number))
    project = project.with_each(lambda work: replace(work, edits=work.edits.without_class(number)))
    classes = tuple(entry for entry in project.classes if entry.number != number)
    workspace.commit(replace(project.without_cleanup(number), classes=classes), workspace.outcome is not None)


def split_class(workspace: Workspace, number: int) -> None:
    """Cluster a class into two. Its seeds go to the part that they lie in."""
    workspace.check_not_writing()
    result, planner = workspace.result, workspace.planner()
    if number not in result.model.names:
        raise ValueError("That class has no pixels to split.")

    def work(job: Job) -> tuple[Model, int, dict[str, ImageWork]]:
        model = result.split(number, job=job).model
        (part,) = model.names.keys() - result.model.names.keys()
        new = free_numbers(planner.project.names, 1)[0] if part in planner.project.names else part
        model = renumbered(model, {part: new})
        return model, new, {key: _sorted_seeds(planner, key, model, number, new, job) for key in planner.teachers()}

    def take(found: tuple[Model, int, dict[str, ImageWork]]) -> None:
        model, new, works = found
        project = workspace.project.with_model(model, workspace.project.fitted_on)
        for key, work in works.items():
            project = project.with_work(key, replace(project.images[key], clicks=work.clicks, strokes=work.strokes))
        _commit_classes(workspace, replace(project, start=project.model) if works or project.start else project, True)
        workspace.choose(new)

    workspace.worker.start(work, take)


def _sorted_seeds(planner: Planner, key: str, model: Model, number: int, new: int, job: Job) -> ImageWork:
    """An image's seeds, with those of class `number` moved to `new` where the model gives that."""
    source, work = planner.sources[key], planner.project.images[key]
    labels = prepare(source.masked, model, None, job, source.cache).compute([FINAL], job)[FINAL]

    def numbers(places: np.ndarray, before: np.ndarray) -> np.ndarray:
        where = tuple(np.clip(np.rint(places).astype(int), 0, np.subtract(work.shape, 1)).T)
        found = np.asarray(labels[where] if isinstance(labels, np.ndarray) else labels.vindex[where])
        return np.where((before == number) & (found == new), new, before).astype(np.uint8)

    clicks, strokes = work.clicks, work.strokes
    if clicks:
        clicks = replace(clicks, numbers=numbers(clicks.places, clicks.numbers))
    if strokes:
        strokes = replace(strokes, numbers=numbers(strokes.coordinates(work.shape), strokes.numbers))
    return replace(work, clicks=clicks, strokes=strokes)
