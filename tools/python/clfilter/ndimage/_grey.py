"""Minimum and maximum filters, and grey morphology."""

import operator
from typing import Any

import numpy as np

from ._common import Source, Target, cast, checked_axis, is_array
from ._extremes import (
    Element,
    Side,
    element_of,
    extreme,
    node_for,
    real_source,
    warn_of_ignored_size,
)
from ._graph import FLOAT, Node, formula
from ._precision import checked_node, deliver_selection
from ._windows import checked_origin


def run_extreme(source: Source, element: Element, is_max: bool, output: Any, cval: Any) -> Any:
    target = Target(output, source)
    samples = node_for(source, element, target.dtype)
    node = extreme(samples, source.dtype, element, is_max, cval, target.dtype)
    if element.heights is not None:
        return target.deliver(node)
    return deliver_selection(node, samples, target)


def run_line(
    input: Any, size: Any, axis: Any, output: Any, mode: Any, cval: Any, origin: Any, is_max: bool
) -> Any:
    source = real_source(input)
    axis = checked_axis(axis, source.ndim)
    if operator.index(size) < 1:
        raise RuntimeError(f"incorrect filter size: {size}")
    side = Side(axis, int(size), checked_origin(origin, size), mode)
    return run_extreme(source, Element([side]), is_max, output, cval)


def minimum_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """Takes the least of `size` samples along one axis."""
    return run_line(input, size, axis, output, mode, cval, origin, is_max=False)


def maximum_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """Takes the greatest of `size` samples along one axis."""
    return run_line(input, size, axis, output, mode, cval, origin, is_max=True)


def minimum_filter(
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
    """Takes the least sample in a box of `size`, or in a footprint."""
    warn_of_ignored_size(size, footprint)
    source = real_source(input)
    element = element_of(source.ndim, size, footprint, None, mode, origin, axes)
    return run_extreme(source, element, False, output, cval)


def maximum_filter(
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
    """Takes the greatest sample in a box of `size`, or in a footprint."""
    warn_of_ignored_size(size, footprint)
    source = real_source(input)
    element = element_of(source.ndim, size, footprint, None, mode, origin, axes)
    return run_extreme(source, element, True, output, cval)


class Morphology:
    """The input of a grey operation, with the elements of its erosion and its dilation."""

    def __init__(
        self,
        input: Any,
        size: Any,
        footprint: Any,
        structure: Any,
        mode: Any,
        cval: Any,
        origin: Any,
        axes: Any,
    ) -> None:
        if size is None and footprint is None and structure is None:
            raise ValueError("size, footprint, or structure must be specified")
        warn_of_ignored_size(size, footprint)
        self.source, self.cval = real_source(input), cval
        self.arguments = self.source.ndim, size, footprint, structure, mode, origin, axes

    def element(self, dilates: bool) -> Element:
        return element_of(*self.arguments, is_mirrored=dilates)

    def step(self, node: Node, dilates: bool, dtype: np.dtype[Any]) -> Node:
        return extreme(node, self.source.dtype, self.element(dilates), dilates, self.cval, dtype)

    def both(self, node: Node, closes: bool, dtype: np.dtype[Any]) -> Node:
        """Adds an opening or a closing. Its first step has the input's type."""
        # SciPy keeps a boolean as the byte that it has computed, which heights take beyond 1.
        between = np.dtype(np.uint8) if self.source.dtype == bool else self.source.dtype
        return self.step(self.step(node, closes, between), not closes, dtype)

    def run_one(self, dilates: bool, output: Any) -> Any:
        return run_extreme(self.source, self.element(dilates), dilates, output, self.cval)

    def run_both(self, closes: bool, output: Any) -> Any:
        target, element = Target(output, self.source), self.element(closes)
        samples = node_for(self.source, element, target.dtype)
        node = self.both(samples, closes, target.dtype)
        if element.heights is not None:
            return target.deliver(node)
        return deliver_selection(node, samples, target)

    def start_arithmetic(self, output: Any, terms: int) -> tuple[Target, Node]:
        """Returns the target and the input's node, for a result that adds up so many samples."""
        target = Target(output, self.source)
        exact = np.result_type(self.source.dtype, target.dtype)
        if not np.can_cast(exact, target.dtype, "same_kind"):
            raise TypeError(f"cannot cast a difference of {exact} to an output of {target.dtype}")
        return target, checked_node(self.source, target.dtype, terms)

    def run_tophat(self, closes: bool, output: Any) -> Any:
        target, samples = self.start_arithmetic(output, 2)
        text = "a != b" if target.dtype == bool else "a - b" if closes else "b - a"
        difference = formula(text, FLOAT, self.both(samples, closes, target.dtype), samples)
        return target.deliver(cast(difference, target.dtype))

    def run_difference(self, text: str, terms: int, output: Any) -> Any:
        """Computes a formula of the erosion a, the dilation b, and the input c if it is named.

        As in SciPy, an `output` that is only a type has no effect.
        """
        target, samples = self.start_arithmetic(output if is_array(output) else None, terms)
        if target.dtype == bool:
            raise TypeError("booleans cannot be subtracted; convert the input to uint8")
        steps = [
            self.step(samples, False, target.dtype),
            self.step(samples, True, self.source.dtype),
        ]
        difference = formula(text, FLOAT, *steps, *[samples] * ("c" in text))
        return target.deliver(cast(difference, target.dtype))


def grey_erosion(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Takes the least sample in a box or a footprint, less its height in `structure`."""
    work = Morphology(input, size, footprint, structure, mode, cval, origin, axes)
    return work.run_one(False, output)


def grey_dilation(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Takes the greatest sample in the mirrored box or footprint, plus its height."""
    work = Morphology(input, size, footprint, structure, mode, cval, origin, axes)
    return work.run_one(True, output)


def grey_opening(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Erodes and then dilates, which removes small bright details."""
    work = Morphology(input, size, footprint, structure, mode, cval, origin, axes)
    return work.run_both(False, output)


def grey_closing(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Dilates and then erodes, which fills small dark details."""
    work = Morphology(input, size, footprint, structure, mode, cval, origin, axes)
    return work.run_both(True, output)


def morphological_gradient(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Subtracts the erosion from the dilation."""
    work = Morphology(input, size, footprint, structure, mode, cval, origin, axes)
    return work.run_difference("b - a", 2, output)


def morphological_laplace(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Adds the erosion and the dilation, and subtracts twice the input."""
    work = Morphology(input, size, footprint, structure, mode, cval, origin, axes)
    return work.run_difference("a + b - c - c", 4, output)


def white_tophat(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Subtracts the opening from the input."""
    work = Morphology(input, size, footprint, structure, mode, cval, origin, axes)
    return work.run_tophat(False, output)


def black_tophat(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Subtracts the input from its closing."""
    work = Morphology(input, size, footprint, structure, mode, cval, origin, axes)
    return work.run_tophat(True, output)
