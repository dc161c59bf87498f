"""The Python API can be discovered: by its docstrings, the API page, the settings' ranges and a notebook."""

import base64
import doctest
import io
import re
from pathlib import Path
from xml.etree import ElementTree

import dask.array as da
import numpy as np
import pytest
from PIL import Image

import napari_clusterseg as cs
from napari_clusterseg.core.settings import settings_of


@pytest.mark.parametrize("name", cs.__all__)
def test_each_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = doctest.DocTestFinder().find(getattr(cs, name), name, globs={"cs": cs, "np": np})
    assert found[0].name == name and found[0].examples
    for examples in found:
        assert not doctest.DocTestRunner(verbose=False).run(examples).failed


def test_the_api_page_has_each_public_name():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
    assert sorted(re.findall(r"^::: napari_clusterseg\.(\w+)$", page, re.MULTILINE)) == sorted(cs.__all__)


def test_what_a_setting_is_said_to_take_is_taken(kind):
    for setting in settings_of(kind):
        said = {None: setting.optional}
        if setting.least is not None:
            said |= {setting.least: not setting.allowed.startswith("above"), setting.most: True}
        for value, is_taken in said.items():
            try:
                kind(**{setting.name: value})
            except ValueError as error:
                assert not is_taken or not error.errors()[0]["loc"], (setting.name, value)  # or it needs another
            else:
                assert is_taken, (setting.name, value)


def shown(result):
    """The picture, the rows of the table and the paragraphs that a notebook gets."""
    page = ElementTree.fromstring(re.sub(r"(<img[^>]*)>", r"\1/>", result._repr_html_()))
    picture = Image.open(io.BytesIO(base64.b64decode(page.find(".//img").get("src").split(",")[1])))
    rows = [["".join(cell.itertext()) for cell in row] for row in page.iter("tr")]
    return np.asarray(picture), rows[1:], [paragraph.text for paragraph in page.iter("p")]


def stripes(shape):
    return np.broadcast_to(np.where(np.arange(shape[-1]) % 64 < 16, 50, 200).astype("u1"), shape)


def test_a_notebook_shows_the_classes_and_keeps_names_as_text():
    name = "<script>a & b</script>"
    picture, rows, _ = shown(cs.segment(stripes((40, 64)), cs.IncompleteKMeans(n_classes=2)).with_names({1: name}))
    assert rows == [["■ 1", name, "25.0%"], ["■ 2", "class 2", "75.0%"]]
    assert picture.shape == (40, 64, 3) and picture[0, 0].tolist() == [0, 0x72 // 2, 0xB2 // 2]


@pytest.mark.parametrize(
    ("shape", "axes", "settings", "remark"),
    [
        ((2, 5, 32, 64), "tzyx", {}, "The picture shows the middle plane of the first frame."),
        ((2, 32, 64), "cyx", {"resolution": 2}, None),
        ((12, 32, 64), "tyx", {"differ_by": "time course"}, None),
        ((32, 64), "yx", {"connected": True}, None),
    ],
)
def test_a_notebook_shows_any_kind_of_result(shape, axes, settings, remark):
    pixels = stripes(shape) + np.random.default_rng(0).normal(0, 2, shape)
    picture, rows, remarks = shown(cs.segment(pixels, cs.MeanShiftWard(n_classes=2, **settings), axes=axes))
    assert picture.shape == (32, 64, 3) and len(rows) == (0 if "connected" in settings else 2)
    assert [text for text in remarks if text and text.startswith("The picture")] == ([remark] if remark else [])


def test_a_notebook_reads_little_of_a_huge_image():
    read = []

    def chunk(block):
        read.append(block.size)
        return stripes(block.shape)

    huge = da.zeros((2**15, 2**15), chunks=512, dtype="u1").map_blocks(chunk, meta=np.zeros((0, 0), "u1"))
    result = cs.segment(huge, cs.fit([stripes((64, 64))], cs.IncompleteKMeans(n_classes=2)))
    read.clear()
    picture, rows, remarks = shown(result)
    assert max(picture.shape) <= 512 and len(rows) == 2 and "The picture shows the middle." in remarks
    assert 0 < sum(read) < huge.size / 50
