"""Clones the tasks of a Dask array, so that its chunks need not be held between two uses.

Dask's own `bind` is meant for this, but leaves some tasks depending on the originals.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import dask.array as da
from dask.base import tokenize
from dask.core import get_dependencies, istask
from dask.graph_manipulation import checkpoint
from dask.highlevelgraph import HighLevelGraph


def pass_through(value: Any, _: None) -> Any:
    """Returns its first argument. The second only makes the task wait."""
    return value


def renamed(key: Any, token: str) -> Any:
    """Returns the key of the clone of a task."""
    return (f"{key[0]}-{token}", *key[1:]) if isinstance(key, tuple) else f"{key}-{token}"


def with_new_keys(part: Any, names: dict[Any, Any], own_name: Any = None) -> Any:
    """Returns a task, or a part of one, that refers to the clones of the tasks that it depends on.

    A graph may mix two forms: the objects of `dask.task_spec`, and tuples that start with a
    function, in which any value that equals a key stands for that task's result.
    """
    if type(part).__module__.startswith("dask.") and hasattr(part, "substitute"):
        return part.substitute(names, own_name)
    with suppress(TypeError):  # The part may be unhashable.
        if part in names:
            return names[part]
    if type(part) in (tuple, list):
        return type(part)(with_new_keys(each, names) for each in part)
    if type(part) is dict:
        return {name: with_new_keys(each, names) for name, each in part.items()}
    return part


def clone_after(array: da.Array, earlier: Sequence[da.Array]) -> da.Array:
    """Returns an equal array that is computed anew, and only once all of `earlier` are done.

    Plain data and persisted chunks are shared with the original.
    """
    barrier, token = checkpoint(*earlier), tokenize([other.name for other in earlier])
    tasks = dict(array.dask)
    # A chunk that is persisted on a cluster depends on its own key.
    needs = {key: get_dependencies(tasks, key) - {key} for key in tasks}
    names = {key: renamed(key, token) for key in tasks if needs[key] or istask(tasks[key])}
    graph = {}
    for key, name in names.items():
        graph[name] = with_new_keys(tasks[key], names, name)
        # Only the tasks that depend on no other task need to wait for the barrier themselves.
        if names.keys().isdisjoint(needs[key]):
            graph[name] = (pass_through, graph[name], barrier.key)
    # A chunk that is plain data gets an alias under its new key.
    for key in array.dask.layers[array.name].get_output_keys() - names.keys():
        graph[renamed(key, token)] = key
    name = renamed(array.name, token)
    used: list[Any] = [array, barrier]
    layers = HighLevelGraph.from_collections(name, graph, dependencies=used)
    # Dask fuses a layer of data into the only layer that is known to use it, and drops its keys.
    layers.dependencies[name] |= {
        other for other, layer in array.dask.layers.items() if not layer.keys() <= names.keys()
    }
    return da.Array(layers, name, array.chunks, meta=array)
