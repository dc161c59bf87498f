"""Ask before a network is downloaded."""

from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QFileDialog

from ...features.pretrained.weights import DEFAULT_NETWORK, Download, install_network, needed_download, weights_file
from .frame import SessionPanel
from .parts import Notice


class NetworkNotice(Notice):
    """It shows while the method, or the model in force, needs a network that is not here."""

    def __init__(self, panel: SessionPanel) -> None:
        self._workspace, self._errands = panel.workspace, panel.session.errands
        self._name = ""
        self._download: Download | None = None  # what the user has been told of
        self.agree = panel.button("Download", "Ask Hugging Face for the network.", self._agreed)
        self.choose = panel.button("Use a folder…", "Take its model.safetensors from a folder.", self._ask_for_folder)
        super().__init__(self.agree, self.choose)

    def refresh(self) -> None:
        project = self._workspace.project
        methods = [project.method, *([project.start.method] if project.start else [])]
        try:
            wanted = (method.network for method in methods if method.differ_by == "appearance")
            self._name = next((name for name in wanted if not weights_file(name)), "")
            text = self._question()
        except ValueError as error:  # the extra is missing
            self._name, text = "", str(error)
        for button in (self.agree, self.choose):
            button.setVisible(bool(self._name))
        self.agree.setText("Download" if self._download else "Look it up")
        self.say(text)

    def _question(self) -> str:
        if self._name == DEFAULT_NETWORK:
            self._download = needed_download(self._name)
        if self._download and self._download.name == self._name:
            return self._download.question
        self._download = None
        return self._name and f"The network {self._name} is not on this machine."

    def _agreed(self) -> None:
        name = self._name
        if self._download:
            self.install()
        else:
            self._errands.start(lambda _: needed_download(name), self._looked_up)

    def _looked_up(self, download: Download | None) -> None:
        self._download = download
        self.refresh()

    def _ask_for_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The folder with model.safetensors"):
            self.install(Path(folder))

    def install(self, folder: Path | None = None) -> None:
        self._errands.start(partial(install_network, self._name, folder), self._installed)

    def _installed(self, _: Path) -> None:
        self.refresh()
        workspace, takes_seeds = self._workspace, self._workspace.project.method.takes_seeds
        workspace.worker.say("The network is ready.")
        if workspace.key and not workspace.is_large and (workspace.project.is_seeded or not takes_seeds):
            workspace.segment()
