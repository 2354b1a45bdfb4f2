"""The built-in filters, for type checkers. tools/dev/write_stubs.py writes this file."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Unpack

from ._device import DeviceArray
from ._image import Image

class _Lazy(Protocol):
    @property
    def numblocks(self) -> Any: ...
    def compute(self) -> Any: ...

class _Shaped(Protocol):
    @property
    def shape(self) -> Any: ...

class _Options(TypedDict, total=False):
    axes: str | Mapping[str, str] | None
    spacing: Sequence[float] | Mapping[str, float]
    out: _Shaped | None
    progress: bool | Callable[[float], object] | None

# A result has its input's class, but perhaps another type of sample, which NumPy's class states.
_Kind = TypeVar("_Kind", bound=Image | DeviceArray | _Lazy)
_Array: TypeAlias = ArrayLike | _Shaped
_Float: TypeAlias = float | np.floating[Any] | np.integer[Any]
_Int: TypeAlias = int | np.integer[Any]
_Floats: TypeAlias = _Float | Sequence[_Float] | NDArray[Any] | str
_Ints: TypeAlias = _Int | Sequence[_Int] | NDArray[Any] | str
_FloatPerAxis: TypeAlias = _Floats | Mapping[str, _Float]
_IntPerAxis: TypeAlias = _Ints | Mapping[str, _Int]

__all__ = [
    "bilateral",
    "bin",
    "blackhat",
    "box",
    "channels",
    "close",
    "concat",
    "conv2d",
    "convert",
    "convolve",
    "correlate",
    "crop",
    "demosaic",
    "denoise",
    "develop",
    "dilate",
    "erode",
    "expr",
    "flip",
    "gaussian",
    "gradient",
    "label",
    "laplace",
    "maxpool",
    "median",
    "nlm3d",
    "normalize",
    "onnx",
    "open",
    "pad",
    "premultiply",
    "project",
    "relu",
    "rescale",
    "resize",
    "rotate",
    "separable",
    "stats",
    "threshold",
    "tonemap",
    "tophat",
    "transpose",
    "unet",
    "unpremultiply",
    "unsharp",
    "upsample",
    "warp",
]

@overload
def bilateral(
    array: _Kind,
    /,
    *,
    sigma: _FloatPerAxis,
    range: _Float,
    radius: _IntPerAxis | None = None,
    separable: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Smooths while keeping edges, in 2D or 3D

    A neighbour at distance d weighs exp(-d^2 / 2 sigma^2 - D^2 / 2 range^2), where D is the
    distance between the two pixels' values, over all channels. NaN and infinity give NaN in
    every window that holds them. A window holds at most 262144 pixels.

    sigma: float or (x, y, z), from 0 to 1e+30
        how far it smooths, in pixels
    range: float, from 1e-37 to 1e+37
        how much a neighbour's value may differ, in the samples' own units
    radius: int or (x, y, z), from 0 to 2000
        the radius of the square window; without it, 3 sigma rounded up
    separable: bool
        approximate the result by a pass along x, then y, then z
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        bilateral sigma=2 range=0.3 radius=4
        bilateral sigma=1.5,3 range=100 radius=2,3
        bilateral sigma=1 range=30000 radius=1
        bilateral sigma=1.5 range=0.5 separable=true
        bilateral sigma=0.5 range=60000
        bilateral sigma=1 range=2 radius=0,2,1
    """

