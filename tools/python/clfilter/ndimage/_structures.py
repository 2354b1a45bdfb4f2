"""Structuring elements for binary morphology and labelling. They are small NumPy arrays."""

import operator
from typing import Any

import numpy as np

from .. import _kinds
from .._arrays import Array
from ._common import per_axis


def generate_binary_structure(rank: int, connectivity: int) -> Array:
    """Returns the neighbours that differ from the centre along at most `connectivity` axes."""
    steps = np.abs(np.indices([3] * max(rank, 0)) - 1).sum(axis=0)
    return np.asarray(steps <= max(connectivity, 1))


def iterate_structure(structure: Any, iterations: int, origin: Any = None) -> Any:
    """Returns the structure whose one dilation equals `iterations` dilations by this one.

    If an origin is given, and there are at least two iterations, the new origin is returned too.
    """
    structure = _kinds.as_numpy(structure)
    if operator.index(iterations) < 2:
        return structure.copy()
    grown = structure != 0
    for _ in range(iterations - 1):
        last, grown = grown, np.zeros(np.add(grown.shape, structure.shape) - 1, bool)
        for corner in np.argwhere(structure):
            grown[tuple(map(slice, corner, corner + last.shape))] |= last
    if origin is None:
        return grown
    return grown, [iterations * each for each in per_axis(origin, structure.ndim, "origin")]


def connectivity_of(structure: Array) -> tuple[list[int], int] | None:
    """Returns the axes and the connectivity of a structure of `generate_binary_structure`.

    The structure must be centred, and its centre does not matter. It may be flat along some axes,
    which are then not among those returned. Any other structure gives None.
    """
    offsets = np.argwhere(structure) - np.array(structure.shape) // 2
    offsets = offsets[offsets.any(axis=1)]
    axes = np.flatnonzero(offsets.any(axis=0)).tolist()
    connectivity = int(np.count_nonzero(offsets, axis=1).max(initial=1))
    neighbours = generate_binary_structure(len(axes), connectivity).sum() - 1
    is_usual = len(offsets) == neighbours and np.abs(offsets).max(initial=0) <= 1
    return (axes, connectivity) if is_usual else None
