"""The project file: a ZIP archive of JSON and NumPy arrays, which docs/projects.md describes."""

import contextlib
import json
import math
import os
import zlib
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from .. import __version__
from ..core.files import written_whole
from ..core.frozen import Frozen, explain
from ..core.seeds import MAX_CLASSES
from ..model.cleanup import Cleanup
from ..model.model import Class, Model, load_model
from .marks import Clicks, Marks, ObjectEdit
from .state import ImageWork, Measuring, Project
from .stored import LayerDescription, StoredLayer, StoredProject

SUFFIX = ".clusterseg"
FORMAT, FORMAT_VERSION = "napari-clusterseg project", 1
MAX_BYTES = 8 * 2**30  # unpacked
_MAX_TEXT_BYTES = 512 * 2**20
_INDEX = "project.json"
_MODELS = ("model", "start", "reference")


class _Layer(Frozen):
    description: LayerDescription
    paths: tuple[str, ...]  # relative to the project, and then absolute


class _Image(Frozen):
    key: str
    shape: tuple[int, ...]
    layers: tuple[_Layer, ...]
    object_edits: tuple[ObjectEdit, ...]


class _Index(Frozen):
    classes: tuple[Class, ...]
    images: tuple[_Image, ...]
    current: str | None
    fitted_on: str | None
    applied: str
    seeds_rest: bool
    cleanup: tuple[Cleanup, ...]
    measuring: Measuring


