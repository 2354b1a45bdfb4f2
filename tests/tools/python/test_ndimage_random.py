"""Seeded random calls of clfilter.ndimage against SciPy, on each kind of array."""

import clfilter
import dask.array as da
import numpy as np
import pytest
from clfilter import ndimage
from scipy import ndimage as scipy_ndimage

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
MODES += ["grid-mirror", "grid-wrap", "grid-constant"]
TYPES = ["u1", "u1", "u2", "i2", "i1", "i4", "i8", "f4", "f4", "f8"]
GREY = ["grey_erosion", "grey_dilation", "grey_opening", "grey_closing", "white_tophat"]
GREY += ["black_tophat", "morphological_gradient", "morphological_laplace"]
SEEDS = range(40)


class Draw:
    """Draws the arguments of one call."""

    def __init__(self, family, seed):
        self.random = np.random.default_rng([seed, *family.encode()])
        self.ndim = self.pick(1, 2, 2, 2, 3, 3, 4, 5)
        longest = {1: 70, 2: 30, 3: 12}.get(self.ndim, 6)
        self.shape = tuple(self.integer(2, longest) for _ in range(self.ndim))
        self.axes = self.random.permutation(self.ndim)[: self.integer(1, 3)].tolist()
        self.names_axes = self.ndim > 3 or self.chance(0.3)
        self.axes = self.axes if self.names_axes else list(range(self.ndim))

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def integer(self, least, most):
        return int(self.random.integers(least, most + 1))

    def chance(self, share=0.5):
        return self.random.random() < share

    def every_axis(self):
        self.axes, self.names_axes = list(range(self.ndim)), False

    def array(self, types=TYPES):
        dtype = np.dtype(self.pick(*types))
        if dtype.kind == "f":
            return self.random.normal(0, 100, self.shape).astype(dtype)
        info = np.iinfo(dtype)
        values = self.random.integers(max(info.min, -20000), min(info.max, 65535), self.shape)
        return values.astype(dtype)

    def mask(self, share):
        return (self.random.random(self.shape) < share).astype(
            self.pick("?", "?", "u1", "i8", "f4")
        )

    def each(self, draw):
        return [draw() for _ in self.axes] if self.chance() else draw()

    def sizes(self, most=5):
        return [self.integer(1, most if len(self.axes) < 4 else 3) for _ in self.axes]

    def origins(self, sizes):
        return [self.integer(-(n // 2), (n - 1) // 2) for n in sizes] if self.chance(0.4) else 0

    def footprint(self):
        footprint = self.random.random(self.sizes()) < 0.6
        footprint.flat[self.integer(0, footprint.size - 1)] = True
        return footprint

    def border(self, per_axis=False):
        mode = self.each(lambda: self.pick(*MODES)) if per_axis else self.pick(*MODES)
        return {"mode": mode, "cval": self.pick(0, 7, 7, 2.5, -3)}

    def output(self):
        return {"output": self.pick("f4", "f8", "i2", "u1", "i4")} if self.chance(0.25) else {}

    def window(self):
        """Draws a box or a footprint, with its origin."""
        if self.chance():
            sizes = self.sizes()
            return {"size": sizes, "origin": self.origins(sizes)}
        # SciPy pairs a footprint's dimensions with ascending axes, but its origins with the given.
        self.axes.sort()
        footprint = self.footprint()
        return {"footprint": footprint, "origin": self.origins(footprint.shape)}


def whole_lines(draw):
    array, axis = draw.array([*TYPES, "u4"]), draw.integer(-draw.ndim, draw.ndim - 1)
    draw.every_axis()
    name = draw.pick("correlate1d", "convolve1d", "sobel", "prewitt", "laplace")
    if name.endswith("1d"):
        weights = draw.random.integers(-8, 9, draw.pick(1, 2, 3, 4, 7, 40)) / draw.pick(1, 4)
        (origin,) = np.ravel(draw.origins([len(weights)]))
        given = {"weights": weights, "axis": axis, "origin": origin, **draw.border()}
    else:
        given = draw.border(per_axis=True) | ({} if name == "laplace" else {"axis": axis})
        array = array // 16 if draw.ndim > 3 and array.dtype.kind != "f" else array
        given["cval"] = int(given["cval"])
    return name, array, given | draw.output()


def kernels(draw):
    if draw.ndim == 4 and draw.chance():
        draw.every_axis()
    draw.axes.sort()
    weights = draw.random.integers(-3, 4, draw.sizes()) / draw.pick(1, 1, 8)
    given = {"weights": weights, "origin": draw.origins(weights.shape), **draw.border()}
    return draw.pick("correlate", "convolve"), draw.array(), given | draw.output()


def means(draw):
    if draw.chance():
        draw.every_axis()
    sizes = draw.sizes(draw.pick(5, 40))
    given = {"size": sizes, "origin": draw.origins(sizes), **draw.border(per_axis=True)}
    return "uniform_filter", draw.array(), given | {"cval": draw.pick(0, 7)}


def gaussians(draw):
    name = draw.pick(
        "gaussian_filter", "gaussian_filter", "gaussian_laplace", "gaussian_gradient_magnitude"
    )
    if name == "gaussian_gradient_magnitude" or draw.chance():
        draw.every_axis()
    given = {"sigma": draw.each(lambda: draw.pick(0.7, 1, 2.5)), **draw.border(per_axis=True)}
    given |= draw.pick({}, {}, {"truncate": 2.2}, {"radius": 3})
    if name == "gaussian_filter" and draw.chance(0.6):
        return name, draw.array(), given | {"cval": 7}
    if name == "gaussian_filter":
        given["order"] = draw.each(lambda: draw.integer(0, 5))
    # An error of 1 grows without limit where integers wrap round, so these types have room.
    return name, draw.array(["f4", "f8"] + ["i4"] * (name == "gaussian_laplace")), given


def extremes(draw):
    if draw.ndim == 4 and draw.chance():
        draw.every_axis()
    name, given = draw.pick("minimum_filter", "maximum_filter", *GREY), draw.window()
    given |= draw.border(per_axis="size" in given)
    is_plain = name in GREY[:4] or name.endswith("filter")
    if (
        "footprint" in given
        and name in GREY
        and not draw.names_axes
        and draw.ndim < 4
        and draw.chance(0.4)
    ):
        given["structure"] = draw.random.integers(0, 18, given["footprint"].shape) / 2
    return name, draw.array(), given | (draw.output() if is_plain else {})


def ranks(draw):
    draw.axes.sort()
    given = draw.window() | draw.border() | draw.output()
    count = np.count_nonzero(given["footprint"]) if "footprint" in given else np.prod(given["size"])
    name, more = draw.pick(
        ("median_filter", {}),
        ("rank_filter", {"rank": draw.integer(-count, count - 1)}),
        ("percentile_filter", {"percentile": draw.integer(-100, 100)}),
    )
    array = draw.array()
    if draw.ndim == 1:
        # SciPy's code for one dimension takes every footprint as full, so its other code is used.
        array, draw.axes, draw.names_axes = array[None], [1], True
    return name, array, given | more


def binary(draw):
    if draw.ndim == 4 and draw.chance():
        draw.every_axis()
    draw.axes.sort()
    name = draw.pick(
        "erosion", "dilation", "opening", "closing", "propagation", "fill_holes", "hit_or_miss"
    )
    structure = scipy_ndimage.generate_binary_structure(len(draw.axes), draw.integer(1, 3))
    origin = 0
    if draw.chance():
        structure = draw.footprint()
        origin = draw.origins(structure.shape)
    if name == "hit_or_miss":
        structure = structure & (draw.random.random(structure.shape) < 0.3)
        misses = draw.footprint() if origin == 0 and draw.chance() else ~structure
        given = {"structure1": structure, "structure2": misses, "origin1": origin}
        return "binary_hit_or_miss", draw.mask(0.2), given
    # Without its centre, a structure may never come to rest.
    structure[tuple(np.array(structure.shape) // 2 + origin)] = True
    given = {"structure": structure, "origin": origin}
    if name != "fill_holes":
        given |= {"border_value": draw.integer(0, 1), "mask": draw.pick(None, draw.mask(0.6))}
    if name not in ("fill_holes", "propagation"):
        given |= {"iterations": draw.pick(1, 1, 2, 3, 40, 0, -1), "brute_force": True}
    share = {"erosion": 0.9, "opening": 0.9, "fill_holes": 0.65}.get(name, 0.05)
    return f"binary_{name}", draw.mask(share), given


def labels(draw):
    draw.shape = [
        size if axis in draw.axes else draw.pick(1, size) if draw.ndim < 4 else 1
        for axis, size in enumerate(draw.shape)
    ]
    structure = np.zeros([3] * draw.ndim, bool)
    joined = tuple(slice(None) if axis in draw.axes else 1 for axis in range(draw.ndim))
    structure[joined] = scipy_ndimage.generate_binary_structure(len(draw.axes), draw.integer(1, 3))
    draw.names_axes = False
    given = {
        "structure": structure,
        "output": draw.pick(None, None, np.uint16, np.int64, np.float32),
    }
    return "label", draw.mask(0.4), given


FAMILIES = {
    f.__name__: f for f in [whole_lines, kernels, means, gaussians, extremes, ranks, binary, labels]
}


def scipys_result(name, array, given):
    # SciPy's quick way to iterate corrupts memory if the structure is larger than the array.
    flood = {"iterations": 0, "brute_force": True}
    if name == "binary_propagation":
        return scipy_ndimage.binary_dilation(array, **flood, **given)
    if name == "binary_fill_holes":
        outside = {"mask": array == 0, "border_value": 1}
        return ~scipy_ndimage.binary_dilation(np.zeros_like(array), **flood, **outside, **given)
    return getattr(scipy_ndimage, name)(array, **given)


def as_kind(kind, array):
    if kind == "dask":
        return da.from_array(array, chunks=[max(2, size * 2 // 3) for size in array.shape])
    return clfilter.to_device(array) if kind == "device" else array


def on_host(kind, result):
    assert isinstance(
        result, {"numpy": np.ndarray, "dask": da.Array, "device": clfilter.DeviceArray}[kind]
    )
    return result.get() if kind == "device" else np.asarray(result)


def check(family, array, result, expected):
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    difference = np.abs(result.astype(float) - expected)
    if expected.dtype.kind == "f":
        assert difference.max() <= 2e-6 * max(np.abs(array).max(), np.abs(expected).max())
    elif family == "gaussians" or array.dtype.kind == "f":
        # A sum that is within rounding of a whole number may be truncated to its other side.
        wrapped = np.minimum(difference, 256.0**expected.itemsize - difference)
        assert wrapped.max() <= array.ndim and np.count_nonzero(wrapped) <= 2 + 0.02 * array.size
    else:
        np.testing.assert_array_equal(result, expected)


@pytest.mark.sample(1, per="family")
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_random_call_gives_scipys_result(family, seed):
    draw = Draw(family, seed)
    name, array, given = FAMILIES[family](draw)
    given |= {"axes": draw.axes} if draw.names_axes else {}
    expected = scipys_result(name, array, given)
    expected, count = expected if name == "label" else (expected, None)
    fits_device = all(each.itemsize < 8 and each.dtype != np.int8 for each in (array, expected))
    for kind in ["numpy", "dask"] + ["device"] * fits_device:
        result = getattr(ndimage, name)(as_kind(kind, array), **given)
        if name == "label":
            result, our_count = result
            assert type(our_count) is int and our_count == count
        check(family, array, on_host(kind, result), expected)
