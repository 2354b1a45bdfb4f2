"""What all the functions share: SciPy's rules for arguments, input arrays and results.

A function makes a `Source` of its input and a `Target` of its `output`, adds stages to the source's
node, and returns `target.deliver(cast(node, target.dtype))`.
"""

import math
import operator
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from .. import _kinds
from .._arrays import fits_float32
from .._device import DeviceArray
from .._errors import UsageError, warn
from .._foreign import is_foreign, library_of
from ._graph import FLOAT, TYPE_NAMES, Node, evaluate, formula, leaf, numbers

# These are the borders of the filters for SciPy's modes. Interpolation gives other meanings to
# "constant" and "wrap".
BORDERS = {name: name for name in ["reflect", "mirror", "nearest", "wrap", "constant"]} | {
    "grid-mirror": "reflect",
    "grid-wrap": "wrap",
    "grid-constant": "constant",
}
# These are the library's types that stand for those that it lacks.
STAND_INS = {"b1": "u1", "i1": "i2", "i8": "i4", "u8": "u4", "f8": "f4"}
LARGEST_FLOAT = float(np.finfo(FLOAT).max)
LEAST_NORMAL_FLOAT = float(np.finfo(FLOAT).tiny)
# Below this, the precision of a float32 would soon be lost to underflow.
LEAST_SAFE_FLOAT = 1e-30


class UnsupportedError(UsageError, NotImplementedError):
    """SciPy takes these arguments, but clfilter cannot give SciPy's result for them."""

    __module__ = "clfilter.ndimage"


def unsupported(what: str) -> UnsupportedError:
    """Returns the error for a thing that we cannot do, such as "complex numbers"."""
    return UnsupportedError(f"clfilter.ndimage does not support {what}; use scipy.ndimage for that")


def is_array(output: Any) -> bool:
    """Returns whether `output=` is an array to fill, and not a type or None."""
    return output is not None and not isinstance(output, type | np.dtype | str)


def per_axis(value: Any, count: int, name: str) -> list[Any]:
    """Returns a list with a value for each of `count` axes, from one value or a sequence."""
    if isinstance(value, str | int | float | None) or not np.iterable(value):
        return [value] * count
    if isinstance(value, Mapping):  # SciPy would take its keys for the values.
        raise TypeError(f"{name} takes values in the order of the array's axes, not a mapping")
    values = list(value)
    if len(values) != count:
        raise RuntimeError(
            f"{name} has {len(values)} values for {count} axes: a sequence argument must have "
            "length equal to input rank, or to the length of axes="
        )
    return values


def checked_axis(axis: Any, ndim: int) -> int:
    """Returns an axis counted from 0, or raises NumPy's AxisError."""
    if isinstance(axis, str):
        raise TypeError(f"ndimage takes an axis by its number, not by a name such as {axis!r}")
    axis = operator.index(axis)
    if not -ndim <= axis < ndim:
        raise getattr(np, "exceptions", np).AxisError(
            f"axis {axis} is out of range for {ndim} dimensions"
        )
    return int(axis % ndim)


def checked_axes(axes: Any, ndim: int) -> list[int]:
    """Returns the axes that `axes=` names, counted from 0, in the caller's order."""
    if axes is None:
        return list(range(ndim))
    if not np.isscalar(axes) and not isinstance(axes, Iterable):
        raise ValueError(f"axes must be an integer, several integers or None, not {axes!r}")
    listed = [checked_axis(axis, ndim) for axis in (axes if np.iterable(axes) else [axes])]
    if len(set(listed)) < len(listed):
        raise ValueError(f"axes must be unique, and {listed} are not")
    return listed


def border_of(mode: Any) -> str:
    """Returns the filters' name for one of SciPy's modes."""
    if not isinstance(mode, str) and np.iterable(mode):
        raise RuntimeError("this filter takes one mode for all axes, not a sequence of modes")
    if mode not in BORDERS:
        raise RuntimeError(f"boundary mode not supported: {mode!r} is not in {', '.join(BORDERS)}")
    return BORDERS[mode]


def checked_float(value: Any, name: str) -> float:
    """Returns a number such as cval, and refuses one that a float32 would make infinite or 0."""
    if isinstance(value, complex | np.complexfloating):
        raise unsupported("complex numbers")
    number = float(value)
    if math.isfinite(number) and number and not 1e-45 < abs(number) <= LARGEST_FLOAT:
        raise unsupported(f"{name}={number}, which is outside the range of float32")
    return number


def border_text(mode: Any, cval: Any) -> str:
    """Returns a stage's parameters for a mode and its constant."""
    border = border_of(mode)
    if border != "constant":
        return f"border={border}"
    return f"border=constant value={numbers([checked_float(cval, 'cval')])}"


