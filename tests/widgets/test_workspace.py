"""The workspace's widget and its layers."""

import threading
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QApplication

import napari_clusterseg as cs
from napari_clusterseg.widgets.controller import plans, source, steps
from napari_clusterseg.widgets.layers import inputs

from phantoms import S, T, discs, greys, noisy

FINAL = "s · optimized labels"


def test_stages_become_layers_that_equal_python(viewer, open_widget, press, kind):
    image = viewer.add_image(greys()[0], name="s")
    widget = open_widget(kind.__name__)
    assert "Found 4 classes" in press(widget)
    expected = [*((f"{stage} · s", False) for stage in kind.stages[:-1]), (FINAL, True)]
    assert [(layer.name, layer.visible) for layer in viewer.layers[1:]] == expected
    for layer, stage in zip(viewer.layers[1:], cs.segment(image.data, kind()).stages.values(), strict=True):
        np.testing.assert_array_equal(layer.data, stage)
    assert viewer.layers.selection.active is image
    widget.form.controls["channel_weights"].value, widget.form.controls["n_classes"].value = "1.5", 3
    assert widget.form.method() == kind(n_classes=3, channel_weights=(1.5,))


def test_further_layers_can_be_shown(viewer, open_widget, press, settle, kind):
    viewer.add_image(noisy(np.dstack([S, S.T, S]), 5), name="s", rgb=True)
    widget = open_widget(kind.__name__)
    press(widget)
    for box in widget.extras.boxes.values():
        box.value = True
    settle(widget)
    shown = " ".join(layer.name for layer in viewer.layers)
    assert all(name.removesuffix("s") in shown for name in ("uncertainty", *kind.maps, *kind.point_sets))
    assert viewer.dims.ndim == 2 and widget.source.layer.name == "s"


@pytest.mark.parametrize("axes", ["zyx", "cyx", "ycx"])
def test_layers_lie_on_the_image_and_follow_its_scale(viewer, open_widget, press, axes):
    affine = np.array([[1, 0, 0, 0], [0, 1, 0.2, 3], [0, 0, 2, 1], [0, 0, 0, 1]])
    placement = {"scale": (2, 1, 0.5), "translate": (0, 7, 9), "rotate": 30, "affine": affine, "units": ("um",) * 3}
    image = viewer.add_image(np.stack([S] * 5), name="s", **placement)
    widget = open_widget()
    widget.source.axes.value = axes
    widget.session.use_tool("click"), widget.session.use_tool("brush")
    for scale in ((2, 1, 0.5), (1, 3, 3)):
        image.scale = scale
        press(widget)
        assert len(viewer.layers) == 6
        for layer in viewer.layers[1:]:
            world = layer.data_to_world((2, 5, 9)[-layer.ndim :])
            np.testing.assert_allclose(world, image.data_to_world((2, 5, 9))[-layer.ndim :])
            assert layer.units[-1] == image.units[-1]
        assert viewer.layers[FINAL].data.shape == image.data.shape[-layer.ndim :]


@pytest.mark.parametrize(("rgb", "shape"), [(True, (32, 32)), (False, (32, 32, 3))])
def test_the_rgb_flag_is_trusted(viewer, open_widget, press, rgb, shape):
    viewer.add_image(np.dstack([S] * 3), name="s", rgb=rgb)
    press(open_widget())
    assert viewer.layers[FINAL].data.shape == shape


def test_channels_meet_where_they_are_shown_and_selecting_one_drops_nothing(viewer, open_widget, press):
    coarse_and_flipped = viewer.add_image(S.T[::-2, ::2], name="other", scale=(-2, 2), translate=(30.5, 0.5))
    viewer.add_image([S, S[::2, ::2]], name="s")
    widget = open_widget()
    widget.source.channels.value, widget.form.controls["n_classes"].value = [coarse_and_flipped], 4
    viewer.layers.selection.active = coarse_and_flipped
    press(widget)
    assert cs.metrics.dice(viewer.layers[FINAL].data, T + 2 * T.T) > 0.95
    image = widget.view.result.image
    assert image.channel_names == ("s", "other") and (image.data[:15, :, 1] == 10).all()


