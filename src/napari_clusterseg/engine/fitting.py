"""From samples of images to a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..classify.base import Classifier
from ..classify.nearest_centre import NearestCentre
from ..core.job import Job
from ..features.choosing import palette
from ..features.choosing.choose import choose_features
from ..features.choosing.class_count import count_classes
from ..features.choosing.training_data import TrainingData
from ..features.sampling.patch_sample import PatchSample
from ..features.sampling.pixel_sample import PixelSample
from ..features.sampling.sampler import Sampler
from ..features.sampling.seed_sample import SeededImage
from ..methods.base import FitResult, Method
from ..model.model import Class, Model
from ..model.profile import InputProfile

_RANK_NOISE = 0.01  # ranks lie a whole step apart, so no neighbourhood can overturn one
_MISFIT_POINTS = 1024
_MOST, _LEAST_SPREAD = 0.95, 0.01  # the share of pixels that the spread covers; its floor, of the variance


@dataclass(frozen=True, eq=False)
class Fit:
    """Training data, and the classifiers that it supports. `is_final` where the count has chosen the features."""

    method: Method
    profile: InputProfile
    data: TrainingData
    result: FitResult
    is_seeded: bool = False
    is_final: bool = False

    @classmethod
    def of(
        cls,
        images: Sequence[PatchSample],
        profile: InputProfile,
        method: Method,
        job: Job,
        seeded: Sequence[SeededImage] = (),
    ) -> "Fit":
        job.report("Fitting")
        options = method.feature_options
        data = choose_features(images, options, method.colour_space, job, bool(seeded))
        if (is_final := data.is_only_shading) and options.shading == "auto" and (method.n_classes or 0) > 1:
            data = choose_features(images, options.replace(shading="off"), method.colour_space, job, bool(seeded))
        if seeded:
            result = method.fit_seeds(data, seeded, job)
        elif (values := _few_values(data, method)) is not None:
            result, is_final = _each_value(data, values), True
        else:
            result = method.fit(data, job)
        return cls(method, profile, data, result, bool(seeded), is_final)

    @property
    def fitted(self) -> TrainingData:
        """The training data with the steps that the method has added."""
        return self.result.data or self.data

    def recounted(self, n_classes: int | None, job: Job) -> "Fit":
        method = self.method.replace(n_classes=n_classes)
        if self.is_final or _few_values(self.data, method) is not None:
            return Fit.of(self.data.sampler.images, self.profile, method, job)
        result = self.result if method.fits_like(self.method) else method.fit(self.data, job)
        return Fit(method, self.profile, self.data, result)

    def model(self, job: Job) -> Model:
        """The model with the method's count of classes, or with as many as the image shows."""
        method, data, result, asked = self.method, self.fitted, self.result, self.method.n_classes
        for note in data.notes:
            job.note(note, "choice")
        if method.gives_regions:
            return Model(method=method, extractor=data.extractor, classifier=result.cut(1, job))
        classifier = result.cut(result.fixed_count or asked or result.own_count or count_classes(self.data), job)
        count = len(classifier.numbers)
        if asked is None and not self.is_seeded:
            job.note(f"Found {count} {'class' if count == 1 else 'classes'}.", "count")
        elif asked and count < asked:
            job.note(f"Found only {count} distinct classes, fewer than the {asked} asked for.", "count")
        return Model(
            method=method,
            fitted_on=self.profile,
            extractor=data.extractor,
            classifier=classifier,
            spread=result.spread or _spread(data.sample, classifier),
            classes=tuple(Class.numbered(number, result.names.get(number)) for number in classifier.numbers),
        )


def misfits(sample: PixelSample, classifier: Classifier) -> np.ndarray:
    """Those of some of the sample's points."""
    return classifier.misfits(np.ascontiguousarray(sample.smooth[:, :: len(sample) // _MISFIT_POINTS + 1]))


def _spread(sample: PixelSample, classifier: Classifier) -> float:
    misfit = np.sort(misfits(sample, classifier))
    return float(misfit[int(_MOST * len(misfit))]) + _LEAST_SPREAD * float(sample.variance.sum())


def _few_values(data: TrainingData, method: Method) -> np.ndarray | None:
    if method.gives_regions or method.differ_by == "appearance":
        return None
    return palette.few_values(data.sampler.images, data.sample, method.n_classes)


def _each_value(data: TrainingData, values: np.ndarray) -> FitResult:
    extractor, ranks = palette.ranked(data.extractor, values)
    classifier = NearestCentre(centres=ranks, owners=np.arange(len(ranks)) + 1, noise=_RANK_NOISE)
    ranked = TrainingData(Sampler.of(data.sampler.images), extractor)
    return FitResult(lambda *_: classifier, ranked, fixed_count=len(ranks))
