"""The settings of a method as plain descriptions, for the form, the command line and the reference."""

import inspect
import textwrap
from dataclasses import dataclass

from .frozen import Frozen


@dataclass(frozen=True)
class Setting:
    name: str
    title: str
    help: str
    kind: str  # integer, number, boolean, string or array
    default: object
    optional: bool  # whether None, shown as "auto", is allowed
    choices: tuple[str, ...]
    least: float | None
    takes_least: bool  # or only what is above it
    most: float | None
    unit: str
    basic: bool

    @property
    def allowed(self) -> str:
        values = {"boolean": "on, off", "array": "numbers, with commas", "string": ", ".join(self.choices) or "a name"}
        if self.kind in values:
            return values[self.kind]
        span = "{:.12g} to {:.12g} {}" if self.takes_least else "above {:.12g}, up to {:.12g} {}"
        return span.format(self.least, self.most, self.unit).strip()

    def parsed(self, text: str) -> object:
        """Typed text as a value for the method to validate."""
        if self.optional and text.strip().lower() in ("auto", ""):
            return None
        return text.replace(",", " ").split() if self.kind == "array" else text


def settings_of(kind: type[Frozen]) -> list[Setting]:
    """The count first, then the other basic settings, then the rest."""
    found = []
    for name, schema in kind.model_json_schema()["properties"].items():
        form = schema.get("anyOf", [schema])[0]
        bounds = form.get("minimum", form.get("exclusiveMinimum")), "exclusiveMinimum" not in form, form.get("maximum")
        described = (schema["title"], schema["description"], form["type"], schema["default"], "anyOf" in schema)
        found.append(Setting(name, *described, tuple(form.get("enum", ())), *bounds, schema["unit"], schema["basic"]))
    return sorted(found, key=lambda setting: (setting.name != "n_classes", not setting.basic))


def documented(kind: type[Frozen]) -> tuple[str, inspect.Signature]:
    """A numpydoc docstring and a signature that list a method's settings, for `help` and for editors."""
    lines, parameters = [inspect.cleandoc(kind.__doc__ or ""), "", "Parameters", "----------"], []
    for name, field in sorted(kind.model_fields.items(), key=lambda pair: pair[0] != "n_classes"):
        lines += [
            f"{name} : default {field.default!r}",
            textwrap.indent(textwrap.fill(field.description or ""), "    "),
        ]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default))
    example = f">>> result = cs.segment(data.coins(), cs.{kind.__name__}(n_classes=2))"
    lines += ["", "Examples", "--------", ">>> from skimage import data", example, ">>> result.n_classes", "2"]
    return "\n".join(lines), inspect.Signature(parameters)
