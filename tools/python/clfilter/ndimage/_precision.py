"""Checks that float32 can hold the results of a call, and objects if it cannot."""

from typing import Any

import numpy as np

from .. import _kinds
from .._apply import apply
from .._arrays import LARGEST_GAPLESS_FLOAT, Array
from .._errors import warn
from ._common import LARGEST_FLOAT, Source, Target, limits_of, on_host, unsupported
from ._graph import Layout, Node, evaluate, formula, leaf

LARGEST_INTEGER = 2**31 - 1


def check_size(size: float, dtype: np.dtype[Any]) -> None:
    """Objects if results of this size and type cannot be computed exactly, or at all."""
    if dtype.kind == "f":
        if size > LARGEST_FLOAT:
            raise unsupported("float64 results that may be too large for float32")
    elif size > LARGEST_INTEGER:
        raise unsupported(f"arithmetic on {dtype.name} whose results may be above 2**31")
    elif size >= LARGEST_GAPLESS_FLOAT:
        warn(f"{dtype.name} results may be above 2**24, where float32 rounds them")


def checked_chunk(array: Array, gain: float, dtype: np.dtype[Any]) -> Array:
    """Checks the finite values of a NumPy array, and returns the array."""
    if array.size:
        size = max(float(array.max()), -float(array.min()))
        if not np.isfinite(size):
            size = float(np.abs(array[np.isfinite(array)]).max(initial=0))
        check_size(size * gain, dtype)
    return array


def largest(array: Any) -> Any:
    """Returns the largest value of an array of any kind, exactly."""
    if isinstance(array, np.ndarray) or _kinds.is_lazy(array):
        return np.asarray(array.max()).item()
    layout = Layout(array.shape, ())
    longest = layout.letter(max(layout.spatial, key=array.shape.__getitem__))
    lines = apply(layout.fold(array), f"project axis={longest} op=max", axes=layout.letters)
    return lines.get().max().item()


def checked_node(source: Source, dtype: np.dtype[Any], gain: float = 1, cval: float = 0) -> Node:
    """Returns a source's node for arithmetic whose results have the type `dtype`.

    No result is more than `gain` times the largest sample or `cval`. The samples are measured only
    if their type allows results that float32 cannot hold. For a Dask array, that happens when it is
    computed.
    """
    array = source.samples(as_float=dtype.kind == "f")
    if dtype.kind == "f":
        is_at_risk = dtype.itemsize == 8 and source.dtype.kind == "f" and gain > 1.01
        is_at_risk &= source.is_on_host
    else:
        size = max(map(abs, limits_of(source.dtype))) * gain
        is_wide = source.dtype.kind != "f" or dtype.itemsize >= 4
        is_at_risk = is_wide and size >= LARGEST_GAPLESS_FLOAT
        check_size(abs(cval) * gain if np.isfinite(cval) else 0, dtype)
    if is_at_risk and source.is_on_host:
        array = on_host(checked_chunk, array, array.dtype, gain, dtype)
    elif is_at_risk:
        sizes = formula("isfinite(a) ? abs(a) : 0", np.float32, leaf(array))
        check_size(largest(evaluate(sizes)) * gain, dtype)
    return leaf(array)


def deliver_selection(node: Node, samples: Node, target: Target) -> Any:
    """Delivers the result of a filter that selects among `samples`, such as a maximum.

    Where a float64 sample selects itself, it keeps all its digits. Scripts find peaks by comparing
    an array with its maximum filter, and would otherwise find none.
    """
    source = target.source
    if not source.is_on_host or target.is_empty or not source.dtype == target.dtype == np.float64:
        return target.deliver(node)
    result = evaluate(node)
    return target.deliver_array(np.where(result == samples.array, source.array, result))
