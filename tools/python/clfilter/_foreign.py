"""Brings the GPU arrays of CuPy, PyTorch and JAX to the device, and returns results in their kind.

OpenCL cannot import the memory that those libraries allocate. So CUDA copies an input into a shared
block, on the GPU, and a result is lent to the library as it is.
"""

import sys
from functools import cache
from typing import Any

import numpy as np

from . import _context, _cuda, _dlpack
from ._arrays import LARGEST_GAPLESS_FLOAT, Array, filtered_type, warn_of_rounded
from ._context import Context
from ._device import DeviceArray, can_hold, empty, lend, packed_strides
from ._errors import DeviceError, ImageError, warn
from ._memory import Memory

FLOAT32 = np.dtype(np.float32)
# A view is packed first if its samples are spread over more than this many times their size.
MOST_SPREAD = 2


class EarlyLoan:
    """Lends an array without waiting for it, so that a library wraps it while the kernels run."""

    def __init__(self, array: DeviceArray) -> None:
        self.array, self.device = array, array.__dlpack_device__()

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(self, *, max_version: tuple[int, int] | None = None, **_: object) -> Any:
        return lend(self.array, self.device, max_version)


class Library:
    """What is needed of an array library. This base serves any other that has DLPack.

    Results for such a library are device arrays, which it can take through DLPack itself.
    """

    def packed_copy(self, array: Any, dtype: np.dtype[Any]) -> Any:
        raise ImageError(f"an array of this library must be packed and of {dtype} to be filtered")

    def borrow(self, array: DeviceArray) -> Any:
        """Wraps the array, whose samples need not be complete until its memory's `after_use`."""
        return array

    def to_host(self, array: Any) -> Array:
        return np.from_dlpack(array, device="cpu")

    def from_host(self, array: Array, like: Any) -> Any:
        return array


class CuPy(Library):
    def packed_copy(self, array: Any, dtype: np.dtype[Any]) -> Any:
        with array.device:
            return array.astype(dtype, order="C")

    def borrow(self, array: DeviceArray) -> Any:
        return sys.modules["cupy"].from_dlpack(EarlyLoan(array))

    def to_host(self, array: Any) -> Any:
        return array.get()

    def from_host(self, array: Array, like: Any) -> Any:
        with like.device:
            return sys.modules["cupy"].asarray(array)


class Torch(Library):
    def packed_copy(self, array: Any, dtype: np.dtype[Any]) -> Any:
        torch = sys.modules["torch"]
        kind = getattr(torch, dtype.name)
        return array.resolve_neg().to(kind, copy=True, memory_format=torch.contiguous_format)

    def borrow(self, array: DeviceArray) -> Any:
        return sys.modules["torch"].from_dlpack(EarlyLoan(array))

    def to_host(self, array: Any) -> Any:
        return array.cpu().numpy()

    def from_host(self, array: Array, like: Any) -> Any:
        return sys.modules["torch"].from_numpy(array).to(like.device)


class Jax(Library):
    def packed_copy(self, array: Any, dtype: np.dtype[Any]) -> Any:
        jax = sys.modules["jax"]
        return jax.numpy.array(array, jax.dtypes.canonicalize_dtype(dtype))

    def borrow(self, array: DeviceArray) -> Any:
        is_packed = array.strides == packed_strides(array.shape, array.dtype.itemsize)
        usable = array if is_packed and not array._offset else array.copy()
        return sys.modules["jax"].numpy.from_dlpack(usable)

    def to_host(self, array: Any) -> Array:
        return np.asarray(array)

    def from_host(self, array: Array, like: Any) -> Any:
        return sys.modules["jax"].device_put(array, like.sharding)


LIBRARIES = {"cupy": ("ndarray", CuPy()), "torch": ("Tensor", Torch()), "jax": ("Array", Jax())}
OTHER_LIBRARY = Library()


def library_of(array: Any) -> Library:
    for module, (name, library) in LIBRARIES.items():
        if isinstance(array, getattr(sys.modules.get(module), name, ())):
            return library
    return OTHER_LIBRARY


def is_foreign(given: Any) -> bool:
    """Returns whether this is another library's array, in the memory of one GPU."""
    if isinstance(given, np.ndarray | DeviceArray) or not hasattr(given, "__dlpack_device__"):
        return False
    # Release 1.0 gave NumPy results for whatever NumPy could convert, such as TensorFlow's tensors.
    if hasattr(given, "__array__") and library_of(given) is OTHER_LIBRARY:
        return False
    try:
        return given.__dlpack_device__()[0] not in _dlpack.ON_HOST
    except (BufferError, TypeError, ValueError):  # It is on several devices, or on none.
        return False


class BareArray:
    """Gives a shape and a type to an array of which only its DLPack methods are known."""

    def __init__(self, given: Any) -> None:
        self.__dlpack__, self.__dlpack_device__ = given.__dlpack__, given.__dlpack_device__
        capsule = given.__dlpack__(stream=None)
        tensor = _dlpack.tensor_in(capsule)
        self.shape, self.dtype = tuple(tensor.shape[: tensor.ndim]), _dlpack.dtype_in(tensor)


