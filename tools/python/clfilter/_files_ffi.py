"""Loads libclfilter-io when it is first needed, and declares what this package uses of io.h."""

from ctypes import (
    CDLL,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_int,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from functools import cache
from typing import Any

from ._ffi import Image, MessageCallback, Sized, fields
from ._library import load

FILE_KEEPS_INT32 = 1  # CLF_FILE_KEEPS_INT32
BEST_QUALITY = 100  # CLF_BEST_QUALITY


class FileOptions(Sized):
    _fields_ = fields(
        ("size", c_size_t),
        ("axes", c_char_p),
        ("warn", MessageCallback),
        ("user", c_void_p),
        ("raw", c_char_p),
        ("quality", c_int),
        ("select compress", c_char_p),
        ("flags", c_uint64),
    )


class FileInfo(Structure):
    _fields_ = fields(
        ("size", c_size_t), ("format", c_char_p), ("frames", c_int64), ("shape", POINTER(Image))
    )


class Layer(Structure):
    _fields_ = fields(("first count", c_int64), ("has_alpha", c_bool), ("name", c_char * 512))


def declare(library: CDLL) -> None:
    """Tells ctypes the prototypes. Each lists the type of the result, and then of each argument."""
    status, pointer, text = c_int, c_void_p, c_char_p
    prototypes: dict[str, list[Any]] = {
        "reader_create": [status, text, *[pointer] * 3],
        "reader_info": [POINTER(FileInfo), pointer],
        "reader_read": [status, pointer, c_int64, pointer, pointer],
        "reader_destroy": [None, pointer],
        "writer_create": [status, text, pointer, pointer, c_int64, pointer, pointer],
        "writer_dropped": [text, pointer, c_size_t],
        "writer_write_box": [status, *[pointer] * 4],
        "writer_commit": [status, pointer, pointer],
        "writer_destroy": [None, pointer],
    }
    for name, (result, *arguments) in prototypes.items():
        function = getattr(library, f"clf_{name}")
        function.restype, function.argtypes = result, arguments


@cache
def io() -> CDLL:
    return load("clfilter-io", declare)
