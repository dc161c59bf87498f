"""The pretrained network that the workspace needs, which is fetched only once the user has agreed."""

from pathlib import Path

from psygnal import Signal

from ...core.job import Job
from ...features.pretrained import weights
from .worker import Worker
from .workspace import Workspace


class Network:
    """`question` is empty unless weights are missing. `download` is what agreeing would fetch, where that is known."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.worker = workspace, Worker()
        self.name, self.question = "", ""
        self.download: weights.Download | None = None
        workspace.changed.connect(self._follow)

    def _follow(self) -> None:
        project = self._workspace.project
        methods = [project.start.method] if project.start else []
        methods += [project.method] if project.is_seeded or not project.applied else []
        name = next((method.network for method in reversed(methods) if method.differ_by == "appearance"), "")
        if name != self.name:
            self.name = name
            self._ask(None)
            self.worker.cancel()
            self.worker.say("")
            if name:
                self.worker.start(lambda _: weights.weights_file(name), self._looked)

    def _looked(self, found: Path | None) -> None:
        if found is None and self.name == weights.DEFAULT_NETWORK:
            self.look_up()
        elif found is None:  # the name may come from a file, and to ask for its size is to go online
            self.question = f"The network {self.name} is not on this machine. Look up its size on Hugging Face?"
            self.changed.emit()

    def _ask(self, download: weights.Download | None) -> None:
        self.download, self.question = download, download.question if download else ""
        self.changed.emit()

    def look_up(self) -> None:
        name = self.name
        self.worker.start(lambda _: weights.needed_download(name), self._ask)

    def install(self, folder: str | None = None) -> None:
        """Download the weights, or copy them from a folder, and then run what was waiting for them."""
        name = self.name

        def work(job: Job) -> None:
            weights.install_network(name, folder, job)

        self.worker.say("")
        self.worker.start(work, self._installed)

    def _installed(self, _: None) -> None:
        self._ask(None)
        self._workspace.rerun()
