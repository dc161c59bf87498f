"""A method's settings as a form, made from their descriptions."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, Container, FloatSpinBox, LineEdit, Slider

from ..core.settings import Setting, settings_of
from ..methods.base import Method
from .panel import button, fields, folded, row

_WORDS = {("differ_by", "brightness"): "brightness or colour", ("differ_by", "thin"): "thin structures"}
_SLIDER_END = 16


def _auto_value(setting: Setting) -> float:
    """One step below the least value, where a spin box reads "auto"."""
    return (setting.least or 0) - (1 if setting.kind == "integer" else 0.01)


def control_for(setting: Setting) -> Any:
    common = {"name": setting.name, "label": setting.title, "tooltip": f"<p>{setting.help}</p>"}
    if setting.kind == "boolean":
        return CheckBox(text=setting.title, name=setting.name, tooltip=common["tooltip"])
    if setting.kind == "string":
        return ComboBox(choices=[(_WORDS.get((setting.name, c), c), c) for c in setting.choices], **common)
    if setting.kind == "array":
        control = LineEdit(**common)
        control.native.setPlaceholderText("auto")
        return control
    least = _auto_value(setting) if setting.optional else setting.least
    # magicgui's integer box can show neither "auto" nor a unit, so whole numbers are those without decimals.
    control = FloatSpinBox(
        value=least, min=least, max=setting.most, step=1 if setting.kind == "integer" else 0.1, **common
    )
    control.native.setDecimals(0 if setting.kind == "integer" else 2)
    control.native.setSpecialValueText("auto" * setting.optional)
    control.native.setSuffix(f" {setting.unit}".rstrip())
    control.native.setKeyboardTracking(False)
    return control


class SettingsForm:
    """`basic` and `more` go into a layout. `on_change` gets the name of the setting that changed."""

    def __init__(self, kind: type[Method], on_change: Callable[[str], None]) -> None:
        self._kind, self._on_change, self._quiet = kind, on_change, False
        self._settings = settings_of(kind)
        self.controls = {setting.name: control_for(setting) for setting in self._settings}
        count = self.controls["n_classes"]
        self.slider = Slider(min=1, max=_SLIDER_END, readout=False, tooltip=count.tooltip)
        count_row = Container(widgets=[self.slider, count], layout="horizontal", labels=False, label=count.label)
        count_row.margins, count.max_width = (0, 0, 0, 0), 100
        self._basic = fields(count_row, *(self.controls[s.name] for s in self._settings[1:] if s.basic))
        self._more = fields(*(self.controls[s.name] for s in self._settings if not s.basic))
        presets = row(
            button("Defaults", "The settings that suit most real images.", lambda: self.show(kind())),
            button("As published", "The algorithm and the values of the paper.", lambda: self.show(kind.published())),
        )
        self.basic, self.more = self._basic.native, folded("More settings", self._more, presets)
        self._set(kind())
        self.slider.changed.connect(self._slid)
        for name, control in self.controls.items():
            control.changed.connect(lambda _, name=name: self._changed(name))

    def method(self) -> Method:
        return self._kind(**{setting.name: self._value(setting) for setting in self._settings})

    def show(self, method: Method) -> None:
        self._set(method)
        self._on_change("")

    def show_count(self, count: int) -> None:
        """Move the slider to the count that was found, leaving the setting as it is."""
        with self.slider.changed.blocked():
            self.slider.max, self.slider.value = max(self.slider.max, min(255, count + 8)), min(count, 255)

    def _value(self, setting: Setting) -> Any:
        value = self.controls[setting.name].value
        if setting.kind in ("integer", "number") and setting.optional and value < (setting.least or 0):
            return None
        return setting.parsed(value) if setting.kind == "array" else value

    def _set(self, method: Method) -> None:
        self._quiet = True
        for setting in self._settings:
            value = getattr(method, setting.name)
            if setting.kind == "array":
                value = ", ".join(map(str, value or ()))
            self.controls[setting.name].value = _auto_value(setting) if value is None else value
        self._quiet = False

    def _slid(self, count: int) -> None:
        self.controls["n_classes"].value = count

    def _changed(self, name: str) -> None:
        if not self._quiet:
            self._on_change(name)
