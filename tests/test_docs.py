"""The docs' examples run, and each tutorial gives the same labels from Python, the command line and the viewer."""

import re
import runpy
import shlex
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
import shapely
import tifffile

import napari_clusterseg as cs
from napari_clusterseg.methods.base import FINAL
from napari_clusterseg.widgets.batch import BatchWidget
from napari_clusterseg.widgets.controller import steps
from napari_clusterseg.widgets.reader import read_layers

from phantoms import discs, greys, noisy, stained_field
from slides import MICRONS, POSITIVE, STROMA, TUMOUR, clicks, core, strokes, write_annotations, write_slide

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def follow(clusterseg):
    """Run a page's commands and Python, and give the Python's variables."""

    def run(page):
        for line in "".join(blocks(page, "sh")).splitlines():
            if line.startswith("clusterseg"):
                clusterseg(*shlex.split(line)[1:])
        variables = {"__name__": "page"}
        exec("".join(blocks(page, "python")), variables)
        return variables

    return run


def opened(viewer, path):
    data, keywords, _ = read_layers(path)[0]
    return viewer.add_image(data, **keywords)


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/index.md",
        "docs/gallery.md",
        "docs/python.md",
        "docs/large-images.md",
        "docs/architecture.md",
        "docs/measuring.md",
        "docs/regions.md",
    ],
)
def test_examples_run(follow, page):
    assert "cs" in follow(page)


def test_the_settings_page_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "settings_page.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"]()


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)


def test_stain_as_a_percentage_of_tissue(follow, open_widget, press, viewer, settle):
    shares = [0.3, 0.1, 0.5, 0.2, 0.05, 0, *np.linspace(0.02, 0.9, 6)]
    for number, share in enumerate(shares):
        for folder in ("fields", "five")[: 1 + (number < 5)]:
            Path(folder).mkdir(exist_ok=True)
            tifffile.imwrite(f"{folder}/{number:03}.tif", stained_field(share, number)[0])
    python = follow("docs/tutorials/stain.md")
    percent = list(python["percent"].values())
    assert percent == pytest.approx(100 * np.array(shares), abs=2) and percent[5] < 0.5
    assert pd.read_csv("results/measurements.csv").query("name == 'stain'")["fraction"].mul(
        100
    ).tolist() == pytest.approx(percent)

    batch = open_widget(BatchWidget)
    batch.inputs.value, batch.output.value, batch.count.value = "five", "fitted", 3
    press(batch)
    opened(viewer, "fields/000.tif")
    widget = open_widget()
    steps.apply_model(widget.workspace, "fitted/model.json")
    settle(widget)
    for number, name in {1: "stain", 2: "tissue", 3: "glass"}.items():
        steps.rename(widget.workspace, number, name)
    widget.reuse.save_model("named.json")
    batch.inputs.value, batch.output.value, batch.model.value, batch.background.value = (
        "fields",
        "viewer",
        "named.json",
        "glass",
    )
    press(batch)
    assert Path("viewer/measurements.csv").read_bytes() == Path("results/measurements.csv").read_bytes()
    for folder in ("results", "viewer"):
        np.testing.assert_array_equal(cs.read(f"{folder}/011.labels.ome.tif"), python["result"].labels)


def test_three_tissues_in_millilitres(follow, open_widget, press, viewer, settle):
    image, truth = greys(3, 10, shape=(64, 60, 20), shares=(1, 4, 3), size=(6, 6, 2))
    mask, affine = discs(image.shape, [(32, 30, 10)], 28), np.diag([-1.0, 1, 3, 1])
    for name, data in (("t1", image * mask), ("mask", mask.astype("u1"))):
        nibabel.save(nibabel.Nifti1Image(data, affine), f"{name}.nii.gz")
    python = follow("docs/tutorials/brain.md")
    assert python["millilitres"].tolist() == pytest.approx(np.bincount(truth[mask])[1:] * 0.003, rel=0.03)

    layer, widget = opened(viewer, "t1.nii.gz"), open_widget()
    widget.source.mask.value = viewer.add_labels(
        mask.T.astype("u1"), scale=layer.scale, translate=layer.translate, units=layer.units
    )
    widget.form.controls["n_classes"].value = 3
    press(widget)
    widget.reuse.save_labels("viewer.nii.gz")
    settle(widget)
    for path in ("tissues.nii.gz", "results/t1.labels.nii.gz", "viewer.nii.gz"):
        np.testing.assert_array_equal(nibabel.load(path).dataobj, python["result"].labels)
        np.testing.assert_array_equal(nibabel.load(path).affine, affine)


def test_nuclei_in_every_frame(follow, open_widget, press, viewer):
    centres = [(20, 20), (20, 34), (60, 25), (70, 70), (25, 75), (48, 50)]
    movie = noisy(np.stack([20 + 150 * discs((96, 96), centres[:count], 8) for count in (2, 3, 5, 6)]), 8)
    tifffile.imwrite("movie.ome.tif", movie, metadata={"axes": "TYX"})
    python = follow("docs/tutorials/nuclei.md")
    assert (
        python["counts"].tolist() == pd.read_csv("results/objects.csv").groupby("frame").size().tolist() == [2, 3, 5, 6]
    )
    np.testing.assert_array_equal(cs.read("results/movie.labels.ome.tif"), python["result"].labels)

    opened(viewer, "movie.ome.tif")
    widget = open_widget()
    widget.form.controls["n_classes"].value = 2
    press(widget)
    np.testing.assert_array_equal(viewer.layers[-1].data, python["result"].labels)


def test_a_table_for_each_core_of_a_slide(follow):
    cores = {"A1": core(2048, 800, 0.1), "A2": core(2048, 800, 0.5, seed=1)}
    write_slide("slide.svs", list(cores.values()), [[0, 1]])
    outlines = {name: shapely.Point(1024 + 2048 * place, 1024).buffer(900) for place, name in enumerate(cores)}
    write_annotations("cores.geojson", named=outlines)
    write_annotations("strokes.geojson", classified=strokes(np.hstack([one.tissue for one in cores.values()])))
    write_annotations("clicks.geojson", classified=clicks(cores["A1"]))
    python = follow("docs/tutorials/slide.md")

    true_areas = [(one.tissue == kind).sum() * MICRONS**2 for one in cores.values() for kind in (TUMOUR, STROMA)]
    assert python["areas"]["size"].tolist() == pytest.approx(true_areas, rel=0.02)
    assert pd.read_csv("results/measurements.csv")["size"].tolist() == pytest.approx(true_areas, rel=0.05)
    assert python["scores"]["count"].tolist() == pytest.approx([len(one.nuclei) for one in cores.values()], rel=0.02)
    positive = [100 * np.mean(one.nuclei[:, 2] == POSITIVE) for one in cores.values()]
    assert python["scores"]["percent_positive"].tolist() == pytest.approx(positive, abs=1)
    tumour = cs.read_regions("outlines.geojson").shapes[0].geometry
    assert tumour.area * MICRONS**2 == pytest.approx(sum(true_areas[::2]), rel=0.02)
    assert len(cs.read_regions("nuclei.geojson")) == python["scores"]["count"].sum()

    result = python["result"]
    cs.write("labels.ome.tif", result)
    preview = result.part([FINAL], result.masked.whole(), cs.Job(), (1, 16, 16))[FINAL][0]
    written = np.asarray(cs.read("labels.ome.tif"))[::4, ::4]
    assert np.mean((preview == written)[written > 0]) > 0.97
