"""The work that serve.py gives each peer, and the ways of doing it that the peer gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[Any]
MOST_CHANNELS = 4
# These are the sizes of a denoising workload, as in driver/workloads.h.
SMALL_NETWORK, BASE_NETWORK, LARGE_NETWORK = range(3)
# These are the sizes of a projection.
PROJECTIONS = ["max", "mean"]
# A peer gives these for `stats`, in this order.
STATISTICS = ["min", "max", "mean", "std"]


@dataclass(frozen=True)
class Workload:
    operation: str  # driver/peers.c names these.
    size: int  # driver/workloads.h says what this means for each operation.
    taps: int  # This is the window's side.
    strength: float  # This is the bilateral filter's `range`, or `h` for non-local means.
    image: Samples  # For denoising, this stacks the colour, the albedo and the normal.
    ours: Samples  # This is clfilter's answer.
    weights: Samples  # This is a convolution's kernel, or a Gaussian's weights along one axis.

    @property
    def is_volume(self) -> bool:
        return self.image.ndim == 3 and self.image.shape[2] > MOST_CHANNELS

    @property
    def bilateral_sigmas(self) -> tuple[float, float]:
        """Returns the sigma for differences in value, and the sigma for distances."""
        return self.strength, self.size / 2

    @property
    def shrinks(self) -> bool:
        return self.operation == "resize" and self.ours.size < self.image.size

    @property
    def our_statistics(self) -> Samples:
        """Returns the STATISTICS from clfilter's table, in which they follow the count."""
        return self.ours.ravel()[1 : 1 + len(STATISTICS)]

    @property
    def footprint(self) -> Samples:
        """Returns the window of an erosion, as 0 and 1."""
        y, x = np.indices((self.taps, self.taps)) - self.size
        return ((x * x + y * y <= self.size**2) | (self.operation == "erode")).astype(np.uint8)

    @property
    def rotation(self) -> Samples:
        """Returns the 2 by 3 matrix that takes a rotated image's (x, y, 1) to the input's."""
        cosine, sine = np.cos(np.radians(self.size)), np.sin(np.radians(self.size))
        turn = np.array([[cosine, -sine], [sine, cosine]])
        centre = (np.array(self.image.shape[1::-1]) - 1) / 2
        return np.column_stack([turn, centre - turn @ centre])

    @staticmethod
    def load(folder: Path, request: str) -> "Workload":
        """Reads the work that one line of clfilter-bench asks for."""
        operation, *numbers = request.split()
        size, taps, strength = int(numbers[0]), int(numbers[1]), float(numbers[2])
        weights = np.ones(1)
        if operation == "convolve":
            weights = np.load(folder / "kernel.npy")
        elif operation == "gaussian":
            weights = np.exp(-0.5 * ((np.arange(taps) - taps // 2) / size) ** 2)
            weights /= weights.sum()
        image, ours = np.load(folder / "input.npy"), np.load(folder / "ours.npy", mmap_mode="r")
        return Workload(operation, size, taps, strength, image, ours, weights.astype(np.float32))


@dataclass(frozen=True)
class Way:
    """One form in which a peer can do the work."""

    run: Callable[[], object]  # This is timed. It uses resident data, and returns when done.
    result: Callable[[], Samples]  # This fetches the answer afterwards.
    name: str = ""  # A peer with several ways names each, with no commas or parentheses.
    does_other_work: bool = False  # The peer offers only a related operation.
    falls_back: bool = False  # The peer was asked to use the GPU, but works on the host.
    needs_warm_up: bool = True  # The first run may build kernels, and is then not counted.

    @staticmethod
    def on_host(call: Callable[[], Samples], does_other_work: bool = False) -> "Way":
        """Wraps a slow function that runs on the host, builds nothing and returns its answer."""
        last: dict[str, Samples] = {}
        return Way(
            lambda: last.update(result=call()),
            lambda: last["result"],
            does_other_work=does_other_work,
            needs_warm_up=False,
        )
