"""scikit-image's Otsu threshold, and its fast non-local means, whose patches are unweighted."""

import functools
import importlib.metadata
from collections.abc import Iterator

from skimage.filters import threshold_otsu
from skimage.restoration import denoise_nl_means
from workload import Way, Workload

NAME = "scikit-image"


def prepare(_kind: str, _device: str) -> str:
    return f"scikit-image {importlib.metadata.version('scikit-image')} on one thread"


def ways(work: Workload) -> Iterator[Way]:
    if work.operation == "otsu":
        yield Way.on_host(lambda: work.image > threshold_otsu(work.image))
        return
    options = {"patch_size": 3, "patch_distance": work.size, "h": work.strength, "fast_mode": True}
    call = functools.partial(denoise_nl_means, work.image, **options)
    yield Way.on_host(call, does_other_work=True)
