"""Open the workspace from code."""

import napari
from napari.components import ViewerModel

from ..methods.incomplete_kmeans import IncompleteKMeans
from .layers.session import Session
from .panels.workspace import MethodWidget


def open_workspace(viewer: ViewerModel) -> MethodWidget | None:
    """Show the workspace on its present method. A viewer without a window has nowhere to."""
    title = Session.of(viewer, IncompleteKMeans()).workspace.project.method.title
    if not hasattr(viewer, "window"):
        return None
    dock, widget = viewer.window.add_plugin_dock_widget("napari-clusterseg", title, tabify=True)
    dock.show()
    dock.raise_()
    return widget


def demo_viewer() -> tuple[napari.Viewer, MethodWidget | None]:
    viewer = napari.Viewer()
    viewer.open_sample("napari-clusterseg", "tissue")
    return viewer, open_workspace(viewer)


def open_demo() -> None:
    demo_viewer()
    napari.run()
