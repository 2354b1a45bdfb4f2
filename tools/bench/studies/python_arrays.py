#!/usr/bin/env python3
"""Times whole Python calls on each kind of array, beside CuPy's own filter.

The package must be importable, and CLFILTER_DEVICE picks the device. Each time ends when the result
is complete. The rows for CuPy, PyTorch and JAX appear on a GPU, if they are installed.
"""

import importlib
import os
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import clfilter
import numpy as np
from scipy import ndimage

SIDE, SIGMA = 8192, 2
SECONDS_PER_ROW, FEWEST_ROUNDS = 0.4, 5
# A corner of each result is compared with SciPy's.
CORNER, HALO = 200, 8


class Row(NamedTuple):
    name: str
    run: Callable[[], Any]
    target: float | None = None  # in milliseconds


def blur(array: Any, **options: Any) -> Any:
    return clfilter.gaussian(array, sigma=SIGMA, **options)


def installed(name: str) -> Any:
    try:
        return importlib.import_module(name) if os.environ.get("CLFILTER_DEVICE") != "cpu" else None
    except ImportError:
        return None


def own_rows(image: Any) -> Iterator[Row]:
    resident = clfilter.to_device(image)
    yield Row("device array", lambda: blur(resident).wait(), 0.26)
    pinned, out = (clfilter.empty_pinned(image.shape, image.dtype) for _ in range(2))
    pinned[...] = image
    yield Row("pinned arrays", lambda: blur(pinned, out=out), 7)
    ordinary = np.empty_like(image)
    yield Row("NumPy arrays, with out", lambda: blur(image, out=ordinary))


def cuda_rows(image: Any) -> Iterator[Row]:
    def after(wait: Callable[[], Any], result: Any) -> Any:
        wait()
        return result

    if cupy := installed("cupy"):
        array, finish = cupy.asarray(image), cupy.cuda.Device().synchronize
        theirs = installed("cupyx.scipy.ndimage").gaussian_filter
        yield Row("CuPy array", lambda: after(finish, blur(array)), 0.8)
        yield Row("CuPy's own filter", lambda: after(finish, theirs(array, SIGMA, mode="mirror")))
    if torch := installed("torch"):
        tensor = torch.from_numpy(image).cuda()
        yield Row("PyTorch tensor", lambda: after(torch.cuda.synchronize, blur(tensor)), 0.8)
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if jax := installed("jax"):
        values = jax.numpy.asarray(image)
        yield Row("JAX array", lambda: blur(values).block_until_ready())


def error_of(result: Any, image: Any) -> float:
    corner = result[-CORNER:, -CORNER:]
    corner = corner.cpu() if hasattr(corner, "cpu") else corner
    corner = corner.get() if hasattr(corner, "get") else np.asarray(corner)
    around = image[-CORNER - HALO :, -CORNER - HALO :].astype(np.float32)
    expected = ndimage.gaussian_filter(around, SIGMA, mode="mirror", axes=(0, 1))[HALO:, HALO:]
    return float(np.abs(corner - expected).max())


def show(row: Row, image: Any) -> None:
    error = error_of(row.run(), image)
    times: list[float] = []
    while sum(times) < SECONDS_PER_ROW or len(times) < FEWEST_ROUNDS:
        start = time.perf_counter()
        row.run()
        times.append(time.perf_counter() - start)
    median = statistics.median(times) * 1e3
    verdict = row.target and f"(target {row.target}: {'met' if median <= row.target else 'MISSED'})"
    print(f"  {row.name:24} {median:8.3f} ms, error {error:.1e}", verdict or "", flush=True)


def main() -> None:
    random = np.random.default_rng(0)
    print(f"{clfilter.device()[1]}: a Gaussian of sigma {SIGMA}\n1920x1080 RGB bytes")
    frame = random.integers(0, 256, (1080, 1920, 3), np.uint8)
    show(Row("NumPy array", lambda: blur(frame), 1.0), frame)
    print(f"{SIDE}x{SIDE} floats")
    image = random.random((SIDE, SIDE), np.float32)
    for rows in [own_rows, cuda_rows]:
        for row in rows(image):
            show(row, image)


if __name__ == "__main__":
    main()
