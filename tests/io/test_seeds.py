import numpy as np
import pytest

import napari_clusterseg as cs
from napari_clusterseg.tiling.masked_image import MaskedImage
from napari_clusterseg.tiling.placed_seeds import place

CLEAN = "index,axis-0,axis-1,class\n0,5.5,6.0,核 1\n1,7.0,25.25,2\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "My seeds,,,\n\n" + CLEAN.replace("\n", ",,\n") + ",,,\n",
        '"Class", "Axis-1", "Axis-0"\n"核 1", 6, 5.5\n2.0, "25,25", 7',
    ],
)
def test_a_spreadsheet_changes_nothing(tmp_path, text):
    (tmp_path / "seeds.csv").write_bytes(text.encode())
    seeds = cs.read_seeds(tmp_path / "seeds.csv")
    assert (seeds.coordinates.tolist(), seeds.numbers.tolist(), seeds.names) == (
        [[5.5, 6], [7, 25.25]],
        [1, 2],
        {1: "核 1"},
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"x,y\n1,2", "no columns axis-0"),
        (b'axis-0,axis-1\n"1,234",2', "thousands or decimals"),
        (b"axis-0;axis-1\n1.234;2,5", "may mark thousands"),
        (b"axis-0,axis-1,class\n1,2,\n", "line 2 has no class"),
        (b"axis-0,axis-1\n1,five\n", "line 2 has 'five'"),
        (b"axis-0,axis-1,class\n1,2,0\n", "numbers from 1"),
        (b"axis-0,axis-1,class\n1,2,cell\n3,4,Cell\n", "both 'cell' and 'Cell'"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, data, cause):
    (tmp_path / "seeds.csv").write_bytes(data)
    with pytest.raises(ValueError, match=cause):
        cs.read_seeds(tmp_path / "seeds.csv")


def test_a_column_of_axes_gives_the_order_of_the_coordinates(tmp_path):
    (tmp_path / "seeds.csv").write_text("axis-0,axis-1,axis-2,class,axes\n1,2,3,cell,yxz\n")
    placed = place(cs.read_seeds(tmp_path / "seeds.csv"), MaskedImage.of(np.zeros((5, 5, 5)), "xyz"), cs.Job())
    assert placed.where.tolist() == [[0, 3, 1, 2]]
