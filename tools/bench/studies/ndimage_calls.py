"""Times calls of clfilter.ndimage and of SciPy, and counts the integers in which they differ.

It prints the table of docs/ndimage.md:

    PYTHONPATH=tools/python python tools/bench/studies/ndimage_calls.py
"""

import timeit
from functools import partial
from typing import Any

import numpy as np
from clfilter import ndimage
from scipy import ndimage as scipy_ndimage

SHAPE = (2048, 2048)
DISC = np.hypot(*np.mgrid[-3:4, -3:4]) <= 3
# Each call has a function, words for its arguments, those arguments, and the types to try.
CALLS: list[tuple[str, str, dict[str, Any], list[str]]] = [
    ("gaussian_filter", "sigma 2", {"sigma": 2}, ["float32", "float64", "uint8", "uint16"]),
    ("uniform_filter", "size 5", {"size": 5}, ["float32", "uint16"]),
    ("correlate", "nine weights of 1/9", {"weights": np.ones((3, 3)) / 9}, ["uint8"]),
    ("median_filter", "size 5", {"size": 5}, ["float32", "uint8"]),
    ("median_filter", "a disc of radius 3", {"footprint": DISC}, ["uint8"]),
    ("grey_erosion", "size 7", {"size": 7}, ["float32", "uint8"]),
    ("binary_fill_holes", "on blobs", {}, ["bool"]),
]


def input_of(dtype: np.dtype[Any]) -> Any:
    noise = np.random.default_rng(0).random(SHAPE)
    if dtype.kind == "b":
        return scipy_ndimage.gaussian_filter(noise, 4) > 0.5
    return (noise * (256**dtype.itemsize if dtype.kind == "u" else 1)).astype(dtype)


def main() -> None:
    print("| Call | Type | SciPy, ms | Here, ms | Integers that differ |\n|---|---|---|---|---|")
    for name, words, arguments, types in CALLS:
        for dtype in map(np.dtype, types):
            array = input_of(dtype)
            calls = [
                partial(getattr(m, name), array, **arguments) for m in (scipy_ndimage, ndimage)
            ]
            share = np.mean(calls[0]() != calls[1]())
            times = [1000 * min(timeit.repeat(call, number=1, repeat=5)) for call in calls]
            differ = "" if dtype.kind == "f" else f"{100 * share:.2g}%"
            print(f"| `{name}`, {words} | `{dtype}` | {times[0]:.0f} | {times[1]:.1f} | {differ} |")


if __name__ == "__main__":
    main()
