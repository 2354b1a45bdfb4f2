"""The functions of scipy.ndimage, run by clfilter's filters.

    from clfilter import ndimage
    soft = ndimage.gaussian_filter(volume, sigma=(1, 2, 2))

Names, arguments, axis order and result types are SciPy's. An array may be a NumPy, Dask, device or
CUDA array, and the result is of the same kind. All arithmetic is done in float32. An argument that
cannot be honoured raises UnsupportedError.
"""

from typing import NoReturn

from ._binary import (
    binary_closing,
    binary_dilation,
    binary_erosion,
    binary_fill_holes,
    binary_hit_or_miss,
    binary_opening,
    binary_propagation,
)
from ._common import UnsupportedError
from ._derivatives import (
    gaussian_gradient_magnitude,
    gaussian_laplace,
    generic_gradient_magnitude,
    generic_laplace,
    laplace,
    prewitt,
    sobel,
)
from ._grey import (
    black_tophat,
    grey_closing,
    grey_dilation,
    grey_erosion,
    grey_opening,
    maximum_filter,
    maximum_filter1d,
    minimum_filter,
    minimum_filter1d,
    morphological_gradient,
    morphological_laplace,
    white_tophat,
)
from ._interpolation import affine_transform, rotate, shift, spline_filter, spline_filter1d, zoom
from ._label import label
from ._linear import (
    convolve,
    convolve1d,
    correlate,
    correlate1d,
    gaussian_filter,
    gaussian_filter1d,
    uniform_filter,
    uniform_filter1d,
)
from ._ranks import median_filter, percentile_filter, rank_filter
from ._structures import generate_binary_structure, iterate_structure

__all__ = [
    "UnsupportedError",
    "affine_transform",
    "binary_closing",
    "binary_dilation",
    "binary_erosion",
    "binary_fill_holes",
    "binary_hit_or_miss",
    "binary_opening",
    "binary_propagation",
    "black_tophat",
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "gaussian_filter",
    "gaussian_filter1d",
    "gaussian_gradient_magnitude",
    "gaussian_laplace",
    "generate_binary_structure",
    "generic_gradient_magnitude",
    "generic_laplace",
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "iterate_structure",
    "label",
    "laplace",
    "maximum_filter",
    "maximum_filter1d",
    "median_filter",
    "minimum_filter",
    "minimum_filter1d",
    "morphological_gradient",
    "morphological_laplace",
    "percentile_filter",
    "prewitt",
    "rank_filter",
    "rotate",
    "shift",
    "sobel",
    "spline_filter",
    "spline_filter1d",
    "uniform_filter",
    "uniform_filter1d",
    "white_tophat",
    "zoom",
]

# These are the functions of scipy.ndimage that this package lacks.
_LACKING = """
center_of_mass distance_transform_bf distance_transform_cdt distance_transform_edt extrema
find_objects fourier_ellipsoid fourier_gaussian fourier_shift fourier_uniform generic_filter
generic_filter1d geometric_transform histogram labeled_comprehension map_coordinates maximum
maximum_position mean median minimum minimum_position standard_deviation sum sum_labels
value_indices variance vectorized_filter watershed_ift
"""


def __getattr__(name: str) -> NoReturn:
    if name in _LACKING.split():
        raise AttributeError(f"clfilter.ndimage lacks {name}; use scipy.ndimage.{name}")
    raise AttributeError(f"module 'clfilter.ndimage' has no attribute {name!r}")
