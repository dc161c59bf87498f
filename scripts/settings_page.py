"""Write docs/settings.md from the methods' own descriptions."""

from pathlib import Path

from napari_clusterseg.core.settings import settings_of
from napari_clusterseg.methods.base import Method
from napari_clusterseg.methods.registry import methods

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
INTRODUCTION = """# Settings

<!-- Written by scripts/settings_page.py. -->

The defaults suit most images. If a result is not what you mean, try `n_classes` and `differ_by` first.

- **In napari**, most settings are under **More settings**, by the name in brackets.
- **In Python**, a setting is a keyword, and the tables give values as you type them there. Auto, where a setting has
  it, is `"auto"` for a choice of words, and `None` for a number or a list.
- **On the command line**, `n_classes=3` is `--n-classes 3`, `balance=False` is `--no-balance`, `None` is `auto`, and a
  list is typed with commas, as in `--value-range 0,400`.
"""


def typed(value):
    return f'`"{value}"`' if isinstance(value, str) else f"`{value}`"


def takes(setting):
    if setting.choices or setting.kind == "boolean":
        return ", ".join(map(typed, setting.choices or (True, False)))
    values = "a list of numbers" if setting.kind == "array" else setting.allowed
    return f"{values}, or `None` for auto" if setting.optional else values


def table(settings):
    rows = (f"| `{s.name}` ({s.title}) | {typed(s.default)} | {takes(s)} | {s.help} |\n" for s in settings)
    return "| Setting | Default | Takes | Meaning |\n| --- | --- | --- | --- |\n" + "".join(rows)


def page():
    common = settings_of(Method)
    parts = [INTRODUCTION, "## Every method\n", table(common)]
    for kind in methods().values():
        changed = kind.published().model_dump(exclude_defaults=True)
        published = ", ".join(f"`{name}={value!r}`".replace("'", '"') for name, value in changed.items())
        own = [setting for setting in settings_of(kind) if setting not in common]
        parts += [f"## {kind.__name__}\n", table(own), f"`{kind.__name__}.published()` sets {published}.\n"]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
