"""The least or the greatest sample in a window, on which all morphology rests."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._arrays import Array
from .._errors import warn
from ._common import (
    Source,
    border_of,
    border_text,
    cast,
    checked_axes,
    checked_float,
    limits_of,
    per_axis,
    unsupported,
)
from ._graph import FLOAT, MOST_AXES, Layout, Node, formula
from ._precision import check_size, checked_node
from ._stencils import extreme_with_heights
from ._windows import (
    Window,
    checked_origin,
    filtered,
    in_slices,
    mirrored_origin,
    small_array,
    window_of,
)

# A box with an even side is written out in the pipeline's text, so a large one goes line by line.
MOST_WRITTEN = 4096


class Side(NamedTuple):
    """A box's extent along one axis."""

    axis: int
    size: int
    origin: int
    mode: Any


class Element(NamedTuple):
    """A structuring element: a box, or else a footprint that may have heights."""

    sides: Sequence[Side] = ()
    window: Window | None = None
    heights: Array | None = None  # There is one for each sample of the footprint.
    mode: Any = None


def real_source(input: Any) -> Source:
    source = Source(input)
    if source.dtype.kind == "c":
        raise TypeError("Complex type not supported")
    return source


def warn_of_ignored_size(size: Any, footprint: Any) -> None:
    if size is not None and footprint is not None:
        warn("ignoring size because footprint is set")


def element_of(
    ndim: int,
    size: Any,
    footprint: Any,
    structure: Any,
    mode: Any,
    origin: Any,
    axes: Any,
    is_mirrored: bool = False,
) -> Element:
    """Reads SciPy's arguments. A dilation takes its element mirrored."""
    axes = checked_axes(axes, ndim)
    origins = per_axis(origin, len(axes), "origin")
    structure = None if structure is None else small_array(structure, float)
    if footprint is not None or structure is not None:
        footprint = small_array(np.ones_like(structure) if footprint is None else footprint, bool)
        if not footprint.any():
            raise ValueError("All-zero footprint is not supported.")
        if structure is not None and structure.shape != footprint.shape:
            raise RuntimeError("structure and footprint must have the same shape")
        is_box = structure is None and footprint.all()
        if footprint.ndim != len(axes) and not is_box:
            raise RuntimeError(
                f"footprint.ndim ({footprint.ndim}) must match len(axes) ({len(axes)})"
            )
        size = footprint.shape
    elif size is None:
        raise RuntimeError("no footprint provided: give size or footprint")
    sizes = [int(each) for each in per_axis(size, len(axes), "the window's shape")]
    origins = list(map(mirrored_origin, origins, sizes)) if is_mirrored else origins
    if structure is None and (footprint is None or footprint.all()):
        listed = zip(axes, sizes, origins, per_axis(mode, len(axes), "mode"), strict=True)
        return Element([Side(a, n, checked_origin(o, n), m) for a, n, o, m in listed if n > 1])
    heights = None if structure is None or not structure[footprint].any() else structure[footprint]
    if is_mirrored:
        footprint, heights = np.flip(footprint), None if heights is None else heights[::-1]
    border_of(mode)
    return Element((), window_of(footprint, origins, axes, ndim, "footprint"), heights, mode)


def cval_as(cval: Any, dtype: np.dtype[Any]) -> float:
    """Returns `cval` as a sample of this type, which is how SciPy reads it for a footprint."""
    value = checked_float(cval, "cval")
    if dtype.kind == "f":
        return value
    least, most = limits_of(np.dtype(np.uint8) if dtype.kind == "b" else dtype)
    if math.isnan(value):
        raise unsupported(f"cval=nan for {dtype.name}")
    if math.isfinite(value) and dtype.itemsize < 4:
        return (int(value) - least) % (most - least + 1) + least
    if math.isinf(value) and dtype.itemsize <= 4:
        return min(max(value, least), most)
    whole = int(value) if math.isfinite(value) else value
    is_limit = dtype.itemsize == 4 and whole in (least, most)
    if not is_limit and not (
        max(least, -(2**31)) <= whole < 2**31 and float(np.float32(whole)) == whole
    ):
        raise unsupported(f"cval={cval} for {dtype.name}, because it does not pass through float32")
    return whole


