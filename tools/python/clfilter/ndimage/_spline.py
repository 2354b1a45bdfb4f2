"""Builds the stages that evaluate a B-spline as SciPy does, and that round its values.

A spline of order 2 or more passes through the samples only if a prefilter has turned them into
coefficients. SciPy's prefilter is recursive. Ours is a line of the same weights, cut off where they
no longer show in a float32, so that it works on tiles and chunks. The internal filter `interpolate`
then evaluates the spline.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ._common import Source, cast, checked_float, limits_of, stored_type, unsupported
from ._graph import FLOAT, MOST_AXES, Layout, Node, formula, numbers

MOST_ORDER = 5
# The filter refuses positions that are further than this from the first sample.
MOST_POSITION = 2**30
# The prefilter drops the weights that are smaller than this.
LEAST_WEIGHT = 2.0**-26
# Adding 0.5 and rounding down would be wrong for the odd floats above 2^23.
ROUND_HALF_AWAY = "trunc({0}) + trunc(2 * ({0} - trunc({0})))"


class Mode(NamedTuple):
    """What one of SciPy's modes means for a spline."""

    border: str  # of `interpolate`
    prefilter_border: str
    margin: int = 0  # The samples are extended this far before the prefilter.


MODES = {
    "constant": Mode("cutoff", "mirror"),
    "grid-constant": Mode("constant", "mirror", 12),
    "nearest": Mode("nearest", "reflect", 12),
    "reflect": Mode("reflect", "reflect"),
    "grid-mirror": Mode("reflect", "reflect"),
    "mirror": Mode("mirror", "mirror"),
    "wrap": Mode("overlap", "mirror"),
    "grid-wrap": Mode("wrap", "wrap"),
}


class Map(NamedTuple):
    """Takes the indices of the output to positions in the input: matrix @ (index + start) + offset.

    `shape` is the output's. Only a diagonal matrix has a `start`, and is then applied to one axis
    at a time. SciPy's functions differ in the order of their sums, whose roundings decide ties.
    """

    shape: tuple[int, ...]
    matrix: Any
    offset: Any
    start: Any = None

    def keeps(self, axis: int, length: int) -> bool:
        """Returns whether the map leaves an axis of this length alone."""
        unit = np.arange(len(self.shape)) == axis
        is_unit = (self.matrix[axis] == unit).all() and (self.matrix[:, axis] == unit).all()
        is_moved = self.offset[axis] != 0 or (self.start is not None and self.start[axis] != 0)
        return bool(is_unit and not is_moved and self.shape[axis] == length)

    def origin(self) -> Any:
        """Returns the position of the output's first sample."""
        return self.offset if self.start is None else self.matrix @ self.start + self.offset

    def meets_only_samples(self) -> bool:
        """Returns whether every position is a whole number."""
        return not (self.matrix % 1).any() and not (self.origin() % 1).any()

    def check_range(self) -> None:
        """Refuses a map whose positions the filter cannot hold."""
        parts = [self.matrix, self.offset, 0 if self.start is None else self.start]
        if not all(np.isfinite(part).all() for part in parts):
            raise unsupported("coordinates that are NaN or infinite")
        reach = np.abs(self.matrix) @ self.shape + np.abs(self.origin()) + np.abs(self.offset)
        if reach.max() >= MOST_POSITION:
            raise unsupported("coordinates beyond 2^30")


def mode_named(name: Any) -> Mode:
    if not isinstance(name, str) or name not in MODES:
        raise RuntimeError(f"boundary mode not supported: {name!r} is not in {', '.join(MODES)}")
    return MODES[name]


def checked_order(order: Any, least: int = 0) -> int:
    if order not in range(least, MOST_ORDER + 1):
        raise RuntimeError(f"spline order not supported: {order} is not from {least} to 5")
    return int(order)


def in_groups(axes: Sequence[int]) -> Iterator[Sequence[int]]:
    """Yields as many axes at a time as one stage can take."""
    return (axes[first : first + MOST_AXES] for first in range(0, len(axes), MOST_AXES))


@cache
def prefilter_weights(order: int) -> str:
    """Returns the line of weights that undoes the blur of a B-spline's values at the samples."""
    length = 256
    distance = np.abs(np.fft.fftfreq(length, 1 / length))
    # A B-spline is a sum of truncated powers, one for each knot.
    to_end = (order + 1) / 2 - distance
    values = np.zeros(length)
    for knot in range(order + 1):
        values += (-1) ** knot * math.comb(order + 1, knot) * (to_end - knot).clip(0) ** order
    weights = np.fft.fftshift(np.fft.irfft(1 / np.fft.rfft(values)))
    weights = weights[np.abs(weights) > LEAST_WEIGHT * weights.sum()]
    return numbers(weights / weights.sum())


def prefiltered(node: Node, axes: Sequence[int], order: int, mode: Mode) -> Node:
    """Returns the coefficients of the spline that passes through the samples along these axes."""

    def text(group: Sequence[int], layout: Layout) -> str:
        lines = (f"{layout.letter(axis)}={prefilter_weights(order)}" for axis in group)
        return f"separable {' '.join(lines)} border={mode.prefilter_border}"

    node = node.converted(FLOAT)
    for group in in_groups(axes):
        node = node.then(partial(text, group), group)
    return node


