"""One fit on any number of images."""

from dataclasses import replace

from ..core.job import Job
from ..features.sampling.patch_sample import PatchSample
from ..features.sampling.seed_sample import SeededImage
from ..methods.base import Method
from ..model.model import Model
from ..model.profile import InputProfile
from ..tiling.masked_image import MaskedImage
from ..tiling.placed_seeds import GivenSeeds, PlacedSeeds, place
from .cache import FitCache
from .fitting import Fit
from .preparing import Input, check_same_gain, first_input, further_input


class MultiImageFitter:
    """Takes a share of each of `size` images, one at a time, and fits a model on them all."""

    def __init__(self, method: Method, size: int, job: Job) -> None:
        self._method, self._size, self._job = method, size, job
        self._profile: InputProfile | None = None
        self._samples: list[PatchSample] = []  # and not the images, which would then all stay in memory
        self.seeded: list[SeededImage] = []

    def add(self, masked: MaskedImage, seeds: GivenSeeds | None = None, cache: FitCache | None = None) -> Input:
        method, job, placed = self._method, self._job, placed_seeds(seeds, masked, self._method, self._job)
        kept = cache or FitCache()
        if self._profile:
            given = further_input(masked, method, self._samples[0].channels, self._profile, kept, job, self._size)
        else:
            given, self._profile = first_input(masked, method, kept, job, self._size)
        if method.differ_by == "appearance":
            given = replace(
                given, patches=kept.views(given.prepared, given.patches, method.network_scale, job, self._size)
            )
        if placed := given.on_working_grid(placed):
            if given.has_fill_under(placed):  # so the user means it as a class
                self._method, self._profile = (
                    method.replace(ignore_fill=False),
                    self._profile if self._samples else None,
                )
                return self.add(masked, seeds, cache)
            placed = placed.named_as({n: name for other in self.seeded for n, name in other.seeds.names.items()})
            tiles = cache.tiles if cache else None
            self.seeded.append(SeededImage(given.prepared, given.patches, placed, len(self._samples), tiles))
        self._samples.append(given.patches)
        return given

    def fit(self) -> Fit:
        assert self._profile
        if self._method.normalise == "auto" and not self._profile.landmarks and not self.seeded:
            check_same_gain(self._samples)
        return Fit.of(self._samples, self._profile, self._method, self._job, self.seeded)

    def model(self) -> Model:
        return Model(method=self._method) if self._method.belongs_to_image else self.fit().model(self._job)


def placed_seeds(seeds: GivenSeeds | None, masked: MaskedImage, method: Method, job: Job) -> PlacedSeeds | None:
    if seeds is not None and not method.takes_seeds:
        raise ValueError(f"{type(method).__name__} takes no seeds. Use CompetitiveAgglomeration, or drop them.")
    return place(seeds, masked, job)
