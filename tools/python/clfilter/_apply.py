"""Turns a caller's arrays into a job, and runs it now or lazily."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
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
    usual_axes,
    wrong_axes,
)
from ._device import DeviceArray
from ._errors import ImageError, UsageError
from ._foreign import hand_out, is_foreign
from ._header import Header
from ._image import (
    Image,
    headers_for,
    layout_of_result,
    stated_axes,
    warn_of_default_axes,
    with_layout,
)
from ._job import Call, Format, Job, Settings
from ._kinds import as_input, is_lazy
from ._labelled import per_axis_values
from ._models import model_versions
from ._plan import Plan
from ._resident import run_on_device
from ._watch import Report, reporting

GivenAxes = str | Mapping[str, str] | None
Spacing = Sequence[float] | Mapping[str, float]
# An input is described by its name, shape and type, and by its axes if the caller gave them.
Input = tuple[str, tuple[int, ...], np.dtype[Any], str | None]
NO_REPORT = nullcontext()


def apply(
    array: Any,
    pipeline: str,
    /,
    *,
    axes: GivenAxes = None,
    spacing: Spacing = (),
    out: Any = None,
    progress: bool | Report | None = None,
    **named_inputs: Any,
) -> Any:
    """Runs pipeline text on an array, which is its @in. Each further array is its @name.

    The result is `out`, or else a new array of the inputs' kind: NumPy's, a lazy one for Dask, a
    device array, or one of CuPy, PyTorch or JAX on the same GPU. Only a
    lazy result keeps references to the inputs. Any thread may call this function: it releases the
    GIL, and calls take turns on the device. A failure raises a subclass of `clfilter.Error`.

    axes: a letter from "tzyxc" for each dimension. The default is "x", "yx", "zyx" or "zyxc", but
        "yxc" for three dimensions whose last extent is at most 4. Each step along t is filtered by
        itself. A string also serves the named inputs with as many dimensions; a mapping such as
        {"in": "czyx", "mask": "zyx"} serves each by name. An xarray's dims name its axes too.
    spacing: the distance between samples along x, y and z, for `physical=true`.
    out: an array of the result's shape and type, to fill and return. It may be an input.
    progress: True for a bar, which needs tqdm, or a function that is called with the fraction done.
        The function must not call filters.

    Per-axis values, as in sigma=2,2,0, go in the order x, y, z: the reverse of a NumPy shape.
    """
    if not isinstance(pipeline, str):
        raise TypeError(f"the pipeline must be a str, not {type(pipeline).__name__}")
    if "in" in named_inputs:
        raise UsageError("@in is the first array")
    # Release 1.0 took an array of this name for the input @progress.
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        named_inputs["progress"], progress = progress, None
    return run_work(pipeline, {"in": array, **named_inputs}, axes, spacing, out, progress)


def given_axes(axes: GivenAxes, given: Mapping[str, Any], ranks: list[int]) -> list[str | None]:
    """Returns the axes that the caller has named for each input, by `axes` or by its dims."""
    if isinstance(axes, str):
        shared, by_name = axes, {"in": axes}
    else:
        by_name = dict(axes or {})
        shared = "" if "in" in by_name else stated_axes(given["in"]) or ""
        by_name.setdefault("in", shared)
    found = []
    for (name, value), rank in zip(given.items(), ranks, strict=True):
        own = by_name[name] if name in by_name else stated_axes(value)
        is_named = own or (isinstance(axes, str) and name == "in")
        found.append(own if is_named else shared if shared and len(shared) == rank else None)
    return found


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
    result: Array = to_five_axes(np.asarray(out), axes)
    if not out.flags.writeable or has_repeats(result):
        raise ImageError("out is read-only, or a broadcast array")
    return result


def run_work(
    work: str | Call,
    given: Mapping[str, Any],
    axes: GivenAxes,
    spacing: Spacing,
    out: Any,
    progress: bool | Report | None = None,
    headers: tuple[Header, ...] = (),
) -> Any:
    """Runs pipeline text or one filter on the named arrays, as `apply` does.

    `headers` gives each input its geometry and metadata, in place of its own.
    """
    if axes is not None and not isinstance(axes, str):
        if not isinstance(axes, Mapping):
            raise wrong_axes(axes)
        if unknown := axes.keys() - given.keys():
            raise UsageError(f"axes names no input: {', '.join(sorted(unknown))}")
    if isinstance(spacing, Mapping):
        spacing = per_axis_values("spacing", spacing, missing=None)
    elif not np.iterable(spacing):
        raise UsageError(f"spacing takes a number for each of x, y and z, not {spacing!r}")
    arrays = list(map(as_input, given.values(), given))
    named = given_axes(axes, given, [array.ndim for array in arrays])
    described, has_images = [], False
    for name, array, own_axes in zip(given, arrays, named, strict=True):
        described.append((name, array.shape, array.dtype, own_axes))
        has_images |= isinstance(given[name], Image)
        if own_axes is None:
            warn_of_default_axes(given[name], array.shape)
    job, letters, frames = describe(_context.settings, work, tuple(spacing), *described)
    if models := model_versions(work):
        job = job._replace(models=models)
    if headers or has_images:
        job = job._replace(headers=headers or headers_for([*given.values()], letters, job.spacing))

    # A result goes to the library of the first such input, even if it had to cross the host.
    foreign = next(filter(is_foreign, [*given.values(), out]), None)
    is_resident = DeviceArray in map(type, [*arrays, out])
    if any(map(is_lazy, arrays)):
        if is_resident or foreign is not None:
            raise UsageError("Dask arrays and arrays on the device cannot be mixed in one call")
        return run_lazily(job, arrays, letters, frames, out, progress)
    with reporting(progress) if progress else NO_REPORT as report:
        if is_resident:
            result: Any = run_on_device(
                job, arrays, letters, frames, out, report, foreign is not None
            )
        else:
            result = run_on_host(
                job, arrays, letters, frames, None if is_foreign(out) else out, report
            )
            # As a bare array, the result of a czyx xarray would be misread by the next call.
            is_unusual = hasattr(given["in"], "dims") and letters[0] != usual_axes(arrays[0].shape)
            if isinstance(given["in"], Image) or (is_unusual and not axes):
                result = as_image(result, job, frames, result is out)
    if out is not None:
        return out if result is out else store(result, out)
    stays = foreign is None or type(given["in"]) is DeviceArray
    return result if stays else hand_out(result, foreign, result.dtype)


def as_image(result: Array, job: Job, frames: int, is_out: bool) -> Array:
    """Gives a job's result its axes and metadata. An `out` gets them only if it is an Image."""
    plan = _context.context_for(job.settings).plan(job)
    axes = result_axes(plan.axes, (frames, *plan.shape))
    layout = layout_of_result(result.shape, axes, plan.header_for(job))
    if is_out and isinstance(result, Image):
        result._layout = layout
    return result if is_out else with_layout(result, layout)


