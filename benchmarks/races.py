"""Each method beside its peers, with default settings: python benchmarks/races.py [SIDE]

Every contender has a process of its own, since several bring their own thread pools.
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import napari_clusterseg as cs

import peers
from tools import best_time, channels, five_clicks, ms, photographs, rock, table

KMEANS = (peers.sklearn_kmeans_on_a_sample, peers.faiss_kmeans)
RACES = {  # input, its side, method, count, peers
    "k-means, RGB": (photographs, 2048, "IncompleteKMeans", 5, KMEANS),
    "k-means, 16-bit volume": (
        lambda side: rock((min(side, 200), side, side))[..., None],
        200,
        "IncompleteKMeans",
        4,
        KMEANS,
    ),
    "k-means, 12 channels": (channels, 1024, "IncompleteKMeans", 8, KMEANS),
    "mean shift + Ward, regions": (photographs, 1024, "MeanShiftWard", None, [peers.opencv_filter_alone]),
    "adaptive mean shift, regions": (photographs, 1024, "AdaptiveMeanShift", None, [peers.opencv_filter_alone]),
    "seeded, 20 clicks": (photographs, 1024, "CompetitiveAgglomeration", 4, [peers.random_forest]),
    "fuzzy, no seeds": (photographs, 1024, "CompetitiveAgglomeration", 4, [peers.skfuzzy_on_a_sample]),
    "spectral": (photographs, 1024, "SpectralAffinity", 5, [peers.sklearn_nystroem, peers.normalised_cut]),
}


def clock(race, side, peer):
    make, _, name, count, rivals = RACES[race]
    image = make(side)
    if peer:
        return best_time(lambda: peer(image, count))
    seeds = five_clicks(image, count) if peers.random_forest in rivals else None
    method = getattr(cs, name)(**{"n_classes": count} if count else {"connected": True})
    return best_time(lambda: cs.segment(image, method, axes="zyxc"[-image.ndim :], seeds=seeds))


def row(race):
    side, seconds = int(sys.argv[1]) if sys.argv[1:] else RACES[race][1], {}
    for peer in (None, *RACES[race][-1]):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            seconds[peer] = process.submit(clock, race, side, peer).result()
    ours, fastest = seconds.pop(None), min(seconds, key=seconds.get)
    return (
        race,
        side,
        ms(ours),
        fastest.__name__.replace("_", " "),
        ms(seconds[fastest]),
        f"{seconds[fastest] / ours:.1f}×",
    )


if __name__ == "__main__":
    table(("race", "side", "ours, ms", "fastest peer", "ms", "ratio"), map(row, RACES))
