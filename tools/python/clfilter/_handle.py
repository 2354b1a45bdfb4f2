"""Calls the C library, turns its failures into exceptions, and destroys its objects in time."""

import itertools
import os
import re
import weakref
from collections.abc import Callable, Iterator
from ctypes import byref, c_void_p
from typing import Any

from ._errors import BY_STATUS, Error, UsageError, warn
from ._ffi import ErrorInfo

# The library's warnings wait here until its call has returned, because a warning may be turned
# into an exception, which a callback cannot raise.
pending_warnings: list[str] = []


def encoded(text: str) -> bytes:
    """Returns text as a C string. A zero byte is refused, because it would cut the text short."""
    if "\0" in text:
        raise UsageError(f"{text!r} holds a zero byte")
    return text.encode(errors="surrogateescape")


def decoded(text: bytes | None) -> str:
    """Returns a C string as text, and NULL as an empty string."""
    return (text or b"").decode(errors="replace")


def entries(entry_at: Callable[..., Any], owner: Any) -> Iterator[Any]:
    """Yields the pointers that a C function such as clf_filter_at gives, up to the first NULL."""
    pointers = (entry_at(owner, index) for index in itertools.count())
    return itertools.takewhile(bool, pointers)


def marked_line(source: bytes, offset: int, length: int) -> str:
    """Returns the line of pipeline text that holds a mistake, and a line of marks under it."""
    before = decoded(source[:offset]).rpartition("\n")[2]
    rest = decoded(source[offset:]).partition("\n")[0]
    marks = "^" * min(len(decoded(source[offset : offset + length])), max(len(rest), 1))
    return f"\n  {before}{rest}\n  {' ' * len(before)}{marks}"


def for_python(message: str) -> str:
    """Adapts the library's advice, which is for the command line, to Python."""
    message = message.replace("add --ignore-space", "give it as np.asarray(image)")
    message = message.replace(". End the pipeline with ", ". Filter it first with ")
    # The options are explained and not replaced, because a caller's text may look like one.
    options = dict.fromkeys(re.findall(r" --(axes|raw|select|spacing|info)\b", message))
    hints = [
        "--info is an option of clfilter-run" if name == "info" else f"--{name} is {name}="
        for name in options
    ]
    return f"{message} (in Python, {', and '.join(hints)})" if hints else message


def call(function: Callable[..., int], *arguments: Any, source: bytes = b"") -> None:
    """Calls a C function whose last parameter is a clf_error, and raises if it fails.

    `source` is the pipeline text that a failure may point into.
    """
    failure = ErrorInfo()
    status = function(*arguments, byref(failure))
    while pending_warnings:
        warn(for_python(pending_warnings.pop(0)))
    if status:
        message = for_python(decoded(failure.message))
        if source and failure.text_length:
            message += marked_line(source, failure.text_offset, failure.text_length)
        raise BY_STATUS.get(status, Error)(message)


def release(destroy: Callable[[Any], None], pointer: c_void_p, owner: int, parent: object) -> None:
    """Destroys an object, unless this is a forked child of the process `owner`.

    A child lacks the driver's threads, and would wait for them for ever. `parent` is passed only to
    keep it alive until now.
    """
    if os.getpid() == owner:
        destroy(byref(pointer))


class Handle:
    """Owns an object of the C library, and destroys it when the handle is collected.

    `create` gets the `arguments`, and then the place for the new object. `parent`, such as the
    context of a plan, stays alive until the object is destroyed.
    """

    def __init__(
        self,
        create: Callable[..., int],
        destroy: Callable[[Any], None],
        *arguments: Any,
        parent: object = None,
    ) -> None:
        self.pointer = c_void_p()
        # Nothing is destroyed at exit, when other threads may still be using it.
        weakref.finalize(self, release, destroy, self.pointer, os.getpid(), parent).atexit = False
        call(create, *arguments, byref(self.pointer))

    def call(self, function: Callable[..., int], *arguments: Any, source: bytes = b"") -> None:
        """Calls a C function with this object as its first argument, and raises if it fails."""
        call(function, self.pointer, *arguments, source=source)
