"""The controller, without a viewer."""

import gc
import threading
import weakref
from functools import partial

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from skimage.draw import polygon2mask

import napari_clusterseg as cs
from napari_clusterseg.core.image import as_image
from napari_clusterseg.project.marks import Clicks, Marks
from napari_clusterseg.widgets.controller import outcomes, plans, source, steps
from napari_clusterseg.widgets.controller.gallery import Gallery
from napari_clusterseg.widgets.controller.outcomes import Outcome, Patch
from napari_clusterseg.widgets.controller.polygons import polygon_mask, polygon_regions
from napari_clusterseg.widgets.controller.source import Source
from napari_clusterseg.widgets.controller.window import Window
from napari_clusterseg.widgets.controller.worker import Worker
from napari_clusterseg.widgets.controller.workspace import Workspace

from phantoms import S, T, greys, noisy


def opened(image, method=None, **parts):
    workspace = Workspace(method or cs.IncompleteKMeans())
    workspace.show_image("a", Source(as_image(image), **parts))
    return workspace


def segmented(image, method=None):
    workspace = opened(image, method)
    workspace.segment()
    workspace.worker.wait()
    return workspace


def labels(workspace):
    workspace.worker.wait()
    return workspace.outcome.edited(workspace.work.edits)


def click(workspace, place, number):
    before = workspace.work.clicks
    places = np.vstack([before.places.reshape(-1, len(place)), place])
    steps.set_seeds(workspace, workspace.key, Clicks(places, np.append(before.numbers, number).astype("u1")))


def agreement(a, b):
    return np.mean(a == b)


def test_a_click_on_a_plane_is_forgotten_on_a_big_volume(monkeypatch):
    monkeypatch.setattr(source, "BIG", 100)
    workspace = segmented(S)
    click(workspace, (3, 3), 1)
    workspace.worker.wait()
    workspace.show_image("b", Source(as_image(np.stack([S] * 6))))
    for _ in range(2):
        workspace.segment()
        assert labels(workspace).shape == (6, *S.shape)


def test_work_on_a_volume_leaves_the_seeded_result_of_a_plane_alone():
    image, truth = greys(3, 5)
    workspace = opened(image, cs.CompetitiveAgglomeration())
    workspace.set_live(True)
    for number in (1, 3):
        click(workspace, np.argwhere(truth == number)[50], number)
    before = labels(workspace)
    workspace.show_image("b", Source(as_image(greys(3, 5, shape=(8, 40, 40))[0])))
    steps.switch_method(workspace, cs.IncompleteKMeans)
    workspace.segment()
    workspace.worker.wait()
    click(workspace, (4, 4, 4), 1)
    workspace.worker.wait()
    workspace.show_image("a", workspace.sources["a"])
    np.testing.assert_array_equal(labels(workspace), before)


def test_undoing_the_only_click_on_a_plane_takes_its_result_away_though_a_volume_has_seeds():
    workspace = opened(np.stack([S] * 6), cs.CompetitiveAgglomeration())
    workspace.set_live(True)
    click(workspace, (3, 3, 3), 1)
    workspace.worker.wait()
    workspace.show_image("b", Source(as_image(S)))
    click(workspace, (3, 3), 1)
    assert labels(workspace).any()
    workspace.undo()
    workspace.worker.wait()
    assert workspace.outcome is None


def test_every_kind_of_step_is_undone_and_redone():
    image, truth = greys(3, 5)
    workspace = segmented(image)
    stroke = np.zeros(truth.shape, "u1")
    stroke.flat[np.flatnonzero(truth == 1)[:30]] = 1
    taken = [
        lambda: steps.rename(workspace, 1, "pore"),
        lambda: steps.restyle(workspace, 2, colour="#123456"),
        lambda: steps.split_class(workspace, 3),
        lambda: steps.rename(workspace, 4, "pore"),
        lambda: steps.set_edits(workspace, "a", Marks(np.array([0, 1]), np.array([3, 1], "u1"))),
        lambda: steps.set_method(workspace, cs.IncompleteKMeans(n_classes=2)),
        lambda: steps.switch_method(workspace, cs.MeanShiftWard),
        lambda: click(workspace, np.argwhere(truth == 3)[0], 3),
        lambda: steps.set_seeds(workspace, "a", strokes=Marks.changed(0, stroke)),
    ]

    def state():
        shown, project = labels(workspace).tobytes(), workspace.project
        return shown, project.classes, project.method, project.seed_counts()

    states = [state()]
    for step in taken:
        step()
        states.append(state())
        assert states[-1] != states[-2]
    for expected in states[-2::-1]:
        workspace.undo()
        assert state() == expected
    assert not workspace.history.can_undo
    for expected in states[1:]:
        workspace.redo()
        assert state() == expected


