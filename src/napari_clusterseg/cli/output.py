"""What the commands show: progress, reports and errors. Users' text is never read as markup."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.progress import Progress

from ..core.files import printable
from ..core.frozen import explain
from ..core.job import Job

if TYPE_CHECKING:
    from ..batch.report import Report


def _say(text: str, err: bool = False) -> None:
    typer.echo(printable(text), err=err)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, MemoryError) as error:
        _say(f"Error: {explain(error)}", err=True)
        raise typer.Exit(1) from error


@contextmanager
def progress_bar() -> Iterator[Job]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Starting", total=1)
        job = Job(lambda step, fraction: progress.update(bar, description=step, completed=fraction))
        try:
            yield job
        except KeyboardInterrupt:
            typer.echo("Stopped. What was finished is kept for the same command to go on from.", err=True)
            raise
        finally:
            job.cancel()  # so that Ctrl+C also stops the other threads


def conclude(report: "Report", summary: str) -> None:
    for note in report.notes:
        _say(note)
    for failure in report.failures:
        _say(f"Failed: {failure}", err=True)
    _say(summary)
    if report.failed:
        raise typer.Exit(1)
