import dask.array as da
import numpy as np
import pandas as pd
import pytest

import napari_clusterseg as cs

from packs import glowing, pack
from phantoms import discs


@pytest.fixture(params=[np.asarray, da.from_array])
def objects(request):
    labels = np.stack([discs((40, 90), [(20, 15)], 9) + 2 * discs((40, 90), [(20, 45)], 12)] * 2).astype("u1")
    labels[:, 30:, 75:] = 255
    return cs.measure_objects(request.param(labels), cs.Image(glowing(labels), "tyx", (0.5, 0.5), "um"))


def follows(objects):
    pd.testing.assert_frame_equal(objects.table, cs.measure_objects(np.asarray(objects.labels), objects.image).table)
    return objects.table.groupby("frame")["object"].apply(list).tolist()


def test_the_table_follows_merging_cutting_and_deleting(objects):
    before = np.array(objects.labels)
    assert follows(objects.without([2])) == [[1, 255], [1, 255]]
    assert follows(objects.without([2, 255], frame=1)) == [[1, 2, 255], [1]]
    assert follows(objects.merged([255, 2], frame=0)) == [[1, 2], [1, 2, 255]]
    cut = objects.cut([(1, 2, 30), (1, 38, 66)])
    assert follows(cut) == [[1, 2, 255], [1, 2, 255, 256]]
    np.testing.assert_array_equal(cut.merged([2, 256], frame=1).labels, before)
    np.testing.assert_array_equal(objects.labels, before)


def test_an_edit_that_does_nothing_says_why(objects):
    with pytest.raises(ValueError, match="cuts no object"):
        objects.cut([(0, 0, 45), (0, 20, 45)])
    with pytest.raises(ValueError, match="no object 9"):
        objects.merged([1, 9])
    with pytest.raises(ValueError, match="two or more"):
        objects.merged([1])


def test_a_cut_in_one_plane_goes_through_a_volume():
    ball = discs((21, 21, 21), [(10, 10, 10)], 9)
    table = cs.find_objects(ball, 1).cut([(10, 0, 12), (10, 20, 12)]).table
    assert table["pixels"].sum() == ball.sum() and table["min_x"][1] in (12, 13) and table["depth"][1] > 14


def test_filters_take_text_ranges_and_values(objects):
    assert follows(objects.filtered(touches_border=False)) == [[1, 2]] * 2
    assert follows(objects.filtered("not touches_border AND size >= 100")) == [[2]] * 2
    assert follows(objects.filtered(size=(None, 100), frame=1)) == [[1, 255]]
    assert follows(objects.filtered("unit = 'µm²'", object=[1, 2])) == [[1, 2]] * 2
    with pytest.raises(ValueError, match=r"no column 'area'.*solidity"):
        objects.filtered("area > 3")
    with pytest.raises(ValueError, match="'0,9' is not a number"):
        objects.filtered("solidity > 0,9")


def test_edited_objects_keep_their_classes():
    truth = pack((80, 80), 9, 6, gap=1.2)
    found = cs.find_objects(np.where(truth > 0, 1 + (truth > 3), 0), [1, 2])
    first, second = (found.table["object"][found.table["class"] == n].tolist() for n in (1, 2))
    merged = found.merged([*first, second[0]])
    assert sorted(merged.table["name"]) == ["class 1", "class 2", "class 2"]
