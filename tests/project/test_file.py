import json
import shutil
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

import napari_clusterseg as cs
from napari_clusterseg.project import file
from napari_clusterseg.project.classes import with_names
from napari_clusterseg.project.file import load_project, load_project_model, save_project
from napari_clusterseg.project.marks import Clicks, Marks
from napari_clusterseg.project.state import ImageWork, Project
from napari_clusterseg.project.stored import Geometry, LayerDescription, StoredLayer, StoredProject

from phantoms import S, T

FLAT = Geometry(
    scale=[1, 1],
    translate=[0, 0],
    rotate=np.eye(2).tolist(),
    shear=[0],
    affine=np.eye(3).tolist(),
    units=["pixel"] * 2,
    axis_labels=["y", "x"],
)


@pytest.fixture
def stored(tmp_path):
    (tmp_path / "study" / "images").mkdir(parents=True)
    (image := tmp_path / "study" / "images" / "核 1.tif").touch()
    model = cs.fit([S], cs.IncompleteKMeans()).with_names({1: "=1+1"})
    work = ImageWork(
        S.shape, Clicks(np.array([[1.5, 2]]), np.array([2], "u1")), Marks.changed(0, np.eye(32, dtype="u1"))
    )
    layers = [
        StoredLayer(LayerDescription(role="image", kind="image", name="a", geometry=FLAT), image),
        StoredLayer(LayerDescription(role="mask", kind="labels", name="m", geometry=FLAT), pixels=T),
    ]
    return StoredProject(Project(cs.MeanShiftWard(n_classes=3), model.classes, {"a": work}, model), {"a": layers}, "a")


def rewritten(path, change):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_a_project_of_format_1_opens_whole():
    stored = load_project(Path(__file__).parents[1] / "data" / "0.3.0" / "work.clusterseg")
    project, work, blank = stored.project, stored.project.images["a"], np.zeros((32, 32), "u1")
    assert (project.method, project.names[1]) == (cs.MeanShiftWard(n_classes=3), "pore")
    assert (project.cleanup[0].min_size, project.measuring.objects, project.measuring.diameter) == (5, (2,), 7)
    assert (work.clicks.places.tolist(), work.clicks.numbers.tolist()) == ([[1.5, 2]], [2])
    np.testing.assert_array_equal(work.edits.over(work.strokes.over(blank)), np.eye(32) + 2 * np.eye(32, k=3))
    np.testing.assert_array_equal([layer.pixels for layer in stored.layers["a"]], [S, T])
    np.testing.assert_array_equal(cs.segment(S, project.model).labels, T)


def test_a_project_comes_back_whole_after_a_move(stored, tmp_path):
    save_project(tmp_path / "study" / "work.clusterseg", stored)
    shutil.copytree(tmp_path / "study", tmp_path / "moved")
    again = load_project(tmp_path / "moved" / "work.clusterseg")
    project, work = again.project, again.project.images["a"]
    assert (project.method, project.model, project.classes[0].name) == (
        stored.project.method,
        stored.project.model,
        "=1+1",
    )
    assert work.clicks.places.tolist() == [[1.5, 2]] and again.current == "a"
    np.testing.assert_array_equal(work.strokes.over(np.zeros((32, 32), "u1")), np.eye(32))
    assert again.layers["a"][0].path == (tmp_path / "moved" / "images" / "核 1.tif").resolve()
    np.testing.assert_array_equal(again.layers["a"][1].pixels, T)
    np.testing.assert_array_equal(cs.segment(S, load_project_model(tmp_path / "moved" / "work.clusterseg")).labels, T)


def test_a_project_moved_without_its_images_still_finds_them(stored, tmp_path):
    save_project(tmp_path / "study" / "work.clusterseg", stored)
    moved = shutil.move(tmp_path / "study" / "work.clusterseg", tmp_path)
    assert load_project(moved).layers["a"][0].path == stored.layers["a"][0].path.resolve()


def test_a_failed_save_leaves_the_earlier_file(stored, tmp_path):
    save_project(path := tmp_path / "work.clusterseg", stored)
    before, objects = path.read_bytes(), replace(stored.layers["a"][1], pixels=np.array([{}]))
    with pytest.raises(ValueError, match="pickle"):
        save_project(path, replace(stored, layers={"a": [objects]}))
    assert path.read_bytes() == before


def test_bad_files_are_named(stored, tmp_path, monkeypatch):
    path = tmp_path / "work.clusterseg"

    def newer(members):
        members["project.json"] = json.dumps(json.loads(members["project.json"]) | {"format_version": 99})

    def swapped(members):
        members["0/strokes-places.npy"] = members["0/clicks-places.npy"]

    for change, reason in ((newer, "newer"), (swapped, "do not fit"), (dict.clear, "not a project")):
        save_project(path, stored)
        rewritten(path, change)
        with pytest.raises(ValueError, match=reason):
            load_project(path)
    save_project(path, replace(stored, project=replace(stored.project, model=None)))
    with pytest.raises(ValueError, match="no model"):
        load_project_model(path)
    monkeypatch.setattr(file, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="more than a project can hold"):
        load_project(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="damaged"):
        load_project(path)


@pytest.mark.parametrize("seed", range(4))
def test_marks_behave_as_the_arrays_that_they_stand_for(seed):
    first, second, third = np.random.default_rng(seed).integers(0, 3, (3, 4, 9, 7))
    marks = Marks.changed(first, second).updated(Marks.changed(second, third))
    np.testing.assert_array_equal(marks.over(first), third)


def test_a_name_has_one_number_however_it_is_composed():
    classes, numbers = with_names((), ["caf\u00e9", "1", "cafe\u0301 ", "b"])
    assert numbers == {"1": 1, "caf\u00e9": 2, "cafe\u0301 ": 2, "b": 3} and len(classes) == 3
