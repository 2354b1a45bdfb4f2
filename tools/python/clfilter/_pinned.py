"""NumPy arrays in pinned memory, which is host memory that the device reaches directly."""

import math
import operator
import os
import sys
import weakref
from collections.abc import Iterable
from ctypes import byref

import numpy as np
from numpy.typing import DTypeLike

from . import _context, _dlpack
from ._arrays import Array, sample_type
from ._context import Context
from ._errors import ImageError
from ._ffi import Image, c
from ._memory import image_of_bytes


def free_pinned(context: Context, image: Image, owner: int) -> None:
    del context.pool.in_use[id(image)]
    if os.getpid() == owner:
        c.clf_pinned_free(context.handle.pointer, byref(image))


def empty_pinned(shape: int | Iterable[int], dtype: DTypeLike = np.float32) -> Array:
    """Returns a NumPy array, not initialised, in memory that the device reaches directly.

    Such arrays cross the bus several times faster than others, and with one as the input and one as
    `out`, upload, kernels and download overlap. They are slow to allocate and cannot be swapped
    out, so make a few and reuse them. A forked process may not be able to read them.
    """
    sizes = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    kind = np.dtype(dtype)
    sample_type(kind)
    size = max(math.prod(sizes), 1) * kind.itemsize
    if min(sizes, default=0) < 0 or size > sys.maxsize:
        raise ImageError(f"an array cannot have the shape {sizes}")
    context = _context.context_for(_context.settings)
    image = Image()
    context.handle.call(c.clf_pinned_allocate, byref(image_of_bytes(size)), byref(image))
    context.pool.in_use[id(image)] = None
    array = _dlpack.array_at(image.data, sizes, kind)
    weakref.finalize(array.base, free_pinned, context, image, os.getpid()).atexit = False
    return array
