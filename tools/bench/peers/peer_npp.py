"""NVIDIA's NPP, through ctypes, on memory from CuPy.

Most of its filters have two ways. The "border" way replicates the edge, and the "interior" way
leaves the pixels near the edge alone.
"""

import ctypes
import functools
import os
from collections.abc import Callable, Iterator
from ctypes import Structure, c_float, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path

import cupy
import peer_cupy
from workload import Way, Workload

NAME = "NPP"
BORDER_REPLICATE = 2
# NPP counts a large median's scratch bytes in 32 bits, so it gets this many rows at a time.
MEDIAN_BAND_ROWS = 512
WIDEST_MEDIAN_WITHOUT_BANDS = 5
# A wider box filter takes NPP seconds.
WIDEST_WINDOW = 200


class Pair(Structure):
    """This stands for both NppiSize and NppiPoint."""

    _fields_ = (("x", c_int), ("y", c_int))


class StreamContext(Structure):
    """This is NppStreamContext."""

    _fields_ = (
        ("stream", c_void_p),
        ("device", c_int),
        ("multiProcessorCount", c_int),
        ("maxThreadsPerMultiProcessor", c_int),
        ("maxThreadsPerBlock", c_int),
        ("sharedMemPerBlock", c_size_t),
        ("major", c_int),
        ("minor", c_int),
        ("stream_flags", c_uint),
        ("reserved", c_uint),
    )


@functools.cache
def library() -> ctypes.CDLL:
    folder = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64")
    ctypes.CDLL(str(folder / "libnppc.so"), mode=ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(str(folder / "libnppif.so"))


@functools.cache
def stream_context() -> StreamContext:
    device = cupy.cuda.Device().id
    properties = cupy.cuda.runtime.getDeviceProperties(device)
    names = [field[0] for field in StreamContext._fields_]
    known = {
        name: properties[name]
        for name in names[names.index("device") + 1 : names.index("stream_flags")]
    }
    return StreamContext(device=device, **known)


def prepare(kind: str, device: str) -> str:
    peer_cupy.prepare(kind, device)
    version = library().nppGetLibVersion
    version.restype = ctypes.POINTER(Pair)
    return f"NPP {version().contents.x}.{version().contents.y}"


def function(name: str, image: cupy.ndarray) -> Callable[..., int]:
    """Returns the form of nppi`name` for the image's type and channels."""
    kind = "8u" if image.itemsize == 1 else "32f"
    channels = image.shape[2] if image.ndim == 3 else 1
    found: Callable[..., int] = getattr(library(), f"nppi{name}_{kind}_C{channels}R_Ctx")
    return found


def bind(
    name: str, source: cupy.ndarray, target: cupy.ndarray, margin: Pair | None, *mask: object
) -> Callable[[], int]:
    """Prepares a call of nppi`name`, in the interior way if there is a margin to leave alone."""
    height, width = source.shape[:2]
    step = source.strides[0]
    skipped = margin.y * step + margin.x * source.strides[1] if margin else 0
    start, end = c_void_p(source.data.ptr + skipped), c_void_p(target.data.ptr + skipped)
    if margin:
        inner = Pair(width - 2 * margin.x, height - 2 * margin.y)
        arguments = (start, step, end, step, inner, *mask)
    else:
        size = Pair(width, height)
        arguments = (start, step, size, Pair(0, 0), end, step, size, *mask, BORDER_REPLICATE)
    call = function(name if margin else f"{name}Border", source)
    return functools.partial(call, *arguments, stream_context())


def run_all(calls: list[Callable[[], int]]) -> None:
    for call in calls:
        if (status := call()) < 0:
            raise RuntimeError(f"NPP failed with status {status}")
    cupy.cuda.Device().synchronize()


def median_way(work: Workload) -> Way:
    source = cupy.asarray(work.image)
    target = cupy.zeros_like(source)
    window, centre = Pair(work.taps, work.taps), Pair(work.size, work.size)
    rows = MEDIAN_BAND_ROWS if work.taps > WIDEST_MEDIAN_WITHOUT_BANDS else len(source)
    needed = c_size_t()
    measure = function("FilterMedianGetBufferSize", source)
    measure(Pair(source.shape[1], rows), window, ctypes.byref(needed), stream_context())
    scratch = cupy.empty(needed.value + 1, "u1")
    mask = (window, centre, c_void_p(scratch.data.ptr))
    bands = [slice(y, y + rows + work.taps - 1) for y in range(0, len(source) - work.taps, rows)]
    calls = [bind("FilterMedian", source[band], target[band], centre, *mask) for band in bands]

    # The calls hold only addresses, so the default argument keeps the arrays alive.
    def run(_kept_alive: object = (source, scratch)) -> None:
        run_all(calls)

    return Way(run, target.get)


def ways(work: Workload) -> Iterator[Way]:
    if work.is_volume or work.operation in ("copy", "demosaic") or work.taps > WIDEST_WINDOW:
        return
    if work.operation == "median":
        yield median_way(work)
        return
    source, on_device = cupy.asarray(work.image), cupy.asarray(work.weights)
    between, target = cupy.zeros_like(source), cupy.zeros_like(source)
    weights, taps, radius = c_void_p(on_device.data.ptr), work.taps, work.taps // 2
    window, centre = Pair(taps, taps), Pair(radius, radius)
    names = ["border"] if work.operation == "bilateral" else ["border", "interior"]
    for name in names:
        bordered = name == "border"
        both, across, down = (None,) * 3 if bordered else (centre, Pair(radius, 0), Pair(0, radius))
        if work.operation == "convolve":
            calls = [bind("Filter", source, target, both, weights, window, centre)]
        elif work.operation == "bilateral":
            variances = [c_float(sigma**2) for sigma in work.bilateral_sigmas]
            calls = [bind("FilterBilateralGauss", source, target, None, radius, 1, *variances)]
        elif work.operation == "box":
            calls = [bind("FilterBox", source, target, both, window, centre)]
        else:
            calls = [
                bind("FilterRow", source, between, across, weights, taps, radius),
                bind("FilterColumn", between, target, down, weights, taps, radius),
            ]
        target.fill(0)  # A way must not inherit the answer of the way before it.
        yield Way(functools.partial(run_all, calls), target.get, name)
