from contextlib import nullcontext
from types import SimpleNamespace

import nd2
import numpy as np
import pytest

import napari_clusterseg as cs

from files import lif_file

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("compression", ["uncompressed:", "zstd0:", "zstd1:PreProcess=HiLoByteUnpack"])
@pytest.mark.parametrize(("dtype", "samples"), [("u2", 1), ("u1", 3)])
def test_each_czi_scene_is_an_image_of_its_own(tmp_path, compression, dtype, samples):
    czi = pytest.importorskip("pylibCZIrw.czi", reason="ZEISS's writer has no build for this Python")
    scenes = RNG.integers(0, np.iinfo(dtype).max, (2, 3, 16, 48, samples), dtype)
    with czi.create_czi(str(tmp_path / "a.czi"), compression_options=compression) as file:
        for scene, z, left in np.ndindex(2, 3, 2):
            tile = scenes[scene, z, :, 24 * left : 24 * left + 24, ::-1].copy()  # blue first
            file.write(tile, location=(150_000 * scene + 24 * left, 90_000 * scene), scene=scene, plane={"Z": z})
        file.write_metadata(scale_x=5e-7, scale_y=5e-7, scale_z=2e-6)
    assert len(cs.series_of(tmp_path / "a.czi")) == 2
    image = cs.read(tmp_path / "a.czi", series=1)
    assert (image.spacing, image.unit, image.colour) == (pytest.approx((2, 0.5, 0.5)), "um", samples == 3)
    np.testing.assert_array_equal(image, scenes[1].squeeze())


def test_lif_series_tiles_wavelengths_and_xz_scans(tmp_path):
    stack = RNG.integers(0, 256, (2, 8, 12), "u1")
    images = {"stack": (stack, "ZYX"), "tiles": (stack, "MYX"), "spectrum": (stack, "λYX"), "side": (stack[0], "ZX")}
    path = lif_file(tmp_path / "a.lif", images)
    found = {name: cs.read(path, name) for name in cs.series_of(path)}
    axes = {"stack": "zyx", "tiles position 0": "yx", "tiles position 1": "yx", "spectrum": "cyx", "side": "yx"}
    assert {name: image.axes for name, image in found.items()} == axes
    assert found["stack"].spacing == pytest.approx((0.5,) * 3) and found["side"].spacing == pytest.approx((0.5, 0.5))
    np.testing.assert_array_equal(found["tiles position 1"], stack[1])


def test_nd2_positions_are_series_and_blue_comes_last(tmp_path, monkeypatch):
    """No library writes ND2, so this stands in for an open file."""
    stored = RNG.integers(0, 256, (2, 8, 12, 3), "u1")
    volume, points = SimpleNamespace(axesCalibrated=(False,) * 3), [SimpleNamespace(name=name) for name in ("A1", "B2")]
    file = SimpleNamespace(
        sizes=dict(zip("PYXS", stored.shape, strict=True)),
        dtype=stored.dtype,
        is_legacy=False,
        experiment=[SimpleNamespace(type="XYPosLoop", parameters=SimpleNamespace(points=points))],
        metadata=SimpleNamespace(channels=[SimpleNamespace(volume=volume, channel=SimpleNamespace(name="RGB"))]),
        voxel_size=lambda: (1.0, 1.0, 1.0),
        asarray=lambda position: stored[position : position + 1],
    )
    monkeypatch.setattr(nd2, "ND2File", lambda path: nullcontext(file))
    (tmp_path / "a.nd2").touch()
    image = cs.read(tmp_path / "a.nd2", "B2")
    assert image.colour and image.spacing is None
    np.testing.assert_array_equal(image, stored[1, ..., ::-1])
