"""Runs a stencil that is given as a string."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._apply import GivenAxes, Spacing, run_work
from ._errors import Error, UsageError
from ._filters import as_value
from ._job import Call
from ._watch import Report

WHOLE_FUNCTION = re.compile(r"\bfloat\s+stencil\s*\(\s*(const\s+)?stencil_params\b")
HEADER = """\
// clfilter stencil: Runs code from Python
// param radius int_axes min=0 max=1000: how far the code reads
"""


def declaration(name: str, value: Any) -> str:
    """Returns the header's line for a further parameter. The value itself is never in the text."""
    if not (name.isascii() and name.isidentifier()):
        raise UsageError(f"{name!r} cannot be the name of a stencil's parameter")
    numbers = np.asarray(list(value.values()) if isinstance(value, Mapping) else value)
    kind = {"b": "bool", "i": "int", "u": "int", "f": "float"}.get(numbers.dtype.kind)
    if kind is None or numbers.ndim > (0 if kind == "bool" else 1):
        raise UsageError(f"{name} must be a number, or one for each axis, not {value!r}")
    return f"// param {name} {kind}{'_axes' * numbers.ndim}: a value from Python\n"


def source_for(code: str, parameters: Mapping[str, Any]) -> str:
    """Returns a stencil file. The compiler's messages count the lines of the caller's code."""
    header = HEADER + "".join(declaration(*parameter) for parameter in parameters.items())
    marked = f'#line 1 "code"\n{code}\n'
    if WHOLE_FUNCTION.search(code):
        return f"{header}\n{marked}"
    if not re.search(r"\breturn\b", code):
        raise UsageError("a stencil's code must return the sample, as in 'return at(0, 0, 0);'")
    return f"{header}\nfloat stencil(stencil_params p)\n{{\n{marked}}}\n"


def stencil(
    array: Any,
    code: str,
    /,
    *,
    radius: int | Sequence[int] | Mapping[str, int],
    border: str = "mirror",
    value: float = 0,
    type: str | None = None,
    axes: GivenAxes = None,
    spacing: Spacing = (),
    out: Any = None,
    progress: bool | Report | None = None,
    **parameters: Any,
) -> Any:
    """Computes each sample from its neighbours, with a function in OpenCL C.

        clfilter.stencil(image, "return at(1, 0, 0) - at(-1, 0, 0);", radius=(1, 0, 0))

    code: the body of `float stencil(stencil_params p)`, or that whole function after any helpers.
        `at(x, y, z)` is the sample at that offset, as a float.
    radius: how far the code reads, along x, y and z. Reading further is an error. On device
        arrays only the first call waits to find that out, and later ones give NaN for such samples.
    border, value: what lies beyond the image's edges, as for the other filters.
    type: the result's type, such as "f32". The default is the input's, which rounds and saturates.
    parameters: numbers that the code reads as `p.name`. A new float compiles nothing. Integers and
        truth values are compiled in, so that loops over them unroll.

    The other keywords are as for `clfilter.apply`.
    """
    if not isinstance(code, str):
        raise TypeError(f"the code must be a str, not {code.__class__.__name__}")
    source = source_for(code, parameters)
    name = "stencil_" + hashlib.sha256(source.encode(errors="replace")).hexdigest()[:16]
    given = {"radius": radius, "border": border, "value": value, "type": type, **parameters}
    arguments = tuple(
        (word, as_value(word, each, True)) for word, each in given.items() if each is not None
    )
    work = Call(name, arguments, 0, source)
    try:
        return run_work(work, {"in": array}, axes, spacing, out, progress)
    except Error as failure:
        # The hash in the filter's name would mean nothing to the caller.
        failure.args = (re.sub(f"({name}: )?{name}", "stencil", str(failure)),)
        raise
