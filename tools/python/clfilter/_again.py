"""A second copy of a Dask array's tasks, so that its chunks need not be held between two uses.

Dask's own `bind` is meant for this, but leaves some tasks depending on the first copy.
"""

from collections.abc import Sequence
from typing import Any

import dask.array as da
from dask._task_spec import DataNode, Task, TaskRef, convert_legacy_graph
from dask.base import tokenize
from dask.graph_manipulation import checkpoint
from dask.highlevelgraph import HighLevelGraph


def first(value: Any, _: None) -> Any:
    return value


def renamed(key: Any, token: str) -> Any:
    return (f"{key[0]}-{token}", *key[1:]) if isinstance(key, tuple) else f"{key}-{token}"


def again_after(array: da.Array, earlier: Sequence[da.Array]) -> da.Array:
    """Plain data and persisted chunks are shared; every task waits for all of `earlier`."""
    gate, token = checkpoint(*earlier), tokenize([other.name for other in earlier])
    nodes = convert_legacy_graph(dict(array.dask))
    names = {key: renamed(key, token) for key in nodes if not isinstance(nodes[key], DataNode)}
    graph = {}
    for key, name in names.items():
        graph[name] = nodes[key].substitute(names, name)
        if names.keys().isdisjoint(nodes[key].dependencies):
            graph[name] = Task(name, first, graph[name], TaskRef(gate.key))
    for key in array.dask.layers[array.name].get_output_keys() - names.keys():
        graph[renamed(key, token)] = key
    name = renamed(array.name, token)
    used: list[Any] = [array, gate]
    layers = HighLevelGraph.from_collections(name, graph, dependencies=used)
    return da.Array(layers, name, array.chunks, meta=array)
