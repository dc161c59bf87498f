import os
import uuid
from pathlib import Path

import numpy as np
import pytest

from napari_clusterseg.cli.demo import has_screen
from napari_clusterseg.methods.registry import methods
from napari_clusterseg.project import recovery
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
def rng():
    return np.random.default_rng(0)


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


@pytest.fixture(autouse=True)
def unsaved_work(tmp_path_factory, monkeypatch):
    """The folder of copies against a crash, in place of the user's."""
    folder = tmp_path_factory.getbasetemp() / "unsaved" / uuid.uuid4().hex
    monkeypatch.setattr(recovery, "recovery_folder", lambda: folder)
    return folder


@pytest.fixture
def settle(qtbot):
    """Wait until a widget has nothing running or about to, and give its message."""

    def wait(widget):
        qtbot.wait(1)  # for Qt's queued signals
        if hasattr(widget, "session"):
            widget.session.wait()
        return widget.runner.worker.wait()

    return wait


@pytest.fixture
def press(settle):
    def click(widget):
        widget.run_button.native.click()
        return settle(widget)

    return click


@pytest.fixture
def open_widget(viewer, qtbot):
    from napari_clusterseg.widgets.batch import BatchWidget
    from napari_clusterseg.widgets.methods import WIDGETS

    def make(kind="IncompleteKMeans", viewer=viewer):
        kind = WIDGETS[f"{kind}Widget"] if isinstance(kind, str) else kind
        widget = kind() if kind is BatchWidget else kind(viewer)
        qtbot.addWidget(widget.native)
        widget.native.show()
        return widget

    return make


@pytest.fixture
def plugin(npe2pm):
    """napari's fixtures hide installed plugins, so the manifests are registered as at start-up."""
    from npe2 import PluginManifest

    if "napari" not in npe2pm:
        npe2pm.register(PluginManifest.from_distribution("napari"))
    if "napari-clusterseg" not in npe2pm:
        npe2pm.register(PluginManifest.from_file(Path(__file__).parents[1] / "napari.yaml"))
