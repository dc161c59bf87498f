"""The commands. Each imports what it needs when it runs, so that --help is quick."""

import gc
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

from . import options as o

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
    # Imports make objects by the hundred thousand, and looking for cycles among them is a fifth of start-up.
    gc.set_threshold(200_000)
    try:
        app()
    finally:
        gc.freeze()


ModelFile = Annotated[Path, typer.Argument(help="A model file.", metavar="MODEL", show_default=False)]


def _sources(inputs: list[str], axes: str | None, spacing: str | None, *more: Any) -> Any:
    from ..batch.sources import Sources

    try:
        lengths = tuple(map(float, spacing.replace(",", " ").split())) if spacing else None
    except ValueError:
        raise ValueError(f"--spacing {spacing} should be numbers with commas between, such as 2,0.5,0.5.") from None
    return Sources(tuple(inputs), axes, lengths, *more)


@app.command()
def demo() -> None:
    """Open napari on a stained tissue sample or, without a screen, write a picture of its stages."""
    from .demo import run_demo

    run_demo()


def segment(
    plan: Any,
    inputs: o.Inputs,
    output: o.Folder,
    separately: Annotated[
        bool, typer.Option("--separately", help="Fit each input alone; class numbers may differ.")
    ] = False,
    axes: o.Axes = None,
    spacing: o.Spacing = None,
    unit: o.Unit = None,
    mask: o.Mask = None,
    seeds: o.SeedFile = None,
    background: o.Background = None,
    objects: o.Objects = None,
    min_object_size: o.ObjectSize = 1,
    split: o.Split = True,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
) -> None:
    from ..batch.run import Batch
    from .cluster import cluster
    from .output import conclude, progress_bar

    sources = _sources(inputs, axes, spacing, unit, mask, seeds)
    with cluster(workers, scheduler), progress_bar() as job:
        report = Batch(sources, output, background, objects, min_object_size, split).run(plan, job, separately)
    conclude(report, report.summary(output))


def fit(
    method: Any,
    inputs: o.Inputs,
    output: Annotated[Path, typer.Option("-o", "--output", help="The model file to write.", dir_okay=False)],
    axes: o.Axes = None,
    spacing: o.Spacing = None,
    mask: o.Mask = None,
    seeds: o.SeedFile = None,
) -> None:
    from ..batch.sources import Report, fit_kinds
    from .output import conclude, progress_bar

    if output.suffix.lower() != ".json":
        raise ValueError(f"A model's name ends in .json, and {output.name} does not.")
    sources, report = _sources(inputs, axes, spacing, None, mask, seeds), Report()
    with progress_bar() as job:
        kinds = fit_kinds(sources, sources.find(), method, report, job)
    if len(kinds) > 1:
        examples = ", ".join(f"{kind} ({members[0].name})" for kind, (_, members) in kinds.items())
        raise ValueError(f"One model cannot serve images of different kinds: {examples}.")
    for model, _ in kinds.values():
        model.save(output)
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
    """Label and measure the inputs with a saved model."""
    from ..model.model import load_model
    from .output import plain_errors

    with plain_errors():
        segment(load_model(model), **options)


app.command(epilog="Example: clusterseg apply model.json fields/ -o results --background glass --objects nuclei")(
    o.taking(
        apply,
        [
            Parameter("model", Parameter.POSITIONAL_OR_KEYWORD, annotation=ModelFile),
            *o.options_of(segment, "separately"),
        ],
    )
)


@app.command(epilog="Example: clusterseg score results/scan.labels.nii.gz truth.nii.gz --ignore 0")
def score(
    labels: Path,
    truth: Path,
    ignore: Annotated[int | None, typer.Option(help="A value of the truth to leave out.")] = None,
) -> None:
    """Score labels against a truth."""
    from ..analysis.metrics import AGAINST_TRUTH
    from ..io.read import read_labels
    from .output import plain_errors

    with plain_errors():
        found, true = read_labels(labels), read_labels(truth)
        for metric in AGAINST_TRUTH:
            typer.echo(f"{metric.__name__:26}{metric(found, true, ignore):.4f}")
