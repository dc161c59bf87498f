"""Files that claim too much are refused by a process that could not allocate what they claim."""

import json
import subprocess
import sys

import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image

import napari_clusterseg as cs

from phantoms import S, noisy

CAPPED = """
import resource, sys
import napari_clusterseg as cs
import imagecodecs, nibabel, nrrd, pydicom, tifffile, zarr
readers = cs.load_model, cs.read
with open("/proc/self/statm") as status:
    cap = int(status.read().split()[0]) * resource.getpagesize() + 2**29
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        readers[not path.endswith(".json")](path)
        print("opened", path)
    except ValueError as error:
        print(error)
"""


@pytest.fixture
def images(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((10_000,) * 3)
    for name in ("a.nii", "a.nii.gz"):
        with nibabel.openers.Opener(tmp_path / name, "wb") as file:
            file.write(header.binaryblock + bytes(99))
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 10000 10000 10000\nencoding: gzip\n\n"
    )
    for name, tile in (("a.tif", None), ("tiled.tif", (16, 16))):
        tifffile.imwrite(tmp_path / name, S, metadata=None, tile=tile)
        with tifffile.TiffFile(tmp_path / name, mode="r+") as tiff:
            for tag in ("ImageWidth", "ImageLength"):
                tiff.pages[0].tags[tag].overwrite(10**6, dtype=4)
    slices = pydicom.Dataset()
    slices.SOPClassUID, slices.SOPInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
    slices.set_pixel_data(np.zeros((4, 4), "u1"), "MONOCHROME2", 8)
    slices.Rows = slices.Columns = slices.NumberOfFrames = 10_000
    slices.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    Image.new("L", (4, 4)).save(tmp_path / "a.jpg")
    picture = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").write_bytes(picture.replace(b"\x08\x00\x04\x00\x04", b"\x08\xff\x00\xff\x00"))
    return dict.fromkeys(tmp_path.iterdir(), "header claims") | {tmp_path / "a.jpg": "exceeds limit"}


def test_a_header_that_claims_a_terabyte_is_refused(images):
    for path, cause in images.items():
        with pytest.raises(ValueError, match=cause):
            cs.read(path)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to its address space")
def test_refusals_need_no_memory(images, tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(2**33)
    wide = json.loads(cs.fit([noisy(S, 5)], cs.IncompleteKMeans()).to_json())
    wide["extractor"]["steps"].append({"kind": "projection", "matrix": [[1]] * 10**5})
    wide["classifier"]["centres"] = [[0] * 10**5, [1] * 10**5]
    (tmp_path / "wide.json").write_text(json.dumps(wide))
    causes = images | {tmp_path / "huge.json": "larger than", tmp_path / "wide.json": "do not fit"}
    lines = subprocess.check_output([sys.executable, "-c", CAPPED, *causes], text=True).splitlines()
    for (path, cause), line in zip(causes.items(), lines, strict=True):
        assert path.name in line and cause in line
