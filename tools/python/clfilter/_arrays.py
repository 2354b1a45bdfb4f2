"""Brings arrays into the form that the library takes: the five axes t, z, y, x and c, and one of
its sample types.

The rules are the same as for NPY files. The functions for axes take NumPy and Dask arrays alike.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ImageError, UsageError, warn
from ._ffi import Image

Array = NDArray[Any]

AXES = "tzyxc"
# These two map a clf_type to its NumPy type, and back.
DTYPES = dict(enumerate(map(np.dtype, ["u1", "u2", "i2", "f2", "f4", "u4", "i4"]), 1))
TYPES = {dtype: number for number, dtype in DTYPES.items()}
USUAL_AXES = {1: "x", 2: "yx", 3: "zyx", 4: "zyxc"}
MOST_USUAL_CHANNELS = 4
# A float32 holds every whole number up to this one.
LARGEST_GAPLESS_FLOAT = 2**24


def usual_axes(shape: tuple[int, ...]) -> str | None:
    """Returns the default axes of an array, or None if it has too many dimensions for any."""
    is_picture = len(shape) == 3 and shape[2] <= MOST_USUAL_CHANNELS
    return "yxc" if is_picture else USUAL_AXES.get(len(shape))


def wrong_axes(given: Any) -> UsageError:
    """Returns the error for `axes` that are not text, such as SciPy's numbers."""
    return UsageError(f"axes takes a letter for each dimension, as in 'zyx', not {given!r}")


def axes_of(shape: tuple[int, ...], given: str | None) -> str:
    """Returns the letters of an array's axes: those given, once checked, or else the defaults."""
    if not shape or 0 in shape:
        raise ImageError("the array is empty or a single number, not an image")
    if given is None:
        if not (usual := usual_axes(shape)):
            raise ImageError(
                f"the array has {len(shape)} dimensions; name its axes with axes=, in the "
                "array's own order: t for time, c for channels, and x, y and z"
            )
        return usual
    if not isinstance(given, str):
        raise wrong_axes(given)
    axes = given.lower()
    if set(axes).isdisjoint("xyz") or len(set(axes) & set(AXES)) != len(axes):
        raise UsageError(
            f"the axes {given!r} must be x, y or z, and any others of tzyxc, each at most once"
        )
    if len(axes) != len(shape):
        raise UsageError(f"the array has {len(shape)} dimensions, but the axes are {given!r}")
    return axes


def warn_of_many_channels(shape: tuple[int, ...]) -> None:
    """Warns if the default axes of an array are likely to take its width for its channels."""
    if len(shape) == 4 and shape[3] > MOST_USUAL_CHANNELS:
        warn(
            f"an array of the shape {shape} is taken as zyxc, with {shape[3]} channels; give "
            "axes=, such as 'czyx', 'tzyx' or 'zyxc', to say what it is"
        )


def axes_to_broadcast(shapes: Sequence[tuple[int, ...]], given: Sequence[str | None]) -> list[str]:
    """Returns the axes of each of a job's inputs, for a job that broadcasts.

    A shape such as (z, 1, 1) is not taken for a picture if NumPy would broadcast it against an
    input that is a volume.
    """
    letters = list(map(axes_of, shapes, given))
    volumes = [shape for shape, axes in zip(shapes, letters, strict=True) if axes == "zyx"]
    for i, shape in enumerate(shapes):
        is_grey_guess = given[i] is None and letters[i] == "yxc" and shape[2] == 1
        if is_grey_guess and any(shape[0] in (1, z) and shape[1] in (1, y) for z, y, _ in volumes):
            letters[i] = "zyx"
    return letters


def rank_of(axes: str) -> int:
    return 3 if "z" in axes else 2 if "y" in axes else 1


