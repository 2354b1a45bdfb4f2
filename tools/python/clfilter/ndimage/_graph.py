"""Collects stages on arrays of any number of dimensions, and runs them as one pipeline.

A `Node` is an array that is given, or a stage that is yet to run. A stage names the axes along
which it reads neighbours as NumPy does, by number. They get the letters x, y and z only in
`evaluate`, where the axes of all the stages are known.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from .._apply import apply
from .._arrays import MOST_USUAL_CHANNELS

MOST_AXES = 3
TYPE_NAMES = {
    np.dtype(f"{name[0]}{int(name[1:]) // 8}"): name
    for name in ["u8", "u16", "i16", "u32", "i32", "f16", "f32"]
}
FLOAT: np.dtype[Any] = np.dtype(np.float32)


class Layout:
    """Maps the axes of an array onto those of the library.

    The `active` axes, of which there are at most three, are among those that become z, y and x, in
    the array's order. A short last axis that is not active becomes the channels. All the axes that
    are left over are folded into the frames. With `is_strict`, only active axes become z, y or x,
    for a filter that works along all the axes that it gets.
    """

    def __init__(
        self, shape: Sequence[int], active: Collection[int], is_strict: bool = False
    ) -> None:
        last = len(shape) - 1
        has_channels = last > 1 and last not in active and shape[last] <= MOST_USUAL_CHANNELS
        channels = [last] * has_channels
        spare = [axis for axis in range(len(shape) - has_channels) if axis not in active]
        kept = len(spare) if is_strict else max(len(spare) - (MOST_AXES - len(active)), 0)
        self.frames = spare[:kept]
        # These are the array's axes that become z, y and x, or only the last of those letters.
        self.spatial = sorted([*active, *spare[kept:]])
        self.order = [*self.frames, *self.spatial, *channels]
        self.frame_shape = [shape[axis] for axis in self.frames]
        self.letters = "t" * bool(kept) + "zyx"[-len(self.spatial) :] + "c" * has_channels

    def letter(self, axis: int) -> str:
        """Returns x, y or z for an active axis."""
        return "xyz"[self.spatial[::-1].index(axis)]

    def per_axis(self, values: Mapping[int, float]) -> str:
        """Writes a value for each axis in the order x, y, z. Axes that have none get 0."""
        listed = [values.get(axis, 0) for axis in self.spatial[::-1]]
        return numbers(listed + [0] * (MOST_AXES - len(listed)))

    def matrix(self, kernel: Any) -> str:
        """Writes an array that has the input's dimensions, and is long only along active axes."""
        extents = [1] * MOST_AXES + [kernel.shape[axis] for axis in self.spatial]
        return written(np.asarray(kernel, float).tobytes(), *extents[-2:])

    def crop(self, starts: Mapping[int, int], shape: Sequence[int]) -> str:
        """Writes the stage that cuts an array's extents from these places on."""
        names = {"x": "width", "y": "height", "z": "depth"}
        letters = {axis: self.letter(axis) for axis in starts}
        return "crop " + " ".join(
            f"{letter}={starts[axis]} {names[letter]}={shape[axis]}"
            for axis, letter in letters.items()
        )

    def fold(self, array: Any) -> Any:
        """Returns an array with the axes that `letters` names."""
        if self.order != sorted(self.order):
            array = array.transpose(self.order)
        if len(self.frames) > 1:
            array = array.reshape((math.prod(self.frame_shape), *array.shape[len(self.frames) :]))
        return array

    def unfold(self, array: Any) -> Any:
        """Undoes `fold`. The extents along z, y and x may have changed."""
        if len(self.frames) > 1:
            array = array.reshape((*self.frame_shape, *array.shape[1:]))
        if self.order != sorted(self.order):
            array = array.transpose([self.order.index(axis) for axis in range(len(self.order))])
        return array


def numbers(values: Iterable[float]) -> str:
    """Writes numbers for pipeline text, with all their digits."""
    return ",".join(repr(float(value)).removesuffix(".0") for value in values)


