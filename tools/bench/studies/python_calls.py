#!/usr/bin/env python3
"""Times the Python package against the C calls that it makes, and Dask against a direct call.

The package must be importable, and CLFILTER_DEVICE picks the device.
"""

import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import clfilter
import dask.array as da
import numpy as np
from clfilter import _arrays, _context, _ffi, _plan
from distributed import Client, wait

PIPELINE = "gaussian sigma=2 ! median radius=1"
# This gives each pipeline's halo. `nlm3d` also needs a statistic of the whole image.
HALOS = {PIPELINE: 8 + 1, "nlm3d search=2 patch=1": 2 + 1}
MOST_ADDED_MICROSECONDS = 100
MOST_DASK_RATIO = 1.25
SIDE = 512


def timed(rounds: int, *calls: Callable[[], Any]) -> list[list[float]]:
    """Returns each call's times. The calls take turns, so that a busy machine slows them alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds + 1):
        for call, seen in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            seen.append(time.perf_counter() - start)
    return [seen[1:] for seen in times]  # The first round only warms up.


def verdict(figure: float, target: float) -> str:
    return f"(target {target}: {'met' if figure < target else 'MISSED'})"


def time_small_calls() -> None:
    """Compares `apply` on a small image with the one C call that it comes down to."""
    image = np.random.default_rng(0).random((64, 64), np.float32)
    out = clfilter.apply(image, PIPELINE)
    (plan,) = _context.context_for(_context.settings).plans.values()
    images = [_arrays.frame_of(array[None, None, :, :, None], 0) for array in (image, out)]
    inputs, outputs = (_plan.pointers_to([each]) for each in images)
    run, pointer = _ffi.c.clf_plan_run, plan.handle.pointer
    calls = {
        "apply": lambda: clfilter.apply(image, PIPELINE),
        "apply with out": lambda: clfilter.apply(image, PIPELINE, out=out),
    }
    for name, call in calls.items():
        times = timed(3000, lambda: run(pointer, inputs, 1, outputs, 1, None, None), call)
        bare, whole = map(statistics.median, times)
        added = (whole - bare) * 1e6
        print(f"{name}, 64x64: C {bare * 1e6:.0f} us, added {added:.0f} us", end=" ")
        print(verdict(added, MOST_ADDED_MICROSECONDS))


def time_dask(client: Client, pipeline: str, volume: Any, chunks: tuple[int, ...]) -> None:
    """Compares a direct call with Dask, whose input and output stay in the worker's memory."""
    stored = client.persist(da.random.default_rng(0).random(volume.shape, "f4", chunks=chunks))
    wait(stored)
    times = timed(
        7,
        lambda: clfilter.apply(volume, pipeline),
        lambda: wait(clfilter.apply(stored, pipeline).persist()),
    )
    # A virtual machine can take seconds to map pages that it has not used lately, so the best
    # round counts.
    direct, lazy = map(min, times)
    overlap = math.prod(1 + (count - 1) * 2 * HALOS[pipeline] / SIDE for count in stored.numblocks)
    ratio = lazy / direct / overlap
    print(f"{SIDE}^3 in chunks of {chunks}: direct {direct:.3f} s, Dask {lazy:.3f} s,", end=" ")
    print(f"overlap {overlap:.2f}, ratio without it {ratio:.2f}", verdict(ratio, MOST_DASK_RATIO))


def main() -> None:
    print(clfilter.device()[1], "-", PIPELINE)
    time_small_calls()
    volume = np.random.default_rng(0).random((SIDE,) * 3, np.float32)
    with Client(n_workers=1, threads_per_worker=2, dashboard_address=None) as client:
        for pipeline in HALOS:
            print(pipeline)
            for chunks in [(128, 512, 512), (256, 256, 256), (128, 128, 128)]:
                time_dask(client, pipeline, volume, chunks)


if __name__ == "__main__":
    main()
