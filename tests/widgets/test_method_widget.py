import gc
import os
import threading
import weakref
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QApplication

import napari_clusterseg as cs
from napari_clusterseg.widgets import request, source

from phantoms import S, T, discs, greys, noisy

FINAL = "s · optimized labels"


def test_stages_become_layers_that_equal_python(viewer, open_widget, press, kind):
    image = viewer.add_image(greys()[0], name="s")
    widget = open_widget(kind.__name__)
    assert "Found 4 classes" in press(widget)
    assert [(layer.name, layer.visible) for layer in viewer.layers[1:]] == [
        (f"s · {stage}", stage == kind.stages[-1]) for stage in kind.stages
    ]
    for layer, stage in zip(viewer.layers[1:], cs.segment(image.data, kind()).stages.values(), strict=True):
        np.testing.assert_array_equal(layer.data, stage)
    assert viewer.layers.selection.active is image
    for method in (kind.published(), kind(n_classes=3, channel_weights=(1.5,))):
        widget.form.show(method)
        assert widget.form.method() == method


def test_further_layers_can_be_shown(viewer, open_widget, press, settle, kind):
    viewer.add_image(noisy(np.dstack([S, S.T, S]), 5), name="s", rgb=True)
    widget = open_widget(kind.__name__)
    press(widget)
    for box in widget.extras.values():
        box.value = True
    settle(widget)
    shown = " ".join(layer.name for layer in viewer.layers)
    assert all(name.removesuffix("s") in shown for name in ("uncertainty", *kind.maps, *kind.point_sets))
    assert viewer.dims.ndim == 2 and widget.source.layer.name == "s"


@pytest.mark.parametrize("axes", ["zyx", "cyx", "ycx"])
def test_layers_lie_on_the_image_and_follow_its_scale(viewer, open_widget, press, axes):
    affine = np.array([[1, 0, 0, 0], [0, 1, 0.2, 3], [0, 0, 2, 1], [0, 0, 0, 1]])
    image = viewer.add_image(
        np.stack([S] * 5), name="s", scale=(2, 1, 0.5), translate=(0, 7, 9), rotate=30, affine=affine, units=("um",) * 3
    )
    widget = open_widget()
    widget.source.axes.value = axes
    for scale in ((2, 1, 0.5), (1, 3, 3)):
        image.scale = scale
        press(widget)
        assert len(viewer.layers) == 4
        for layer in viewer.layers[1:]:
            np.testing.assert_allclose(
                layer.data_to_world((2, 5, 9)[-layer.ndim :]), image.data_to_world((2, 5, 9))[-layer.ndim :]
            )
            assert layer.data.shape == image.data.shape[-layer.ndim :] and layer.units[-1] == image.units[-1]


@pytest.mark.parametrize(("rgb", "shape"), [(True, (32, 32)), (False, (32, 32, 3))])
def test_the_rgb_flag_is_trusted(viewer, open_widget, press, rgb, shape):
    viewer.add_image(np.dstack([S] * 3), name="s", rgb=rgb)
    press(open_widget())
    assert viewer.layers[FINAL].data.shape == shape


def test_layers_as_channels_and_masks(viewer, open_widget, press):
    other, _ = viewer.add_image(S.T), viewer.add_image([S, S[::2, ::2]], name="s")
    widget = open_widget()
    widget.source.channels.value = [other]
    shapes = viewer.add_shapes([[[0.25, 0.25], [14.75, 14.75]]], shape_type="rectangle", scale=(2, 2))
    painted = viewer.add_labels((S.T > 99).astype("u1"))
    for mask, area, count in ((None, 1024, 4), (shapes, 29 * 29, 4), (painted, 512, 2)):
        widget.source.mask.value = mask
        press(widget)
        assert (np.count_nonzero(viewer.layers[FINAL].data), viewer.layers[FINAL].data.max()) == (area, count)


