"""Clones the tasks of a Dask array, so that its chunks need not be held between two uses.

Dask's own `bind` is meant for this, but leaves some tasks depending on the originals. This module
needs Dask's private `_task_spec`, so it is imported only for the large inputs that use it.
"""

from collections.abc import Sequence
from typing import Any

import dask.array as da
from dask._task_spec import DataNode, Task, TaskRef, convert_legacy_graph
from dask.base import tokenize
from dask.graph_manipulation import checkpoint
from dask.highlevelgraph import HighLevelGraph


def pass_through(value: Any, _: None) -> Any:
    """Returns its first argument. The second only makes the task wait."""
    return value


def renamed(key: Any, token: str) -> Any:
    """Returns the key of the clone of a task."""
    return (f"{key[0]}-{token}", *key[1:]) if isinstance(key, tuple) else f"{key}-{token}"


def clone_after(array: da.Array, earlier: Sequence[da.Array]) -> da.Array:
    """Returns an equal array that is computed anew, and only once all of `earlier` are done.

    Plain data and persisted chunks are shared with the original.
    """
    barrier, token = checkpoint(*earlier), tokenize([other.name for other in earlier])
    nodes = convert_legacy_graph(dict(array.dask))
    names = {key: renamed(key, token) for key in nodes if not isinstance(nodes[key], DataNode)}
    graph = {}
    for key, name in names.items():
        graph[name] = nodes[key].substitute(names, name)
        # Only the tasks that depend on no other task need to wait for the barrier themselves.
        if names.keys().isdisjoint(nodes[key].dependencies):
            graph[name] = Task(name, pass_through, graph[name], TaskRef(barrier.key))
    # A chunk that is plain data gets an alias under its new key.
    for key in array.dask.layers[array.name].get_output_keys() - names.keys():
        graph[renamed(key, token)] = key
    name = renamed(array.name, token)
    used: list[Any] = [array, barrier]
    layers = HighLevelGraph.from_collections(name, graph, dependencies=used)
    return da.Array(layers, name, array.chunks, meta=array)
