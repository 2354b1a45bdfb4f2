"""pyclesperanto, on the same OpenCL device."""

from collections.abc import Iterator

import numpy as np
import pyclesperanto as cle
from workload import Samples, Way, Workload

NAME = "pyclesperanto"
# These are the widest windows that are timed, since a wider median would take minutes.
MOST_TAPS = {"convolve": 31, "gaussian": 161, "box": 501, "median": 9}


def prepare(_kind: str, device: str) -> str:
    if cle.select_device(device).name != device:
        raise RuntimeError(f"it does not find {device}")
    cle.wait_for_kernel_to_finish(True)
    return f"pyclesperanto {cle.__version__}"


def ways(work: Workload) -> Iterator[Way]:
    if work.taps > MOST_TAPS.get(work.operation, 0):
        return
    # pyclesperanto knows no channels, so they become slices that are filtered apart.
    has_channels = work.image.ndim == 3 and not work.is_volume
    source = cle.push(np.moveaxis(work.image, 2, 0).copy() if has_channels else work.image)
    target = cle.create_like(source)
    sizes = work.size, work.size, work.size * work.is_volume
    flipped = cle.push(np.flip(work.weights).copy())  # Its `convolve` does not flip the kernel.

    def run() -> None:
        if work.operation == "convolve":
            cle.convolve(source, flipped, target)
        else:
            function = {"gaussian": cle.gaussian_blur, "box": cle.mean_filter, "median": cle.median}
            function[work.operation](source, target, *sizes)

    def result() -> Samples:
        pulled: Samples = cle.pull(target)
        return np.moveaxis(pulled, 0, 2) if has_channels else pulled

    yield Way(run, result)