@overload
def bilateral(
    array: NDArray[Any],
    /,
    *,
    sigma: _FloatPerAxis,
    range: _Float,
    radius: _IntPerAxis | None = None,
    separable: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def bilateral(
    array: _Array,
    /,
    *,
    sigma: _FloatPerAxis,
    range: _Float,
    radius: _IntPerAxis | None = None,
    separable: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def bin(array: _Kind, /, *, factor: _IntPerAxis, **options: Unpack[_Options]) -> _Kind:
    """Takes the mean of each block of samples

    Samples beyond the last whole block are dropped. The type stays, so the mean of integers is
    rounded, to even at a tie. NaN and infinity affect only their own block. The spacing and the
    origin follow the samples.

    factor: int or (x, y, z), from 0 to 536870912
        the extents of a block; 0 or 1 leaves an axis alone

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        bin factor=2
        bin factor=3,1,2
    """

@overload
def bin(
    array: NDArray[Any], /, *, factor: _IntPerAxis, **options: Unpack[_Options]
) -> NDArray[Any]: ...
@overload
def bin(array: _Array, /, *, factor: _IntPerAxis, **options: Unpack[_Options]) -> Any: ...
@overload
def blackhat(
    array: _Kind,
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Subtracts the image from its closing, which leaves dark details as bright ones

    The result equals that of scipy.ndimage.black_tophat. The border applies to both steps, and
    NaN spreads over the footprint in each. Infinity less infinity is NaN. The result has the
    input's type, or `f32` for 32-bit integers, and where an integer does not fit, it saturates
    while SciPy's wraps round. That happens to an `i16` difference above 32767, and to a
    negative difference in an unsigned type, which only the border can cause. Convert to `f32`
    first to keep those.

    radius: float or (x, y, z), from 0 to 1000000000
        how far the footprint reaches from its centre; 0 leaves an axis alone
    shape: 'box' | 'ball'
        a ball holds the offsets d for which the sum of (d / radius)^2 is at most 1
    physical: bool
        radius is in the units of the image's spacing, not in samples
    footprint: matrix, as [z][y][x], or array
        in place of radius, the samples that are not 0 in 0,1,0/1,1,1/0,1,0 or in @image
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        blackhat radius=3
    """

@overload
def blackhat(
    array: NDArray[Any],
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def blackhat(
    array: _Array,
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def box(
    array: _Kind,
    /,
    *,
    radius: _IntPerAxis,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Takes the mean of a rectangular window

    The cost hardly grows with the radius. Nothing is ever subtracted from a running sum, so
    NaN, infinity and huge values affect only the windows that hold them.

    radius: int or (x, y, z), from 0 to 1048576
        the window has 2 * radius + 1 samples a side
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        box radius=2
        box radius=100,17
        box radius=0,1,18
    """

@overload
def box(
    array: NDArray[Any],
    /,
    *,
    radius: _IntPerAxis,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def box(
    array: _Array,
    /,
    *,
    radius: _IntPerAxis,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def channels(
    array: _Kind,
    /,
    *,
    pick: _Ints | None = None,
    layer: str | PathLike[str] | None = None,
    **options: Unpack[_Options],
) -> _Kind:
    """Picks, reorders or repeats channels

    Picked channels keep their names, unless the pick swaps or repeats components such as R, G
    and B. A layer comes out as a plain picture, with no names.

    pick: list of int, from 0 to 536870912
        the channels to give, counted from 0
    layer: str
        the layer or named channel to give in place of pick; '' is the main picture

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        channels pick=2,1,0
        channels pick=0,0
        channels pick=7,2,7
    """

@overload
def channels(
    array: NDArray[Any],
    /,
    *,
    pick: _Ints | None = None,
    layer: str | PathLike[str] | None = None,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def channels(
    array: _Array,
    /,
    *,
    pick: _Ints | None = None,
    layer: str | PathLike[str] | None = None,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def close(
    array: _Kind,
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Dilates and then erodes, which fills dark details smaller than the footprint

    The result equals that of scipy.ndimage.grey_closing. The border applies to both steps, and
    NaN spreads over the footprint in each.

    radius: float or (x, y, z), from 0 to 1000000000
        how far the footprint reaches from its centre; 0 leaves an axis alone
    shape: 'box' | 'ball'
        a ball holds the offsets d for which the sum of (d / radius)^2 is at most 1
    physical: bool
        radius is in the units of the image's spacing, not in samples
    footprint: matrix, as [z][y][x], or array
        in place of radius, the samples that are not 0 in 0,1,0/1,1,1/0,1,0 or in @image
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        close footprint=0,1,0/1,1,1/0,1,0
    """

@overload
def close(
    array: NDArray[Any],
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def close(
    array: _Array,
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def concat(array: _Kind, /, *, with_: _Array, **options: Unpack[_Options]) -> _Kind:
    """Appends another image's channels

    with_: array
        the image to append, of the same size and type

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        concat with=@side
    """

@overload
def concat(
    array: NDArray[Any], /, *, with_: _Array, **options: Unpack[_Options]
) -> NDArray[Any]: ...
@overload
def concat(array: _Array, /, *, with_: _Array, **options: Unpack[_Options]) -> Any: ...
@overload
def conv2d(
    array: _Kind,
    /,
    *,
    weights: str | PathLike[str],
    layer: str | PathLike[str],
    **options: Unpack[_Options],
) -> _Kind:
    """Applies one 3x3 convolution layer of a network, with its bias and zero padding

    As in PyTorch, the kernel is not flipped. NaN and infinity spread to every channel of each
    output whose window holds them. On a CPU they also spread to the whole 4x4 block of such an
    output.

    weights: str
        a TZA file, an installed model, or random
    layer: str
        the name of the network layer, such as enc_conv0

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        conv2d weights=random layer=any
        conv2d weights=random layer=wide
    """

@overload
def conv2d(
    array: NDArray[Any],
    /,
    *,
    weights: str | PathLike[str],
    layer: str | PathLike[str],
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def conv2d(
    array: _Array,
    /,
    *,
    weights: str | PathLike[str],
    layer: str | PathLike[str],
    **options: Unpack[_Options],
) -> Any: ...
@overload
def convert(
    array: _Kind,
    /,
    *,
    type: Literal["u8", "u16", "i16", "f16", "f32", "u32", "i32"] | None = None,
    scale: _Float = 1.0,
    offset: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Changes the sample type, as value * scale + offset

    Integers round to nearest even and saturate, and NaN becomes 0. Floats are never clipped:
    what is too large for f16 becomes infinity. Between u32 or i32 and any integer type, the
    result is exact if scale and offset are whole numbers, up to 2^30 and 2^40. All else is
    computed in f32, which has 24 bits.

    type: 'u8' | 'u16' | 'i16' | 'f16' | 'f32' | 'u32' | 'i32'
        the new type; without it the type stays, but u32 and i32 become f32 if scaled or offset
    scale: float
        a factor
    offset: float
        added last

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        convert type=u8 scale=0.5 offset=10
        convert scale=-1.5 offset=100
        convert type=i32 scale=-70000.5
    """

@overload
def convert(
    array: NDArray[Any],
    /,
    *,
    type: Literal["u8", "u16", "i16", "f16", "f32", "u32", "i32"] | None = None,
    scale: _Float = 1.0,
    offset: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def convert(
    array: _Array,
    /,
    *,
    type: Literal["u8", "u16", "i16", "f16", "f32", "u32", "i32"] | None = None,
    scale: _Float = 1.0,
    offset: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def convolve(
    array: _Kind,
    /,
    *,
    kernel: ArrayLike | _Array,
    normalize: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Convolves with a 2D or 3D kernel of any size

    A kernel with an even side is centred as in SciPy. NaN and infinity spread to every output
    that gives them a weight other than 0. A large kernel that is given as text and is a product
    of lines runs as `separable`. On a GPU, 2D kernels from about 11x11 to 51x51 go through an
    FFT.

    kernel: matrix, as [z][y][x], or array
        the weights, as in 1,2,1/2,4,2/1,2,1, or @image
    normalize: bool
        divide the weights by their sum
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        convolve kernel=0,-1,0/-1,5,-1/0,-1,0
        convolve kernel=1,2,3,4/5,6,7,9 normalize=true
        convolve kernel=1,2/3,4//5,6/7,8//2,0/-1,3 normalize=true
        convolve kernel=@side normalize=true
    """

@overload
def convolve(
    array: NDArray[Any],
    /,
    *,
    kernel: ArrayLike | _Array,
    normalize: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def convolve(
    array: _Array,
    /,
    *,
    kernel: ArrayLike | _Array,
    normalize: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def correlate(
    array: _Kind,
    /,
    *,
    kernel: ArrayLike | _Array,
    normalize: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Correlates with a 2D or 3D kernel: `convolve` without the flip

    A kernel with an even side is centred as in SciPy. NaN and infinity spread to every output
    that gives them a weight other than 0. A large kernel that is given as text and is a product
    of lines runs as `separable`. On a GPU, 2D kernels from about 11x11 to 51x51 go through an
    FFT.

    kernel: matrix, as [z][y][x], or array
        the weights, as in 1,2,1/2,4,2/1,2,1, or @image
    normalize: bool
        divide the weights by their sum
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        correlate kernel=1,2,3,4/5,6,7,9 normalize=true
    """

@overload
def correlate(
    array: NDArray[Any],
    /,
    *,
    kernel: ArrayLike | _Array,
    normalize: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def correlate(
    array: _Array,
    /,
    *,
    kernel: ArrayLike | _Array,
    normalize: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def crop(
    array: _Kind,
    /,
    *,
    x: _Int = 0,
    y: _Int = 0,
    z: _Int = 0,
    width: _Int | None = None,
    height: _Int | None = None,
    depth: _Int | None = None,
    **options: Unpack[_Options],
) -> _Kind:
    """Keeps a box of the image

    The box must lie inside the image. The image's origin moves to its corner, and a Bayer
    pattern moves with it.

    x: int, from 0 to 536870912
        the first column to keep
    y: int, from 0 to 536870912
        the first row to keep
    z: int, from 0 to 536870912
        the first slice to keep
    width: int, from 1 to 536870912
        columns to keep; without it, the rest
    height: int, from 1 to 536870912
        rows to keep; without it, the rest
    depth: int, from 1 to 536870912
        slices to keep; without it, the rest

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        crop x=3 y=2 width=20
        crop x=1 z=2 height=4
    """

@overload
def crop(
    array: NDArray[Any],
    /,
    *,
    x: _Int = 0,
    y: _Int = 0,
    z: _Int = 0,
    width: _Int | None = None,
    height: _Int | None = None,
    depth: _Int | None = None,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def crop(
    array: _Array,
    /,
    *,
    x: _Int = 0,
    y: _Int = 0,
    z: _Int = 0,
    width: _Int | None = None,
    height: _Int | None = None,
    depth: _Int | None = None,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def demosaic(
    array: _Kind,
    /,
    *,
    pattern: Literal["rggb", "bggr", "grbg", "gbrg"] = "rggb",
    method: Literal["mhc", "bilinear", "menon"] = "mhc",
    white: _Float | None = None,
    correct: bool = True,
    **options: Unpack[_Options],
) -> _Kind:
    """Turns a Bayer mosaic into RGB

    Borders are mirrored, and slices are independent. Integers saturate, and floats are clipped
    only by `white`. NaN and infinity spread by up to 1 pixel with bilinear, 2 with mhc and 8
    with menon.

    pattern: 'rggb' | 'bggr' | 'grbg' | 'gbrg'
        the colours of the top-left 2x2 pixels, by rows; the image's metadata overrides the
        default
    method: 'mhc' | 'bilinear' | 'menon'
        mhc is Malvar-He-Cutler; menon is the best, and slower
    white: float, from 0 to 1e+30
        the level at which results saturate, such as 4095 for 12 bits
    correct: bool
        first apply a raw file's gain maps, and even out its black levels

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        demosaic pattern=bggr method=bilinear
        demosaic pattern=grbg white=60000
        demosaic pattern=gbrg method=menon
    """

@overload
def demosaic(
    array: NDArray[Any],
    /,
    *,
    pattern: Literal["rggb", "bggr", "grbg", "gbrg"] = "rggb",
    method: Literal["mhc", "bilinear", "menon"] = "mhc",
    white: _Float | None = None,
    correct: bool = True,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def demosaic(
    array: _Array,
    /,
    *,
    pattern: Literal["rggb", "bggr", "grbg", "gbrg"] = "rggb",
    method: Literal["mhc", "bilinear", "menon"] = "mhc",
    white: _Float | None = None,
    correct: bool = True,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def denoise(
    array: _Kind,
    /,
    *,
    color: str | PathLike[str] | None = None,
    albedo: str | PathLike[str] | _Array | None = None,
    normal: str | PathLike[str] | _Array | None = None,
    mode: Literal["hdr", "ldr", "srgb", "albedo", "normal", "lightmap", "directional"]
    | None = None,
    quality: Literal["fast", "balanced", "high"] = "high",
    clean_aux: bool = False,
    prefilter: bool = False,
    precision: Literal["auto", "f32"] = "auto",
    scale: _Float | None = None,
    weights: str | PathLike[str] | None = None,
    repair: bool | None = None,
    alpha: bool = False,
    sum_to_beauty: bool = False,
    exposure: _Array | None = None,
    exposure_from: _Array | None = None,
    **options: Unpack[_Options],
) -> _Kind:
    """Denoises a render as Intel Open Image Denoise does

    Layers that you do not name are found by their usual names. Channels that are not denoised
    pass through. NaN and infinite samples first become the mean of their finite neighbours, and
    their number is reported.

    color: str
        the layers to denoise, split by commas; * and ? are wildcards
    albedo: str, or array
        the albedo: a layer, @image, or none
    normal: str, or array
        the normal: a layer, @image, or none
    mode: 'hdr' | 'ldr' | 'srgb' | 'albedo' | 'normal' | 'lightmap' | 'directional'
        what the image holds; without it, hdr for floats and srgb for integers
    quality: 'fast' | 'balanced' | 'high'
        trades speed for quality, by choosing the network
    clean_aux: bool
        the albedo and the normal are free of noise
    prefilter: bool
        denoise the albedo and the normal first
    precision: 'auto' | 'f32'
        auto allows half precision on matrix units, and f32 forbids it
    scale: float
        multiplies the input and divides the output; without it, HDR is exposed automatically
    weights: str
        a TZA file, an installed model, or random, in place of the usual model
    repair: bool
        false leaves out the repair of NaN and infinity, and clamps them as OIDN does
    alpha: bool
        denoise the layers' alpha too
    sum_to_beauty: bool
        rescale the light passes so that they add up to the denoised beauty
    exposure: array
        an image whose first sample replaces the automatic exposure
    exposure_from: array
        a frame whose automatic exposure is used instead, to hold it for a sequence

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        denoise weights=random mode=hdr albedo=@side normal=@side
        denoise weights=random
        denoise weights=random mode=normal
        denoise weights=random mode=ldr scale=0.5 repair=false
        denoise weights=random mode=lightmap
        denoise weights=random mode=ldr alpha=true
    """

@overload
def denoise(
    array: NDArray[Any],
    /,
    *,
    color: str | PathLike[str] | None = None,
    albedo: str | PathLike[str] | _Array | None = None,
    normal: str | PathLike[str] | _Array | None = None,
    mode: Literal["hdr", "ldr", "srgb", "albedo", "normal", "lightmap", "directional"]
    | None = None,
    quality: Literal["fast", "balanced", "high"] = "high",
    clean_aux: bool = False,
    prefilter: bool = False,
    precision: Literal["auto", "f32"] = "auto",
    scale: _Float | None = None,
    weights: str | PathLike[str] | None = None,
    repair: bool | None = None,
    alpha: bool = False,
    sum_to_beauty: bool = False,
    exposure: _Array | None = None,
    exposure_from: _Array | None = None,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def denoise(
    array: _Array,
    /,
    *,
    color: str | PathLike[str] | None = None,
    albedo: str | PathLike[str] | _Array | None = None,
    normal: str | PathLike[str] | _Array | None = None,
    mode: Literal["hdr", "ldr", "srgb", "albedo", "normal", "lightmap", "directional"]
    | None = None,
    quality: Literal["fast", "balanced", "high"] = "high",
    clean_aux: bool = False,
    prefilter: bool = False,
    precision: Literal["auto", "f32"] = "auto",
    scale: _Float | None = None,
    weights: str | PathLike[str] | None = None,
    repair: bool | None = None,
    alpha: bool = False,
    sum_to_beauty: bool = False,
    exposure: _Array | None = None,
    exposure_from: _Array | None = None,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def develop(
    array: _Kind,
    /,
    *,
    black: _Floats | None = None,
    white: _Float | None = None,
    balance: _Floats | None = None,
    matrix: ArrayLike | None = None,
    exposure: _Float | None = None,
    crop: bool = True,
    correct: bool = True,
    **options: Unpack[_Options],
) -> _Kind:
    """Turns a camera's RGB into linear sRGB, with black at 0 and white at 1

    Parameters that are left out come from a raw file's metadata. Balanced colours are clipped
    at 1, which keeps blown highlights white; nothing is clipped at 0 or after the matrix and
    the exposure. The result is f32. NaN spreads to all the colours of its pixel.

    black: list of float
        the level of no light: one, or those of red, green and blue
    white: float
        the level at which the sensor saturates
    balance: list of float
        the gains of red, green and blue
    matrix: matrix, as [z][y][x]
        3x3, from balanced colour to linear sRGB
    exposure: float, from -32 to 32
        in stops, in place of a DNG's baseline exposure
    crop: bool
        apply a DNG's default crop, unless the frame is already cropped
    correct: bool
        apply the gain maps that a DNG has for its interpolated colours

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        develop black=64 white=1023 balance=2,1,1.5
        matrix=1.6,-0.5,-0.1/-0.2,1.5,-0.3/0,-0.5,1.5
        develop white=100 exposure=-0.5
    """

@overload
def develop(
    array: NDArray[Any],
    /,
    *,
    black: _Floats | None = None,
    white: _Float | None = None,
    balance: _Floats | None = None,
    matrix: ArrayLike | None = None,
    exposure: _Float | None = None,
    crop: bool = True,
    correct: bool = True,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def develop(
    array: _Array,
    /,
    *,
    black: _Floats | None = None,
    white: _Float | None = None,
    balance: _Floats | None = None,
    matrix: ArrayLike | None = None,
    exposure: _Float | None = None,
    crop: bool = True,
    correct: bool = True,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def dilate(
    array: _Kind,
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Takes the greatest sample in a box, a ball or any footprint

    The result is exact, and equals that of scipy.ndimage.grey_dilation, also for a footprint
    that has an even side or is not symmetric. It is NaN wherever the footprint holds a NaN, and
    infinity is an ordinary value. The cost of a box hardly grows with its radius. That of
    another footprint grows with the number of its runs along x, which is at most 262144.

    radius: float or (x, y, z), from 0 to 1000000000
        how far the footprint reaches from its centre; 0 leaves an axis alone
    shape: 'box' | 'ball'
        a ball holds the offsets d for which the sum of (d / radius)^2 is at most 1
    physical: bool
        radius is in the units of the image's spacing, not in samples
    footprint: matrix, as [z][y][x], or array
        in place of radius, the samples that are not 0 in 0,1,0/1,1,1/0,1,0 or in @image
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        dilate footprint=1,1,0,0/0,1,1,1
        dilate radius=3,3,1.5 shape=ball
        dilate footprint=@side
    """

@overload
def dilate(
    array: NDArray[Any],
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def dilate(
    array: _Array,
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def erode(
    array: _Kind,
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Takes the least sample in a box, a ball or any footprint

    The result is exact, and equals that of scipy.ndimage.grey_erosion, also for a footprint
    that has an even side or is not symmetric. It is NaN wherever the footprint holds a NaN, and
    infinity is an ordinary value. The cost of a box hardly grows with its radius. That of
    another footprint grows with the number of its runs along x, which is at most 262144.

    radius: float or (x, y, z), from 0 to 1000000000
        how far the footprint reaches from its centre; 0 leaves an axis alone
    shape: 'box' | 'ball'
        a ball holds the offsets d for which the sum of (d / radius)^2 is at most 1
    physical: bool
        radius is in the units of the image's spacing, not in samples
    footprint: matrix, as [z][y][x], or array
        in place of radius, the samples that are not 0 in 0,1,0/1,1,1/0,1,0 or in @image
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        erode radius=1
        erode radius=5 shape=ball
        erode radius=25,11
        erode radius=2,1,3
    """

@overload
def erode(
    array: NDArray[Any],
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def erode(
    array: _Array,
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def expr(
    array: _Kind,
    /,
    *,
    f: str,
    type: Literal["u8", "u16", "i16", "f16", "f32", "u32", "i32"] | None = None,
    b: _Array | None = None,
    c: _Array | None = None,
    **options: Unpack[_Options],
) -> _Kind:
    """Computes a formula of up to three images and the position

    In a formula, a, b and c are the images' samples; x, y, z and channel are the position; and
    width, height, depth and channels are the extents. It can use + - * / % ^, comparisons that
    give 0 or 1, and, or, not, c ? a : b, and functions such as abs, min, clamp, sqrt, exp, log
    and sin. It is computed in float, and NaN spreads as in NumPy. An image with an extent of 1
    is broadcast along that axis, so one flat field serves a whole stack. Formulas that differ
    only in their numbers share a kernel, except that the powers 2, 3 and 4 each have their own.

    f: str
        the formula, such as 2*a-b
    type: 'u8' | 'u16' | 'i16' | 'f16' | 'f32' | 'u32' | 'i32'
        the result's type; without it, that of a
    b: array
        an image of the same size or one that broadcasts, with as many channels or with one
    c: array
        a third image, under the same rule

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        expr f=2*a-b b=@side
        expr f='a > c ? sqrt(abs(a)) : x % 3 + y / height - channel' c=@side type=f32
        expr f=clamp(a, 0, 99) * z / depth type=f32
        expr f=a-b b=@side
    """

@overload
def expr(
    array: NDArray[Any],
    /,
    *,
    f: str,
    type: Literal["u8", "u16", "i16", "f16", "f32", "u32", "i32"] | None = None,
    b: _Array | None = None,
    c: _Array | None = None,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def expr(
    array: _Array,
    /,
    *,
    f: str,
    type: Literal["u8", "u16", "i16", "f16", "f32", "u32", "i32"] | None = None,
    b: _Array | None = None,
    c: _Array | None = None,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def flip(
    array: _Kind,
    /,
    *,
    axis: Literal["x", "y", "z", "xy", "xz", "yz", "xyz"] = "x",
    **options: Unpack[_Options],
) -> _Kind:
    """Reverses the order of the samples along some axes

    Samples keep their bits, also NaN and infinity. They keep their places in the world too, so
    a viewer that follows a NIfTI's or a GeoTIFF's transform shows the same picture as before.
    The spacing and a Bayer pattern follow the samples.

    axis: 'x' | 'y' | 'z' | 'xy' | 'xz' | 'yz' | 'xyz'
        the axes to reverse; x exchanges left and right

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        flip axis=x
        flip axis=yz
    """

@overload
def flip(
    array: NDArray[Any],
    /,
    *,
    axis: Literal["x", "y", "z", "xy", "xz", "yz", "xyz"] = "x",
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def flip(
    array: _Array,
    /,
    *,
    axis: Literal["x", "y", "z", "xy", "xz", "yz", "xyz"] = "x",
    **options: Unpack[_Options],
) -> Any: ...
@overload
def gaussian(
    array: _Kind,
    /,
    *,
    sigma: _FloatPerAxis,
    truncate: _Float = 4.0,
    physical: bool = False,
    method: Literal["direct", "recursive"] = "direct",
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    order: _IntPerAxis = 0,
    type: Literal["u8", "u16", "i16", "f16", "f32"] | None = None,
    **options: Unpack[_Options],
) -> _Kind:
    """Blurs with a Gaussian, or takes its derivatives

    NaN and infinity spread over the whole window. `method=recursive` costs the same for any
    sigma and ignores `truncate`; it is within 0.1% of the largest sample of the true Gaussian,
    spreads NaN and infinity without limit, and leaves axes with a sigma below 2 to the direct
    method. A derivative has the kernel and the sign of scipy.ndimage.gaussian_filter, and
    always uses the direct method along its axis. It is per sample, or with `physical=true` per
    unit of the spacing.

    sigma: float or (x, y, z), from 0 to 100000
        the standard deviation; 0 leaves an axis alone
    truncate: float, from 0 to 100
        the window's radius, in sigmas
    physical: bool
        sigma is in the units of the image's spacing, not in samples
    method: 'direct' | 'recursive'
        exact taps, or an approximation for large sigmas
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border
    order: int or (x, y, z), from 0 to 4
        how often to differentiate; 1,0 gives the slope along x
    type: 'u8' | 'u16' | 'i16' | 'f16' | 'f32'
        the result's type; without it, f32 for a derivative and otherwise the input's

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        gaussian sigma=2
        gaussian sigma=12,9
        gaussian sigma=1
        gaussian sigma=3 method=recursive
        gaussian sigma=0,5,2 method=recursive
        gaussian sigma=0.8 order=2,1
    """

@overload
def gaussian(
    array: NDArray[Any],
    /,
    *,
    sigma: _FloatPerAxis,
    truncate: _Float = 4.0,
    physical: bool = False,
    method: Literal["direct", "recursive"] = "direct",
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    order: _IntPerAxis = 0,
    type: Literal["u8", "u16", "i16", "f16", "f32"] | None = None,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def gaussian(
    array: _Array,
    /,
    *,
    sigma: _FloatPerAxis,
    truncate: _Float = 4.0,
    physical: bool = False,
    method: Literal["direct", "recursive"] = "direct",
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    order: _IntPerAxis = 0,
    type: Literal["u8", "u16", "i16", "f16", "f32"] | None = None,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def gradient(
    array: _Kind,
    /,
    *,
    sigma: _FloatPerAxis,
    truncate: _Float = 4.0,
    physical: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Takes the length of the gradient after a Gaussian blur, which marks edges

    The result is `f32`, and equals that of scipy.ndimage.gaussian_gradient_magnitude on floats.
    It is per sample, or with `physical=true` per unit of the spacing. An axis whose sigma is 0
    adds nothing, so `sigma=2,2,0` treats each slice by itself. NaN and infinity spread over the
    whole window.

    sigma: float or (x, y, z), from 0 to 100000
        the standard deviation; 0 leaves an axis alone
    truncate: float, from 0 to 100
        the window's radius, in sigmas
    physical: bool
        sigma is in the units of the image's spacing, not in samples
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        gradient sigma=1
    """

@overload
def gradient(
    array: NDArray[Any],
    /,
    *,
    sigma: _FloatPerAxis,
    truncate: _Float = 4.0,
    physical: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def gradient(
    array: _Array,
    /,
    *,
    sigma: _FloatPerAxis,
    truncate: _Float = 4.0,
    physical: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def label(array: _Kind, /, *, connectivity: _Int = 1, **options: Unpack[_Options]) -> _Kind:
    """Numbers the connected components of the foreground, in 2D or 3D

    Every sample that is not 0 is foreground, and so are NaN and infinity. Each channel is
    labelled by itself. The result is u32, with 0 for the background and the numbers of
    scipy.ndimage.label: from 1, in the order of the components' first pixels. A note gives
    their count. The numbers are the same in tiles, but the input is then read twice, and tables
    of the tiles' faces stay in host memory.

    connectivity: int, from 1 to 3
        along how many axes neighbours may differ: 1 gives 4 neighbours in 2D and 6 in 3D, 2
        gives 8 and 18, and 3 gives 8 and 26

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        label connectivity=2
        label connectivity=1
        label connectivity=3
    """

@overload
def label(
    array: NDArray[Any], /, *, connectivity: _Int = 1, **options: Unpack[_Options]
) -> NDArray[Any]: ...
@overload
def label(array: _Array, /, *, connectivity: _Int = 1, **options: Unpack[_Options]) -> Any: ...
@overload
def laplace(
    array: _Kind,
    /,
    *,
    sigma: _FloatPerAxis,
    truncate: _Float = 4.0,
    physical: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Sums the second derivatives after a Gaussian blur, which marks blobs

    The result is `f32`, and equals that of scipy.ndimage.gaussian_laplace on floats. It is per
    sample squared, or with `physical=true` per unit of the spacing squared. An axis whose sigma
    is 0 adds nothing, so `sigma=2,2,0` treats each slice by itself. NaN and infinity spread
    over the whole window.

    sigma: float or (x, y, z), from 0 to 100000
        the standard deviation; 0 leaves an axis alone
    truncate: float, from 0 to 100
        the window's radius, in sigmas
    physical: bool
        sigma is in the units of the image's spacing, not in samples
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        laplace sigma=1
    """

@overload
def laplace(
    array: NDArray[Any],
    /,
    *,
    sigma: _FloatPerAxis,
    truncate: _Float = 4.0,
    physical: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def laplace(
    array: _Array,
    /,
    *,
    sigma: _FloatPerAxis,
    truncate: _Float = 4.0,
    physical: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def maxpool(array: _Kind, /, **options: Unpack[_Options]) -> _Kind:
    """Takes the largest sample of each 2x2 block

    An odd last row or column is dropped. A block with a NaN gives NaN.

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        maxpool
        maxpool
    """

@overload
def maxpool(array: NDArray[Any], /, **options: Unpack[_Options]) -> NDArray[Any]: ...
@overload
def maxpool(array: _Array, /, **options: Unpack[_Options]) -> Any: ...
@overload
def median(
    array: _Kind,
    /,
    *,
    radius: _IntPerAxis,
    separable: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Takes the middle value of a rectangular window, in 2D or 3D

    The result is exact, and equals that of scipy.ndimage.median_filter. NaN counts as larger
    than infinity, so a result is NaN only if over half its window is. A window holds at most
    262144 samples.

    radius: int or (x, y, z), from 0 to 2000
        the window has 2 * radius + 1 samples a side
    separable: bool
        approximate the result by a median along x, then y, then z
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        median radius=2
        median radius=1
        median radius=1,2,1
        median radius=3,1 separable=true
        median radius=2,4
    """

@overload
def median(
    array: NDArray[Any],
    /,
    *,
    radius: _IntPerAxis,
    separable: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def median(
    array: _Array,
    /,
    *,
    radius: _IntPerAxis,
    separable: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def nlm3d(
    array: _Kind,
    /,
    *,
    h: _Float | None = None,
    sigma: _Floats | None = None,
    search: _IntPerAxis = 5,
    patch: _IntPerAxis = 1,
    patch_sigma: _Float = 1.0,
    center: Literal["one", "max"] = "one",
    rician: bool = False,
    cylinder: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    mask: _Array | None = None,
    noise: _Array | None = None,
    **options: Unpack[_Options],
) -> _Kind:
    """Denoises a volume or a picture with non-local means

    Each sample becomes a mean of those near it, weighted by how alike the patches around them
    are. On a volume, if none of h, search, patch, patch_sigma and center is given, the
    automatic settings search=2 patch_sigma=0 are used. NaN and infinity stay where they are,
    and no patch that holds one counts as similar to a patch of numbers.

    h: float, at least 0
        the strength, in sample units; without it, it follows from sigma
    sigma: list of float, at least 0
        the noise level, or one for each channel; without it, it is estimated
    search: int or (x, y, z), from 0 to 100
        the radius within which similar patches are sought
    patch: int or (x, y, z), from 0 to 3
        the radius of a patch
    patch_sigma: float, at least 0
        the sigma of a patch's Gaussian weights; 0 for uniform weights
    center: 'one' | 'max'
        a sample's own weight: 1, or the largest of the others
    rician: bool
        remove the bias that noise gives a magnitude image, as in MRI
    cylinder: bool
        give 0 outside the inscribed cylinder along z, as in CT
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border
    mask: array
        the result is 0 where this is 0; a single slice serves a whole volume
    noise: array
        each channel's sigma, as one pixel

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        nlm3d search=2,1,2
        nlm3d search=1,2,1 patch=2,0,1 center=max cylinder=true
        nlm3d search=3 patch=1,3 patch_sigma=0 mask=@side
        nlm3d search=1,4 h=20000 sigma=0.001 rician=true
        nlm3d search=0,1,1 patch=1,1,0
    """

@overload
def nlm3d(
    array: NDArray[Any],
    /,
    *,
    h: _Float | None = None,
    sigma: _Floats | None = None,
    search: _IntPerAxis = 5,
    patch: _IntPerAxis = 1,
    patch_sigma: _Float = 1.0,
    center: Literal["one", "max"] = "one",
    rician: bool = False,
    cylinder: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    mask: _Array | None = None,
    noise: _Array | None = None,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def nlm3d(
    array: _Array,
    /,
    *,
    h: _Float | None = None,
    sigma: _Floats | None = None,
    search: _IntPerAxis = 5,
    patch: _IntPerAxis = 1,
    patch_sigma: _Float = 1.0,
    center: Literal["one", "max"] = "one",
    rician: bool = False,
    cylinder: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    mask: _Array | None = None,
    noise: _Array | None = None,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def normalize(array: _Kind, /, **options: Unpack[_Options]) -> _Kind:
    """Divides each pixel by the sum of its channels

    A pixel whose channels sum to 0 becomes 0, and a NaN spreads to all its channels. The type
    stays, so put `convert type=f32` before it for integer images.

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        normalize
    """

@overload
def normalize(array: NDArray[Any], /, **options: Unpack[_Options]) -> NDArray[Any]: ...
@overload
def normalize(array: _Array, /, **options: Unpack[_Options]) -> Any: ...
@overload
def onnx(
    array: _Kind,
    /,
    *,
    model: str | PathLike[str],
    layout: str | PathLike[str] | None = None,
    input2: _Floats | _Array | None = None,
    input3: _Floats | _Array | None = None,
    precision: Literal["auto", "f32"] = "auto",
    window: _IntPerAxis | None = None,
    overlap: _Float = 0.5,
    **options: Unpack[_Options],
) -> _Kind:
    """Runs an image network from an ONNX file or a bioimage.io package, in 2D or 3D

    The samples go in as they are, or through a package's steps, and the result is f32. A size
    that is off the network's grid is mirrored out, and the result is cropped. A 2D network
    takes a volume slice by slice. NaN and infinity spoil the results that depend on them, and
    on a CPU a few more pixels around those, but a maximum may ignore NaN. The model `example`
    is a small network for three channels, which serves to check a device.

    model: str
        an ONNX file or a bioimage.io package
    layout: str
        the dimensions of the model's input, such as byxc, if they are not found right
    input2: list of float, or array
        the model's second input, such as a noise level
    input3: list of float, or array
        its third input
    precision: 'auto' | 'f32'
        auto allows half precision on matrix units, and f32 forbids it
    window: int or (x, y, z), from 0 to 536870912
        run the model on windows of this size, and blend them; 0 is a whole axis
    overlap: float, from 0 to 0.95
        the share of a window that the next one covers too

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        onnx model=example precision=f32
    """

@overload
def onnx(
    array: NDArray[Any],
    /,
    *,
    model: str | PathLike[str],
    layout: str | PathLike[str] | None = None,
    input2: _Floats | _Array | None = None,
    input3: _Floats | _Array | None = None,
    precision: Literal["auto", "f32"] = "auto",
    window: _IntPerAxis | None = None,
    overlap: _Float = 0.5,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def onnx(
    array: _Array,
    /,
    *,
    model: str | PathLike[str],
    layout: str | PathLike[str] | None = None,
    input2: _Floats | _Array | None = None,
    input3: _Floats | _Array | None = None,
    precision: Literal["auto", "f32"] = "auto",
    window: _IntPerAxis | None = None,
    overlap: _Float = 0.5,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def open(
    array: _Kind,
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Erodes and then dilates, which removes bright details smaller than the footprint

    The result equals that of scipy.ndimage.grey_opening. The border applies to both steps, and
    NaN spreads over the footprint in each.

    radius: float or (x, y, z), from 0 to 1000000000
        how far the footprint reaches from its centre; 0 leaves an axis alone
    shape: 'box' | 'ball'
        a ball holds the offsets d for which the sum of (d / radius)^2 is at most 1
    physical: bool
        radius is in the units of the image's spacing, not in samples
    footprint: matrix, as [z][y][x], or array
        in place of radius, the samples that are not 0 in 0,1,0/1,1,1/0,1,0 or in @image
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        open radius=1
    """

@overload
def open(
    array: NDArray[Any],
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def open(
    array: _Array,
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def pad(
    array: _Kind,
    /,
    *,
    amount: _IntPerAxis | None = None,
    before: _IntPerAxis | None = None,
    after: _IntPerAxis | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "constant",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Adds margins round the image

    A margin may be wider than the image. Samples keep their bits, also NaN and infinity. The
    origin and a Bayer pattern move to the new corner.

    amount: int or (x, y, z), from 0 to 536870912
        the samples to add at both ends of each axis
    before: int or (x, y, z), from 0 to 536870912
        the samples to add at the start of each axis, in place of `amount`
    after: int or (x, y, z), from 0 to 536870912
        the samples to add at the end of each axis, in place of `amount`
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        pad before=3,20 after=40,1
        pad amount=2
    """

@overload
def pad(
    array: NDArray[Any],
    /,
    *,
    amount: _IntPerAxis | None = None,
    before: _IntPerAxis | None = None,
    after: _IntPerAxis | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "constant",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def pad(
    array: _Array,
    /,
    *,
    amount: _IntPerAxis | None = None,
    before: _IntPerAxis | None = None,
    after: _IntPerAxis | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "constant",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def premultiply(
    array: _Kind,
    /,
    *,
    opaque: _Float | None = None,
    force: bool = False,
    **options: Unpack[_Options],
) -> _Kind:
    """Multiplies the colours by alpha, so that hidden colours cannot bleed into a blur

    Alpha is the last of 2 or 4 channels, or in an image with layers that of the main picture.
    Other channels stay as they are, and so does an image that has no alpha. Integers are
    rounded, so convert to f32 first to keep the colours of faint pixels. NaN spreads from alpha
    to the colours.

    opaque: float, from 1e-30 to 1e+30
        an opaque pixel's alpha; without it, 1 for floats and the largest value for integers, as
        scaled by any earlier convert
    force: bool
        converts even an image whose file says that there is no need

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        premultiply
        premultiply opaque=100
    """

@overload
def premultiply(
    array: NDArray[Any],
    /,
    *,
    opaque: _Float | None = None,
    force: bool = False,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def premultiply(
    array: _Array,
    /,
    *,
    opaque: _Float | None = None,
    force: bool = False,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def project(
    array: _Kind,
    /,
    *,
    axis: Literal["x", "y", "z"] = "z",
    op: Literal["max", "min", "sum", "mean", "std"] = "max",
    **options: Unpack[_Options],
) -> _Kind:
    """Takes the maximum, minimum, sum, mean or standard deviation along an axis

    The result lacks that axis, as NumPy's does: a volume projected along x has the volume's y
    as its x, and z as its y. Spacing and place follow the axes, and the result lies where the
    first slice does. `max` and `min` keep the type. The others give f32, which is computed in
    doubles and rounded once. `std` divides by the number of samples. A NaN makes its line's
    result NaN, and so does an infinity for `std`.

    axis: 'x' | 'y' | 'z'
        the axis that goes away
    op: 'max' | 'min' | 'sum' | 'mean' | 'std'
        what to take of the samples along it

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        project
        project op=std
        project axis=y op=mean
        project axis=x op=std
        project axis=x op=min
    """

@overload
def project(
    array: NDArray[Any],
    /,
    *,
    axis: Literal["x", "y", "z"] = "z",
    op: Literal["max", "min", "sum", "mean", "std"] = "max",
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def project(
    array: _Array,
    /,
    *,
    axis: Literal["x", "y", "z"] = "z",
    op: Literal["max", "min", "sum", "mean", "std"] = "max",
    **options: Unpack[_Options],
) -> Any: ...
@overload
def relu(array: _Kind, /, **options: Unpack[_Options]) -> _Kind:
    """Turns negative samples into 0

    NaN stays NaN.

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        relu
    """

@overload
def relu(array: NDArray[Any], /, **options: Unpack[_Options]) -> NDArray[Any]: ...
@overload
def relu(array: _Array, /, **options: Unpack[_Options]) -> Any: ...
@overload
def rescale(
    array: _Kind,
    /,
    *,
    low: _Float = 1.0,
    high: _Float = 99.8,
    per_channel: bool = True,
    **options: Unpack[_Options],
) -> _Kind:
    """Maps the samples linearly, so that two percentiles become 0 and 1

    The result is f32, and is not clipped. The levels are those of numpy.percentile, exactly,
    and are told in a note. For a colour picture, per_channel=false keeps the balance of its
    colours. If both levels are the same, as in a flat image, that level is subtracted and
    nothing is scaled. NaN samples are not counted, and stay NaN. Infinite ones are counted, so
    a level that falls on one spoils the result.

    low: float, from 0 to 100
        the percentile that becomes 0
    high: float, from 0 to 100
        the percentile that becomes 1
    per_channel: bool
        measure each channel by itself, and not all channels together

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        rescale
        rescale low=0 high=100 per_channel=false
    """

@overload
def rescale(
    array: NDArray[Any],
    /,
    *,
    low: _Float = 1.0,
    high: _Float = 99.8,
    per_channel: bool = True,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def rescale(
    array: _Array,
    /,
    *,
    low: _Float = 1.0,
    high: _Float = 99.8,
    per_channel: bool = True,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def resize(
    array: _Kind,
    /,
    *,
    scale: _FloatPerAxis | None = None,
    size: _IntPerAxis | None = None,
    spacing_: _FloatPerAxis | None = None,
    method: Literal["linear", "nearest", "cubic", "lanczos"] = "linear",
    **options: Unpack[_Options],
) -> _Kind:
    """Changes the number of samples along each axis

    Give one of `scale`, `size` and `spacing`; a 0 in it leaves that axis alone. The result is
    that of Pillow's `resize` on floats, rounded once: the image's outer edges stay where they
    are, and all methods but `nearest` smooth as they shrink. The extents are rounded to whole
    numbers, so the new spacing can differ a little from the one asked for. `cubic` and
    `lanczos` overshoot, where integers saturate. NaN and infinity spread over the window. The
    spacing, the origin and a picture's resolution follow the samples.

    scale: float or (x, y, z), from 0 to 536870912
        the factor by which each extent grows
    size: int or (x, y, z), from 0 to 536870912
        the result's extents
    spacing_: float or (x, y, z), from 0 to 1e+30
        the result's spacing, in the image's unit; one number gives isotropic voxels
    method: 'linear' | 'nearest' | 'cubic' | 'lanczos'
        the curve that weighs the samples

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        resize scale=0.37
        resize scale=1.37 method=cubic
        resize size=7,5 method=lanczos
        resize scale=0.6,1.5 method=nearest
        resize scale=0.5,0.5,2.5
    """

@overload
def resize(
    array: NDArray[Any],
    /,
    *,
    scale: _FloatPerAxis | None = None,
    size: _IntPerAxis | None = None,
    spacing_: _FloatPerAxis | None = None,
    method: Literal["linear", "nearest", "cubic", "lanczos"] = "linear",
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def resize(
    array: _Array,
    /,
    *,
    scale: _FloatPerAxis | None = None,
    size: _IntPerAxis | None = None,
    spacing_: _FloatPerAxis | None = None,
    method: Literal["linear", "nearest", "cubic", "lanczos"] = "linear",
    **options: Unpack[_Options],
) -> Any: ...
@overload
def rotate(
    array: _Kind,
    /,
    *,
    degrees: _Float,
    axis: Literal["x", "y", "z"] = "z",
    expand: bool = False,
    method: Literal["linear", "nearest", "spline"] = "linear",
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "constant",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Turns the image about its centre

    The result is that of SciPy's `rotate`, whose `reshape` is `expand` here, with the methods
    and borders of `warp`, and NaN and infinity spread as they do there. A positive angle turns
    a picture anticlockwise. A turn about y or x does that to the picture whose rows are the
    slices. A multiple of 90 degrees copies samples exactly, unless it keeps the size of an
    image whose sides differ by an odd number. The turn counts in samples, whatever their
    spacing.

    degrees: float
        the angle
    axis: 'x' | 'y' | 'z'
        the axis to turn about
    expand: bool
        change the size to hold the whole turned image
    method: 'linear' | 'nearest' | 'spline'
        how to read between the samples
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        rotate degrees=30
        rotate degrees=90 expand=true
        rotate degrees=-20 axis=y method=nearest
        rotate degrees=10 axis=x method=spline
    """

@overload
def rotate(
    array: NDArray[Any],
    /,
    *,
    degrees: _Float,
    axis: Literal["x", "y", "z"] = "z",
    expand: bool = False,
    method: Literal["linear", "nearest", "spline"] = "linear",
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "constant",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def rotate(
    array: _Array,
    /,
    *,
    degrees: _Float,
    axis: Literal["x", "y", "z"] = "z",
    expand: bool = False,
    method: Literal["linear", "nearest", "spline"] = "linear",
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "constant",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def separable(
    array: _Kind,
    /,
    *,
    x: _Floats | None = None,
    y: _Floats | None = None,
    z: _Floats | None = None,
    normalize: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Convolves with a line of weights along each axis

    The result is that of `convolve` with the product of the lines, rounded once. NaN and
    infinity spread over the whole window.

    x: list of float
        the weights along this axis
    y: list of float
        the weights along this axis
    z: list of float
        the weights along this axis
    normalize: bool
        divide each line by its sum
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        separable x=-1,0,1 y=1,2,1
        separable x=1,2,3,4 y=0.5,0.25 z=0.5,1,-0.25
    """

@overload
def separable(
    array: NDArray[Any],
    /,
    *,
    x: _Floats | None = None,
    y: _Floats | None = None,
    z: _Floats | None = None,
    normalize: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def separable(
    array: _Array,
    /,
    *,
    x: _Floats | None = None,
    y: _Floats | None = None,
    z: _Floats | None = None,
    normalize: bool = False,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def stats(array: _Kind, /, *, remainders: bool = False, **options: Unpack[_Options]) -> _Kind:
    """Tells each channel's count, minimum, maximum, mean, standard deviation and sum

    NaN samples are left out, as by numpy.nanmean, and counted by themselves. Infinite ones take
    part. The standard deviation divides by the count. The result is a row of f32 pixels, one
    for each channel of the input, whose channels are count, min, max, mean, std, sum and nan.
    The note has more digits than f32 holds, and its counts are exact. So are the sums of the
    two rows that `remainders` gives, taken in doubles.

    remainders: bool
        add a second row, with what rounding to f32 took from the first

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        stats
        stats
    """

@overload
def stats(
    array: NDArray[Any], /, *, remainders: bool = False, **options: Unpack[_Options]
) -> NDArray[Any]: ...
@overload
def stats(array: _Array, /, *, remainders: bool = False, **options: Unpack[_Options]) -> Any: ...
@overload
def threshold(
    array: _Kind,
    /,
    *,
    value: _Float | None = None,
    method: Literal["otsu", "triangle", "li"] = "otsu",
    per_channel: bool = True,
    **options: Unpack[_Options],
) -> _Kind:
    """Gives 1 where a sample is above a threshold, and otherwise 0

    The result is u8. Without `value`, the threshold is chosen as scikit-image does it, and told
    in a note. Integers get a bin for each value, so 32-bit ones must span at most 65536 values.
    Floats get 256 bins, except with `li`, which resolves f32 to 2^-26 of the samples' range.
    NaN and infinite samples take no part in the choice, and NaN gives 0. A flat image gives 0
    everywhere. `value` and the samples are compared as f32.

    value: float
        the threshold, in the samples' units
    method: 'otsu' | 'triangle' | 'li'
        how to choose the threshold if no value is given
    per_channel: bool
        measure each channel by itself, and not all channels together

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        threshold method=li
        threshold
        threshold method=triangle
        threshold value=100
        threshold per_channel=false
    """

@overload
def threshold(
    array: NDArray[Any],
    /,
    *,
    value: _Float | None = None,
    method: Literal["otsu", "triangle", "li"] = "otsu",
    per_channel: bool = True,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def threshold(
    array: _Array,
    /,
    *,
    value: _Float | None = None,
    method: Literal["otsu", "triangle", "li"] = "otsu",
    per_channel: bool = True,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def tonemap(
    array: _Kind,
    /,
    *,
    exposure: _Float = 0.0,
    curve: Literal["soft", "clip"] = "soft",
    type: Literal["u8", "u16"] = "u8",
    primaries: Literal["auto", "srgb"] = "auto",
    **options: Unpack[_Options],
) -> _Kind:
    """Turns linear light into sRGB for viewing

    The soft curve keeps light up to 0.5, and above that gives 1 - 0.25 / light. The last of 2
    or 4 channels is alpha, and is only scaled; premultiplied colours are first divided by it.
    An image with several layers gives its main picture. NaN becomes 0, and infinity the largest
    value.

    exposure: float, from -100 to 100
        in stops: 1 doubles the light
    curve: 'soft' | 'clip'
        soft compresses highlights, for renders; clip makes 1 white, for photographs
    type: 'u8' | 'u16'
        the result's type, whose whole range is used
    primaries: 'auto' | 'srgb'
        auto converts from the primaries that an EXR states, and srgb ignores them

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        tonemap exposure=1.5
        tonemap curve=clip type=u16
    """

@overload
def tonemap(
    array: NDArray[Any],
    /,
    *,
    exposure: _Float = 0.0,
    curve: Literal["soft", "clip"] = "soft",
    type: Literal["u8", "u16"] = "u8",
    primaries: Literal["auto", "srgb"] = "auto",
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def tonemap(
    array: _Array,
    /,
    *,
    exposure: _Float = 0.0,
    curve: Literal["soft", "clip"] = "soft",
    type: Literal["u8", "u16"] = "u8",
    primaries: Literal["auto", "srgb"] = "auto",
    **options: Unpack[_Options],
) -> Any: ...
@overload
def tophat(
    array: _Kind,
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Subtracts the opening from the image, which leaves bright details on no background

    The result equals that of scipy.ndimage.white_tophat. The border applies to both steps, and
    NaN spreads over the footprint in each. Infinity less infinity is NaN. The result has the
    input's type, or `f32` for 32-bit integers, and where an integer does not fit, it saturates
    while SciPy's wraps round. That happens to an `i16` difference above 32767, and to a
    negative difference in an unsigned type, which only the border can cause. Convert to `f32`
    first to keep those.

    radius: float or (x, y, z), from 0 to 1000000000
        how far the footprint reaches from its centre; 0 leaves an axis alone
    shape: 'box' | 'ball'
        a ball holds the offsets d for which the sum of (d / radius)^2 is at most 1
    physical: bool
        radius is in the units of the image's spacing, not in samples
    footprint: matrix, as [z][y][x], or array
        in place of radius, the samples that are not 0 in 0,1,0/1,1,1/0,1,0 or in @image
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        tophat radius=4 shape=ball
    """

@overload
def tophat(
    array: NDArray[Any],
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def tophat(
    array: _Array,
    /,
    *,
    radius: _FloatPerAxis | None = None,
    shape: Literal["box", "ball"] = "box",
    physical: bool = False,
    footprint: ArrayLike | _Array | None = None,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def transpose(
    array: _Kind,
    /,
    *,
    axes_: Literal["yxz", "zyx", "xzy", "yzx", "zxy", "xyz"] = "yxz",
    **options: Unpack[_Options],
) -> _Kind:
    """Exchanges axes

    Samples keep their bits, also NaN and infinity. They keep their places in the world too, so
    a viewer that follows a NIfTI's or a GeoTIFF's transform shows the same picture as before.
    The spacing and a Bayer pattern follow the samples. If slices become rows or columns, a
    streamed input is held whole.

    axes_: 'yxz' | 'zyx' | 'xzy' | 'yzx' | 'zxy' | 'xyz'
        the input's axes that become x, y and z

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        transpose
        transpose axes=yzx
    """

@overload
def transpose(
    array: NDArray[Any],
    /,
    *,
    axes_: Literal["yxz", "zyx", "xzy", "yzx", "zxy", "xyz"] = "yxz",
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def transpose(
    array: _Array,
    /,
    *,
    axes_: Literal["yxz", "zyx", "xzy", "yzx", "zxy", "xyz"] = "yxz",
    **options: Unpack[_Options],
) -> Any: ...
@overload
def unet(
    array: _Kind,
    /,
    *,
    weights: str | PathLike[str],
    precision: Literal["auto", "f32"] = "auto",
    **options: Unpack[_Options],
) -> _Kind:
    """Runs a U-Net of Open Image Denoise, with nothing before or after it

    The image is padded with zeros to multiples of 16. NaN and infinity spoil the outputs within
    about 100 pixels, as do values past 65504 in half precision. `denoise` guards against both.

    weights: str
        a TZA file, an installed model, or random
    precision: 'auto' | 'f32'
        auto allows half precision on matrix units, and f32 forbids it

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        unet weights=random
    """

@overload
def unet(
    array: NDArray[Any],
    /,
    *,
    weights: str | PathLike[str],
    precision: Literal["auto", "f32"] = "auto",
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def unet(
    array: _Array,
    /,
    *,
    weights: str | PathLike[str],
    precision: Literal["auto", "f32"] = "auto",
    **options: Unpack[_Options],
) -> Any: ...
@overload
def unpremultiply(
    array: _Kind,
    /,
    *,
    opaque: _Float | None = None,
    force: bool = False,
    **options: Unpack[_Options],
) -> _Kind:
    """Divides the colours by alpha, which undoes premultiply

    Alpha is the last of 2 or 4 channels, or in an image with layers that of the main picture.
    Other channels stay as they are, and so does an image that has no alpha. A pixel whose alpha
    is 0, negative or NaN keeps its colours.

    opaque: float, from 1e-30 to 1e+30
        an opaque pixel's alpha; without it, 1 for floats and the largest value for integers, as
        scaled by any earlier convert
    force: bool
        converts even an image whose file says that there is no need

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        unpremultiply
        unpremultiply opaque=100
    """

@overload
def unpremultiply(
    array: NDArray[Any],
    /,
    *,
    opaque: _Float | None = None,
    force: bool = False,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def unpremultiply(
    array: _Array,
    /,
    *,
    opaque: _Float | None = None,
    force: bool = False,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def unsharp(
    array: _Kind,
    /,
    *,
    sigma: _FloatPerAxis = 1.0,
    amount: _Float = 1.0,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Sharpens, by adding the difference from a Gaussian blur

    The result is input + amount * (input - blurred). It is computed in float and rounded once,
    to the input's type, so integers saturate. NaN and infinity spread over the blur's window.

    sigma: float or (x, y, z), from 0 to 100000
        the blur's standard deviation; 0 leaves an axis alone
    amount: float
        how many times the difference is added
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        unsharp sigma=2 amount=0.7
        unsharp sigma=1
    """

@overload
def unsharp(
    array: NDArray[Any],
    /,
    *,
    sigma: _FloatPerAxis = 1.0,
    amount: _Float = 1.0,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def unsharp(
    array: _Array,
    /,
    *,
    sigma: _FloatPerAxis = 1.0,
    amount: _Float = 1.0,
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "mirror",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
@overload
def upsample(array: _Kind, /, **options: Unpack[_Options]) -> _Kind:
    """Doubles the width and the height by repeating samples

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        upsample
    """

@overload
def upsample(array: NDArray[Any], /, **options: Unpack[_Options]) -> NDArray[Any]: ...
@overload
def upsample(array: _Array, /, **options: Unpack[_Options]) -> Any: ...
@overload
def warp(
    array: _Kind,
    /,
    *,
    matrix: ArrayLike,
    size: _IntPerAxis | None = None,
    method: Literal["linear", "nearest", "spline"] = "linear",
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "constant",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> _Kind:
    """Resamples the image through an affine matrix

    The result is that of SciPy's `affine_transform` of order 1, 0 or 3, with the axes in the
    order x, y, z. Whole positions are the centres of samples. A 2x3 matrix treats each slice
    alike. The border extends the samples before they are blended, so `constant` and `wrap` are
    SciPy's `grid- constant` and `grid-wrap`. With `nearest`, a tie goes to the higher index.
    Nothing is smoothed first, so use `resize` to shrink. NaN and infinity reach the results in
    which they have a weight above 0. `spline` is the cubic B-spline through the samples. It is
    the sharpest method, but it overshoots, where integers saturate, and it spreads NaN and
    infinity over 15 samples to each side. The spacing and the place in the world follow the
    samples. With `border=wrap`, a tile that crosses an edge needs all of that axis in memory.

    matrix: matrix, as [z][y][x], from -1073741824 to 1073741824
        2x3 or 3x4; it takes an output's x, y, z and 1 to the input's x, y and z
    size: int or (x, y, z), from 0 to 536870912
        the result's extents; 0 or none keeps the input's
    method: 'linear' | 'nearest' | 'spline'
        how to read between the samples
    border: 'mirror' | 'reflect' | 'nearest' | 'wrap' | 'constant'
        what lies beyond the image's edge
    value: float
        the sample value of a constant border

    `axes`, `spacing`, `out` and `progress` are as for `clfilter.apply`. Per-axis values are
    named, as in dict(z=1, y=2, x=2), or go in the order x, y, z: the reverse of a NumPy shape.
    Those left out are 0, and a single number serves every axis.

    As pipeline text:
        warp matrix=0.9,0.2,-3/-0.1,1.1,2.5
        warp matrix=0.5,0.25,-4/-0.5,1.5,0 size=70,50 method=nearest
        warp matrix=0.8,0.1,0.3,0/0,1.2,-0.2,1/0.05,0.1,0.7,-1
        warp matrix=1.2,0.1,-0.3/-0.2,0.7,0.4 method=spline
    """

@overload
def warp(
    array: NDArray[Any],
    /,
    *,
    matrix: ArrayLike,
    size: _IntPerAxis | None = None,
    method: Literal["linear", "nearest", "spline"] = "linear",
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "constant",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def warp(
    array: _Array,
    /,
    *,
    matrix: ArrayLike,
    size: _IntPerAxis | None = None,
    method: Literal["linear", "nearest", "spline"] = "linear",
    border: Literal["mirror", "reflect", "nearest", "wrap", "constant"] = "constant",
    value: _Float = 0.0,
    **options: Unpack[_Options],
) -> Any: ...
