import numpy as np
import pytest
from napari.utils.color import ColorValue
from napari_builtins.io import napari_write_points

from napari_clusterseg.core.colours import class_colour

from phantoms import S, T, noisy

FINAL, KIND = "s · optimized labels", "CompetitiveAgglomeration"


def test_clicks_update_the_result_and_come_back_from_csv(viewer, open_widget, settle, tmp_path):
    viewer.add_image(noisy(S, 4), name="s", scale=(0.5, 0.5))
    widget = open_widget(KIND)
    widget.seeds.new_layer()
    points = widget.seeds.points.value
    points.add([5, 25])
    settle(widget)
    np.testing.assert_array_equal(viewer.layers[FINAL].data, 3 - T)
    widget.seeds.choose(1)
    points.add([[5, 5], [-1, 5], [5, 99]])
    assert "2 of the seeds lay outside" in settle(widget)
    assert widget.view.result.model.names == {1: "background", 2: "object"}
    assert [widget.seeds.list.item(line).text() for line in range(2)] == ["background  (1)", "object  (3)"]
    np.testing.assert_allclose(points.face_color[1], ColorValue(class_colour(2)))
    assert viewer.layers.selection.active is points and points.mode == "add" and viewer.layers[-1] is points
    points.data = np.array([[5, 5], [5, 25], [6, 25], [7, 25]])
    settle(widget)
    np.testing.assert_array_equal(viewer.layers[FINAL].data, T)
    widget.edit_model(lambda model: model.with_names({2: "cell"}))
    widget.seeds.load(napari_write_points(str(tmp_path / "seeds.csv"), *points.as_layer_data_tuple()[:2]))
    assert widget.seeds.points.value.features["class"].tolist() == ["background", *["cell"] * 3]


@pytest.mark.parametrize(("units", "factor"), [("um", 0.1), ("nm", 100)])
def test_seeds_land_under_the_clicks(viewer, open_widget, press, units, factor):
    viewer.add_image(S, name="s", scale=(0.1, 0.1), units=("um", "um"))
    viewer.add_points(np.array([[5, 15], [5, 16]]) * factor, features={"class": [1, 2]}, units=(units, units))
    widget = open_widget(KIND)
    press(widget)
    assert widget.view.result.assembler.predictor.seeds.where[:, 2:].tolist() == [[5, 15], [5, 16]]


def test_planes_are_rounded_and_never_guessed(viewer, open_widget, press):
    viewer.add_image(np.stack([S] * 6), name="s", scale=(0.29, 1, 1))
    viewer.add_points([[5, 5]])
    widget = open_widget(KIND)
    assert "2-D" in press(widget) and FINAL not in viewer.layers
    widget.seeds.points.value = viewer.add_points([[4 * 0.29 - 1e-9, 5, 5]])
    press(widget)
    assert widget.view.result.assembler.predictor.seeds.where[0, 1] == 4


def test_scribbles_count_and_the_next_click_goes_where_the_doubt_is(viewer, open_widget, press, settle):
    image = np.kron(S, np.ones((3, 3)))
    image[60:80, 10:30] = 105
    viewer.add_image(noisy(image, 3), name="s")
    scribbles = np.zeros(image.shape, "u1")
    scribbles[5, 5:20], scribbles[5, 70:90] = 3, 5
    widget = open_widget(KIND)
    widget.seeds.scribbles.value = viewer.add_labels(scribbles)
    press(widget)
    assert np.unique(viewer.layers[FINAL].data).tolist() == [3, 5]
    widget.go_to_next_click()
    settle(widget)
    assert viewer.scene.camera.center[-2:] == pytest.approx((70, 20), abs=10)
