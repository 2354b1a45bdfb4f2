"""Works out the axes and the header of a slice or a transposition of an image.

Such a view is what `warp` and `channels` would make, so those filters are asked for its header.
"""

import operator
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from . import _context
from ._arrays import TYPES, rank_of, usual_axes
from ._header import AXES_ENTRY, LEFT_BEHIND, Header, python_value
from ._job import Format, Job
from ._preview import preview

SPACE = "xyz"
LOST = Header().changed(
    **{LEFT_BEHIND: b"the metadata that the array lost as it was rearranged (like= gives it)\0"}
)

# This is what an index takes along one axis. An int also removes the axis.
Taken = int | range | list[int]


class Layout:
    """The axes and the header of an array of one shape. The axes are None if they are unknown."""

    def __init__(
        self, shape: tuple[int, ...], axes: str | None, header: Header, lost_axes: str | None = None
    ) -> None:
        self.shape, self.axes, self.given = shape, axes, header
        # These are the axes that the array once had, if they were not the defaults.
        self.lost_axes = lost_axes

    @property
    def header(self) -> Header:
        return self.given

    def extent(self, axis: str) -> int:
        return self.shape[self.axes.index(axis)] if self.axes and axis in self.axes else 1

    def lost(self, shape: tuple[int, ...]) -> "Layout":
        """Returns the layout of an array that was made from this one in an unknown way."""
        is_usual = self.axes in (None, usual_axes(self.shape))
        header = Header() if self.given == Header() else LOST
        return Layout(shape, None, header, self.lost_axes if is_usual else self.axes)


class View(Layout):
    """The layout of a view. Its header takes a plan to find, so that waits until it is needed.

    `taken` has the positions along each of the whole's axes, and `sources` has the whole's axis
    along which each of the view's x, y and z runs.
    """

    def __init__(
        self, shape: tuple[int, ...], axes: str, whole: Layout, taken: dict[str, Any], sources: str
    ) -> None:
        super().__init__(shape, axes, whole.header)
        self.taken, self.sources = taken, sources
        self.whole = Layout(whole.shape, whole.axes, self.given)

    @cached_property
    def header(self) -> Header:
        header = self.given
        if stages := self.stages():
            header = header_after(self.whole, " ! ".join(stages))
        interval = header.get("frame_interval")
        if interval and "t" in self.taken:
            seconds = python_value("frame_interval", interval) * self.taken["t"].step
            has_frames = "t" in (self.axes or "")
            header = header.changed(
                frame_interval=np.float64(seconds).tobytes() if has_frames else None
            )
        return header

    def stages(self) -> list[str]:
        spans = [self.taken.get(axis, range(1)) for axis in SPACE]
        stages = []
        if self.sources != SPACE or spans != [range(self.whole.extent(axis)) for axis in SPACE]:
            rows = [
                [*(span.step * (source == axis) for source in self.sources), span.start]
                for axis, span in zip(SPACE, spans, strict=True)
            ]
            size = [len(spans[SPACE.index(source)]) for source in self.sources]
            matrix = "/".join(map(listed, rows))
            stages.append(f"warp matrix={matrix} size={listed(size)} method=nearest")
        channels = list(self.taken.get("c", [0]))
        if channels != list(range(self.whole.extent("c"))):
            stages.append(f"channels pick={listed(channels)}")
        return stages


def listed(numbers: Sequence[int]) -> str:
    return ",".join(map(str, numbers))


def header_after(layout: Layout, pipeline: str) -> Header:
    """Returns the header that a pipeline would give an image of this layout."""
    form = Format(TYPES[np.dtype("u1")], tuple(map(layout.extent, "zyxc")), rank_of(SPACE))
    job = Job(_context.settings, pipeline, ("in",), (form,), (), "zyxc", headers=(layout.header,))
    header, _ = preview(job, warns=True)
    header = header.changed(**{AXES_ENTRY: None})
    # Filters take any image of one channel for a mosaic, but a slice of a grey picture is none.
    return header if layout.header.get("bayer_pattern") else header.changed(bayer_pattern=None)


