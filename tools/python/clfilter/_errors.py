"""An exception for each status of the C API."""


class Error(Exception):
    """Carries the C library's message."""


class UsageError(Error, ValueError):
    """Wrong pipeline text, or a wrong parameter."""


class ImageError(Error, ValueError):
    """A shape, type or content that does not suit the work."""


class DeviceError(Error):
    """No such device, or OpenCL failed."""


class OutOfMemoryError(Error, MemoryError):
    """Out of memory, or a budget that no tiling can meet."""


class PluginError(Error):
    """A filter broke the plugin contract, or its kernel does not compile."""


class FileError(Error):
    """A file that a filter needs, such as its weights, is missing or damaged."""


BY_STATUS = dict(
    enumerate([UsageError, ImageError, DeviceError, OutOfMemoryError, PluginError, FileError], 1)
)
