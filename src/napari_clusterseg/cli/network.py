"""The command that installs a pretrained network."""

from pathlib import Path
from typing import Annotated

import typer


def network(
    name: Annotated[str | None, typer.Argument(help="Its name and tag in timm.", show_default=False)] = None,
    folder: Annotated[Path | None, typer.Option(help="Take its model.safetensors from here instead.")] = None,
) -> None:
    """Download the network that --differ-by appearance needs."""
    from ..features.pretrained.weights import DEFAULT_NETWORK, install_network
    from .output import plain_errors, progress_bar

    with plain_errors(), progress_bar() as job:
        path = install_network(name or DEFAULT_NETWORK, folder, job)
    typer.echo(f"The weights are in {path.parent}.")
