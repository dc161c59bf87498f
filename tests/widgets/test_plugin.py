"""Through the plugin manager, and in a real viewer where there is a screen."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from npe2 import PluginManifest
from qtpy.QtWidgets import QPushButton, QScrollArea

import napari_clusterseg as cs
from napari_clusterseg.cli.demo import has_screen
from napari_clusterseg.widgets.batch import BatchWidget
from napari_clusterseg.widgets.compare import CompareWidget

from phantoms import S, greys

NAME = "napari-clusterseg"
CONTRIBUTIONS = PluginManifest.from_distribution(NAME).contributions
needs_screen = pytest.mark.skipif(not has_screen(), reason="a real viewer needs OpenGL")


@pytest.fixture
def plugin(npe2pm):
    """napari's fixtures hide installed plugins, so the manifests are registered as at start-up."""
    for name in ("napari", NAME):
        if name not in npe2pm:
            npe2pm.register(PluginManifest.from_distribution(name))


@pytest.fixture
def real_viewer(make_napari_viewer, plugin):
    viewer = make_napari_viewer(show=True)
    viewer.open_sample(NAME, "tissue")
    return viewer


@needs_screen
def test_segment_gives_three_layers(real_viewer, settle, kind):
    _, widget = real_viewer.window.add_plugin_dock_widget(NAME, kind.title)
    next(button for button in widget.native.findChildren(QPushButton) if button.text() == "Segment").click()
    settle(widget)
    assert [layer.name for layer in real_viewer.layers] == ["tissue", *(f"tissue · {stage}" for stage in kind.stages)]
    for section in (widget.source.more, widget.form.more, widget.measuring.native):
        section.expand()
    assert widget.native.findChild(QScrollArea).widget().minimumSizeHint().width() <= 325


@needs_screen
def test_a_thumbnail_opens_its_method(real_viewer, press):
    _, compare = real_viewer.window.add_plugin_dock_widget(NAME, "Compare methods")
    compare.count.value, compare.view_only.value = 3, True
    press(compare)
    compare.thumbnails[2].click()
    opened = next(widget for widget in real_viewer.window.dock_widgets.values() if hasattr(widget, "form"))
    assert opened.form.method().n_classes == 3


@needs_screen
def test_labels_open_on_their_image_however_it_was_read(real_viewer, tmp_path):
    tifffile.imwrite(tmp_path / "x.ome.tif", S, metadata={"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5})
    cs.write(tmp_path / "x.labels.ome.tif", cs.segment(cs.read(tmp_path / "x.ome.tif"), cs.IncompleteKMeans()))
    for plugin in ("napari", NAME):
        real_viewer.layers.clear()
        (image,), (labels,) = (
            real_viewer.open(tmp_path / "x.ome.tif", plugin=plugin),
            real_viewer.open(tmp_path / "x.labels.ome.tif", plugin=NAME),
        )
        assert type(labels).__name__ == "Labels"
        np.testing.assert_array_equal(labels.extent.world, image.extent.world)


@pytest.mark.parametrize("sample", [sample.key for sample in CONTRIBUTIONS.sample_data])
def test_samples_open(viewer, plugin, sample):
    assert viewer.open_sample(NAME, sample)[0].data.std() > 0


def test_every_method_is_in_the_manifest(kind):
    assert kind.title in [widget.display_name for widget in CONTRIBUTIONS.widgets]


def test_compare_scores_against_a_truth(viewer, open_widget, press):
    image, truth = greys(3, 8)
    viewer.add_image(image)
    widget = open_widget(CompareWidget)
    widget.truth.value = viewer.add_labels(truth)
    press(widget)
    assert [entry.scores["Dice"] > 0.97 for entry in widget.entries] == [True] * 5


def test_the_batch_widget_runs_a_folder(open_widget, press, tmp_path):
    tifffile.imwrite(tmp_path / "x.tif", S)
    widget = open_widget(BatchWidget)
    assert "Choose a folder" in press(widget)
    widget.inputs.value, widget.output.value = tmp_path, tmp_path / "out"
    assert "1 done" in press(widget)
    assert pd.read_csv(tmp_path / "out" / "measurements.csv")["fraction"].tolist() == [0.5, 0.5]