def store(result: Any, out: Any) -> Any:
    """Copies a result into an `out` that the kernels could not write, and returns that."""
    if isinstance(out, np.ndarray):
        return result.get(out)
    if tuple(out.shape) != result.shape:
        raise ImageError(f"out must be an array of {result.dtype} with the shape {result.shape}")
    out[...] = hand_out(result, out, result.dtype) if is_foreign(out) else result
    return out


def run_lazily(
    job: Job, arrays: list[Any], letters: list[str], frames: int, out: Any, progress: Any
) -> Any:
    from ._dask.graph import lazy_result

    if out is not None:
        raise UsageError("a lazy result has no out; store it with Dask")
    if progress:
        raise UsageError("a lazy result has no progress; use Dask's ProgressBar when computing it")
    lazy, kept = lazy_result(job, list(map(to_five_axes, arrays, letters)), frames)
    return from_five_axes(lazy, result_axes(kept, lazy.shape))


def run_on_host(
    job: Job, arrays: list[Array], letters: list[str], frames: int, out: Any, report: Report | None
) -> Any:
    """Runs a job on NumPy arrays, and returns `out` or a new one."""
    plan = _context.context_for(job.settings).plan(job)
    shape = (frames, *plan.shape)
    shown = result_axes(plan.axes, shape)
    samples = list(map(as_samples, map(to_five_axes, arrays, letters)))
    if out is None:
        result = np.empty(shape, plan.dtype)
        plan.run(samples, result, report)
        return from_five_axes(result, shown)
    result = checked_out(out, shown, shape, plan.dtype)
    if frames > 1:
        samples = [copy_if_overlapping(result, array) for array in samples]
    plan.run(samples, result, report)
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
