"""The exceptions of the package, one for each way in which the C API fails, and its warnings."""

import os
import sys
import warnings


class Error(Exception):
    """The base of all of clfilter's exceptions. Its text is usually the C library's message."""


class UsageError(Error, ValueError):
    """The pipeline text or a parameter is wrong, whatever the arrays are."""


class ImageError(Error, ValueError):
    """An array's shape, type or content does not suit the work."""


class DeviceError(Error):
    """There is no such device, or OpenCL failed."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out, or no tiling can meet the memory budget."""


class PluginError(Error):
    """A filter broke the plugin contract, or its kernel does not compile."""


class FileError(Error):
    """A file that a filter needs, such as its weights, is missing or damaged."""


# The keys are the values of clf_status.
BY_STATUS = dict(
    enumerate([UsageError, ImageError, DeviceError, OutOfMemoryError, PluginError, FileError], 1)
)


def warn(message: str) -> None:
    """Gives a warning, which points at the nearest line of code outside this package."""
    level, frame, package = 1, sys._getframe(), os.path.dirname(__file__) + os.sep
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)