def stored_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Returns the library's type that holds the values of a caller's type."""
    code = dtype.str[1:]
    if dtype.kind == "c":
        raise unsupported("complex numbers")
    if dtype.kind not in "buif" or dtype.itemsize > 8:
        raise RuntimeError(f"data type not supported: {dtype}")
    return np.dtype(STAND_INS.get(code, code))


def limits_of(dtype: np.dtype[Any]) -> tuple[float, float]:
    """Returns the least and the greatest value of a type."""
    if dtype.kind in "bf":
        return (0, 1) if dtype.kind == "b" else (-math.inf, math.inf)
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def check_narrowing(array: Any, samples: Any, dtype: np.dtype[Any]) -> None:
    """Objects to what a NumPy or CUDA array of 64 bits has lost in becoming `samples`.

    The rounding of float64 is no fault, because the manual states it.
    """
    name = _kinds.dtype_of(array).name
    if not name.startswith("float"):
        if (samples != array).any():
            raise unsupported(f"{name} values that do not fit in {dtype.name}")
        return
    sizes = abs(samples)
    if ((sizes == math.inf) & (abs(array) != math.inf)).any():
        raise unsupported("float64 values that are too large for float32")
    if ((sizes == 0) & (abs(array) != 0)).any():
        warn("some float64 values are too small for float32, and become 0")
    elif ((sizes > 0) & (sizes < LEAST_NORMAL_FLOAT)).any() and not (
        sizes > LEAST_SAFE_FLOAT
    ).any():
        warn("the float64 values are too small for float32, and lose digits")


def narrowed(array: Any, dtype: np.dtype[Any]) -> Any:
    """Converts a NumPy array to a type of the library, and objects if its values do not fit."""
    if array.dtype.itemsize < 8 or not array.size:
        return array.astype(dtype)
    if array.dtype.kind == "f":
        # The processor's flags tell at no cost whether any value has left the range.
        samples, faults = np.empty_like(array, dtype), []
        with np.errstate(all="call", call=lambda fault, _: faults.append(fault)):
            np.positive(array, out=samples)
        if faults:
            check_narrowing(array, samples, dtype)
        return samples
    samples = array.astype(dtype)
    if dtype.kind != "f":
        check_narrowing(array, samples, dtype)
    elif not fits_float32(array):
        warn(f"{array.dtype.name} values were rounded to float32")
    return samples


def narrowed_on_gpu(given: Any, dtype: np.dtype[Any]) -> Any:
    """Does the same for a CUDA array of 64 bits, with its own library."""
    library, stored = library_of(given), stored_type(dtype)
    samples = library.packed_copy(given, stored)
    check_narrowing(given, library.packed_copy(samples, dtype), stored)
    return samples


def on_host(function: Callable[..., Any], array: Any, dtype: Any, *arguments: Any) -> Any:
    """Calls a function on a NumPy array, or lazily on each chunk of a Dask array."""
    if not _kinds.is_lazy(array):
        return function(array, *arguments)
    return array.map_blocks(function, *arguments, meta=np.empty((0,) * array.ndim, dtype))


class Source:
    """A caller's array, of any kind. `dtype` is the type that SciPy would see."""

    def __init__(self, given: Any) -> None:
        self.is_on_host = not _kinds.is_on_device(given)
        self.given = _kinds.as_array(given) if self.is_on_host else given
        self.dtype = np.dtype(_kinds.dtype_of(self.given).newbyteorder("="))
        is_wide = is_foreign(given) and self.dtype.itemsize >= 8
        self.array = _kinds.as_array(narrowed_on_gpu(given, self.dtype) if is_wide else self.given)
        self.shape: tuple[int, ...] = tuple(self.array.shape)
        self.ndim = len(self.shape)

    def samples(self, as_float: bool = False) -> Any:
        """Returns the array in a type of the library, with at least one dimension.

        It is a copy only if the library lacks the type. 64-bit integers must fit in 32 bits, unless
        `as_float` says that they may be rounded. An empty array gives a single 0, so that no stage
        needs a case for it.
        """
        dtype = stored_type(self.array.dtype)
        if 0 in self.shape:
            return np.zeros([1] * self.ndim, dtype)
        array = self.array if self.ndim else self.array[None]
        if array.dtype == bool:
            return array.view(np.uint8)
        if as_float and array.dtype.itemsize == 8:
            dtype = FLOAT
        return array if array.dtype in TYPE_NAMES else on_host(narrowed, array, dtype, dtype)

    def node(self, as_float: bool = False) -> Node:
        """Returns the node of `samples`."""
        return leaf(self.samples(as_float))

    def mask(self) -> Node:
        """Returns the node that is 1 where a sample is not 0, and otherwise 0."""
        if self.dtype.kind == "c":
            raise TypeError("Complex type not supported")
        if self.dtype == bool or 0 in self.shape:
            return self.node().converted(np.uint8)
        if self.is_on_host and self.dtype.itemsize >= 4:
            stored_type(self.dtype)
            return Source(self.array != 0).node()
        # Saturating keeps a large integer away from float32, of whose rounding the library warns.
        node = self.node()
        narrow = {np.dtype("i4"): np.int16, np.dtype("u4"): np.uint16}.get(node.dtype, node.dtype)
        return formula("a != 0", np.uint8, node.converted(narrow))


