"""OpenCV: its CPU code on all cores, or its OpenCL path on a GPU."""

import os
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from workload import Attempt, Workload

NAME = f"OpenCV {cv2.getVersionMajor()}"


def prepare(kind: str, device: str) -> str:
    if kind != "gpu":
        cv2.ocl.setUseOpenCL(False)
        return f"OpenCV {cv2.__version__} on {cv2.getNumThreads()} threads"
    # By default OpenCV opens libOpenCL.so, which may be another loader than the one that we use.
    os.environ.setdefault("OPENCV_OPENCL_RUNTIME", "libOpenCL.so.1")
    os.environ.setdefault("OPENCV_OPENCL_DEVICE", f":GPU:{device}")
    cv2.ocl.setUseOpenCL(True)
    if not cv2.ocl.useOpenCL() or cv2.ocl.Device.getDefault().name() != device:
        raise RuntimeError(f"its OpenCL path does not run on {device}")
    return f"OpenCV {cv2.__version__} through OpenCL on {device}"


def attempts(work: Workload) -> Iterator[Attempt]:
    on_device = cv2.ocl.useOpenCL()
    if work.is_volume or work.operation == "copy" or (on_device and work.operation == "demosaic"):
        return
    if work.operation == "median" and work.taps > 5 and (on_device or work.image.itemsize > 1):
        return  # only its 8-bit CPU code goes further
    place: Any = cv2.UMat if on_device else np.asarray
    source, target = place(work.image), place(np.zeros(work.ours.shape, work.ours.dtype))
    window = (work.taps, work.taps)
    flipped = np.flip(work.weights).copy()

    def run() -> None:
        if work.operation == "convolve":
            cv2.filter2D(source, -1, flipped, dst=target)
        elif work.operation == "gaussian":
            cv2.GaussianBlur(source, window, work.size, dst=target)
        elif work.operation == "median":
            cv2.medianBlur(source, work.taps, dst=target)
        elif work.operation == "bilateral":
            cv2.bilateralFilter(source, work.taps, *work.bilateral_sigmas, dst=target)
        elif work.operation == "demosaic":
            cv2.cvtColor(source, cv2.COLOR_BayerBG2RGB, dst=target)  # OpenCV's name for RGGB
        else:
            cv2.blur(source, window, dst=target)
        if on_device:
            cv2.ocl.finish()

    yield Attempt(run, target.get if on_device else lambda: target)
