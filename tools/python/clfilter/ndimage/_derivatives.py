"""Edge filters, and the sums over the axes that give a Laplacian or the length of a gradient."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from .. import _kinds
from ._common import Source, Target, cast, checked_axes, checked_axis, per_axis
from ._graph import FLOAT, Node, formula
from ._linear import gaussian_lines, run_lines
from ._precision import checked_node
from ._sums import Line, filter_lines, gain_of, line_of

# This is congruent to a*a modulo 2**16, and unlike that it is exact in float32 for 16-bit values.
WRAPPED_SQUARE = "(a % 256)^2 + 512 * (floor(a / 256) * (a % 256) % 128)"

Combine = Callable[[Sequence[Node], np.dtype[Any]], Node]


def edges(input: Any, axis: int, output: Any, mode: Any, cval: Any, smoothing: list[int]) -> Any:
    """Takes central differences along one axis, and smooths them along all the others."""
    source = Source(input)
    axis, modes = checked_axis(axis, source.ndim), per_axis(mode, source.ndim, "mode")
    lines = [line_of(axis, [-1, 0, 1], modes[axis], cval)]
    lines += [line_of(i, smoothing, modes[i], cval) for i in range(source.ndim) if i != axis]
    return run_lines(source, output, lines)


def sobel(
    input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: float = 0.0
) -> Any:
    """Correlates with -1, 0, 1 along `axis`, and with 1, 2, 1 along each other axis."""
    return edges(input, axis, output, mode, cval, [1, 2, 1])


def prewitt(
    input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: float = 0.0
) -> Any:
    """Correlates with -1, 0, 1 along `axis`, and with 1, 1, 1 along each other axis."""
    return edges(input, axis, output, mode, cval, [1, 1, 1])


def sum_of(terms: Sequence[Node], dtype: np.dtype[Any]) -> Node:
    """Adds terms of a type as NumPy does, so integers wrap round."""
    text = "a or b" if dtype.kind == "b" else "a + b"
    return cast(reduce(lambda a, b: formula(text, FLOAT, a, b), terms), dtype)


def length_of(terms: Sequence[Node], dtype: np.dtype[Any]) -> Node:
    """Takes the root of the sum of squares. Those of 8 and 16 bits wrap round, as in SciPy."""
    if dtype.kind == "b":
        return sum_of(terms, dtype)
    if dtype == np.float64:
        # Squares would leave the range of float32 long before that of float64.
        first = formula("abs(a)", FLOAT, terms[0])
        return reduce(lambda a, b: formula("hypot(a, b)", FLOAT, a, b), terms[1:], first)
    square = WRAPPED_SQUARE if dtype.kind != "f" and dtype.itemsize == 2 else "a * a"
    total = formula(square, FLOAT, terms[0])
    for term in terms[1:]:
        total = formula(f"{square} + b", FLOAT, term, total)
    if dtype.kind != "f" and dtype.itemsize < 4:
        total = cast(total, dtype)
    return cast(formula("sqrt(a)", FLOAT, total), dtype, (0, 255))


def combine_lines(
    source: Source, output: Any, terms: Sequence[Sequence[Line]], combine: Combine
) -> Any:
    """Filters a source with each list of passes, and combines the results in one pipeline."""
    if not terms:
        return run_lines(source, output, [])
    target = Target(output, source)
    cval = max((abs(line.weights.cval) for lines in terms for line in lines), default=0)
    node = checked_node(source, target.dtype, sum(map(gain_of, terms)), cval)
    results = [filter_lines(node, source, lines, target.dtype) for lines in terms]
    return target.deliver(combine(results, target.dtype))


def axes_and_modes(source: Source, axes: Any, mode: Any) -> list[tuple[int, Any]]:
    axes = checked_axes(axes, source.ndim)
    return list(zip(axes, per_axis(mode, len(axes), "mode"), strict=True))


def laplace(
    input: Any, output: Any = None, mode: Any = "reflect", cval: float = 0.0, *, axes: Any = None
) -> Any:
    """Sums the second differences along the axes."""
    source = Source(input)
    pairs = axes_and_modes(source, axes, mode)
    terms = [[line_of(axis, [1, -2, 1], mode, cval)] for axis, mode in pairs]
    return combine_lines(source, output, terms, sum_of)


def gaussian_terms(
    source: Source, sigma: Any, order: int, mode: Any, cval: Any, axes: Any, **options: Any
) -> list[list[Line]]:
    """Returns the passes of a Gaussian derivative along each axis. Each has that axis's mode."""
    every = range(source.ndim)
    return [
        gaussian_lines(every, sigma, [order * (i == axis) for i in every], mode, cval, **options)
        for axis, mode in axes_and_modes(source, axes, mode)
    ]