class Target:
    """What `output=` asks for: a new array of some type, or the filling of a given one.

    `dtype` is the default type, and `shape` the result's. Both default to the source's.
    """

    def __init__(self, output: Any, source: Source, dtype: Any = None, shape: Any = None) -> None:
        self.source = source
        self.array: Any = None
        self.shape: tuple[int, ...] = source.shape if shape is None else tuple(shape)
        if output is None:
            output = source.dtype if dtype is None else dtype
        elif is_array(output):
            self.array = output if _kinds.is_on_device(output) else _kinds.as_array(output)
            self.check_array()
            output = _kinds.dtype_of(self.array)
        self.dtype = np.dtype(np.dtype(output).newbyteorder("="))
        stored_type(self.dtype)
        self.is_empty = 0 in self.shape

    def check_array(self) -> None:
        if tuple(self.array.shape) != self.shape:
            raise RuntimeError(f"output shape not correct: {self.array.shape} for {self.shape}")
        if _kinds.is_lazy(self.array) or _kinds.is_lazy(self.source.array):
            raise unsupported("an array as the output of work on Dask arrays")
        if isinstance(self.array, np.ndarray) and not self.array.flags.writeable:
            raise ValueError("output array is read-only")

    def deliver(self, node: Node) -> Any:
        """Runs the stages, and returns the result as the caller wants it.

        The node comes from `cast`. Nothing runs if the result is empty.
        """
        if self.is_empty:
            return self.deliver_array(np.empty(self.shape, node.dtype))
        out = self.array
        is_direct = type(out) is type(self.source.array) and self.shape and out.dtype == node.dtype
        result = evaluate(node, out if is_direct else None)
        return out if result is out else self.deliver_array(result)

    def deliver_copy(self) -> Any:
        """Returns the source unchanged, with all its digits. It must have the result's type."""
        if self.source.is_on_host:
            return self.deliver_array(self.source.array.copy())
        return self.deliver(self.source.node())

    def deliver_array(self, result: Any) -> Any:
        """Does the same for an array that is computed already."""
        if not self.shape:
            result = result.reshape(())
        if self.dtype == bool or (result.dtype, self.dtype) == (np.int32, np.uint32):
            result = result.view(self.dtype)
        if isinstance(self.array, np.ndarray):
            self.array[...] = _kinds.as_numpy(result)
        elif self.array is not None:
            self.array[...] = _kinds.returned_like(result, self.array, self.dtype)
        else:
            if self.is_empty and _kinds.is_lazy(self.source.array):
                result = sys.modules["dask.array"].from_array(result)
            elif self.is_empty and not self.source.is_on_host:
                result = _kinds.to_device(result)
            # A device array has no 64 bits, and float32 in their place would round integers.
            is_kept = isinstance(self.source.given, DeviceArray) and self.dtype.itemsize == 8
            return _kinds.returned_like(result, self.source.given, None if is_kept else self.dtype)
        return self.array


def cast(node: Node, dtype: np.dtype[Any], bounds: tuple[float, float] | None = None) -> Node:
    """Converts values to a caller's type as SciPy's C code does, and stores them in our type.

    A float loses its fraction, and an integer that does not fit wraps round. `bounds` are the least
    and the greatest value that can occur, if they are known. A negative value for an unsigned type
    of 32 bits or more stays in an int32, and wraps round when it is delivered.
    """
    stored = stored_type(dtype)
    if dtype.kind == "f":
        return node.converted(stored)
    low, high = bounds or limits_of(node.dtype)
    least, most = limits_of(dtype)
    is_whole, fits = node.dtype.kind != "f", least - 1 < low and high < most + 1
    if stored == np.uint32 and low <= -1:
        stored = np.dtype(np.int32)
    if node.dtype == np.uint32 and dtype.itemsize == 8:
        return node
    if fits or dtype.itemsize >= 4:
        return node.converted(stored) if is_whole else formula("trunc(a)", stored, node)
    value, period = "a" if is_whole else "trunc(a)", 256**dtype.itemsize
    wrapped = f"{value} - {period} * floor(({value} - {least}) * {1 / period})"
    return formula(f"{wrapped} != 0" if dtype.kind == "b" else wrapped, stored, node)
