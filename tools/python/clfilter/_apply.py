"""Turns a caller's arrays into a job, and runs it now or lazily."""

import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from . import _context
from ._arrays import (
    AXES,
    Array,
    as_samples,
    axes_of,
    axes_to_broadcast,
    from_five_axes,
    has_repeats,
    rank_of,
    result_axes,
    sample_type,
    to_five_axes,
)
from ._errors import ImageError, UsageError
from ._job import Call, Format, Job, Settings
from ._models import model_versions
from ._plan import Plan

GivenAxes = str | Mapping[str, str] | None
# An input is described by its name, shape and type, and by its axes if the caller gave them.
Input = tuple[str, tuple[int, ...], np.dtype[Any], str | None]


def apply(
    array: Any,
    pipeline: str,
    /,
    *,
    axes: GivenAxes = None,
    spacing: Sequence[float] = (),
    out: Array | None = None,
    **named_inputs: Any,
) -> Any:
    """Runs pipeline text on an array, which is its @in. Each further array is its @name.

    The result is `out` or a new NumPy array, or a lazy one if any input is a Dask array. Only a
    lazy result keeps references to the inputs. Any thread may call this function: it releases the
    GIL, and calls take turns on the device. A failure raises a subclass of `clfilter.Error`.

    axes: a letter from "tzyxc" for each dimension. The default is "x", "yx", "zyx" or "zyxc", but
        "yxc" for three dimensions whose last extent is at most 4. Each step along t is filtered by
        itself. A string also serves the named inputs with as many dimensions; a mapping such as
        {"in": "czyx", "mask": "zyx"} serves each by name.
    spacing: the distance between samples along x, y and z, for `physical=true`.
    out: a NumPy array of the result's shape and type, to fill and return. It may be an input.

    Per-axis values, as in sigma=2,2,0, go in the order x, y, z: the reverse of a NumPy shape.
    """
    if not isinstance(pipeline, str):
        raise TypeError(f"the pipeline must be a str, not {type(pipeline).__name__}")
    if "in" in named_inputs:
        raise UsageError("@in is the first array")
    return run_work(pipeline, {"in": array, **named_inputs}, axes, spacing, out)


def is_lazy(array: Any) -> bool:
    """Returns whether this is a Dask array, without importing Dask."""
    return isinstance(array, getattr(sys.modules.get("dask.array"), "Array", ()))


def as_array(given: Any) -> Any:
    """Returns a NumPy or Dask array for anything that can be filtered."""
    if type(given) is np.ndarray:
        return given
    if np.ma.is_masked(given):
        raise ImageError("a masked array would lose its mask; use its filled()")
    if not is_lazy(given):
        return np.asarray(given)
    if np.isnan(given.shape).any():
        raise ImageError("the array's chunk sizes are unknown; call its compute_chunk_sizes()")
    return given


def given_axes(axes: GivenAxes, name: str, array: Any) -> str | None:
    """Returns the axes that the caller gave for one input, or None."""
    if isinstance(axes, str):
        return axes if name == "in" or len(axes) == array.ndim else None
    return axes.get(name) if axes else None


def job_for(
    settings: Settings,
    work: str | Call,
    spacing: tuple[float, ...],
    inputs: Sequence[Input],
    letters: list[str],
) -> tuple[Job, list[str], int]:
    """Returns the job, the axes of each input, and the number of frames."""
    formats, counts = [], set()
    for (_, shape, dtype, _), axes in zip(inputs, letters, strict=True):
        count, *extents = (shape[axes.index(axis)] if axis in axes else 1 for axis in AXES)
        formats.append(Format(sample_type(dtype), tuple(extents), rank_of(axes)))
        counts.add(count)
    if len(counts - {1}) > 1:
        raise ImageError(f"the inputs differ in their numbers of frames: {sorted(counts)}")
    names = tuple(name for name, *_ in inputs)
    job = Job(settings, work, names, tuple(formats), tuple(map(float, spacing)), letters[0])
    return job, letters, max(counts)


