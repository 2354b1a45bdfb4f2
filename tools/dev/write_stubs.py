#!/usr/bin/env python3
"""Rewrites tools/python/clfilter/_built_in.pyi, the built-in filters' types, from the descriptors.

It needs the project's virtual environment, and a finished build with all features in build/:

    PYTHONPATH=tools/python .venv/bin/python tools/dev/write_stubs.py
"""

import json
import subprocess
import sys
import textwrap
from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

import clfilter
from clfilter._filters import OPTIONS, python_name

ROOT = Path(__file__).resolve().parents[2]
STUBS = ROOT / "tools/python/clfilter/_built_in.pyi"

HEAD = '''\
"""The built-in filters, for type checkers. tools/dev/write_stubs.py writes this file."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Unpack

from ._device import DeviceArray
from ._image import Image

class _Lazy(Protocol):
    @property
    def numblocks(self) -> Any: ...
    def compute(self) -> Any: ...

class _Shaped(Protocol):
    @property
    def shape(self) -> Any: ...

class _Options(TypedDict, total=False):
    axes: str | Mapping[str, str] | None
    spacing: Sequence[float] | Mapping[str, float]
    out: _Shaped | None
    progress: bool | Callable[[float], object] | None

# A result has its input's class, but perhaps another type of sample, which NumPy's class states.
_Kind = TypeVar("_Kind", bound=Image | DeviceArray | _Lazy)
_Array: TypeAlias = ArrayLike | _Shaped
_Float: TypeAlias = float | np.floating[Any] | np.integer[Any]
_Int: TypeAlias = int | np.integer[Any]
_Floats: TypeAlias = _Float | Sequence[_Float] | NDArray[Any] | str
_Ints: TypeAlias = _Int | Sequence[_Int] | NDArray[Any] | str
_FloatPerAxis: TypeAlias = _Floats | Mapping[str, _Float]
_IntPerAxis: TypeAlias = _Ints | Mapping[str, _Int]
'''
# The keys are the parameters' types as clfilter-run describes them.
TYPES = {
    "number": "_Float",
    "integer": "_Int",
    "true or false": "bool",
    "text": "str | PathLike[str]",
    "formula": "str",
    "number per axis": "_FloatPerAxis",
    "integer per axis": "_IntPerAxis",
    "list of numbers": "_Floats",
    "list of integers": "_Ints",
    "matrix": "ArrayLike",
}
# Each filter has an overload for each of these pairs of an input and a result.
KINDS = [("_Kind", "_Kind"), ("NDArray[Any]", "NDArray[Any]"), ("_Array", "Any")]


def keyword_types(about: dict[str, Any]) -> dict[str, list[str]]:
    """Returns what each keyword takes, as a parameter and as a further input."""
    types = {}
    for param in about["parameters"]:
        choices = param.get("choices")
        types[python_name(param["name"])] = [
            f"Literal{choices}" if choices else TYPES[param["type"]]
        ]
    for port in about["inputs"][1:]:
        types.setdefault(python_name(port["name"]), []).append("_Array")
    return types


def declaration(parameter: Parameter, types: list[str]) -> str:
    annotation = " | ".join(types + ["None"] * (parameter.default is None))
    default = "" if parameter.default is Parameter.empty else f" = {parameter.default!r}"
    return f"{parameter.name}: {annotation}{default}"


def docstring(function: Callable[..., Any]) -> str:
    """Returns a function's own docstring as source text, within the project's line length."""
    lines = []
    for paragraph in (function.__doc__ or "").split("\n\n"):
        is_list = "\n    " in paragraph
        for line in paragraph.splitlines() if is_list else [paragraph]:
            lines.append(textwrap.fill(line, 92, subsequent_indent="    " * line.startswith(" ")))
        lines.append("")
    text = "\n".join(lines).strip().replace("\\", "\\\\").replace('"""', r"\"\"\"")
    return textwrap.indent(f'"""{text}\n"""', "    ")


def overloads(about: dict[str, Any]) -> str:
    name = python_name(about["name"])
    function, types = getattr(clfilter, name), keyword_types(about)
    keywords = [
        declaration(parameter, types[word])
        for word, parameter in signature(function).parameters.items()
        if word not in ["array", "progress", *OPTIONS]
    ]
    listed = ", ".join(["*"] * bool(keywords) + keywords + ["**options: Unpack[_Options]"])
    returns_tuple = "It returns a tuple" in function.__doc__
    parts: list[str] = []
    for given, result in KINDS:
        if returns_tuple:
            result = f"tuple[{', '.join([result] * len(about['outputs']))}]"
        body = " ..." if parts else "\n" + docstring(function)
        parts.append(f"@overload\ndef {name}(array: {given}, /, {listed}) -> {result}:{body}")
    return "\n".join(parts)


def stubs(filters: list[dict[str, Any]]) -> str:
    """Returns the file's text, for the filters that `clfilter-run --list --json` describes."""
    names = [python_name(about["name"]) for about in filters]
    text = "\n".join([HEAD, f"__all__ = {names}\n", *map(overloads, filters)])
    formatter = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(STUBS)]
    return subprocess.check_output(formatter, input=text, text=True, cwd=ROOT)


def main() -> None:
    listing = subprocess.check_output([ROOT / "build/tools/clfilter-run", "--list", "--json"])
    STUBS.write_text(stubs(json.loads(listing)))


if __name__ == "__main__":
    main()