def test_it_says_what_it_needs_and_works_after_an_error(viewer, open_widget, press, monkeypatch):
    widget = open_widget()
    assert "Open an image" in press(widget)
    viewer.add_image(np.zeros((2, 2, 2, 8, 8)))
    assert "Name the axes" in press(widget)
    viewer.add_image(S, name="s")
    with monkeypatch.context() as patch:
        patch.setattr(request, "prepare", lambda *_: (_ for _ in ()).throw(RuntimeError("<b>x</b>")))
        assert press(widget) == "RuntimeError: <b>x</b>"
    assert "Found 2" in press(widget)


@pytest.mark.parametrize(
    "stop", [lambda w: w.viewer.layers.clear(), lambda w: w.native.hide(), lambda w: w.runner.cancel()]
)
def test_a_stopped_run_leaves_no_layer_and_no_work(viewer, open_widget, settle, qtbot, monkeypatch, stop):
    started, ended = threading.Event(), threading.Event()

    def endless(masked, plan, seeds, job, survey):
        try:
            while started.set() or not ended.wait(0.01):
                job.check()
        finally:
            ended.set()

    monkeypatch.setattr(request, "prepare", endless)
    viewer.add_image(S)
    widget = open_widget()
    widget.segment()
    qtbot.waitUntil(started.is_set, timeout=180_000)
    stop(widget)
    qtbot.waitUntil(ended.is_set)
    settle(widget)
    assert len(viewer.layers) <= 1


def test_paint_is_measured_and_survives_a_rerun(viewer, open_widget, press, settle):
    viewer.add_image(S, name="s")
    widget = open_widget()
    press(widget)
    widget.measuring.native.expand()
    painted = viewer.layers[FINAL]
    painted.fill((0, 0), 2)
    widget.classes.table.item(0, 1).setText("<b>x</b>")
    settle(widget)
    assert widget.measuring.table[["name", "pixels"]].to_numpy().tolist() == [["<b>x</b>", 0], ["class 2", 1024]]
    press(widget)
    assert painted in viewer.layers and (painted.data == 2).all()
    np.testing.assert_array_equal(viewer.layers[FINAL].data, T)
    assert widget.view.result.model.names[1] == "<b>x</b>"


def test_the_slider_recuts_and_live_reruns(viewer, open_widget, press, settle, monkeypatch):
    image = viewer.add_image(greys()[0], name="s")
    widget = open_widget("MeanShiftWard")
    press(widget)
    with monkeypatch.context() as patch:
        patch.delattr(request, "prepare")
        widget.form.slider.value = 3
        settle(widget)
    assert viewer.layers[FINAL].data.max() == 3 and widget.costs.isVisible()
    widget.live.value = widget.form.controls["connected"].value = True
    settle(widget)
    np.testing.assert_array_equal(
        viewer.layers[FINAL].data, cs.segment(image.data, cs.MeanShiftWard(n_classes=3, connected=True)).labels
    )


def test_classes_are_edited_saved_and_applied(viewer, open_widget, press, settle, tmp_path):
    viewer.add_image(greys(3, 5)[0], name="s")
    widget = open_widget()
    press(widget)
    widget.reuse.copy("command")
    assert QApplication.clipboard().text() == "clusterseg segment incomplete-kmeans s.tif -o results --axes yx"
    widget.classes.table.item(2, 1).setText("class 2")
    settle(widget)
    widget.classes.table.item(0, 0).setCheckState(Qt.CheckState.Unchecked)
    settle(widget)
    assert viewer.layers[FINAL].data.max() == 2 and viewer.layers[FINAL].get_color(1)[3] == 0
    widget.split_class(2)
    settle(widget)
    widget.reuse.save_model(tmp_path / "model.json")
    viewer.add_image(greys(3, 5, seed=3)[0], name="next")
    widget.segment(str(tmp_path / "model.json"))
    settle(widget)
    assert np.unique(viewer.layers["next · optimized labels"].data).tolist() == [1, 2, 4]


