"""Plots that say what each class is."""

from importlib import import_module
from typing import TYPE_CHECKING

from napari.utils.theme import get_theme

from ...core.job import Job
from ...model.model import Class
from ..controller.clusters import ClassSample, class_sample
from ..controller.outcomes import Outcome
from .frame import Runner, SessionPanel
from .parts import column, folded, plain_label
from .room import Room

if TYPE_CHECKING:
    from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg


class ClusterPanel:
    """Plots while it is unfolded."""

    def __init__(self, panel: SessionPanel) -> None:
        self._panel, self._workspace, self._worker = panel, panel.workspace, panel.session.plotting
        self._holder = column()
        self.canvas: FigureCanvasQTAgg | None = None
        self._room = Room(panel, "Clusters", self._holder)
        self._sampled: object = None
        self.sample: ClassSample | None = None
        self._drawn: tuple[object, ...] = ()
        hint = plain_label("The plots show what each class is made of.")
        self.native = folded("Clusters", hint, Runner(panel, self._worker), self._room.inline)
        self._room.open_with(self.native)
        self.native.toggled.connect(self._refresh_soon)
        panel.follow([self._workspace.changed], self._refresh_soon)
        panel.listener.listen([panel.viewer.events.theme], lambda _: self._refresh_soon())

    def _refresh_soon(self) -> None:
        if self.native.isExpanded():
            self._panel.session.agenda.add(self._refresh, 0.2)  # after the labels, which matter more

    def _refresh(self) -> None:
        outcome = self._workspace.outcome
        if outcome is None or outcome.labels is not self._sampled:
            self._sampled, self.sample = outcome and outcome.labels, None
            self._worker.say("" if outcome else "Press Segment first.")
            if outcome:
                self._worker.start(lambda job: _sample(outcome, job), self._take)
                self._holder.setEnabled(False)
                return
        self._draw()

    def _take(self, sample: ClassSample) -> None:
        self.sample = sample
        self._draw()

    def _draw(self) -> None:
        viewer, listed = self._panel.viewer, self._workspace.project.classes
        self._holder.setEnabled(True)
        if self.canvas is not None:
            self.canvas.setVisible(self.sample is not None)
        if self.sample is None or self._drawn == (self.sample, listed, viewer.theme):
            return
        import matplotlib
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
        from matplotlib.figure import Figure

        from . import plots

        if self.canvas is None:
            self.canvas = FigureCanvasQTAgg(Figure(layout="constrained"))
            self._holder.layout().addWidget(self.canvas)
        self._drawn, theme = (self.sample, listed, viewer.theme), get_theme(viewer.theme)
        ink, paper = theme.text.as_hex(), theme.background.as_hex()
        classes = {number: Class.numbered(number) for number in range(1, 256)} | {c.number: c for c in listed}
        with matplotlib.rc_context(plots.style(ink, paper)):
            self.canvas.figure.set_facecolor(paper)
            plots.draw(self.canvas.figure, self.sample, classes, ink)
            self.canvas.draw()


def _sample(outcome: Outcome, job: Job) -> ClassSample:
    import_module(f"{__package__}.plots")  # here, since matplotlib would stall the viewer for half a second
    return class_sample(outcome, job)
