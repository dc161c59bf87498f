"""Options that several commands share, and those that each method's settings give."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

if TYPE_CHECKING:
    from ..core.settings import Setting
    from ..methods.base import Method


def _option(help: str, panel: str, *names: str, **more: Any) -> typer.models.OptionInfo:
    return typer.Option(*names, help=help, rich_help_panel=panel, show_default=False, **more)


Inputs = Annotated[list[str], typer.Argument(help="Files, folders or globs.", metavar="INPUT...", show_default=False)]
Folder = Annotated[Path, typer.Option("-o", "--output", help="The folder for the results.", file_okay=False)]
Separately = Annotated[bool, typer.Option("--separately", help="Fit each input alone; class numbers may differ.")]
Axes = Annotated[str | None, _option("A letter of t z y x c for each axis, in place of the file's.", "Input")]
Spacing = Annotated[str | None, _option("Pixel lengths in array order, such as 2,0.5,0.5.", "Input")]
Unit = Annotated[str | None, _option("The unit of --spacing and of the tables, such as um or mm.", "Input")]
Series = Annotated[str | None, _option("Only this image of each file, by name or number from 0.", "Input")]
Slices = Annotated[bool, _option("Read the numbered files of a folder as one volume.", "Input", "--slices")]
Channels = Annotated[list[Path] | None, _option("A further channel: a file, a folder or a quoted pattern.", "Input")]
Mask = Annotated[Path | None, _option("One mask for all, or a folder or quoted pattern with one for each.", "Input")]
Tissue = Annotated[bool, _option("Find the tissue or specimen, and use it as the mask.", "Input", "--tissue")]
SeedFile = Annotated[Path | None, _option("A label image, Points CSV or GeoJSON, or a folder of them.", "Input")]
Background = Annotated[str | None, _option("A class, by name or number, that fractions leave out.", "Measuring")]
Regions = Annotated[
    Path | None, _option("Rows for each region of a GeoJSON, ROI or label file, or a folder.", "Measuring")
]
Weighted = Annotated[bool, _option("Add sizes weighted by probability.", "Measuring", "--weighted")]
Objects = Annotated[list[str] | None, _option("A class whose objects go into objects.csv. Repeat for more.", "Objects")]
Diameter = Annotated[float | None, _option("An object's size in the image's unit. Default: found.", "Objects")]
ObjectSize = Annotated[int | None, _option("Drop objects of fewer pixels. Default: only specks.", "Objects", min=1)]
Split = Annotated[bool, _option("Split touching objects (the default).", "Objects")]
Keep = Annotated[str | None, _option("Keep only these, as in 'size > 30 and solidity > 0.9'.", "Objects")]
Positive = Annotated[str | None, _option("The class that percent_positive counts.", "Objects")]
Thresholds = Annotated[str | None, _option("Densities of DAB for the H-score. Default: 0.2,0.4,0.6.", "Objects")]
Format = Annotated[
    str | None, _option("The labels' format, such as seg.nrrd. Default: what suits the input.", "Output")
]
ObjectLabels = Annotated[bool, _option("Write a label image of the objects.", "Output", "--object-labels")]
Outlines = Annotated[bool, _option("Write outlines as GeoJSON, for QuPath.", "Output", "--outlines")]
Probabilities = Annotated[bool, _option("Write the probability of each class.", "Output", "--probabilities")]
Workers = Annotated[int | None, _option("Start a local dask cluster of this many processes.", "Cluster", min=1)]
Scheduler = Annotated[str | None, _option("Join the dask cluster at this address.", "Cluster")]


def options_of(command: Callable[..., None], *left_out: str) -> list[inspect.Parameter]:
    """The parameters after the first, which is the method or model."""
    return [p for p in list(inspect.signature(command).parameters.values())[1:] if p.name not in left_out]


def taking(function: Any, parameters: list[inspect.Parameter]) -> Any:
    """`function`, which Typer will see as having these parameters."""
    function.__signature__ = inspect.Signature(parameters)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return function


def for_each_method(command: Callable[..., None]) -> type[TyperGroup]:
    """A group with `command` under each method's name. Methods load only once the group is entered."""

    class Methods(TyperGroup):
        def list_commands(self, ctx: object) -> list[str]:
            from ..methods.registry import methods

            return list(methods())

        def get_command(self, ctx: object, cmd_name: str) -> Any:
            from ..methods.registry import method_named

            try:
                return _with_settings(command, method_named(cmd_name))
            except ValueError as error:
                raise typer.BadParameter(str(error)) from error

    return Methods


def _with_settings(command: Callable[..., None], kind: "type[Method]") -> Any:
    from ..core.settings import settings_of
    from .output import plain_errors

    settings = settings_of(kind)

    def run(published: bool, **arguments: object) -> None:
        given = {setting: value for setting in settings if (value := arguments.pop(setting.name)) is not None}
        values = {s.name: s.parsed(value) if isinstance(value, str) else value for s, value in given.items()}
        with plain_errors():
            command(kind.published(**values) if published else kind(**values), **arguments)

    published = Annotated[bool, _option("Start from the paper's values.", "Settings", "--published")]
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        *options_of(command),
        inspect.Parameter("published", keyword, default=False, annotation=published),
        *(inspect.Parameter(s.name, keyword, default=None, annotation=_annotation(s)) for s in settings),
    ]
    single = typer.Typer(add_completion=False)
    single.command(kind.slug, help=kind.summary)(taking(run, parameters))
    return typer.main.get_command(single)


def _annotation(setting: "Setting") -> object:
    panel, default = "Settings" if setting.basic else "More settings", setting.default
    if setting.kind == "boolean":
        return Annotated[bool | None, _option(f"{setting.help} Default: {'on' if default else 'off'}.", panel)]
    help = f"{setting.help} Takes {setting.allowed}. Default: {'auto' if default is None else default}."
    return Annotated[str | None, _option(help, panel, metavar="VALUE")]
