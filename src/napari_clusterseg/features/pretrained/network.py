"""The forward pass of a timm backbone. This is the only module that imports torch."""

import os
from functools import lru_cache

import numpy as np

from .weights import installed_weights, sha256_of

_COARSEST = 16  # pixels; the deeper stages of a convolutional network are too coarse to say where anything is
_LEVELS = 3


def asked_device() -> str:
    return os.environ.get("CLUSTERSEG_DEVICE", "")


def device() -> str:
    """The one that was asked for, or else the fastest that torch finds."""
    import torch

    found = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    return asked_device() or found


class Network:
    """It gives a token, a vector that says what is there, for each square of `stride` pixels."""

    def __init__(self, name: str, sha256: str, device: str) -> None:
        path = installed_weights(name)
        if sha256_of(path) != sha256:
            raise ValueError(
                f"{path} does not have the hash that is recorded for {name}. Delete it and install the network "
                "again, or fit the model anew."
            )
        import timm
        import torch
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        try:
            with torch.random.fork_rng(devices=[]):  # building a network draws random numbers
                try:
                    model = timm.create_model(name, dynamic_img_size=True)
                    self._size = None
                except TypeError:
                    model = timm.create_model(name)
                    config = model.pretrained_cfg
                    self._size = tuple(config["input_size"][1:]) if config.get("fixed_input_size") else None
            model.load_state_dict(load_file(path))
            strides = [level["reduction"] for level in model.feature_info]
            self._forward = model.eval().to(device).forward_intermediates
        except (RuntimeError, AttributeError, SafetensorError) as error:
            raise ValueError(f"The network {name} cannot be used: {str(error).splitlines()[0]}") from error
        config = model.pretrained_cfg
        fine = [level for level, stride in enumerate(strides) if stride <= max(_COARSEST, strides[0])]
        # Early levels know edges and grain, and late ones whole things.
        self._levels = sorted({fine[-(-len(fine) * third // _LEVELS) - 1] for third in range(1, _LEVELS + 1)})
        self.widths: list[int] = [model.feature_info[level]["num_chs"] for level in self._levels]
        self.stride: int = strides[fine[-1]]
        self._mean, self._deviation = np.array([config["mean"], config["std"]], np.float32)[..., None, None]
        self._device = device

    def tokens(self, picture: np.ndarray) -> np.ndarray:
        """(row, column, feature) of a picture of (red green blue, y, x), from 0 to 1 and a whole number of strides."""
        import torch
        from torch.nn import functional

        grid = [length // self.stride for length in picture.shape[1:]]
        with torch.inference_mode():
            pixels = torch.from_numpy((picture - self._mean) / self._deviation)[None].to(self._device)
            if self._size:
                pixels = functional.interpolate(pixels, self._size, mode="bilinear", antialias=True)
            levels = self._forward(pixels, indices=self._levels, norm=True, stop_early=True, intermediates_only=True)
            levels = [functional.adaptive_avg_pool2d(level.cpu(), grid)[0].permute(1, 2, 0) for level in levels]
            return torch.cat([functional.layer_norm(level, level.shape[-1:]) for level in levels], -1).half().numpy()


@lru_cache(maxsize=1)
def loaded(name: str, sha256: str, device: str) -> Network:
    return Network(name, sha256, device)
