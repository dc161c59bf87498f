import dask.array as da
import numpy as np
import pytest
import zarr

import napari_clusterseg as cs
from napari_clusterseg.core.job import CancelledError, Job
from napari_clusterseg.tiling import grid

from phantoms import clicks, greys


@pytest.mark.parametrize("chunks", [(37, 53), (200, 16)])
def test_chunks_play_no_part(kind, chunks, small_blocks):
    image = greys(3, 20, shape=(150, 140))[0]
    whole, lazy = (cs.segment(data, kind()) for data in (image, da.from_array(image, chunks)))
    assert isinstance(lazy.labels, da.Array) and lazy.labels.npartitions > 4
    for name, stage in whole.stages.items():
        np.testing.assert_array_equal(lazy.stages[name], stage)
    np.testing.assert_array_equal(lazy.confidence, whole.confidence)
    for name, expected in whole.maps.items():
        np.testing.assert_array_equal(lazy.maps[name], expected)


def test_zarr_volumes_with_masks_give_the_same_regions(regional, small_blocks):
    image, truth = greys(3, 10, shape=(20, 30, 30), size=4)
    method = regional(connected=True, n_classes=5)
    lazy = cs.segment(zarr.array(image, chunks=(7, 9, 30)), method, mask=da.from_array(truth > 1, 11))
    np.testing.assert_array_equal(lazy.labels, cs.segment(image, method, mask=truth > 1).labels)


@pytest.mark.parametrize(
    "method",
    [
        cs.IncompleteKMeans(),
        cs.IncompleteKMeans(differ_by="texture"),
        cs.IncompleteKMeans(differ_by="thin"),
        cs.SpectralAffinity(),
        cs.CompetitiveAgglomeration(),
    ],
    ids=repr,
)
def test_the_halo_is_wide_enough_to_leave_no_seam(method, monkeypatch):
    image, truth = greys(3, 25, shape=(150, 140))
    model = cs.segment(image, method.replace(n_classes=3), seeds=clicks(truth) if method.takes_seeds else None).model
    whole = cs.segment(image, model).labels
    monkeypatch.setattr(grid, "BLOCK_PIXELS", 2**12)
    np.testing.assert_array_equal(cs.segment(image, model).labels, whole)


def test_seeds_work_on_a_lazy_image():
    image, truth = greys(3, 10, shape=(150, 140))
    a, b = (
        cs.segment(data, cs.CompetitiveAgglomeration(), seeds=clicks(truth))
        for data in (image, da.from_array(image, 50))
    )
    np.testing.assert_array_equal(a.labels, b.labels)


def test_the_fit_reads_a_bounded_sample_from_all_over():
    tile, read = greys(3, 10, shape=(512, 512))[0], []

    def chunk(block_id=None):
        read.append(block_id)
        return tile

    image = da.map_blocks(chunk, chunks=((512,) * 100,) * 2, dtype="f4", meta=tile[:0, :0])
    assert cs.segment(image, cs.IncompleteKMeans()).n_classes == 3
    assert len(read) < 100 and (np.ptp(read, axis=0) > 80).all()


def test_a_pyramid_is_segmented_at_its_finest_level():
    image = greys()[0]
    assert cs.segment([image, image[::2, ::2]], cs.IncompleteKMeans()).labels.shape == image.shape


def test_a_cancelled_job_stops(kind):
    job = Job(lambda *_: job.cancel())
    with pytest.raises(CancelledError):
        cs.segment(greys()[0], kind(), job=job)


def test_a_large_image_of_mostly_nan_is_sampled_alike():
    image = np.full((3000, 3000), np.nan, "f4")
    image[900:1300, 2000:2400] = greys(3, 15, shape=(400, 400))[0]
    assert cs.fit([image], cs.IncompleteKMeans()) == cs.fit([da.from_array(image, 700)], cs.IncompleteKMeans())
