"""The tasks that Dask's workers run."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ._arrays import Array, as_samples
from ._context import context_for
from ._work import Job

Index = tuple[slice, ...]

# Each thread joins its inputs in the same memory every time: fresh pages cost more than the copy.
joining_space = threading.local()


class Part(NamedTuple):
    """What a task takes from one of its arrays, and where that lies in the joined input."""

    taken: Index
    placed: Index


@dataclass(frozen=True)
class Cut:
    """Takes a face from a chunk, so that only the face moves between workers."""

    index: Index

    def __call__(self, chunk: Array) -> Array:
        return chunk[self.index].copy()


@dataclass(frozen=True)
class FilterChunk:
    """Takes a list of arrays for each input, one for each of its parts."""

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
        result = np.empty((*map(len, self.spans), plan.shape[-1]), plan.dtype)
        plan.run_box(self.spans[1:], samples, result)
        return result


def joined(number: int, parts: Sequence[Part], arrays: Sequence[Array]) -> Array:
    if len(parts) == 1:
        return np.asarray(arrays[0])[parts[0].taken]
    shape, dtype = [along.stop for along in parts[-1].placed], np.result_type(*arrays)
    spaces, name, size = vars(joining_space), str(number), math.prod(shape) * dtype.itemsize
    if len(spaces.get(name, ())) < size:
        spaces[name] = np.empty(size, np.uint8)
    whole: Array = spaces[name][:size].view(dtype).reshape(shape)
    for part, array in zip(parts, arrays, strict=True):
        whole[part.placed] = array[part.taken]
    return whole
