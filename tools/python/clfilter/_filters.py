"""A function for each installed filter, made from its descriptor."""

import itertools
import keyword
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from inspect import Parameter, Signature
from os import PathLike, fspath
from typing import Any, NamedTuple

import numpy as np

from ._apply import is_lazy, perform
from ._context import open_context
from ._errors import UsageError
from ._handle import decoded
from ._library import Param, Port, c
from ._work import Call, Numbers, Settings

# By clf_param_type, from 1.
KINDS = ["", "float", "int", "bool", "str", "str", "float or (x, y, z)", "int or (x, y, z)"]
KINDS += ["list of float", "list of int", "matrix, as [z][y][x]", "str"]
# Those of `apply`, with their defaults.
OPTIONS = {"axes": None, "spacing": (), "out": None}
EPILOGUE = """\
`axes`, `spacing` and `out` are as for `clfilter.apply`. Per-axis values go in the order x, y, z:
the reverse of a NumPy shape. Those left out are 0, and a single number serves every axis."""


class Slot(NamedTuple):
    """A parameter, a further input, or both under one name."""

    name: str
    kind: str
    help: str
    default: Any
    takes_value: bool
    takes_image: bool


def entries(entry_at: Callable[..., Any], owner: Any) -> Iterator[Any]:
    pointers = (entry_at(owner, index) for index in itertools.count())
    return itertools.takewhile(bool, pointers)


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) or name in [*OPTIONS, "array"] else name


def default_of(param: Param) -> Any:
    text, kind = decoded(param.fallback), KINDS[param.type]
    if param.fallback is None:
        return None if param.optional else Parameter.empty
    if kind == "bool":
        return text.lower() in ["true", "yes", "on", "1"]
    with suppress(ValueError):
        return text if kind == "str" else int(text) if "int" in kind else float(text)
    return text


def param_slot(param: Param) -> Slot:
    kind = " | ".join(map(repr, decoded(param.choices).split("|"))) if param.choices else None
    limits = f", from {param.min:.10g} to {param.max:.10g}" if param.min or param.max else ""
    name, text = decoded(param.name), decoded(param.help)
    return Slot(name, (kind or KINDS[param.type]) + limits, text, default_of(param), True, False)


def add_port(slots: dict[str, Slot], port: Port) -> None:
    name = decoded(port.name)
    if name in slots:
        slots[name] = slots[name]._replace(kind=f"{slots[name].kind}, or array", takes_image=True)
    else:
        default = None if port.optional else Parameter.empty
        slots[name] = Slot(name, "array", decoded(port.help), default, False, True)


def as_value(name: str, value: Any) -> str | Numbers:
    if isinstance(value, str | PathLike):
        return str(fspath(value))
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "buif" or numbers.size == 0 or numbers.ndim > 3:
        raise UsageError(f"{name} takes text or numbers, not {value!r}")
    return Numbers(tuple(numbers.astype(float).ravel().tolist()), numbers.shape)


def is_image(slot: Slot, value: Any) -> bool:
    """An array for a matrix is taken as it reads, where an image's last axis might be channels."""
    is_array = isinstance(value, np.ndarray) and not slot.kind.startswith("matrix")
    return slot.takes_image and (not slot.takes_value or is_array or is_lazy(value))


def docstring_of(about: Any, slots: Sequence[Slot], outputs: Sequence[str]) -> str:
    name, notes = decoded(about.contents.name), decoded(about.contents.notes)
    examples = [decoded(entry.contents.args) for entry in entries(c.clf_filter_example, about)]
    paragraphs = [
        decoded(about.contents.summary),
        textwrap.fill(notes, 96),
        "\n".join(f"{python_name(slot.name)}: {slot.kind}\n    {slot.help}" for slot in slots),
        f"It returns a tuple: {', '.join(outputs)}." if len(outputs) > 1 else "",
        EPILOGUE,
        "\n    ".join(["As pipeline text:", *(f"{name} {args}" for args in examples)])
        if examples
        else "",
    ]
    return "\n\n".join(filter(None, paragraphs))


def function_for(about: Any) -> Callable[..., Any]:
    name = decoded(about.contents.name)
    params = [param_slot(entry.contents) for entry in entries(c.clf_filter_param, about)]
    by_name = {slot.name: slot for slot in params}
    for entry in list(entries(c.clf_filter_input, about))[1:]:
        add_port(by_name, entry.contents)
    slots = {python_name(slot.name): slot for slot in by_name.values()}
    outputs = [decoded(entry.contents.name) for entry in entries(c.clf_filter_output, about)]

    def function(
        array: Any,
        /,
        *,
        axes: Any = None,
        spacing: Sequence[float] = (),
        out: Any = None,
        **given: Any,
    ) -> Any:
        images, arguments = {"in": array}, []
        for word, value in given.items():
            if word not in slots:
                raise TypeError(f"{name}() has no parameter {word!r}; it has {', '.join(slots)}")
            slot = slots[word]
            if value is not None and is_image(slot, value):
                images[slot.name] = value
            elif value is not None:
                arguments.append((slot.name, as_value(word, value)))
        if len(outputs) > 1 and out is not None:
            raise UsageError(f"{name} has several outputs, so it takes no out")
        results = [
            perform(Call(name, tuple(arguments), index), images, axes, spacing, out)
            for index in range(len(outputs))
        ]
        return tuple(results) if len(results) > 1 else results[0]

    defaults = {word: slot.default for word, slot in slots.items()} | OPTIONS
    keywords = [Parameter(word, Parameter.KEYWORD_ONLY, default=v) for word, v in defaults.items()]
    vars(function)["__signature__"] = Signature(
        [Parameter("array", Parameter.POSITIONAL_ONLY), *keywords]
    )
    function.__name__ = function.__qualname__ = python_name(name)
    function.__module__ = "clfilter"
    function.__doc__ = docstring_of(about, list(slots.values()), outputs)
    return function


@lru_cache(maxsize=1)
def installed(settings: Settings) -> dict[str, Callable[..., Any]]:
    context = open_context(settings)
    functions = map(function_for, entries(c.clf_filter_at, context.pointer))
    return {function.__name__: function for function in functions}
