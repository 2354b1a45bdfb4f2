"""Builds the Dask graph of a job.

The library splits a job into phases: one for each whole-image statistic, and a last one for the
result. For each chunk of a phase, the library says which box of each input it depends on. The
chunk's task gets the pieces of the input's chunks that cover that box. In a reduction, each task
gives a partial result, and further tasks merge those.
"""

import itertools
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from .._context import open_context
from .._job import Job
from .._plan import Plan
from .clone import clone_after
from .tasks import CutFace, FilterChunk, MergeParts, Part

# An input whose frames are larger than this is not held in memory while a statistic is found. It is
# computed again afterwards.
MOST_HELD_BYTES = 1 << 30
PARTS_PER_MERGE = 8

Graph = dict[Any, Any]


class Piece(NamedTuple):
    """A part of one chunk, along one axis."""

    chunk: int  # the chunk's number along the axis
    taken: slice  # where the piece lies in the chunk
    placed: slice  # where it lies in the joined input
    share: float  # its length as a share of the chunk's


def spans_of(chunks: Sequence[int]) -> list[range]:
    """Turns the sizes of the chunks along an axis into their ranges."""
    return [range(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(chunks)])]


def pieces_of(span: range, chunks: Sequence[range]) -> Iterator[Piece]:
    """Yields the pieces of chunks that cover a span. Past an edge, it goes on at the far side."""
    done = span.start
    while done < span.stop:
        at = done % chunks[-1].stop
        number = bisect_right(chunks, at, key=lambda chunk: chunk.stop)
        chunk = chunks[number]
        length = min(chunk.stop - at, span.stop - done)
        taken, placed = (slice(lo, lo + length) for lo in (at - chunk.start, done - span.start))
        yield Piece(number, taken, placed, length / len(chunk))
        done += length


def find_part(graph: Graph, name: str, pieces: Sequence[Piece]) -> tuple[Any, Part]:
    """Returns the key of an array that holds the box with these pieces, and the part to take.

    For less than a whole chunk, it adds a task that cuts a face along the axis where the least is
    needed. Edges and corners are taken from such a face, because a task for each would cost more
    than it saves.
    """
    key: Any = (name, *(piece.chunk for piece in pieces))
    taken = [piece.taken for piece in pieces]
    axis = min(range(len(pieces)), key=lambda axis: pieces[axis].share)
    if pieces[axis].share < 1:
        face, taken[axis] = taken[axis], slice(None)
        chunk, key = key, (f"halo-{name}", *key[1:], axis, face.start, face.stop)
        graph[key] = (CutFace((*[slice(None)] * axis, face)), chunk)
    return key, Part(tuple(taken), tuple(piece.placed for piece in pieces))


def choose_chunks(plan: Plan, inputs: Sequence[da.Array], frames: int) -> list[Sequence[int]]:
    """Returns the sizes of the chunks in which a phase is computed, along the five axes.

    They are those of the first input, if the result has its extent and they are aligned. Otherwise
    they are even, and each depends on about one chunk of that input. An input that is broadcast
    along an axis has no say there, or one task would get all of a stack.
    """
    chunks = [next(array.chunks[0] for array in inputs if array.shape[0] == frames)]
    whole = [range(extent) for extent in plan.extent]
    for axis, alignment in enumerate(plan.alignment()):
        guide = next((i for i, array in enumerate(inputs) if array.shape[axis + 1] > 1), 0)
        extent, given = plan.extent[axis], inputs[guide].chunks[axis + 1]
        if extent != sum(given) or any(size % alignment for size in given[:-1]):
            read = plan.dependency(whole, guide)[axis]
            scale = 2.0 ** round(math.log2(extent / (len(read) or sum(given))))
            size = math.ceil(max(given) * scale / alignment) * alignment
            given = [min(size, extent - start) for start in range(0, extent, size)]
        chunks.append(given)
    return [tuple(filter(None, sizes)) for sizes in [*chunks, plan.shape[3:]]]