def test_masks_meet_the_image_where_they_are_shown(viewer, open_widget, press):
    viewer.add_image(S, name="s", scale=(0.5, 0.5))
    widget, drawn = open_widget(), np.zeros((32, 32), "u1")
    drawn[:16, :8] = 1
    shapes = viewer.add_shapes([[[0.1, 0.1], [7.3, 7.3]]], shape_type="rectangle", scale=(2, 2))
    flipped = viewer.add_labels(T - 1, scale=(0.5, -0.5), translate=(0, 15.5))
    for mask, box in (
        (shapes, np.s_[1:30, 1:30]),
        (viewer.add_labels(drawn), np.s_[:31, :15]),
        (flipped, np.s_[:, :16]),
    ):
        widget.source.mask.value = mask
        press(widget)
        assert viewer.layers[FINAL].data[box].all()
        assert np.count_nonzero(viewer.layers[FINAL].data) == S[box].size
    flipped.translate = (99, 99)
    assert "does not overlap" in press(widget)
    widget.source.mask.native.setCurrentIndex(0)
    press(widget)
    assert viewer.layers[FINAL].data.all()


def test_the_tissue_becomes_a_mask_and_the_contrast_limits_a_range(viewer, open_widget, press, settle):
    tissue = discs((96, 96), [(40, 50)], 25)
    image = viewer.add_image(noisy(np.where(tissue, 100 + 80 * np.tri(96), 10), 2), name="s", scale=(2, 2))
    widget, image.contrast_limits = open_widget(), (90, 190)
    inputs.mask_tissue(widget.session), inputs.use_contrast_limits(widget.session)
    settle(widget), press(widget)
    assert np.mean((viewer.layers[FINAL].data > 0) == tissue) > 0.95
    assert widget.form.controls["value_range"].value == "90, 190" and widget.view.result.model.method.value_range


def test_it_says_what_it_needs_and_works_after_an_error(viewer, open_widget, press, monkeypatch):
    widget = open_widget()
    assert "Open an image" in press(widget)
    viewer.add_image(np.zeros((2, 2, 2, 8, 8)))
    assert "Name the axes" in press(widget)
    viewer.add_image(S, name="s")
    with monkeypatch.context() as patch:
        patch.setattr(plans, "prepare", lambda *_: (_ for _ in ()).throw(RuntimeError("<b>x</b>")))
        assert press(widget) == widget.runner.status.text() == "RuntimeError: <b>x</b>"
    assert "Found 2" in press(widget)


@pytest.mark.parametrize(
    "stop", [lambda w: w.viewer.layers.clear(), lambda w: w.native.hide(), lambda w: w.runner.cancel()]
)
def test_a_stopped_run_leaves_no_layer_and_no_work(viewer, open_widget, settle, qtbot, monkeypatch, stop):
    started, ended = threading.Event(), threading.Event()

    def endless(masked, plan, seeds, job, cache):
        try:
            while started.set() or not ended.wait(0.01):
                job.check()
        finally:
            ended.set()

    monkeypatch.setattr(plans, "prepare", endless)
    viewer.add_image(S)
    widget = open_widget()
    widget.segment()
    qtbot.waitUntil(started.is_set, timeout=180_000)
    stop(widget)
    qtbot.waitUntil(ended.is_set)
    settle(widget)
    assert len(viewer.layers) <= 1


def in_place(layer):
    layer.data[:, :16] = 2


@pytest.mark.parametrize("edit", [lambda x: x.fill((0, 0), 2), lambda x: setattr(x, "data", 0 * x.data + 2), in_place])
def test_an_edit_survives_however_it_was_made(viewer, open_widget, press, settle, edit):
    viewer.add_image(S, name="s")
    widget = open_widget()
    press(widget)
    final, stage = viewer.layers[FINAL], viewer.layers["completed clusters · s"]
    edit(final), edit(stage)
    press(widget)
    assert viewer.layers[FINAL] is final and (final.data == 2).all()
    assert stage.name.endswith("(edited)") and (stage.data == 2).all()
    widget.measuring.native.expand()
    widget.classes.table.item(0, 1).setText("<b>x</b>")
    settle(widget)
    assert widget.measuring.table[["name", "pixels"]].to_numpy().tolist() == [["<b>x</b>", 0], ["class 2", 1024]]
    widget.project.undo.click(), widget.project.undo.click()
    settle(widget)
    np.testing.assert_array_equal(final.data, T)


