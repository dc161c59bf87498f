"""A widget for each method, under the method's name with "Widget" added. The manifest refers to these."""

from ..methods.registry import methods
from .panels.workspace import MethodWidget

WIDGETS = {
    f"{kind.__name__}Widget": type(f"{kind.__name__}Widget", (MethodWidget,), {"kind": kind, "__module__": __name__})
    for kind in methods().values()
}
globals().update(WIDGETS)
