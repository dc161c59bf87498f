"""Through the plugin manager, and in a real viewer where there is a screen."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from npe2 import PluginManifest
from qtpy.QtCore import Qt
from qtpy.QtGui import QOpenGLContext
from qtpy.QtWidgets import QPushButton, QScrollArea
from superqt import QCollapsible

import napari_clusterseg as cs
from napari_clusterseg.cli.demo import has_screen
from napari_clusterseg.io.formats import SUFFIXES
from napari_clusterseg.methods.registry import methods
from napari_clusterseg.widgets.batch import BatchWidget
from napari_clusterseg.widgets.compare import CompareWidget

from phantoms import S, greys

NAME = "napari-clusterseg"
CONTRIBUTIONS = PluginManifest.from_distribution(NAME).contributions
needs_screen = pytest.mark.skipif(not has_screen(), reason="a real viewer needs OpenGL")


def push(qtbot, widget, text):
    button = next(button for button in widget.native.findChildren(QPushButton) if button.text() == text)
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)


@pytest.fixture
def real_viewer(make_napari_viewer, plugin):
    viewer = make_napari_viewer(show=True)
    viewer.open_sample(NAME, "tissue")
    return viewer


@needs_screen
def test_each_method_opens_the_one_workspace(real_viewer, qtbot):
    docks = []
    for kind in methods().values():
        dock, widget = real_viewer.window.add_plugin_dock_widget(NAME, kind.title)
        docks.append(dock)
        push(qtbot, widget, "Segment")
        qtbot.waitUntil(lambda widget=widget: not widget.runner.busy, timeout=180_000)
        stages = [f"{stage} · tissue" for stage in kind.stages[:-1]]
        assert [layer.name for layer in real_viewer.layers] == ["tissue", *stages, "tissue · optimized labels"]
        assert [dock.isVisible() for dock in docks] == [False] * (len(docks) - 1) + [True]
    for section in widget.native.findChildren(QCollapsible):
        section.expand()
    assert widget.native.findChild(QScrollArea).widget().minimumSizeHint().width() <= 330
    docks[0].show()
    assert not dock.isVisible() and type(widget.workspace.project.method) is next(iter(methods().values()))


@needs_screen
def test_a_result_is_corrected_with_the_mouse_and_the_keys(real_viewer, qtbot, settle):
    _, widget = real_viewer.window.add_plugin_dock_widget(NAME, "Incomplete k-means")
    canvas, left = real_viewer.window._qt_viewer.canvas.native, Qt.MouseButton.LeftButton
    push(qtbot, widget, "Segment")
    settle(widget)
    final = real_viewer.layers["tissue · optimized labels"]
    before, real_viewer.scene.camera.center = final.data.copy(), (100, 100)
    other = 1 + (before[100, 100] == 1)
    qtbot.keyClick(canvas, str(other), Qt.KeyboardModifier.AltModifier)
    for tool in ("Click", "Brush"):
        push(qtbot, widget, tool)
        qtbot.mouseClick(canvas, left, pos=canvas.rect().center())
        settle(widget)
    assert final.data[99:102, 99:102].tolist() == [[other] * 3] * 3
    assert all(counts.keys() == {other} for counts in widget.workspace.project.seed_counts())
    for _ in range(2):
        qtbot.keyClick(canvas, "Z", Qt.KeyboardModifier.ControlModifier)
    settle(widget)
    np.testing.assert_array_equal(final.data, before)


@needs_screen
def test_a_picture_opens_the_workspace_on_its_result(real_viewer, press, qtbot):
    _, compare = real_viewer.window.add_plugin_dock_widget(NAME, "Compare methods")
    compare.count.value, pictures = 3, compare.gallery.pictures
    press(compare)
    pictures.scrollToItem(pictures.item(2))
    qtbot.mouseClick(
        pictures.viewport(), Qt.MouseButton.LeftButton, pos=pictures.visualItemRect(pictures.item(2)).center()
    )
    opened = next(widget for widget in real_viewer.window.dock_widgets.values() if hasattr(widget, "form"))
    assert "Cancelled" not in compare.session.wait() and pictures.iconSize().width() >= 280
    assert opened.form.method() == compare.session.gallery.entries[2].method and opened.view.result.n_classes == 3


@needs_screen
def test_a_project_opens_as_any_file_does(real_viewer, press, tmp_path):
    _, widget = real_viewer.window.add_plugin_dock_widget(NAME, "Mean shift + Ward")
    press(widget)
    expected = real_viewer.layers[-1].data
    widget.session.projects.save(tmp_path / "work.clusterseg")
    widget.session.projects.start_new()
    real_viewer.layers.clear()
    real_viewer.open(tmp_path / "work.clusterseg", plugin=None)
    widget.session.wait()
    np.testing.assert_array_equal(real_viewer.layers["tissue · optimized labels"].data, expected)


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


def test_the_reader_is_offered_for_every_format(plugin, npe2pm):
    for name in ("IM0001", "work.clusterseg", *(f"image{suffix}" for suffix in SUFFIXES)):
        assert NAME in [reader.plugin_name for reader in npe2pm.iter_compatible_readers([name])], name


def test_compare_scores_against_a_truth(viewer, open_widget, press):
    image, truth = greys(3, 8)
    viewer.add_image(image)
    widget = open_widget(CompareWidget)
    widget.truth.value = viewer.add_labels(truth[::-1], scale=(-1, 1), translate=(len(truth) - 1, 0))
    press(widget)
    assert [entry.scores["Dice"] > 0.97 for entry in widget.session.gallery.entries[:5]] == [True] * 5


def test_the_batch_widget_runs_a_folder(open_widget, press, tmp_path):
    tifffile.imwrite(tmp_path / "x.tif", S)
    widget = open_widget(BatchWidget)
    assert "Choose a folder" in press(widget)
    widget.inputs.value, widget.output.value = tmp_path, tmp_path / "out"
    assert "1 done" in press(widget)
    assert pd.read_csv(tmp_path / "out" / "measurements.csv")["fraction"].tolist() == [0.5, 0.5]


@needs_screen
def test_a_closed_workspace_is_let_go(real_viewer, qtbot):
    def listeners_after_closing():
        dock, widget = real_viewer.window.add_plugin_dock_widget(NAME, cs.IncompleteKMeans.title)
        with qtbot.waitSignal(widget.native.destroyed):
            dock.destroyOnClose()
        return sum(map(callable, real_viewer.layers.events.inserted.callbacks))  # and not napari's weak references

    assert listeners_after_closing() == listeners_after_closing()


@needs_screen
def test_a_layer_is_freed_in_the_context_of_the_canvas(real_viewer):
    real_viewer.window.add_plugin_dock_widget(NAME, cs.IncompleteKMeans.title)
    canvas, current = real_viewer.window._qt_viewer.canvas.native, []
    layer = real_viewer.add_labels(S.astype(int))
    real_viewer.layers.events.removed.connect(lambda: current.append(QOpenGLContext.currentContext()), position="first")
    canvas.doneCurrent()
    real_viewer.layers.remove(layer)
    assert current == [canvas.context()]
