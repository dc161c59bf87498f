"""Random shapes, axes, types, masks and settings: valid labels or a clear error."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import label

import napari_clusterseg as cs
from napari_clusterseg.core.settings import settings_of

from phantoms import greys

CLEAR = ("Nothing is left", "mask is empty", "Every seed", "channel_weights")


def random_settings(kind, rng):
    chosen = {}
    for setting in settings_of(kind):
        if setting.name not in ("reject", "value_range", "network") and rng.random() < (0.5 if setting.basic else 0.15):
            if setting.kind in ("integer", "number"):
                value = rng.choice([setting.least or 0.01, min(setting.most, rng.integers(2, 7))])
                chosen[setting.name] = (
                    int(max(value, setting.least) // 1) if setting.kind == "integer" else float(value)
                )
            else:
                chosen[setting.name] = {"boolean": bool(rng.integers(2)), "array": (1, 0, 2)}.get(
                    setting.kind, str(rng.choice(setting.choices or [""]))
                )
    if chosen.get("differ_by") in ("time course", "appearance"):
        del chosen["differ_by"]
    return kind.published(**chosen) if rng.random() < 0.2 else kind(**chosen)


def random_input(rng):
    axes = "".join(rng.permutation(["y", "x", *(axis for axis in "tzc" if rng.random() < 0.35)]))
    shape = [rng.choice([1, 2, 3, 5] if axis in "tzc" else [1, 2, 7, 33, 70]) for axis in axes]
    image = ndimage.gaussian_filter(rng.normal(size=shape), rng.choice([0, 2])) * rng.choice(
        [0, 3, 100, 100]
    ) + rng.choice([0, 120])
    image = (
        np.abs(image).clip(0, 127).astype(rng.choice(["?", "u1", "i1", ">u2", "i4", "u8"]))
        if rng.random() < 0.5
        else image.astype(rng.choice(["f2", "f4", "f8"]))
    )
    if image.dtype.kind == "f":
        image[rng.random(shape) < rng.choice([0, 0.1])] = np.nan
    flat = np.isfinite(image).all(axes.index("c")) if "c" in axes else np.isfinite(image)
    mask = rng.random(flat.shape) < rng.choice([0.05, 0.8]) if rng.random() < 0.4 else None
    spacing = rng.choice([0.1, 1, 1, 3], sum(axis in "zyx" for axis in axes))
    return image, {"axes": axes, "spacing": spacing, "mask": mask}, flat if mask is None else flat & mask


@pytest.mark.parametrize("seed", range(60))
def test_any_input_gives_valid_labels(kind, seed, tmp_path):
    rng = np.random.default_rng(seed)
    image, options, valid = random_input(rng)
    method = random_settings(kind, rng)
    if kind.takes_seeds and seed % 2:
        options["seeds"] = rng.integers(1, rng.integers(2, 5), valid.shape) * (rng.random(valid.shape) < 0.05)
    try:
        result = cs.segment(image, method, **options)
    except ValueError as error:
        assert any(cause in str(error) for cause in CLEAR), error
        return
    valid = valid & (result.labels > 0) if method.joins_seeds else valid
    np.testing.assert_array_equal(result.labels > 0, valid)
    assert all(
        stage.shape == valid.shape and (method.joins_seeds or not stage[~valid].any())
        for stage in result.stages.values()
    )
    assert all(np.isfinite(image_map).all() for image_map in result.maps.values())
    if not method.gives_regions:
        assert (np.array(list(result.model.names))[result.probabilities.argmax(axis=0)] == result.labels)[valid].all()
        np.testing.assert_allclose(result.probabilities.sum(axis=0), valid, atol=1e-5)
    assert 0 <= result.confidence.min() <= result.confidence.max() <= 1
    if method.gives_regions and "t" not in options["axes"]:
        assert label(result.working.labels, connectivity=1).max() == result.working.labels.max()
    elif not method.gives_regions:
        assert set(np.unique(result.labels[valid])) <= set(result.model.names)
    result.model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(
        cs.segment(image, cs.load_model(tmp_path / "model.json"), **options).labels, result.labels
    )


@pytest.mark.parametrize("count", [None, 5, 20])
def test_a_recut_equals_a_fresh_run(kind, count):
    image = greys(4, 12, shape=(64, 64))[0]
    for method in (kind(), kind.published()):
        recut = cs.segment(image, method.replace(n_classes=3)).recut(count)
        np.testing.assert_array_equal(recut.labels, cs.segment(image, method.replace(n_classes=count)).labels)