def find_pieces(
    plan: Plan, number: int, chunks: Sequence[list[range]], box: Sequence[range]
) -> list[list[Piece]]:
    """Returns, for each axis, the pieces of one source's chunks that a box of the result needs."""
    has_frames = chunks[0][-1].stop > 1
    needed = [box[0] if has_frames else range(1), *plan.dependency(box[1:], number)]
    needed.append(range(chunks[4][-1].stop))
    return [list(pieces_of(span, along)) for span, along in zip(needed, chunks, strict=True)]


def merge_parts(graph: Graph, merge: MergeParts, parts: list[Any], result: Any) -> None:
    """Adds a tree of tasks that merges the partial results with these keys into one."""
    while len(parts) > PARTS_PER_MERGE:
        groups = [parts[at : at + PARTS_PER_MERGE] for at in range(0, len(parts), PARTS_PER_MERGE)]
        parts = [(f"merged-{group[0][0]}", *group[0][1:]) for group in groups]
        graph.update({key: (merge, group) for key, group in zip(parts, groups, strict=True)})
    graph[result] = (merge, parts)


def lazy_phase(
    job: Job, phase: int, plan: Plan, sources: Sequence[da.Array], frames: int
) -> da.Array:
    """Returns one phase's result, with a task for each chunk that is computed or reduced."""
    name = f"clfilter-{tokenize(job, phase, [source.name for source in sources])}"
    chunks = choose_chunks(plan, sources[: len(job.names)], frames)
    spans = [spans_of(sizes) for sizes in chunks]
    source_spans = [[spans_of(sizes) for sizes in source.chunks] for source in sources]
    reduces = [False, *plan.reduces, False]
    graph: Graph = {}
    used: dict[str, Any] = {}
    parts_by_result = defaultdict(list)
    for position in itertools.product(*(range(len(along)) for along in spans)):
        box = tuple(along[index] for along, index in zip(spans[:4], position, strict=False))
        keys, parts = [], []
        for number, source in enumerate(sources):
            axes = find_pieces(plan, number, source_spans[number], box)
            found = [find_part(graph, source.name, each) for each in itertools.product(*axes)]
            keys.append([key for key, _ in found])
            parts.append([part for _, part in found])
            if found:
                used[source.name] = source
        key = (f"part-{name}" if any(reduces) else name, *position)
        graph[key] = (FilterChunk(job, phase, box, tuple(parts)), *keys)
        place = (0 if reduced else at for at, reduced in zip(position, reduces, strict=True))
        parts_by_result[(name, *place)].append(key)
    if any(reduces):
        for result, partials in parts_by_result.items():
            merge_parts(graph, MergeParts(job, phase), partials, result)
        chunks = [(plan.shape[i - 1],) if reduces[i] else own for i, own in enumerate(chunks)]
    layers = HighLevelGraph.from_collections(name, graph, dependencies=list(used.values()))
    return da.Array(layers, name, chunks, meta=np.empty((0,) * 5, plan.dtype))


def source_after(array: da.Array, earlier: Sequence[da.Array]) -> da.Array:
    """Returns the array that a phase reads an input from, given the earlier phases' results."""
    if not earlier or array[0].nbytes <= MOST_HELD_BYTES:
        return array
    return clone_after(array, earlier)


def lazy_result(job: Job, inputs: Sequence[Any], frames: int) -> tuple[da.Array, str]:
    """Returns the job's lazy result and its axes. It needs no device, as on a login node."""
    context = open_context(job.settings)
    originals = [da.asarray(array) for array in inputs]
    results: list[da.Array] = []
    for phase in itertools.count(1):
        plan = Plan(job, phase, context)
        sources = [source_after(array, results) for array in originals]
        results.append(lazy_phase(job, phase, plan, sources + results, frames))
        if phase == plan.stats.phases:
            break
    return results[-1], plan.axes
