"""Copies of unsaved work, which outlive a crash."""

import uuid
from pathlib import Path

from platformdirs import user_state_path

from .file import SUFFIX


def recovery_folder() -> Path:
    return user_state_path("napari-clusterseg") / "unsaved"


def new_recovery_path() -> Path:
    return recovery_folder() / f"{uuid.uuid4().hex}{SUFFIX}"


def recoverable() -> list[Path]:
    """The copies that nobody has saved or discarded, newest first."""
    return sorted(recovery_folder().glob(f"*{SUFFIX}"), key=lambda path: path.stat().st_mtime, reverse=True)
