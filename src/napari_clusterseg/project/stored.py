"""The layers that a project works on, as its file describes them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from ..core.frozen import Frozen
from .state import Project

Role = Literal["image", "channel", "mask", "regions"]
Rows = list[list[float]]


class Shape(Frozen):
    kind: Literal["rectangle", "ellipse", "polygon", "line", "path"]
    corners: Rows
    name: str = ""


class Geometry(Frozen):
    """Where a layer lies, in napari's terms."""

    scale: list[float]
    translate: list[float]
    rotate: Rows
    shear: list[float]
    affine: Rows
    units: list[str]
    axis_labels: list[str]


class LayerDescription(Frozen):
    role: Role
    kind: Literal["image", "labels", "shapes"]
    name: str
    geometry: Geometry
    shape: tuple[int, ...] = ()
    axes: str = ""  # as the user has them read
    channel_names: str = ""
    rgb: bool = False
    reader: str | None = None  # the plugin that opened its file
    contrast_limits: tuple[float, float] | None = None
    shapes: tuple[Shape, ...] = ()


@dataclass(frozen=True, eq=False)
class StoredLayer:
    """A layer that is in a file has its `path`, and any other its shapes or, unless it is too large, its `pixels`."""

    description: LayerDescription
    path: Path | None = None
    pixels: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class StoredProject:
    project: Project
    layers: dict[str, list[StoredLayer]] = field(default_factory=dict)  # by image, whose own layer comes first
    current: str | None = None
