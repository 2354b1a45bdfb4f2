"""What is known about an image besides its samples, and its way to and from the C library."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from ctypes import addressof, byref, c_double, c_size_t, c_void_p, string_at
from typing import Any, NamedTuple

import numpy as np

from . import _ffi
from ._errors import UsageError
from ._ffi import c
from ._handle import call, encoded

AXES_ENTRY = "axes"
# This entry lists phrases for what is already lost, which a writer adds to its own losses.
LEFT_BEHIND = "left_behind"

# These entries of types.h, io.h and colour.h have a Python value. Any other is shown as bytes.
TEXT_ENTRIES = {"alpha", "bayer_pattern", "main_layer", "spacing_unit"}
NUMBER_ENTRIES: dict[str, tuple[int, ...]] = {
    "black_level": (3,),
    "camera_matrix": (3, 3),
    "frame_interval": (),
    "source_transform": (3, 4),
    "white_balance": (3,),
    "white_level": (),
    "world_transform": (3, 4),
}


class Header(NamedTuple):
    """An image's geometry along x, y and z, and its metadata entries, sorted by name.

    It is a plain, hashable value, because it is part of a job.
    """

    spacing: tuple[float, ...] = (0.0, 0.0, 0.0)
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)
    entries: tuple[tuple[str, bytes], ...] = ()

    def get(self, name: str) -> bytes | None:
        return dict(self.entries).get(name)

    def changed(self, **entries: bytes | None) -> "Header":
        """Returns a header with these entries set, or removed where the value is None."""
        merged = {**dict(self.entries), **entries}
        kept = [(name, value) for name, value in merged.items() if value is not None]
        return self._replace(entries=tuple(sorted(kept)))


def header_of(image: _ffi.Image) -> Header:
    """Copies the header out of a clf_image."""
    names = (c.clf_metadata_name(image.metadata, index) for index in itertools.count())
    entries, size = [], c_size_t()
    for name in itertools.takewhile(lambda name: name is not None, names):
        value = c.clf_metadata_get(image.metadata, name, byref(size))
        entries.append((name.decode(errors="surrogateescape"), string_at(value, size.value)))
    return Header(tuple(image.spacing), tuple(image.origin), tuple(sorted(entries)))


class Shape(_ffi.Image):
    """A clf_image that has no samples, and frees its metadata when it is collected."""

    def __del__(self, free: Callable[[Any], None] = c.clf_image_free, place: Any = byref) -> None:
        # The defaults keep both functions in reach while the interpreter shuts down.
        free(place(self))


def shape_with(header: Header, kind: int, extents: Sequence[int], rank: int) -> Shape:
    """Describes an image to the library. The extents are those of z, y, x and the channels."""
    depth, height, width, channels = extents
    shape = Shape(None, kind, width, height, depth, channels, rank=rank)
    shape.spacing, shape.origin = header.spacing, header.origin
    metadata = byref(shape, Shape.metadata.offset)
    for name, value in header.entries:
        call(c.clf_metadata_set, metadata, encoded(name), value, len(value))
    return shape


def set_spacing(shapes: Sequence[Shape], spacing: Sequence[float], unit: str | None = None) -> None:
    """Replaces the first image's spacing, and that of the others if they had the same."""
    pointers = (c_void_p * len(shapes))(*map(addressof, shapes))
    steps, name = (c_double * 3)(*spacing), None if unit is None else encoded(unit)
    call(c.clf_image_set_spacing, pointers, len(shapes), steps, name)


def python_value(name: str, stored: bytes) -> Any:
    """Returns an entry as text, names or numbers, or else as the bytes that it is."""
    if name in TEXT_ENTRIES:
        return stored.partition(b"\0")[0].decode(errors="surrogateescape")
    if name == "channel_names":
        return tuple(stored.decode(errors="surrogateescape").split("\0")[:-1])
    shape = NUMBER_ENTRIES.get(name)
    if shape is None or len(stored) != 8 * np.prod(shape):
        return stored
    numbers = np.frombuffer(stored, np.float64).reshape(shape)
    return numbers if shape else float(numbers)


def stored_value(name: str, value: Any, channels: int) -> bytes | None:
    """Undoes `python_value`, and checks that the value has the entry's form."""
    if value is None:
        return None
    if name in TEXT_ENTRIES:
        if not isinstance(value, str):
            raise UsageError(f"the metadata entry {name} takes text, not {value!r}")
        return encoded(value) + b"\0"
    if name == "channel_names":
        is_list = isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)
        if not is_list or len(value) != channels:
            raise UsageError(f"channel_names takes a list of {channels} names, not {value!r}")
        return b"".join(encoded(each) + b"\0" for each in value)
    if name in NUMBER_ENTRIES:
        numbers, shape = np.asarray(value), NUMBER_ENTRIES[name]
        if numbers.dtype.kind not in "uif" or numbers.shape != shape:
            form = f"numbers of the shape {shape}" if shape else "a number"
            raise UsageError(f"the metadata entry {name} takes {form}, not {value!r}")
        if not np.isfinite(numbers).all() or (name == "frame_interval" and numbers <= 0):
            raise UsageError(f"the metadata entry {name} cannot be {value!r}")
        return numbers.astype(np.float64).tobytes()
    if not isinstance(value, bytes):
        known = ", ".join(sorted([*TEXT_ENTRIES, *NUMBER_ENTRIES, "channel_names"]))
        raise UsageError(f"the metadata entry {name} takes bytes; those that do not are {known}")
    return value


def edited(
    header: Header, channels: int, spacing: Sequence[float], metadata: Mapping[str, Any]
) -> Header:
    """Returns the header with a caller's spacing and entries in place of its own."""
    if np.ndim(spacing) != 1 or len(spacing) > 3 or not all(0 <= step < np.inf for step in spacing):
        raise UsageError("spacing takes up to three numbers, for x, y and z, with 0 for none")
    entries = {name: stored_value(name, value, channels) for name, value in metadata.items()}
    # A new unit converts the lengths that stay, so the library sets it with the spacing.
    unit = metadata.get("spacing_unit")
    if unit is not None:
        del entries["spacing_unit"]
    if len(spacing) or unit is not None:
        shape = shape_with(header, 1, (1, 1, 1, 1), 3)
        set_spacing([shape], spacing, unit)
        header = header_of(shape)
    return header.changed(**entries)
