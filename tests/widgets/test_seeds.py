import numpy as np
import pytest
from napari.utils.color import ColorValue
from napari_builtins.io import napari_write_points

import napari_clusterseg as cs
from napari_clusterseg.core.colours import class_colour
from napari_clusterseg.widgets.controller import exports, source, steps

from phantoms import S, T, noisy

FINAL, KIND = "s · optimized labels", "CompetitiveAgglomeration"


def click(widget, line, place):
    widget.seeds.choose(line)
    widget.seeds.points.value.add(place)


@pytest.fixture
def widget(viewer, open_widget, settle):
    """With a seed on either half."""
    viewer.add_image(noisy(S, 4), name="s", scale=(0.5, 0.5))
    widget = open_widget(KIND)
    widget.seeds.new_layer()
    click(widget, 0, [5, 5]), click(widget, 1, [5, 25])
    settle(widget)
    return widget


def test_clicks_update_the_result_and_the_list(viewer, widget, settle):
    points = widget.seeds.points.value
    points.add([[-1, 5], [5, 99]])
    assert "2 of the seeds lay outside" in settle(widget)
    np.testing.assert_array_equal(viewer.layers[FINAL].data, T)
    shown = [[widget.classes.table.item(line, place).text() for place in range(5)] for line in range(2)]
    assert shown == [["1", "background", "50.0%", "1", "Alt+1"], ["2", "object", "50.0%", "3", "Alt+2"]]
    np.testing.assert_allclose(points.face_color[1], ColorValue(class_colour(2)))
    assert viewer.layers.selection.active is points and points.mode == "add" and viewer.layers[-1] is points
    points.data = np.array([[5, 25], [5, 5], [6, 5], [7, 5]])
    settle(widget)
    np.testing.assert_array_equal(viewer.layers[FINAL].data, 3 - T)
    widget.session.undo(), widget.session.undo()
    assert points.data.tolist() == [[5, 5], [5, 25]] and points.features["class"].tolist() == ["background", "object"]


def test_a_class_keeps_its_number_whichever_seed_is_deleted(viewer, widget, settle):
    click(widget, 0, [25, 5])
    widget.measuring.objects.value, points = 2, widget.seeds.points.value
    points.selected_data = {0}
    points.remove_selected()
    settle(widget)
    np.testing.assert_array_equal(viewer.layers[FINAL].data, T)
    assert widget.measuring.table["name"].tolist() == ["object"]


def test_seeds_come_back_from_csv_under_their_names(widget, tmp_path):
    steps.rename(widget.workspace, 2, "caf\u00e9")
    points = widget.seeds.points.value
    widget.seeds.load(napari_write_points(str(tmp_path / "napari.csv"), *points.as_layer_data_tuple()[:2]))
    exports.save_seeds(widget.workspace, tmp_path / "ours.csv")
    widget.seeds.load(tmp_path / "ours.csv")
    points.feature_defaults = {"class": "cafe\u0301"}
    points.add([9, 25])
    assert widget.workspace.project.seed_counts()[0] == {1: 4, 2: 5}


def test_deleting_the_layer_of_seeds_can_be_undone(viewer, widget, settle):
    viewer.layers.remove("s · seeds")
    settle(widget)
    assert not widget.workspace.work.has_seeds and FINAL not in viewer.layers
    widget.session.undo()
    settle(widget)
    assert len(viewer.layers["s · seeds"].data) == 2 and (viewer.layers[FINAL].data == T).all()


@pytest.mark.parametrize("close_first", [False, True])
def test_a_second_image_gets_the_model_and_seeds_of_its_own(viewer, widget, settle, close_first):
    first = widget.seeds.points.value
    if close_first:
        viewer.layers.clear()
        settle(widget)
    viewer.add_image(noisy(S[:, ::-1], 4), name="next")
    assert "Learnt from the seeds on s" in settle(widget)
    np.testing.assert_array_equal(viewer.layers["next · optimized labels"].data, T[:, ::-1])
    click(widget, 1, [5, 5])
    assert widget.seeds.points.value is not first and len(first.data) == 2
    if not close_first:
        assert not (first.visible or viewer.layers[FINAL].visible)
        widget.session.images.step(1)
        settle(widget)
        assert viewer.layers[FINAL].visible and not viewer.layers["next"].visible
        assert viewer.layers.selection.active is first and widget.session.tool == "click"


@pytest.mark.parametrize(("units", "factor"), [("um", 0.1), ("nm", 100)])
def test_seeds_land_under_the_clicks(viewer, open_widget, units, factor):
    viewer.add_image(S, name="s", scale=(0.1, 0.1), units=("um", "um"))
    viewer.add_points(np.array([[5, 15], [5, 16]]) * factor, features={"class": [5, 2]}, units=(units, units))
    clicks = open_widget(KIND).workspace.work.clicks
    assert clicks.places.tolist() == [[5, 15], [5, 16]] and clicks.numbers.tolist() == [5, 2]


