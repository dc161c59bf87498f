"""From surveys of images to a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.job import Job
from ..features import palette
from ..features.sample import PixelSample
from ..features.study import Study
from ..features.survey import PatchSample
from ..methods.base import FitResult, Method
from ..methods.clusters import Clusters
from ..methods.count import count_classes
from ..methods.points import nearest
from ..methods.seeding import Seeding
from ..model.model import Class, Model

_SECOND_LOOK = 16  # times the usual sample, for images that seem to hold nothing


@dataclass(frozen=True, eq=False)
class Fit:
    """A study of images, and the clusters that it supports at any count."""

    method: Method
    study: Study
    ladder: FitResult

    @classmethod
    def of(
        cls, patch_samples: Sequence[PatchSample], method: Method, job: Job, seedings: Sequence[Seeding] = ()
    ) -> "Fit":
        job.report("Fitting")
        study = _study(patch_samples, method, job)
        if seedings:
            return cls(method, study, method.learn_from_seeds(study, seedings))
        values = None if method.gives_regions else palette.few_values(patch_samples, study.sample, method.n_classes)
        if values is None:
            return cls(method, study, method.learn(study))
        space, ranks = palette.ranked(study.space, values)
        study.relight(space)
        study.choices.clear()
        clusters = Clusters(centres=ranks, owners=np.arange(len(ranks)) + 1, noise=0.01)
        return cls(method, study, FitResult(lambda _: clusters, count=len(ranks)))

    def recounted(self, n_classes: int | None, job: Job) -> "Fit":
        method = self.method.replace(n_classes=n_classes)
        study = self.study
        may_be_palette = (
            not method.gives_regions and palette.few_values(study.surveys, study.sample, method.n_classes) is not None
        )
        if may_be_palette or study.space.levels or study.was_only_shading or study.is_ramp:
            return Fit.of(study.surveys, method, job)  # here the count chooses the space
        study.job = job
        return Fit(method, study, self.ladder if method.learns_like(self.method) else method.learn(study))

    def model(self, job: Job) -> Model:
        """The model with the method's count of classes, or with as many as the image shows."""
        method, study, n_classes = self.method, self.study, self.method.n_classes
        study.job = job
        for choice in study.choices:
            job.note(choice, "choice")
        if method.gives_regions:
            return Model(method=method, space=study.space, clusters=self.ladder.cut(1))
        clusters = self.ladder.cut(self.ladder.count or n_classes or self.ladder.unasked or count_classes(study))
        numbers = sorted(set(clusters.owners.tolist()))
        if n_classes is None and not self.ladder.seeded:
            job.note(f"Found {len(numbers)} class{'es' * (len(numbers) != 1)}.", "count")
        elif n_classes and len(numbers) < n_classes and not self.ladder.seeded:
            job.note(f"Found only {len(numbers)} distinct classes, fewer than the {n_classes} asked for.", "count")
        classes = tuple(Class.numbered(number, self.ladder.names.get(number)) for number in numbers)
        misfit = misfits(study.sample, clusters)
        spread = float(np.partition(misfit, rank := len(misfit) * 19 // 20)[rank]) + 0.01 * float(
            study.sample.variance.sum()
        )
        return Model(method=method, space=study.space, clusters=clusters, spread=spread, classes=classes)


def misfits(sample: PixelSample, clusters: Clusters) -> np.ndarray:
    """The squared distance of some of the sample's points from their nearest centre."""
    points = np.ascontiguousarray(sample.smooth[:, :: len(sample) // 1024 + 1])
    return ((points - clusters.anchors.T[:, nearest(points, clusters.anchors)]) ** 2).sum(axis=0)


def _study(patch_samples: Sequence[PatchSample], method: Method, job: Job) -> Study:
    kinds = {(patches.channels, patches.is_3d) for patches in patch_samples}
    if len(kinds) > 1:
        found = " and ".join(sorted(f"{3 if is_3d else 2}-D with {channels} channels" for channels, is_3d in kinds))
        raise ValueError(f"One model cannot serve images of different kinds: {found}.")
    options, study = method.feature_options, Study(patch_samples, job)
    usable = study.choose(options, method.colour_space)
    if not usable or (study.sample.blank and sum(patches.size for patches in patch_samples) > len(study.sample)):
        study = Study(patch_samples, job, _SECOND_LOOK)
        usable = study.choose(options, method.colour_space)
    if not usable:
        raise ValueError("Nothing is left to segment: every pixel is NaN, infinite or masked out.")
    if options.shading == "auto" and (method.n_classes or 0) > 1 and study.was_only_shading:
        study = _study(patch_samples, method.replace(shading="off"), job)
        study.is_ramp = True
    return study
