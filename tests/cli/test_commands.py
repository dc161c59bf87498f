import shlex
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest

import napari_clusterseg as cs
from napari_clusterseg.batch.recipes import Recipe
from napari_clusterseg.core.image import as_image
from napari_clusterseg.project.file import save_project
from napari_clusterseg.project.state import Project
from napari_clusterseg.project.stored import StoredProject

from files import save
from phantoms import S, T, greys, noisy


def test_a_bad_file_is_named_and_the_rest_go_on(clusterseg):
    save("in/flat.tif", S)
    save("in/stack.tif", np.stack([S] * 5))
    Path("in/cut.tif").write_bytes(Path("in/stack.tif").read_bytes()[:3000])
    said = clusterseg("segment", "incomplete-kmeans", "in", "missing.tif", "-o", "out", status=1)
    assert "cut.tif" in said and "missing.tif" in said and "2 kinds" in said
    assert sorted(path.name for path in Path("out").glob("*.labels.*")) == [
        "flat.labels.ome.tif",
        "stack.labels.ome.tif",
    ]
    assert len(list(Path("out").glob("*.overlay.png"))) == len(list(Path("out").glob("model-*.json"))) == 2


def test_one_model_serves_all_and_outputs_never_collide(clusterseg):
    save("a/x.tif", noisy(S, 3))
    save("b/x.tif", noisy(0 * S + 200, 3))
    clusterseg("segment", "incomplete-kmeans", "*/x.tif", "-o", ".")
    np.testing.assert_array_equal(cs.read("a_x.labels.ome.tif"), T)
    assert (np.asarray(cs.read("b_x.labels.ome.tif")) == 2).all()
    assert pd.read_csv("measurements.csv")["fraction"].tolist() == [0.5, 0.5, 0, 1]
    assert "2 done (2 from an earlier run)" in clusterseg("segment", "incomplete-kmeans", ".", "-o", ".")


def test_results_are_reused_only_for_the_same_input_and_settings(clusterseg):
    save("in/x.tif", greys()[0])
    command = ("segment", "incomplete-kmeans", "in", "-o", "out", "--n-classes")
    clusterseg(*command, 2)
    clusterseg("name", "out/model.json", "1=dark")
    clusterseg(*command, 2)
    assert "earlier" in clusterseg(*command, 2) and "dark" in Path("out/measurements.csv").read_text("utf-8")
    assert "earlier run" not in clusterseg(*command, 3)
    assert cs.load_model("out/model.previous-1.json").names[1] == "dark"
    apply = ("apply", "out/model.json", "in", "-o", "out")
    clusterseg(*apply)
    save("in/x.tif", greys(seed=1)[0])
    assert "earlier" not in clusterseg(*apply)


def test_names_stay_text(clusterseg):
    save("=1+1.tif", S)
    clusterseg("fit", "incomplete-kmeans", "=1+1.tif", "-o", "model.json")
    assert "[b]核[/b]" in clusterseg("name", "model.json", "1==1+1", "2=[b]核[/b]")
    clusterseg("apply", "model.json", "=1+1.tif", "-o", "out")
    assert pd.read_csv("out/measurements.csv")[["file", "name"]].to_numpy().tolist() == [
        ["'=1+1.tif", "'=1+1"],
        ["'=1+1.tif", "[b]核[/b]"],
    ]


def test_a_copied_command_and_copied_python_repeat_the_run(clusterseg, kind):
    image, method = greys()[0], kind.published(n_classes=3, channel_weights=(2.0,))
    save("it's.tif", image)
    recipe, found = Recipe(method, "it's.tif", "yx", (2.0, 1.0)), {}
    clusterseg(*shlex.split(recipe.command())[1:])
    exec(recipe.python(), found)
    expected = cs.segment(image, method, spacing=(2, 1)).labels
    np.testing.assert_array_equal(cs.read("results/it's.labels.ome.tif"), expected)
    np.testing.assert_array_equal(found["result"].labels, expected)


def test_seeds_masks_and_scores(clusterseg):
    save("x.tif", S)
    save("masks/x_mask.tif", S.T > 99)
    save("truth.tif", (T * (S.T > 99)).astype("u1"))
    Path("seeds.csv").write_text("index,axis-0,axis-1,class\n0,20,25,cell\n1,20,5,glass\n")
    clusterseg("segment", "competitive-agglomeration", "x.tif", "-o", "out", "--seeds", "seeds.csv", "--mask", "masks")
    np.testing.assert_array_equal(cs.read("out/x.labels.ome.tif"), (3 - T) * (S.T > 99))
    assert clusterseg("score", "out/x.labels.ome.tif", "truth.tif").split()[:2] == ["accuracy", "1.0000"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--n-classes", "0"], "n_classes"),
        (["--background", "glass"], "no class 'glass'"),
        (["--spacing", "a"], "--spacing"),
        (["--seeds", "x.tif"], "takes no seeds"),
    ],
)
def test_bad_options_get_a_plain_message(clusterseg, options, cause):
    save("x.tif", S)
    assert cause in clusterseg("segment", "incomplete-kmeans", "x.tif", "-o", "out", *options, status=1)


