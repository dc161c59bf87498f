import numpy as np
import pytest
from skimage.measure import label

import napari_clusterseg as cs
from napari_clusterseg.project.marks import ObjectEdit
from napari_clusterseg.widgets.controller import steps

from phantoms import discs, noisy

SPOTS = discs((64, 64), [(15, 15), (40, 30), (40, 46)], 9)


@pytest.fixture
def widget(viewer, open_widget, press, settle):
    viewer.add_image(noisy(20 + 99 * SPOTS, 4), name="s")
    widget = open_widget()
    press(widget)
    widget.measuring.native.expand()
    widget.measuring.objects.value = 2
    settle(widget)
    return widget


def test_objects_are_listed_shown_and_in_the_features(viewer, widget, settle):
    layer, shown = viewer.layers["s · objects"], widget.measuring.views["Objects"].shown
    assert len(widget.measuring.table) == layer.data.max() == 3 and shown.columns.is_unique and "pixels" not in shown
    assert layer.features["pixels"].tolist() == np.bincount(layer.data.ravel())[layer.features["index"]].tolist()
    widget.measuring.colour.value = "x"
    brightness = [float(layer.get_color(layer.data[place])[:3].sum()) for place in ((15, 15), (40, 30), (40, 46))]
    assert brightness == sorted(brightness) and len(set(brightness)) == 3
    widget.measuring.slider.value = 24 * 5
    settle(widget)
    assert widget.session.objects.measurer.tables.objects.diameter == 32
    widget.measuring.split.value = False
    settle(widget)
    assert len(widget.measuring.table) == 2
    widget.measuring.objects.value = []
    settle(widget)
    assert "s · objects" not in viewer.layers


def test_objects_are_merged_cut_and_deleted_and_stay_so(viewer, widget, settle, press):
    edits = (("merge", [(40, 28), (40, 48)], 2), ("cut", [(2, 15), (28, 15)], 3), ("delete", [(15, 10)], 2))
    for action, path, count in edits:
        steps.edit_objects(widget.workspace, ObjectEdit(action=action, path=path))
        settle(widget)
        assert len(widget.measuring.table) == count
    press(widget)
    labels = viewer.layers["s · objects"].data
    assert labels[15, 10] == 0 < labels[15, 20] and labels[40, 28] == labels[40, 48]
    widget.session.undo()
    settle(widget)
    steps.edit_objects(widget.workspace, ObjectEdit(action="cut", path=[(40, 28), (40, 31)]))
    settle(widget)
    assert len(widget.measuring.table) == 3 and "right across" in widget.measuring.runner.status.text()


def test_a_row_shows_its_object_and_an_object_its_row(viewer, widget):
    view = widget.measuring.views["Objects"]
    view.model().sort(list(view.shown).index("x"), view.horizontalHeader().sortIndicatorOrder().DescendingOrder)
    view.selectRow(0)
    assert viewer.scene.camera.center[-2:] == pytest.approx((40, 46), abs=1)
    widget.session.objects.picked.emit(0, int(viewer.layers["s · objects"].data[15, 15]))
    assert view.currentIndex().row() == 2


@pytest.mark.parametrize("with_image", [True, False])
def test_any_labels_layer_is_measured(viewer, open_widget, settle, with_image):
    if with_image:
        viewer.add_image(7 * SPOTS.astype("u1"), scale=(2, 2))
    layer, widget = viewer.add_labels(label(SPOTS) * 5, scale=(2, 2)), open_widget()
    widget.measuring.native.expand()
    widget.measuring.labels.value, widget.measuring.are_objects.value = layer, True
    settle(widget)
    table = widget.measuring.table
    assert table["object"].tolist() == [5, 10] and table["size"].sum() == 4 * SPOTS.sum()
    assert not with_image or table["mean"].tolist() == [7, 7]
    layer.fill((15, 15), 0)
    widget.measuring.are_objects.value = False
    settle(widget)
    assert widget.measuring.table["class"].tolist() == [10]


def test_regions_come_from_shapes_and_from_labels(viewer, widget, settle):
    corners = [[[-1, -1], [14, 33]], [[-1, -1], [33, 33]]]
    widget.measuring.regions.value = viewer.add_shapes(corners, features={"name": ["top", ""]}, scale=(2, 2))
    settle(widget)
    summary = widget.measuring.views["Summary"].table
    assert dict(zip(summary["region"], summary["count"], strict=True)) == {"top": 1, "region 2": 3}
    widget.measuring.regions.value = viewer.add_labels(np.array([[1], [2]]), scale=(32, 64), translate=(15.5, 31.5))
    settle(widget)
    assert widget.measuring.views["Summary"].table["count"].tolist() == [1, 2]


def test_clean_up_is_in_the_images_unit_and_outlasts_a_new_fit(viewer, widget, press, settle, tmp_path):
    viewer.layers["s"].scale = (0.5, 0.5)
    press(widget)
    widget.classes.choose(1)
    widget.cleanup.controls["min_size"].value = 0.25 * 300  # a lone disc has 250 pixels
    settle(widget)
    widget.form.controls["smoothing"].value = 0.5
    press(widget)
    labels = viewer.layers["s · optimized labels"].data
    assert (labels[15, 15], labels[40, 30]) == (1, 2) and len(widget.workspace.result.model.cleanup) == 1
    widget.session.undo(), widget.session.undo()
    settle(widget)
    assert viewer.layers["s · optimized labels"].data[15, 15] == 2


@pytest.mark.parametrize("channels", [1, 3])
def test_the_plots_say_what_each_class_is(viewer, open_widget, press, settle, channels):
    values = np.array([20, 60, 200])[:channels, None, None]
    viewer.add_image(noisy(np.where(SPOTS, values + 50, values), 3), axis_labels=("c", "y", "x"))
    widget = open_widget()
    widget.session.images.change(channel_names=", ".join("abc"[:channels]))
    press(widget)
    steps.rename(widget.workspace, 2, r"$\broken$")
    widget.clusters.native.expand()
    settle(widget)
    np.testing.assert_allclose(widget.clusters.sample.means()[1], [values.ravel(), values.ravel() + 50], atol=2)
    assert widget.clusters.sample.channel_names == tuple("abc"[:channels])
    plot = widget.clusters.canvas.figure.axes[0]
    names = plot.get_legend().get_texts() if channels == 1 else plot.get_yticklabels()
    assert [name.get_text() for name in names] == ["class 1", r"$\broken$"]
    viewer.theme = "light"
    settle(widget)
    assert sum(widget.clusters.canvas.figure.get_facecolor()[:3]) > 2.5


@pytest.mark.parametrize("name", ["s.labels.ome.zarr", "s.labels.ome.tif"])
def test_labels_from_an_earlier_run_are_measured_under_their_names(viewer, open_widget, settle, plugin, tmp_path, name):
    image = cs.Image(noisy(20 + 99 * SPOTS, 4), "yx", (0.5, 0.5), "um")
    cs.write(tmp_path / name, cs.segment(image, cs.IncompleteKMeans()).with_names({2: "cell"}))
    viewer.add_image(image.data, name="s", scale=(0.5, 0.5), units=("um", "um"))
    widget = open_widget()
    widget.measuring.native.expand()
    widget.measuring.labels.value = viewer.open(tmp_path / name, plugin="napari-clusterseg")[0]
    settle(widget)
    assert widget.measuring.table.set_index("name")["size"]["cell"] == pytest.approx(SPOTS.sum() / 4, rel=0.03)
    widget.measuring.objects.value = 2
    settle(widget)
    assert widget.measuring.table["name"].tolist() == ["cell"] * 3
