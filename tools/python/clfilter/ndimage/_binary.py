"""Binary morphology, which is grey morphology on masks of 0 and 1."""

import math
import operator
from typing import Any

import numpy as np

from .. import _kinds
from ._common import Source, Target, cast, checked_axes, is_array, per_axis
from ._extremes import in_footprint
from ._graph import MOST_AXES, Node, computed, evaluate, formula, leaf
from ._label import flood_from_border, flood_from_seeds
from ._precision import largest
from ._structures import connectivity_of, generate_binary_structure
from ._windows import Window, mirrored_origin, small_array, window_of

MASK = np.dtype(np.uint8)
# Iterations run in pipelines of at most so many. Those that go on until nothing changes start with
# short pipelines, because they often need only a few.
FEWEST_STEPS, MOST_STEPS = 4, 32


def binary_target(output: Any, source: Source) -> Target:
    """Returns the target, which is boolean unless `output` is an array, as in SciPy."""
    if is_array(output) and _kinds.dtype_of(output).kind == "c":
        raise TypeError("Complex output type not supported")
    return Target(output if is_array(output) else None, source, bool)


def deliver_mask(node: Node, target: Target) -> Any:
    if node.array is not None and target.dtype == bool and not target.is_empty:
        return target.deliver_array(node.array)
    return target.deliver(cast(node, target.dtype, (0, 1)))


def structure_window(
    source: Source, structure: Any, origin: Any, axes: Any, is_mirrored: bool = False
) -> Window:
    axes = checked_axes(axes, source.ndim)
    if structure is None:
        structure = generate_binary_structure(len(axes), 1)
    structure, origins = small_array(structure, bool), per_axis(origin, len(axes), "origin")
    if is_mirrored and structure.ndim == len(axes):
        structure, origins = (
            np.flip(structure),
            list(map(mirrored_origin, origins, structure.shape)),
        )
    return window_of(structure, origins, axes, source.ndim, "structure")


def step(node: Node, window: Window, dilates: bool, border_value: int) -> Node:
    if not window.values.any():
        return formula(str(int(not dilates)), MASK, node)
    return in_footprint(node, window, dilates, "constant", border_value)


def floods(window: Window) -> tuple[list[int], int] | None:
    """Returns the axes and the connectivity, if repeated dilations fill connected components."""
    usual = connectivity_of(window.centred())
    keeps_seeds = window.values[tuple(window.centre)]
    return usual if usual and keeps_seeds and 0 < len(usual[0]) <= MOST_AXES else None


class Steps:
    """The arguments of a repeated erosion or dilation."""

    def __init__(
        self,
        input: Any,
        structure: Any,
        iterations: Any,
        mask: Any,
        border_value: Any,
        origin: Any,
        axes: Any,
    ) -> None:
        if not hasattr(iterations, "__index__"):
            raise TypeError(f"iterations must be an integer, not {iterations!r}")
        self.iterations = operator.index(iterations)
        self.border_value = int(operator.index(border_value) != 0)
        self.source, self.mask = Source(input), None
        self.samples = self.source.mask()
        self.arguments = self.source, structure, origin, axes
        if mask is not None:
            limit = Source(mask)
            if limit.shape != self.source.shape:
                raise RuntimeError("mask and input must have equal sizes")
            self.mask = limit.mask()

    def once(self, node: Node, window: Window, dilates: bool) -> Node:
        stepped = step(node, window, dilates, self.border_value)
        return formula("c ? a : b", MASK, stepped, node, self.mask) if self.mask else stepped

    def repeated(self, node: Node, dilates: bool) -> Node:
        window = structure_window(*self.arguments, is_mirrored=dilates)
        usual = floods(window) if self.iterations < 1 else None
        if usual and len(usual[0]) < MOST_AXES:
            # An erosion is a dilation of the background.
            seeds = node if dilates else inverse(node)
            mask = self.mask or formula("1", MASK, node)
            reached = flood_from_seeds(seeds, mask, *usual, self.border_value ^ (not dilates))
            return reached if dilates else inverse(reached)
        return self.iterated(node, window, dilates)

    def iterated(self, node: Node, window: Window, dilates: bool) -> Node:
        """Takes the steps one by one, and stops early once a step changes nothing.

        A Dask array stays lazy unless the steps go on until then.
        """
        left = self.iterations if self.iterations > 0 else math.inf
        count = MOST_STEPS if self.iterations > 0 else FEWEST_STEPS
        while left > count:
            for _ in range(count - 1):
                node = self.once(node, window, dilates)
            before = computed(node)
            is_lazy = _kinds.is_lazy(before.array)
            if is_lazy and self.iterations < 1:
                before = leaf(before.array.persist())
            node = self.once(before, window, dilates)
            may_stop = not is_lazy or self.iterations < 1
            if may_stop and not largest(evaluate(formula("a != b", MASK, node, before))):
                return before
            left, count = left - count, min(2 * count, MOST_STEPS)
        for _ in range(int(left)):
            node = self.once(node, window, dilates)
        return node

    def run(self, output: Any, *dilations: bool) -> Any:
        """Repeats an erosion for each False and a dilation for each True."""
        target, node = binary_target(output, self.source), self.samples
        for dilates in dilations:
            node = self.repeated(node, dilates)
        return deliver_mask(node, target)


