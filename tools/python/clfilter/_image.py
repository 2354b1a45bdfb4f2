"""`Image`, a NumPy array that knows its axes, its geometry and its file's metadata.

NumPy makes arrays from arrays in many ways, and does not say which. So a new Image knows nothing,
unless one of the methods here has found what still holds for it.
"""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from ._arrays import axes_of, usual_axes, warn_of_many_channels
from ._errors import ImageError, UsageError, warn
from ._header import AXES_ENTRY, Header, edited, header_of, python_value, set_spacing, shape_with
from ._labelled import axes_of_labelled, geometry_of_labelled, per_axis_values
from ._views import SPACE, Layout, borrowed, sliced, transposed

BLANK = Layout((), None, Header())


class Image(np.ndarray[Any, np.dtype[Any]]):
    """A NumPy array with axes, geometry and metadata, as `clfilter.read` returns it.

    Filters use these and pass them on, and `clfilter.write` stores them. Copies, `astype`,
    elementwise arithmetic and pickling keep them. Slices and transpositions update them. Anything
    else, such as `reshape`, drops them. `np.asarray(image)` is the bare array.

    The constructor gives any array these attributes, without copying its samples:

    axes: a letter from "tzyxc" for each dimension, with the defaults of `clfilter.apply`.
    spacing: the distance between samples along x, y and z. A 0 leaves that axis as it is. The
        default for an xarray is the step of its coordinates.
    like: an Image with the same extents along x, y and z, whose attributes are taken over.
    metadata: entries to set, such as {"spacing_unit": "um"}. A value of None removes one.
    """

    _layout = BLANK

    def __new__(
        cls,
        array: Any,
        /,
        *,
        axes: str | None = None,
        spacing: Sequence[float] | Mapping[str, float] = (),
        like: "Image | None" = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> "Image":
        if np.ma.is_masked(array):
            raise ImageError("a masked array would lose its mask; use its filled()")
        samples = np.asarray(array)
        return with_layout(samples, layout_for(array, samples.shape, axes, spacing, like, metadata))

    @property
    def axes(self) -> str | None:
        """A letter from "tzyxc" for each dimension, or None if they are no longer known."""
        return layout_of(self).axes

    @property
    def spacing(self) -> tuple[float, ...]:
        """The distance between samples along x, y and z, or 0 where it is unknown."""
        return layout_of(self).header.spacing

    @property
    def origin(self) -> tuple[float, ...]:
        """The position of the first sample along x, y and z, in the spacing's unit."""
        return layout_of(self).header.origin

    @property
    def metadata(self) -> Mapping[str, Any]:
        """The entries by name. Those without a documented Python form are bytes."""
        entries = layout_of(self).header.entries
        return MappingProxyType({name: python_value(name, stored) for name, stored in entries})

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, Image):
            self._layout = source._layout.lost(self.shape)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Gives an elementwise result the layout of its first operand that has its shape."""
        if array is self:  # It was given as `out`.
            return self
        function, operands, _ = context or (None, (), 0)
        if function is not None and function.signature is None:
            images = [each for each in operands[: function.nin] if isinstance(each, Image)]
            layouts = [layout_of(each) for each in images if each.shape == array.shape]
            if layouts and array.ndim:
                return with_layout(array, next((one for one in layouts if one.axes), layouts[0]))
        return np.asarray(array) if array.ndim else array[()]

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        if isinstance(part, Image):
            part._layout = sliced(layout_of(self), key, part.shape)
        return part

    def transpose(self, *order: Any) -> Any:
        # NumPy checks the order, and shows it in the shape of an empty array.
        moved = np.empty(range(self.ndim), bool).transpose(*order).shape
        return with_layout(np.asarray(self).transpose(moved), transposed(layout_of(self), moved))

    @property
    def T(self) -> Any:
        return self.transpose()

    def swapaxes(self, axis1: Any, axis2: Any, /) -> Any:
        return self.transpose(np.empty(range(self.ndim), bool).swapaxes(axis1, axis2).shape)

    def squeeze(self, axis: Any = None) -> Any:
        squeezed = super().squeeze(axis)
        if squeezed.ndim in (0, self.ndim):
            return squeezed
        chosen = range(self.ndim) if axis is None else np.atleast_1d(axis) % self.ndim
        is_removed = [at in chosen and extent == 1 for at, extent in enumerate(self.shape)]
        return self[tuple(0 if removed else slice(None) for removed in is_removed)]

    def copy(self, *arguments: Any, **options: Any) -> Any:
        return self._passed_to(super().copy(*arguments, **options))

    def astype(self, *arguments: Any, **options: Any) -> Any:
        return self._passed_to(super().astype(*arguments, **options))

    def round(self, decimals: Any = 0, out: Any = None) -> Any:
        rounded = np.asarray(self).round(decimals, out)
        return with_layout(rounded, self._layout) if out is None and self.ndim else rounded

    def view(self, *arguments: Any, **options: Any) -> Any:
        return self._passed_to(super().view(*arguments, **options))

    def sort(self, *arguments: Any, **options: Any) -> None:
        super().sort(*arguments, **options)
        self._layout = self._layout.lost(self.shape)

    def partition(self, *arguments: Any, **options: Any) -> None:
        super().partition(*arguments, **options)
        self._layout = self._layout.lost(self.shape)

    def __copy__(self) -> Any:
        return self.copy("K")

    def __deepcopy__(self, memo: Any, /) -> Any:
        return self._passed_to(super().__deepcopy__(memo))

    def __reduce_ex__(self, protocol: Any, /) -> Any:
        layout = layout_of(self)
        plain = Layout(layout.shape, layout.axes, layout.header, layout.lost_axes)
        return with_layout, (np.asarray(self), plain)

    def __dask_tokenize__(self) -> Any:
        from dask.base import tokenize

        return tokenize(np.asarray(self), self.axes, layout_of(self).header)

    def _passed_to(self, result: Any) -> Any:
        if isinstance(result, Image) and result.shape == self.shape:
            result._layout = self._layout
        return result


def with_layout(array: Any, layout: Layout) -> Image:
    """Returns a view of a NumPy array as an Image."""
    image: Image = np.ndarray.view(array, Image)
    image._layout = layout
    return image


def layout_of_result(shape: tuple[int, ...], axes: str, header: Header) -> Layout:
    """Returns the layout of an array that the library has read or computed."""
    return Layout(shape, axes, header.changed(**{AXES_ENTRY: None}))


def layout_of(image: Image) -> Layout:
    """Returns an image's layout, which an assignment to its `shape` may have outdated."""
    layout = image._layout
    return layout if layout.shape == image.shape else layout.lost(image.shape)


