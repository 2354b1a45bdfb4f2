"""SciPy, for the float medians that are too large for OpenCV."""

from collections.abc import Iterator

import scipy
from scipy import ndimage
from workload import Attempt, Workload

NAME = "SciPy"


def prepare(_kind: str, _device: str) -> str:
    return f"SciPy {scipy.__version__} on one thread"


def attempts(work: Workload) -> Iterator[Attempt]:
    if work.operation == "median" and work.taps > 5 and work.image.itemsize > 1:
        yield Attempt.of_call(lambda: ndimage.median_filter(work.image, work.taps, mode="mirror"))