def test_a_layer_that_was_renamed_or_reshaped_is_the_users(viewer, open_widget, press):
    viewer.add_image(greys()[0], name="s")
    widget = open_widget()
    press(widget)
    renamed, before = viewer.layers[FINAL], viewer.layers[FINAL].data.copy()
    renamed.name, widget.form.controls["n_classes"].value = "first try", 2
    press(widget)
    assert viewer.layers["first try"] is renamed and (renamed.data == before).all()
    reshaped = viewer.layers[FINAL]
    reshaped.data = before[:5]
    press(widget)
    assert reshaped in viewer.layers and reshaped.data.shape[0] == 5 and viewer.layers[FINAL].data.max() == 2


def test_edits_of_regions_are_kept_apart_when_the_regions_change(viewer, open_widget, press, settle):
    viewer.add_image(greys()[0], name="s")
    widget = open_widget("MeanShiftWard")
    widget.form.controls["connected"].value = True
    press(widget)
    painted = viewer.layers[FINAL]
    painted.paint((9, 9), 99)
    widget.form.slider.value = 3
    settle(widget)
    assert painted.name.endswith("(edited)") and 99 in painted.data and viewer.layers[FINAL].data.max() == 3


def test_another_method_keeps_the_image_mask_classes_and_seeds(viewer, open_widget, press, settle):
    viewer.add_image(noisy(S, 4), name="s")
    first, mask = open_widget("CompetitiveAgglomeration"), viewer.add_labels(T.T - 1)
    first.source.mask.value = mask
    first.session.seeds.add(cs.Seeds([(20, 25), (20, 5)], ["cell", "glass"]))
    settle(first)
    second = open_widget("MeanShiftWard")
    settle(second)
    assert second.source.mask.value is mask and first.method.value is cs.MeanShiftWard
    assert second.workspace.result.model.names == {1: "cell", 2: "glass"} and len(viewer.layers["s · seeds"].data) == 2
    np.testing.assert_array_equal(viewer.layers[FINAL].data, (3 - T) * (T.T - 1))
    assert sum("·" in layer.name for layer in viewer.layers) == 4
    second.method.value = cs.CompetitiveAgglomeration
    settle(second)
    assert second.view.result.seeded


def test_the_background_is_clear_and_one_key_hides_the_labels(viewer, open_widget, press, settle):
    viewer.add_image(np.where(S > 99, noisy(S, 2), noisy(S + 40, 14)), name="s")
    widget = open_widget()
    press(widget)
    final = viewer.layers[FINAL]
    assert [final.get_color(number)[3] for number in (1, 2)] == [1, 0]
    steps.rename(widget.workspace, 1, "Background")
    assert [final.get_color(number)[3] for number in (1, 2)] == [0, 1]
    widget.session.outputs.draw_as("filled")
    widget.classes.table.item(1, 0).setCheckState(Qt.CheckState.Unchecked)
    settle(widget)
    assert [final.get_color(number)[3] for number in (1, 2)] == [1, 0]
    next(action for key, action in viewer.keymap.items() if str(key) == "H")(viewer)
    assert not final.visible


def test_classes_are_edited_saved_and_applied(viewer, open_widget, press, settle, tmp_path):
    viewer.add_image(greys(3, 5)[0], name="s")
    widget = open_widget()
    press(widget)
    widget.reuse.copy("command")
    assert QApplication.clipboard().text() == "clusterseg segment incomplete-kmeans s.tif -o results --axes yx"
    widget.classes.table.item(2, 1).setText("class 2")
    settle(widget)
    steps.split_class(widget.workspace, 2)
    settle(widget)
    widget.reuse.save_model(tmp_path / "model.json")
    widget.session.projects.start_new()
    viewer.add_image(greys(3, 5, seed=3)[0], name="next")
    steps.apply_model(widget.workspace, tmp_path / "model.json")
    press(widget)
    assert np.unique(viewer.layers["next · optimized labels"].data).tolist() == [1, 2, 4]
    assert "model.json is in force" in widget.in_force.label.text() and not widget.form.basic.isEnabled()


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(source, "LARGE", 1000)