def test_a_dragged_slider_recuts_and_is_one_step(monkeypatch):
    workspace = segmented(greys()[0], cs.MeanShiftWard())
    monkeypatch.delattr(plans, "prepare")
    for count in (5, 2, 3):
        steps.set_method(workspace, cs.MeanShiftWard(n_classes=count))
    np.testing.assert_array_equal(labels(workspace), cs.segment(greys()[0], cs.MeanShiftWard(n_classes=3)).labels)
    monkeypatch.undo()
    workspace.undo()
    assert labels(workspace).max() == 4 and not workspace.history.can_undo


def test_a_name_stays_with_its_pixels_when_the_count_changes():
    image, truth = greys(4, 5, shares=(3, 3, 2, 4))
    workspace = segmented(image)
    steps.rename(workspace, 4, "bright")
    for count in (2, 6, 4):
        steps.set_method(workspace, cs.IncompleteKMeans(n_classes=count))
        assert np.bincount(labels(workspace)[truth == 4]).argmax() == 4 and workspace.result.model.names[4] == "bright"
    assert agreement(labels(workspace), truth) > 0.97


def test_deleting_the_first_seed_renumbers_nothing():
    workspace = opened(noisy(S, 4), cs.CompetitiveAgglomeration())
    for place, number in (((3, 25), 1), ((3, 5), 2), ((20, 25), 1)):
        click(workspace, place, number)
    steps.set_seeds(workspace, "a", workspace.work.clicks.only(np.array([False, True, True])))
    np.testing.assert_array_equal(labels(workspace), 3 - T)


def test_seeds_belong_to_their_image_and_the_next_gets_the_model():
    workspace = opened(noisy(S, 4), cs.CompetitiveAgglomeration())
    click(workspace, (3, 5), 1), click(workspace, (3, 25), 2)
    labels(workspace)
    workspace.show_image("b", Source(as_image(noisy(S[:, ::-1], 4))))
    np.testing.assert_array_equal(labels(workspace), T[:, ::-1])
    assert not workspace.work.has_seeds and not workspace.result.seeded
    workspace.undo(), workspace.redo()
    np.testing.assert_array_equal(labels(workspace), T[:, ::-1])


def test_named_classes_are_applied_to_the_next_image_and_each_keeps_its_own_fit():
    workspace = segmented(noisy(S, 4))
    first = workspace.source
    steps.rename(workspace, 2, "stain")
    workspace.show_image("b", Source(as_image(noisy(np.where(S > 99, 60, 10).astype("u1"), 4))))
    assert (labels(workspace) == 1).all()
    workspace.segment()
    assert len(np.unique(labels(workspace))) == 2
    workspace.show_image("a", first)
    np.testing.assert_array_equal(labels(workspace), T)


def test_an_applied_model_stays_until_it_is_put_away(tmp_path):
    cs.fit([noisy(S, 4)], cs.IncompleteKMeans()).with_names({2: "stain"}).save(tmp_path / "model.json")
    faint = as_image(noisy(np.where(S > 99, 60, 10).astype("u1"), 4))
    workspace = opened(faint)
    steps.apply_model(workspace, tmp_path / "model.json")
    for step in (workspace.segment, lambda: workspace.show_image("a", Source(faint, mask=cs.Image(S.T > 99, "yx")))):
        step()
        assert labels(workspace).max() == 1 and workspace.project.names[2] == "stain"
    assert np.count_nonzero(labels(workspace)) == 512
    steps.start_afresh(workspace)
    assert len(np.unique(labels(workspace))) == 3 and not workspace.project.applied


def test_seeds_follow_their_names_into_an_applied_model(tmp_path):
    cs.fit([noisy(S, 4)], cs.IncompleteKMeans()).with_names({1: "dark", 2: "bright"}).save(tmp_path / "model.json")
    workspace = opened(noisy(S, 4), cs.CompetitiveAgglomeration())
    click(workspace, (3, 25), 1), click(workspace, (3, 5), 2)
    steps.rename(workspace, 1, "bright"), steps.rename(workspace, 2, "other")
    steps.apply_model(workspace, tmp_path / "model.json")
    assert [workspace.project.names[number] for number in workspace.work.clicks.numbers] == ["bright", "other"]
    np.testing.assert_array_equal(labels(workspace), T)


