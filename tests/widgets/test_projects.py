import shutil

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel

import napari_clusterseg as cs
from napari_clusterseg.project.file import load_project_model
from napari_clusterseg.widgets.controller import steps

from phantoms import S, T, noisy

FINAL = "a · optimized labels"


@pytest.fixture
def worked(viewer, open_widget, settle, plugin, tmp_path):
    """An image from a file with seeds, a stroke, a mask, a region and an edit; and one without a file, with a seed."""
    (tmp_path / "study").mkdir()
    tifffile.imwrite(tmp_path / "study" / "a.tif", noisy(S, 4))
    viewer.open(tmp_path / "study" / "a.tif", plugin="napari-clusterseg")[0].scale = (2, 2)
    widget = open_widget("CompetitiveAgglomeration")
    session = widget.session
    widget.source.mask.value = viewer.add_labels(np.tri(32, k=20, dtype="u1"), scale=(2, 2))
    widget.measuring.regions.value = viewer.add_shapes([[[0, 0], [20, 60]]], features={"name": ["核 1"]})
    session.seeds.add(cs.Seeds([(20, 5), (20, 25)], ["=1+1", "cell"]))
    session.strokes.ensure().paint((28, 25), 2)
    widget.form.controls["vote_strength"].value = 5
    settle(widget)
    viewer.layers[FINAL].paint((10, 5), 2)
    viewer.add_image(noisy(S.T, 4), name="b")
    session.seeds.add(cs.Seeds([(25, 5)], ["cell"]))
    session.images.go_to(viewer.layers["a"])
    steps.set_measuring(widget.workspace, background=1)
    settle(widget)
    return widget


def all_that_shows(widget):
    widget.measuring.native.expand()
    widget.session.wait()
    layers, project = widget.viewer.layers, widget.workspace.project
    arrays = [layers[name].data.tolist() for name in (FINAL, "a · seeds", "a · strokes", "b")]
    return arrays, project.classes, project.method, project.seed_counts(), widget.measuring.table.to_csv()


def test_a_project_comes_back_whole_after_a_move(worked, open_widget, tmp_path, unsaved_work):
    expected = all_that_shows(worked)
    worked.session.projects.save(tmp_path / "study" / "work")
    worked.native.hide()
    moved = shutil.move(tmp_path / "study", tmp_path / "moved")
    again = open_widget(viewer=ViewerModel())
    again.session.projects.open(moved / "work.clusterseg")
    assert all_that_shows(again) == expected and "核 1" in expected[-1] and not again.session.projects.is_unsaved
    assert not list(unsaved_work.glob("*.clusterseg"))
    np.testing.assert_array_equal(cs.segment(noisy(S, 4), load_project_model(moved / "work.clusterseg")).labels, T)
    count = len(again.viewer.layers)
    again.session.projects.open(moved / "work.clusterseg")
    assert all_that_shows(again) == expected and len(again.viewer.layers) <= count + 1  # the shapes come anew


@pytest.mark.parametrize("closed", [False, True])
def test_unsaved_work_is_recovered(worked, open_widget, qtbot, unsaved_work, closed):
    expected = all_that_shows(worked)
    if closed:
        worked.viewer.layers.clear()
        worked.native.hide()
    else:
        worked.session.projects.keep_copy(wait=True)
    again = open_widget(viewer=ViewerModel())
    assert "unsaved work" in again.project.recovery.label.text()
    again.session.projects.recover(*again.session.projects.recoverable())
    assert all_that_shows(again) == expected and again.session.projects.is_unsaved


def test_a_missing_image_is_named_and_its_seeds_are_saved_again(worked, open_widget, tmp_path):
    expected, path = all_that_shows(worked), tmp_path / "study" / "work.clusterseg"
    worked.session.projects.save(path)
    away = shutil.move(tmp_path / "study" / "a.tif", tmp_path)
    again = open_widget(viewer=ViewerModel())
    again.session.projects.open(path)
    again.session.wait()
    assert "a.tif is missing" in again.project.missing.label.text()
    again.session.projects.save(path)
    shutil.move(away, tmp_path / "study")
    again.session.projects.open(path)
    again.session.images.go_to(again.viewer.layers["a"])
    assert all_that_shows(again) == expected


def test_the_command_line_applies_a_project(worked, clusterseg, tmp_path):
    worked.session.projects.save(tmp_path / "work.clusterseg")
    clusterseg("apply", "work.clusterseg", "study/a.tif", "-o", "results")
    np.testing.assert_array_equal(cs.read("results/a.labels.ome.tif"), T)
    assert "cell" in (tmp_path / "results" / "measurements.csv").read_text("utf-8")
