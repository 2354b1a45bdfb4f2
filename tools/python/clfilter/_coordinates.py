"""Reads spacings from a DataArray's coordinates, and moves the coordinates with a job's samples."""

from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ._arrays import USUAL_AXES, Array, result_axes
from ._header import AXES_ENTRY, Header, python_value
from ._job import Job
from ._preview import preview

SPACE = "xyz"
# Coordinates count as evenly spaced if none is further than this from its place, in samples.
MOST_UNEVENNESS = 0.01
# A position or a weight that is this close to a whole number is one, but for rounding.
ROUNDING = 1e-7
# This metadata entry tells which input a result descends from.
INPUT_ENTRY = "xarray_input"


def even_step(coordinate: xr.Variable) -> float | None:
    """Returns the step of a coordinate that is a line of evenly spaced numbers, or else None."""
    if coordinate.ndim != 1 or coordinate.size < 2 or coordinate.dtype.kind not in "uif":
        return None
    values = coordinate.values.astype(np.float64)
    if not np.isfinite(values).all():
        return None
    line, step = np.linspace(values[0], values[-1], len(values), retstep=True)
    # Large coordinates in a short type are uneven by their rounding alone.
    rounding = np.spacing(np.abs(coordinate.values).max()) if coordinate.dtype.kind == "f" else 0
    allowed = MOST_UNEVENNESS * abs(step) + min(float(rounding), abs(step) / 4)
    return float(step) if step and np.abs(values - line).max() <= allowed else None


def spacing_of(array: xr.DataArray, dims: Mapping[str, Hashable]) -> tuple[list[float], list[str]]:
    """Returns the spacing along x, y and z, and for each that is unknown, and so 0, the reason."""
    spacing, reasons, units = dict.fromkeys(SPACE, 0.0), [], set()
    for axis in filter(dims.__contains__, SPACE):
        dim = dims[axis]
        if dim not in array.coords:
            reasons.append(f"{dim!r} has no coordinate")
        elif (step := even_step(array[dim].variable)) is None:
            reasons.append(f"the coordinate {dim!r} is not two or more evenly spaced numbers")
        else:
            spacing[axis] = abs(step)
            units |= {str(array[dim].attrs["units"])} if "units" in array[dim].attrs else set()
    if len(units) > 1:
        return [0.0] * len(SPACE), [f"the coordinates' units differ: {', '.join(sorted(units))}"]
    return list(spacing.values()), reasons


class Descent(NamedTuple):
    """Where the samples of a job's result come from."""

    input: str
    axes: str  # of the result
    is_table: bool
    to_input: Array | None  # 3x4: from the result's indices along x, y and z to the input's
    channels: Array | None  # for each channel, the input's, or -1
    channel_names: tuple[str, ...]


@lru_cache
def descent_of(job: Job, frames: int) -> Descent:
    """Traces a job by placing each input so that its position in the world is its index.

    The filters then keep the result's place in that world, as they would for a NIfTI file.
    """
    steps = tuple(step or 1.0 for step in job.spacing)
    placed = Header(steps).changed(world_transform=(np.eye(3, 4) / [*steps, 1]).tobytes())
    headers = [
        placed.changed(
            source_channels=np.arange(form.shape[-1], dtype=np.int64).tobytes(),
            **{INPUT_ENTRY: name.encode()},
        )
        for name, form in zip(job.names, job.formats, strict=True)
    ]
    result, form = preview(job._replace(headers=tuple(headers)), warns=False)
    to_input = None
    if transform := result.get("world_transform"):
        coordinates = np.diag([*(step or 1.0 for step in result.spacing), 1.0])
        coordinates[:3, 3] = result.origin
        to_input = python_value("world_transform", transform) @ coordinates
    sources = result.get("source_channels")
    kept = (result.get(AXES_ENTRY) or b"").decode()
    axes = kept or "t" * ("t" in job.axes) + USUAL_AXES[form.rank]
    return Descent(
        (result.get(INPUT_ENTRY) or b"in").decode(),
        result_axes(axes, (frames, *form.shape)),
        not kept,
        to_input,
        np.frombuffer(sources, np.int64) if sources else None,
        python_value("channel_names", result.get("channel_names") or b""),
    )


def sources_of(descent: Descent) -> tuple[dict[str, str], set[str]]:
    """Pairs the result's axes of space with the input's, and says which run along theirs exactly.

    Axes that are mixed, as by a rotation, are paired in their order.
    """
    shown = [axis for axis in SPACE if axis in descent.axes]
    if descent.to_input is None or descent.is_table:
        return {axis: axis for axis in shown}, set()
    weights = np.abs(descent.to_input[:, :3])
    is_used = weights > ROUNDING * weights.max(axis=0)
    used = {axis: np.flatnonzero(is_used[:, SPACE.index(axis)]) for axis in shown}
    exact = {axis for axis, rows in used.items() if is_used[rows].sum() == 1}
    sources = {axis: SPACE[used[axis][0]] for axis in exact}
    mixed = {SPACE[row] for axis in {*shown} - exact for row in used[axis]}
    free = sorted({*SPACE} - {*sources.values()}, key=lambda axis: (axis not in mixed, axis))
    return sources | dict(zip(sorted({*shown} - exact), free, strict=False)), exact


def positions_along(to_input: Array, axis: str, source: str, extent: int) -> Array:
    """Returns the input's index along `source` for each of the result's along `axis`."""
    row = to_input[SPACE.index(source)]
    positions: Array = row[3] + row[SPACE.index(axis)] * np.arange(extent)
    whole = positions.round()
    return whole.astype(np.int64) if np.abs(positions - whole).max() < ROUNDING else positions


def resampled(coordinate: xr.Variable, dim: Hashable, positions: Array) -> xr.Variable | None:
    """Returns a coordinate at these indices along one dimension, or None if it has no such values.

    Any coordinate can be picked from. Only numbers on a line are interpolated, and only evenly
    spaced ones go on past their ends.
    """
    length = coordinate.sizes[dim]
    is_inside = positions.min() >= 0 and positions.max() <= length - 1
    if is_inside and positions.dtype.kind == "i":
        is_unchanged = np.array_equal(positions, np.arange(length))
        return coordinate if is_unchanged else coordinate.isel({dim: positions})
    values: Any
    if (step := even_step(coordinate)) is not None:
        values = float(coordinate.values[0]) + step * positions
    elif is_inside and coordinate.dims == (dim,) and coordinate.dtype.kind == "f":
        values = np.interp(positions, np.arange(length), coordinate.values)
    else:
        return None
    return xr.Variable((dim,), values, coordinate.attrs)


def moved_coordinates(
    array: xr.DataArray, positions: Mapping[Hashable, Array], unchanged: Sequence[Hashable]
) -> dict[Hashable, xr.Variable]:
    """Returns the coordinates that still hold: those whose dimensions are all accounted for."""
    moved = {}
    for name, given in array.coords.items():
        coordinate: xr.Variable | None = given.variable
        for dim in given.dims:
            if coordinate is not None and dim not in unchanged:
                coordinate = (
                    resampled(coordinate, dim, positions[dim]) if dim in positions else None
                )
        if coordinate is not None:
            moved[name] = coordinate
    return moved
