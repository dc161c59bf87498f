"""napari with the sample and the first widget."""

from typing import Any

import napari

from ..methods.incomplete_kmeans import IncompleteKMeans


def demo_viewer() -> tuple[Any, Any]:
    viewer = napari.Viewer()
    viewer.open_sample("napari-clusterseg", "tissue")
    return viewer, viewer.window.add_plugin_dock_widget("napari-clusterseg", IncompleteKMeans.title)[1]


def open_demo() -> None:
    demo_viewer()
    napari.run()
