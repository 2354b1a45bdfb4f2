"""The device memory behind device arrays: how it is reused, and how other libraries borrow it.

A block is one buffer of the C library. It is shared if it is CUDA's memory that OpenCL has
imported. All of a context's work is on one queue, so a block can be reused at once, even while
earlier work on it is still queued. Only a borrower works outside that queue. So a block is released
whenever a borrower may touch it, and the borrower's work is waited for before it is acquired again.
"""

import os
import sys
import threading
import weakref
from ctypes import byref
from functools import cached_property

from . import _cuda
from ._errors import DeviceError, OutOfMemoryError
from ._ffi import HANDLE_OPAQUE_FD, DeviceInfo, Image, c
from ._handle import Handle, call, decoded

# Idle blocks are kept up to this share of the device's memory, and up to this number.
IDLE_SHARE, MOST_IDLE_BLOCKS = 1 / 8, 64
# A shared block takes 2 MiB at least, so a smaller array moves to one only when it is exported.
LEAST_SHARED_BYTES = 1 << 20
# The driver keeps a file descriptor for each shared block, and a process often has only 1024.
MANY_SHARED_BLOCKS = 256
CUDA_LIBRARIES = frozenset(["cupy", "jax", "torch"])
# An image's row has a limit, so plain bytes are described to the library in rows of this length.
ROW_BYTES = 256


