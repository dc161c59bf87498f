"""The command line beside plain scripts, each in a new process: python benchmarks/batch.py"""

import csv
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile


def plain_script(fields, out):
    """The same outputs from tifffile and scikit-learn: labels, an overlay and one table."""
    from PIL import Image
    from sklearn.cluster import KMeans

    paths = sorted(Path(fields).glob("*.tif"))
    model = KMeans(3, n_init=1, random_state=0).fit(tifffile.imread(paths[0]).reshape(-1, 3)[::100].astype("f4"))
    palette, rows = np.array([(0, 0, 0), (0, 57, 89), (115, 79, 0), (0, 79, 57)], "u1"), []
    for path in paths:
        image = tifffile.imread(path)
        pixels = image.reshape(-1, 3)
        labels = model.predict(pixels.astype("f4")) + 1
        picture = labels.astype("u1").reshape(image.shape[:2])
        tifffile.imwrite(f"{out}/{path.stem}.labels.ome.tif", picture, compression="zlib", compressionargs={"level": 1})
        Image.fromarray(image[::2, ::2] // 2 + palette[picture[::2, ::2]]).save(
            f"{out}/{path.stem}.overlay.png", compress_level=1
        )
        sizes = np.bincount(labels, minlength=4)
        means = [np.bincount(labels, channel, 4) / sizes.clip(1) for channel in pixels.T]
        rows += [(path.name, k, sizes[k], sizes[k] / len(labels), *(mean[k] for mean in means)) for k in (1, 2, 3)]
    with Path(out, "measurements.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


SMALL_SCRIPT = """
import sys, tifffile
from sklearn.cluster import KMeans
image = tifffile.imread(sys.argv[1])
labels = KMeans(3, n_init=1, random_state=0).fit_predict(image.reshape(-1, 1).astype("f4"))
tifffile.imwrite(f"{sys.argv[2]}/labels.tif", labels.astype("u1").reshape(image.shape))
"""


def race(title, ours, plain, folder, turns):
    """The best turn of each, taken alternately. The first compiles kernels and byte code, as a user's first does."""
    from tools import CLUSTERSEG, in_process

    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    commands = [*CLUSTERSEG, *ours, "-o"], [sys.executable, *plain]
    times = [
        [in_process([*command, tempfile.mkdtemp(dir=folder)], env=environment)[0] for command in commands]
        for _ in range(turns)
    ]
    ours, plain = np.min(times, axis=0)
    return title, f"{ours:.1f}", f"{plain:.1f}", f"{plain / ours:.1f}×"


def races(folder):
    from skimage import data

    import napari_clusterseg as cs

    tifffile.imwrite(small := f"{folder}/coins.tif", data.coins())
    segment = ["segment", "incomplete-kmeans", small, "--n-classes", 3]
    yield race("`segment`, one image of 303 × 384", segment, ["-c", SMALL_SCRIPT, small], folder, 5)
    fields, tissue = Path(tempfile.mkdtemp(dir=folder)), np.tile(data.immunohistochemistry(), (2, 2, 1))
    for number in range(200):
        tifffile.imwrite(fields / f"{number:03}.tif", np.roll(np.rot90(tissue, number), 5 * number, axis=0))
    cs.fit([tissue], cs.IncompleteKMeans(n_classes=3)).save(model := f"{folder}/model.json")
    yield race("`apply`, 200 fields of 1024² RGB", ["apply", model, fields], [__file__, fields], folder, 2)


def main():
    from tools import table

    with tempfile.TemporaryDirectory() as folder:
        table(("run", "`clusterseg`, s", "plain script, s", "ratio"), races(folder))


if __name__ == "__main__":
    plain_script(*sys.argv[1:]) if sys.argv[1:] else main()
