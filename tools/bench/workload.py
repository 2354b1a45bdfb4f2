"""What peers.py gives each peer, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[Any]
NLM_STRENGTH = 0.4  # as in nlm.c
BILATERAL_RANGE = 0.2  # of full scale, as in measure.c


@dataclass(frozen=True)
class Workload:
    operation: str  # as named in peers.c
    size: int  # the kernel's side, sigma, a radius, or the network: small, base or large
    image: Samples  # for denoising: colour, albedo and normal, one after another
    ours: Samples
    weights: Samples  # a convolution's kernel, or a Gaussian's line
    taps: int

    @property
    def is_volume(self) -> bool:
        return self.image.ndim == 3 and self.image.shape[2] > 4

    @property
    def bilateral_sigmas(self) -> tuple[float, float]:
        """Of the values, and of the distance."""
        return BILATERAL_RANGE * (255 if self.image.dtype == np.uint8 else 1), self.size / 2

    @staticmethod
    def load(folder: Path, operation: str, size: int) -> "Workload":
        taps = {"convolve": size, "gaussian": 8 * size + 1, "demosaic": 5}.get(operation, 1)
        if operation in ("box", "median", "bilateral"):
            taps = 2 * size + 1
        weights = np.ones(1)
        if operation == "convolve":
            weights = np.load(folder / "kernel.npy")
        elif operation == "gaussian":
            weights = np.exp(-0.5 * ((np.arange(taps) - taps // 2) / size) ** 2)
            weights /= weights.sum()
        image, ours = np.load(folder / "input.npy"), np.load(folder / "ours.npy", mmap_mode="r")
        return Workload(operation, size, image, ours, weights.astype(np.float32), taps)


@dataclass(frozen=True)
class Attempt:
    """One way in which a peer can do the work. Its fastest right way counts."""

    run: Callable[[], object]  # on resident data, returning when the work is done
    result: Callable[[], Samples]

    @staticmethod
    def of_call(call: Callable[[], Samples]) -> "Attempt":
        """For a function on the host that returns its result."""
        last: dict[str, Samples] = {}
        return Attempt(lambda: last.update(result=call()), lambda: last["result"])
