"""What is to be done, as plain values: they key the plans, and travel to Dask's workers."""

from typing import NamedTuple


class Settings(NamedTuple):
    device: str | None = None
    plugin_path: str | None = None
    memory: int = 0


class Numbers(NamedTuple):
    values: tuple[float, ...]
    shape: tuple[int, ...]


class Call(NamedTuple):
    """One output of one filter. The job's further inputs go to the ports of their names."""

    filter: str
    arguments: tuple[tuple[str, str | Numbers], ...]
    output: int


class Format(NamedTuple):
    """Of one frame."""

    type: int
    shape: tuple[int, ...]  # z, y, x, channels
    rank: int


class Job(NamedTuple):
    settings: Settings
    work: str | Call
    names: tuple[str, ...]
    formats: tuple[Format, ...]
    spacing: tuple[float, ...]
