"""SciPy's geometric transforms. Each one describes where its output lies in its input, as a map."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import warn
from ._common import Source, Target, cast, checked_axis, is_array, per_axis, unsupported
from ._graph import MOST_AXES, evaluate, leaf
from ._spline import Map, Spline, checked_order, mapped, mode_named, prefiltered, rounded

# SciPy takes the sine and the cosine of an angle in degrees from these polynomials of Cephes, in
# the square of at most an eighth of a turn. Their last bits decide the ties of a rotation.
SINE_TERMS = [
    1.5896230157221844e-10,
    -2.5050747762850355e-08,
    2.755731362138568e-06,
    -0.0001984126982958954,
    0.008333333333322118,
    -0.1666666666666663,
]
COSINE_TERMS = [
    1.1367817138204456e-11,
    -2.0875883375768363e-09,
    2.755731554298166e-07,
    -2.480158729361863e-05,
    0.0013888888888880667,
    -0.041666666666666637,
    0.5,
]


def source_of(given: Any) -> Source:
    source = Source(given)
    if source.ndim < 1:
        raise RuntimeError("input and output rank must be > 0")
    return source


def doubles(values: Any, count: int, name: str) -> Any:
    """Returns a number for each axis, from one number or a sequence."""
    listed = np.asarray(per_axis(values, count, name), np.float64)
    if listed.ndim != 1:
        raise RuntimeError(f"no proper {name} provided: it must be a number or a list of numbers")
    return listed


def unchanged(source: Source, target: Target) -> Any:
    """Delivers the samples as they are. SciPy then drops any fraction, and does not round."""
    if target.dtype == source.dtype:
        return target.deliver_copy()
    return target.deliver(cast(source.node(as_float=target.dtype.kind == "f"), target.dtype))


def transform(spline: Spline, target: Target, to: Map, plane: Sequence[int] | None = None) -> Any:
    """Evaluates a spline where a map leads. A `plane` has the only axes that are the spline's.

    If the input and the output differ in rank, the map has the higher one. The other array then
    counts as having further axes of length 1 in front.
    """
    source, rank = spline.source, len(to.shape)
    if target.is_empty:
        return target.deliver(source.node())
    if 0 in source.shape:
        raise unsupported("an empty input with an output that is not empty")
    to.check_range()
    added, dropped = rank - source.ndim, rank - len(target.shape)
    shape = (1,) * added + source.shape
    axes = list(range(rank) if plane is None else plane)
    if spline.keeps_samples and plane is None and not added:
        axes = [axis for axis in axes if not to.keeps(axis, shape[axis])]
    if to.start is None and len(axes) > MOST_AXES:
        raise unsupported("a matrix that is not diagonal and changes more than three axes")

    # Whole positions need no arithmetic, so such results are exact, and so are any labels.
    is_copy = spline.order == 0 or not axes or (spline.keeps_border and to.meets_only_samples())
    if target.dtype == bool and (spline.order > 1 or not is_copy):
        # SciPy makes False of a sum that its rounding errors have left just below 1.
        raise unsupported("a boolean result of blended samples (give order=0 or output=float)")
    if not is_copy and len(axes) > MOST_AXES and math.isinf(spline.value):
        raise unsupported("an infinite cval where more than three axes change")

    samples = source.samples(as_float=not is_copy or target.dtype.kind == "f")
    node = leaf(samples[(None,) * added] if added else samples)
    if is_copy:
        node, value = spline.nearest_samples(node)
        node = mapped(node, to, axes, 0, spline.mode.border, value, added)
    else:
        own = [axis for axis in axes if axis >= added]
        node = spline.coefficients(node, shape, own)
        to = to._replace(offset=to.offset + spline.margin * np.isin(range(rank), own))
        node = mapped(node, to, axes, spline.order, spline.mode.border, spline.value, added)
        node = rounded(node, target.dtype)
    return target.deliver_array(evaluate(node)[(0,) * dropped]) if dropped else target.deliver(node)


def shift(
    input: Any,
    shift: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
) -> Any:
    """Moves an array by `shift` samples: one distance, or one for each axis."""
    order, source = checked_order(order), source_of(input)
    target, start = Target(output, source), -doubles(shift, source.ndim, "shift")
    to = Map(source.shape, np.eye(source.ndim), np.zeros(source.ndim), start)
    return transform(Spline(source, target.dtype, order, mode, cval, prefilter), target, to)


def zoom(
    input: Any,
    zoom: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Any:
    """Multiplies an array's extents by `zoom`: one factor, or one for each axis.

    The centres of the first and last samples stay in place, or with `grid_mode` their outer edges.
    Nothing is smoothed before it shrinks.
    """
    order, source = checked_order(order), source_of(input)
    factors = per_axis(zoom, source.ndim, "zoom")
    shape = tuple(int(round(n * factor)) for n, factor in zip(source.shape, factors, strict=True))
    if min(shape) < 0:
        raise ValueError(f"zoom must not be negative, and {zoom} is")
    target = Target(output, source, shape=shape)
    if prefilter and all(factor == 1 for factor in factors):
        return unchanged(source, target)
    if grid_mode and mode in ["constant", "wrap"]:
        warn(f"It is recommended to use mode = grid-{mode} with grid_mode, and not mode = {mode}")
    ends, half = (0, 0.5) if grid_mode else (1, 0.0)
    steps = [
        (old - ends) / (new - ends) if new != ends else 1.0
        for old, new in zip(source.shape, shape, strict=True)
    ]
    # A step of 1 needs no halves, and the axis is then seen to stay as it is.
    start = np.array([half * (step != 1) for step in steps])
    to = Map(shape, np.diag(steps), -start, start)
    return transform(Spline(source, target.dtype, order, mode, cval, prefilter), target, to)


def split_matrix(given: Any, offset: Any, inputs: int, outputs: int) -> tuple[Any, Any]:
    """Returns the linear part and the offset of any matrix that `affine_transform` takes."""
    matrix = np.asarray(given, np.float64)
    if matrix.ndim not in [1, 2] or not len(matrix):
        raise RuntimeError(f"no proper affine matrix provided: its shape is {matrix.shape}")
    if matrix.shape in [(inputs, inputs + 1), (inputs + 1, inputs + 1)]:
        if (matrix[inputs:] != np.eye(inputs + 1)[inputs]).any():
            raise ValueError(f"a homogeneous matrix must end with the row {[0] * inputs + [1]}")
        matrix, offset = matrix[:inputs, :inputs], matrix[:inputs, inputs]
    if len(matrix) != inputs:
        raise RuntimeError(f"affine matrix has wrong number of rows: the input has {inputs} axes")
    if matrix.shape[-1] != outputs:
        raise RuntimeError(f"affine matrix has wrong number of columns: it needs {outputs}")
    return matrix, doubles(offset, inputs, "offset")


def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Sequence[int] | None = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
) -> Any:
    """Gives each index of the output the input's value at `matrix @ index + offset`.

    The matrix may also be a diagonal alone, or hold the offset as a further column, with or without
    the last row of a homogeneous matrix.
    """
    order, source = checked_order(order), source_of(input)
    if output_shape is None:
        output_shape = output.shape if is_array(output) else source.shape
    shape = tuple(map(operator.index, output_shape))
    if not shape:
        raise RuntimeError("input and output rank must be > 0")
    if min(shape) < 0:
        raise ValueError(f"output_shape must not be negative, and {shape} is")
    target = Target(output, source, shape=shape)
    matrix, offset = split_matrix(matrix, offset, source.ndim, len(shape))
    rank = max(source.ndim, len(shape))
    if matrix.ndim == 1:
        with np.errstate(all="ignore"):
            to = Map(shape, np.diag(matrix), np.zeros(rank), offset / matrix)
    elif source.ndim == len(shape) and np.array_equal(matrix, np.diag(matrix.diagonal())):
        to = Map(shape, matrix, offset, np.zeros(rank))
    else:
        added, dropped = rank - source.ndim, rank - len(shape)
        square = np.pad(matrix, [(added, 0), (dropped, 0)])
        to = Map((1,) * dropped + shape, square, np.pad(offset, (added, 0)))
    return transform(Spline(source, target.dtype, order, mode, cval, prefilter), target, to)


def cosine_and_sine(angle: Any) -> tuple[float, float]:
    """Returns both for an angle in degrees, with the bits that SciPy gets."""
    degrees = abs(float(angle))
    if not math.isfinite(degrees):
        raise unsupported(f"an angle of {angle}")
    quarters = (math.floor(degrees / 45) + 1) // 2
    rest = math.radians(degrees - 90 * quarters)
    square = rest * rest
    cosine = 1 - square * float(np.polyval(COSINE_TERMS, square))
    sine = rest + rest * (square * float(np.polyval(SINE_TERMS, square)))
    for _ in range(quarters % 4):
        cosine, sine = -sine, cosine
    precision = np.float32 if np.asarray(angle).dtype == np.float32 else np.float64
    return float(precision(cosine)), float(precision(-sine if angle < 0 else sine))


def plane_of(axes: Any, ndim: int) -> list[int]:
    """Returns the two axes of a rotation, counted from 0 and in order."""
    if ndim < 2:
        raise ValueError("a rotation needs an array of at least two dimensions")
    listed = list(axes)
    if len(listed) != 2 or not all(float(axis).is_integer() for axis in listed):
        raise ValueError(f"axes must be two integers, not {axes}")
    plane = sorted({int(axis) % ndim for axis in listed if -ndim <= axis < ndim})
    if len(plane) != 2:
        raise ValueError(f"invalid rotation plane: {axes} are not two of the array's {ndim} axes")
    return plane


def rotate(
    input: Any,
    angle: float,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
) -> Any:
    """Turns an array about its centre by `angle` degrees, in the plane of two axes.

    With `reshape`, the result grows to hold all of the turned array.
    """
    source = Source(input)
    plane, order = plane_of(axes, source.ndim), checked_order(order)
    cosine, sine = cosine_and_sine(angle)
    turn, shape = np.array([[cosine, sine], [-sine, cosine]]), np.array(source.shape)
    old = shape[plane]
    if reshape:
        shape[plane] = np.floor(np.abs(turn) @ old + 0.5)
    matrix, offset = np.eye(source.ndim), np.zeros(source.ndim)
    matrix[np.ix_(plane, plane)] = turn
    offset[plane] = (old - 1) / 2 - turn @ ((shape[plane] - 1) / 2)
    to = Map(tuple(shape.tolist()), matrix, offset)
    target = Target(output, source, shape=to.shape)
    return transform(Spline(source, target.dtype, order, mode, cval, prefilter), target, to, plane)


def coefficients(source: Source, target: Target, axes: Sequence[int], order: int, mode: Any) -> Any:
    """Delivers a spline's coefficients. As integers, they would depend on the rounding errors."""
    long_axes, rule = [axis for axis in axes if source.shape[axis] > 1], mode_named(mode)
    if not long_axes:
        return unchanged(source, target)
    if target.dtype.kind != "f":
        raise unsupported(f"a spline's coefficients as {target.dtype.name}")
    node = prefiltered(source.node(as_float=True), long_axes, order, rule)
    return target.deliver(cast(node, target.dtype))


def spline_filter1d(
    input: Any, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> Any:
    """Returns the coefficients of the spline that passes through the samples along one axis."""
    order, source = checked_order(order), Source(input)
    target = Target(output, source)
    if order <= 1:
        return unchanged(source, target)
    return coefficients(source, target, [checked_axis(axis, source.ndim)], order, mode)


def spline_filter(
    input: Any, order: int = 3, output: Any = np.float64, mode: str = "mirror"
) -> Any:
    """Returns the coefficients of the spline that passes through the samples along all axes."""
    order, source = checked_order(order, least=2), Source(input)
    return coefficients(source, Target(output, source), range(source.ndim), order, mode)
