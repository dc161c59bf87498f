"""The choice of image, and how it is read: its axes, mask and further channels."""

from collections.abc import Callable

from magicgui.widgets import LineEdit, Select
from napari.layers import Labels, Layer, Shapes
from qtpy.QtWidgets import QAbstractItemView

from ..layers import inputs
from ..layers.images import OURS
from ..layers.strokes import STROKES
from .frame import SessionPanel
from .parts import Choice, Notice, column, fields, folded, labelled, plain_label, present, row

_AXIS_WORDS = {"t": "frames", "z": "planes", "y": "rows", "x": "columns", "c": "channels"}


def ticked_list(label: str, tooltip: str, choices: Callable[[object], object]) -> Select:
    """A list in which a plain click chooses an entry, or drops it again."""
    made = Select(choices=choices, label=label, tooltip=f"<p>{tooltip}</p>")
    made.native.setSelectionMode(QAbstractItemView.SelectionMode.MultiSelection)
    made.max_height = 84
    return made


class SourcePanel:
    def __init__(self, panel: SessionPanel) -> None:
        self._panel, self._workspace, self._images = panel, panel.workspace, panel.session.images
        images, session = self._images, panel.session
        self.image = Choice("Image", "The image to segment. Selecting an image layer chooses it.", images.go_to, False)
        self.axes = LineEdit(tooltip="A letter for each axis: t time, z depth, y rows, x columns, c channels.")
        self.mask = Choice(
            "Mask",
            "Segment only inside these shapes, or where this layer is not 0.",
            lambda mask: images.change(mask=mask),
        )
        self.channels = ticked_list("Channels", "Other layers to cluster together with the image.", self._other_images)
        self.names = LineEdit(label="Names", tooltip="The names of the image's channels, with commas between them.")
        self.names.native.editingFinished.connect(lambda: images.change(channel_names=self.names.value))
        self.reading = plain_label()
        self._arrows = [
            panel.button("◄", "The image before.", lambda: images.step(-1)),
            panel.button("►", "The next image. It shows what the seeds so far make of it.", lambda: images.step(1)),
        ]
        self._suggestion = Notice(panel.button("Use it", "Set the resolution.", lambda: inputs.use_suggestion(session)))
        self._more = fields(self.mask, self.channels, self.names)
        self.axes.max_width = 60
        axes_row = labelled("Axes", self.axes, self.reading)
        axes_row.layout().setStretch(2, 9)
        self.basic = column(labelled("Image", self.image, *self._arrows), axes_row, self._suggestion)
        shortcuts = row(
            panel.button(
                "Find tissue", "Mask the tissue on glass, or a specimen in air.", lambda: inputs.mask_tissue(session)
            ),
            panel.button(
                "Use contrast limits",
                "Cluster only within the range of values that the layer shows, such as a CT window.",
                lambda: inputs.use_contrast_limits(session),
            ),
        )
        self.more = folded("Mask and channels", self._more, shortcuts)
        self.axes.changed.connect(lambda text: images.change(axes=text.strip().lower()))
        self.channels.changed.connect(self._channels_chosen)
        panel.follow([images.changed], self.refresh)
        panel.follow([self._workspace.stepped], self._suggest)
        panel.follow_layers(self.refresh)
        self.refresh()

    @property
    def layer(self) -> Layer:
        return self._images.current and self._images.current.layer

    def _other_images(self, _: object = None) -> list[tuple[str, object]]:
        others = (layer for layer in self._images.choices if self.layer is not None and layer is not self.layer)
        return [(layer.name, layer) for layer in others if layer.ndim == self.layer.ndim]

    def _may_mask(self, layer: Layer) -> bool:
        """An image may, since that is what a mask's file opens as."""
        is_other_image = layer in self._images.choices and layer is not self.layer and not layer.rgb
        return is_other_image or isinstance(layer, Labels | Shapes)

    def _channels_chosen(self, chosen: list) -> None:
        self._images.change(channels=sorted(chosen, key=self._panel.viewer.layers.index))

    def refresh(self) -> None:
        entry, choices = self._images.current, self._images.choices
        self.image.present([(layer.name, layer) for layer in choices], self.layer)
        masks = (layer for layer in reversed(self._panel.viewer.layers) if self._may_mask(layer))
        pairs = [(layer.name, layer) for layer in masks if layer.metadata.get(OURS) != STROKES]
        self.mask.present(pairs, entry and entry.mask)
        with self.channels.changed.blocked():
            self.channels.reset_choices()
            self.channels.value = [layer for layer in entry.channels if layer in self.channels.choices] if entry else []
        self.channels.visible = bool(self.channels.choices)
        if self.axes.value.strip().lower() != (axes := entry.axes if entry else ""):
            present(self.axes, axes)
        self.names.visible = bool(entry and "c" in entry.axes and not entry.layer.rgb)
        if entry and not self.names.native.hasFocus():
            present(self.names, entry.channel_names)
            known = self._workspace.source.image.channel_names if self._workspace.key else ()
            self.names.native.setPlaceholderText(", ".join(known) or "DAPI, CD8, …")
        for arrow in self._arrows:
            arrow.setVisible(len(choices) > 1)
        self.reading.setText(self._reading())
        self._suggest()

    def _reading(self) -> str:
        if self._workspace.key is None:
            return self._workspace.problem
        image, others = self._workspace.source.image, self._workspace.source.channels
        lengths = zip(image.axes, image.shape, strict=True)
        parts = ["colour" if axis == "c" and image.colour else f"{n} {_AXIS_WORDS[axis]}" for axis, n in lengths]
        return " × ".join([*parts, *([f"{len(others) + 1} layers"] if others else [])])

    def _suggest(self) -> None:
        self._suggestion.say(inputs.suggestion(self._workspace))
