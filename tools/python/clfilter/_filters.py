"""Makes a Python function for each installed filter, with a signature and a docstring from the
filter's descriptor.
"""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from inspect import Parameter, Signature
from keyword import iskeyword
from os import PathLike, fspath
from typing import Any, NamedTuple

import numpy as np

from ._apply import run_work
from ._context import open_context
from ._errors import UsageError
from ._ffi import FILTER_INTERNAL, FILTER_MAY_LACK_OUTPUTS, Param, Port, c
from ._handle import decoded, entries
from ._job import Call, Numbers, Settings
from ._kinds import as_numpy, is_lazy, is_on_device
from ._labelled import per_axis_values

# This is how a docstring names each clf_param_type, whose values start at 1.
KINDS = ["", "float", "int", "bool", "str", "str", "float or (x, y, z)", "int or (x, y, z)"]
KINDS += ["list of float", "list of int", "matrix, as [z][y][x]", "str"]
# Every filter's function also takes these options of `apply`, with these defaults.
OPTIONS = {"axes": None, "spacing": (), "out": None}
LARGEST_FLOAT = float(np.finfo(np.float32).max)
EPILOGUE = """\
`axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are named, as
in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape. Those left out are
0, and a single number serves every axis."""


class Keyword(NamedTuple):
    """A keyword argument of a filter's function: a parameter, a further input, or both."""

    name: str
    kind: str
    help: str
    default: Any
    takes_value: bool
    takes_image: bool


class InstalledFilter(NamedTuple):
    function: Callable[..., Any]
    is_internal: bool  # It can be called, but `dir` does not list it.


def python_name(name: str) -> str:
    """Adds an underscore to a name that Python or this package reserves."""
    return f"{name}_" if iskeyword(name) or name in [*OPTIONS, "array"] else name


def default_of(param: Param) -> Any:
    """Returns a parameter's default as a Python value, for the signature alone."""
    text, kind = decoded(param.fallback), KINDS[param.type]
    if param.fallback is None:
        return None if param.optional else Parameter.empty
    if kind == "bool":
        return text.lower() in ["true", "yes", "on", "1"]
    with suppress(ValueError):
        return text if kind == "str" else int(text) if "int" in kind else float(text)
    return text


def param_keyword(param: Param) -> Keyword:
    kind = " | ".join(map(repr, decoded(param.choices).split("|"))) if param.choices else None
    limits = f", from {param.min:.10g} to {param.max:.10g}" if param.min or param.max else ""
    if param.max >= LARGEST_FLOAT > -param.min:
        limits = f", at least {param.min:.10g}"
    name, text = decoded(param.name), decoded(param.help)
    return Keyword(name, (kind or KINDS[param.type]) + limits, text, default_of(param), True, False)


def add_port(keywords: dict[str, Keyword], port: Port) -> None:
    """Adds a further input, or lets the parameter of the same name take an array too."""
    name = decoded(port.name)
    if name in keywords:
        keywords[name] = keywords[name]._replace(
            kind=f"{keywords[name].kind}, or array", takes_image=True
        )
    else:
        default = None if port.optional else Parameter.empty
        keywords[name] = Keyword(name, "array", decoded(port.help), default, False, True)


def as_value(name: str, value: Any, is_per_axis: bool) -> str | Numbers:
    """Turns the value of a parameter into text or numbers that a job can hold."""
    if type(value) in (int, float):
        return Numbers((float(value),), ())
    if is_per_axis and isinstance(value, Mapping):
        value = per_axis_values(name, value)
    if isinstance(value, str | PathLike):
        return str(fspath(value))
    numbers = as_numpy(value)
    if numbers.dtype.kind not in "buif" or numbers.size == 0 or numbers.ndim > 3:
        raise UsageError(f"{name} takes text or numbers, not {value!r}")
    return Numbers(tuple(numbers.astype(float).ravel().tolist()), numbers.shape)


