"""Small parts that several panels use."""

from collections.abc import Callable, Iterable, Sequence

from magicgui.widgets import ComboBox, Container, Widget
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QColor, QIcon, QPainter, QPen, QPixmap
from qtpy.QtWidgets import (
    QAbstractSpinBox,
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSlider,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

_LABEL_WIDTH = 86  # so that separate groups of fields line up


def plain_label(text: str = "") -> QLabel:
    """A label that wraps, and never reads its text as markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setMinimumWidth(1)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def _boxed(kind: type[QBoxLayout], parts: Iterable[object]) -> QWidget:
    box = QWidget()
    layout = kind(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part in parts:
        layout.addWidget(getattr(part, "native", part))
    return box


def column(*parts: object) -> QWidget:
    return _boxed(QVBoxLayout, parts)


def row(*parts: object, stretch: int | None = None) -> QWidget:
    """`stretch` is the place of the part that takes the spare width."""
    box = _boxed(QHBoxLayout, parts)
    if stretch is not None:
        box.layout().setStretch(stretch, 1)
    return box


def labelled(text: str, *parts: object) -> QWidget:
    """Parts beside a label, in line with `fields`. The first takes the spare width."""
    label = QLabel(text)
    label.setMinimumWidth(_LABEL_WIDTH + 2)
    return tamed(row(label, *parts, stretch=1))


def fields(*widgets: Widget) -> Container:
    """magicgui widgets beside their labels, narrow enough for a dock."""
    container = Container(widgets=widgets)
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(4)
    for label in container.native.findChildren(QLabel):
        label.setMinimumWidth(max(label.minimumWidth(), _LABEL_WIDTH))
    tamed(container.native)
    return container


class _WheelGuard(QObject):
    """Scrolling past a control must not change it."""

    def eventFilter(self, watched: QWidget, event: QEvent) -> bool:
        if is_passing := event.type() == QEvent.Type.Wheel and not watched.hasFocus():
            event.ignore()  # so that it goes on to the scroll area
        return is_passing


def tamed(box: QWidget) -> QWidget:
    """Its controls ignore the wheel until they are clicked, and no long choice widens the dock."""
    guard = _WheelGuard(box)
    for control in (found for kind in (QAbstractSpinBox, QComboBox, QSlider) for found in box.findChildren(kind)):
        control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        control.installEventFilter(guard)
        if isinstance(control, QComboBox):
            control.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            control.setMinimumContentsLength(4)
    return box


def folded(title: str, *parts: object) -> QCollapsible:
    # The arrow is text, which follows the theme as superqt's icon does not.
    blank = swatch("transparent", side=1)
    section = QCollapsible(f"► {title}", expandedIcon=blank, collapsedIcon=blank)
    section.toggled.connect(lambda is_open: section.setText(f"{'▼' if is_open else '►'} {title}"))
    section.setDuration(0)
    for layout in (section.layout(), section.content().layout()):
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
    section.addWidget(column(*parts))
    return section


def button(text: str, tooltip: str, action: Callable[[], object], checkable: bool = False) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(f"<p>{tooltip}</p>")
    made.setCheckable(checkable)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # so that a click leaves the keys with the canvas
    made.clicked.connect(lambda: action())
    return made


def swatch(colour: str, side: int = 14, hollow: bool = False) -> QIcon:
    square = QPixmap(side, side)
    square.fill(QColor("transparent" if hollow else colour))
    if hollow:
        painter = QPainter(square)
        painter.setPen(QPen(QColor(colour), 5))
        painter.drawRect(square.rect())
        painter.end()
    icon = QIcon(square)
    icon.addPixmap(square, QIcon.Mode.Selected)  # untinted
    return icon


class Notice(QFrame):
    """A framed sentence with buttons, which shows only while there is something to say."""

    def __init__(self, *buttons: QPushButton) -> None:
        super().__init__()
        self.label = plain_label()
        self.setObjectName("notice")
        self.setStyleSheet("#notice { border: 1px solid #e69f00; border-radius: 3px; }")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(6, 3, 3, 3)
        layout.addWidget(self.label, 1)
        layout.addWidget(column(*buttons))
        self.hide()

    def say(self, text: str) -> None:
        self.label.setText(text)
        self.setVisible(bool(text))


class Choice(ComboBox):
    """A box that shows a state, and calls `on_choice` only when the user, or a script, changes it."""

    null_string = "(none)"

    def __init__(self, label: str, tooltip: str, on_choice: Callable[..., object], nullable: bool = True) -> None:
        self._pairs: Sequence[tuple[str, object]] = []
        # magicgui asks for the choices again whenever the layers change, and reports no change to None unless nullable.
        super().__init__(choices=lambda _: self._pairs, label=label, tooltip=f"<p>{tooltip}</p>", nullable=nullable)
        self.changed.connect(lambda value: on_choice(value))

    def reset_choices(self, *_: object) -> None:
        with self.changed.blocked():
            super().reset_choices()

    def present(self, pairs: Sequence[tuple[str, object]], value: object) -> None:
        with self.changed.blocked():
            if pairs != self._pairs:
                self._pairs = pairs
                self.native.clear()
                self.reset_choices()
            if self.choices:
                self.value = value if value in self.choices else self.choices[0]


def present(widget: Widget, value: object) -> None:
    """Show a value without reporting it as a change."""
    if widget.value != value:
        with widget.changed.blocked():
            widget.value = value
