"""Copies between arrays of any rank and strides, by describing them to the library as images."""

from ctypes import byref
from typing import NamedTuple

import numpy as np

from ._errors import UsageError
from ._ffi import Image, c
from ._handle import call
from ._memory import Memory

Shape = tuple[int, ...]

LONGEST_ROW = 1 << 29  # CLF_MAX_EXTENT
IMAGE_AXES = 4
OTHER_CONTEXT = (
    "a device array is on another device, or configure() has changed the plugins since it was "
    "made; to_device() moves it"
)


class Side(NamedTuple):
    """The source or the target of a copy."""

    memory: Memory | None  # None on the host
    start: int  # an offset in that memory, or else an address
    strides: Shape


class Axis(NamedTuple):
    extent: int
    strides: Shape  # in the source and in the target


NO_AXIS = Axis(1, (0, 0))


def joined_axes(shape: Shape, source: Side, target: Side) -> list[Axis]:
    """Returns the fewest axes that describe both sides, with the fastest on the device first.

    That order matters, because a transfer takes a second copy unless the device's side is packed.
    """
    leader = 1 if target.memory else 0
    given = map(Axis, shape, zip(source.strides, target.strides, strict=True))
    axes: list[Axis] = []
    for axis in sorted(given, key=lambda axis: abs(axis.strides[leader])):
        last = axes[-1] if axes else NO_AXIS
        continues = axis.strides == tuple(last.extent * stride for stride in last.strides)
        if axes and continues and last.extent * axis.extent <= LONGEST_ROW:
            axes[-1] = Axis(last.extent * axis.extent, last.strides)
        elif axis.extent > 1:
            axes.append(axis)
    return axes


def copy_in_halves(shape: Shape, sample_type: int, *sides: Side) -> None:
    """Cuts the longest axis in two, because it is too long for any axis of an image."""
    axis = shape.index(max(shape))
    half = shape[axis] // 2
    for first, count in [(0, half), (half, shape[axis] - half)]:
        parts = [side._replace(start=side.start + first * side.strides[axis]) for side in sides]
        copy_strided((*shape[:axis], count, *shape[axis + 1 :]), sample_type, *parts)


def copy_strided(shape: Shape, sample_type: int, source: Side, target: Side) -> None:
    """Copies one image of four axes for each position along any further axes."""
    if max(shape, default=0) > LONGEST_ROW:
        copy_in_halves(shape, sample_type, source, target)
        return
    axes = joined_axes(shape, source, target)
    # An image's first axis is its channels, which together with the second must fit in a row.
    if len(axes) < IMAGE_AXES or axes[0].extent * axes[1].extent > LONGEST_ROW:
        axes.insert(0, NO_AXIS)
    inner, outer = (axes + [NO_AXIS] * IMAGE_AXES)[:IMAGE_AXES], axes[IMAGE_AXES:]
    channels, *extents = (axis.extent for axis in inner)

    def image_of(side: Side, index: int, position: Shape) -> Image:
        image = Image(None, sample_type, *extents, channels, *(a.strides[index] for a in inner))
        steps = zip(position, outer, strict=True)
        start = side.start + sum(count * axis.strides[index] for count, axis in steps)
        if side.memory:
            image.buffer, image.buffer_offset = side.memory.block.buffer.pointer, start
        else:
            image.data = start
        return image

    memories = [side.memory for side in (source, target) if side.memory]
    if memories[0].pool is not memories[-1].pool:
        raise UsageError(OTHER_CONTEXT)
    with memories[0].pool.use_lock:
        try:
            for memory in memories:
                memory.block.acquire()
            for position in np.ndindex(*[axis.extent for axis in outer]):
                images = image_of(source, 0, position), image_of(target, 1, position)
                call(c.clf_buffer_copy, *map(byref, images))
        finally:
            for memory in memories:
                memory.after_use()
