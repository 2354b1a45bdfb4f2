"""Owns an object of the C library, and turns the outcome of its calls into Python's terms."""

import os
import warnings
import weakref
from collections.abc import Callable
from ctypes import byref, c_void_p
from typing import Any

from ._errors import BY_STATUS, Error, UsageError
from ._library import Failure

# The library's warnings wait here until its call has returned, since a callback cannot raise.
unheard: list[str] = []


def encoded(text: str) -> bytes:
    if "\0" in text:
        raise UsageError(f"{text!r} holds a zero byte")
    return text.encode(errors="surrogateescape")


def decoded(text: bytes | None) -> str:
    return (text or b"").decode(errors="replace")


def pointed_at(source: bytes, offset: int, length: int) -> str:
    before = decoded(source[:offset]).rpartition("\n")[2]
    rest = decoded(source[offset:]).partition("\n")[0]
    marks = "^" * min(len(decoded(source[offset : offset + length])), max(len(rest), 1))
    return f"\n  {before}{rest}\n  {' ' * len(before)}{marks}"


def call(function: Callable[..., int], *arguments: Any, source: bytes = b"") -> None:
    """`source` is the pipeline text that a failure may point into."""
    failure = Failure()
    status = function(*arguments, byref(failure))
    while unheard:
        warnings.warn(unheard.pop(0), stacklevel=2)
    if status:
        message = decoded(failure.message)
        if source and failure.text_length:
            message += pointed_at(source, failure.text_offset, failure.text_length)
        raise BY_STATUS.get(status, Error)(message)


def release(destroy: Callable[[Any], None], pointer: c_void_p, owner: int, parent: object) -> None:
    """A forked child lacks the driver's threads, and would wait for them."""
    if os.getpid() == owner:
        destroy(byref(pointer))


class Handle:
    """Its `parent` stays alive until it is destroyed."""

    def __init__(
        self,
        create: Callable[..., int],
        destroy: Callable[[Any], None],
        *arguments: Any,
        parent: object = None,
    ) -> None:
        self.pointer = c_void_p()
        # Not at exit, when other threads may still be at work.
        weakref.finalize(self, release, destroy, self.pointer, os.getpid(), parent).atexit = False
        call(create, *arguments, byref(self.pointer))

    def call(self, function: Callable[..., int], *arguments: Any, source: bytes = b"") -> None:
        call(function, self.pointer, *arguments, source=source)
