"""A description of the work to do, without any samples.

These are plain, hashable values, because they are the keys of the plan cache, and are pickled for
Dask's workers.
"""

from typing import NamedTuple

from ._header import Header


class Settings(NamedTuple):
    """What `clfilter.configure` has set."""

    device: str | None = None
    plugin_path: str | None = None
    memory: int = 0


class Numbers(NamedTuple):
    """The value of a numeric parameter: a flattened array, and its shape in NumPy order."""

    values: tuple[float, ...]
    shape: tuple[int, ...]


class Call(NamedTuple):
    """A call of one filter, for one of its outputs. The job's further inputs go to the ports that
    have their names.
    """

    filter: str
    arguments: tuple[tuple[str, str | Numbers], ...]
    output: int
    source: str = ""  # This is the text of a stencil file, if the filter is not an installed one.


class Format(NamedTuple):
    """The sample type and shape of one frame of an input."""

    type: int  # a clf_type
    shape: tuple[int, ...]  # z, y, x, channels
    rank: int


class FileVersion(NamedTuple):
    """Values that change whenever a file does."""

    path: str  # absolute
    size: int
    changed: int  # in nanoseconds


class Job(NamedTuple):
    """Everything that a plan depends on."""

    settings: Settings
    work: str | Call  # pipeline text, or one filter
    names: tuple[str, ...]  # of the inputs, starting with "in"
    formats: tuple[Format, ...]
    spacing: tuple[float, ...]
    axes: str  # of the first input
    models: tuple[FileVersion, ...] = ()  # so that a model that is exported again gets a new plan
    headers: tuple[Header, ...] = ()  # of each input, in place of `spacing`, if any has metadata