def test_planes_are_rounded_and_never_guessed(viewer, open_widget, press):
    viewer.add_image(np.stack([S] * 6), name="s", scale=(0.29, 1, 1))
    viewer.add_points([[5, 5]])
    widget = open_widget(KIND)
    assert "2-D" in press(widget) and FINAL not in viewer.layers
    widget.seeds.points.value = viewer.add_points([[4 * 0.29 - 1e-9, 5, 5]])
    press(widget)
    assert widget.workspace.work.clicks.places[0, 0] == 4 and FINAL in viewer.layers


@pytest.mark.parametrize("is_big", [False, True])
def test_the_brush_paints_the_chosen_class(viewer, open_widget, settle, monkeypatch, is_big):
    monkeypatch.setattr(source, "BIG", 100 if is_big else 10**6)
    image = viewer.add_image(noisy(S, 4), name="s")
    image.corner_pixels = np.array([[4, 2], [27, 29]])
    widget = open_widget(KIND)
    widget.classes.tools["brush"].click()
    brush = viewer.layers.selection.active
    for line, place in ((1, (9, 5)), (0, (9, 25))):
        widget.classes.choose(line)
        brush.paint(brush.world_to_data(place), brush.selected_label)
        settle(widget)
    np.testing.assert_array_equal(viewer.layers[FINAL].data, 3 - T)
    np.testing.assert_allclose(brush.get_color(2), ColorValue(class_colour(2)))
    strokes = widget.workspace.work.strokes
    assert brush.mode == "paint" and strokes.coordinates(S.shape).mean(axis=0).tolist() == [9, 15]
    brush.paint(brush.world_to_data((9, 25)), 0)
    settle(widget)
    assert set(widget.workspace.work.strokes.numbers) == {2}
    widget.session.undo()
    assert np.count_nonzero(brush.data) == len(strokes)


def test_scribbles_meet_the_image_where_they_are_shown(viewer, open_widget, settle):
    viewer.add_image(noisy(S, 3), name="s")
    scribbles, widget = np.zeros((16, 16), "u1"), open_widget(KIND)
    scribbles[5, 2:5], scribbles[5, 10:14] = 3, 5
    widget.seeds.scribbles.value = viewer.add_labels(scribbles, scale=(2, -2), translate=(0.5, 30.5))
    settle(widget)
    np.testing.assert_array_equal(viewer.layers[FINAL].data, np.where(T == 1, 5, 3))
    widget.seeds.scribbles.value = None
    assert not widget.workspace.work.has_seeds


def test_scribbles_of_another_shape_are_refused_with_points_too(viewer, open_widget, press, settle):
    viewer.add_image(noisy(S, 3), name="s")
    widget = open_widget(KIND)
    widget.seeds.scribbles.value = viewer.add_labels(np.eye(20, dtype="u1"))
    assert "shape" in press(widget)
    widget.seeds.new_layer()
    click(widget, 0, [5, 5])
    assert "shape" in settle(widget) and "shape" in press(widget) and FINAL not in viewer.layers
    viewer.layers.remove(widget.seeds.scribbles.value)
    settle(widget)
    assert FINAL in viewer.layers


def test_the_model_alone_is_what_a_batch_gets(viewer, widget, settle):
    click(widget, 1, [20, 5])  # against what the dark half looks like
    widget.seeds.alone.value = True
    settle(widget)
    alone, expected = viewer.layers["model alone · s"], cs.segment(noisy(S, 4), widget.workspace.result.model).labels
    np.testing.assert_array_equal(alone.data, expected)
    assert alone.visible and not viewer.layers[FINAL].visible and viewer.layers[FINAL].data[20, 5] == 2
    widget.seeds.alone.value = False
    settle(widget)
    assert alone not in viewer.layers and viewer.layers[FINAL].visible


def test_the_next_click_goes_where_the_doubt_is(viewer, open_widget, settle):
    image = np.kron(S, np.ones((3, 3)))
    image[60:80, 10:30] = 105
    viewer.add_image(noisy(image, 3), name="s")
    scribbles, widget = np.zeros(image.shape, "u1"), open_widget(KIND)
    scribbles[5, 5:20], scribbles[5, 70:90] = 3, 5
    widget.seeds.scribbles.value = viewer.add_labels(scribbles)
    settle(widget)
    widget.session.go_to_next_click()
    settle(widget)
    assert viewer.scene.camera.center[-2:] == pytest.approx((70, 20), abs=12)
    assert viewer.layers["next click · s"].data.tolist() == [list(viewer.scene.camera.center[-2:])]
