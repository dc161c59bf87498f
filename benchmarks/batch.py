"""200 fields of 1024² RGB through `clusterseg apply`, beside a plain script: python benchmarks/batch.py"""

import csv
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


def main():
    from skimage import data

    import napari_clusterseg as cs

    from tools import CLUSTERSEG, in_process, table

    with tempfile.TemporaryDirectory() as folder:
        fields, tissue = Path(tempfile.mkdtemp(dir=folder)), np.tile(data.immunohistochemistry(), (2, 2, 1))
        for number in range(200):
            tifffile.imwrite(fields / f"{number:03}.tif", np.roll(np.rot90(tissue, number), 5 * number, axis=0))
        cs.fit([tissue], cs.IncompleteKMeans(n_classes=3)).save(model := f"{folder}/model.json")
        commands = ([*CLUSTERSEG, "apply", model, fields, "-o"], [sys.executable, __file__, fields])
        ours, plain = (
            min(in_process([*command, tempfile.mkdtemp(dir=folder)])[0] for _ in range(2)) for command in commands
        )
    table(
        ("`clusterseg apply`, s", "plain script, s", "ratio"), [(f"{ours:.1f}", f"{plain:.1f}", f"{plain / ours:.1f}×")]
    )


if __name__ == "__main__":
    plain_script(*sys.argv[1:]) if sys.argv[1:] else main()
