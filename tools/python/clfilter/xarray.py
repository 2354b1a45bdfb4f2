"""Gives every xarray.DataArray the method `clfilter.apply`, once this module is imported.

import clfilter.xarray
soft = stack.clfilter.apply("gaussian sigma=0.5 physical=true")
"""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import xarray as xr

from . import _context
from ._apply import run_work
from ._arrays import AXES, axes_of, rank_of, sample_type
from ._coordinates import (
    MOST_UNEVENNESS,
    SPACE,
    Descent,
    descent_of,
    moved_coordinates,
    positions_along,
    sources_of,
    spacing_of,
)
from ._device import DeviceArray
from ._errors import ImageError, UsageError
from ._header import Header
from ._image import stated_axes
from ._job import Format, Job
from ._kinds import as_array, as_input
from ._labelled import letter_of, per_axis_values
from ._models import model_versions
from ._watch import Report, reporting, share_of

__all__ = ["Accessor"]

# A table, as from `stats`, has dimensions that are none of its image's.
TABLE_DIMS = {"x": "row", "c": "column"}
# This maps each dimension's name to its letter. All those with a t are looped over.
Letters = dict[Hashable, str]


@xr.register_dataarray_accessor("clfilter")  # type: ignore[no-untyped-call]
class Accessor:
    """What `array.clfilter` is."""

    def __init__(self, array: xr.DataArray) -> None:
        self._array = array

    def apply(
        self,
        pipeline: str,
        /,
        *,
        axes: str | None = None,
        spacing: Sequence[float] | Mapping[str, float] | None = None,
        progress: bool | Report | None = None,
        **named_inputs: Any,
    ) -> xr.DataArray:
        """Runs pipeline text on the array, and returns a DataArray, which is lazy if an input is.

        The result keeps the array's name and attributes. Its dimensions and coordinates follow the
        samples, and a coordinate that cannot be right any more is dropped.

        The dimensions' names tell the axes, and any further dimension, such as a well, is looped
        over. A named input that is a DataArray is matched by these names.

        axes: a letter from "tzyxc" for each dimension, in place of its name. Any number of
            dimensions may have a t, and are then looped over.
        spacing: the distance between samples along x, y and z, in place of the coordinates'.
        progress: as for `clfilter.apply`.
        """
        if not isinstance(pipeline, str):
            raise TypeError(f"the pipeline must be a str, not {type(pipeline).__name__}")
        if "in" in named_inputs or "out" in named_inputs:
            raise UsageError("@in is the array itself, and the result is always a new DataArray")
        inputs = {"in": self._array, **named_inputs}
        letters = letters_of(inputs, axes)
        main_dims = {letters[dim]: dim for dim in self._array.dims}
        reasons: list[str] = []
        if spacing is None:
            spacing, reasons = spacing_of(self._array, main_dims)
        try:
            return Run(pipeline, inputs, letters, steps_of(spacing)).result(progress)
        except ImageError as error:
            if not reasons or "has no spacing" not in str(error):
                raise
            cause = str(error).partition(";")[0]
            raise ImageError(f"{cause}: {'; '.join(reasons)}. Give it with spacing=") from None


def steps_of(spacing: Sequence[float] | Mapping[str, float]) -> tuple[float, ...]:
    """Returns a spacing as three numbers."""
    if isinstance(spacing, Mapping):
        spacing = per_axis_values("spacing", spacing)
    is_list = np.ndim(spacing) == 1 and len(spacing) <= len(SPACE)
    if not is_list or not all(0 <= step < math.inf for step in spacing):
        raise UsageError("spacing takes up to three numbers, for x, y and z, with 0 for none")
    return (*map(float, spacing), 0.0, 0.0, 0.0)[: len(SPACE)]


