"""The clean-up of the chosen class."""

from magicgui.widgets import FloatSpinBox

from ..controller import steps
from .frame import SessionPanel
from .parts import fields, folded, plain_label, present

_CONTROLS = {
    "min_size": ("Smallest piece", "Smaller pieces go to the class around them."),
    "fill_holes": ("Fill holes", "Holes up to this size are filled."),
    "keep_largest": ("Keep largest", "Only so many of the class's pieces stay, in each frame."),
}


class CleanupPanel:
    def __init__(self, panel: SessionPanel) -> None:
        self._panel, self._workspace, self._title = panel, panel.workspace, plain_label()
        self.controls = {
            name: FloatSpinBox(min=0, max=1e12, step=1 if name == "keep_largest" else 10, label=label, tooltip=tooltip)
            for name, (label, tooltip) in _CONTROLS.items()
        }
        for control in self.controls.values():
            control.native.setSpecialValueText("off")
            control.native.setKeyboardTracking(False)
            control.changed.connect(self._changed)
        self.controls["keep_largest"].native.setDecimals(0)
        self._fields = fields(*self.controls.values())
        self.native = folded("Clean up", self._title, self._fields)
        panel.follow([self._workspace.changed], self._refresh)
        self._refresh()

    def _changed(self) -> None:
        min_size, fill_holes, keep_largest = (control.value for control in self.controls.values())
        workspace = self._workspace
        self._panel.attempt(
            steps.clean_up, workspace, workspace.chosen, min_size, fill_holes, int(keep_largest) or None
        )

    def _refresh(self) -> None:
        workspace, project = self._workspace, self._workspace.project
        name = project.names.get(workspace.chosen) if workspace.key else None
        self._title.setText(f"Of {name}, the class chosen in the list:" if name else "There are no classes yet.")
        self._fields.enabled = bool(name)
        if name:
            image = workspace.source.image
            rule = next((rule for rule in project.cleanup if rule.number == workspace.chosen), None)
            unit = (image.unit or "unit").replace("um", "µm") + "²³"[image.length("z") > 1] if image.spacing else "px"
            for setting, control in self.controls.items():
                present(control, getattr(rule, setting, 0) or 0)
                control.native.setSuffix("" if setting == "keep_largest" else f" {unit}")
