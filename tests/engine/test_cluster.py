"""On a real cluster of two worker processes."""

import os
import signal
import time

import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr
from distributed import Client, LocalCluster

import napari_clusterseg as cs
from napari_clusterseg.core.job import CancelledError, Job

from phantoms import greys


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def images(tmp_path, small_blocks):
    image = greys(3, 15, shape=(400, 380))[0]
    return image, zarr.array(image, chunks=(50, 50), store=tmp_path / "image.zarr")


@pytest.mark.parametrize("method", [cs.IncompleteKMeans(), cs.MeanShiftWard(connected=True)], ids=repr)
def test_workers_give_the_labels_and_tables_of_memory(client, images, method, tmp_path):
    expected, result = (cs.segment(image, method) for image in images)
    before = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    cs.write(tmp_path / "labels.ome.zarr", result)
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > before + 40
    np.testing.assert_array_equal(cs.read(tmp_path / "labels.ome.zarr"), expected.labels)
    np.testing.assert_array_equal(result.labels, expected.labels)
    for objects in (None, 1):
        pd.testing.assert_frame_equal(cs.measure(result, objects=objects), cs.measure(expected, objects=objects))


def test_a_killed_worker_changes_nothing(client, images, tmp_path):
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill_one(_, fraction):
        if fraction > 0.1 and victims:
            os.kill(victims.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

    expected, result = (cs.segment(image, cs.MeanShiftWard()) for image in images)
    cs.write(tmp_path / "labels.ome.zarr", result, job=Job(kill_one))
    assert not victims
    np.testing.assert_array_equal(cs.read(tmp_path / "labels.ome.zarr"), expected.labels)


def test_a_cancelled_run_resumes(client, images, tmp_path):
    expected, result = (cs.segment(image, cs.MeanShiftWard()) for image in images)
    first, second = Job(lambda _, fraction: fraction > 0.2 and first.cancel()), Job()
    with pytest.raises(CancelledError):
        cs.write(tmp_path / "labels.ome.zarr", result, job=first)
    cs.write(tmp_path / "labels.ome.zarr", result, job=second)
    assert "Resumed" in second.notes[0]
    np.testing.assert_array_equal(cs.read(tmp_path / "labels.ome.zarr"), expected.labels)


def test_the_command_line_joins_a_cluster(client, images, clusterseg):
    clusterseg("segment", "incomplete-kmeans", "image.zarr", "-o", "out", "--scheduler", client.scheduler.address)
    np.testing.assert_array_equal(
        cs.read("out/image.labels.ome.zarr"), cs.segment(images[0], cs.IncompleteKMeans()).labels
    )


def test_a_worker_that_joins_late_gets_work(client, images, tmp_path):
    client.wait_for_workers(2)
    client.cluster.scale(1)
    while len(client.nthreads()) > 1:
        time.sleep(0.02)

    def add_one(_, fraction):
        if fraction and len(client.nthreads()) < 2:
            client.cluster.scale(2)
            client.wait_for_workers(2)

    expected, result = (cs.segment(image, cs.IncompleteKMeans()) for image in images)
    cs.write(tmp_path / "labels.ome.zarr", result, job=Job(add_one))
    assert min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 1
    np.testing.assert_array_equal(cs.read(tmp_path / "labels.ome.zarr"), expected.labels)


def test_relative_paths_are_those_of_the_command(client, images, clusterseg):
    for name in "ab":
        tifffile.imwrite(f"{name}.tif", images[0])
    clusterseg("segment", "incomplete-kmeans", "a.tif", "b.tif", "-o", "out", "--scheduler", client.scheduler.address)
    assert cs.read("out/b.labels.ome.tif").shape == images[0].shape


def test_writing_inside_a_task_waits_for_no_other(images, tmp_path):
    result = cs.segment(images[1], cs.IncompleteKMeans())
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with Client(processes=False, **options) as client:
        client.submit(lambda: cs.write(tmp_path / "labels.ome.zarr", result)).result(timeout=60)
    np.testing.assert_array_equal(cs.read(tmp_path / "labels.ome.zarr"), result.labels.compute(scheduler="threads"))
