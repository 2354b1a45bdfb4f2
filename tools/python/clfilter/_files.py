"""`read` and `write`, which give Python the formats of clfilter-run, with their metadata."""

import itertools
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from ctypes import byref, c_void_p
from typing import Any

import numpy as np

from ._arrays import (
    DTYPES,
    USUAL_AXES,
    Array,
    as_samples,
    frame_of,
    from_five_axes,
    rank_of,
    result_axes,
    sample_type,
    to_five_axes,
    warn_of_many_channels,
)
from ._errors import ImageError, UsageError, warn
from ._ffi import MessageCallback, c
from ._files_ffi import BEST_QUALITY, FILE_KEEPS_INT32, FileOptions, Layer, io
from ._handle import call, decoded, encoded, entries
from ._header import AXES_ENTRY, Shape, header_of, shape_with
from ._image import Image, layout_for, layout_of_result, with_layout
from ._kinds import as_input, is_lazy
from ._plan import box_of

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
# An array in memory is packed and written in slabs of about this size.
SLAB_BYTES = 1 << 26
COMPRESSIBLE = (".tif", ".tiff", ".btf", ".exr")


def optional_text(name: str, value: str | None) -> bytes | None:
    if value is not None and not isinstance(value, str):
        raise UsageError(f"{name} takes text, not {value!r}")
    return None if value is None else encoded(value)


def c_path(path: Path) -> bytes:
    return encoded(os.fsdecode(path))


def listener(heard: list[str]) -> Any:
    """Returns a callback that collects warnings, since it could not raise one that is an error."""
    return MessageCallback(lambda _, message: heard.append(decoded(message)))


def read(
    path: Path,
    /,
    *,
    select: str | int | None = None,
    axes: str | None = None,
    raw: str | None = None,
) -> Image:
    """Reads a file, or a folder of slices, with its metadata. The content tells the format.

    An NPY file keeps its order of axes. Otherwise the order is "tzyxc", without the axes that the
    file lacks, and the result's `axes` tells. Any thread may call this function.

    select: one image of a file that has several, by its number or name.
    axes: what the dimensions of an NPY file, the pages of a TIFF or the files of a folder stand
        for, as in "czyx" or "tcyx,c=2".
    raw: the layout of a file of bare samples, as in "512x512x300,u16,be,offset=512".
    """
    heard: list[str] = []
    options = FileOptions(
        axes=optional_text("axes", axes),
        raw=optional_text("raw", raw),
        select=None if select is None else encoded(str(select)),
        warn=listener(heard),
        flags=FILE_KEEPS_INT32,
    )
    reader = c_void_p()
    try:
        call(io().clf_reader_create, c_path(path), byref(options), byref(reader))
        info = io().clf_reader_info(reader).contents
        shape = info.shape.contents
        extents = info.frames, shape.depth, shape.height, shape.width, shape.channels
        samples = np.empty(extents, DTYPES[shape.type])
        for frame in range(info.frames):
            call(io().clf_reader_read, reader, frame, byref(frame_of(samples, frame)))
        header, is_npy = header_of(shape), info.format == b"NPY"
        stated = decoded(header.get(AXES_ENTRY)).lower() or USUAL_AXES[shape.rank]
    finally:
        io().clf_reader_destroy(byref(reader))
    for message in heard:
        warn(message)
    shown = result_axes(stated, extents)
    samples = from_five_axes(samples, shown)
    # Such a file does not name its axes, and filters will trust those of the Image.
    if is_npy and axes is None:
        warn_of_many_channels(samples.shape)
    return with_layout(samples, layout_of_result(samples.shape, shown, header))