def inverse(mask: Node) -> Node:
    return formula("not a", MASK, mask)


def binary_erosion(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Any:
    """Keeps the samples around which the whole structure lies in the foreground.

    Only samples in `mask` may change. With `iterations` below 1, it goes on until nothing changes.
    `brute_force` has no effect.
    """
    return Steps(input, structure, iterations, mask, border_value, origin, axes).run(output, False)


def binary_dilation(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Any:
    """Lays the structure on each sample of the foreground. The rest is as for `binary_erosion`."""
    return Steps(input, structure, iterations, mask, border_value, origin, axes).run(output, True)


def binary_opening(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Any:
    """Erodes `iterations` times, and then dilates as often."""
    steps = Steps(input, structure, iterations, mask, border_value, origin, axes)
    return steps.run(output, False, True)


def binary_closing(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Any:
    """Dilates `iterations` times, and then erodes as often."""
    steps = Steps(input, structure, iterations, mask, border_value, origin, axes)
    return steps.run(output, True, False)


def binary_propagation(
    input: Any,
    structure: Any = None,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Dilates within `mask` until nothing changes."""
    return Steps(input, structure, 0, mask, border_value, origin, axes).run(output, True)


def binary_fill_holes(
    input: Any, structure: Any = None, output: Any = None, origin: Any = 0, *, axes: Any = None
) -> Any:
    """Fills the background that cannot be reached from beyond the edge.

    As in SciPy, it returns None if `output` is an array.
    """
    steps = Steps(input, structure, 0, None, 1, origin, axes)
    target, steps.mask = binary_target(output, steps.source), inverse(steps.samples)
    usual = floods(structure_window(*steps.arguments, is_mirrored=True))
    if usual and len(usual[0]) > 1:
        outside = flood_from_border(steps.mask, *usual)
    else:
        outside = steps.repeated(formula("0", MASK, steps.samples), True)
    result = deliver_mask(inverse(outside), target)
    return None if is_array(output) else result


def binary_hit_or_miss(
    input: Any,
    structure1: Any = None,
    structure2: Any = None,
    output: Any = None,
    origin1: Any = 0,
    origin2: Any = None,
    *,
    axes: Any = None,
) -> Any:
    """Finds where `structure1` lies in the foreground, and `structure2` in the background.

    The second structure defaults to the rest of the first one's box. As in SciPy, it returns None
    if `output` is an array.
    """
    source = Source(input)
    samples, target = source.mask(), binary_target(output, source)
    if structure1 is None:
        structure1 = generate_binary_structure(len(checked_axes(axes, source.ndim)), 1)
    if structure2 is None:
        structure2 = ~small_array(structure1, bool)
    hits = structure_window(source, structure1, origin1, axes)
    misses = structure_window(source, structure2, origin1 if origin2 is None else origin2, axes)
    found = [step(samples, hits, False, 0), step(samples, misses, True, 0)]
    result = deliver_mask(formula("a and not b", MASK, *found), target)
    return None if is_array(output) else result
