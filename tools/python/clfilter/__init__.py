"""OpenCL image and volume filters for NumPy, Dask and GPU arrays.

    clean = clfilter.apply(volume, "gaussian sigma=2 ! median radius=1")
    soft = clfilter.gaussian(volume, sigma=dict(y=2, x=2))

Each installed filter is a function; `dir(clfilter)` lists them. Per-axis values without names go
in the order x, y, z, which is the reverse of a NumPy shape.
"""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _context, _files, _filters, _handle, _kinds, _pinned, _stencil
from ._apply import apply
from ._context import configure
from ._device import DeviceArray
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
from ._image import Image

if TYPE_CHECKING:
    from ._built_in import *  # noqa: F403
    from ._files import read, write
    from ._kinds import to_device
    from ._pinned import empty_pinned
    from ._stencil import stencil

__all__ = [
    "DeviceArray",
    "DeviceError",
    "Error",
    "FileError",
    "Image",
    "ImageError",
    "OutOfMemoryError",
    "PluginError",
    "UsageError",
    "apply",
    "configure",
    "device",
    "empty_pinned",
    "read",
    "stencil",
    "to_device",
    "write",
]
__version__: str = c.clf_version().decode()

# Release 1.0 left these names to users' filters, so such a filter still comes before the function.
_NEWER_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "empty_pinned": _pinned.empty_pinned,
    "read": _files.read,
    "stencil": _stencil.stencil,
    "to_device": _kinds.to_device,
    "write": _files.write,
}


def device() -> tuple[int, str]:
    """Returns the index and the name of the device that this process works on.

    It starts OpenCL if no call has yet, and raises DeviceError if there is no such device. Any
    thread may call it.
    """
    info = _context.context_for(_context.settings).info
    return info.index, _handle.decoded(info.name)


def __getattr__(name: str) -> Any:
    """Gives the function of an installed filter. The plugins are first loaded here."""
    if not name.startswith("_") and name in (installed := _filters.installed(_context.settings)):
        return installed[name].function
    if name in _NEWER_FUNCTIONS:
        return _NEWER_FUNCTIONS[name]
    if name == "ndimage":
        return importlib.import_module(".ndimage", __name__)
    if name == "onnx":
        raise AttributeError("this build lacks the filter onnx: rebuild with -Donnx=enabled")
    raise AttributeError(f"module 'clfilter' has no attribute or installed filter {name!r}")


def __dir__() -> list[str]:
    """Lists the public names and the installed filters, apart from the internal ones."""
    installed = _filters.installed(_context.settings)
    listed = [name for name, entry in installed.items() if not entry.is_internal]
    return [*{*__all__, "__version__", *listed}]