def is_image(keyword: Keyword, value: Any) -> bool:
    """Returns whether a value goes to an input port, and not to a parameter.

    Where a keyword is both, an array for a matrix goes to the parameter. As an image, a short
    last axis would be taken for channels.
    """
    if not keyword.takes_image or not keyword.takes_value:
        return keyword.takes_image
    is_array = isinstance(value, np.ndarray) or is_on_device(value)
    return (is_array and not keyword.kind.startswith("matrix")) or is_lazy(value)


def docstring_of(about: Any, keywords: Sequence[Keyword], outputs: Sequence[str]) -> str:
    name, notes = decoded(about.contents.name), decoded(about.contents.notes)
    examples = [decoded(entry.contents.args) for entry in entries(c.clf_filter_example, about)]
    paragraphs = [
        decoded(about.contents.summary),
        textwrap.fill(notes, 96),
        "\n".join(
            f"{python_name(keyword.name)}: {keyword.kind}\n    {keyword.help}"
            for keyword in keywords
        ),
        f"It returns a tuple: {', '.join(outputs)}." if len(outputs) > 1 else "",
        EPILOGUE,
        "\n    ".join(["As pipeline text:", *(f"{name} {args}" for args in examples)])
        if examples
        else "",
    ]
    return "\n\n".join(filter(None, paragraphs))


def function_for(about: Any) -> Callable[..., Any]:
    """Makes the function for a filter, from a pointer to its descriptor.

    The function holds only copies of what it needs, so it outlives the context of the descriptor.
    """
    name = decoded(about.contents.name)
    params = [param_keyword(entry.contents) for entry in entries(c.clf_filter_param, about)]
    by_name = {keyword.name: keyword for keyword in params}
    for entry in list(entries(c.clf_filter_input, about))[1:]:
        add_port(by_name, entry.contents)
    keywords = {python_name(keyword.name): keyword for keyword in by_name.values()}
    outputs = [decoded(entry.contents.name) for entry in entries(c.clf_filter_output, about)]
    if about.contents.has_flag(FILTER_MAY_LACK_OUTPUTS):
        del outputs[1:]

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
        # A filter of release 1.0 may have a parameter of this name, which then keeps it.
        progress = None if "progress" in keywords else given.pop("progress", None)
        for word, value in given.items():
            if word not in keywords:
                raise TypeError(f"{name}() has no parameter {word!r}; it has {', '.join(keywords)}")
            keyword = keywords[word]
            if value is not None and is_image(keyword, value):
                images[keyword.name] = value
            elif value is not None:
                arguments.append((keyword.name, as_value(word, value, "(x, y, z)" in keyword.kind)))
        if len(outputs) > 1 and out is not None:
            raise UsageError(f"{name} has several outputs, so it takes no out")
        results = [
            run_work(Call(name, tuple(arguments), index), images, axes, spacing, out, progress)
            for index in range(len(outputs))
        ]
        return tuple(results) if len(results) > 1 else results[0]

    defaults = {word: keyword.default for word, keyword in keywords.items()} | OPTIONS
    defaults.setdefault("progress", None)
    parameters = [
        Parameter(word, Parameter.KEYWORD_ONLY, default=v) for word, v in defaults.items()
    ]
    vars(function)["__signature__"] = Signature(
        [Parameter("array", Parameter.POSITIONAL_ONLY), *parameters]
    )
    function.__name__ = function.__qualname__ = python_name(name)
    function.__module__ = "clfilter"
    function.__doc__ = docstring_of(about, list(keywords.values()), outputs)
    return function


@lru_cache(maxsize=1)
def installed(settings: Settings) -> dict[str, InstalledFilter]:
    """Loads the plugins, and returns their filters by the names that they have in Python."""
    context = open_context(settings)
    filters = [
        InstalledFilter(function_for(about), about.contents.has_flag(FILTER_INTERNAL))
        for about in entries(c.clf_filter_at, context.pointer)
    ]
    return {entry.function.__name__: entry for entry in filters}
