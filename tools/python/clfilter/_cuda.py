"""The few calls of CUDA's driver that sharing memory with OpenCL takes.

The driver is loaded when a CUDA array first comes in or goes out. All calls use a GPU's primary
context, which is the one that CuPy, PyTorch and JAX work in.
"""

import os
import weakref
from ctypes import (
    CDLL,
    Structure,
    byref,
    c_char_p,
    c_int,
    c_size_t,
    c_uint64,
    c_void_p,
    create_string_buffer,
)
from functools import cache
from typing import Any

from ._errors import DeviceError, OutOfMemoryError
from ._ffi import fields

# These are the values of cuda.h.
OUT_OF_MEMORY = 2
ALLOCATION_PINNED = HANDLE_POSIX_DESCRIPTOR = LOCATION_DEVICE = 1
ACCESS_READ_WRITE = 3
UUID_BYTES = 16
# DLPack and the driver both know CUDA's default stream by this number.
DEFAULT_STREAM = 1
NO_FLAGS = c_uint64(0)


class AllocationProperties(Structure):
    _fields_ = fields(
        ("type handle_types location_type location", c_int),
        ("win32_metadata", c_void_p),
        ("flags", c_uint64),
    )


class Access(Structure):
    _fields_ = fields(("location_type location flags", c_int))


@cache
def driver() -> CDLL:
    try:
        return CDLL("libcuda.so.1")
    except OSError as cause:
        raise DeviceError(f"CUDA's driver cannot be loaded: {cause}") from None


def call(name: str, *arguments: Any) -> None:
    """Calls the driver, and raises if that fails. A plain int is passed as a C int."""
    if status := getattr(driver(), name)(*arguments):
        text = c_char_p()
        driver().cuGetErrorString(status, byref(text))
        kind = OutOfMemoryError if status == OUT_OF_MEMORY else DeviceError
        raise kind(f"{name}: {(text.value or b'').decode()} (CUDA error {status})")


class Gpu:
    """One of CUDA's devices. Within `with`, its context is the calling thread's current one."""

    def __init__(self, ordinal: int, uuid: bytes) -> None:
        self.ordinal, self.uuid = ordinal, uuid
        self.context = c_void_p()
        self.properties = AllocationProperties(
            ALLOCATION_PINNED, HANDLE_POSIX_DESCRIPTOR, LOCATION_DEVICE, ordinal
        )

    def __enter__(self) -> None:
        if not self.context:
            call("cuDevicePrimaryCtxRetain", byref(self.context), self.ordinal)
        call("cuCtxPushCurrent_v2", self.context)

    def __exit__(self, *_: object) -> None:
        call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def finish(self) -> None:
        """Waits for the work on all streams."""
        with self:
            call("cuCtxSynchronize")

    def start_copy(self, target: int, source: int, size: int) -> None:
        """Queues a copy of bytes on the default stream. Call it within `with`."""
        stream = c_void_p(DEFAULT_STREAM)
        call("cuMemcpyDtoDAsync_v2", c_uint64(target), c_uint64(source), c_size_t(size), stream)


@cache
def gpus() -> list[Gpu]:
    """Lists the devices that CUDA shows this process, by their ordinals."""
    count, uuid, found = c_int(), create_string_buffer(UUID_BYTES), []
    call("cuInit", 0)
    call("cuDeviceGetCount", byref(count))
    for ordinal in range(count.value):
        call("cuDeviceGetUuid_v2", uuid, ordinal)
        found.append(Gpu(ordinal, uuid.raw))
    return found


def unmap(gpu: Gpu, address: c_uint64, size: c_size_t, owner: int) -> None:
    """Frees a mapping once CUDA's work is done, unless this is a forked child of `owner`."""
    if os.getpid() == owner and address:
        with gpu:
            call("cuCtxSynchronize")
            driver().cuMemUnmap(address, size)  # This fails if the mapping was never made.
            call("cuMemAddressFree", address, size)


class Mapping:
    """Memory on a GPU, which CUDA reaches at `address` and OpenCL can import from `descriptor`.

    The descriptor is the caller's to pass on or to close.
    """

    def __init__(self, gpu: Gpu, least_size: int) -> None:
        unit, memory, address, descriptor = c_size_t(), c_uint64(), c_uint64(), c_int()
        access = Access(LOCATION_DEVICE, gpu.ordinal, ACCESS_READ_WRITE)
        with gpu:
            call("cuMemGetAllocationGranularity", byref(unit), byref(gpu.properties), 0)
            size = c_size_t(least_size + -least_size % unit.value)
            weakref.finalize(self, unmap, gpu, address, size, os.getpid()).atexit = False
            call("cuMemCreate", byref(memory), size, byref(gpu.properties), NO_FLAGS)
            try:
                call("cuMemAddressReserve", byref(address), size, unit, c_uint64(0), NO_FLAGS)
                call("cuMemMap", address, size, c_size_t(0), memory, NO_FLAGS)
                call("cuMemSetAccess", address, size, byref(access), c_size_t(1))
                export = "cuMemExportToShareableHandle"
                call(export, byref(descriptor), memory, HANDLE_POSIX_DESCRIPTOR, NO_FLAGS)
            finally:
                call("cuMemRelease", memory)  # The mapping keeps the memory.
        self.gpu, self.address, self.size = gpu, address.value, size.value
        self.descriptor = descriptor.value