@lru_cache(maxsize=32)
def written(doubles: bytes, rows: int = 1, columns: int = -1) -> str:
    """Writes a list or a matrix. Doing that anew for each call would outlast a GPU's kernel."""
    values = np.frombuffer(doubles)
    planes = values.reshape(-1, rows, len(values) if columns < 0 else columns).tolist()
    return "//".join("/".join(map(numbers, plane)) for plane in planes)


@dataclass(eq=False)
class Node:
    """An array in one of the library's types, or the stage that will compute it."""

    dtype: np.dtype[Any]
    array: Any = None
    inputs: Sequence["Node"] = ()
    text: str | Callable[[Layout], str] = ""
    axes: Collection[int] = ()
    ports: Sequence[str] = ("b", "c")  # These are the stage's names for its further inputs.
    shape: Sequence[int] = ()  # A stage that gives another shape than its input's may say so here.

    def then(
        self, text: str | Callable[[Layout], str], axes: Collection[int] = (), dtype: Any = None
    ) -> "Node":
        """Adds stages that work along `axes`. `dtype` is their result's, if that is a new one."""
        return Node(self.dtype if dtype is None else np.dtype(dtype), None, [self], text, axes)

    def converted(self, dtype: Any) -> "Node":
        """Changes the type as the filter `convert` does, which rounds and saturates."""
        name = TYPE_NAMES[np.dtype(dtype)]
        return self if dtype == self.dtype else self.then(f"convert type={name}", (), dtype)


def leaf(array: Any) -> Node:
    """Returns the node of an array that has one of the library's types."""
    return Node(array.dtype, array)


def formula(text: str, dtype: Any, *inputs: Node) -> Node:
    """Returns the node that computes a formula of `expr`, whose a, b and c are the inputs."""
    dtype = np.dtype(dtype)
    return Node(dtype, None, inputs, f"expr f='{text}' type={TYPE_NAMES[dtype]}")


def in_order(result: Node) -> list[Node]:
    """Lists the nodes that a result depends on, each after its inputs."""
    done: dict[Node, None] = {}
    waiting = [result]
    while waiting:
        node = waiting[-1]
        missing = [source for source in node.inputs if source not in done]
        waiting += missing[::-1]
        if not missing:
            done[waiting.pop()] = None
    return list(done)


def shape_of(node: Node) -> tuple[int, ...]:
    """Returns the shape of a node, which is that of its first input unless it says otherwise."""
    while node.array is None and not node.shape:
        node = node.inputs[0]
    return tuple(node.shape or node.array.shape)


def computed(node: Node) -> Node:
    """Runs a node's stages if it has any, and returns the node of the result."""
    return node if node.array is not None else leaf(evaluate(node))


def evaluate(result: Node, out: Any = None, is_strict: bool = False) -> Any:
    """Runs a node's stages, and returns a new array of the kind that the given arrays have.

    `out` is a NumPy array of the result's shape and type. It is returned if the stages could write
    straight into it. Stages along more than three axes in all take several pipelines.
    `is_strict` is as for a `Layout`.
    """
    nodes = in_order(result)
    active = {axis for node in nodes for axis in node.axes}
    if len(active) > MOST_AXES:
        for source in result.inputs:
            if source.array is None:
                source.array, source.inputs, source.axes = evaluate(source), (), ()
        nodes, active = in_order(result), set(result.axes)
    first = nodes[0].array
    layout = Layout(first.shape, active, is_strict)
    names = {node: f"n{number}" if number else "in" for number, node in enumerate(nodes)}
    arrays, chains = {}, []
    for node, name in names.items():
        if node.array is not None:
            arrays[name] = layout.fold(node.array)
            continue
        text = node.text if isinstance(node.text, str) else node.text(layout)
        first_input, *others = (names[source] for source in node.inputs)
        ports = "".join(
            f" {port}=@{other}" for port, other in zip(node.ports, others, strict=False)
        )
        chains.append(f"@{first_input} ! {text}{ports}" + f" ! @{name}" * (node is not result))
    pipeline = " ; ".join(chains) or "convert"
    if out is None or len(layout.frames) > 1:
        return layout.unfold(apply(arrays.pop("in"), pipeline, axes=layout.letters, **arrays))
    apply(arrays.pop("in"), pipeline, axes=layout.letters, out=layout.fold(out), **arrays)
    return out
