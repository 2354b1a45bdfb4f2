"""Tells the kinds of arrays apart: NumPy's, Dask's, our own on the device, and foreign ones."""

import sys
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _context
from ._arrays import Array, filtered_type, sample_type, usual_axes
from ._device import DeviceArray, can_hold, upload
from ._errors import ImageError, warn
from ._foreign import bring_in, foreign_dtype, hand_out, is_foreign, library_of
from ._image import stated_axes
from ._job import Call, Format, Job
from ._resident import run_on_device


def is_lazy(array: Any) -> bool:
    """Returns whether this is a Dask array, without importing Dask."""
    return isinstance(array, getattr(sys.modules.get("dask.array"), "Array", ()))


def is_on_device(given: Any) -> bool:
    return isinstance(given, DeviceArray) or is_foreign(given)


def as_array(given: Any) -> Any:
    """Returns a NumPy, Dask or device array for anything that can be filtered."""
    if type(given) is np.ndarray or type(given) is DeviceArray:
        return given
    if is_foreign(given):
        return bring_in(given)
    if np.ma.is_masked(given):
        raise ImageError("a masked array would lose its mask; use its filled()")
    if hasattr(given, "__dlpack__") and not hasattr(given, "__array__"):
        return np.from_dlpack(given)
    if not is_lazy(given):
        return np.asarray(given)
    if np.isnan(given.shape).any():
        raise ImageError("the array's chunk sizes are unknown; call its compute_chunk_sizes()")
    return given


def as_input(given: Any, name: str = "in") -> Any:
    """Does the same for a filter's input, and says what is wrong with a thing that is no array."""
    array = as_array(given)
    if array.shape:
        return array
    if isinstance(given, str | bytes | PathLike):
        fault = f"{given!r} is not an array; clfilter.read gives a file's"
    elif array.dtype == object:
        fault = f"an object of the type {type(given).__name__} is not an array"
    else:
        fault = "a single number is not an image"
    if name == "in":
        raise ImageError(fault)
    advice = "This keyword takes an array; in apply, a filter's parameters go in the pipeline text"
    raise ImageError(f"{name}: {fault}. {advice}")


def as_numpy(given: Any) -> Array:
    """Returns an array of any kind on the host."""
    if isinstance(given, DeviceArray):
        return given.get()
    return library_of(given).to_host(given) if is_foreign(given) else np.asarray(given)


def dtype_of(given: Any) -> np.dtype[Any]:
    """Returns the type that the caller's array has, which `as_array` may not keep."""
    if is_foreign(given):
        return foreign_dtype(given)
    dtype = getattr(given, "dtype", None)
    return dtype if isinstance(dtype, np.dtype) else np.asarray(given).dtype


def cast_on_device(array: DeviceArray, dtype: np.dtype[Any]) -> DeviceArray:
    """Works as `astype` does for values that the type can hold, if a device array can have it."""
    wanted = dtype if can_hold(dtype) else filtered_type(dtype)
    if wanted == array.dtype or (array.dtype.kind == "b" and wanted == np.uint8):
        return array.view(wanted)
    if array.size == 0:
        return upload(array._context, np.empty(array.shape, wanted))
    formula = "a != 0" if wanted.kind == "b" else "a" if wanted.kind == "f" else "trunc(a)"
    name = f"{wanted.kind}{8 * wanted.itemsize}".replace("b", "u")
    rows = array.reshape(-1, array.shape[-1] if array.ndim else 1)
    formats = (Format(sample_type(rows.dtype), (1, *rows.shape, 1), 2),)
    work = Call("expr", (("f", formula), ("type", name)), 0)
    job = Job(array._context.settings, work, ("in",), formats, (), "yx")
    cast = run_on_device(job, [rows], ["yx"], 1, None, None, goes_to_cuda=False)
    return cast.reshape(array.shape).view(wanted)


def returned_like(result: Any, given: Any, dtype: DTypeLike | None = None) -> Any:
    """Returns a result as the kind of array that the caller gave, and as `dtype` if it can be."""
    wanted = result.dtype if dtype is None else np.dtype(dtype)
    if is_foreign(given):
        return hand_out(result, given, wanted)
    if wanted == result.dtype:
        return result
    is_resident = isinstance(result, DeviceArray)
    return cast_on_device(result, wanted) if is_resident else result.astype(wanted)


def to_device(array: Any) -> DeviceArray:
    """Returns an array in the device's memory, which filters take and return without a transfer.

    It takes whatever filters take, and gives it the type that it would be filtered in, though
    booleans stay booleans. A device array is returned as it is, unless `configure` has since chosen
    another device or other plugins. A CUDA array stays on its GPU.
    """
    if is_foreign(array) and isinstance(array := bring_in(array), DeviceArray):
        if array._memory.loans:  # An earlier result has come in without a copy.
            return array.copy()
        array._memory.block.wait_for_borrower()  # The caller may now change the original.
        return array
    context = _context.context_for(_context.settings)
    if isinstance(array, DeviceArray) and array._context is context:
        return array
    if (axes := stated_axes(array)) and axes != usual_axes(array.shape):
        warn(f"a device array does not keep the names of its axes; give filters axes={axes!r}")
    return upload(context, as_numpy(as_array(array)))