def letters_of(inputs: Mapping[str, Any], axes: str | None) -> Letters:
    """Returns a letter for each dimension of the inputs that are DataArrays, and checks them."""
    main = inputs["in"]
    if axes is None:
        found = [letter_of(dim) for dim in main.dims]
        if "x" not in found or ("?" in found and "y" not in found):
            raise UsageError(
                f"the dimensions {main.dims} do not say which are x and y. Rename them, or give a "
                "letter from 'tzyxc' for each, as in axes='zyx'; those with a t are looped over"
            )
        axes = "".join(found).replace("?", "t")
    if not isinstance(axes, str) or len(axes) != main.ndim or set(axes.lower()) - set(AXES):
        raise UsageError(f"axes takes a letter from 'tzyxc' for each of {main.dims}, not {axes!r}")
    letters: Letters = dict(zip(main.dims, axes.lower(), strict=True))
    for name, array in inputs.items():
        for dim in array.dims if isinstance(array, xr.DataArray) else ():
            if dim not in letters and letter_of(dim) == "?":
                raise UsageError(f"{name} has the dimension {dim!r}, which the array lacks")
            letter = letters.setdefault(dim, letter_of(dim))
            twins = [other for other in letters if letters[other] == letter]
            if letter != "t" and len(twins) > 1:
                raise UsageError(
                    f"the dimensions {twins[0]!r} and {twins[1]!r} both stand for {letter}; "
                    "rename one, or give axes="
                )
            if name != "in" and dim in main.dims:
                check_alignment(main, name, array, dim, letter)
    return letters


def check_alignment(
    main: xr.DataArray, name: str, other: xr.DataArray, dim: Hashable, letter: str
) -> None:
    """Refuses an input whose samples would be paired with others than its coordinates say.

    An input of another extent, such as a kernel, is for its filter to judge.
    """
    if other.sizes[dim] != main.sizes[dim]:
        if letter == "t":
            counts = f"{other.sizes[dim]} steps along {dim!r}, but the array has {main.sizes[dim]}"
            raise ImageError(f"{name} has {counts}")
    elif dim in main.coords and dim in other.coords:
        ours, theirs = main[dim].values, other[dim].values
        if ours.dtype.kind == "f" and theirs.dtype.kind in "uif" and len(ours) > 1:
            is_same = np.allclose(
                ours, theirs, 0, MOST_UNEVENNESS * np.abs(np.diff(ours)).min(), True
            )
        else:
            is_same = np.array_equal(ours, theirs)
        if not is_same:
            raise ImageError(
                f"{name} has other coordinates along {dim!r} than the array. Use reindex_like or "
                f"interp_like, or drop_vars({dim!r}) to pair the samples as they are stored"
            )


