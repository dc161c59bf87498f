"""The question before a network is downloaded, and the download's progress."""

from qtpy.QtWidgets import QFileDialog

from .frame import Runner, SessionPanel
from .parts import Notice, column


class NetworkPanel:
    def __init__(self, panel: SessionPanel) -> None:
        self._network = network = panel.session.network
        self.download = panel.button("Download", "Fetch the weights, and keep them for next time.", network.install)
        self._look_up = panel.button("Look up", "Ask how large it is. This downloads nothing.", network.look_up)
        from_folder = panel.button(
            "From folder…", "Take model.safetensors from a folder instead.", self._ask_for_folder
        )
        self.notice = Notice(self.download, self._look_up, from_folder)
        self.native = column(self.notice, Runner(panel, network.worker))
        panel.follow([network.changed], self._show)
        self._show()

    def _show(self) -> None:
        self.native.setVisible(bool(self._network.name))
        self.notice.say(self._network.question)
        self.download.setVisible(self._network.download is not None)
        self._look_up.setVisible(self._network.download is None)

    def _ask_for_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self.native, "The folder with model.safetensors"):
            self._network.install(folder)
