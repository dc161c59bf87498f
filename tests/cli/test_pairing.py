"""Masks, seeds and channels find their image, and never another's."""

from pathlib import Path

import pandas as pd
import pytest

from napari_clusterseg.batch.pairing import Companions

from files import save
from phantoms import S

SUBJECTS = ("s1", "s2", "s12")


@pytest.mark.parametrize(
    ("image", "companion", "given"),
    [
        ("d/{}/T1.nii.gz", "d/{}/T1_mask.nii.gz", "d"),
        ("d/{}/T1.nii.gz", "d/{}/mask.nii.gz", "d"),
        ("d/{}/T1.nii.gz", "d/{}/masks/T1.nii", "d"),
        ("d/{}/T1.nii.gz", "m/{}/T1.nii.gz", "m"),
        ("d/{}/T1.nii.gz", "m/{}_T1.labels.nii.gz", "m"),
        ("d/{}.nrrd", "d/{}.seg.nrrd", "d"),
        ("d/{}.tif", "m/{}.tif.png", "m"),
        ("d/{}/T1.nii.gz", "d/{}/T2.nii.gz", "d/s*/T2.nii.gz"),
        ("d/{0}/anat/{0}_T1w.nii", "m/{0}/{0}_brain.nii", "m/**/*_brain.nii"),
        ("d/{}_DAPI.tif", "d/{}_GFP.tif", "d/*_GFP.tif"),
        ("d/img{n}.tif", "m/mask{n}.tif", "m/mask*.tif"),
    ],
)
def test_companions_pair_by_subject(tmp_path, monkeypatch, image, companion, given):
    monkeypatch.chdir(tmp_path)
    images, companions = (
        [Path(name.format(subject, n=subject[1:])) for subject in SUBJECTS] for name in (image, companion)
    )
    for path in (*images, *companions):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert list(map(Companions(Path(given), "mask", images).of, images)) == companions
    companions[1].unlink()
    assert list(map(Companions(Path(given), "mask", images).of, images)) == [companions[0], None, companions[2]]
    assert Companions(Path(given), "mask", images[1:2]).of(images[1]) is None


def test_channels_and_masks_of_each_subject(clusterseg):
    for subject, mask in (("s1", S > 0), ("s2", S > 99)):
        for name, data in (("T1", S), ("T2", S.T), ("T1_mask", mask)):
            save(f"d/{subject}/{name}.tif", data)
    command = ("segment", "incomplete-kmeans", "d", "-o", "out", "--mask", "d", "--n-classes", 4, "--channel")
    assert "2 done." in clusterseg(*command, "d/*/T2.tif")
    table = pd.read_csv("out/measurements.csv").sort_values(["file", "mean_T1", "mean_T2"])
    assert table["pixels"].tolist() == [256] * 6 + [0] * 2 and table["mean_T2"].tolist()[:6] == [10, 200] * 3
    assert "belongs to one image" in clusterseg(*command[:2], "d/*/T1.tif", *command[3:], "d/s1/T2.tif", status=1)
