"""Nothing is downloaded until the user has agreed. The download itself is stood in for."""

import threading

import pytest

import napari_clusterseg as cs
from napari_clusterseg.features.pretrained import weights

from phantoms import S


@pytest.fixture
def fetched(monkeypatch):
    """The extra is installed, but no weights are. A download is noted, and goes on until it is cancelled."""
    asked, begun = [], threading.Event()

    def fetch(download, job):
        asked.append(download.name)
        begun.set()
        while True:
            job.report("Downloading", 0.5)

    monkeypatch.setattr(weights, "check_extra", lambda: None)
    monkeypatch.setattr(weights, "weights_file", lambda name: None)
    monkeypatch.setattr(weights, "_fetch", fetch)
    return asked, begun


def test_it_says_what_and_how_large_and_can_be_cancelled(viewer, open_widget, press, fetched):
    asked, begun = fetched
    viewer.add_image(S)
    widget = open_widget()
    widget.form.controls["differ_by"].value = "appearance"
    press(widget)
    question = widget.network.notice.label.text()
    assert weights.DEFAULT_NETWORK in question and "88 MB" in question and not asked and widget.view is None
    widget.network.download.click()
    assert begun.wait(60) and asked == [weights.DEFAULT_NETWORK]
    widget.session.network.worker.cancel(aloud=True)
    assert widget.network.notice.isVisible()
    widget.form.controls["differ_by"].value = "auto"
    assert not widget.network.notice.isVisible()


def test_another_network_is_not_even_looked_up_unasked(viewer, open_widget, press, fetched, monkeypatch):
    monkeypatch.delattr(weights, "needed_download")
    viewer.add_image(S)
    widget = open_widget()
    widget.form.show(cs.IncompleteKMeans(differ_by="appearance", network="resnet18.a1_in1k"))
    press(widget)
    assert "Look up" in widget.network.notice.label.text() and not widget.network.download.isVisible()
