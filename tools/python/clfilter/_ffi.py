"""Loads libclfilter, and declares what this package uses of clfilter.h and plugin.h.

The classes mirror the C structs field by field, and a test compares their layout with the headers.
`c` is the loaded library.
"""

from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_ssize_t,
    c_uint,
    c_uint8,
    c_uint64,
    c_void_p,
    sizeof,
)
from typing import Any

from ._library import load

FILTER_INTERNAL = 1  # CLF_FILTER_INTERNAL
FILTER_MAY_LACK_OUTPUTS = 4  # CLF_FILTER_MAY_LACK_OUTPUTS
HANDLE_OPAQUE_FD = 1  # CLF_HANDLE_OPAQUE_FD
PLAN_KEEPS_INT32 = 2  # CLF_PLAN_KEEPS_INT32
PLAN_GIVES_PARTS = 4  # CLF_PLAN_GIVES_PARTS

Axes = c_int64 * 3
MessageCallback = CFUNCTYPE(None, c_void_p, c_char_p)
ProgressCallback = CFUNCTYPE(None, c_void_p, c_double)
CancelCallback = CFUNCTYPE(c_bool, c_void_p)


def fields(*groups: tuple[str, Any]) -> list[tuple[str, Any]]:
    """Makes the `_fields_` of a struct from groups of names that share a type."""
    return [(name, kind) for names, kind in groups for name in names.split()]


class Sized(Structure):
    """A struct that starts with its own size, so that a later library knows which fields it has."""

    def __init__(self, *values: Any, **named: Any) -> None:
        super().__init__(sizeof(self), *values, **named)


class ErrorInfo(Structure):
    _fields_ = fields(
        ("status", c_int), ("text_offset text_length", c_size_t), ("message", c_char * 4096)
    )


class Box(Structure):
    _fields_ = fields(("origin extent", Axes))


class Arg(Structure):
    _fields_ = fields(
        ("name text", c_char_p),
        ("numbers", POINTER(c_double)),
        ("count columns rows", c_size_t),
        ("image", c_int),
    )


class Image(Sized):
    _fields_ = fields(
        ("size", c_size_t),
        ("data", c_void_p),
        ("type", c_int),
        ("width height depth channels channel_stride x_stride y_stride z_stride", c_int64),
        ("rank", c_int),
        ("spacing origin", c_double * 3),
        ("metadata buffer", c_void_p),
        ("buffer_offset", c_size_t),
        ("region region_user", c_void_p),
    )


class ContextOptions(Sized):
    _fields_ = fields(
        ("size", c_size_t),
        ("device plugin_path cache_folder", c_char_p),
        ("warn note", MessageCallback),
        ("user", c_void_p),
        ("tuning_file", c_char_p),
        ("worker", c_int),
        ("self_check", c_char_p),
    )


class PlanOptions(Sized):
    _fields_ = fields(
        ("size", c_size_t),
        ("memory", c_uint64),
        ("tile", c_int64),
        ("tuning", c_char_p),
        ("reference poison", c_bool),
        ("host_memory", c_uint64),
        ("launch_seconds", c_double),
        ("unfused untuned", c_bool),
        ("frames_in_flight phase", c_int),
        ("flags", c_uint64),
    )


class RunOptions(Sized):
    _fields_ = fields(
        ("size", c_size_t),
        ("progress", ProgressCallback),
        ("cancelled", CancelCallback),
        ("profile user", c_void_p),
        ("numbers", POINTER(Arg)),
        ("number_count", c_size_t),
    )


# The library allocates the structs below, so each is declared only as far as this package reads it.
class DeviceInfo(Structure):
    _fields_ = fields(
        ("size", c_size_t),
        ("index", c_int),
        ("name platform driver kind", c_char_p),
        ("compute_units", c_int),
        ("memory largest_allocation", c_uint64),
        ("shares_host_memory", c_bool),
        ("imports", c_uint64),
        ("uuid", c_uint8 * 16),
    )


class PlanStats(Structure):
    _fields_ = fields(
        ("size", c_size_t),
        ("memory tiles phases launches uploads downloads allocations builds", c_uint64),
        ("longest_launch", c_double),
        ("broadcasts", c_bool),
    )