def save_project(path: str | Path, stored: StoredProject) -> None:
    """Write the file whole or not at all."""
    path, project = Path(path).expanduser().resolve(), stored.project
    if path.suffix.lower() != SUFFIX:
        raise ValueError(f"A project's name ends in {SUFFIX}, and {path.name} does not.")
    models = {"method": Model(method=project.method), **{name: getattr(project, name) for name in _MODELS}}
    arrays, images = dict[str, np.ndarray](), []
    for number, (key, work) in enumerate(project.images.items()):
        models[f"{number}/model"], layers = work.model, stored.layers.get(key, [])
        for name, marks in (("clicks", work.clicks), ("strokes", work.strokes), ("edits", work.edits)):
            arrays |= {f"{number}/{name}-places": marks.places, f"{number}/{name}-numbers": marks.numbers}
        arrays |= {f"{number}/layer-{n}": layer.pixels for n, layer in enumerate(layers) if layer.pixels is not None}
        entries = (_Layer(description=layer.description, paths=_spellings(layer.path, path.parent)) for layer in layers)
        images.append(_Image(key=key, shape=work.shape, layers=tuple(entries), object_edits=work.object_edits))
    if sum(array.nbytes for array in arrays.values()) > MAX_BYTES // 2:
        raise ValueError(f"The layers without a file take over {MAX_BYTES >> 31} GB. Save them, and open the files.")
    index = _Index(
        classes=project.classes,
        images=tuple(images),
        current=stored.current,
        fitted_on=project.fitted_on,
        applied=project.applied,
        seeds_rest=project.seeds_rest,
        cleanup=project.cleanup,
        measuring=project.measuring,
    )
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "package_version": __version__}
    with written_whole(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_INDEX, json.dumps(header | index.model_dump(), indent=1))
        for name, model in models.items():
            if model:
                archive.writestr(f"{name}.json", model.to_json())
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load_project(path: str | Path) -> StoredProject:
    """Read what `save_project` wrote. No image is opened, and one that is missing keeps its last known path."""
    path = Path(path).expanduser().resolve()
    try:
        with ZipFile(path) as archive:
            fields = _header(archive)
            version, written_by = fields.pop("format_version"), fields.pop("package_version")
            if version <= FORMAT_VERSION:
                return _parsed(archive, _Index(**fields), path.parent)
    except (ValueError, KeyError, TypeError, EOFError, RecursionError, MemoryError, BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is damaged, or not a project: {explain(error)}") from error
    raise ValueError(
        f"{path} was saved by a newer napari-clusterseg ({written_by}, format {version}). Upgrade to open it."
    )


def load_project_model(path: str | Path) -> Model:
    """The model that was in force when the project was saved."""
    if (model := load_project(path).project.model) is None:
        raise ValueError(f"{path} holds no model yet. Open it in napari, segment an image and save it.")
    return model


def load_any_model(path: str | Path) -> Model:
    """From a model's file or a project's."""
    return load_project_model(path) if Path(path).suffix.lower() == SUFFIX else load_model(path)


def _spellings(path: Path | None, folder: Path) -> tuple[str, ...]:
    if path is None:
        return ()
    with contextlib.suppress(ValueError):  # on another drive, there is no relative path
        return Path(os.path.relpath(path.resolve(), folder)).as_posix(), str(path.resolve())
    return (str(path.resolve()),)


def _located(paths: tuple[str, ...], folder: Path) -> Path | None:
    places = [(folder / path).resolve() for path in paths]
    return next((place for place in places if place.exists()), places[0] if places else None)


def _header(archive: ZipFile) -> dict[str, Any]:
    unpacked = sum(member.file_size for member in archive.infolist())
    texts = sum(member.file_size for member in archive.infolist() if member.filename.endswith(".json"))
    if unpacked > MAX_BYTES or texts > _MAX_TEXT_BYTES:
        raise ValueError(f"it unpacks to more than a project can hold ({MAX_BYTES >> 30} GB)")
    fields = json.loads(archive.read(_INDEX))
    if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
        raise ValueError("it is some other archive")
    return fields


def _parsed(archive: ZipFile, index: _Index, folder: Path) -> StoredProject:
    members = set(archive.namelist())

    def model(name: str) -> Model | None:
        return Model.from_json(archive.read(f"{name}.json"), f"its {name}") if f"{name}.json" in members else None

    def array(name: str) -> np.ndarray:
        with archive.open(f"{name}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    works, layers = {}, {}
    for number, image in enumerate(index.images):
        clicks, strokes, edits = (
            (array(f"{number}/{name}-places"), array(f"{number}/{name}-numbers"))
            for name in ("clicks", "strokes", "edits")
        )
        marks = Clicks(*clicks), Marks(*strokes), Marks(*edits)
        work = ImageWork(image.shape, *marks, image.object_edits, model(f"{number}/model"))
        works[image.key] = _checked(work)
        layers[image.key] = [
            StoredLayer(
                layer.description,
                _located(layer.paths, folder),
                array(f"{number}/layer-{n}") if f"{number}/layer-{n}.npy" in members else None,
            )
            for n, layer in enumerate(image.layers)
        ]
    if (settings := model("method")) is None:
        raise ValueError("it names no method")
    project = Project(
        settings.method,
        index.classes,
        works,
        model=model("model"),
        fitted_on=index.fitted_on,
        start=model("start"),
        reference=model("reference"),
        applied=index.applied,
        seeds_rest=index.seeds_rest,
        cleanup=index.cleanup,
        measuring=index.measuring,
    )
    return StoredProject(project, layers, index.current)


def _checked(work: ImageWork) -> ImageWork:
    fits = not work.clicks or work.clicks.places.shape == (len(work.clicks), len(work.shape))
    for marks in (work.strokes, work.edits):
        inside = marks.places.dtype.kind == "i" and ((marks.places >= 0) & (marks.places < math.prod(work.shape))).all()
        fits &= bool(inside) and marks.places.shape == marks.numbers.shape and marks.numbers.dtype.kind in "iu"
    for seeds in (work.clicks, work.strokes):
        fits &= seeds.numbers.dtype.kind in "iu" and bool(((seeds.numbers >= 1) & (seeds.numbers <= MAX_CLASSES)).all())
    fits &= all(len(place) == len(work.shape) for edit in work.object_edits for place in edit.path)
    if not fits:
        raise ValueError("its seeds or edits do not fit their image")
    return work
