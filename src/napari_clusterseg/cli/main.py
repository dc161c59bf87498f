"""The commands. Each imports what it needs when it runs, so that --help is quick."""

import gc
from inspect import Parameter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options as o
from .network import network
from .process import tune_process

if TYPE_CHECKING:
    from ..batch.sources import Sources
    from ..methods.base import Method
    from ..model.model import Model

app = typer.Typer(
    help="Segment images by clustering.",
    epilog=(
        "Examples:\n\n"
        "clusterseg segment incomplete-kmeans images/ -o results --n-classes 3\n\n"
        "clusterseg name results/model.json 1=stain 2=nuclei 3=glass\n\n"
        "clusterseg apply results/model.json 'plate2/*.tif' -o plate2-results --background glass"
    ),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    tune_process()
    try:
        app()
    finally:
        gc.freeze()


ModelFile = Annotated[Path, typer.Argument(help="A model file.", metavar="MODEL", show_default=False)]
ModelOrProject = Annotated[Path, typer.Argument(help="A model file or a project.", metavar="MODEL", show_default=False)]


def _numbers(option: str, text: str | None, example: str) -> tuple[float, ...] | None:
    try:
        return tuple(map(float, text.replace(",", " ").split())) if text else None
    except ValueError:
        raise ValueError(f"{option} {text} should be numbers with commas between, such as {example}.") from None


def _sources(inputs: list[str], spacing: str | None, channel: list[Path] | None = None, **more: Any) -> "Sources":
    from ..batch.sources import Sources

    lengths = _numbers("--spacing", spacing, "2,0.5,0.5")
    return Sources(tuple(inputs), spacing=lengths, channels=tuple(channel or ()), **more)


@app.command()
def demo() -> None:
    """Open napari on a stained tissue sample or, without a screen, write a picture of its stages."""
    from .demo import run_demo

    run_demo()


def segment(
    plan: "Method | Model",
    inputs: o.Inputs,
    output: o.Folder,
    separately: o.Separately = False,
    axes: o.Axes = None,
    spacing: o.Spacing = None,
    unit: o.Unit = None,
    series: o.Series = None,
    slices: o.Slices = False,
    channel: o.Channels = None,
    mask: o.Mask = None,
    tissue: o.Tissue = False,
    seeds: o.SeedFile = None,
    background: o.Background = None,
    regions: o.Regions = None,
    weighted: o.Weighted = False,
    objects: o.Objects = None,
    diameter: o.Diameter = None,
    min_object_size: o.ObjectSize = None,
    split: o.Split = True,
    keep: o.Keep = None,
    positive: o.Positive = None,
    thresholds: o.Thresholds = None,
    format: o.Format = None,
    object_labels: o.ObjectLabels = False,
    outlines: o.Outlines = False,
    probabilities: o.Probabilities = False,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
) -> None:
    from ..batch.run import Batch
    from ..batch.tables import ObjectOptions
    from .cluster import cluster
    from .output import conclude, progress_bar

    reading = {"axes": axes, "unit": unit, "series": series, "slices": slices}
    sources = _sources(inputs, spacing, channel, mask=mask, tissue=tissue, seeds=seeds, regions=regions, **reading)
    levels = _numbers("--thresholds", thresholds, "0.2,0.4,0.6")
    batch = Batch(
        sources,
        output,
        background,
        ObjectOptions(tuple(objects or ()), min_object_size, split, diameter, keep, positive, levels),
        format=format,
        object_labels=object_labels,
        outlines=outlines,
        probabilities=probabilities,
        weighted=weighted,
    )
    with cluster(workers, scheduler), progress_bar() as job:
        report = batch.run(plan, job, separately)
    conclude(report, report.summary(output))


def fit(
    method: "Method",
    inputs: o.Inputs,
    output: Annotated[Path, typer.Option("-o", "--output", help="The model file to write.", dir_okay=False)],
    axes: o.Axes = None,
    spacing: o.Spacing = None,
    unit: o.Unit = None,
    series: o.Series = None,
    slices: o.Slices = False,
    channel: o.Channels = None,
    mask: o.Mask = None,
    tissue: o.Tissue = False,
    seeds: o.SeedFile = None,
) -> None:
    from ..batch.fitting import fit_kinds, saved
    from ..batch.inputs import slice_notes
    from ..batch.report import Report
    from .output import conclude, progress_bar

    if output.suffix.lower() != ".json":
        raise ValueError(f"A model's name ends in .json, and {output.name} does not.")
    reading = {"axes": axes, "unit": unit, "series": series, "slices": slices}
    sources = _sources(inputs, spacing, channel, mask=mask, tissue=tissue, seeds=seeds, **reading)
    found = sources.find()
    report = Report(notes=slice_notes(found, slices))
    with progress_bar() as job:
        kinds = fit_kinds(sources, found, method, report, job)
    if len(kinds) > 1:
        examples = ", ".join(f"{kind} ({members[0].name})" for kind, (_, members) in kinds.items())
        raise ValueError(f"One model cannot serve images of different kinds: {examples}.")
    for model, _ in kinds.values():
        saved(model, output, report)
    conclude(report, f"Saved {output}." if kinds else "No model was saved.")


app.add_typer(
    typer.Typer(cls=o.for_each_method(segment), no_args_is_help=True, subcommand_metavar="METHOD INPUT... -o FOLDER"),
    name="segment",
    help="Fit one model on the inputs, then label and measure each.",
    epilog="Example: clusterseg segment meanshift-ward scans/ -o results --n-classes 3 --mask masks/",
)
app.add_typer(
    typer.Typer(cls=o.for_each_method(fit), no_args_is_help=True, subcommand_metavar="METHOD INPUT... -o MODEL"),
    name="fit",
    help="Fit one model on the inputs, and save it.",
    epilog="Example: clusterseg fit incomplete-kmeans a.tif b.tif -o model.json --n-classes 3",
)


@app.command(epilog="Example: clusterseg name model.json 1=stain 2=nuclei 3=glass")
def name(
    model: ModelFile,
    names: Annotated[
        list[str] | None, typer.Argument(help="Classes given one name merge.", metavar="CLASS=NAME...")
    ] = None,
) -> None:
    """Name a model's classes, and list them."""
    from ..model.model import load_model
    from .output import plain_errors

    with plain_errors():
        loaded = load_model(model)
        if wrong := [pair for pair in names or () if "=" not in pair]:
            raise ValueError(f"{wrong[0]!r} should be a class and its name, as in 1=stain.")
        if names:
            loaded = loaded.with_names(dict(pair.split("=", 1) for pair in names))
            loaded.save(model)
    for number, text in loaded.names.items():
        typer.echo(f"{number}  {text}")


def apply(model: Path, **options: Any) -> None:
    """Label and measure the inputs with a saved model, or with that of a project."""
    from ..project.file import load_any_model
    from .output import plain_errors

    with plain_errors():
        segment(load_any_model(model), **options)


app.command(epilog="Example: clusterseg apply model.json fields/ -o results --background glass --objects nuclei")(
    o.taking(
        apply,
        [
            Parameter("model", Parameter.POSITIONAL_OR_KEYWORD, annotation=ModelOrProject),
            *o.options_of(segment, "separately"),
        ],
    )
)


app.command(epilog="Example: clusterseg network resnet18.a1_in1k")(network)


@app.command(epilog="Example: clusterseg measure results/ --image fields/ -o tables --objects nuclei")
def measure(
    labels: Annotated[list[str], typer.Argument(help="Label files, folders or patterns.", metavar="LABELS...")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The folder for the tables, or one CSV file.")],
    image: Annotated[Path | None, typer.Option(help="The image for intensities, or a folder or pattern.")] = None,
    model: Annotated[Path | None, typer.Option(help="A model or project that names the classes.")] = None,
    axes: o.Axes = None,
    spacing: o.Spacing = None,
    unit: o.Unit = None,
    slices: o.Slices = False,
    background: o.Background = None,
    regions: o.Regions = None,
    objects: o.Objects = None,
    diameter: o.Diameter = None,
    min_object_size: o.ObjectSize = None,
    split: o.Split = True,
    keep: o.Keep = None,
    positive: o.Positive = None,
    thresholds: o.Thresholds = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Measure label images, whoever made them: their classes, or each value as an object."""
    from ..batch.measuring import Measuring
    from ..batch.tables import ObjectOptions
    from ..project.file import load_any_model
    from .cluster import cluster
    from .output import conclude, plain_errors, progress_bar

    with plain_errors():
        sources = _sources(labels, spacing, axes=axes, unit=unit, slices=slices, regions=regions)
        levels = _numbers("--thresholds", thresholds, "0.2,0.4,0.6")
        wanted = ObjectOptions(tuple(objects or ()), min_object_size, split, diameter, keep, positive, levels)
        with cluster(workers, scheduler), progress_bar() as job:
            naming = load_any_model(model) if model else None
            report = Measuring(sources, output, image, naming, background, wanted).run(job)
    conclude(report, report.summary(output))


@app.command(epilog="Example: clusterseg score results/scan.labels.nii.gz truth.nii.gz --ignore 0")
def score(
    labels: Path,
    truth: Path,
    ignore: Annotated[int | None, typer.Option(help="A value of the truth to leave out.")] = None,
) -> None:
    """Score labels against a truth."""
    from ..analysis.metrics import AGAINST_TRUTH
    from ..core.geometry import on_grid
    from ..core.image import as_image
    from ..io.read import read_labels
    from .output import plain_errors

    with plain_errors():
        found = as_image(read_labels(labels))
        true = on_grid(read_labels(truth), found, "truth").transposed(found.axes)
        for metric in AGAINST_TRUTH:
            typer.echo(f"{metric.__name__:26}{metric(found, true, ignore):.4f}")
