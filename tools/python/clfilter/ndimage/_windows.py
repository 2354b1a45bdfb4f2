"""Kernels and footprints, and where `origin` puts them."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _kinds
from .._arrays import LARGEST_GAPLESS_FLOAT, Array
from ._common import per_axis, unsupported
from ._graph import FLOAT, MOST_AXES, Layout, Node, formula, shape_of


def small_array(given: Any, dtype: Any) -> Array:
    """Returns a kernel or a footprint of any kind as a NumPy array."""
    array = _kinds.as_numpy(given)
    if array.dtype.kind == "c":
        raise unsupported("complex numbers")
    return array.astype(dtype, copy=False)


def checked_origin(origin: Any, size: int) -> int:
    """Returns an origin that lies within a window of this size."""
    if not 0 <= size // 2 + operator.index(origin) < size:
        raise ValueError(
            f"invalid origin {origin}: for a size of {size} it must be from {-(size // 2)} to "
            f"{(size - 1) // 2}"
        )
    return int(origin)


def mirrored_origin(origin: int, size: int) -> int:
    """Returns the origin that marks the same element once the window has been reversed."""
    return -origin - (size + 1) % 2


class Window(NamedTuple):
    """A kernel or a footprint with as many dimensions as the input, and an origin for each.

    The element at `size // 2 + origin` lies on the sample that is computed.
    """

    values: Array
    origins: Sequence[int]

    @property
    def axes(self) -> list[int]:
        """The axes along which the window has neighbours."""
        return [axis for axis, size in enumerate(self.values.shape) if size > 1]

    @property
    def centre(self) -> list[int]:
        return [n // 2 + origin for n, origin in zip(self.values.shape, self.origins, strict=True)]

    @property
    def spans(self) -> dict[int, tuple[int, int]]:
        """The size and the centre along each of `axes`."""
        centre = self.centre
        return {axis: (self.values.shape[axis], centre[axis]) for axis in self.axes}

    def mirrored(self) -> "Window":
        """Turns each offset into its opposite."""
        origins = list(map(mirrored_origin, self.origins, self.values.shape))
        return Window(np.flip(self.values), origins)

    def centred(self) -> Array:
        """Returns the values with the zeros around them that bring the origin to the middle."""
        excess = [2 * at - (n - 1) for at, n in zip(self.centre, self.values.shape, strict=True)]
        margins = [(max(-more, 0), max(more, 0)) for more in excess]
        return np.pad(self.values, margins) if any(excess) else self.values


def window_of(values: Array, origin: Any, axes: Sequence[int], ndim: int, name: str) -> Window:
    """Makes the window of an array that has a dimension for each of `axes`.

    As in SciPy, those dimensions go to the axes in ascending order, and so do the origins if there
    is one for every axis.
    """
    if values.ndim != len(axes):
        raise RuntimeError(f"{name}.ndim ({values.ndim}) must match len(axes) ({len(axes)})")
    if not values.size:
        raise RuntimeError(f"{name} must not be empty")
    origins = per_axis(origin, len(axes), "origin")
    by_axis = dict(zip(axes if len(axes) < ndim else range(ndim), origins, strict=True))
    values = np.expand_dims(values, [axis for axis in range(max(ndim, 1)) if axis not in axes])
    origins = [checked_origin(by_axis.get(axis, 0), n) for axis, n in enumerate(values.shape)]
    return Window(values, origins)


def in_slices(
    node: Node,
    window: Window,
    apply: Callable[[Node, Window], Node],
    combine: Callable[[Node, Node], Node],
) -> Node:
    """Applies a window with any number of axes, given a function that takes three.

    A window with more is cut into slices. Each is applied to a shifted input, and the results are
    combined. The shift is a window with a single 1, so it has the same border.
    """
    if len(window.axes) <= MOST_AXES:
        return apply(node, window)
    axis, total = window.axes[0], None
    here = [int(other == axis) for other in range(window.values.ndim)]
    size = window.values.shape[axis]
    for index in range(size):
        values = window.values.take([index], axis)
        if not values.any():
            continue
        single = (np.arange(size) == index).reshape([size if at else 1 for at in here])
        shift = Window(single.astype(values.dtype), np.multiply(window.origins, here).tolist())
        rest = Window(values, np.subtract(window.origins, shift.origins).tolist())
        part = in_slices(apply(node, shift), rest, apply, combine)
        total = part if total is None else combine(total, part)
    return total or formula("0", node.dtype, node)


def padded(node: Node, margins: Mapping[int, tuple[int, int]], border: str) -> Node:
    """Adds so many samples of a border before and after each axis.

    The filters take only a finite constant, so a formula fills in any other.
    """
    constant = "" if is_finite(border) else border.rpartition("=")[2]
    shape = shape_of(node)
    if constant and any(
        shape[axis] + sum(margins[axis]) > LARGEST_GAPLESS_FLOAT for axis in margins
    ):
        raise unsupported(f"cval={constant} along an axis of over 2**24 samples")

    def text(layout: Layout) -> str:
        before, after = ({axis: both[end] for axis, both in margins.items()} for end in (0, 1))
        pad = f"pad before={layout.per_axis(before)} after={layout.per_axis(after)}"
        if not constant:
            return f"{pad} {border}"
        tests = [
            f"{layout.letter(axis)} < {start} or {layout.letter(axis)} >= {start + shape[axis]}"
            for axis, start in before.items()
        ]
        return f"{pad} ! expr f='{' or '.join(tests)} ? {constant} : a' type=f32"

    return node.then(text, margins.keys(), FLOAT if constant else None)


def cropped(node: Node, starts: Mapping[int, int], shape: Sequence[int]) -> Node:
    return Node(
        node.dtype, None, [node], lambda layout: layout.crop(starts, shape), starts, shape=shape
    )


def is_finite(border: str) -> bool:
    return not border.endswith(("nan", "inf"))


def filtered(
    node: Node,
    stage: Callable[[Layout], str],
    border: str,
    spans: Mapping[int, tuple[int, int]],
    centres: Mapping[int, int] | None = None,
    dtype: Any = None,
) -> Node:
    """Adds a stage that reads a window with a border.

    For each axis, `spans` has the window's size and the place in it that must lie on a result.
    `centres` are the places that the stage itself lays there, if those may be others. The input is
    padded and the result cropped where they are, and for a constant that is not finite.
    """
    centres = centres or {axis: at for axis, (_, at) in spans.items()}
    margins = {
        axis: (at, size - 1 - at)
        for axis, (size, at) in spans.items()
        if at != centres[axis] or not is_finite(border)
    }
    own = border if is_finite(border) else "border=nearest"
    source = padded(node, margins, border) if margins else node
    result = source.then(lambda layout: f"{stage(layout)} {own}", spans.keys(), dtype)
    starts = {axis: centres[axis] for axis in margins}
    return cropped(result, starts, shape_of(node)) if margins else result
