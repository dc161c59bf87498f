import json
from pathlib import Path

import numpy as np
import pytest
from skimage import data

import napari_clusterseg as cs
from napari_clusterseg.methods.registry import methods

from phantoms import S, dice, greys, noisy, stained_field, unevenly_lit

SAVED = Path(__file__).parents[1] / "data"


def test_models_of_format_1_still_open(kind):
    image, truth = stained_field(0.3, seed=5)
    model = cs.load_model(SAVED / f"{kind.slug}.format-1.json")
    assert model.names == {1: "stain", 2: "tissue", 3: "glass"}
    assert (cs.segment(image, model).labels == truth).mean() > 0.97


@pytest.mark.parametrize(("name", "shape"), [("plane", (150, 170)), ("volume", (50, 80, 90))])
def test_a_model_of_format_1_that_evens_out_the_light_gives_nearly_its_labels(name, shape):
    image, mask = unevenly_lit(shape)
    labels = cs.segment(image, cs.load_model(SAVED / f"shaded-{name}.format-1.json"), mask=mask).labels
    assert (labels == np.load(SAVED / "labels-by-0.2.0.npz")[name])[mask].mean() > 0.99


@pytest.mark.parametrize("name", ["seeded", "regions", "edited"])
def test_any_other_model_of_format_1_gives_exactly_its_labels(name):
    model = cs.load_model(SAVED / f"{name}.format-1.json")
    labels = cs.segment(greys(4, 20, seed=3)[0], cs.Model.from_json(model.to_json())).labels
    np.testing.assert_array_equal(labels, np.load(SAVED / "labels-by-0.2.0.npz")[name])
    assert name != "edited" or (model.names, model.classes[0].colour) == (
        {1: "dark", 3: "c", 4: "d", 5: "class 5"},
        "#123456",
    )


@pytest.mark.parametrize("name", [*methods(), "seeded", "edited"])
def test_a_model_of_format_2_gives_its_labels(name):
    model = cs.load_model(SAVED / "0.3.0" / f"{name}.json")
    labels = cs.segment(stained_field(0.3, seed=5)[0], model).labels
    assert model.names[1] == "stain"
    assert (labels == np.load(SAVED / "0.3.0" / "labels.npz")[name]).mean() > 0.9995  # processors round differently


def test_a_model_of_format_2_finds_the_light_as_it_did():
    labels = cs.segment(np.rot90(data.coins()), cs.load_model(SAVED / "0.3.0" / "shaded.json")).labels
    assert (labels == np.load(SAVED / "0.3.0" / "shaded.npz")["labels"]).mean() > 0.999


def test_applying_never_rescales(kind):
    model = cs.fit([stained_field(0.3, seed)[0] for seed in range(3)], kind(n_classes=3))
    control = cs.segment(stained_field(0, seed=7)[0], model, axes="yxc")
    assert (control.labels == 1).mean() < 0.001 and not control.notes
    assert "far from" in cs.segment(255 - stained_field(0.3)[0], model).notes[-1]
    with pytest.raises(ValueError, match=r"fitted on 3 channel.*has 1"):
        cs.segment(S, model)


def test_names_merges_and_splits_are_part_of_the_model(kind, tmp_path):
    image, truth = greys(4, 8)
    merged = cs.segment(image, kind(n_classes=4)).with_names({1: "核 1", 3: "=1+1", 4: "=1+1"})
    assert merged.model.names == {1: "核 1", 2: "class 2", 3: "=1+1"}
    assert (merged.labels == truth.clip(1, 3)).mean() > 0.98
    split = merged.split("=1+1")
    assert dice(truth, split.labels) > 0.95
    model = split.model.with_colours({"核 1": "#FF0000"}).with_hidden([2])
    model.save(tmp_path / "model.json")
    assert cs.load_model(tmp_path / "model.json") == model
    np.testing.assert_array_equal(cs.segment(image, cs.load_model(tmp_path / "model.json")).labels, split.labels)


def with_step(text, **step):
    fields = json.loads(text)
    fields["extractor"]["steps"].append(step)
    return json.dumps(fields)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda _: "[]", "not a model"),
        (lambda _: "[" * 100_000, "damaged"),
        (lambda text: text + " " * 2**24, "larger than"),
        (lambda text: text.replace('"format_version": 3', '"format_version": 4'), "newer"),
        (lambda text: text.replace('"owners": [1, 2]', '"owners": [1, 2, 3]'), "do not fit"),
        (lambda text: text.replace('"owners": [1, 2]', '"owners": [1, 9]'), "do not fit"),
        (lambda text: with_step(text, kind="colour space", space="luv"), "do not fit"),
        (lambda text: with_step(text, kind="other"), "no step of the kind"),
        (lambda text: json.dumps(json.loads(text) | {"method": {"name": "other"}}), "no method called"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, damage, cause):
    path = tmp_path / "tissue.json"
    path.write_text(damage(cs.fit([noisy(S, 5)], cs.IncompleteKMeans()).to_json()))
    with pytest.raises(ValueError, match=rf"tissue\.json.*{cause}"):
        cs.load_model(path)


def test_images_of_different_kinds_are_not_pooled():
    with pytest.raises(ValueError, match="different kinds"):
        cs.fit([S, np.dstack([S, S, S.T])], cs.IncompleteKMeans())
