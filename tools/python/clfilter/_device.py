"""Arrays that stay on the device."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from . import _context, _dlpack
from ._arrays import TYPES, Array, as_samples, fits_float32, sample_type
from ._context import Context, check_process
from ._copy import Shape, Side, copy_strided
from ._errors import ImageError
from ._ffi import c
from ._handle import decoded
from ._memory import Loan, Memory

# NumPy works out the layout of a view on an array at this address, which is never read.
STAND_IN_ADDRESS = 1 << 12


@lru_cache
def packed_strides(shape: Shape, itemsize: int) -> Shape:
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def can_hold(dtype: np.dtype[Any]) -> bool:
    """Returns whether a device array can have this type."""
    return dtype in TYPES or dtype.kind == "b"


class DeviceArray:
    """An array in the device's memory, which `clfilter.to_device` makes.

    Filters take and return such arrays. They only queue their work, and `get` waits for it. Slices,
    `transpose` and `reshape` give views, as in NumPy. For arithmetic, use the filter `expr`. Other
    libraries take the array without a copy through DLPack, as in `cupy.from_dlpack(array)`.
    """

    __slots__ = ("__weakref__", "_context", "_memory", "_offset", "dtype", "shape", "strides")
    __module__ = "clfilter"

    def __init__(
        self,
        context: Context,
        memory: Memory,
        offset: int,
        shape: Shape,
        strides: Shape,
        dtype: np.dtype[Any],
    ) -> None:
        self._context, self._memory, self._offset = context, memory, offset
        self.shape, self.strides, self.dtype = shape, strides, dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        return len(stand_in(self))

    def __iter__(self) -> Iterator["DeviceArray"]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        name = decoded(self._context.info.name)
        return f"<clfilter.DeviceArray of {self.dtype}, shape {self.shape}, on {name}>"

    def get(self, out: Array | None = None) -> Array:
        """Waits for the device, and returns the samples as a new NumPy array, or in `out`."""
        if out is None:
            out = np.empty(self.shape, self.dtype)
        elif not is_writable(out, self.shape, self.dtype):
            raise ImageError(f"out must be a writable NumPy array of {self.dtype}, {self.shape}")
        copy_samples(self, out)
        return out

    def wait(self) -> "DeviceArray":
        """Waits until the device has done all queued work, as a timing must. Returns the array."""
        check_process()
        self._context.handle.call(c.clf_context_finish)
        return self

    def copy(self) -> "DeviceArray":
        """Returns a packed copy on the same device."""
        made = empty(self._context, self.shape, self.dtype)
        made[...] = self
        return made

    def __getitem__(self, index: Any) -> "DeviceArray":
        parts = index if isinstance(index, tuple) else (index,)
        if not all(map(is_basic_index, parts)):
            raise IndexError("a device array takes only integers, slices, None and ... as indices")
        # With an ellipsis, NumPy gives a view even of a single sample.
        return view_like(self, stand_in(self)[parts if ... in parts else (*parts, ...)])

    def __setitem__(self, index: Any, values: Any) -> None:
        target = self[index]
        if not isinstance(values, DeviceArray):
            on_host = np.asarray(values, self.dtype)
            if on_host.shape == target.shape and 0 not in on_host.strides:
                self._memory.has_large_integers |= has_large_integers(on_host)
                copy_samples(on_host, target)
                return
            values = upload(self._context, on_host)
        if values.dtype != self.dtype:
            raise ImageError(f"an array of {self.dtype} cannot take {values.dtype}; use convert")
        self._memory.has_large_integers |= values._memory.has_large_integers
        broadcast_into(target, values)

    def transpose(self, *axes: Any) -> "DeviceArray":
        return view_like(self, stand_in(self).transpose(*axes))

    def reshape(self, *shape: Any) -> "DeviceArray":
        """Returns the samples in another shape: a view if they are packed, and otherwise a copy."""
        packed = self if stand_in(self).flags.c_contiguous else self.copy()
        return view_like(packed, stand_in(packed).reshape(*shape))

    def view(self, dtype: DTypeLike) -> "DeviceArray":
        """Returns the same bits as another type of the same size."""
        wanted = np.dtype(dtype)
        if not can_hold(wanted) or wanted.itemsize != self.dtype.itemsize:
            raise ImageError(f"a device array of {self.dtype} cannot be viewed as {wanted}")
        return view_like(self, stand_in(self).view(wanted))

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a device array does not move to the host by itself; call its get()")

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError("a device array cannot be compared; use the filter expr, or its get()")

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return bool(self.get())

    def __copy__(self) -> "DeviceArray":
        return self.copy()

    def __deepcopy__(self, _: object) -> "DeviceArray":
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return upload_to_current_device, (self.get(),)

    def __dlpack_device__(self) -> tuple[int, int]:
        """Returns DLPack's name for the device: CUDA or the CPU if possible, or else OpenCL."""
        check_process()
        pool = self._context.pool
        if pool.gpu:
            return _dlpack.CUDA, pool.gpu.ordinal
        is_on_host = c.clf_buffer_data(self._memory.block.buffer.pointer)
        return (_dlpack.CPU, 0) if is_on_host else (_dlpack.OPENCL, pool.info.index)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Lends the samples to another library. They are complete, so any stream may use them."""
        device = self.__dlpack_device__()
        if dl_device is not None and tuple(dl_device) != device:
            if copy is False or dl_device[0] != _dlpack.CPU:
                raise BufferError(f"the array is on DLPack's device {device}, not on {dl_device}")
            on_host = _dlpack.capsule_for(self.get(), (_dlpack.CPU, 0), 0, max_version)
            return _dlpack.marked_as_copy(on_host)
        lent = self.copy() if copy else self
        capsule = lend(lent, device, max_version)
        lent._memory.after_use()
        return _dlpack.marked_as_copy(capsule) if copy else capsule


def lend(array: DeviceArray, device: tuple[int, int], max_version: tuple[int, int] | None) -> Any:
    """Returns a DLPack capsule for an array on the device that `__dlpack_device__` names.

    The borrower may touch the samples only after their memory's `after_use`.
    """
    if min(array.strides, default=0) < 0:
        raise BufferError("not all libraries can take a reversed view; export its copy()")
    memory, offset = array._memory, array._offset
    with memory.pool.use_lock:
        if device[0] == _dlpack.CUDA and not memory.block.mapping:
            memory.move_to_shared_block()
    if memory.block.mapping:
        address, offset = memory.block.mapping.address + offset, 0
    elif device[0] == _dlpack.CPU:
        address, offset = c.clf_buffer_data(memory.block.buffer.pointer) + offset, 0
    else:
        address = c.clf_buffer_memory(memory.block.buffer.pointer)
    lent = _dlpack.array_at(address, array.shape, array.dtype, array.strides, Loan(memory))
    return _dlpack.capsule_for(lent, device, offset, max_version)


def is_basic_index(part: Any) -> bool:
    is_integer = isinstance(part, int | np.integer) and not isinstance(part, bool)
    return is_integer or part is None or part is ... or isinstance(part, slice)


def is_writable(out: Any, shape: Shape, dtype: np.dtype[Any]) -> bool:
    """Returns whether `out` is a NumPy array with a place of its own for each such sample."""
    if not isinstance(out, np.ndarray) or (out.shape, out.dtype) != (shape, dtype):
        return False
    repeats = [size > 1 and not stride for size, stride in zip(shape, out.strides, strict=True)]
    return out.flags.writeable and not (out.size and any(repeats))


def stand_in(array: DeviceArray) -> Array:
    """Returns a NumPy array of the same layout, which must never be read."""
    address = STAND_IN_ADDRESS + array._offset
    return _dlpack.array_at(address, array.shape, array.dtype, array.strides)


def view_like(array: DeviceArray, layout: Array) -> DeviceArray:
    """Returns the view of an array that lies as `layout`, a view of its stand-in, does."""
    offset = layout.ctypes.data - STAND_IN_ADDRESS
    return DeviceArray(
        array._context, array._memory, offset, layout.shape, layout.strides, layout.dtype
    )


def empty(
    context: Context, shape: Shape, dtype: np.dtype[Any], is_shared: bool = False
) -> DeviceArray:
    memory = Memory(context.pool, max(math.prod(shape), 1) * dtype.itemsize, is_shared)
    return DeviceArray(context, memory, 0, shape, packed_strides(shape, dtype.itemsize), dtype)


def has_large_integers(array: Array) -> bool:
    is_int32 = array.dtype.kind in "ui" and array.itemsize == 4
    return is_int32 and array.size > 0 and not fits_float32(array)


def upload(context: Context, array: Array) -> DeviceArray:
    """Copies a NumPy array to the device, in the type that it is filtered in unless it is bool."""
    if not can_hold(array.dtype):
        array = as_samples(array)
    elif 0 in array.strides:
        array = array.copy()
    made = empty(context, array.shape, array.dtype)
    made._memory.has_large_integers = has_large_integers(array)
    copy_samples(array, made)
    return made


def upload_to_current_device(array: Array) -> DeviceArray:
    return upload(_context.context_for(_context.settings), array)


def side_of(array: Array | DeviceArray) -> Side:
    if isinstance(array, DeviceArray):
        return Side(array._memory, array._offset, array.strides)
    return Side(None, array.ctypes.data, array.strides)


def copy_samples(source: Array | DeviceArray, target: Array | DeviceArray) -> None:
    """Copies between arrays of one shape and type, of which at least one is on the device."""
    check_process()
    sides = side_of(source), side_of(target)
    # The library copes with an overlap within one image, but not with one between several.
    if sides[0].memory is sides[1].memory and source.ndim > 3:
        source = source.copy()
        sides = side_of(source), sides[1]
    if source.size:
        copy_strided(source.shape, sample_type(source.dtype), *sides)


def broadcast_into(target: DeviceArray, values: DeviceArray) -> None:
    """Copies values that NumPy would broadcast. Along each such axis it doubles what is there."""
    surplus = values.ndim - target.ndim
    given, wanted = (1,) * -surplus + values.shape, (1,) * surplus + target.shape
    if any(size not in (1, length) for size, length in zip(given, wanted, strict=True)):
        raise ImageError(f"values of the shape {values.shape} do not fit {target.shape}")
    values = values[(0,) * surplus + (None,) * -surplus]
    done = [slice(size) for size in values.shape]
    if target.size:
        copy_samples(values, target[tuple(done)])
    for axis, length in enumerate(target.shape):
        while (filled := done[axis].stop) < length:
            added = min(filled, length - filled)
            before, after = done[:axis], done[axis + 1 :]
            known, new = slice(added), slice(filled, filled + added)
            copy_samples(target[(*before, known, *after)], target[(*before, new, *after)])
            done[axis] = slice(filled + added)