def image_of_bytes(size: int) -> Image:
    """Describes a number of bytes, rounded up to whole rows, as an image of u8."""
    row = ROW_BYTES if size < 1 << 32 else ROW_BYTES << 12
    return Image(None, 1, row, -(-size // row))


class Block:
    def __init__(self, context: Handle, size: int, gpu: _cuda.Gpu | None) -> None:
        self.size, self.mapping = size, _cuda.Mapping(gpu, size) if gpu else None
        # This is None during a change, because Ctrl-C may strike before or after the library acts.
        self.is_released: bool | None = self.mapping is not None
        self.was_lent = False  # CUDA's work on it may be under way.
        self.source: object = None  # This keeps alive what CUDA is copying into it.
        arguments = [context.pointer, size]
        if self.mapping:
            arguments[1:] = HANDLE_OPAQUE_FD, self.mapping.descriptor, self.mapping.size
        create = c.clf_buffer_import if self.mapping else c.clf_buffer_create
        try:
            self.buffer = Handle(
                create, c.clf_buffer_destroy, *arguments, parent=(context, self.mapping)
            )
        except (DeviceError, OutOfMemoryError):
            if self.mapping:
                os.close(self.mapping.descriptor)
            raise

    def wait_for_borrower(self) -> None:
        if self.was_lent and self.mapping:
            self.mapping.gpu.finish()
        self.was_lent, self.source = False, None

    def acquire(self) -> None:
        if self.is_released is not False:
            self.wait_for_borrower()
            self.is_released = None
            self.buffer.call(c.clf_buffer_acquire)
            self.is_released = False

    def release(self) -> None:
        if not self.is_released:
            self.is_released = None
            self.buffer.call(c.clf_buffer_release)
            self.is_released = True


class Pool:
    """The blocks of one context.

    A block comes back whenever Python collects its last array, which may be in the middle of any
    function here. So the pool's own changes take no lock, and each is one step on a dict.
    """

    def __init__(self, context: Handle, info: DeviceInfo) -> None:
        self.context, self.info = context, info
        # A use of blocks holds this from `acquire` to `after_use`. Otherwise one thread could
        # release a block that another is about to queue work on.
        self.use_lock = threading.RLock()
        self.idle: dict[Block, None] = {}  # from the oldest to the newest
        # This has the block of each Memory by its ID, and None for each pinned array. Otherwise a
        # block in a cycle of garbage would be destroyed first, and then come back to the pool.
        self.in_use: dict[int, Block | None] = {}
        self.lent: weakref.WeakValueDictionary[int, Memory] = weakref.WeakValueDictionary()
        self.shared: weakref.WeakSet[Block] = weakref.WeakSet()
        self.can_import = bool(info.imports & 1 << HANDLE_OPAQUE_FD) and any(info.uuid)

    @cached_property
    def gpu(self) -> _cuda.Gpu | None:
        """Loads CUDA's driver, and returns its device if that is the pool's and can share."""
        try:
            gpus = _cuda.gpus() if self.can_import else []
        except DeviceError:
            return None
        return next((gpu for gpu in gpus if gpu.uuid == bytes(self.info.uuid)), None)

    def can_spare_shared_block(self, size: int) -> bool:
        """Returns whether an array of this size may keep a shared block that it does not need."""
        return size >= LEAST_SHARED_BYTES and len(self.shared) <= MANY_SHARED_BLOCKS

    def is_worth_sharing(self, size: int) -> bool:
        """Returns whether a new array is likely enough to go to CUDA to start out shared."""
        if not self.can_import or not self.can_spare_shared_block(size):
            return False
        return not sys.modules.keys().isdisjoint(CUDA_LIBRARIES) and self.gpu is not None

    def take(self, size: int, is_shared: bool) -> Block:
        for block in reversed(list(self.idle)):
            fits = block.size == size and (block.mapping is not None) == is_shared
            if fits and self.idle.pop(block, False) is None:
                return block
        if size > self.info.largest_allocation and not is_shared:
            raise OutOfMemoryError(
                f"an array on {decoded(self.info.name)} may have {self.info.largest_allocation} "
                f"bytes, not {size}; a NumPy or Dask array of this size is filtered in tiles"
            )
        try:
            block = Block(self.context, size, self.gpu if is_shared else None)
        except OutOfMemoryError:
            self.idle.clear()
            block = Block(self.context, size, self.gpu if is_shared else None)
        if is_shared:
            self.shared.add(block)
        return block

    def give_back(self, block: Block) -> None:
        self.idle[block] = None
        blocks = list(self.idle)
        excess = sum([each.size for each in blocks]) - IDLE_SHARE * self.info.memory
        for count, oldest in enumerate(blocks):
            if excess <= 0 and len(blocks) - count <= MOST_IDLE_BLOCKS:
                break
            self.idle.pop(oldest, None)
            excess -= oldest.size


class Memory:
    """The bytes that an array and its views share. Its block goes back to the pool at the end."""

    def __init__(self, pool: Pool, size: int, is_shared: bool = False) -> None:
        described = image_of_bytes(size)
        self.pool, self.size = pool, described.width * described.height
        self.loans: set[int] = set()
        # It holds 32-bit integers that a float cannot, as far as is known without reading them.
        self.has_large_integers = False
        self.block = pool.take(self.size, is_shared or pool.is_worth_sharing(size))
        pool.in_use[id(self)] = self.block

    def __del__(self) -> None:
        if hasattr(self, "block"):
            del self.pool.in_use[id(self)]
            self.pool.give_back(self.block)

    def fill_from_cuda(self, address: int, size: int, source: object) -> None:
        """Starts a copy into a shared block, for which its next use waits. It keeps `source`."""
        block = self.block
        assert block.mapping
        block.release()
        block.wait_for_borrower()
        block.was_lent, block.source = True, source
        block.mapping.gpu.start_copy(block.mapping.address, address, size)

    def after_use(self) -> None:
        """Ends a use that began with `block.acquire`. With a borrower, it waits for the device."""
        if self.loans:
            with self.pool.use_lock:
                self.block.was_lent = True
                self.block.release()

    def move_to_shared_block(self) -> None:
        """Copies the bytes to a block that CUDA can reach. The caller holds `use_lock`."""
        old, new = self.block, self.pool.take(self.size, is_shared=True)
        source, target = image_of_bytes(self.size), image_of_bytes(self.size)
        source.buffer, target.buffer = old.buffer.pointer, new.buffer.pointer
        new.acquire()
        call(c.clf_buffer_copy, byref(source), byref(target))
        self.block = self.pool.in_use[id(self)] = new
        self.pool.give_back(old)


class Loan:
    """Stands for another library's use of some memory, for as long as that library keeps it."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        memory.loans.add(id(self))
        if memory.block.mapping:
            memory.pool.lent[memory.block.mapping.address] = memory

    def __del__(self) -> None:
        self.memory.loans.discard(id(self))
