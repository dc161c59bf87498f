"""What a user would run instead. Each takes an image with its channels last, and a count."""

import numpy as np
from skimage import feature, graph, segmentation

from tools import five_clicks


def _table(image):
    return image.reshape(-1, image.shape[-1]).astype(np.float32)


def _some(table):
    return table[:: max(1, len(table) // 10_000)]


def sklearn_kmeans_on_a_sample(image, count):
    from sklearn.cluster import KMeans

    table = _table(image)
    return KMeans(count, n_init=1, random_state=0).fit(_some(table)).predict(table)


def faiss_kmeans(image, count):
    import faiss

    table, model = _table(image), faiss.Kmeans(image.shape[-1], count)
    model.train(table)
    return model.assign(table)[1]


def opencv_filter_alone(image, _):
    import cv2

    return cv2.pyrMeanShiftFiltering(image, sp=9, sr=16)


def random_forest(image, count):
    from sklearn.ensemble import RandomForestClassifier

    seeds, bank = (
        five_clicks(image, count),
        feature.multiscale_basic_features(image, edges=False, sigma_min=1, channel_axis=-1),
    )
    forest = RandomForestClassifier(50, max_depth=10, n_jobs=-1, random_state=0).fit(bank[seeds > 0], seeds[seeds > 0])
    return forest.predict(_table(bank))


def skfuzzy_on_a_sample(image, count):
    import skfuzzy

    table = _table(image)
    centres, *_ = skfuzzy.cmeans(_some(table).T, count, m=2, error=1e-3, maxiter=100, seed=0)
    return skfuzzy.cmeans_predict(table.T, centres, m=2, error=1e-3, maxiter=1, seed=0)[0].argmax(axis=0)


def sklearn_nystroem(image, count):
    from sklearn.kernel_approximation import Nystroem
    from sklearn.preprocessing import scale

    return sklearn_kmeans_on_a_sample(Nystroem(random_state=0).fit_transform(scale(_table(image))), count)


def normalised_cut(image, _, patches=400):
    patches = segmentation.slic(image, patches, compactness=30)
    return graph.cut_normalized(patches, graph.rag_mean_color(image, patches, mode="similarity"), rng=0)
