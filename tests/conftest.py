import os

import pytest

from napari_clusterseg.cli.demo import has_screen
from napari_clusterseg.core import grid
from napari_clusterseg.methods.registry import methods

if not has_screen():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture(params=list(methods()))
def kind(request):
    """Each method's class."""
    return methods()[request.param]


@pytest.fixture(params=["meanshift-ward", "adaptive-meanshift", "spectral-affinity"])
def regional(request):
    return methods()[request.param]


@pytest.fixture
def small_blocks(monkeypatch):
    """Blocks of 64 × 64 or 16³, so that a small image has seams."""
    monkeypatch.setattr(grid, "BLOCK_PIXELS", 2**12)


@pytest.fixture
def clusterseg(tmp_path, monkeypatch):
    """Run the command line in a scratch folder, and expect an exit status."""
    from typer.testing import CliRunner

    from napari_clusterseg.cli.main import app

    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        outcome = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome.output

    return run