def rounded(node: Node, dtype: np.dtype[Any]) -> Node:
    """Converts to a caller's type as SciPy's interpolation does, and stores that in our type.

    It rounds a half away from 0, and clips to the type's range. Floats that become 64-bit integers
    stay floats, because they may not fit in 32 bits.
    """
    stored = stored_type(dtype)
    if dtype.kind == "f":
        return node.converted(stored)
    low, high = limits_of(dtype)
    if node.dtype.kind != "f" and dtype != np.int8:
        return node if node.dtype == np.uint32 and dtype.itemsize == 8 else node.converted(stored)
    if dtype.itemsize == 8:
        stored, high = FLOAT, float(np.nextafter(np.float32(high), 0))
    clipped = f"clamp(a, {numbers([low])}, {numbers([high])})"
    return formula(ROUND_HALF_AWAY.format(clipped), stored, node)


def rounded_value(value: float, dtype: np.dtype[Any]) -> float:
    """Does for one number what `rounded` does."""
    if dtype.kind == "f":
        return value
    if math.isnan(value):
        return 0
    low, high = limits_of(np.dtype(np.uint8) if dtype.kind == "b" else dtype)
    value = min(max(value, low), high)
    return value >= 1 if dtype.kind == "b" else math.trunc(value + math.copysign(0.5, value))


def interpolation_text(
    order: int,
    border: str,
    value: float,
    along: Sequence[int],
    sizes: Mapping[int, int],
    to: Map,
    layout: Layout,
) -> str:
    """Writes a stage that applies a map along the axes in `sizes`, which are its new extents."""
    places = {axis: "xyz".index(layout.letter(axis)) for axis in sizes}
    matrix = np.eye(MOST_AXES, MOST_AXES + 1)
    for axis, row in places.items():
        matrix[row, list(places.values())] = to.matrix[axis, list(places)]
        matrix[row, MOST_AXES] = to.offset[axis]
    words = [
        f"interpolate matrix={'/'.join(map(numbers, matrix))} size={layout.per_axis(sizes)}",
        f"along={layout.per_axis(dict.fromkeys(along, 1))} order={order} border={border}",
        f"value={numbers([value])}" if math.isfinite(value) else f"fill={value}",
    ]
    if to.start is not None:
        words.append(f"start={layout.per_axis({axis: to.start[axis] for axis in sizes})}")
    return " ".join(words)


def mapped(
    node: Node, to: Map, axes: Sequence[int], order: int, border: str, value: float, added: int = 0
) -> Node:
    """Evaluates the spline with these coefficients along `axes`, where the map leads.

    The first `added` axes of the array are not the input's own, and so not the spline's.
    """
    for group in in_groups(axes):
        along = [axis for axis in group if axis >= added]
        sizes = {axis: to.shape[axis] for axis in group}
        text = partial(interpolation_text, order, border, value, along, sizes, to)
        node = node.then(text, group, FLOAT if order else None)
    return node


class Spline:
    """The spline through a caller's array, with SciPy's options, for a result of type `dtype`."""

    def __init__(
        self, source: Source, dtype: np.dtype[Any], order: int, mode: Any, cval: Any, prefilter: Any
    ) -> None:
        self.source, self.dtype, self.order, self.mode = source, dtype, order, mode_named(mode)
        has_value = self.mode.border in ["cutoff", "constant"]
        self.value = checked_float(cval, "cval") if has_value else 0.0
        self.has_prefilter = bool(prefilter) and order > 1
        self.margin = self.mode.margin if self.has_prefilter else 0
        blends_value = self.mode.border == "constant" and order > 0
        spreads_value = blends_value and not math.isfinite(self.value)
        if spreads_value and self.has_prefilter:
            raise unsupported(f"cval={cval} in grid-constant, which the prefilter would spread")
        # SciPy fills the margin in the input's own type, where cval may lose its fraction.
        is_cast = blends_value and self.has_prefilter and source.dtype.kind != "f"
        self.margin_value = float(np.array(cval).astype(source.dtype)) if is_cast else self.value
        # These say whether the spline passes through the samples, and through the border's too.
        self.keeps_samples = (order <= 1 or self.has_prefilter) and not spreads_value
        self.keeps_border = self.keeps_samples and (not is_cast or self.margin_value == self.value)
        if dtype.kind == "i" and dtype.itemsize >= 4 and math.isnan(self.value):
            raise unsupported(f"cval=nan for a result of {dtype.name}, which cannot hold it")

    def nearest_samples(self, node: Node) -> tuple[Node, float]:
        """Returns the samples and the border's value in the result's type, ready to be copied."""
        if self.dtype == bool:
            node = cast(node, self.dtype, limits_of(self.source.dtype))
        else:
            node = rounded(node, self.dtype)
        value = rounded_value(self.value, self.dtype)
        low, high = limits_of(node.dtype)
        if value < low or value > high:
            raise unsupported(f"cval={value} beside samples that are kept in {node.dtype.name}")
        return node, value

    def coefficients(self, node: Node, shape: Sequence[int], axes: Sequence[int]) -> Node:
        """Returns the coefficients along `axes`. They reach `margin` past each end of those."""
        if not self.has_prefilter:
            return node
        node = node.converted(FLOAT)
        if self.margin:
            extended = tuple(length + 2 * self.margin for length in shape)
            zeros = np.zeros(len(shape))
            to = Map(extended, np.eye(len(shape)), zeros, zeros - self.margin)
            node = mapped(node, to, axes, 0, self.mode.border, self.margin_value)
        return prefiltered(node, axes, self.order, self.mode)
