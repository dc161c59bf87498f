"""Each paper's experiment, on generated and bundled images: python benchmarks/papers.py [SECTION ...]"""

import numpy as np
from skimage import data

import napari_clusterseg as cs
from napari_clusterseg import metrics

import peers
from tools import best_time, ms, run_sections, table

from phantoms import blobs, clicks, counted, greys, noisy, thin_lines, three_greys  # isort: skip


def labels_of(method, image, **options):
    if callable(method):
        return method(image)
    return cs.segment(image, method, **options).labels


def scored(image, method, *scores, **options):
    labels = labels_of(method, image, **options)
    return len(np.unique(labels)), *(f"{score(labels):.3f}" for score in scores)


def kmeans(count):
    return lambda image: peers.sklearn_kmeans_on_a_sample(np.atleast_3d(image), count).reshape(image.shape[:2]) + 1


def kmeans_with_region_merging(count):
    """Pieces of under 20 pixels take the label of the nearest larger piece."""
    from scipy.ndimage import distance_transform_edt
    from skimage.measure import label

    def run(image):
        pieces = label(labels := kmeans(count)(image), connectivity=1)
        return labels[tuple(distance_transform_edt(np.bincount(pieces.ravel())[pieces] < 20, return_indices=True)[1])]

    return run


def normalised_cut(count):
    """Shi and Malik's cut into `count` parts, of the graph of all pairs of 400 superpixels by their mean colour."""
    from scipy.ndimage import mean
    from skimage.segmentation import slic
    from sklearn.cluster import SpectralClustering

    def run(image):
        values = np.atleast_3d(image).astype(float)
        patches = slic(values, 400, compactness=0.3, sigma=1, convert2lab=False, start_label=0)
        means = np.column_stack([mean(plane, patches, range(patches.max() + 1)) for plane in values.transpose(2, 0, 1)])
        cut = SpectralClustering(count, gamma=10 / means.var(axis=0).sum(), assign_labels="discretize", random_state=0)
        return cut.fit_predict(means)[patches] + 1

    return run


def c_means(count):
    return cs.CompetitiveAgglomeration.published(n_classes=count, competition=0, distance="euclidean")


def incomplete_kmeans():
    """Pixel accuracy at the true count, on 256² phantoms."""
    colours, truth = (
        np.array([[0, 0, 0], [200, 30, 30], [128, 128, 128], [15, 15, 15], [40, 160, 60], [60, 70, 200]]),
        blobs(5, (256, 256)),
    )
    images = {
        "four greys, σ 20": greys(4, 20, shape=(256, 256), size=12),
        "five colours, σ 30": (noisy(colours[truth], 30).clip(0, 255), truth),
        "thin lines, σ 15": (noisy(100 * thin_lines(), 15), thin_lines()),
    }
    contenders = {
        "k-means": kmeans,
        "k-means with region merging": kmeans_with_region_merging,
        "fuzzy c-means": c_means,
        "normalised cut": normalised_cut,
        "published": lambda count: cs.IncompleteKMeans.published(n_classes=count),
        "default": lambda count: cs.IncompleteKMeans(n_classes=count),
    }
    table(
        ("", *images),
        (
            (
                name,
                *(
                    f"{metrics.accuracy(labels_of(make(int(truth.max())), image), truth):.3f}"
                    for image, truth in images.values()
                ),
            )
            for name, make in contenders.items()
        ),
    )


def meanshift_ward():
    """A 150 × 200 crop of the coffee photograph at five classes, and four greys at σ 10."""
    photograph, (image, truth) = data.coffee()[::2, ::2][25:175, 50:250], greys(4, 10, size=12)
    contenders = {
        "k-means": kmeans,
        "published": lambda k: cs.MeanShiftWard.published(n_classes=k),
        "default": lambda k: cs.MeanShiftWard(n_classes=k),
    }

    def row(name, make):
        regions = "" if callable(make(5)) else cs.segment(photograph, make(5)).stages["pre-segmentation"].max()
        _, uniformity = scored(photograph, make(5), lambda labels: metrics.uniformity(labels, photograph))
        time = ms(best_time(lambda: labels_of(make(5), photograph), 0))
        return name, regions, uniformity, time, f"{metrics.accuracy(labels_of(make(4), image), truth):.3f}"

    table(
        ("", "regions before merging", "uniformity", "ms", "accuracy on the greys"),
        (row(*pair) for pair in contenders.items()),
    )


def adaptive_meanshift():
    """The camera picture at 256²."""
    image, published = data.camera()[::2, ::2], cs.AdaptiveMeanShift.published
    contenders = {
        **{f"fixed bandwidth, window {radius}": published(adapt=False, spatial_radius=radius) for radius in (4, 8, 16)},
        "published": published(),
        "default, connected": cs.AdaptiveMeanShift(connected=True),
    }
    table(
        ("", "regions", "uniformity"),
        (
            (name, *scored(image, method, lambda labels: metrics.uniformity(labels, image)))
            for name, method in contenders.items()
        ),
    )


def competitive_agglomeration():
    """The paper's three greys with noise of σ 0.06, and 15 seeds."""
    image, truth = three_greys(0.06)
    kind, seeds = cs.CompetitiveAgglomeration, clicks(truth)
    contenders = {
        "fuzzy c-means, told 3": (c_means(3), None),
        "partially supervised c-means": (c_means(3), seeds),
        "competitive agglomeration, no seeds": (kind.published(distance="euclidean"), None),
        "published": (kind.published(), seeds),
        "default, no seeds": (kind(), None),
        "default": (kind(), seeds),
    }
    table(
        ("", "classes", "NMI"),
        (
            (name, *scored(image, method, lambda labels: metrics.nmi(labels, truth), seeds=given))
            for name, (method, given) in contenders.items()
        ),
    )


def spectral_affinity():
    """The camera picture at 256², and three greys at σ 0.06."""
    image, (grey, truth), kind = data.camera()[::2, ::2], three_greys(0.06), cs.SpectralAffinity
    contenders = {
        "Ng-Jordan-Weiss, told 3": kind.published(n_classes=3, grouping="k-means", position_weight=0, sigma=0.3),
        "normalised cut, told 3": normalised_cut(3),
        "published": kind.published(),
        "published, told 3": kind.published(n_classes=3),
        "default": kind(),
    }
    scores = (lambda labels: metrics.uniformity(labels, image), lambda labels: metrics.contrast(labels, image))
    table(
        ("", "classes", "uniformity", "contrast", "NMI on the greys"),
        (
            (name, *scored(image, method, *scores), f"{metrics.nmi(labels_of(method, 200 * grey), truth):.3f}")
            for name, method in contenders.items()
        ),
    )


def class_count():
    """280 generated images of 2 to 8 unequal classes, with blur and noise."""
    right = [
        cs.fit([image], cs.IncompleteKMeans()).n_classes == count for image, count in map(counted, range(1000, 1280))
    ]
    print(f"exactly right: {np.mean(right):.1%}")


if __name__ == "__main__":
    run_sections(
        incomplete_kmeans, meanshift_ward, adaptive_meanshift, competitive_agglomeration, spectral_affinity, class_count
    )