def sigma_by_axis(source: Source, sigma: Any, axes: Any) -> list[Any]:
    """Returns a sigma for every axis, which is 0 for those that `axes` leaves out."""
    axes = checked_axes(axes, source.ndim)
    sigmas = per_axis(sigma, len(axes), "sigma")
    if len(axes) == source.ndim:
        return sigmas
    return [sigmas[axes.index(axis)] if axis in axes else 0 for axis in range(source.ndim)]


def gaussian_laplace(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Any:
    """Sums the second derivatives of a Gaussian blur. It also takes `truncate` and `radius`."""
    source = Source(input)
    sigmas = sigma_by_axis(source, sigma, axes)
    terms = gaussian_terms(source, sigmas, 2, mode, cval, axes, **kwargs)
    return combine_lines(source, output, terms, sum_of)


def gaussian_gradient_magnitude(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Any:
    """Takes the length of the gradient of a Gaussian blur. It also takes `truncate` and `radius`.

    As in SciPy, `axes` chooses the derivatives, and the blur is along every axis all the same.
    """
    source = Source(input)
    terms = gaussian_terms(source, sigma, 1, mode, cval, axes, **kwargs)
    return combine_lines(source, output, terms, length_of)


def combine_calls(
    source: Source,
    output: Any,
    pairs: Sequence[tuple[int, Any]],
    derivative: Callable[[Any, int, Any, Any], Any],
    combine: Combine,
) -> Any:
    """Calls a caller's derivative for each axis and its mode, and combines the results.

    As in SciPy, the first call gets an array to fill if the input is a NumPy array. All others get
    a type, and return their result.
    """
    if not pairs:
        return run_lines(source, output, [])
    target = Target(output, source)
    terms: list[Node] = []
    for axis, mode in pairs:
        if terms or not isinstance(source.array, np.ndarray):
            term = derivative(source.given, axis, target.dtype, mode)
        else:
            term = np.zeros(source.shape, target.dtype)
            derivative(source.given, axis, term, mode)
        if target.dtype.kind == "u" and target.dtype.itemsize >= 4:
            # A negative derivative has wrapped round to a number that float32 cannot hold.
            term = _kinds.as_array(term)
            term = term.view(f"i{term.dtype.itemsize}")
        terms.append(checked_node(Source(term), target.dtype, len(pairs)))
    return target.deliver(combine(terms, target.dtype))


def generic_laplace(
    input: Any,
    derivative2: Callable[..., Any],
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Any = None,
) -> Any:
    """Sums `derivative2(input, axis, output, mode, cval, ...)` over the axes."""

    def call(*arguments: Any) -> Any:
        return derivative2(*arguments, cval, *extra_arguments, **(extra_keywords or {}))

    source = Source(input)
    return combine_calls(source, output, axes_and_modes(source, axes, mode), call, sum_of)


def generic_gradient_magnitude(
    input: Any,
    derivative: Callable[..., Any],
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Any = None,
) -> Any:
    """Takes the length of the vector of `derivative(input, axis, output, mode, cval, ...)`."""

    def call(*arguments: Any) -> Any:
        return derivative(*arguments, cval, *extra_arguments, **(extra_keywords or {}))

    source = Source(input)
    return combine_calls(source, output, axes_and_modes(source, axes, mode), call, length_of)