class Run:
    """One call of the accessor. The longest of the dimensions that are looped over becomes the
    frames of `clfilter.apply`, and the others are looped over here.
    """

    def __init__(
        self, pipeline: str, inputs: dict[str, Any], letters: Letters, spacing: tuple[float, ...]
    ) -> None:
        self.pipeline, self.inputs, self.letters, self.spacing = pipeline, inputs, letters, spacing
        self.labelled = {n: each for n, each in inputs.items() if isinstance(each, xr.DataArray)}
        sizes = {dim: size for each in self.labelled.values() for dim, size in each.sizes.items()}
        if 0 in sizes.values():
            raise ImageError("the array is empty, not an image")
        self.loops = {dim: size for dim, size in sizes.items() if letters[dim] == "t"}
        self.frames = max(self.loops, key=self.loops.__getitem__, default=None)
        self.outer = [dim for dim in self.loops if dim != self.frames]

    def arrays_at(self, place: Sequence[int]) -> tuple[dict[str, Any], dict[str, str]]:
        """Returns the bare inputs at one place in the outer loops, and the axes of each."""
        arrays, axes = {}, {}
        for name, given in self.inputs.items():
            if name in self.labelled:
                part = given.variable.isel(
                    dict(zip(self.outer, place, strict=True)), missing_dims="ignore"
                )
                # A line along another axis than x, such as a gain for each slice, is broadcast.
                own = "".join(self.letters[dim] for dim in part.dims)
                arrays[name] = as_array(part.data if "x" in own else part.data[..., None])
                axes[name] = own if "x" in own else own + "x"
            else:
                arrays[name] = as_input(given, name)
                # As in `clfilter.apply`, a bare array of as many dimensions has the same axes.
                usual = axes["in"] if arrays[name].ndim == len(axes["in"]) else None
                axes[name] = axes_of(arrays[name].shape, stated_axes(given) or usual)
        return arrays, axes

    def result(self, progress: bool | Report | None) -> xr.DataArray:
        counts = [self.loops[dim] for dim in self.outer]
        places = list(itertools.product(*map(range, counts)))
        parts = []
        headers = (Header(self.spacing),) * len(self.inputs)
        with reporting(progress) if progress else nullcontext() as report:
            for done, place in enumerate(places):
                arrays, axes = self.arrays_at(place)
                share = share_of(report, done, len(places))
                parts.append(run_work(self.pipeline, arrays, axes, (), None, share, headers))
        if isinstance(parts[0], DeviceArray):
            parts = [part.get() for part in parts]
        samples = np.stack(parts).reshape(*counts, *parts[0].shape) if counts else parts[0]
        return self.labelled_like(samples)

    def descent(self) -> Descent:
        arrays, axes = self.arrays_at([0] * len(self.outer))
        formats, frames = [], 1
        for name, array in arrays.items():
            extents = dict(zip(axes[name], array.shape, strict=True))
            count, *shape = (extents.get(axis, 1) for axis in AXES)
            formats.append(Format(sample_type(array.dtype), tuple(shape), rank_of(axes[name])))
            frames = max(frames, count)
        job = Job(
            _context.settings, self.pipeline, (*arrays,), (*formats,), self.spacing, axes["in"]
        )
        return descent_of(job._replace(models=model_versions(self.pipeline)), frames)

    def dim_for(self, letter: str, is_table: bool) -> Hashable:
        """Returns the inputs' dimension with this letter, or else a new name."""
        if letter == "t" and self.frames is not None:
            return self.frames
        known = [dim for dim, own in self.letters.items() if own == letter]
        if known and not is_table:
            return known[0]
        name = TABLE_DIMS.get(letter, letter) if is_table else letter
        while name in self.letters or name in self.inputs["in"].coords:
            name += "_"
        return name

    def labelled_like(self, samples: Any) -> xr.DataArray:
        """Gives the result, whose first dimensions are the outer loops, its names."""
        main, descent = self.inputs["in"], self.descent()
        sources, exact = sources_of(descent)
        dims = {a: self.dim_for(sources.get(a, a), descent.is_table) for a in descent.axes}
        extents = dict(zip(descent.axes, samples.shape[len(self.outer) :], strict=True))
        positions = {
            dims[axis]: positions_along(descent.to_input, axis, sources[axis], extents[axis])
            for axis in exact
            if descent.to_input is not None
        }
        if "c" in dims and descent.channels is not None and descent.channels.min() >= 0:
            positions[dims["c"]] = descent.channels
        loops = [*self.outer, *([dims["t"]] if "t" in dims else [])]
        coordinates: dict[Hashable, Any] = {}
        for name, array in self.labelled.items():
            moved = moved_coordinates(array, positions if name == descent.input else {}, loops)
            # A further input adds only what lies along dimensions, and not its own scalars.
            added = {key: each for key, each in moved.items() if name == "in" or each.ndim}
            coordinates = added | coordinates
        if descent.is_table and "c" in dims and descent.channel_names:
            coordinates[dims["c"]] = list(descent.channel_names)
        inner = list(dims.values())
        # A scalar does not hold along a dimension of its name, which another input has brought.
        for dim in [*self.outer, *inner]:
            if dim in coordinates and np.ndim(coordinates[dim]) == 0:
                del coordinates[dim]
        result = xr.DataArray(samples, coordinates, [*self.outer, *inner], attrs=main.attrs)
        result.name = main.name  # The constructor would take a Dask array's name for None.
        # Each outer loop goes back before the dimensions that it was in front of.
        for dim in self.outer[::-1]:
            later = main.dims[main.dims.index(dim) :] if dim in main.dims else inner
            place = next((at for at, each in enumerate(inner) if each in later), len(inner))
            inner.insert(0 if dim == main.dims[0] or descent.is_table else place, dim)
        return result.transpose(*inner)