def test_merging_and_splitting_keep_hand_edits():
    image, truth = greys(3, 5)
    workspace, places = segmented(image), np.flatnonzero(truth == 1)[:20]
    steps.set_edits(workspace, "a", Marks(places, np.full(20, 3, "u1")))
    steps.split_class(workspace, 1)
    assert (labels(workspace).flat[places] == 3).all() and labels(workspace).max() == 4
    steps.rename(workspace, 3, "class 2")
    assert (labels(workspace).flat[places] == 2).all() and 3 not in labels(workspace)
    shares = workspace.outcome.shares(workspace.work.edits)
    assert shares[2] == pytest.approx(np.mean(labels(workspace) == 2))


def test_a_refused_split_blocks_nothing():
    workspace = segmented(S)
    steps.split_class(workspace, 1)
    assert "to split" in workspace.worker.wait()
    workspace.show_extra("uncertainty", True)
    workspace.worker.wait()
    assert "uncertainty" in workspace.outcome.layers


def test_on_a_big_image_the_place_of_the_click_comes_first(monkeypatch):
    monkeypatch.setattr(source, "BIG", 100)
    monkeypatch.setattr(outcomes, "_URGENT_SIDES", (8,))
    workspace, updates = opened(noisy(S, 4), cs.CompetitiveAgglomeration()), []
    click(workspace, (3, 5), 1)
    labels(workspace)
    workspace.updated.connect(updates.append)
    click(workspace, (20, 17), 2)
    final, patch = labels(workspace), updates[0]
    assert isinstance(patch, Patch) and isinstance(updates[1], Outcome) and patch.window.start == (16, 13)
    np.testing.assert_array_equal(patch.labels, final[patch.window.slices])


@pytest.mark.parametrize("resolution", [None, 2.5])
def test_a_preview_is_what_is_written_at_every_zoom_and_edits_are_written_too(monkeypatch, tmp_path, resolution):
    monkeypatch.setattr(source, "LARGE", 1000)
    monkeypatch.setattr(outcomes, "_PREVIEW_SIDE", 32)
    monkeypatch.setattr(outcomes, "_PART_SIDE", 48)
    data, previews = greys(3, 25, shape=(128, 120))[0], []
    workspace = opened(cs.Image(da.from_array(data, 32), levels=(da.from_array(data[::2, ::2], 32),)))
    steps.set_method(workspace, cs.IncompleteKMeans(n_classes=3, resolution=resolution))
    steps.set_edits(workspace, "a", Marks(np.array([40 * 120 + 40]), np.array([9], "u1")))
    for start, stop in (((0, 0), (128, 120)), ((31, 7), (90, 70)), ((30, 35), (60, 50))):
        workspace.view = partial(Window, "yx", start, stop, (1, 1))
        workspace.pan()
        previews.append((labels(workspace), workspace.outcome.window))
    workspace.chosen_stores["a"] = tmp_path / "a.labels.ome.zarr"
    workspace.segment()
    assert "Saved" in workspace.worker.wait()
    written = np.asarray(cs.read(tmp_path / "a.labels.ome.zarr"))
    assert written[40, 40] == 9 and [window.step[0] for _, window in previews] == [4, 2, 1]
    for preview, window in previews:
        np.testing.assert_array_equal(preview, written[window.slices])


def test_a_click_in_the_gallery_adopts_that_very_result(monkeypatch):
    image, truth = greys(3, 8)
    workspace = opened(image)
    gallery, order = Gallery(workspace), []
    gallery.filled.connect(order.append)
    gallery.compare(3, cs.Image(truth, "yx"))
    gallery.worker.wait()
    assert order == list(range(len(gallery.entries))) and len(order) > 5
    assert [entry.scores["Dice"] > 0.97 for entry in gallery.entries[:5]] == [True] * 5
    monkeypatch.delattr(plans, "prepare")
    gallery.adopt(3)
    np.testing.assert_array_equal(labels(workspace), cs.segment(image, gallery.entries[3].method).labels)
    assert workspace.project.method == gallery.entries[3].method