def test_work_is_not_lost_by_asking_for_more(viewer, open_widget, press, settle):
    first = viewer.add_image(greys(3, 8)[0], name="s")
    widget = open_widget()
    press(widget)
    widget.form.controls["vote_strength"].value = 2
    widget.segment()
    widget.extras["uncertainty"].value = True  # while that fit is under way
    settle(widget)
    assert widget.view.result.model.method.vote_strength == 2
    widget.split_class(1)
    settle(widget)
    widget.edit_model(lambda model: model.with_names({4: "part"}))
    for step in (widget.segment, *(partial(setattr, widget.form.slider, "value", count) for count in (5, 3))):
        step()
        settle(widget)
    assert widget.view.result.model.names[4] == "part"
    painted = viewer.layers[FINAL]
    painted.fill((0, 0), 7)
    widget.extras["uncertainty"].value = False
    settle(widget)
    assert viewer.layers[FINAL] is painted
    viewer.add_image(S)
    assert widget.view is None
    viewer.layers.selection.active = first
    assert widget.view.result.model.names[4] == "part"


def test_a_reopened_widget_knows_its_layers(viewer, open_widget, press):
    viewer.add_image(S, name="s")
    press(open_widget())
    press(open_widget())
    assert len(viewer.layers) == 4


def test_objects_are_listed_and_shown(viewer, open_widget, press, settle):
    viewer.add_image(noisy(99 * discs((64, 64), [(15, 15), (40, 30), (40, 46)], 9), 4), name="s")
    widget = open_widget()
    press(widget)
    widget.measuring.native.expand()
    widget.measuring.objects.value = 2
    settle(widget)
    assert len(widget.measuring.table) == viewer.layers["s · objects"].data.max() == 3


def test_two_widgets_rerun_at_once_and_leak_nothing(viewer, open_widget, settle, qtbot):
    viewer.add_image(noisy(S, 5))
    widgets, results = [open_widget(), open_widget("MeanShiftWard")], []
    threads = threading.active_count()
    for _ in range(100):
        for widget in widgets:
            widget.segment()
        qtbot.waitUntil(lambda: not any(widget.runner.busy for widget in widgets), timeout=180_000)
        results += [weakref.ref(widget.view.result) for widget in widgets]
    settle(widgets[0])
    gc.collect()
    assert len(viewer.layers) == 7 and sum(result() is not None for result in results) == 2
    assert threading.active_count() <= threads + os.cpu_count()  # the pool may have filled


def test_a_large_image_is_previewed_and_then_written(viewer, open_widget, press, settle, monkeypatch, tmp_path):
    monkeypatch.setattr(source, "_LARGE", 1000)
    data, gui = greys(3, 10, shape=(6, 128, 128))[0], threading.current_thread()
    readers = set()

    def watched(block):
        readers.add(threading.current_thread())
        return block

    levels = [da.from_array(level, 32).map_blocks(watched, meta=level[:0]) for level in (data, data[:, ::2, ::2])]
    image, expected = (
        viewer.add_image(levels, name="s", contrast_limits=(0, 200)),
        cs.segment(data, cs.IncompleteKMeans()).labels,
    )
    readers.clear()
    widget = open_widget()
    assert "level 1" in settle(widget) and gui not in readers
    image.data_level, image.corner_pixels = 0, np.array([[0, 10, 20], [0, 49, 99]])
    viewer.dims.set_point(0, 4)
    settle(widget), settle(widget)
    preview = viewer.layers["s · preview"]
    np.testing.assert_array_equal(preview.data, expected[4:5, 10:50, 20:100])
    assert preview.data_to_world((0, 0, 0)) == pytest.approx((4, 10, 20))
    widget.store.value = tmp_path / "s.labels.ome.zarr"
    assert "Saved" in press(widget)
    np.testing.assert_array_equal(viewer.layers[FINAL].data[0], expected)
    widget.form.slider.value = 2
    settle(widget)
    assert FINAL not in viewer.layers  # or it would be measured under the new classes
    assert not viewer.layers[f"{FINAL} (kept)"].visible