def taken_by(index: Any, extent: int) -> Taken | None:
    """Returns what a valid index takes along an axis, or None for a mask or a grid of indices."""
    if isinstance(index, slice):
        span = range(extent)[index]
        return span if len(span) > 1 else range(span.start, span.start + len(span))
    positions = np.asarray(index)
    if positions.dtype.kind not in "iu" or positions.ndim > 1:
        return None
    if positions.ndim == 0:
        return operator.index(index) % extent
    return [at % extent for at in positions.tolist()]


def split_index(key: Any, layout: Layout) -> dict[str, Taken] | None:
    """Returns what an index takes along each axis, or None if the result is no part of the image.

    A list may pick channels, unless an int beside it makes NumPy move their axis.
    """
    items = list(key) if isinstance(key, tuple) else [key]
    if not layout.axes or any(item is None for item in items):
        return None
    gap = next((at for at, item in enumerate(items) if item is Ellipsis), len(items))
    given = items[:gap] + items[gap + 1 :]
    given[gap:gap] = [slice(None)] * (len(layout.axes) - len(given))
    taken = {}
    for axis, index, extent in zip(layout.axes, given, layout.shape, strict=False):
        along = taken_by(index, extent)
        if along is None or (isinstance(along, list) and axis != "c"):
            return None
        taken[axis] = along
    kinds = set(map(type, taken.values()))
    return None if len(given) != len(taken) or {int, list} <= kinds else taken


def sliced(layout: Layout, key: Any, shape: tuple[int, ...]) -> Layout:
    """Returns the layout of `array[key]`, which has this shape."""
    taken = None if 0 in shape else split_index(key, layout)
    if taken is None:
        return layout.lost(shape)
    kept = [axis for axis, along in taken.items() if not isinstance(along, int)]
    spans = {
        axis: range(along, along + 1) if isinstance(along, int) else along
        for axis, along in taken.items()
    }
    # What a file says of each frame cannot be put in reverse, and nor can a bare step be scaled.
    step = getattr(spans.get("t"), "step", 1)
    has_stale_frames = step < 0 or (step > 1 and layout.header.get("nifti_has_step") is not None)
    if has_stale_frames or not set(kept) & set(SPACE):
        return layout.lost(shape)
    # As in a projection, the axes after one that is removed move up.
    sources = "".join(sorted(SPACE, key=lambda axis: axis not in kept))
    axes = "".join(SPACE[sources.index(axis)] if axis in SPACE else axis for axis in kept)
    return View(shape, axes, layout, spans, sources)


def transposed(layout: Layout, order: Sequence[int]) -> Layout:
    """Returns the layout of `array.transpose(order)`.

    Time and channels take their letters along. The axes of space keep the order of theirs, so that
    a picture that is turned in NumPy is also turned in a file.
    """
    shape = tuple(layout.shape[at] for at in order)
    if not layout.axes:
        return layout.lost(shape)
    moved = [layout.axes[at] for at in order]
    before, after = ([axis for axis in axes if axis in SPACE] for axes in (layout.axes, moved))
    renamed, source_of = (
        dict(zip(after, before, strict=True)),
        dict(zip(before, after, strict=True)),
    )
    axes = "".join(renamed.get(axis, axis) for axis in moved)
    spans = dict(zip(layout.axes, map(range, layout.shape), strict=True))
    return View(shape, axes, layout, spans, "".join(source_of.get(axis, axis) for axis in SPACE))


def borrowed(like: Layout, shape: tuple[int, ...], axes: str) -> Header:
    """Returns the header of `like` for another array on its grid, such as a mask of it."""
    own = Layout(shape, axes, Header())
    channels = own.extent("c")
    if channels == like.extent("c"):
        return like.header
    header = header_after(like, f"channels pick={listed([0] * channels)}")
    new_channels = np.full(channels, -1, np.int64).tobytes()
    return header.changed(source_channels=new_channels, channel_names=None, alpha=None)
