"""Correlation, convolution, and the Gaussian and uniform filters."""

import numbers
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .._arrays import Array
from ._common import Source, Target, checked_axes, checked_axis, per_axis
from ._precision import checked_node
from ._sums import EPSILON, Line, filter_lines, filter_window, gain_of, line_of, weights_of
from ._windows import mirrored_origin, small_array, window_of

# SciPy leaves an axis alone if its sigma is no larger than this.
NEGLIGIBLE_SIGMA = 1e-15


def run_lines(source: Source, output: Any, lines: Sequence[Line]) -> Any:
    """Filters along one axis after another, and returns the result."""
    target = Target(output, source)
    if not lines and target.dtype == source.dtype and not target.is_empty:
        return target.deliver_copy()
    cval = max((abs(line.weights.cval) for line in lines), default=0)
    node = checked_node(source, target.dtype, gain_of(lines), cval)
    return target.deliver(filter_lines(node, source, lines, target.dtype))


def line_weights(weights: Any) -> Array:
    values = small_array(weights, float)
    if values.ndim != 1 or not values.size:
        raise RuntimeError(f"no filter weights given: they must be a line, not {values.shape}")
    return values


def correlate1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """Correlates with a line of weights along one axis."""
    source, values = Source(input), line_weights(weights)
    line = line_of(checked_axis(axis, source.ndim), values, mode, cval, origin)
    return run_lines(source, output, [line])


def convolve1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """Convolves with a line of weights along one axis."""
    values = line_weights(weights)
    origin = mirrored_origin(origin, len(values))
    return correlate1d(input, values[::-1], axis, output, mode, cval, origin)


def run_kernel(
    input: Any, weights: Any, output: Any, mode: Any, cval: Any, origin: Any, axes: Any, flips: bool
) -> Any:
    source, values = Source(input), small_array(weights, float)
    target = Target(output, source)
    # SciPy leaves out the weights that are this small, so they spread no NaN either.
    values = np.where(np.abs(values) <= EPSILON, 0, values)
    window = window_of(values, origin, checked_axes(axes, source.ndim), source.ndim, "weights")
    window = window.mirrored() if flips else window
    kernel = weights_of(window.values, mode, cval)
    node = checked_node(source, target.dtype, max(kernel.gain, 1), kernel.cval)
    return target.deliver(filter_window(node, source, kernel, window.origins, target.dtype))


def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Correlates with a kernel that has a dimension for each axis."""
    return run_kernel(input, weights, output, mode, cval, origin, axes, flips=False)


def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Convolves with a kernel that has a dimension for each axis."""
    return run_kernel(input, weights, output, mode, cval, origin, axes, flips=True)


def gaussian_weights(sigma: Any, order: Any, truncate: Any, radius: Any) -> Array:
    """Returns the weights that correlate with a Gaussian, or with a derivative of it."""
    radius = int(truncate * float(sigma) + 0.5) if radius is None else radius
    if not isinstance(radius, numbers.Integral) or radius < 0:
        raise ValueError(f"Radius must be a nonnegative integer, not {radius!r}")
    if not sigma:
        raise ZeroDivisionError("sigma is 0; gaussian_filter takes that to leave an axis alone")
    if operator.index(order) < 0:
        raise ValueError(f"order must be non-negative, not {order}")
    sigma = np.asarray(sigma)[()]  # The cache needs a scalar, and not an array.
    return sampled_gaussian(sigma, int(order), int(radius))


@lru_cache(typed=True)
def sampled_gaussian(sigma: Any, order: int, radius: int) -> Array:
    offsets = np.arange(-radius, radius + 1)
    # The last bits of the weights decide how flat integers are truncated, so the order of these
    # operations matters.
    bell = np.exp(-0.5 / (sigma * sigma) * offsets**2)
    weights: Array = bell / bell.sum()
    if order:
        hermite = np.polynomial.HermiteE.basis(order)
        weights = weights * hermite(offsets / float(sigma)) / float(sigma) ** order
    return weights


def gaussian_lines(
    axes: Sequence[int],
    sigma: Any,
    order: Any,
    mode: Any,
    cval: Any,
    truncate: Any = 4.0,
    radius: Any = None,
) -> list[Line]:
    """Returns the passes of `gaussian_filter`."""
    given = {"sigma": sigma, "order": order, "mode": mode, "radius": radius}
    lists = [per_axis(value, len(axes), name) for name, value in given.items()]
    return [
        line_of(axis, gaussian_weights(sigma, order, truncate, radius), mode, cval)
        for axis, sigma, order, mode, radius in zip(axes, *lists, strict=True)
        if sigma > NEGLIGIBLE_SIGMA
    ]


def gaussian_filter1d(
    input: Any,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Any:
    """Blurs with a Gaussian along one axis, or takes the derivative of that `order`.

    The window reaches `radius` samples to each side, or else `truncate` sigmas.
    """
    weights = gaussian_weights(sigma, order, truncate, radius)
    return correlate1d(input, weights, axis, output, mode, cval)


def gaussian_filter(
    input: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Any:
    """Applies `gaussian_filter1d` along each axis. An integer result is truncated after each."""
    source = Source(input)
    axes = checked_axes(axes, source.ndim)
    lines = gaussian_lines(axes, sigma, order, mode, cval, truncate, radius)
    return run_lines(source, output, lines)


def mean_line(axis: int, size: Any, mode: Any, cval: Any, origin: Any) -> Line:
    if operator.index(size) < 1:
        raise RuntimeError(f"incorrect filter size: {size}")
    return line_of(axis, np.full(size, 1 / size), mode, cval, origin, is_mean=True)


def uniform_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """Takes the mean of `size` samples along one axis."""
    source = Source(input)
    line = mean_line(checked_axis(axis, source.ndim), size, mode, cval, origin)
    return run_lines(source, output, [line])


def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Applies `uniform_filter1d` along each axis. An integer result is truncated after each."""
    source = Source(input)
    axes = checked_axes(axes, source.ndim)
    given = {"size": size, "mode": mode, "origin": origin}
    lists = [per_axis(value, len(axes), name) for name, value in given.items()]
    lines = [
        mean_line(axis, int(size), mode, cval, origin)
        for axis, size, mode, origin in zip(axes, *lists, strict=True)
        if size > 1
    ]
    return run_lines(source, output, lines)
