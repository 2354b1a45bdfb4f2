"""SciPy, for the work that OpenCV cannot do: wide medians of floats, and work on volumes."""

from collections.abc import Iterator

import scipy
from scipy import ndimage
from workload import Way, Workload

NAME = "SciPy"
WIDEST_OPENCV_MEDIAN = 5


def prepare(_kind: str, _device: str) -> str:
    return f"SciPy {scipy.__version__} on one thread"


def ways(work: Workload) -> Iterator[Way]:
    if work.operation == "median" and work.taps > WIDEST_OPENCV_MEDIAN and work.image.itemsize > 1:
        yield Way.on_host(lambda: ndimage.median_filter(work.image, work.taps, mode="mirror"))
    elif work.operation == "label":
        yield Way.on_host(lambda: ndimage.label(work.image)[0])
    elif work.operation == "gaussian" and work.is_volume:
        yield Way.on_host(lambda: ndimage.gaussian_filter(work.image, work.size, mode="mirror"))