def test_without_a_screen_the_demo_writes_a_picture(clusterseg, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    assert "clusterseg-demo.png" in clusterseg("demo")
    assert cs.read("clusterseg-demo.png").shape[1] == 4 * 512


def test_help_loads_nothing_heavy():
    code = (
        "import sys, napari_clusterseg.cli.main as m; m.app(['--help'], standalone_mode=False);"
        "assert 'numpy' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_seeds_clicked_on_a_nifti_land_where_the_viewer_showed_them(clusterseg):
    volume = np.stack([S] * 32)
    nibabel.save(nibabel.Nifti1Image(volume.T, np.eye(4)), "scan.nii")
    Path("seeds.csv").write_text("axis-0,axis-1,axis-2,class\n25,5,5,dark\n5,5,25,bright\n")
    clusterseg("segment", "competitive-agglomeration", "scan.nii", "-o", "out", "--seeds", "seeds.csv")
    assert pd.read_csv("out/measurements.csv")["mean"].tolist() == [10, 200]


def test_bit_depths_are_not_pooled_and_earlier_rows_are_kept(clusterseg):
    save("in/a.tif", S)
    save("in/b.tif", S.astype("u2") * 257)
    save("in/a_mask.tif", S > 0)
    save("in/b_mask.tif", S > 0)
    assert "2 done." in clusterseg("segment", "incomplete-kmeans", "in", "-o", "out", "--mask", "in")
    assert pd.read_csv("out/measurements.csv")["fraction"].tolist() == [0.5] * 4
    clusterseg("segment", "incomplete-kmeans", "in/a.tif", "-o", "out")
    assert len(pd.read_csv("out/measurements.previous-1.csv")) == 4


def test_workers_are_started_for_the_command(clusterseg):
    for name in "ab":
        save(f"in/{name}.tif", S)
    assert "2 done." in clusterseg("segment", "incomplete-kmeans", "in", "-o", "out", "--workers", 1)


def test_a_copied_command_repeats_a_run_on_a_retyped_scan_with_its_position(clusterseg):
    affine = np.array([[0, -1, 0, 9], [0.6, 0, 2.4, -4], [-0.8, 0, 1.8, 7], [0, 0, 0, 1]])
    echoes = np.stack([np.dstack([S] * 3), np.dstack([S.T] * 3)], -1)
    nibabel.save(nibabel.Nifti1Image(echoes, affine), "scan.nii")
    image = as_image(cs.read("scan.nii").transposed("tzyx"), "czyx").in_file_order()
    recipe, found = Recipe(cs.IncompleteKMeans(n_classes=4), "scan.nii", image.axes, image.spacing), {}
    clusterseg(*shlex.split(recipe.command())[1:])
    exec(recipe.python(), found)
    written = nibabel.load("results/scan.labels.nii.gz")
    np.testing.assert_allclose(written.affine, affine, atol=1e-6)
    np.testing.assert_array_equal(written.dataobj, found["result"].labels)
    assert np.bincount(np.ravel(written.dataobj)).tolist() == [0, *[768] * 4]


def test_a_copied_command_names_the_series_the_channels_and_a_folder_of_slices(clusterseg):
    for z, marker in np.ndindex(3, 2):
        save(f"stack/z{z}_c{marker}.tif", S + marker)
    save("other.tif", np.stack([S.T] * 3), photometric="minisblack")
    recipe = Recipe(cs.IncompleteKMeans(n_classes=4), "stack", "zyxc", series=1, channels=("other.tif",))
    clusterseg(*shlex.split(recipe.command())[1:])
    exec(recipe.python(), found := {})
    np.testing.assert_array_equal(cs.read("results/stack_zN_c1-tif.labels.ome.tif"), found["result"].labels)
    assert found["image"].data[0, 0, 0].compute().tolist() == [11, 10]


def test_a_projects_model_is_applied(clusterseg):
    model = cs.fit([S], cs.IncompleteKMeans()).with_names({1: "dark"})
    save_project("work.clusterseg", StoredProject(Project(model.method, model.classes, {}, model), {}, None))
    save("a.tif", S.T)
    clusterseg("apply", "work.clusterseg", "a.tif", "-o", "out", "--background", "dark")
    np.testing.assert_array_equal(cs.read("out/a.labels.ome.tif"), T.T)