def type_name(array: Any) -> str:
    return name_of_type(array.dtype)


@cache
def name_of_type(dtype: object) -> str:
    """Returns a name such as "float32". The cache is there because NumPy takes long to make it."""
    return str(dtype).removeprefix("torch.")


def foreign_dtype(array: Any) -> np.dtype[Any]:
    """Returns NumPy's name for the array's type. For a short float that it lacks, it is float32."""
    name = type_name(BareArray(array) if library_of(array) is OTHER_LIBRARY else array)
    return FLOAT32 if name.startswith(("bfloat", "float8", "float4")) else np.dtype(name)


def as_filtered_type(array: Any, library: Library) -> Any:
    """Converts an array on its GPU if need be, and warns as for a NumPy array."""
    dtype = foreign_dtype(array)
    # PyTorch may negate a view only by a flag, which DLPack does not pass on.
    is_negated = isinstance(library, Torch) and array.is_neg()
    if can_hold(dtype) and name_of_type(dtype) == type_name(array) and not is_negated:
        return array
    converted = library.packed_copy(array, filtered_type(dtype))
    if dtype.itemsize > FLOAT32.itemsize:
        is_number = array == array
        if ((library.packed_copy(converted, dtype) != array) & is_number).any():
            warn_of_rounded(dtype)
    return converted


def has_large_integers(array: Any, library: Library) -> bool:
    if type_name(array) not in ("int32", "uint32") or library is OTHER_LIBRARY or 0 in array.shape:
        return False
    return bool(abs(library.packed_copy(array, FLOAT32)).max() >= LARGEST_GAPLESS_FLOAT)


def context_beside(array: Any) -> Context:
    """Returns the context that can share an array's memory. If none can, it raises the cause."""
    kind, ordinal = array.__dlpack_device__()
    if kind not in (_dlpack.CUDA, _dlpack.CUDA_MANAGED):
        raise DeviceError("only CUDA's memory can be shared")
    context = _context.context_for(_context.settings).on_gpu(_cuda.gpus()[ordinal].uuid)
    if not context:
        raise DeviceError("clfilter works on another device; see clfilter.device()")
    if not context.pool.gpu:
        raise DeviceError("the OpenCL driver lacks cl_khr_external_memory_opaque_fd")
    return context


def copy_in(array: Any, library: Library, context: Context) -> DeviceArray:
    """Returns a CUDA array as a device array. Its GPU's context must be current."""
    shape, dtype = tuple(array.shape), foreign_dtype(array)
    if 0 in shape:
        return empty(context, shape, dtype)
    # This makes the default stream wait for the work on the caller's current stream.
    capsule = array.__dlpack__(stream=_cuda.DEFAULT_STREAM)
    tensor = _dlpack.tensor_in(capsule)
    strides = packed_strides(shape, dtype.itemsize)
    size = strides[0] * shape[0] if shape else dtype.itemsize
    if tensor.strides:
        strides = tuple(step * dtype.itemsize for step in tensor.strides[: len(shape)])
    reaches = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True) if n > 1]
    before, span = -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + dtype.itemsize
    if 0 in reaches or span > MOST_SPREAD * size:
        return copy_in(library.packed_copy(array, dtype), library, context)

    start = tensor.data + tensor.byte_offset - before
    memory = context.pool.lent.get(start)  # An earlier result needs no copy.
    if memory is None:
        memory = Memory(context.pool, span, is_shared=True)
        memory.fill_from_cuda(start, span, capsule)
    return DeviceArray(context, memory, before, shape, strides, dtype)


def bring_in(given: Any) -> DeviceArray | Array:
    """Returns a foreign array as a device array, or else, with a warning, as a NumPy array."""
    library = library_of(given)
    array = as_filtered_type(BareArray(given) if library is OTHER_LIBRARY else given, library)
    try:
        context = context_beside(array)
    except DeviceError as cause:
        warn(f"a GPU array goes through the host, which is slow: {cause}")
        return library.to_host(array)
    assert context.pool.gpu
    with context.pool.gpu:
        made = copy_in(array, library, context)
        made._memory.has_large_integers = has_large_integers(array, library)
    return made


def hand_out(result: DeviceArray | Array, like: Any, dtype: np.dtype[Any]) -> Any:
    """Returns a result as an array of the same library as `like`, and of the type `dtype`."""
    library = library_of(like)
    if isinstance(result, DeviceArray) and library is OTHER_LIBRARY:
        return result
    if not isinstance(result, DeviceArray) or not result._context.pool.gpu:
        on_host = result.get() if isinstance(result, DeviceArray) else result
        return library.from_host(np.asarray(on_host, dtype, order="C"), like)
    if min(result.strides, default=0) < 0:
        result = result.copy()
    pool = result._context.pool
    assert pool.gpu
    with pool.gpu:
        made = library.borrow(result)
        result._memory.after_use()
        is_kept = dtype == result.dtype and pool.can_spare_shared_block(result.nbytes)
        return made if is_kept else library.packed_copy(made, dtype)
