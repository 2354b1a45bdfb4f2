"""Intel Open Image Denoise, on its CPU or its CUDA device. OIDN_LIBRARY may name the library."""

import ctypes
import functools
import os
from collections.abc import Iterator
from ctypes import c_char_p, c_size_t, c_void_p
from typing import Any

import numpy as np
from workload import BASE_NETWORK, LARGE_NETWORK, SMALL_NETWORK, Samples, Way, Workload

NAME = "OIDN"
# These are the values of enums in oidn.h.
DEVICE_TYPES = {"cpu": 1, "gpu": 3}
FLOAT3, DEVICE_STORAGE = 3, 2
QUALITIES = {"fast": 4, "balanced": 5, "high": 6}
# These qualities select each network. On CUDA, `balanced` sums in half and `high` in float.
WAYS = {SMALL_NETWORK: ["fast"], BASE_NETWORK: ["balanced", "high"], LARGE_NETWORK: ["high"]}
BACK_ENDS = {"cpu": "the CPU", "gpu": "CUDA"}

device = c_void_p()


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(os.environ.get("OIDN_LIBRARY", "libOpenImageDenoise.so.2"))


def call(name: str, *args: Any) -> c_void_p:
    """Calls oidn`name`, and raises any error that the device then reports."""
    function = getattr(library(), f"oidn{name}")
    function.restype = c_void_p
    result, message = c_void_p(function(*args)), c_char_p()
    if library().oidnGetDeviceError(device, ctypes.byref(message)):
        raise RuntimeError(f"oidn{name}: {(message.value or b'').decode()}")
    return result


def prepare(kind: str, _device: str) -> str:
    device.value = call("NewDevice", DEVICE_TYPES[kind]).value
    call("CommitDevice", device)
    version = library().oidnGetDeviceInt(device, b"version")
    return f"OIDN {version // 10000}.{version // 100 % 100}.{version % 100} on {BACK_ENDS[kind]}"


def ways(work: Workload) -> Iterator[Way]:
    height, width, _ = work.ours.shape
    zero, size = c_size_t(0), c_size_t(work.ours.nbytes)
    denoiser = call("NewFilter", device, b"RT")
    buffers = [call("NewBufferWithStorage", device, size, DEVICE_STORAGE) for _ in range(4)]
    for name, buffer in zip([b"color", b"albedo", b"normal", b"output"], buffers, strict=True):
        sizes = map(c_size_t, [width, height, 0, 0, 0])
        call("SetFilterImage", denoiser, name, buffer, FLOAT3, *sizes)
    for image, buffer in zip(work.image, buffers, strict=False):
        call("WriteBuffer", buffer, zero, size, c_void_p(image.ctypes.data))
    call("SetFilterBool", denoiser, b"hdr", True)
    call("SetFilterBool", denoiser, b"cleanAux", work.size == LARGE_NETWORK)

    def result() -> Samples:
        output = np.empty(work.ours.shape, np.float32)
        call("ReadBuffer", buffers[-1], zero, size, c_void_p(output.ctypes.data))
        return output

    for quality in WAYS[work.size]:
        call("SetFilterInt", denoiser, b"quality", QUALITIES[quality])
        call("CommitFilter", denoiser)
        yield Way(lambda: call("ExecuteFilter", denoiser), result, quality)
    call("ReleaseFilter", denoiser)
    for buffer in buffers:
        call("ReleaseBuffer", buffer)
