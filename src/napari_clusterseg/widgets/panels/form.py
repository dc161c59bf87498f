"""A method's settings as a form, made from their descriptions."""

from collections.abc import Callable
from functools import partial

from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox, LineEdit, Slider
from magicgui.widgets.bases import ValueWidget

from ...core.settings import Setting, settings_of
from ...methods.base import Method
from ..controller import steps
from ..controller.gallery import DIFFERENCES
from .frame import SessionPanel
from .parts import column, fields, folded, labelled, present, row

_SLIDER_END = 16


def _auto_value(setting: Setting) -> float:
    """One step below the least value, where a spin box reads "auto"."""
    return (setting.least or 0) - (1 if setting.kind == "integer" else 0.01)


def control_for(setting: Setting) -> ValueWidget:
    common = {"name": setting.name, "label": setting.title, "tooltip": f"<p>{setting.help}</p>"}
    if setting.kind == "boolean":
        return CheckBox(text=setting.title, name=setting.name, tooltip=common["tooltip"])
    if setting.choices:
        words = DIFFERENCES if setting.name == "differ_by" else {}
        return ComboBox(choices=[(words.get(choice, choice), choice) for choice in setting.choices], **common)
    if setting.kind in ("array", "string"):
        control = LineEdit(**common)
        control.native.setPlaceholderText("auto" * setting.optional)
        return control
    least, most = _auto_value(setting) if setting.optional else setting.least, setting.most or 1e9
    # magicgui's integer box can show neither "auto" nor a unit, so whole numbers are those without decimals.
    control = FloatSpinBox(value=least, min=least, max=most, step=1 if setting.kind == "integer" else 0.1, **common)
    control.native.setDecimals(0 if setting.kind == "integer" else 2)
    control.native.setSpecialValueText("auto" * setting.optional)
    control.native.setSuffix(f" {setting.unit}".rstrip())
    control.native.setKeyboardTracking(False)
    return control


def value_of(control: ValueWidget, setting: Setting) -> object:
    if isinstance(control, LineEdit):
        return setting.parsed(control.value)
    if isinstance(control, FloatSpinBox) and setting.optional and control.value <= control.min:
        return None
    return control.value


class SettingsForm:
    """The settings of one kind of method. `basic` and `more` go into a layout."""

    def __init__(self, panel: SessionPanel, kind: type[Method], may_use: Callable[[Method], bool]) -> None:
        self._panel, self._workspace, self._may_use = panel, panel.workspace, may_use
        self._settings, self._shown = settings_of(kind), dict[str, object]()
        self.controls = {setting.name: control_for(setting) for setting in self._settings}
        count = self.controls["n_classes"]
        self.slider = Slider(min=1, max=_SLIDER_END, readout=False, tooltip=count.tooltip)
        count.max_width = 100
        self._basic = fields(*(self.controls[s.name] for s in self._settings[1:] if s.basic))
        self._more = fields(*(self.controls[s.name] for s in self._settings if not s.basic))
        presets = row(
            panel.button("Defaults", "The settings that suit most real images.", lambda: self.show(kind())),
            panel.button("As published", "The algorithm and values of the paper.", lambda: self.show(kind.published())),
        )
        self.basic = column(labelled(count.label, self.slider, count), self._basic)
        self.more = folded("More settings", self._more, presets)
        self.slider.changed.connect(lambda value: setattr(count, "value", value))
        for setting in self._settings:
            self.controls[setting.name].changed.connect(partial(self._changed, setting))

    def method(self) -> Method:
        return self._workspace.project.method

    def show(self, method: Method) -> None:
        if self._may_use(method):
            steps.set_method(self._workspace, method)
        else:
            self._shown.clear()
        self.refresh()

    def refresh(self) -> None:
        project, outcome = self._workspace.project, self._workspace.outcome
        for setting in self._settings:
            value, control = getattr(project.method, setting.name), self.controls[setting.name]
            if setting.name not in self._shown or self._shown[setting.name] != value:
                self._shown[setting.name] = value
                if isinstance(control, LineEdit):
                    value = ", ".join(f"{part:g}" for part in value) if isinstance(value, tuple) else value or ""
                present(control, _auto_value(setting) if value is None else value)
        # The slider stands at the count that was found. With seeds it can only ask for more classes than they have.
        count = min(255, project.method.n_classes or (outcome.result.n_classes if outcome else 1))
        with self.slider.changed.blocked():
            self.slider.min = max(1, len(set().union(*project.seed_counts()))) if project.is_seeded else 1
            self.slider.max, self.slider.value = max(self.slider.max, min(255, count + 8)), max(count, self.slider.min)
        for part in (self.basic, self.more.content()):
            part.setEnabled(project.is_seeded or not project.applied)

    def _changed(self, setting: Setting, _: object) -> None:
        with self._panel.runner.worker.reporting():
            method = self.method().replace(**{setting.name: value_of(self.controls[setting.name], setting)})
            self._shown[setting.name] = getattr(method, setting.name)  # what is being typed stays as it is
            self.show(method)
