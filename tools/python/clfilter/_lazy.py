"""Dask graphs. The library says which phases a job has, and what each chunk of them depends on."""

import itertools
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from ._again import again_after
from ._chunks import Cut, FilterChunk, Part
from ._context import open_context
from ._plan import Plan
from ._work import Job

# An input with larger frames is not held while a statistic of it is found, but computed again.
MOST_HELD_BYTES = 1 << 30

Graph = dict[Any, Any]


class Piece(NamedTuple):
    """A part of one chunk, along one axis."""

    chunk: int
    taken: slice
    placed: slice
    share: float  # of the chunk's length


def spans_of(chunks: Sequence[int]) -> list[range]:
    return [range(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(chunks)])]


def pieces_of(span: range, chunks: Sequence[range]) -> Iterator[Piece]:
    """What lies past an edge comes from the far side."""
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
    """The key of an array that holds the part, and adds its task if there is none.

    Edges and corners come from a face, since a task for each would cost more than it saves.
    """
    key: Any = (name, *(piece.chunk for piece in pieces))
    taken = [piece.taken for piece in pieces]
    axis = min(range(len(pieces)), key=lambda axis: pieces[axis].share)
    if pieces[axis].share < 1:
        face, taken[axis] = taken[axis], slice(None)
        chunk, key = key, (f"halo-{name}", *key[1:], axis, face.start, face.stop)
        graph[key] = (Cut((*[slice(None)] * axis, face)), chunk)
    return key, Part(tuple(taken), tuple(piece.placed for piece in pieces))


def choose_chunks(plan: Plan, sources: Sequence[da.Array], frames: int) -> list[Sequence[int]]:
    """The first input's, if they suit. Otherwise even ones that each need about one of those."""
    chunks = [next(source.chunks[0] for source in sources if source.shape[0] == frames)]
    read = plan.dependency([range(extent) for extent in plan.shape[:3]], 0)
    for axis, alignment in enumerate(plan.alignment()):
        extent, given = plan.shape[axis], sources[0].chunks[axis + 1]
        if extent != sum(given) or any(size % alignment for size in given[:-1]):
            scale = 2.0 ** round(math.log2(extent / (len(read[axis]) or sum(given))))
            size = math.ceil(max(given) * scale / alignment) * alignment
            given = [min(size, extent - start) for start in range(0, extent, size)]
        chunks.append(given)
    return [tuple(filter(None, sizes)) for sizes in [*chunks, plan.shape[3:]]]


def find_pieces(
    plan: Plan, number: int, source: da.Array, spans: Sequence[list[range]]
) -> list[list[list[Piece]]]:
    """For each axis, and each chunk of the result along it. Axes do not affect each other."""
    whole = [range(extent) for extent in plan.shape[:3]]
    needed = [[frames if source.shape[0] > 1 else range(1) for frames in spans[0]]]
    for axis, along in enumerate(spans[1:4]):
        boxes = ([*whole[:axis], span, *whole[axis + 1 :]] for span in along)
        needed.append([plan.dependency(box, number)[axis] for box in boxes])
    needed.append([range(source.shape[4])])
    return [
        [list(pieces_of(span, chunks)) for span in along]
        for along, chunks in zip(needed, map(spans_of, source.chunks), strict=True)
    ]


def lazy_phase(
    job: Job, phase: int, plan: Plan, sources: Sequence[da.Array], frames: int
) -> da.Array:
    name = f"clfilter-{tokenize(job, phase, [source.name for source in sources])}"
    chunks = choose_chunks(plan, sources, frames)
    spans = [spans_of(sizes) for sizes in chunks]
    pieces = [find_pieces(plan, number, source, spans) for number, source in enumerate(sources)]
    graph: Graph = {}
    for place in itertools.product(*(range(len(along)) for along in spans)):
        keys, parts = [], []
        for source, by_axis in zip(sources, pieces, strict=True):
            axes = [along[index] for along, index in zip(by_axis, place, strict=True)]
            found = [find_part(graph, source.name, each) for each in itertools.product(*axes)]
            keys.append([key for key, _ in found])
            parts.append([part for _, part in found])
        box = tuple(along[index] for along, index in zip(spans[:4], place, strict=False))
        graph[(name, *place)] = (FilterChunk(job, phase, box, tuple(parts)), *keys)
    used: list[Any] = [
        source for source, by_axis in zip(sources, pieces, strict=True) if by_axis[1][0]
    ]
    layers = HighLevelGraph.from_collections(name, graph, dependencies=used)
    return da.Array(layers, name, chunks, meta=np.empty((0,) * 5, plan.dtype))


def lazy_result(job: Job, inputs: Sequence[Any], frames: int) -> da.Array:
    """Takes no device, so it works on a cluster's login node."""
    context = open_context(job.settings)
    originals = [da.asarray(array) for array in inputs]
    results: list[da.Array] = []
    for phase in itertools.count(1):
        plan = Plan(job, phase, context)
        sources = [
            again_after(array, results) if results and array[0].nbytes > MOST_HELD_BYTES else array
            for array in originals
        ]
        results.append(lazy_phase(job, phase, plan, sources + results, frames))
        if phase == plan.stats.phases:
            break
    return results[-1]
