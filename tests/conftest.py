import os

import pytest

from napari_clusterseg.cli.demo import has_screen
from napari_clusterseg.methods.registry import methods
from napari_clusterseg.tiling import grid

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


@pytest.fixture
def viewer():
    from napari.components import ViewerModel

    return ViewerModel()


@pytest.fixture
def settle(qtbot):
    """Wait until a widget has nothing running or about to."""

    def wait(widget):
        runners = [widget.runner, *([widget.measuring.runner] if hasattr(widget, "measuring") else [])]
        for _ in range(2):
            qtbot.wait(120)
            qtbot.waitUntil(lambda: not any(runner.busy for runner in runners), timeout=180_000)
        return widget.runner.status.text()

    return wait


@pytest.fixture
def press(settle):
    def click(widget):
        widget.run_button.native.click()
        return settle(widget)

    return click


@pytest.fixture
def open_widget(viewer, qtbot):
    from napari_clusterseg.widgets.methods import WIDGETS

    def make(kind="IncompleteKMeans"):
        widget = WIDGETS[f"{kind}Widget"](viewer) if isinstance(kind, str) else kind(viewer)
        qtbot.addWidget(widget.native)
        widget.native.show()
        return widget

    return make
