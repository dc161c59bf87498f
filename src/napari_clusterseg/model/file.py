"""A model as JSON."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from .. import __version__
from ..core.frozen import explain
from ..methods.registry import method_named
from .migration import from_format_1

Built = TypeVar("Built")
FORMAT, FORMAT_VERSION = "napari-clusterseg model", 3
MAX_MODEL_BYTES = 16 * 2**20


def dumped(slug: str, fields: dict[str, Any]) -> str:
    """A line for each field, so that a person can find the settings and the classes."""
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "package_version": __version__}
    fields = header | fields | {"method": {"name": slug, **fields["method"]}}
    lines = (f" {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def parsed(text: str | bytes, what: str, build: Callable[..., Built]) -> Built:
    """`build` of the fields of a file in any released format. Errors call it `what`."""
    try:
        fields = json.loads(text)
        if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
            raise ValueError("it is some other JSON file")
        version, written_by = fields.pop("format_version"), fields.pop("package_version")
        if version <= FORMAT_VERSION:
            fields = from_format_1(fields) if version == 1 else fields
            settings = fields.pop("method")
            return build(method=method_named(settings.pop("name"))(**settings), **fields)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{what} is damaged, or not a model: {explain(error)}") from error
    raise ValueError(
        f"{what} was saved by a newer napari-clusterseg ({written_by}, format {version}). Upgrade to open it."
    )