def test_reruns_leak_nothing():
    workspace, results = segmented(noisy(S, 5)), []
    threads = threading.active_count()
    for _ in range(30):
        workspace.segment()
        labels(workspace)
        results.append(weakref.ref(workspace.outcome.result))
    gc.collect()
    assert sum(result() is not None for result in results) == 1 and threading.active_count() <= threads + 1


def test_a_new_run_stops_the_one_before_and_drops_what_it_gave():
    worker, given, started = Worker(), [], threading.Event()

    def endless(job):
        yield "stale"
        while True:
            started.set()
            job.check()

    worker.stream(endless, given.append)
    started.wait()
    worker.start(lambda job: "fresh", given.append)
    worker.wait()
    worker.start(lambda job: 1 / 0, given.append)
    assert worker.wait() == "ZeroDivisionError: division by zero" and given == ["fresh"]


@pytest.mark.parametrize("seed", range(6))
def test_marks_in_a_window_behave_as_a_view_of_the_array(seed):
    rng = np.random.default_rng(seed)
    whole, painted = (rng.integers(0, 4, shape, "u1") for shape in ((4, 9, 7), (2, 5, 4)))
    window, marks = Window("zyx", (1, 2, 3), (3, 7, 7), (1, 1, 1)), Marks.changed(0, whole)
    seen = window.cut(marks, whole.shape).over(np.zeros(window.shape, "u1"))
    np.testing.assert_array_equal(seen, whole[window.slices])
    marks, whole[window.slices] = window.pasted(marks, Marks.changed(seen, painted), whole.shape), painted
    np.testing.assert_array_equal(marks.over(np.zeros_like(whole)), whole)
    thinned = Window("yx", (3, 5), (90, 61), (1, 1)).thinned(16)
    cells = rng.integers(1, 4, thinned.shape, "u1")
    marks = thinned.pasted(Marks(), Marks.changed(0, cells), (100, 61))
    np.testing.assert_array_equal(thinned.cut(marks, (100, 61)).over(0 * cells), cells)


@pytest.mark.parametrize("start", [(0, 0), (8, 20)])
def test_a_crop_comes_from_the_coarsest_level_that_serves(start):
    data = np.arange(64 * 80.0).reshape(64, 80)
    pyramid = Source(as_image(cs.Image(data, levels=(-data[::2, ::2], data[::8, ::8]))))
    window = Window("yx", start, (64, 80), (4, 4))
    np.testing.assert_array_equal(pyramid.crop(window).image.data[0, ..., 0], -data[window.slices])


@pytest.mark.parametrize("axes", ["zyx", "yxz", "xzy"])
def test_polygons_mask_the_plane_that_they_were_drawn_in(axes):
    corners, image = np.random.default_rng(0).uniform(-5, 35, (5, 2)), as_image(np.zeros((4, 30, 28)), axes)
    expected = np.zeros(image.shape, bool)
    expected[2] = polygon2mask((30, 28), corners)
    np.testing.assert_array_equal(polygon_mask([np.insert(corners, 0, 2, axis=1)], image), expected)
    np.testing.assert_array_equal(polygon_mask([corners], image), expected[[2] * 4])
    table = cs.measure(np.ones(image.shape, "u1"), image, regions=polygon_regions([corners], ["a"], image))
    assert table["pixels"].tolist() == [4 * expected.sum()]


def test_a_correction_keeps_the_classes_that_were_right():
    image, truth = greys(4, 5)
    workspace = segmented(image)
    steps.rename(workspace, 3, "grain")
    place = np.unravel_index(ndimage.distance_transform_edt(truth == 1).argmax(), truth.shape)
    click(workspace, place, 2)
    assert labels(workspace)[place] == 2 and agreement(labels(workspace)[truth > 1], truth[truth > 1]) > 0.95
    assert workspace.project.method.takes_seeds and workspace.result.model.names[3] == "grain"


def test_the_seeds_on_every_image_count():
    image, truth = greys(3, 5)
    workspace = opened(image, cs.CompetitiveAgglomeration())
    first = workspace.source
    for number in (1, 2, 3):
        if number == 3:
            workspace.show_image("b", Source(as_image(image.T)))
        depth = ndimage.distance_transform_edt((truth.T if number == 3 else truth) == number)
        click(workspace, np.unravel_index(depth.argmax(), truth.shape), number)
    assert agreement(labels(workspace), truth.T) > 0.9
    workspace.show_image("a", first)
    assert agreement(labels(workspace), truth) > 0.9