@lru_cache
def result_axes(axes: str, shape: tuple[int, ...]) -> str:
    """Returns the axes of a result whose five-axis form has this shape.

    They are the axes that the pipeline has kept, and any other along which the result is longer
    than 1. New channels go last, and other new axes first.
    """
    grown = [axis for axis, size in zip(AXES, shape, strict=True) if size > 1 and axis not in axes]
    return "".join(grown).removesuffix("c") + axes + "c" * ("c" in grown)


@lru_cache
def arrangement(axes: str) -> tuple[list[int], tuple[Any, ...], tuple[Any, ...], list[int]]:
    """Returns the transposition and the index that give the five axes, and the index and the
    transposition that undo them.
    """
    present = [axis for axis in AXES if axis in axes]
    return (
        [axes.index(axis) for axis in present],
        tuple(slice(None) if axis in axes else None for axis in AXES),
        tuple(slice(None) if axis in axes else 0 for axis in AXES),
        [present.index(axis) for axis in axes],
    )


def transposed(array: Any, order: list[int]) -> Any:
    """Transposes an array only if an axis moves, because Dask adds a task for each chunk anyway."""
    return array if order == sorted(order) else array.transpose(order)


def to_five_axes(array: Any, axes: str) -> Any:
    order, index, _, _ = arrangement(axes)
    return transposed(array, order)[index]


def from_five_axes(array: Any, axes: str) -> Any:
    _, _, index, order = arrangement(axes)
    return transposed(array[index], order)


def filtered_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Returns the type that an array of this type is filtered in."""
    return DTYPES[sample_type(dtype)]


def sample_type(dtype: np.dtype[Any]) -> int:
    """Returns the clf_type that an array of this type is filtered in."""
    if dtype.kind not in "buif" or dtype.itemsize > 8:
        raise ImageError(
            f"the array's type is {dtype}; only integers, booleans and floats of up to 64 bits "
            "can be filtered"
        )
    widened = {"b1": "u1", "i1": "i2"}.get(dtype.str[1:], dtype.str[1:])
    return TYPES.get(np.dtype(widened), TYPES[np.dtype("f4")])


def has_repeats(array: Array) -> bool:
    """Returns whether a frame of a five-axis array repeats samples, as a broadcast array does.

    The library cannot read such a frame, because it takes a stride of 0 to mean a packed axis.
    """
    return 0 in array.strides[1:] and any(
        stride == 0 and size > 1
        for stride, size in zip(array.strides[1:], array.shape[1:], strict=True)
    )


def as_samples(array: Array) -> Array:
    """Returns the five-axis array itself if the library can read it, and otherwise a copy."""
    if array.dtype in TYPES:
        return array.copy() if has_repeats(array) else array
    if array.dtype == bool:
        return as_samples(array.view(np.uint8))
    with np.errstate(over="ignore", invalid="ignore"):
        samples = array.astype(filtered_type(array.dtype), order="C")
        may_round = array.dtype.name != samples.dtype.name and array.itemsize >= 4
        if may_round and not np.array_equal(samples.astype(array.dtype), array, equal_nan=True):
            warn_of_rounded(array.dtype)
    return samples


def warn_of_rounded(dtype: np.dtype[Any]) -> None:
    is_too_wide = dtype.kind in "ui" and dtype.itemsize > 4
    advice = "; uint32 and int32 keep labels exact" if is_too_wide else ""
    warn(f"{dtype.name} values were rounded to float32{advice}")


def fits_float32(array: Array) -> bool:
    """Returns whether a float32 holds each value of an integer array. It seldom needs a copy."""
    is_small = max(int(array.max()), -int(array.min())) <= LARGEST_GAPLESS_FLOAT
    return is_small or np.array_equal(array.astype(np.float32), array)


def frame_of(array: Array, frame: int) -> Image:
    """Describes one frame of a five-axis array to the library. The caller keeps the array alive.

    An array of one frame gives that frame for any number.
    """
    frames, depth, height, width, channels = array.shape
    step, z, y, x, channel = array.strides
    data = array.ctypes.data + frame % frames * step
    return Image(data, TYPES[array.dtype], width, height, depth, channels, channel, x, y, z)
