"""Saving the workspace with the layers that it works on, opening it again, and keeping a copy against a crash."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer, Shapes
from psygnal import Signal

from ...core.frozen import explain
from ...project import recovery
from ...project.file import MAX_BYTES, SUFFIX, load_project, save_project
from ...project.state import Project
from ...project.stored import Geometry, LayerDescription, Role, Shape, StoredLayer, StoredProject
from ..controller.workspace import Workspace
from .events import Agenda, OwnChanges
from .geometry import levels_of, place_layer
from .images import ImageLayers, Images
from .regions import add_shapes, region_names

_COPY_AFTER = 2.0  # seconds without a step
_MOST_COPIED = 2**26  # bytes of an image without a file that the copy against a crash takes along


class Projects:
    """`closing` comes before the present work is put aside."""

    changed, closing = Signal(), Signal()

    def __init__(
        self, viewer: ViewerModel, workspace: Workspace, images: Images, agenda: Agenda, own: OwnChanges
    ) -> None:
        self._viewer, self._workspace, self._images, self._agenda, self._own = viewer, workspace, images, agenda, own
        self.path: Path | None = None
        self.is_unsaved = False
        self.problems: list[str] = []  # why images of the project could not be opened
        self._copy = recovery.new_recovery_path()
        self._missing: dict[str, list[StoredLayer]] = {}  # what could not be opened is saved again as it was
        self._writer = ThreadPoolExecutor(1, "clusterseg copy")  # one thread, so that its jobs keep their order
        self._writing: Future[None] | None = None
        for signal in (workspace.stepped, images.edited):
            signal.connect(self._stepped)
        workspace.changed.connect(self._changed)

    # Saving

    def stored(self, most_bytes: int = MAX_BYTES) -> StoredProject:
        project, entries = self._workspace.project, self._images.entries
        layers = {entry.key: list(_described(entry, most_bytes)) for entry in entries if entry.key in project.images}
        return StoredProject(project, self._missing | layers, self._workspace.key)

    def save(self, path: str | Path) -> None:
        path, stored = Path(path), self.stored()
        path = path if path.suffix.lower() == SUFFIX else path.with_name(path.name + SUFFIX)
        save_project(path, stored)
        self._settle(path)
        lost = [layer.description.name for layers in stored.layers.values() for layer in layers if _is_absent(layer)]
        remark = f" These have no file, so open them before the project: {', '.join(lost)}." if lost else ""
        self._workspace.worker.say(f"Saved {path}.{remark}")

    def _settle(self, path: Path | None) -> None:
        self.path, self.is_unsaved = path, False
        self._finish_copy()
        self._copy.unlink(missing_ok=True)
        self.changed.emit()

    # The copy against a crash

    def _stepped(self) -> None:
        if not self.is_unsaved:
            self.is_unsaved = True
            self.changed.emit()
        self._changed()

    def _changed(self) -> None:
        if self.is_unsaved and self._workspace.key:
            self._agenda.add(self.keep_copy, _COPY_AFTER)

    def keep_copy(self, wait: bool = False) -> None:
        is_drawn_on = any(entry.mask is not None or entry.regions is not None for entry in self._images.entries)
        if not (self.is_unsaved and (self._workspace.project.is_worked_on or is_drawn_on)):
            return
        if wait:  # and here, since Python starts no thread once it is shutting down
            self._finish_copy()
            _keep(self._copy, self.stored(_MOST_COPIED))
        else:
            self._writing = self._writer.submit(_keep, self._copy, self.stored(_MOST_COPIED))

    def _finish_copy(self) -> None:
        if self._writing:
            self._writing.result()

    def recoverable(self) -> list[Path]:
        return [path for path in recovery.recoverable() if path != self._copy]

    def recover(self, path: Path) -> None:
        self.open(path)
        self.path, self.is_unsaved, self._copy = None, True, path
        self.changed.emit()

    def discard(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        self.changed.emit()

    # Opening

    def start_new(self) -> None:
        self._put_aside()
        self._workspace.open(Project(type(self._workspace.project.method)()), {})
        self._settle(None)
        self._images.choose_any()

    def _put_aside(self) -> None:
        """Unsaved work is left in its copy, from which it can be recovered."""
        self.keep_copy(wait=True)
        self._copy, self._missing, self.problems = recovery.new_recovery_path(), {}, []
        self.closing.emit()
        self._images.forget_all()

    def open(self, path: str | Path) -> None:
        self._workspace.check_not_writing()
        stored = load_project(path)
        self._put_aside()
        entries, sources, problems = {}, {}, []
        for key, layers in stored.layers.items():
            try:
                entry = self._restored(key, layers) if layers else None
                if entry:
                    entries[key], sources[key] = entry, entry.source()
            except (ValueError, OSError) as error:
                self._missing[key] = layers
                problems.append(explain(error))
        self._workspace.open(stored.project, sources)
        self._images.entries = list(entries.values())
        self._settle(Path(path))
        if entries:
            current = entries.get(stored.current or "") or next(iter(entries.values()))
            self._images.go_to(current.layer)
            self._viewer.layers.selection.active = current.layer
            self._viewer.reset_view()
        self.problems = problems
        self.changed.emit()

    def _restored(self, key: str, layers: list[StoredLayer]) -> ImageLayers:
        with self._own():
            found = [(stored.description.role, self._layer(stored)) for stored in layers]
        by_role = dict(found)
        channels = [layer for role, layer in found if role == "channel"]
        name, image = key.partition(" ")[0], layers[0].description
        mask, regions = by_role.get("mask"), by_role.get("regions")
        return ImageLayers(by_role["image"], image.axes, name, mask, channels, image.channel_names, regions)

    def _layer(self, stored: StoredLayer) -> Layer:
        """The layer if it is open already, else from its file, its pixels or its shapes."""
        described, viewer = stored.description, self._viewer
        layer = next((layer for layer in viewer.layers if _is(layer, stored)), None)
        if layer is None and described.kind == "shapes":
            shapes = described.shapes
            corners, kinds = [np.array(shape.corners) for shape in shapes], [str(shape.kind) for shape in shapes]
            layer = add_shapes(
                viewer, corners, kinds, [shape.name for shape in shapes], ndim=len(described.geometry.scale)
            )
        elif layer is None and stored.pixels is not None:
            add = viewer.add_labels if described.kind == "labels" else viewer.add_image
            layer = add(stored.pixels, **({"visible": False} if described.kind == "labels" else {"rgb": described.rgb}))
        elif layer is None:
            layer = self._from_file(stored)
        layer.name = described.name
        placement = described.geometry.model_dump()
        units = placement.pop("units")
        place_layer(
            layer, {name: value if name == "axis_labels" else np.array(value) for name, value in placement.items()}
        )
        if list(map(str, layer.units)) != units:
            layer.units = units
        if described.contrast_limits:
            layer.contrast_limits = described.contrast_limits
        return layer

    def _from_file(self, stored: StoredLayer) -> Layer:
        described, layers = stored.description, self._viewer.layers
        if stored.path is None or not stored.path.exists():
            raise ValueError(f"{stored.path or described.name} is missing.")
        opened = self._viewer.open(stored.path, plugin=described.reader, layer_type=described.kind)
        alike = [layer for layer in opened if tuple(layer.data.shape) == described.shape]
        wanted = next((layer for layer in alike if layer.name == described.name), alike[0] if alike else None)
        for layer in opened:
            if layer is not wanted:
                layers.remove(layer)
        if wanted is None:
            raise ValueError(f"{stored.path} no longer holds an image of shape {described.shape}.")
        return wanted


def _keep(path: Path, stored: StoredProject) -> None:
    with contextlib.suppress(OSError, ValueError):  # a full disk must not interrupt the work, and Save reports it
        save_project(path, stored)


def _kind(layer: Layer) -> str:
    return "image" if isinstance(layer, ImageLayer) else "labels" if isinstance(layer, Labels) else "shapes"


def _is_absent(stored: StoredLayer) -> bool:
    return stored.description.kind != "shapes" and stored.path is None and stored.pixels is None


def _is(layer: Layer, stored: StoredLayer) -> bool:
    described = stored.description
    if not isinstance(layer, ImageLayer | Labels) or (layer.name, _kind(layer)) != (described.name, described.kind):
        return False
    if stored.pixels is not None:
        return isinstance(layer.data, np.ndarray) and np.array_equal(layer.data, stored.pixels, equal_nan=True)
    path = Path(layer.source.path).resolve() if layer.source.path else None
    return tuple(layer.data.shape) == described.shape and stored.path in (None, path)


def _described(entry: ImageLayers, most_bytes: int) -> Iterator[StoredLayer]:
    roles: list[tuple[Role, Layer | None]] = [("image", entry.layer), ("mask", entry.mask), ("regions", entry.regions)]
    for role, layer in [*roles, *(("channel", channel) for channel in entry.channels)]:
        if layer is not None:
            stored = _stored(layer, role, entry.is_replaced and role == "image", most_bytes)
            yield (
                replace(
                    stored, description=stored.description.replace(axes=entry.axes, channel_names=entry.channel_names)
                )
                if role == "image"
                else stored
            )


def _stored(layer: Layer, role: Role, is_replaced: bool, most_bytes: int) -> StoredLayer:
    placement = {name: np.asarray(getattr(layer, name)).tolist() for name in ("scale", "translate", "rotate", "shear")}
    labels = {"units": list(map(str, layer.units)), "axis_labels": list(map(str, layer.axis_labels))}
    geometry = Geometry(**placement, **labels, affine=layer.affine.affine_matrix.tolist())
    described = LayerDescription(role=role, kind=_kind(layer), name=layer.name, geometry=geometry)
    if isinstance(layer, Shapes):
        parts = zip(layer.shape_type, layer.data, region_names(layer), strict=True)
        shapes = tuple(Shape(kind=kind, corners=corners.tolist(), name=name) for kind, corners, name in parts)
        return StoredLayer(described.replace(shapes=shapes))
    data, is_image = levels_of(layer)[0], isinstance(layer, ImageLayer)
    described = described.replace(shape=tuple(data.shape), reader=layer.source.reader_plugin)
    if is_image:
        described = described.replace(rgb=layer.rgb, contrast_limits=tuple(map(float, layer.contrast_limits)))
    fits = isinstance(data, np.ndarray) and data.nbytes <= most_bytes
    if layer.source.path and not is_replaced and (is_image or not fits):  # labels may have been painted on
        return StoredLayer(described, Path(layer.source.path))
    return StoredLayer(described, pixels=data if fits else None)
