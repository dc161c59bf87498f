"""What the classes are made of: a sample of their pixels, by channel and in the space that was clustered."""

from dataclasses import dataclass

import numpy as np

from ...core.axes import arranged
from ...core.job import Job
from ...engine.inspection import FeatureSample
from .outcomes import Outcome
from .plans import coarseness, labels_in
from .window import Window

_SAMPLED = 2**16  # pixels
_WIDEST = 1024  # working pixels of a large image, around the middle of the view


@dataclass(frozen=True, eq=False)
class ClassSample:
    channel_names: tuple[str, ...]
    values: np.ndarray  # a row for each pixel, and a column for each channel
    classes: np.ndarray  # of each pixel
    features: FeatureSample | None  # None where there is only one feature

    def means(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The classes, their mean in each channel, and how many deviations that lies above the image's mean."""
        numbers = np.unique(self.classes)
        means = np.array([self.values[self.classes == number].mean(axis=0) for number in numbers])
        deviations = self.values.std(axis=0)
        return numbers, means, (means - self.values.mean(axis=0)) / np.where(deviations, deviations, 1)


def class_sample(outcome: Outcome, job: Job) -> ClassSample:
    source, result = outcome.source, outcome.result
    if not result.model.classes:
        raise ValueError("Connected regions have no classes to plot.")
    image = result.image
    if source.is_large:
        view = outcome.labels.window or Window.middle_plane(image)
        window = view.around(view.centre, round(_WIDEST * coarseness(result.model.method, source))).thinned(256)
        pixels, labels = source.crop(window).image.data, arranged(labels_in(result, window, job), window.axes, "zyx")
    else:
        pixels, labels = arranged(image.data, image.axes, image.label_axes + "c"), outcome.labels.data
    chosen = np.random.default_rng(0).choice(labels.size, min(labels.size, _SAMPLED), replace=False)
    places = np.unravel_index(np.sort(chosen), labels.shape)
    values, classes = pixels[places][:, : result.masked.channels].astype(float), labels[places]
    kept = (classes > 0) & np.isfinite(values).all(axis=1)
    if not kept.any():
        raise ValueError("Too little is labelled to plot.")
    numbered = ("red", "green", "blue") if image.colour else tuple(str(n + 1) for n in range(values.shape[1]))
    names = image.channel_names[: values.shape[1]] or numbered
    features = result.feature_sample(job)
    return ClassSample(names, values[kept], classes[kept], features if features.points.shape[1] > 1 else None)
