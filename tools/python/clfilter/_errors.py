"""The exceptions of the package. There is one for each way in which a call of the C API fails."""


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
