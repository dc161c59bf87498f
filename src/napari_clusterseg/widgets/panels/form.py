"""A method's settings as a form, made from their descriptions."""

from collections.abc import Callable
from functools import cached_property, partial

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
        self._panel, self._workspace, self._kind, self._may_use = panel, panel.workspace, kind, may_use
        self._settings, self._shown = {setting.name: setting for setting in settings_of(kind)}, dict[str, object]()
        self._controls: dict[str, ValueWidget] = {}
        count, *others = self._add_controls(basic=True)
        self.slider = Slider(min=1, max=_SLIDER_END, readout=False, tooltip=count.tooltip)
        self.slider.changed.connect(lambda value: setattr(count, "value", value))
        count.max_width, self._basic = 100, fields(*others)
        self.basic, self.more = column(labelled(count.label, self.slider, count), self._basic), column()

    @cached_property
    def controls(self) -> dict[str, ValueWidget]:
        """By setting. Asking for them fills `more`."""
        kind, button = self._kind, self._panel.button
        self._more = fields(*self._add_controls(basic=False))
        presets = row(
            button("Defaults", "The settings that suit most real images.", lambda: self.show(kind())),
            button("As published", "The algorithm and the values of the paper.", lambda: self.show(kind.published())),
        )
        self.more.layout().addWidget(folded("More settings", self._more, presets))
        self.refresh()
        return self._controls

    def _add_controls(self, basic: bool) -> list[ValueWidget]:
        made = {name: control_for(setting) for name, setting in self._settings.items() if setting.basic == basic}
        for name, control in made.items():
            control.changed.connect(partial(self._changed, self._settings[name]))
        self._controls |= made
        return list(made.values())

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
        if type(project.method) is not self._kind:
            return
        for name, control in self._controls.items():
            if (value := getattr(project.method, name)) != self._shown.get(name) or name not in self._shown:
                self._shown[name] = value
                if isinstance(control, LineEdit):
                    value = ", ".join(f"{part:g}" for part in value) if isinstance(value, tuple) else value or ""
                present(control, _auto_value(self._settings[name]) if value is None else value)
        # The slider stands at the count that was found. With seeds it can only ask for more classes than they have.
        count = min(255, project.method.n_classes or (outcome.result.n_classes if outcome else 1))
        with self.slider.changed.blocked():
            self.slider.min = max(1, len(set().union(*project.seed_counts()))) if project.is_seeded else 1
            self.slider.max, self.slider.value = max(self.slider.max, min(255, count + 8)), max(count, self.slider.min)
        for part in (self.basic, self.more):
            part.setEnabled(project.is_seeded or not project.applied)

    def _changed(self, setting: Setting, _: object) -> None:
        with self._panel.runner.worker.reporting():
            method = self.method().replace(**{setting.name: value_of(self._controls[setting.name], setting)})
            self._shown[setting.name] = getattr(method, setting.name)  # what is being typed stays as it is
            self.show(method)
