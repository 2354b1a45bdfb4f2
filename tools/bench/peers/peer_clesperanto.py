"""pyclesperanto, on the same OpenCL device."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyclesperanto as cle
from workload import Samples, Way, Workload

NAME = "pyclesperanto"
# These are the widest windows that are timed, since a wider median would take minutes.
MOST_TAPS = {"convolve": 31, "gaussian": 161, "box": 501, "median": 9, "erode": 51, "ball": 51}
WITHOUT_WINDOW = ("rotate", "resize", "project", "stats", "otsu", "label")


def prepare(_kind: str, device: str) -> str:
    if cle.select_device(device).name != device:
        raise RuntimeError(f"it does not find {device}")
    cle.wait_for_kernel_to_finish(True)
    return f"pyclesperanto {cle.__version__}"


def window_call(work: Workload, source: Any) -> Callable[[], Any]:
    """Returns the call for a filter with a window."""
    bind, target = functools.partial, cle.create_like(source)
    sizes = work.size, work.size, work.size * work.is_volume
    if work.operation == "convolve":
        flipped = cle.push(np.flip(work.weights).copy())  # Its `convolve` does not flip the kernel.
        return bind(cle.convolve, source, flipped, target)
    if work.operation in ("erode", "ball"):
        shape = "box" if work.operation == "erode" else "sphere"
        return bind(cle.minimum_filter, source, target, *sizes, shape)
    function = {"gaussian": cle.gaussian_blur, "box": cle.mean_filter, "median": cle.median}
    return bind(function[work.operation], source, target, *sizes)


def other_call(work: Workload, source: Any, shape: tuple[int, ...]) -> Callable[[], Any]:
    """Returns the call for any other work, whose result has this shape."""
    bind = functools.partial
    if work.operation == "stats":
        names = ["minimum", "maximum", "mean", "standard_deviation"]
        return lambda: np.array([getattr(cle, f"{name}_of_all_pixels")(source) for name in names])
    target = cle.create(shape, dtype=work.ours.dtype)
    if work.operation == "rotate":
        return bind(cle.rotate, source, target, angle_z=-work.size, interpolate=True)
    if work.operation == "resize":
        x, y = shape[-1] / source.shape[-1], shape[-2] / source.shape[-2]
        return bind(cle.scale, source, target, x, y, centered=False, interpolate=True)
    if work.operation == "project":
        return bind([cle.maximum_z_projection, cle.mean_z_projection][work.size], source, target)
    if work.operation == "otsu":
        return bind(cle.threshold_otsu, source, target)
    return bind(cle.connected_component_labeling, source, target, "sphere")


def ways(work: Workload) -> Iterator[Way]:
    has_window = work.operation not in WITHOUT_WINDOW
    if has_window and work.taps > MOST_TAPS.get(work.operation, 0):
        return
    # pyclesperanto knows no channels, so they become slices that are filtered apart.
    has_channels = work.image.ndim == 3 and not work.is_volume
    source = cle.push(np.moveaxis(work.image, 2, 0).copy() if has_channels else work.image)
    shape = np.moveaxis(work.ours, 2, 0).shape if has_channels else work.ours.shape
    call = window_call(work, source) if has_window else other_call(work, source, shape)
    last: dict[str, Any] = {}

    def result() -> Samples:
        pulled: Samples = np.asarray(last["result"])
        return np.moveaxis(pulled, 0, 2) if has_channels else pulled

    # pyclesperanto does not antialias.
    yield Way(lambda: last.update(result=call()), result, does_other_work=work.shrinks)
