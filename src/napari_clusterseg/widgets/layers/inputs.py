"""Settings and masks that come from the image in one click."""

import numpy as np
from napari.layers import Labels

from ...core.geometry import grid_map
from ...core.image import Image
from ...core.job import Job
from ..controller import steps
from ..controller.source import placed
from ..controller.workspace import Workspace
from .session import Session


def suggestion(workspace: Workspace) -> str:
    """What a slide would gain from a coarser resolution, until one is set."""
    project = workspace.project
    if workspace.key is None or project.applied or project.method.resolution:
        return ""
    source = workspace.source
    if (size := source.suggested_resolution) is None:
        return ""
    pixels = f"{size:g} {source.image.unit or 'px'}".replace(" um", " µm")
    gain = (size / source.pixel_size) ** 2
    return f"At a resolution of {pixels}, this image has {gain:.0f} times fewer pixels to label."


def use_suggestion(session: Session) -> None:
    workspace = session.workspace
    steps.set_method(workspace, workspace.project.method.replace(resolution=workspace.source.suggested_resolution))


def use_contrast_limits(session: Session) -> None:
    workspace, limits = session.workspace, session.images.required.layer.contrast_limits
    steps.set_method(workspace, workspace.project.method.replace(value_range=tuple(map(float, limits))))


def mask_tissue(session: Session) -> None:
    """Add a layer with the tissue, which the user can paint in, and make it the mask."""
    entry, image = session.images.required, placed(session.workspace.source.image)

    def find(job: Job) -> Image:
        from ...analysis.tissue import find_tissue

        return find_tissue(image, job=job)

    def show(tissue: Image) -> None:
        matrix, geometry = grid_map(image, tissue), entry.geometry
        matrix = np.eye(4) if matrix is None else matrix
        step = [matrix["zyx".index(axis)]["zyx".index(axis)] if axis != "t" else 1 for axis in image.label_axes]
        centre = [matrix["zyx".index(axis)][3] if axis != "t" else 0 for axis in image.label_axes]
        data = np.asarray(tissue.transposed(image.label_axes).data)
        data = np.repeat(data, image.length("t") // tissue.length("t"), max(0, image.label_axes.find("t")))
        keywords = geometry.keywords_of(np.subtract(centre, np.subtract(step, 1) / 2), step)
        layer = Labels(geometry.to_layer(data.astype(np.uint8)), name=f"tissue · {entry.layer.name}", **keywords)
        layer.contour = 1
        with session.own():
            session.viewer.layers.insert(session.viewer.layers.index(entry.layer) + 1, layer)
        entry.mask = layer
        session.images.refresh()

    session.errands.start(find, show)
