"""Weighted sums, with the integers that SciPy makes of them.

SciPy sums in doubles, and drops the fraction after each pass. Float32 gives the same integer unless
a sum is very near a whole number, and two cases put many sums there. If the weights are simple
fractions, the sum is taken in whole numbers and then divided. For a flat window, SciPy's result is
worked out beforehand, and the filter `truncate_sum` puts it in.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._arrays import LARGEST_GAPLESS_FLOAT, Array
from ._common import (
    LARGEST_FLOAT,
    LEAST_SAFE_FLOAT,
    Source,
    border_of,
    border_text,
    cast,
    limits_of,
    unsupported,
)
from ._graph import FLOAT, MOST_AXES, Layout, Node, formula, numbers, written
from ._windows import Window, checked_origin, filtered, in_slices

EPSILON = float(np.finfo(np.float64).eps)
LARGEST_DIVISOR = 4096
# `correlate` may factorise a kernel with so many weights, or use an FFT, and both of those round.
LEAST_INEXACT_KERNEL = 36
# These are the levels of the table that truncate_sum.cl describes. The 1001 stands for all others.
LEVELS = np.array([*range(128, 256), 1001, *(2**power - 1 for power in range(1, 32))], float)

Bounds = tuple[float, float]


class Weights(NamedTuple):
    """The weights of one pass, and what it reads beyond the edge."""

    values: Array
    border: str
    cval: float  # This is 0 unless the border is constant.
    gain: float  # This is the sum of the weights' sizes.
    is_mean: bool  # SciPy adds up the samples and then divides, which is exact.

    @property
    def is_whole(self) -> bool:
        return self.cval.is_integer() and bool((self.values == np.rint(self.values)).all())

    def bounds(self, given: Bounds) -> Bounds:
        """Returns the bounds of the sums, from those of the samples."""
        low, high = min(given[0], self.cval), max(given[1], self.cval)
        if not math.isfinite(high - low + self.cval):
            return -math.inf, math.inf
        positive = float(self.values.clip(0).sum())
        negative = positive - self.gain
        return positive * low + negative * high, positive * high + negative * low


class Line(NamedTuple):
    """A correlation along one axis."""

    axis: int
    origin: int
    weights: Weights


def weights_of(values: Array, mode: Any, cval: Any, is_mean: bool = False) -> Weights:
    gain = float(np.abs(values).sum())
    if gain and not LEAST_SAFE_FLOAT < gain < LARGEST_FLOAT:
        raise unsupported("weights that are not finite, or are outside the range of float32")
    border = border_text(mode, cval)
    return Weights(
        values, border, float(cval) if border_of(mode) == "constant" else 0.0, gain, is_mean
    )


def line_of(
    axis: int, values: Any, mode: Any, cval: Any, origin: Any = 0, is_mean: bool = False
) -> Line:
    weights = weights_of(np.asarray(values, float), mode, cval, is_mean)
    return Line(axis, checked_origin(origin, len(values)), weights)


def gain_of(lines: Sequence[Line]) -> float:
    """Returns how many times larger than the samples the result of any of the passes can be."""
    return math.prod(max(line.weights.gain, 1) for line in lines)


@lru_cache(maxsize=32)
def common_divisor(weights: bytes) -> int:
    """Returns the small number that makes all the weights whole, or 0 if there is none."""
    divisor = 1
    for weight in np.unique(np.frombuffer(weights)).tolist():
        fraction = Fraction(weight).limit_denominator(LARGEST_DIVISOR)
        divisor = math.lcm(divisor, fraction.denominator)
        if divisor > LARGEST_DIVISOR or abs(fraction - weight) > 4 * EPSILON * abs(weight):
            return 0
    return divisor


@lru_cache(maxsize=32)
def lowered_levels(weights: bytes, is_line: bool) -> str:
    """Returns the table of the levels whose flat windows SciPy sums to just below the level.

    The terms are added in SciPy's order. In a symmetric line that is the middle, and then the pairs
    from the ends inwards. In another line the last weight comes first.
    """
    terms = np.frombuffer(weights)
    middle = len(terms) // 2
    if is_line and len(terms) % 2 and np.abs(terms - terms[::-1]).max() <= EPSILON:
        terms = np.concatenate([terms[middle : middle + 1], 2 * terms[:middle]])
    elif is_line:
        terms = np.roll(terms, 1)
    sums = np.zeros_like(LEVELS)
    for term in terms[terms != 0]:
        sums += term * LEVELS
    is_lowered = sums < LEVELS
    is_lowered[128] = is_lowered.all()
    return numbers(np.packbits(is_lowered, bitorder="little").view("<u2").tolist())


def truncated(node: Node, weights: Weights, add: Callable[[Array], Node], is_line: bool) -> Node:
    """Returns the sums of one pass as floats that have SciPy's whole parts.

    `add` makes the stage that sums `node` with some weights.
    """
    values, count = weights.values, np.count_nonzero(weights.values)
    divisor = count if weights.is_mean else common_divisor(values.tobytes())
    is_exact = bool(divisor) and node.dtype.kind != "f" and weights.cval.is_integer()
    sums = add(np.rint(values * divisor) if is_exact else values)
    exact_below = LARGEST_GAPLESS_FLOAT * is_exact
    if is_exact and not is_line and values.size >= LEAST_INEXACT_KERNEL:
        sums, exact_below = formula("round(a)", FLOAT, sums), exact_below // 32
    divisor = divisor if is_exact else 1
    if abs(values.sum() - 1) < 1e-6:
        lowered = "0" if weights.is_mean else lowered_levels(values.tobytes(), is_line)
        size = max(map(abs, limits_of(node.dtype))) * weights.gain * divisor
        if size >= exact_below or lowered.strip("0,"):
            slack = weights.gain * (4 + math.sqrt(count)) / LARGEST_GAPLESS_FLOAT
            text = f"truncate_sum divisor={divisor} slack={slack} exact_below={exact_below}"
            return Node(FLOAT, None, [sums, node], f"{text} lowered={lowered}", ports=["centre"])
    return sums if divisor == 1 else formula(f"a / {divisor}", FLOAT, sums)


def lines_stage(node: Node, lines: Sequence[Line]) -> Node:
    """Adds the one stage that filters along up to three axes, which have the same border."""

    def text(layout: Layout) -> str:
        weights = " ".join(
            f"{layout.letter(line.axis)}={written(line.weights.values.tobytes())}" for line in lines
        )
        origins = layout.per_axis({line.axis: line.origin for line in lines})
        return f"correlate_lines {weights} origin={origins}"

    sizes = [len(line.weights.values) for line in lines]
    spans = {line.axis: (n, n // 2 + line.origin) for line, n in zip(lines, sizes, strict=True)}
    return filtered(node, text, lines[0].weights.border, spans, dtype=FLOAT)


def stages_of(
    lines: Sequence[Line], may_join: Callable[[list[Line]], bool]
) -> Iterator[list[Line]]:
    """Cuts a list of passes into those that can share a stage.

    A stage takes its axes in ascending order, which matters only beside a constant other than 0.
    """
    stage: list[Line] = []
    for line in lines:
        if stage and not (
            len(stage) < MOST_AXES
            and line.weights.border == stage[-1].weights.border
            and (line.axis > stage[-1].axis or not line.weights.cval)
            and math.isfinite(line.weights.cval)
            and may_join([*stage, line])
        ):
            yield stage
            stage = []
        stage.append(line)
    yield from [stage] * bool(stage)


def filter_lines(node: Node, source: Source, lines: Sequence[Line], dtype: np.dtype[Any]) -> Node:
    """Filters a source's node along one axis after another, casting to `dtype` after each."""
    bounds = limits_of(source.dtype)
    if dtype.kind == "f" or not lines:
        for stage in stages_of(lines, lambda _: True):
            node = lines_stage(node, stage)
        return cast(node, dtype, bounds)
    if dtype.kind == "u" and dtype.itemsize >= 4:
        negative = next((i for i, line in enumerate(lines) if line.weights.values.min() < 0), None)
        if negative is not None and not all(
            each.weights.is_whole for each in lines[negative + 1 :]
        ):
            raise unsupported(f"smoothing derivatives that have wrapped round in {dtype.name}")

    # Whole weights leave no fraction, and wrapping round once is the same as after each pass.
    def may_join(stage: list[Line]) -> bool:
        is_small = dtype.itemsize >= 4 or gain_of(stage) * 2**16 < LARGEST_GAPLESS_FLOAT
        return is_small and source.dtype.kind != "f" and all(s.weights.is_whole for s in stage)

    # Between the passes, SciPy keeps a boolean as the byte that it has computed.
    between = np.dtype(np.uint8) if dtype.kind == "b" else dtype
    for stage in stages_of(lines, may_join):
        sums = lines_stage(node, stage) if len(stage) > 1 else truncated_line(node, stage[0])
        for line in stage:
            bounds = line.weights.bounds(bounds)
        node = cast(sums, between, bounds)
        least, most = limits_of(between)
        if dtype.itemsize < 4 and not least - 1 < bounds[0] <= bounds[1] < most + 1:
            bounds = least, most
    return cast(node, dtype, bounds) if dtype.kind == "b" else node


def truncated_line(node: Node, line: Line) -> Node:
    def add(values: Array) -> Node:
        return lines_stage(node, [line._replace(weights=line.weights._replace(values=values))])

    return truncated(node, line.weights, add, is_line=True)


def filter_window(
    node: Node, source: Source, weights: Weights, origins: Sequence[int], dtype: np.dtype[Any]
) -> Node:
    """Correlates a source's node with a kernel of its own rank, and casts to `dtype`."""

    def stage(floats: Node, window: Window) -> Node:
        kernel = window.centred() if any(window.origins) else window.values
        return filtered(
            floats,
            lambda layout: f"correlate kernel={layout.matrix(kernel)}",
            weights.border,
            window.spans,
        )

    def add(values: Array) -> Node:
        window = Window(values, origins)
        return in_slices(
            node.converted(FLOAT), window, stage, lambda a, b: formula("a + b", FLOAT, a, b)
        )

    if dtype.kind == "f":
        return cast(add(weights.values), dtype)
    sums = truncated(node, weights, add, is_line=False)
    return cast(sums, dtype, weights.bounds(limits_of(source.dtype)))
