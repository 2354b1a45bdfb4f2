"""Runs a job on device arrays. It only queues the work, unless the progress is wanted."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ._arrays import AXES, Array, result_axes, sample_type, warn_of_rounded
from ._context import Context, check_process
from ._copy import OTHER_CONTEXT, Shape
from ._device import DeviceArray, packed_strides, upload
from ._errors import ImageError, OutOfMemoryError, UsageError
from ._ffi import Image
from ._foreign import type_name
from ._job import Job
from ._memory import Memory
from ._plan import Plan
from ._watch import Report, share_of

LONGEST_ROW_PITCH = 2**31 - 1


class FrameLayout(NamedTuple):
    """How a device array's frames lie in its memory."""

    image: Image  # This describes any frame, apart from its buffer and its offset.
    frames: int
    frame_stride: int
    suits_kernels: bool  # Its channels are interleaved, and its rows and slices ascend.


@lru_cache(maxsize=256)
def frame_layout(shape: Shape, strides: Shape, dtype: np.dtype[Any], axes: str) -> FrameLayout:
    sizes = [shape[axes.index(axis)] if axis in axes else 1 for axis in AXES]
    # The stride of an axis with one sample may be anything, and 0 has the library choose it.
    steps = [strides[axes.index(axis)] if n > 1 else 0 for axis, n in zip(AXES, sizes, strict=True)]
    frames, depth, height, width, channels = sizes
    frame_stride, z, y, x, channel = steps
    pixel = channels * dtype.itemsize
    is_interleaved = channel in (0, dtype.itemsize) and x in (0, pixel)
    has_rows = height == 1 or width * pixel <= y <= LONGEST_ROW_PITCH
    # Some kernels take a slice's rows to end before the next slice starts.
    has_slices = depth == 1 or z >= (height - 1) * y + width * pixel
    image = Image(None, sample_type(dtype), width, height, depth, channels, channel, x, y, z)
    return FrameLayout(image, frames, frame_stride, is_interleaved and has_rows and has_slices)


@lru_cache(maxsize=256)
def interleaved(shape: Shape, itemsize: int, axes: str) -> Shape:
    """Returns the strides with which an array lies as the kernels need it, with no gaps."""
    order = sorted(range(len(axes)), key=lambda index: AXES.index(axes[index]))
    strides = packed_strides(tuple(shape[index] for index in order), itemsize)
    return tuple(strides[order.index(index)] for index in range(len(axes)))


def empty_for_kernels(
    context: Context, shape: Shape, dtype: np.dtype[Any], axes: str, is_shared: bool = False
) -> DeviceArray:
    memory = Memory(context.pool, math.prod(shape) * dtype.itemsize, is_shared)
    return DeviceArray(context, memory, 0, shape, interleaved(shape, dtype.itemsize, axes), dtype)


def laid_out(array: DeviceArray, axes: str, must_copy: bool) -> tuple[DeviceArray, FrameLayout]:
    """Returns an input as the kernels need it, which may take a copy on the device."""
    layout = frame_layout(array.shape, array.strides, array.dtype, axes)
    if layout.suits_kernels and not must_copy:
        return array, layout
    copy = empty_for_kernels(array._context, array.shape, array.dtype, axes)
    copy[...] = array
    return laid_out(copy, axes, False)


def frame_of(array: DeviceArray, layout: FrameLayout, frame: int) -> Image:
    """Describes one frame to the library. An array of one frame gives it for any number."""
    image = Image.from_buffer_copy(layout.image)
    image.buffer = array._memory.block.buffer.pointer
    image.buffer_offset = array._offset + frame % layout.frames * layout.frame_stride
    return image


def context_of(arrays: Sequence[Any], job: Job) -> Context:
    """Returns the context that the device arrays among these belong to."""
    context, *others = {array._context for array in arrays if type(array) is DeviceArray}
    if others or context.settings.plugin_path != job.settings.plugin_path:
        raise UsageError(OTHER_CONTEXT)
    return context


def queue_frames(
    plan: Plan,
    arrays: Sequence[tuple[DeviceArray, FrameLayout]],
    frames: int,
    report: Report | None,
) -> None:
    """Queues a run for each frame. The last of the arrays is the result."""
    with arrays[0][0]._memory.pool.use_lock:
        try:
            for array, _ in arrays:
                array._memory.block.acquire()
            for frame in range(frames):
                *inputs, result = [frame_of(array, layout, frame) for array, layout in arrays]
                if report or plan.is_unproven:
                    plan.run_frame(inputs, result, share_of(report, frame, frames))
                else:
                    plan.enqueue_frame(inputs, result)
        finally:
            for array, _ in arrays:
                array._memory.after_use()


def run_on_device(
    job: Job,
    arrays: Sequence[Array | DeviceArray],
    letters: Sequence[str],
    frames: int,
    out: Any,
    report: Report | None,
    goes_to_cuda: bool,
) -> DeviceArray:
    """Runs a job of which an input or `out` is on the device, and returns the result there.

    The result is `out` only if that is a device array in which the kernels can write it.
    """
    check_process()
    context = context_of([*arrays, out], job)
    plan = context.plan(job)
    sizes = (frames, *plan.shape)
    axes = result_axes(plan.axes, sizes)
    shape = tuple([sizes[AXES.index(axis)] for axis in axes])
    if out is not None and not (
        getattr(out, "shape", None) == shape and type_name(out) == plan.dtype.name
    ):
        raise ImageError(f"out must be an array of {plan.dtype} with the shape {shape}")
    result: DeviceArray = out
    if type(out) is not DeviceArray or not (
        frame_layout(shape, out.strides, out.dtype, axes).suits_kernels
    ):
        is_shared = goes_to_cuda and context.pool.gpu is not None
        result = empty_for_kernels(context, shape, plan.dtype, axes, is_shared)

    used = []
    for array, own_axes, rounds in zip(arrays, letters, plan.rounds, strict=True):
        resident = array if isinstance(array, DeviceArray) else upload(context, array)
        if resident._memory.has_large_integers and rounds:
            warn_of_rounded(resident.dtype)
        elif resident._memory.has_large_integers:
            result._memory.has_large_integers = True
        # The library copes with an overlap within a frame, but not with one between frames.
        used.append(laid_out(resident, own_axes, frames > 1 and resident._memory is result._memory))
    used.append(laid_out(result, axes, False))
    try:
        queue_frames(plan, used, frames, report)
    except OutOfMemoryError:
        # A driver may allocate only on first use, so only now does it show that memory is short.
        if not context.pool.idle or result is out:
            raise
        context.pool.idle.clear()
        queue_frames(plan, used, frames, report)
    return result
