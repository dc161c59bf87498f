from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
import zarr

import napari_clusterseg as cs
from napari_clusterseg.core.job import CancelledError, Job
from napari_clusterseg.engine.label_source import LabelSource
from napari_clusterseg.io.read import read_labels

from phantoms import greys


@pytest.fixture
def image(tmp_path, small_blocks):
    data = greys(3, 15, shape=(30, 41, 50), size=4)[0]
    return cs.Image(zarr.array(data, store=tmp_path / "image.zarr"), "zyx", (2, 1, 1), "um", origin=(0, 5, 7))


def interrupted(path, result):
    job = Job(lambda _, fraction: fraction > 0.5 and job.cancel())
    with pytest.raises(CancelledError):
        cs.write(path, result, job=job)


def test_ome_zarr_reads_the_pyramid_back_as_labels(image, tmp_path):
    pytest.importorskip("ome_zarr", reason="it needs a newer dask than the lowest that we allow")
    from ome_zarr.io import parse_url
    from ome_zarr.reader import Label, Reader

    result = cs.segment(image, cs.IncompleteKMeans())
    cs.write(tmp_path / "labels.ome.zarr", result)
    node = next(iter(Reader(parse_url(tmp_path / "labels.ome.zarr"))()))
    assert any(isinstance(spec, Label) for spec in node.specs)
    np.testing.assert_array_equal(node.data[0], result.labels)
    np.testing.assert_array_equal(node.data[1], result.labels[::2, ::2, ::2])
    assert cs.read(tmp_path / "labels.ome.zarr").origin == (0, 5, 7)


def test_a_stopped_run_is_no_store_and_resumes_with_the_missing_blocks(image, tmp_path, monkeypatch):
    path, read, blocks = tmp_path / "labels.ome.zarr", LabelSource.read, []
    monkeypatch.setattr(LabelSource, "read", lambda self, block, job: (read(self, block, job), blocks.append(block))[0])
    interrupted(path, cs.segment(image, cs.IncompleteKMeans()))
    assert not path.exists()
    result = cs.segment(image, cs.IncompleteKMeans())
    cs.write(path, result)
    assert sorted(blocks) == result.masked.grid.blocks()
    np.testing.assert_array_equal(cs.read(path), result.labels)


def test_blocks_of_other_settings_are_never_reused(image, tmp_path):
    interrupted(tmp_path / "labels.ome.zarr", cs.segment(image, cs.IncompleteKMeans(n_classes=2)))
    result = cs.segment(image, cs.IncompleteKMeans(n_classes=3))
    cs.write(tmp_path / "labels.ome.zarr", result)
    np.testing.assert_array_equal(cs.read(tmp_path / "labels.ome.zarr"), result.labels)


def test_only_a_store_of_labels_is_replaced(image, tmp_path):
    with pytest.raises(ValueError, match="not a store of labels"):
        cs.write(tmp_path / "image.zarr", cs.segment(image, cs.IncompleteKMeans()))


def test_blocks_outside_the_mask_take_no_space_and_read_as_zero(image, tmp_path):
    mask = np.zeros(image.shape, bool)
    mask[:14, :15, :16] = True
    result = cs.segment(image, cs.IncompleteKMeans(), mask=mask)
    cs.write(tmp_path / "labels.ome.zarr", result)
    assert cs.read(tmp_path / "labels.ome.zarr").data.nchunks_initialized == 1
    np.testing.assert_array_equal(cs.read(tmp_path / "labels.ome.zarr"), result.labels)


def test_a_run_stopped_while_tidying_up_leaves_nothing_to_resume(image, tmp_path, monkeypatch):
    result, path, rename = cs.segment(image, cs.IncompleteKMeans()), tmp_path / "labels.ome.zarr", Path.rename
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "rename", lambda self, to: 1 / 0 if self.suffix == ".unfinished" else rename(self, to))
        cs.write(path, result)
    cs.write(path, result)
    np.testing.assert_array_equal(cs.read(path), result.labels)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("resolution", [None, 2])
def test_a_changed_store_under_a_dask_array_starts_afresh(image, tmp_path, resolution):
    model, path = cs.fit([image.data], cs.IncompleteKMeans(resolution=resolution)), tmp_path / "labels.ome.zarr"
    interrupted(path, cs.segment(da.from_zarr(tmp_path / "image.zarr"), model))
    image.data[:] = image.data[:][::-1]
    result = cs.segment(da.from_zarr(tmp_path / "image.zarr"), model)
    cs.write(path, result)
    np.testing.assert_array_equal(cs.read(path), result.labels)


def test_a_mask_store_with_one_channel_stays_lazy(tmp_path):
    group = zarr.create_group(tmp_path / "mask.zarr")
    group.create_array("0", data=np.eye(8, dtype="u1")[None])
    group.attrs["multiscales"] = [{"axes": [{"name": axis} for axis in "cyx"], "datasets": [{"path": "0"}]}]
    mask = read_labels(tmp_path / "mask.zarr")
    assert mask.lazy and (np.asarray(mask) == np.eye(8)).all()


def test_tasks_that_may_open_any_file_start_afresh(image, tmp_path):
    def result():
        lazy = da.from_delayed(dask.delayed(np.load, pure=True)(tmp_path / "a.npy"), image.shape, image.dtype)
        return cs.segment(lazy, model)

    model, path = cs.fit([image.data], cs.IncompleteKMeans()), tmp_path / "labels.ome.zarr"
    np.save(tmp_path / "a.npy", image.data[:])
    interrupted(path, result())
    np.save(tmp_path / "a.npy", image.data[:][::-1])
    cs.write(path, result())
    np.testing.assert_array_equal(cs.read(path), result().labels)
