"""The settings of the package, and its contexts with their caches of plans.

A process usually has one context. An older one lives on while device arrays belong to it, and a
CUDA array on another GPU gets one for that GPU.
"""

import atexit
import errno
import itertools
import logging
import os
import socket
import sys
import threading
import weakref
from collections import OrderedDict
from ctypes import POINTER, byref
from functools import cache, cached_property, lru_cache

from ._errors import DeviceError, UsageError
from ._ffi import ContextOptions, DeviceInfo, MessageCallback, c
from ._handle import Handle, decoded, encoded, entries, pending_warnings
from ._job import Job, Settings
from ._memory import Pool
from ._plan import Plan
from ._pocl import give_pocl_a_folder
from ._watch import reporting_threads

MOST_PLANS = 32
# Before a new plan is made, the cached ones are cut down to this much device memory.
MOST_IDLE_BYTES = 1 << 30

WARN = MessageCallback(lambda _, message: pending_warnings.append(decoded(message)))
NOTE = MessageCallback(
    lambda _, message: logging.getLogger("clfilter").info("%s", decoded(message))
)

settings = Settings()
lock = threading.Lock()  # guards the context and its cache of plans
# This is the ID of the process that first used OpenCL, which a forked child inherits.
process_with_opencl: int | None = None
live_contexts: "weakref.WeakSet[Context]" = weakref.WeakSet()


def configure(
    *,
    device: str | int | None = None,
    plugin_path: str | os.PathLike[str] | None = None,
    memory: int = 0,
) -> None:
    """Sets how later calls work, here and on Dask's workers, and frees cached plans and memory.

    A setting that is left out goes back to its default. The settings are shared by all threads.
    Calls that are under way, and lazy results that exist already, keep their old settings, and
    device arrays stay on their device.

    device: an index, part of a name, "cpu", "gpu", "all", or indices such as "0,2".
        Default: $CLFILTER_DEVICE, else the best GPU, else the CPU.
    plugin_path: folders, separated by colons, to search before $CLFILTER_PLUGIN_PATH.
    memory: the device memory that a call may use, in bytes. Default: 3/4 of the device's.
    """
    global settings
    if not 0 <= memory < 1 << 64:
        raise UsageError(f"memory must be a number of bytes, not {memory}")
    folders = [os.path.abspath(name) for name in os.fspath(plugin_path or "").split(":") if name]
    chosen = None if device is None else str(device)
    settings = Settings(chosen, ":".join(folders) or None, int(memory))
    latest_context.cache_clear()
    with lock:
        for context in live_contexts:
            context.free_caches()


def open_context(chosen: Settings, worker: int = 0) -> Handle:
    """Creates a context, which loads the plugins but does not start OpenCL yet."""
    give_pocl_a_folder()
    options = ContextOptions(
        device=None if chosen.device is None else encoded(chosen.device),
        plugin_path=encoded(chosen.plugin_path or ""),
        warn=WARN,
        note=NOTE,
        worker=worker,
    )
    return Handle(c.clf_context_create, c.clf_context_destroy, byref(options))


def is_dask_worker() -> bool:
    try:
        return bool(sys.modules["distributed"].get_worker())
    except (KeyError, ValueError):
        return False


@cache
def claim_worker_number() -> tuple[int, socket.socket]:
    """Claims the lowest number that no other process of this user and Slurm job has on this host.

    The library picks a worker's device by this number. The claim is the name of an abstract socket
    that never listens, so the system releases it however the process ends. The socket is returned
    so that the cache keeps it open.
    """
    claim = socket.socket(socket.AF_UNIX)
    group = f"\0clfilter-{os.getuid()}-{os.environ.get('SLURM_JOB_ID')}"
    for number in itertools.count(1):
        try:
            claim.bind(f"{group}-{number}")
            break
        except OSError as cause:
            if cause.errno != errno.EADDRINUSE:
                raise
    return number, claim