class Filter(Structure):
    _fields_ = fields(
        ("name summary notes", c_char_p),
        ("params inputs outputs configure record variants pointwise", c_void_p),
        ("tunables reference examples report", c_void_p),
        ("mixes_channels", c_bool),
        ("flags", c_uint64),
    )

    def has_flag(self, flag: int) -> bool:
        """Returns whether the filter has a flag of clf_filter_flag.

        The library of release 1.0 has no `flags`. In their place it holds two ints of its own: the
        filter's numbers of parameters and of inputs. A filter has at least one input, which sets a
        bit in the upper half, where no flag lies.
        """
        has_flags = self.flags < 1 << 32
        return has_flags and bool(self.flags & flag)


class Param(Structure):
    _fields_ = fields(
        ("name", c_char_p),
        ("type", c_int),
        ("help fallback", c_char_p),
        ("optional", c_bool),
        ("min max", c_double),
        ("choices", c_char_p),
    )


class Port(Structure):
    _fields_ = fields(("name help", c_char_p), ("optional", c_bool), ("types", c_uint))


class Example(Structure):
    _fields_ = fields(("args", c_char_p))


def declare(library: CDLL) -> None:
    """Tells ctypes the prototypes. Each lists the type of the result, and then of each argument."""
    status, pointer, size, text = c_int, c_void_p, c_size_t, c_char_p
    prototypes: dict[str, list[Any]] = {
        "version": [text],
        "context_create": [status, *[pointer] * 3],
        "context_destroy": [None, pointer],
        "context_device": [status, *[pointer] * 3],
        "context_finish": [status, pointer, pointer],
        "device_at": [POINTER(DeviceInfo), pointer, size],
        "register_text": [status, pointer, text, text, pointer],
        "pinned_allocate": [status, *[pointer] * 4],
        "pinned_free": [None, pointer, pointer],
        "buffer_create": [status, pointer, size, pointer, pointer],
        "buffer_import": [status, pointer, c_int, c_ssize_t, size, pointer, pointer],
        "buffer_acquire": [status, pointer, pointer],
        "buffer_release": [status, pointer, pointer],
        "buffer_copy": [status, *[pointer] * 3],
        "buffer_data": [pointer, pointer],
        "buffer_memory": [pointer, pointer],
        "buffer_destroy": [None, pointer],
        "filter_find": [status, pointer, text, pointer, pointer],
        "filter_at": [POINTER(Filter), pointer, size],
        "filter_param": [POINTER(Param), pointer, size],
        "filter_input": [POINTER(Port), pointer, size],
        "filter_output": [POINTER(Port), pointer, size],
        "filter_example": [POINTER(Example), pointer, size],
        "metadata_set": [status, pointer, text, text, size, pointer],
        "metadata_get": [pointer, pointer, text, pointer],
        "metadata_name": [text, pointer, size],
        "metadata_destroy": [None, pointer],
        "image_free": [None, pointer],
        "image_layer": [c_bool, *[pointer] * 4],
        "image_set_spacing": [status, pointer, size, pointer, text, pointer],
        "graph_create": [status, *[pointer] * 3],
        "graph_destroy": [None, pointer],
        "graph_input": [status, pointer, text, pointer, pointer],
        "graph_add": [status, pointer, text, c_int, pointer, size, pointer, pointer],
        "graph_parse": [status, pointer, text, pointer, pointer],
        "graph_output": [status, pointer, c_int, pointer],
        "plan_create": [status, pointer, pointer, size, *[pointer] * 3],
        "plan_destroy": [None, pointer],
        "plan_output": [POINTER(Image), pointer, size],
        "plan_suits": [c_bool, pointer, pointer, size],
        "plan_output_for": [status, pointer, pointer, size, size, pointer, pointer],
        "plan_rounds_input": [c_bool, pointer, size],
        "plan_statistics": [POINTER(PlanStats), pointer],
        "plan_run": [status, pointer, pointer, size, pointer, size, pointer, pointer],
        "plan_enqueue": [status, pointer, pointer, size, pointer, size, c_uint, *[pointer] * 3],
        "plan_dependency": [status, pointer, size, pointer, size, pointer, pointer],
        "plan_alignment": [None, pointer, size, pointer],
        "plan_run_box": [status, *[pointer] * 3, size, *[pointer] * 3],
        "plan_reduction": [c_bool, *[pointer] * 3],
        "plan_merge": [None, *[pointer] * 3, size],
    }
    for name, (result, *arguments) in prototypes.items():
        function = getattr(library, f"clf_{name}")
        function.restype, function.argtypes = result, arguments


c = load("clfilter", declare)
