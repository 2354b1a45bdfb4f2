"""Connected components: their numbers, and which of them a flood reaches."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._common import Source, Target, cast, is_array, limits_of, unsupported
from ._graph import MOST_AXES, Layout, Node, evaluate, formula, leaf, shape_of
from ._precision import LARGEST_INTEGER, largest
from ._structures import connectivity_of, generate_binary_structure
from ._windows import small_array

LABELS = np.dtype(np.uint32)
# This is 1 in the component that comes first. Saturating keeps large labels away from float32.
IS_FIRST = "convert type=u8 ! expr f='a == 1'"


def numbered(mask: Node, structure: Any) -> Any:
    """Returns the array of a mask's labels."""
    shape = shape_of(mask)
    long_axes = [axis for axis, size in enumerate(shape) if size > 1]
    if len(long_axes) > MOST_AXES:
        raise unsupported("labelling an array of more than three dimensions")
    # Nothing has a neighbour along an axis of one sample, so the structure's middle is all of it.
    middle = tuple(slice(None) if size > 1 else slice(1, 2) for size in shape)
    usual = connectivity_of(structure[middle])
    if not usual:
        raise unsupported("labelling with another structure than generate_binary_structure's")
    joined, connectivity = usual
    # Along an axis that joins nothing, the slices are moved apart, with background between them.
    apart = [axis for axis in long_axes if axis not in joined]

    def text(layout: Layout) -> str:
        label = f"label connectivity={connectivity}"
        if not apart:
            return label
        sizes = layout.per_axis({axis: 2 * shape[axis] for axis in apart})
        # A position is a float in a formula, so its parity is known only up to 2**24.
        is_between = " or ".join(f"{layout.letter(axis)} % 2" for axis in apart)
        return f"resize size={sizes} method=nearest ! expr f='{is_between} ? 0 : a' ! {label}"

    if any(shape[axis] > 2**23 for axis in apart):
        raise unsupported("labelling over 2**23 slices that are not joined")
    labels = evaluate(mask.then(text, long_axes, LABELS))
    return labels[tuple(slice(None, None, 1 + (axis in apart)) for axis in range(len(shape)))]


def label(input: Any, structure: Any = None, output: Any = None) -> Any:
    """Numbers the connected components of the samples that are not 0.

    It returns the labels and their count, or only the count if `output` is an array. For a Dask
    array the labels are lazy, but finding the count computes them once.
    """
    source = Source(input)
    mask = source.mask()
    if structure is None:
        structure = generate_binary_structure(source.ndim, 1)
    structure = small_array(structure, bool)
    if structure.ndim != source.ndim:
        raise RuntimeError("structure and input must have equal rank")
    if set(structure.shape) - {3}:
        raise ValueError(f"structure dimensions must be equal to 3, not {structure.shape}")
    if not np.array_equal(structure, np.flip(structure)):
        raise ValueError("the structure is not symmetric")
    if is_array(output) and tuple(output.shape) != source.shape:
        raise ValueError(f"output shape not correct: {output.shape} for {source.shape}")
    is_huge = np.prod(source.shape, dtype=float) >= LARGEST_INTEGER - 1
    target = Target(output, source, np.int64 if is_huge else np.int32)
    if target.is_empty:
        result, count = target.deliver(cast(mask, target.dtype)), 0
    else:
        labels = numbered(mask, structure if source.ndim else np.ones(3, bool))
        count = largest(labels)
        result = deliver_labels(labels, count, target)
    return count if is_array(output) else (result, count)


def deliver_labels(labels: Any, count: int, target: Target) -> Any:
    is_float = target.dtype.kind == "f"
    most = 2 ** (np.finfo(target.dtype).nmant + 1) if is_float else limits_of(target.dtype)[1]
    if count > most:
        raise RuntimeError(f"insufficient bit-depth in requested output type for {count} labels")
    if target.dtype == np.int32:
        return target.deliver_array(labels.view(np.int32))
    if target.dtype.itemsize == 8 or target.dtype == LABELS:
        return target.deliver_array(labels)
    return target.deliver(cast(leaf(labels), target.dtype, (0, count)))


def flood_from_border(mask: Node, axes: Sequence[int], connectivity: int) -> Node:
    """Returns the parts of a mask that touch the array's edge along two or three axes.

    A margin joins those parts into one component, which holds the first sample.
    """
    margin, shape = dict.fromkeys(axes, 1), shape_of(mask)

    def text(layout: Layout) -> str:
        pad = f"pad amount={layout.per_axis(margin)} border=constant value=1"
        crop = layout.crop(margin, shape)
        return f"{pad} ! label connectivity={connectivity} ! {IS_FIRST} ! {crop}"

    return leaf(evaluate(mask.then(text, axes), is_strict=True))


def flood_from_seeds(
    seeds: Node, mask: Node, axes: Sequence[int], connectivity: int, border_value: int
) -> Node:
    """Returns the seeds and the parts of a mask that touch them, along one or two axes.

    It labels a volume of three slices. The first is full, and the second holds the seeds. They join
    all that the seeds touch in the third slice into the first component.
    """
    margin, shape = dict.fromkeys(axes, border_value), shape_of(mask)
    levels = formula("a ? 2 : b", np.uint8, seeds, mask)

    def text(layout: Layout) -> str:
        stages = [
            f"pad amount={layout.per_axis(margin)} border=constant value=2",
            "pad before=0,0,2 border=nearest",
            "expr f='z == 0 or a + z > 2'",
            f"label connectivity={connectivity}",
            IS_FIRST,
            f"{layout.crop(margin, shape)} z=2",
        ]
        return " ! ".join(stages)

    return leaf(evaluate(levels.then(text, axes), is_strict=True))
