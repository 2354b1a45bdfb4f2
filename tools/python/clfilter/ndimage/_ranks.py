"""The median, and the other filters that select a rank in a window."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ._common import (
    Target,
    border_of,
    border_text,
    cast,
    checked_axes,
    limits_of,
    per_axis,
    unsupported,
)
from ._extremes import cval_as, element_of, real_source, warn_of_ignored_size
from ._graph import FLOAT, MOST_AXES, Layout, Node
from ._grey import run_extreme
from ._precision import checked_node, deliver_selection
from ._stencils import rank_in_footprint
from ._windows import Window, filtered, small_array, window_of

# These are the limits of the filter `select_rank`.
LONGEST_SIDE = 4001
MOST_SAMPLES = 1 << 18


def rank_in_box(node: Node, window: Window, rank: int, border: str) -> Node:
    sizes = {axis: window.values.shape[axis] for axis in window.axes}
    if len(sizes) > MOST_AXES:
        raise unsupported("a rank in a window that has more than three axes")
    if max(sizes.values()) > LONGEST_SIDE or window.values.size > MOST_SAMPLES:
        raise unsupported(f"a window of over {MOST_SAMPLES} samples, or {LONGEST_SIDE} a side")

    def stage(layout: Layout) -> str:
        return f"select_rank size={layout.per_axis(sizes)} rank={rank}"

    centres = {axis: size // 2 for axis, size in sizes.items()}
    # The kernels take 32-bit integers as floats.
    node = node.converted(FLOAT) if node.dtype.itemsize == 4 else node
    return filtered(node, stage, border, window.spans, centres)


def run_rank(
    input: Any,
    rank_among: Callable[[int], int],
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
) -> Any:
    """Selects the rank that `rank_among` gives for the number of samples in the window."""
    warn_of_ignored_size(size, footprint)
    source = real_source(input)
    axes = checked_axes(axes, source.ndim)
    if footprint is None and size is None:
        raise RuntimeError("no footprint or filter size provided")
    if footprint is None:
        footprint = np.ones(per_axis(size, len(axes), "size"), bool)
    window = window_of(small_array(footprint, bool), origin, axes, source.ndim, "footprint")
    count = int(np.count_nonzero(window.values))
    rank = rank_among(count)
    if not -count <= rank < count:
        raise RuntimeError(f"rank not within filter footprint size: {rank} among {count} samples")
    rank %= count
    if rank in (0, count - 1):
        if not isinstance(mode, str):
            modes = dict(zip(axes, per_axis(mode, len(axes), "mode"), strict=True))
            mode = [modes.get(axis, "constant") for axis in range(source.ndim)]
        ndim = window.values.ndim
        element = element_of(ndim, None, window.values, None, mode, window.origins, None)
        return run_extreme(source, element, rank > 0, output, cval)

    target = Target(output, source)
    value = cval_as(cval, source.dtype) if border_of(mode) == "constant" else 0
    samples = checked_node(source, target.dtype, 1, value)
    if window.values.all():
        node = rank_in_box(samples, window, rank, border_text(mode, value))
    else:
        node = rank_in_footprint(samples, window, rank, mode, value)
    low, high = limits_of(source.dtype)
    return deliver_selection(cast(node, target.dtype, (low, max(high, value))), samples, target)


def rank_filter(
    input: Any,
    rank: int,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Selects the sample that has `rank` others below it. A negative rank counts from the top."""
    rank = operator.index(rank)
    return run_rank(input, lambda _: rank, size, footprint, output, mode, cval, origin, axes)


def median_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Selects the middle sample in a box or a footprint, or the higher of two middle ones."""
    return run_rank(input, lambda n: n // 2, size, footprint, output, mode, cval, origin, axes)


def percentile_filter(
    input: Any,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Selects the sample at a percentile. A negative percentile counts from the top."""
    if not -100 <= percentile <= 100:
        raise RuntimeError(f"invalid percentile: {percentile} is not from -100 to 100")
    share = percentile + 100.0 if percentile < 0 else percentile

    def rank_among(count: int) -> int:
        return min(int(float(count) * share / 100.0), count - 1)

    return run_rank(input, rank_among, size, footprint, output, mode, cval, origin, axes)