def in_box(node: Node, sides: Sequence[Side], is_max: bool, border: str) -> Node:
    """Adds the stage for a box along up to three axes."""
    sizes = {side.axis: side.size for side in sides}
    name = "dilate" if is_max else "erode"

    def stage(layout: Layout) -> str:
        if all(size % 2 for size in sizes.values()):
            return f"{name} radius={layout.per_axis({axis: n // 2 for axis, n in sizes.items()})}"
        ones = np.ones([sizes.get(axis, 1) for axis in range(len(layout.order))])
        return f"{name} footprint={layout.matrix(ones)}"

    centres = {axis: (size - is_max) // 2 for axis, size in sizes.items()}
    spans = {side.axis: (side.size, side.size // 2 + side.origin) for side in sides}
    # A box holds its centre, so a constant that never wins is as good as the nearest sample.
    never_wins = border.endswith("=-inf" if is_max else "=inf")
    return filtered(node, stage, "border=nearest" if never_wins else border, spans, centres)


def in_boxes(node: Node, sides: Sequence[Side], is_max: bool, cval: float) -> Node:
    """Adds as few stages as will do for a box with any axes and modes."""
    stages: list[list[Side]] = []
    for side in sides:
        joined = [*stages[-1], side] if stages else []
        sizes = [each.size for each in joined]
        is_short = all(size % 2 for size in sizes) or math.prod(sizes) <= MOST_WRITTEN
        if is_short and len(joined) <= MOST_AXES and len({border_of(s.mode) for s in joined}) == 1:
            stages[-1] = joined
        else:
            stages.append([side])
    for stage in stages:
        node = in_box(node, stage, is_max, border_text(stage[0].mode, cval))
    return node


def in_footprint(node: Node, window: Window, is_max: bool, mode: Any, cval: float) -> Node:
    """Adds the stages for a footprint that holds at least one sample."""
    border = border_text(mode, cval)
    if window.values.all() and window.axes:
        sides = [Side(a, window.values.shape[a], window.origins[a], mode) for a in window.axes]
        return in_boxes(node, sides, is_max, cval)

    def stage(source: Node, part: Window) -> Node:
        # The filter `dilate` mirrors its footprint.
        name, values = ("dilate", np.flip(part.centred())) if is_max else ("erode", part.centred())
        return filtered(
            source, lambda layout: f"{name} footprint={layout.matrix(values)}", border, part.spans
        )

    def combine(a: Node, b: Node) -> Node:
        return formula("max(a, b)" if is_max else "min(a, b)", node.dtype, a, b)

    return in_slices(node, window, stage, combine)


def node_for(source: Source, element: Element, dtype: np.dtype[Any]) -> Node:
    """Returns a source's node, which is checked if its samples must pass through float32."""
    has_slices = element.window is not None and len(element.window.axes) > MOST_AXES
    is_moved_only = element.heights is None and not has_slices
    if is_moved_only and np.can_cast(source.dtype, dtype) and dtype.kind != "f":
        return source.node()
    return checked_node(source, dtype)


def box_extreme(
    node: Node,
    given: np.dtype[Any],
    sides: Sequence[Side],
    is_max: bool,
    cval: Any,
    dtype: np.dtype[Any],
) -> Node:
    """Filters with a box as SciPy does, which does not cast `cval` but casts after each axis."""
    low, high = limits_of(given)
    has_constant = any(border_of(side.mode) == "constant" for side in sides)
    value = checked_float(cval, "cval") if has_constant else 0.0
    if given.kind != "f":
        # A constant beyond the far end of the type's range is never selected.
        low, high = max(low, limits_of(node.dtype)[0]), min(high, limits_of(node.dtype)[1])
        value = max(value, low) if is_max else min(value, high)
    is_sample = given.kind == "f" or (low <= value <= high and value == int(value))
    if is_sample and (dtype.kind == "f" or np.can_cast(given, dtype)):
        value = value if node.dtype.kind == "f" else cval_as(value, node.dtype)
        return cast(in_boxes(node, sides, is_max, value), dtype, (low, high))
    for side in sides:
        node = in_boxes(node if is_sample else node.converted(FLOAT), [side], is_max, value)
        node = cast(node, np.dtype(np.uint8) if dtype.kind == "b" else dtype)
        is_sample = False
    return cast(node, dtype) if dtype.kind == "b" or not sides else node


def extreme(
    node: Node,
    given: np.dtype[Any],
    element: Element,
    is_max: bool,
    cval: Any,
    dtype: np.dtype[Any],
) -> Node:
    """Takes the least or the greatest sample of the type `given`, and casts it to `dtype`."""
    if element.window is None:
        return box_extreme(node, given, element.sides, is_max, cval, dtype)
    value = cval_as(cval, given) if border_of(element.mode) == "constant" else 0
    if element.heights is None:
        low, high = limits_of(given)
        node = in_footprint(node, element.window, is_max, element.mode, value)
        return cast(node, dtype, (low, max(high, value)))
    heights = element.heights if is_max else -element.heights
    check_heights(heights, given)
    node = extreme_with_heights(node, element.window, heights, is_max, given, element.mode, value)
    return cast(node, dtype)


def check_heights(heights: Array, given: np.dtype[Any]) -> None:
    size = checked_float(np.abs(heights[np.isfinite(heights)]).max(initial=0), "a height")
    if given.kind != "f":
        check_size(size if np.isfinite(heights).all() else math.inf, given)
