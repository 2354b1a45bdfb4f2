"""OpenCL image and volume filters for NumPy and Dask arrays.

    clean = clfilter.apply(volume, "gaussian sigma=2 ! median radius=1")
    soft = clfilter.gaussian(volume, sigma=(2, 2, 0))

Each installed filter is a function; `dir(clfilter)` lists them. Per-axis values go in the order
x, y, z, which is the reverse of a NumPy shape.
"""

from collections.abc import Callable
from typing import Any

from . import _context, _filters
from ._apply import apply
from ._context import configure
from ._errors import (
    DeviceError,
    Error,
    FileError,
    ImageError,
    OutOfMemoryError,
    PluginError,
    UsageError,
)
from ._ffi import c

__all__ = [
    "DeviceError",
    "Error",
    "FileError",
    "ImageError",
    "OutOfMemoryError",
    "PluginError",
    "UsageError",
    "apply",
    "configure",
    "device",
]
__version__: str = c.clf_version().decode()


def device() -> tuple[int, str]:
    """Returns the index and the name of the device that this process works on.

    It starts OpenCL if no call has yet, and raises DeviceError if there is no such device. Any
    thread may call it.
    """
    return _context.context_for(_context.settings).device()


def __getattr__(name: str) -> Callable[..., Any]:
    """Gives the function of an installed filter. The plugins are first loaded here."""
    if not name.startswith("_") and name in (installed := _filters.installed(_context.settings)):
        return installed[name].function
    if name == "onnx":
        raise AttributeError("this build lacks the filter onnx: rebuild with -Donnx=enabled")
    raise AttributeError(f"module 'clfilter' has no attribute or installed filter {name!r}")


def __dir__() -> list[str]:
    """Lists the public names and the installed filters, apart from the internal ones."""
    installed = _filters.installed(_context.settings)
    listed = [name for name, entry in installed.items() if not entry.is_internal]
    return [*__all__, "__version__", *listed]
