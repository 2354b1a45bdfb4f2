"""OpenCV, with its CPU code on all cores, or through OpenCL on a GPU.

OpenCV silently uses its CPU code for arguments that it has no kernel for. To see when it does, it
is made to reach OpenCL through driver/opencl_counter.c.
"""

import ctypes
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
from workload import Way, Workload

NAME = f"OpenCV {cv2.getVersionMajor()}"
# Its bilateral filter has a round window, and adds colour differences without squaring them. Its
# demosaicing is bilinear, and it shrinks an image with a box in place of a triangle.
OTHER_WORK = ("bilateral", "demosaic")
# Only its CPU code for 8-bit samples has wider medians.
WIDEST_MEDIAN = 5


def prepare(kind: str, device: str) -> str:
    if kind != "gpu":
        cv2.ocl.setUseOpenCL(False)
        return f"OpenCV {cv2.__version__} on {cv2.getNumThreads()} threads"
    os.environ["OPENCV_OPENCL_RUNTIME"] = os.environ["CLFILTER_OPENCL_COUNTER"]
    os.environ.setdefault("OPENCV_OPENCL_DEVICE", f":GPU:{device}")
    cv2.ocl.setUseOpenCL(True)
    if not cv2.ocl.useOpenCL() or cv2.ocl.Device.getDefault().name() != device:
        raise RuntimeError(f"its OpenCL path does not run on {device}")
    return f"OpenCV {cv2.__version__} through OpenCL"


def falls_back(run: Callable[[], None], image_bytes: int) -> bool:
    """Returns whether a run launches no kernel, or moves a whole image to or from the host."""
    counter = ctypes.CDLL(os.environ["CLFILTER_OPENCL_COUNTER"])
    launches = ctypes.c_uint64.in_dll(counter, "counted_launches")
    moved = ctypes.c_uint64.in_dll(counter, "counted_bytes")
    run()  # The first run may upload the image.
    launches.value = moved.value = 0
    run()
    return launches.value == 0 or moved.value >= image_bytes


def calls_for(work: Workload, source: Any) -> dict[str, Callable[..., object]]:
    """Returns the calls that do the work, by the name of each way. They still need `dst`."""
    bind, window = functools.partial, (work.taps, work.taps)
    if work.operation == "convolve":
        return {"": bind(cv2.filter2D, source, -1, np.flip(work.weights).copy())}
    if work.operation == "gaussian":
        return {
            "GaussianBlur": bind(cv2.GaussianBlur, source, window, work.size),
            "sepFilter2D": bind(cv2.sepFilter2D, source, -1, work.weights, work.weights),
        }
    if work.operation == "median":
        return {"": bind(cv2.medianBlur, source, work.taps)}
    if work.operation == "bilateral":
        return {"": bind(cv2.bilateralFilter, source, work.taps, *work.bilateral_sigmas)}
    if work.operation in ("erode", "ball"):
        return {"": bind(cv2.erode, source, work.footprint)}
    size = work.ours.shape[1::-1]
    if work.operation == "rotate":
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return {"": bind(cv2.warpAffine, source, work.rotation, size, flags=flags)}
    if work.operation == "resize":
        method = cv2.INTER_AREA if work.shrinks else cv2.INTER_LINEAR
        return {"": bind(cv2.resize, source, size, interpolation=method)}
    if work.operation == "demosaic":
        return {"": bind(cv2.cvtColor, source, cv2.COLOR_BayerBG2RGB)}  # OpenCV's name for RGGB
    return {"": bind(cv2.blur, source, window)}


def ways(work: Workload) -> Iterator[Way]:
    on_device = cv2.ocl.useOpenCL()
    if work.is_volume or work.operation == "copy" or (on_device and work.operation == "demosaic"):
        return
    is_wide_median = work.operation == "median" and work.taps > WIDEST_MEDIAN
    if is_wide_median and (on_device or work.image.itemsize > 1):
        return
    place: Any = cv2.UMat if on_device else np.asarray
    source, target = place(work.image), place(np.zeros(work.ours.shape, work.ours.dtype))
    for name, call in calls_for(work, source).items():

        def run(call: Callable[..., object] = call) -> None:
            call(dst=target)
            if on_device:
                cv2.ocl.finish()

        yield Way(
            run,
            target.get if on_device else lambda: target,
            name,
            does_other_work=work.operation in OTHER_WORK or work.shrinks,
            falls_back=on_device and falls_back(run, work.image.nbytes),
        )
