"""Reads and makes DLPack capsules, through which array libraries share their memory."""

from ctypes import (
    POINTER,
    PYFUNCTYPE,
    Structure,
    c_char_p,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint64,
    c_void_p,
    py_object,
    pythonapi,
)
from typing import Any

import numpy as np

from ._errors import ImageError
from ._ffi import fields

# These are values of DLDeviceType.
CPU, CUDA, CUDA_HOST, OPENCL, ROCM_HOST, CUDA_MANAGED = 1, 2, 3, 4, 11, 13
ON_HOST = (CPU, CUDA_HOST, ROCM_HOST)
KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}  # NumPy's letters, by DLDataTypeCode
# A capsule's name says at which byte of the struct that it points to the DLTensor starts.
TENSOR_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}
# The struct of a versioned capsule has its flags at this byte, and this is one of them.
FLAGS_OFFSET, IS_COPIED = 24, 2

capsule_name = PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", pythonapi))
capsule_pointer = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))


class Tensor(Structure):
    """A DLTensor. Its strides count samples, and are NULL for a packed array."""

    _fields_ = fields(
        ("data", c_void_p),
        ("device_type device_id ndim", c_int32),
        ("type_code type_bits", c_uint8),
        ("type_lanes", c_uint16),
        ("shape strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


def tensor_in(capsule: object) -> Tensor:
    """Returns the description in a capsule, which is valid while the capsule lives."""
    name = capsule_name(capsule)
    return Tensor.from_address(capsule_pointer(capsule, name) + TENSOR_OFFSETS[name])


def marked_as_copy(capsule: Any) -> Any:
    """Tells the borrower that the samples are its alone, if the capsule's version has flags."""
    name = capsule_name(capsule)
    if name == b"dltensor_versioned":
        c_uint64.from_address(capsule_pointer(capsule, name) + FLAGS_OFFSET).value |= IS_COPIED
    return capsule


def dtype_in(tensor: Tensor) -> np.dtype[Any]:
    if tensor.type_code not in KINDS or tensor.type_lanes != 1 or tensor.type_bits % 8:
        raise ImageError(f"DLPack's type {tensor.type_code} cannot be filtered")
    return np.dtype(f"{KINDS[tensor.type_code]}{tensor.type_bits // 8}")


class Described:
    """Lets NumPy make an array of any address. The array keeps `owner` alive."""

    def __init__(self, owner: object, **interface: Any) -> None:
        self.owner, self.__array_interface__ = owner, interface | {"version": 3}


def array_at(
    address: int,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    strides: tuple[int, ...] | None = None,
    owner: object = None,
) -> np.ndarray[Any, Any]:
    """Returns a NumPy array of the samples at an address. It does not read them."""
    layout = {"shape": shape, "typestr": dtype.str, "strides": strides}
    return np.asarray(Described(owner, data=(address, False), **layout))


def capsule_for(
    array: np.ndarray[Any, Any],
    device: tuple[int, int],
    byte_offset: int,
    max_version: tuple[int, int] | None,
) -> Any:
    """Returns a capsule for an array from `array_at`, whose address is really a device's.

    NumPy makes the capsule, because its destructor must be a C function that is safe on any thread,
    during an exception and at exit. Only the place of the samples is then corrected.
    """
    has_versions = max_version is not None and np.lib.NumpyVersion(np.__version__) >= "2.1.0"
    capsule = array.__dlpack__(max_version=max_version) if has_versions else array.__dlpack__()
    tensor = tensor_in(capsule)
    tensor.device_type, tensor.device_id = device
    tensor.byte_offset = byte_offset
    return capsule
