"""A mock of as much of CuPy as clfilter and its tests use, on the mock of CUDA's driver.

Its arrays are NumPy's, which DLPack presents as CUDA's. An assignment is queued as on a stream.
"""

import ctypes
import os
from contextlib import nullcontext

import numpy as np

ORDINAL = int(os.environ.get("MOCK_CUDA_DEVICE", "0"))
CPU, CUDA = 1, 2
driver = ctypes.CDLL("libcuda.so.1")
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
operands_of_queued_copies = []


def move(capsule, old, new):
    """Changes the device of a DLManagedTensor, which follows its pointer to the samples."""
    device = (ctypes.c_int * 2).from_address(capsule_pointer(capsule, b"dltensor") + 8)
    assert tuple(device) == old
    device[:] = new
    return capsule


class ndarray:
    device = nullcontext()

    def __init__(self, samples):
        self.samples, self.shape, self.dtype = samples, samples.shape, samples.dtype

    def __dlpack_device__(self):
        return CUDA, ORDINAL

    def __dlpack__(self, stream):
        assert stream in (None, 1)
        return move(self.samples.__dlpack__(), (CPU, 0), (CUDA, ORDINAL))

    def get(self):
        driver.cuCtxSynchronize()
        operands_of_queued_copies.clear()
        return self.samples.copy()

    def __getitem__(self, index):
        return ndarray(self.samples[index])

    def __setitem__(self, index, values):
        target = self.samples[index]
        source = np.array(np.broadcast_to(values.get(), target.shape), order="C")
        assert target.flags.c_contiguous and source.dtype == target.dtype
        operands_of_queued_copies.append(source)
        addresses = [ctypes.c_void_p(each.ctypes.data) for each in (target, source)]
        driver.cuMemcpyDtoDAsync_v2(*addresses, ctypes.c_size_t(source.nbytes), ctypes.c_void_p(1))

    def astype(self, dtype, order="K"):
        return ndarray(self.get().astype(dtype, order=order))

    def __eq__(self, other):
        return self.get() == other.get()

    def __ne__(self, other):
        return self.get() != other.get()

    def __abs__(self):
        return abs(self.get())


def asarray(array):
    return ndarray(np.array(array))


def broadcast_to(array, shape):
    steps = np.broadcast_to(array.samples, shape).strides
    return ndarray(np.lib.stride_tricks.as_strided(array.samples, shape, steps))


def from_dlpack(array):
    class OnHost:
        def __dlpack__(self, **_):
            return move(array.__dlpack__(stream=1), (CUDA, ORDINAL), (CPU, 0))

    return ndarray(np.asarray(Writable(np.from_dlpack(OnHost()))))


class Writable:
    """Undoes NumPy's mark of an array from a capsule without a version as read-only."""

    def __init__(self, array):
        self.array = array
        self.__array_interface__ = array.__array_interface__ | {"data": (array.ctypes.data, False)}