class Context:
    """A context of the C library, with its plans from the least to the most recently used."""

    def __init__(self, chosen: Settings) -> None:
        self.handle = open_context(chosen, claim_worker_number()[0] if is_dask_worker() else 0)
        self.plans: OrderedDict[tuple[Job, int], Plan] = OrderedDict()
        self.settings = chosen
        self.siblings: dict[int, Context] = {}  # by the index of their device
        live_contexts.add(self)

    @cached_property
    def info(self) -> DeviceInfo:
        """Opens the device, and describes it."""
        info = POINTER(DeviceInfo)()
        self.handle.call(c.clf_context_device, byref(info))
        return info.contents

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.handle, self.info)

    def has_arrays(self) -> bool:
        return "pool" in vars(self) and bool(self.pool.in_use)

    def free_caches(self) -> None:
        self.plans.clear()
        if "pool" in vars(self):
            self.pool.idle.clear()

    def on_gpu(self, uuid: bytes) -> "Context | None":
        """Returns a context like this one on the GPU with a UUID, unless this one is on a CPU."""
        if bytes(self.info.uuid) == uuid:
            return self
        devices = entries(c.clf_device_at, self.handle.pointer)
        found = [each.contents.index for each in devices if bytes(each.contents.uuid) == uuid]
        if not found or self.info.kind == b"cpu":
            return None
        with lock:
            if found[0] not in self.siblings:
                self.siblings[found[0]] = Context(self.settings._replace(device=str(found[0])))
            return self.siblings[found[0]]

    def plan(self, job: Job, phase: int = 0) -> Plan:
        """Returns the cached plan for a job or one of its phases, or makes it."""
        with lock:
            plan = self.plans.pop((job, phase), None) or self.take_suitable_plan(job, phase)
            if plan is None:
                self.forget_old_plans()
                plan = Plan(job, phase, self.handle)
            self.plans[job, phase] = plan
            return plan

    def take_suitable_plan(self, job: Job, phase: int) -> Plan | None:
        """Takes a plan out of the cache that was made for the same job with other metadata."""
        wanted = job._replace(headers=()), phase
        for (other, its_phase), plan in self.plans.items() if job.headers else ():
            if (other._replace(headers=()), its_phase) == wanted and plan.suits(job):
                return self.plans.pop((other, its_phase))
        return None

    def forget_old_plans(self) -> None:
        while (
            len(self.plans) >= MOST_PLANS
            or sum(plan.stats.memory for plan in self.plans.values()) > MOST_IDLE_BYTES
        ):
            self.plans.popitem(last=False)


@lru_cache(maxsize=1)
def latest_context(chosen: Settings) -> Context:
    """Makes a context, unless one with the same device and plugins has arrays that are in use."""
    for context in live_contexts:
        if context.has_arrays() and context.settings._replace(memory=chosen.memory) == chosen:
            return context
    return Context(chosen)


def check_process() -> None:
    """Refuses the two callers that would wait for the device for ever.

    A forked child lacks the driver's threads, and a progress function's own run holds the device.
    """
    global process_with_opencl
    if reporting_threads and threading.get_ident() in reporting_threads:
        raise UsageError("a progress function cannot call filters or use device arrays")
    process = os.getpid()
    if process_with_opencl not in (None, process):
        raise DeviceError(
            "OpenCL does not work in a process that was forked after its use; start it with "
            "multiprocessing's 'spawn' or 'forkserver' method"
        )
    process_with_opencl = process


@atexit.register
def finish_queued_work() -> None:
    """Waits for work that nobody has read. PoCL crashes if it is still compiling during exit."""
    for context in list(live_contexts) if process_with_opencl == os.getpid() else ():
        if "pool" in vars(context):
            c.clf_context_finish(context.handle.pointer, None)


def context_for(chosen: Settings) -> Context:
    """Returns the context for these settings. Other settings than last time replace the context."""
    check_process()
    with lock:
        return latest_context(chosen)