def stated_axes(given: Any) -> str | None:
    """Returns the axes that an array itself names, as an Image or by its `dims`, or None."""
    return given.axes if isinstance(given, Image) else axes_of_labelled(given)


def warn_of_default_axes(given: Any, shape: tuple[int, ...]) -> None:
    """Warns if the defaults are likely to be wrong for an array that names no axes."""
    lost = layout_of(given).lost_axes if isinstance(given, Image) else None
    if lost and len(shape) > 2 and (usual := usual_axes(shape)):
        warn(f"the Image has lost its axes {lost}, and is taken as {usual}; give axes=")
    else:
        warn_of_many_channels(shape)


def header_as(image: Image, axes: str) -> Header:
    """Returns an image's header for reading it with these axes, which may not be its own.

    The header holds if the axes only take slices, frames and channels for one another.
    """
    layout = layout_of(image)
    own = layout.axes or axes
    shared = {*own} & {*axes} | {"x", "y"}
    holds = all(own.find(axis) == axes.find(axis) for axis in shared)
    return (layout if holds else layout.lost(image.shape)).header


def headers_for(
    inputs: Sequence[Any], letters: Sequence[str], spacing: Sequence[float]
) -> tuple[Header, ...]:
    """Returns the header of each of a job's inputs, of which at least one is an Image.

    A `spacing` replaces that of the first input, as --spacing does. A bare array lies where the
    first input does.
    """
    own = [
        header_as(array, axes) if isinstance(array, Image) else None
        for array, axes in zip(inputs, letters, strict=True)
    ]
    headers = [header or Header() for header in own]
    if spacing:
        shapes = [
            shape_with(header, 1, [*map(Layout(np.shape(array), axes, header).extent, "zyxc")], 3)
            for header, array, axes in zip(headers, inputs, letters, strict=True)
        ]
        set_spacing(shapes, spacing)
        headers = list(map(header_of, shapes))
    bare = headers[0]._replace(entries=())
    return tuple(header if given else bare for header, given in zip(headers, own, strict=True))


def axes_like(like: Layout, ndim: int) -> str:
    """Returns the axes of an array on the grid of `like`, with its channels or without them."""
    assert like.axes
    bare = like.axes.replace("c", "")
    if ndim not in (len(like.axes), len(bare)):
        raise UsageError(f"the array has {ndim} dimensions, but like has {like.axes}; give axes=")
    return like.axes if ndim == len(like.axes) else bare


def header_from_coordinates(array: Any, axes: str) -> Header:
    """Returns a header with the spacing of an xarray, or an empty one for any other array."""
    steps, unit = geometry_of_labelled(array, axes)
    header = edited(Header(), 1, steps, {}) if any(steps) else Header()
    try:
        return edited(header, 1, (), {"spacing_unit": unit}) if unit else header
    except UsageError as error:
        warn(f"the coordinates give a spacing without its unit, because {error}")
        return header


def layout_for(
    array: Any,
    shape: tuple[int, ...],
    axes: str | None,
    spacing: Sequence[float] | Mapping[str, float],
    like: Image | None,
    metadata: Mapping[str, Any] | None,
) -> Layout:
    """Returns the layout of any kind of array, given the options of `Image`."""
    if like is not None and not (isinstance(like, Image) and like.axes):
        raise UsageError("like takes a clfilter.Image whose axes are known")
    if isinstance(spacing, Mapping):
        spacing = per_axis_values("spacing", spacing)
    if axes is None:
        axes = stated_axes(array)
    if axes is None and like is not None:
        axes = axes_like(layout_of(like), len(shape))
    if axes is None:
        warn_of_default_axes(array, shape)
    axes = axes_of(shape, axes)
    own = Layout(shape, axes, header_as(array, axes) if isinstance(array, Image) else Header())
    header = own.header
    if like is not None:
        found, wanted = (tuple(map(each.extent, SPACE)) for each in (own, layout_of(like)))
        if found != wanted:
            raise ImageError(f"the array's extents in x, y and z are {found}, but like's {wanted}")
        header = borrowed(layout_of(like), shape, axes)
    elif not isinstance(array, Image):
        header = header_from_coordinates(array, axes)
    return Layout(shape, axes, edited(header, own.extent("c"), spacing, metadata or {}))
