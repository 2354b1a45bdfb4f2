"""The functions of scipy.ndimage, run by clfilter's filters.

    from clfilter import ndimage
    soft = ndimage.gaussian_filter(volume, sigma=(1, 2, 2))

Names, arguments, axis order and result types are SciPy's. An array may be a NumPy, Dask, device or
CUDA array, and the result is of the same kind. All arithmetic is done in float32. An argument that
cannot be honoured raises UnsupportedError.
"""

from ._common import UnsupportedError

__all__ = ["UnsupportedError"]
