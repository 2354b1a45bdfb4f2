"""The tasks that Dask's workers run: cutting a halo, filtering a chunk, and merging results."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._arrays import Array, as_samples
from .._context import context_for
from .._job import Job

Index = tuple[slice, ...]

# Each thread joins its inputs in the same memory every time, because fresh pages would cost more
# than the copy does.
join_buffers = threading.local()


class Part(NamedTuple):
    """The part that a task takes from one array, and where it is placed in the joined input."""

    taken: Index
    placed: Index


@dataclass(frozen=True)
class CutFace:
    """Copies a face of a chunk, so that only the face moves to the worker that needs it."""

    index: Index

    def __call__(self, chunk: Array) -> Array:
        return chunk[self.index].copy()


@dataclass(frozen=True)
class FilterChunk:
    """Computes one chunk of a phase's result. For each input it is called with a list of arrays,
    one for each of that input's `parts`.
    """

    job: Job
    phase: int
    spans: tuple[range, ...]  # along t, z, y and x
    parts: tuple[list[Part], ...]

    def __call__(self, *inputs: list[Array]) -> Array:
        plan = context_for(self.job.settings).plan(self.job, self.phase)
        samples = [
            as_samples(joined(number, self.parts[number], arrays)) if arrays else None
            for number, arrays in enumerate(inputs)
        ]
        sizes = [
            whole if is_reduced else len(span)
            for span, whole, is_reduced in zip(
                self.spans[1:], plan.shape, plan.reduces, strict=False
            )
        ]
        result = np.empty((len(self.spans[0]), *sizes, plan.shape[-1]), plan.dtype)
        plan.run_box(self.spans[1:], samples, result)
        return result


@dataclass(frozen=True)
class MergeParts:
    """Merges partial results of a phase that ends in a reduction."""

    job: Job
    phase: int

    def __call__(self, parts: list[Array]) -> Array:
        plan = context_for(self.job.settings).plan(self.job, self.phase)
        total = parts[0].copy()
        for part in parts[1:]:
            plan.merge(total, np.ascontiguousarray(part))
        return total


def joined(number: int, parts: Sequence[Part], arrays: Sequence[Array]) -> Array:
    """Puts the parts of the input with this number together. The result is valid until this thread
    next joins that input.
    """
    if len(parts) == 1:
        return np.asarray(arrays[0])[parts[0].taken]
    shape, dtype = [along.stop for along in parts[-1].placed], np.result_type(*arrays)
    buffers, name, size = vars(join_buffers), str(number), math.prod(shape) * dtype.itemsize
    if len(buffers.get(name, ())) < size:
        buffers[name] = np.empty(size, np.uint8)
    whole: Array = buffers[name][:size].view(dtype).reshape(shape)
    for part, array in zip(parts, arrays, strict=True):
        whole[part.placed] = array[part.taken]
    return whole
