"""Generates OpenCL for what no filter does: a rank in any footprint, and a structure's heights."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._stencil import stencil
from ._common import border_of, border_text, limits_of, unsupported
from ._graph import FLOAT, MOST_AXES, TYPE_NAMES, Layout, Node, computed, leaf, shape_of
from ._windows import Window, cropped, padded

LARGEST_RADIUS = 1000
# A footprint with more samples than this gets loops in place of a sorting network.
MOST_SORTED = 128
MOST_HEIGHTS = 4096

# A key is an unsigned integer in the order of the samples, with NaN last.
FLOAT_KEYS = """
uint key_of(float value)
{
    const uint bits = value != value ? 0x7fc00000u : as_uint(value);
    return bits ^ (bits >> 31 ? 0xffffffffu : 0x80000000u);
}

float value_of(uint key)
{
    return as_float(key ^ (key >> 31 ? 0x80000000u : 0xffffffffu));
}
"""
INTEGER_KEYS = """
#define key_of(value) ((uint)((int)(value) - ({least})))
#define value_of(key) ((float)((int)(key) + ({least})))
"""

Offset = tuple[int, ...]


def run_stencil(
    node: Node,
    window: Window,
    write: Callable[[list[Offset]], str],
    mode: Any,
    cval: float,
    dtype: Any,
) -> Node:
    """Runs the code that `write` makes from the x, y and z of each sample in a footprint."""
    if len(window.axes) > MOST_AXES:
        raise unsupported("a rank or a structure whose window has more than three axes")
    if not math.isfinite(cval) and window.axes:
        margins = {axis: (at, size - 1 - at) for axis, (size, at) in window.spans.items()}
        wider = padded(node, margins, border_text(mode, cval))
        starts = {axis: before for axis, (before, _) in margins.items()}
        return cropped(
            run_stencil(wider, window, write, "nearest", 0, dtype), starts, shape_of(node)
        )
    array = computed(node).array
    layout = Layout(array.shape, window.axes)
    offsets = (np.argwhere(window.values) - window.centre)[:, layout.spatial[::-1]]
    offsets = np.pad(offsets, [(0, 0), (0, MOST_AXES - len(layout.spatial))])
    radius = np.abs(offsets).max(axis=0).tolist()
    if max(radius) > LARGEST_RADIUS:
        raise unsupported(f"a footprint that reaches further than {LARGEST_RADIUS} samples")
    result = stencil(
        layout.fold(array),
        write(list(map(tuple, offsets.tolist()))),
        radius=radius,
        border=border_of(mode),
        value=cval if window.axes else 0,
        type=TYPE_NAMES[np.dtype(dtype)],
        axes=layout.letters,
    )
    return leaf(layout.unfold(result))


def sorting_pairs(count: int) -> Iterator[tuple[int, int]]:
    """Yields the comparisons of Batcher's odd-even merge sort."""
    run = 1
    while run < count:
        for gap in (run >> shift for shift in range(run.bit_length())):
            for start in range(gap % run, count - gap, 2 * gap):
                for low in range(start, min(start + gap, count - gap)):
                    if low // (2 * run) == (low + gap) // (2 * run):
                        yield low, low + gap
        run *= 2


def sorting_code(offsets: list[Offset], rank: int) -> list[str]:
    """Sorts the keys. The compiler drops the comparisons that do not lead to the rank."""
    lines = [f"uint k{i} = key_of(at{offset});" for i, offset in enumerate(offsets)]
    lines += [
        f"{{ const uint low = LOWER(k{i}, k{j}); k{j} = HIGHER(k{i}, k{j}); k{i} = low; }}"
        for i, j in sorting_pairs(len(offsets))
    ]
    return [*lines, f"return value_of(k{rank});"]


def counting_code(offsets: list[Offset], rank: int, bits: int) -> list[str]:
    """Finds the key a bit at a time: a bit is set if no more than `rank` keys then lie below."""
    runs: list[list[int]] = []
    for x, y, z in offsets:
        if runs and runs[-1][1:] == [x, y, z]:
            runs[-1][1] += 1
        else:
            runs.append([x, x + 1, y, z])
    return [
        "uint found = 0;",
        f"CLF_NO_UNROLL for (int bit = {bits - 1}; bit >= 0; bit--) {{",
        "const uint tried = found | 1u << bit;",
        "int below = 0;",
        *(
            f"for (int x = {first}; x < {end}; x++) below += key_of(at(x, {y}, {z})) < tried;"
            for first, end, y, z in runs
        ),
        f"found = below <= {rank} ? tried : found;",
        "}",
        "return value_of(found);",
    ]


def rank_in_footprint(node: Node, window: Window, rank: int, mode: Any, cval: float) -> Node:
    """Selects the sample of a rank in a footprint of any shape."""
    is_short = node.dtype.kind != "f" and node.dtype.itemsize < 4
    keys = INTEGER_KEYS.format(least=limits_of(node.dtype)[0]) if is_short else FLOAT_KEYS
    bits = 8 * node.dtype.itemsize if is_short else 32

    def write(offsets: list[Offset]) -> str:
        is_small = len(offsets) <= MOST_SORTED
        body = sorting_code(offsets, rank) if is_small else counting_code(offsets, rank, bits)
        order = ["#define LOWER(a, b) (a < b ? a : b)", "#define HIGHER(a, b) (a < b ? b : a)"]
        return "\n".join([keys, *order, "float stencil(stencil_params p)", "{", *body, "}"])

    return run_stencil(node, window, write, mode, cval, FLOAT if bits == 32 else node.dtype)


def extreme_with_heights(
    node: Node,
    window: Window,
    heights: Any,
    is_max: bool,
    dtype: np.dtype[Any],
    mode: Any,
    cval: float,
) -> Node:
    """Takes the least or the greatest sum of a sample and its height, as a float.

    SciPy adds in the samples' type `dtype`, so a height loses its fraction and a sum of integers
    wraps round. Only its first sum is exact.
    """
    if len(heights) > MOST_HEIGHTS:
        raise unsupported(f"a structure of more than {MOST_HEIGHTS} heights")
    least = 0 if dtype.kind in "bf" else limits_of(dtype)[0]
    period = float(256**dtype.itemsize)
    wraps = dtype.kind != "f" and (dtype.itemsize < 4 or dtype.kind == "u")
    wrapped = f"v - {period}f * floor((v - ({least}.0f)) * {1 / period}f)" if wraps else "v"
    heights = np.concatenate(
        [heights[:1], heights[1:] if dtype.kind == "f" else np.trunc(heights[1:])]
    )
    literals = [f"as_float({bits}u)" for bits in heights.astype(FLOAT).view(np.uint32).tolist()]

    def write(offsets: list[Offset]) -> str:
        first, *rest = (f"at{at} + {height}" for at, height in zip(offsets, literals, strict=True))
        keep = f"best = v {'>' if is_max else '<'} best || v != v ? v : best;"
        steps = (f"v = {term}; v = {wrapped}; {keep}" for term in rest)
        return "\n".join([f"float v, best = {first};", *steps, "return best;"])

    return run_stencil(node, window, write, mode, cval, FLOAT)