def fits_without_broadcasting(job: Job) -> bool:
    """Plans the job's first phase, which needs no device, to see how it takes its inputs."""
    try:
        return not Plan(job, 1, _context.open_context(job.settings)).stats.broadcasts
    except ImageError:
        return False


@lru_cache
def describe(
    settings: Settings, work: str | Call, spacing: tuple[float, ...], *inputs: Input
) -> tuple[Job, list[str], int]:
    """Chooses each input's axes, and returns what `job_for` does.

    An array such as (z, 1, 1) counts as a picture, as it does for a kernel or a mask. But if the
    pipeline then refuses or broadcasts it, it is a volume, as in NumPy. The answer is cached, which
    keeps the overhead of a repeated call low.
    """
    if len(spacing) > 3 or not all(0 < step < np.inf for step in spacing):
        raise UsageError("spacing takes up to three positive numbers, for x, y and z")
    shapes, given = [shape for _, shape, _, _ in inputs], [axes for *_, axes in inputs]
    usual, broadcast = list(map(axes_of, shapes, given)), axes_to_broadcast(shapes, given)
    described = job_for(settings, work, spacing, inputs, usual)
    if broadcast == usual or fits_without_broadcasting(described[0]):
        return described
    return job_for(settings, work, spacing, inputs, broadcast)


def checked_out(out: Any, axes: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Checks that the caller's `out` can take the result, and returns it with five axes."""
    wanted = tuple([shape[AXES.index(axis)] for axis in axes])
    if not isinstance(out, np.ndarray) or out.shape != wanted or out.dtype != dtype:
        raise ImageError(f"out must be a NumPy array of {dtype} with the shape {wanted}")
    result: Array = to_five_axes(out, axes)
    if not out.flags.writeable or has_repeats(result):
        raise ImageError("out is read-only, or a broadcast array")
    return result


def run_work(
    work: str | Call,
    given: Mapping[str, Any],
    axes: GivenAxes,
    spacing: Sequence[float],
    out: Array | None,
) -> Any:
    """Runs pipeline text or one filter on the named arrays. The rest is as for `apply`."""
    if axes and not isinstance(axes, str) and (unknown := axes.keys() - given.keys()):
        raise UsageError(f"axes names no input: {', '.join(sorted(unknown))}")
    arrays, described = [], []
    for name, value in given.items():
        array = as_array(value)
        arrays.append(array)
        described.append((name, array.shape, array.dtype, given_axes(axes, name, array)))
    job, letters, frames = describe(_context.settings, work, tuple(spacing), *described)
    if models := model_versions(work):
        job = job._replace(models=models)
    inputs = list(map(to_five_axes, arrays, letters))

    if any(map(is_lazy, inputs)):
        from ._dask.graph import lazy_result

        if out is not None:
            raise UsageError("a lazy result has no out; store it with Dask")
        lazy, kept = lazy_result(job, inputs, frames)
        return from_five_axes(lazy, result_axes(kept, lazy.shape))

    plan = _context.context_for(job.settings).plan(job)
    shape = (frames, *plan.shape)
    shown = result_axes(plan.axes, shape)
    samples = list(map(as_samples, inputs))
    if out is None:
        result = np.empty(shape, plan.dtype)
        plan.run(samples, result)
        return from_five_axes(result, shown)
    result = checked_out(out, shown, shape, plan.dtype)
    if frames > 1:
        samples = [copy_if_overlapping(result, array) for array in samples]
    plan.run(samples, result)
    return out


def copy_if_overlapping(result: Array, source: Array) -> Array:
    """Returns an input, or a copy of it if one frame of the result could overwrite another's input.

    The library itself copes with an overlap within a frame.
    """
    is_same_view = (source.ctypes.data, source.shape, source.strides) == (
        result.ctypes.data,
        result.shape,
        result.strides,
    )
    return source if is_same_view or not np.may_share_memory(result, source) else source.copy()
