"""The choice of further layers."""

from functools import partial

from magicgui.widgets import CheckBox

from ...methods.registry import methods
from ..controller.outcomes import further_layers
from .frame import SessionPanel
from .parts import folded, present


class ExtrasPanel:
    def __init__(self, panel: SessionPanel) -> None:
        self._workspace = panel.workspace
        names = dict.fromkeys(name for kind in methods().values() for name in further_layers(kind))
        self.boxes = {name: CheckBox(text=name.capitalize(), tooltip=f"Show the {name} as a layer.") for name in names}
        for name, box in self.boxes.items():
            box.changed.connect(partial(self._workspace.show_extra, name))
        self.native = folded("More layers", *self.boxes.values())
        panel.follow([self._workspace.changed], self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        offered = further_layers(type(self._workspace.project.method))
        for name, box in self.boxes.items():
            present(box, name in self._workspace.extras)
            box.native.setVisible(name in offered)
        self.native.setEnabled(not self._workspace.is_large)
