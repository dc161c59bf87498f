"""Where a network's weights are kept, and how they get there. Only `install_network` downloads."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ...core.files import written_whole
from ...core.job import Job

DEFAULT_NETWORK = "vit_small_patch14_reg4_dinov2.lvd142m"
NAME_PATTERN = r"^[a-z0-9_]+\.[A-Za-z0-9_-]+$"  # timm's architecture and tag, and so never a path or another source
_DEFAULT_SIZE, _DEFAULT_SHA256 = 88_245_200, "dca70548ecd7b03ffba6172c4db403014511b5ee6073f9fca72ba9e6e602a25d"
_DEFAULT_REVISION = "c04b5193082a8d5b0c4856c7937384a48136c5de"
_FILE = "model.safetensors"
_PATIENCE = 30  # seconds without an answer

_is_asked_first = ContextVar("is_asked_first", default=False)


class Download(NamedTuple):
    name: str
    size: int  # in bytes
    sha256: str
    revision: str

    @property
    def question(self) -> str:
        return f"Download the network {self.name} ({self.size / 1e6:.0f} MB) from Hugging Face? It is needed only once."


def check_extra() -> None:
    if not all(map(find_spec, ("torch", "timm"))):
        raise ValueError(
            'Appearance needs a pretrained network. Install it with: pip install "napari-clusterseg[pretrained]"'
        )


def weights_file(name: str) -> Path | None:
    """The installed weights, or those that another program has left in Hugging Face's cache."""
    check_extra()
    if (own := _place_of(name)).is_file():
        return own
    from huggingface_hub import try_to_load_from_cache

    revision = _DEFAULT_REVISION if name == DEFAULT_NETWORK else None
    cached = try_to_load_from_cache(f"timm/{name}", _FILE, revision=revision)
    return Path(cached) if isinstance(cached, str) else None


def installed_weights(name: str) -> Path:
    if (path := weights_file(name)) is None:
        raise ValueError(
            f"The network {name} is not on this machine. Download it in the viewer, with `clusterseg network {name}`, "
            f"or with cs.install_network({name!r})."
        )
    return path


def needed_download(name: str) -> Download | None:
    """What `install_network` would fetch, or None. The size of any network but the default is asked of Hugging Face."""
    if weights_file(name):
        return None
    if name == DEFAULT_NETWORK:
        return Download(name, _DEFAULT_SIZE, _DEFAULT_SHA256, _DEFAULT_REVISION)
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    with _online(name):
        found = get_hf_file_metadata(hf_hub_url(f"timm/{name}", _FILE), timeout=_PATIENCE)
    return Download(name, found.size or 0, found.etag or "", found.commit_hash or "main")


def install_network(name: str = DEFAULT_NETWORK, folder: str | Path | None = None, job: Job | None = None) -> Path:
    """Get the weights that ``differ_by="appearance"`` needs, unless they are here already, and say where they are.

    Parameters
    ----------
    name
        A network's name in timm, with its tag.
    folder
        Take ``model.safetensors`` from this folder, and download nothing.
    job
        Receives progress, and can cancel the download.

    Examples
    --------
    >>> cs.install_network("resnet18.a1_in1k")  # doctest: +SKIP
    """
    check_extra()
    if folder is not None:
        _copy(name, Path(folder) / _FILE)
    elif download := needed_download(name):
        _fetch(download, job or Job())
    return installed_weights(name)


@contextmanager
def asking_first() -> Iterator[None]:
    """Keep this thread's fits from downloading, where their settings may have come from a file or a stray click."""
    before = _is_asked_first.set(True)
    try:
        yield
    finally:
        _is_asked_first.reset(before)


def hash_for_a_fit(name: str, job: Job) -> str:
    """The hash that a new model records. To ask for the network in code or in a command is to agree to its download."""
    path = installed_weights(name) if _is_asked_first.get() else install_network(name, job=job)
    return _DEFAULT_SHA256 if name == DEFAULT_NETWORK else sha256_of(path)


def sha256_of(path: Path) -> str:
    status = path.stat()
    return _sha256(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=8)
def _sha256(path: Path, *unless_changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _place_of(name: str) -> Path:
    from platformdirs import user_data_path

    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(f"{name!r} is not the name of a network in timm with its tag, such as resnet18.a1_in1k.")
    store = os.environ.get("CLUSTERSEG_NETWORKS") or user_data_path("napari-clusterseg") / "networks"
    return Path(store) / name / _FILE


def _copy(name: str, source: Path) -> None:
    if not source.is_file():
        raise ValueError(f"{source.parent} holds no {_FILE}.")
    if name == DEFAULT_NETWORK and sha256_of(source) != _DEFAULT_SHA256:
        raise ValueError(f"{source} does not hold the weights of {name}: its hash is another.")
    with written_whole(_place_of(name)) as path:
        shutil.copyfile(source, path)


def _fetch(download: Download, job: Job) -> None:
    # Streamed here, since hf_hub_download may hand the transfer to threads that Cancel cannot stop.
    from huggingface_hub import hf_hub_url

    name, step = download.name, f"Downloading {download.size / 1e6:.0f} MB"
    url = hf_hub_url(f"timm/{name}", _FILE, revision=download.revision)
    job.report(step)
    with written_whole(_place_of(name)) as path:
        with path.open("wb") as file:
            for chunk in _chunks(name, url):
                file.write(chunk)
                job.report(step, file.tell() / max(download.size, file.tell()))
        if sha256_of(path) != download.sha256:
            raise OSError(f"The download of {name} does not have the published hash, and was dropped. Try again.")


def _chunks(name: str, url: str) -> Iterator[bytes]:
    from huggingface_hub import get_session

    with _online(name), get_session().stream("GET", url, follow_redirects=True, timeout=_PATIENCE) as response:
        yield from response.raise_for_status().iter_bytes(2**20)


@contextmanager
def _online(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's HTTP library, and so its errors, differ between its releases
        raise OSError(
            f"The network {name} could not be downloaded. Check its name and your connection. Or fetch {_FILE} from "
            f"https://huggingface.co/timm/{name} on another machine, and run `clusterseg network {name} --folder "
            f"FOLDER`. ({type(error).__name__})"
        ) from error
