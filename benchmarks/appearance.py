"""What ``differ_by="appearance"`` costs. Needs the `pretrained` extra, and downloads its network."""

import os
import time

import numpy as np
from skimage import data

import napari_clusterseg as cs
from napari_clusterseg.engine.cache import FitCache
from napari_clusterseg.engine.run import prepare
from napari_clusterseg.features.pretrained import network, weights
from napari_clusterseg.tiling.masked_image import MaskedImage

from tools import best_time, five_clicks, ms, photographs, run_sections, table

DEFAULT, APPEARANCE = cs.CompetitiveAgglomeration(), cs.CompetitiveAgglomeration(differ_by="appearance")


def images(side):
    colour = photographs(side)
    return {"RGB": colour, "grey": colour[..., 1].copy()}, five_clicks(colour)


def first():
    """The first result on 1024², against the time spent in the network. Libraries and weights are loaded."""
    pictures, seeds = images(1024)
    path = cs.install_network()
    net, passes = network.loaded(weights.DEFAULT_NETWORK, weights.sha256_of(path), network.device()), []
    forward = net.tokens

    def timed(picture):
        start = time.perf_counter()
        found = forward(picture)
        passes.append(time.perf_counter() - start)
        return found

    def row(name, image):
        cs.segment(image[:200, :200], APPEARANCE, seeds=five_clicks(pictures["RGB"][:200, :200]))
        passes.clear()
        start = time.perf_counter()
        cs.segment(image[::-1], APPEARANCE, seeds=seeds[::-1])  # upside down, so that no other section has its tokens
        whole = time.perf_counter() - start
        return name, ms(whole), len(passes), ms(sum(passes)), f"{whole / sum(passes):.2f}"

    net.tokens = timed
    table(["image", "first result, ms", "passes", "in the network, ms", "ratio"], map(row, pictures, pictures.values()))
    net.tokens = forward


def click():
    """A new fit and all the labels, with the features kept as the viewer keeps them."""

    def seconds(image, seeds, method):
        masked, cache = MaskedImage.of(image), FitCache()
        prepare(masked, method, seeds, cs.Job(), cache).compute(["optimized labels"], cs.Job())
        return best_time(lambda: prepare(masked, method, seeds, cs.Job(), cache).labels)

    def rows():
        for side in (512, 1024):
            pictures, seeds = images(side)
            for name, image in pictures.items():
                plain, deep = (seconds(image, seeds, method) for method in (DEFAULT, APPEARANCE))
                yield f"{side}² {name}", ms(plain), ms(deep), f"{deep / plain:.2f}"

    table(["image", "default, ms", "appearance, ms", "ratio"], rows())


def devices():
    """The share of pixels that get the same label on the GPU as on the CPU, each fitted by itself."""
    if (gpu := network.device()) == "cpu":
        print("There is no GPU.")
        return

    def row(name, image):
        seeds, found = five_clicks(np.atleast_3d(image).astype(int)), []
        for device in (gpu, "cpu"):
            os.environ["CLUSTERSEG_DEVICE"] = device
            seeded = cs.segment(image, APPEARANCE, seeds=seeds)
            found.append(
                [seeded.labels, cs.segment(image, cs.IncompleteKMeans(n_classes=4, differ_by="appearance")).labels]
            )
        del os.environ["CLUSTERSEG_DEVICE"]
        return name, *(f"{np.mean(a == b):.4%}" for a, b in zip(*found, strict=True))

    pictures = {"stain": data.immunohistochemistry(), "coins": data.coins(), "photographs": photographs(1024)}
    table(["image", "seeded", "k-means"], map(row, pictures, pictures.values()))


if __name__ == "__main__":
    run_sections(first, click, devices)
