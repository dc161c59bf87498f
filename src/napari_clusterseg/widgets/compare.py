"""The gallery as a widget of its own."""

from napari.components import ViewerModel

from ..methods.incomplete_kmeans import IncompleteKMeans
from .demo import open_workspace
from .panels.frame import SessionPanel
from .panels.gallery import GalleryPanel


class CompareWidget(SessionPanel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, IncompleteKMeans(), lambda session: session.gallery.worker)
        self.gallery = GalleryPanel(self, self.runner, lambda: open_workspace(self.viewer))
        self.run_button, self.count, self.truth = self.gallery.run_button, self.gallery.count, self.gallery.truth
        self.fill(self.gallery.laid_out(wide=False))