def test_a_refused_split_blocks_nothing(viewer, open_widget, press, settle):
    viewer.add_image(S, name="s")
    widget = open_widget()
    press(widget)
    widget.split_class(1)
    assert "to split" in settle(widget)
    widget.extras["uncertainty"].value = True
    settle(widget)
    assert "s · uncertainty" in viewer.layers


def test_a_store_replaces_only_a_chosen_one(viewer, open_widget, press, settle, monkeypatch, tmp_path):
    monkeypatch.setattr(source, "_LARGE", 1000)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    image = viewer.add_image(da.from_array(greys(3, 10)[0], 32), name="s")
    first, second = open_widget(), open_widget("CompetitiveAgglomeration")
    for widget in (first, second, first):
        settle(widget), press(widget)
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"s{n}.labels.ome.zarr" for n in ("-2", "-3", "")]
    first.store.value = tmp_path / "mine.zarr"
    image.scale = (2, 2)
    settle(first), press(first)
    assert (tmp_path / "mine.zarr").exists()


def test_regions_are_previewed_anew_after_the_whole_is_written(
    viewer, open_widget, press, settle, monkeypatch, tmp_path
):
    monkeypatch.setattr(source, "_LARGE", 1000)
    data = greys(3, 5, shape=(128, 128))[0]
    viewer.add_image([da.from_array(level, 32) for level in (data, data[::2, ::2])], name="s")
    widget = open_widget("MeanShiftWard")
    widget.form.controls["connected"].value, widget.store.value = True, tmp_path / "s.labels.ome.zarr"
    settle(widget), press(widget)
    widget.form.slider.value = 3
    settle(widget)
    expected = cs.segment(data[::2, ::2], cs.MeanShiftWard(connected=True, n_classes=3)).labels
    np.testing.assert_array_equal(viewer.layers["s · preview"].data, expected)


def test_choosing_none_again_counts_as_a_change(viewer, open_widget, press, settle):
    viewer.add_image(S, name="s")
    mask, widget = viewer.add_labels((S.T > 99).astype("u1")), open_widget()
    widget.source.mask.value, widget.live.value = mask, True
    press(widget)
    widget.measuring.objects.value = 1
    settle(widget)
    for box in (widget.measuring.objects, widget.source.mask):
        box.native.setCurrentIndex(0)
        settle(widget)
        assert "s · objects" not in viewer.layers and box.native.itemText(0) == "(none)"
    assert viewer.layers[FINAL].data.all()


def test_an_applied_model_outlives_a_look_at_another_image(viewer, open_widget, settle, monkeypatch, tmp_path):
    monkeypatch.setattr(source, "_LARGE", 1000)
    other, image = viewer.add_image(S), viewer.add_image(da.from_array(noisy(S, 5), 16), name="s")
    cs.fit([noisy(S, 5)], cs.IncompleteKMeans()).with_names({1: "pore"}).save(tmp_path / "model.json")
    widget = open_widget()
    settle(widget)
    widget.segment(str(tmp_path / "model.json"), preview=True)
    for layer in (image, other, image):
        viewer.layers.selection.active = layer
        settle(widget)
    assert widget.view.result.model.names[1] == "pore"


def test_a_coarse_preview_is_drawn_on_every_slice(viewer, open_widget, settle, monkeypatch):
    monkeypatch.setattr(source, "_LARGE", 1000)
    data = greys(3, 10, shape=(16, 64, 64))[0]
    viewer.add_image([da.from_array(level, 32) for level in (data, data[::4, ::4, ::4])], name="s")
    widget = open_widget()
    for plane in (3, 14, 15):
        viewer.dims.set_point(0, plane)
        settle(widget), settle(widget)
        assert viewer.layers["s · preview"].get_value((plane, 30, 30), world=True)


def test_the_wheel_passes_over_settings(viewer, open_widget):
    widget = open_widget()
    box, middle = widget.form.controls["differ_by"].native, QPointF(5, 5)
    none = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(box, QWheelEvent(middle, middle, QPoint(), QPoint(0, -120), *none, False))
    assert widget.form.method().differ_by == "auto"