def test_a_large_image_is_previewed_corrected_and_written(viewer, open_widget, press, settle, large, tmp_path):
    data, readers = greys(3, 10, shape=(6, 128, 128))[0], set()

    def watched(block):
        readers.add(threading.current_thread())
        return block

    levels = [da.from_array(level, 32).map_blocks(watched, meta=level[:0]) for level in (data, data[:, ::2, ::2])]
    image = viewer.add_image(levels, name="s", contrast_limits=(0, 200))
    expected = cs.segment(data, cs.IncompleteKMeans()).labels
    readers.clear()
    widget = open_widget()
    assert "Preview" in settle(widget) and threading.current_thread() not in readers
    image.data_level, image.corner_pixels = 0, np.array([[0, 10, 20], [0, 49, 99]])
    viewer.dims.set_point(0, 4)
    settle(widget)
    preview = viewer.layers["s · preview"]
    np.testing.assert_array_equal(preview.data, expected[4:5, 10:50, 20:100])
    assert preview.data_to_world((0, 0, 0)) == pytest.approx((4, 10, 20))
    preview.data_setitem(tuple(np.array([[0], [1], [2]])), 7)
    expected[4, 11, 22], widget.store.value = 7, tmp_path / "s.labels.ome.zarr"
    assert "Saved" in press(widget)
    np.testing.assert_array_equal(viewer.layers[FINAL].data[0], expected)
    widget.form.slider.value = 2
    settle(widget)
    assert FINAL not in viewer.layers  # or it would be measured under the new classes
    assert not viewer.layers[f"{FINAL} (kept)"].visible


def test_a_store_replaces_only_a_chosen_one(viewer, open_widget, press, settle, large, monkeypatch, tmp_path):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    image = viewer.add_image(da.from_array(greys(3, 10)[0], 32), name="s")
    widget = open_widget()
    for _ in range(2):
        settle(widget), press(widget)
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"s{n}.labels.ome.zarr" for n in ("-2", "")]
    widget.store.value, image.scale = tmp_path / "mine.zarr", (2, 2)
    settle(widget), press(widget)
    assert (tmp_path / "mine.zarr").exists()


def test_regions_are_previewed_anew_after_the_whole_is_written(viewer, open_widget, press, settle, large, tmp_path):
    data = greys(3, 5, shape=(128, 128))[0]
    viewer.add_image(da.from_array(data, 32), name="s")
    widget = open_widget("MeanShiftWard")
    widget.form.controls["connected"].value, widget.store.value = True, tmp_path / "s.labels.ome.zarr"
    settle(widget)
    assert "Saved" in press(widget)
    widget.form.slider.value = 3
    settle(widget)
    expected = cs.segment(data, cs.MeanShiftWard(connected=True, n_classes=3)).labels
    np.testing.assert_array_equal(viewer.layers["s · preview"].data, expected)


def test_a_preview_is_drawn_on_every_slice_of_a_pyramid(viewer, open_widget, settle, large):
    data = greys(3, 10, shape=(16, 64, 64))[0]
    viewer.add_image([da.from_array(level, 32) for level in (data, data[::4, ::4, ::4])], name="s")
    widget = open_widget()
    for plane in (3, 14, 15):
        viewer.dims.set_point(0, plane)
        settle(widget)
        assert viewer.layers["s · preview"].get_value((plane, 30, 30), world=True)


def test_the_wheel_passes_over_settings(open_widget):
    widget = open_widget()
    box, middle = widget.form.controls["differ_by"].native, QPointF(5, 5)
    none = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(box, QWheelEvent(middle, middle, QPoint(), QPoint(0, -120), *none, False))
    assert widget.form.method().differ_by == "auto"
