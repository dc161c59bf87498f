import pytest
from napari.components import ViewerModel

from napari_clusterseg.widgets import methods


@pytest.fixture
def viewer():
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
    def make(kind="IncompleteKMeans"):
        widget = getattr(methods, f"{kind}Widget")(viewer) if isinstance(kind, str) else kind(viewer)
        qtbot.addWidget(widget.native)
        widget.native.show()
        return widget

    return make
