"""How a batch opens its inputs, and fits one model for each kind of them."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..core.cached import cached_property
from ..core.frozen import explain
from ..core.job import CancelledError, Job
from ..core.units import short_unit
from ..engine.run import MultiImageFitter
from ..io.formats import is_zarr
from ..io.read import read, read_labels
from ..io.seeds import read_seeds
from ..methods.base import Method
from ..model.model import Model
from ..tiling.masked_image import MaskedImage
from .inputs import Companions, find_inputs


@dataclass(frozen=True)
class Sources:
    """The inputs, and what overrides or accompanies each. `mask` and `seeds` are a file, or a folder of them."""

    given: tuple[str | Path, ...]
    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    mask: Path | None = None
    seeds: Path | None = None

    @cached_property
    def _companions(self) -> tuple[Companions, Companions]:
        return Companions(self.mask), Companions(self.seeds)

    def companions(self, path: Path) -> list[Path | None]:
        """The files of an input's mask and seeds."""
        return [companions.of(path) for companions in self._companions]

    def absolute(self) -> "Sources":
        return replace(self, mask=self.mask and self.mask.absolute(), seeds=self.seeds and self.seeds.absolute())

    def find(self) -> list[Path]:
        for path in filter(None, (self.mask, self.seeds)):
            if not path.exists():
                raise FileNotFoundError(f"There is no file {path}")
        inputs = find_inputs(self.given, (self.mask, self.seeds))
        folders = {path.resolve().parent for path in inputs}
        pairs = zip((self.mask, self.seeds), self._companions, strict=True)
        beside = [companions for given, companions in pairs if given and given.resolve() in folders]
        claimed = {found.resolve() for companions in beside for path in inputs if (found := companions.of(path))}
        inputs = [path for path in inputs if path.resolve() not in claimed]
        if self.seeds and len(inputs) > 1 and (self.seeds.is_file() or is_zarr(self.seeds)):
            raise ValueError(
                f"{self.seeds.name} marks one image, but there are {len(inputs)} inputs. Fit a model on that image "
                "and apply it, or give a folder of seed files named like their images."
            )
        return inputs

    def open(self, path: Path) -> tuple[MaskedImage, Any]:
        """The masked image of one input, and its seeds."""
        image = read(path)
        masked = MaskedImage.of(replace(image, unit=short_unit(self.unit) or image.unit), self.axes, self.spacing)
        mask, seeds = self.companions(path)
        if self.mask and not mask:
            raise ValueError(f"{self.mask} has no mask named like {path.name}.")
        if mask:
            masked = MaskedImage.of(masked.image, mask=read_labels(mask))
        return masked, read_seeds(seeds) if seeds else None


@dataclass
class Report:
    done: list[Path] = field(default_factory=list)
    reused: int = 0
    failed: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[str]:
        return [cause if str(path) in cause else f"{path}: {cause}" for path, cause in self.failed.items()]

    def summary(self, folder: Path) -> str:
        reused = f" ({self.reused} from an earlier run)" * bool(self.reused)
        failed = f", {len(self.failed)} failed" * bool(self.failed)
        return f"{len(self.done)} done{reused}{failed}." + f" Results are in {folder}." * bool(self.done)


def kind_of(masked: MaskedImage) -> str:
    channels = "rgb" if masked.image.colour else f"{masked.channels}ch"
    # 8-bit values share no scale with wider ones, so pooling them would only tell the files apart.
    return f"{3 if min(masked.shape) > 1 else 2}d-{channels}" + "-8bit" * (masked.image.dtype.itemsize == 1)


def fit_kinds(
    sources: Sources, inputs: list[Path], method: Method, report: Report, job: Job
) -> dict[str, tuple[Model, list[Path]]]:
    """A model for each kind of input, with the inputs of that kind. Those that fail go into the report."""
    if sources.seeds and not method.takes_seeds:
        raise ValueError(f"{method.slug} takes no seeds. Use competitive-agglomeration, or drop them.")
    pools: dict[str, tuple[MultiImageFitter, list[Path]]] = {}
    for number, path in enumerate(inputs):
        job.report("Sampling", number / len(inputs))
        try:
            masked, seeds = sources.open(path)
            pool, members = pools.setdefault(kind_of(masked), (MultiImageFitter(method, len(inputs), job), []))
            pool.add(masked, seeds)
            members.append(path)
        except CancelledError:
            raise
        except Exception as error:
            report.failed[path] = explain(error)
    models: dict[str, tuple[Model, list[Path]]] = {}
    for kind, (pool, members) in pools.items():
        try:
            models |= {kind: (pool.model(), members)} if members else {}
        except ValueError as error:
            report.failed |= dict.fromkeys(members, explain(error))
        report.notes += [f"{kind}: " * (len(pools) > 1) + note for note in job.take_notes()]
    return models
