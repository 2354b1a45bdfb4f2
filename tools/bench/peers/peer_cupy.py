"""CuPy's port of scipy.ndimage."""

from collections.abc import Iterator

import cupy
from cupyx.scipy import ndimage
from workload import Way, Workload

NAME = "CuPy"


def prepare(_kind: str, device: str) -> str:
    name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    if name != device:
        raise RuntimeError(f"CUDA runs on {name}, not on {device}")
    return f"CuPy {cupy.__version__}"


def ways(work: Workload) -> Iterator[Way]:
    if work.operation in ("bilateral", "demosaic"):
        return
    source, weights = cupy.asarray(work.image), cupy.asarray(work.weights)
    target = cupy.zeros_like(source)

    def run() -> None:
        if work.operation == "copy":
            target.data.copy_from_device(source.data, source.nbytes)
        elif work.operation == "convolve":
            ndimage.convolve(source, weights, output=target, mode="mirror")
        elif work.operation == "gaussian":
            ndimage.gaussian_filter(source, work.size, output=target, mode="mirror")
        elif work.operation == "median":
            window = (work.taps, work.taps, 1)[: source.ndim]
            ndimage.median_filter(source, window, output=target, mode="mirror")
        else:
            ndimage.uniform_filter(source, work.taps, output=target, mode="mirror")
        cupy.cuda.Device().synchronize()

    yield Way(run, target.get)