def write(
    path: Path,
    array: Any,
    /,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | Mapping[str, float] = (),
    like: Image | None = None,
    metadata: Mapping[str, Any] | None = None,
    compress: str | None = None,
    quality: int | None = None,
) -> None:
    """Writes any array that filters take, in the format that the path's extension names.

    One warning names the metadata that the format cannot carry. An old file is replaced only once
    the new one is complete. A Dask array is computed and written slab by slab. Any thread may call
    this function.

    axes, spacing, like, metadata: as for `clfilter.Image`.
    compress: a method for TIFF or EXR, such as "deflate" or "zstd".
    quality: for JPEG, from 1 to 100. The default is 90.
    """
    name = os.fsdecode(path)
    if quality is not None and not 1 <= operator.index(quality) <= BEST_QUALITY:
        raise UsageError(f"the quality is from 1 to {BEST_QUALITY}, not {quality}")
    options = FileOptions(compress=optional_text("compress", compress), quality=quality or 0)
    # An xarray's own conversion would compute all of its Dask array at once.
    samples = as_input(array.data if hasattr(array, "dims") and is_lazy(array.data) else array)
    layout = layout_for(array, samples.shape, axes, spacing, like, metadata)
    assert layout.axes
    samples = to_five_axes(samples, layout.axes)
    header = layout.header.changed(**{AXES_ENTRY: layout.axes.encode()})
    shape = shape_with(header, sample_type(samples.dtype), samples.shape[1:], rank_of(layout.axes))

    with ExitStack() as cleanup:
        writer = c_void_p()
        cleanup.callback(io().clf_writer_destroy, byref(writer))
        channels, told = open_writer(writer, name, options, shape, samples.shape[0])
        if compress is not None and not name.lower().endswith(COMPRESSIBLE):
            told.append(f"compress does not apply to {name}; it is for TIFF and EXR files")
        # Warnings come first, so that one that is turned into an error leaves the old file.
        for message in told:
            warn(message)
        for spans, slab in slabs_of(samples[..., channels]):
            call(io().clf_writer_write_box, writer, byref(box_of(spans)), slab.ctypes.data)
        call(io().clf_writer_commit, writer)


def channel_choices(shape: Shape) -> list[range]:
    """Returns the channels to try in turn: all, and then a layered image's picture, if it can be
    with its alpha.
    """
    choices = [range(shape.channels)]
    if c.clf_metadata_get(shape.metadata, b"channel_names", None):
        layer = Layer()
        c.clf_image_layer(byref(shape), None, None, byref(layer))
        end = layer.first + layer.count
        choices += [range(layer.first, end + layer.has_alpha), range(layer.first, end)]
    return choices


def open_writer(
    writer: c_void_p, name: str, options: FileOptions, shape: Shape, frames: int
) -> tuple[slice, list[str]]:
    """Creates the writer, and returns the channels that it takes and the warnings for the user."""
    choices, told = channel_choices(shape), list[str]()
    options.warn = listener(told)
    for tries, channels in enumerate(choices, 1):
        shape.channels = len(channels)
        told.clear()
        try:
            arguments = encoded(name), byref(options), byref(shape), frames, byref(writer)
            call(io().clf_writer_create, *arguments)
            break
        except ImageError:
            if tries == len(choices):
                raise
    lost = list(map(decoded, entries(io().clf_writer_dropped, writer)))
    if channels != choices[0]:
        reason = f"it cannot hold all {len(choices[0])} channels"
        lost.insert(0, f"the channels beyond the picture's {len(channels)} ({reason})")
    if lost:
        told.append(f"{name} leaves out {', '.join(lost)}")
    return slice(channels.start, channels.stop), told


def slabs_of(samples: Any) -> Iterator[tuple[list[range], Array]]:
    """Yields a five-axis array in the order of a file: boxes along z, y and x, and their samples.

    A slab has whole slices, or whole rows if there is only one slice.
    """
    frames, *extents, _ = samples.shape
    along = 0 if extents[0] > 1 else 1
    length = extents[along]
    if is_lazy(samples):
        # A chunk of several frames is computed once, and so its frames are held whole.
        groups = [
            (count, samples.chunks[along + 1] if count == 1 else [length])
            for count in samples.chunks[0]
        ]
    else:
        size = max(SLAB_BYTES * length * frames // samples.nbytes, 1)
        groups = [(1, [min(size, length - start) for start in range(0, length, size)])] * frames
        samples = samples if isinstance(samples, np.ndarray) else samples.get()
    first, spans = 0, list(map(range, extents))
    for count, sizes in groups:
        for start, stop in itertools.pairwise([0, *itertools.accumulate(sizes)] if count else []):
            spans[along] = range(start, stop)
            box = (slice(span.start, span.stop) for span in spans)
            part = as_samples(np.asarray(samples[(slice(first, first + count), *box)]))
            for frame in part if stop > start else []:
                yield spans, np.require(frame, requirements=["C", "A"])
        first += count
