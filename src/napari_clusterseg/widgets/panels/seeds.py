"""Where seeds come from, where the next would help most, and what the model makes of the image without them."""

from magicgui.widgets import CheckBox
from napari.layers import Labels
from qtpy.QtWidgets import QFileDialog

from ...core.seeds import Seeds
from ..controller import exports, steps
from ..controller.outcomes import MODEL_ALONE
from ..layers.images import is_users
from .frame import SessionPanel
from .parts import Choice, fields, folded, present, row


class SeedPanel:
    def __init__(self, panel: SessionPanel) -> None:
        self._panel, self._session, self._workspace = panel, panel.session, panel.workspace
        session, workspace = self._session, self._workspace
        self.points = Choice("Seeds", "Points whose feature 'class' names their class.", session.seeds.use)
        self.scribbles = Choice("Scribbles", "Painted labels of your own that count as seeds too.", session.strokes.use)
        self.alone = CheckBox(
            text="Show the model alone",
            tooltip="<p>What a batch would make of this image: without what the seeds mend around themselves.</p>",
        )
        self._boxes = fields(self.points, self.scribbles)
        self.native = folded(
            "Seeds and edits",
            panel.button(
                "Go to the most useful next click",
                "Centre the view where a seed would help most.",
                session.go_to_next_click,
            ),
            self.alone,
            self._boxes,
            row(
                panel.button("New seeds", "Make a Points layer to click seeds in.", self.new_layer),
                panel.button("Load…", "Add seeds from a CSV file, or annotations from GeoJSON.", self._ask_and_load),
                panel.button("Save…", "Save this image's clicks and strokes as CSV.", self._ask_and_save),
            ),
            panel.button(
                "Clear hand edits",
                "Drop what was painted into this image's labels, and done to its objects.",
                lambda: steps.clear_edits(workspace),
            ),
        )
        self.alone.changed.connect(lambda wanted: workspace.show_extra(MODEL_ALONE, wanted))
        panel.follow([session.images.changed], self.refresh)
        panel.follow([workspace.changed], lambda: present(self.alone, MODEL_ALONE in workspace.extras))
        panel.follow_layers(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        layers, entry = list(reversed(self._session.viewer.layers)), self._session.images.current
        free = filter(self._session.seeds.is_free, layers)
        self.points.present([(layer.name, layer) for layer in free], entry and entry.points)
        painted = [(layer.name, layer) for layer in layers if is_users(layer, Labels)]
        self.scribbles.present(painted, entry and entry.scribbles)

    def choose(self, line: int) -> None:
        """Make the next click mark the class on this line of the list."""
        self._session.choose_class(self._workspace.project.classes[line].number)

    def new_layer(self) -> None:
        self._session.seeds.use(None)
        self._session.use_tool("click")

    def load(self, path: str) -> None:
        from ...io.seeds import read_seeds

        if not isinstance(seeds := read_seeds(path), Seeds):
            raise ValueError("Open an image of seeds as a Labels layer, and choose it under Scribbles.")
        self._session.seeds.add(seeds)

    def _ask_and_load(self) -> None:
        if path := QFileDialog.getOpenFileName(self.native, "Load seeds", "", "Seeds (*.csv *.tsv *.txt *.geojson)")[0]:
            self.load(path)

    def _ask_and_save(self) -> None:
        if path := QFileDialog.getSaveFileName(self.native, "Save seeds", "seeds.csv", "CSV (*.csv)")[0]:
            exports.save_seeds(self._workspace, path)
