"""CuPy, with its port of scipy.ndimage."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import cupy
from cupyx.scipy import ndimage
from workload import PROJECTIONS, STATISTICS, Way, Workload

NAME = "CuPy"
OTSU_BINS = 256


def prepare(_kind: str, device: str) -> str:
    name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    if name != device:
        raise RuntimeError(f"CUDA runs on {name}, not on {device}")
    return f"CuPy {cupy.__version__}"


def otsu_mask(image: Any) -> Any:
    """Thresholds by Otsu's method, which CuPy lacks, with the histogram that scikit-image takes."""
    if image.dtype.kind == "f":
        counts, edges = cupy.histogram(image, OTSU_BINS)
        values = (edges[:-1] + edges[1:]) / 2
    else:
        counts = cupy.bincount(image.ravel())
        values = cupy.arange(len(counts))
    below = cupy.cumsum(counts, dtype=float)
    sums = cupy.cumsum(counts * values, dtype=float)
    spread = (sums[-1] * below - sums * below[-1]) ** 2 / (below * (below[-1] - below))
    return image > values[cupy.nanargmax(spread[:-1])]


def call_with_result(work: Workload, source: Any) -> Callable[[], Any] | None:
    """Returns the call for work whose result CuPy allocates by itself, from its pool."""
    calls: dict[str, Callable[[], Any]] = {
        "project": lambda: getattr(source, PROJECTIONS[work.size])(axis=0),
        "stats": lambda: cupy.stack([getattr(source, name)() for name in STATISTICS]),
        "otsu": lambda: otsu_mask(source),
        "label": lambda: ndimage.label(source)[0],
    }
    return calls.get(work.operation)


def call_with_output(work: Workload, source: Any) -> Callable[..., object]:
    """Returns the call for any other work. It still needs `output`."""
    bind = functools.partial
    window = (work.taps, work.taps, 1)[: source.ndim]
    if work.operation == "copy":
        return lambda output: output.data.copy_from_device(source.data, source.nbytes)
    if work.operation == "convolve":
        return bind(ndimage.convolve, source, cupy.asarray(work.weights), mode="mirror")
    if work.operation == "gaussian":
        return bind(ndimage.gaussian_filter, source, work.size, mode="mirror")
    if work.operation == "median":
        return bind(ndimage.median_filter, source, window, mode="mirror")
    if work.operation == "erode":
        return bind(ndimage.grey_erosion, source, window, mode="mirror")
    if work.operation == "ball":
        footprint = cupy.asarray(work.footprint.astype(bool))
        return bind(ndimage.grey_erosion, source, footprint=footprint, mode="mirror")
    if work.operation == "rotate":
        return bind(ndimage.rotate, source, work.size, reshape=False, order=1)
    if work.operation == "resize":
        zoom = [new / old for new, old in zip(work.ours.shape, source.shape, strict=True)]
        return bind(ndimage.zoom, source, zoom, order=1, mode="nearest", grid_mode=True)
    return bind(ndimage.uniform_filter, source, work.taps, mode="mirror")


def ways(work: Workload) -> Iterator[Way]:
    if work.operation in ("bilateral", "demosaic"):
        return
    source = cupy.asarray(work.image)
    last = {"result": cupy.zeros(work.ours.shape, work.ours.dtype)}
    compute, fill = call_with_result(work, source), call_with_output(work, source)

    def run() -> None:
        if compute:
            last["result"] = compute()
        else:
            fill(output=last["result"])
        cupy.cuda.Device().synchronize()

    # CuPy does not antialias.
    yield Way(run, lambda: last["result"].get(), does_other_work=work.shrinks)
