"""clfilter.ndimage: SciPy's interface, integers, the limits of float32, and refusals."""

import doctest
import inspect
import sys

import clfilter
import dask.array as da
import numpy as np
import pytest
from clfilter import ndimage
from clfilter.ndimage import _graph
from harness import ROOT, call
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as scipy_ndimage

pytestmark = pytest.mark.filterwarnings("error")
FUNCTIONS = sorted(set(ndimage.__all__) - {"UnsupportedError"})
KINDS = {"numpy": np.asarray, "dask": da.from_array, "device": clfilter.to_device}
DISC = np.hypot(*np.mgrid[-7:8, -7:8]) <= 7


def noise(dtype, shape=(24, 40)):
    return (np.random.default_rng(0).random(shape) * 255).astype(dtype)


def on_host(array):
    return array.get() if isinstance(array, clfilter.DeviceArray) else np.asarray(array)


def assert_as_scipy(name, array, *args, **kwargs):
    expected = getattr(scipy_ndimage, name)(array, *args, **kwargs)
    assert_array_equal(getattr(ndimage, name)(array, *args, **kwargs), expected, strict=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_scipys_signature(name):
    def described(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.kind, each.default) for each in parameters]

    assert described(ndimage) == described(scipy_ndimage)
    assert getattr(ndimage, name).__doc__


def test_a_function_that_we_lack_points_to_scipy():
    for name in set(scipy_ndimage.__all__) - set(FUNCTIONS):
        with pytest.raises(AttributeError, match=f"lacks {name}; use scipy.ndimage.{name}"):
            getattr(ndimage, name)
    assert not hasattr(ndimage, "gausian_filter")


def test_the_manuals_example_gives_what_it_shows():
    result = doctest.testfile(str(ROOT / "docs/ndimage.md"), module_relative=False)
    assert result.attempted and not result.failed


def test_scipy_is_not_needed():
    code = "import sys; sys.modules['scipy'] = None; from clfilter import ndimage\n"
    code += "print(ndimage.minimum_filter([[3.0, 1.0, 2.0, 4.0]], 3).tolist())"
    assert call(sys.executable, "-c", code).stdout.strip() == "[[1.0, 1.0, 1.0, 2.0]]"


BAD_CALLS = [
    ("gaussian_filter", {"sigma": (1, 2, 3)}),
    ("gaussian_filter", {"sigma": 1, "order": -1}),
    ("gaussian_filter", {"sigma": 1, "radius": 1.5}),
    ("gaussian_filter", {"sigma": 1, "mode": "edge"}),
    ("gaussian_filter", {"sigma": 1, "axes": (0, -2)}),
    ("gaussian_filter", {"sigma": 1, "axes": (2,)}),
    ("gaussian_filter", {"sigma": 1, "output": np.zeros(3)}),
    ("gaussian_filter1d", {"sigma": 1, "axis": 2}),
    ("gaussian_laplace", {"sigma": 1, "trunc": 3}),
    ("uniform_filter", {"origin": 2}),
    ("uniform_filter1d", {"size": 0}),
    ("correlate", {"weights": [1, 2]}),
    ("correlate", {"weights": [[1, 2]], "mode": ["wrap", "wrap"]}),
    ("convolve", {"weights": [[1, 2]], "origin": (0, 1)}),
    ("correlate1d", {"weights": []}),
    ("median_filter", {}),
    ("median_filter", {"size": 3, "mode": ["wrap", "wrap"]}),
    ("rank_filter", {"rank": 9, "size": 3}),
    ("rank_filter", {"rank": 1.0, "size": 3}),
    ("percentile_filter", {"percentile": 101, "size": 3}),
    ("minimum_filter", {}),
    ("minimum_filter", {"footprint": np.zeros((3, 3))}),
    ("grey_erosion", {}),
    ("binary_erosion", {"iterations": 1.5}),
    ("binary_erosion", {"mask": np.ones(3)}),
    ("binary_erosion", {"structure": np.ones(3)}),
    ("label", {"structure": np.ones((5, 5))}),
    ("label", {"structure": np.ones(3)}),
]


@pytest.mark.parametrize("name, given", BAD_CALLS)
def test_a_bad_argument_raises_scipys_type_of_error(name, given):
    with pytest.raises((ValueError, TypeError, RuntimeError)) as expected:
        getattr(scipy_ndimage, name)(noise("f4"), **given)
    with pytest.raises(expected.type) as raised:
        getattr(ndimage, name)(noise("f4"), **given)
    assert not isinstance(raised.value, ndimage.UnsupportedError)


REFUSALS = [
    ("gaussian_filter", noise(complex), {"sigma": 1}, "complex"),
    ("correlate", noise("f4"), {"weights": [[1j]]}, "complex"),
    ("correlate1d", noise("f8"), {"weights": [1e-60]}, "weights"),
    ("uniform_filter", noise("f8"), {"mode": "constant", "cval": 1e60}, "cval"),
    ("uniform_filter", noise("f8") * 1e60, {}, "too large"),
    ("sobel", noise("f8") * 1e36, {}, "too large"),
    ("grey_erosion", noise("i8") << 40, {"size": 3}, "do not fit"),
    ("sobel", noise("i4") << 22, {}, r"above 2\*\*31"),
    ("uniform_filter", noise("f4") * 1e10, {"output": np.int64}, r"above 2\*\*31"),
    ("gaussian_filter", noise("u4"), {"sigma": 1, "order": (1, 0)}, "wrapped round"),
    ("median_filter", noise("f4", (3, 3, 3, 3)), {"size": 3}, "more than three axes"),
    ("label", noise("?", (3, 3, 3, 3)), {}, "more than three dimensions"),
    ("label", noise("?"), {"structure": np.eye(3)}, "another structure"),
    ("sobel", da.ones((4, 4)), {"output": np.ones((4, 4))}, "Dask"),
]


@pytest.mark.parametrize("name, array, given, words", REFUSALS)
def test_what_we_cannot_do_is_refused(name, array, given, words):
    with pytest.raises(ndimage.UnsupportedError, match=words) as raised:
        getattr(ndimage, name)(array, **given)
    assert isinstance(raised.value, clfilter.UsageError)
    assert isinstance(raised.value, NotImplementedError)


@pytest.mark.sample(0)
@pytest.mark.parametrize("kind", KINDS)
def test_integers_that_float32_rounds_get_a_warning(kind):
    array = KINDS[kind](noise("i4") << 20 | 1)
    for name in ["median_filter", "uniform_filter", "white_tophat"]:
        with pytest.warns(UserWarning) as caught:
            on_host(getattr(ndimage, name)(array, 3))
        assert any("above 2**24" in str(each.message) for each in caught)


@pytest.mark.sample(1)
@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8"])
def test_morphology_keeps_large_integers(dtype):
    array = noise(dtype) * (2**24 - 1 if "u" in dtype else 2**23 - 1)
    assert_as_scipy("grey_opening", array, 3)
    assert_as_scipy("minimum_filter", array, 3, mode="constant", cval=np.inf)
    assert_as_scipy("maximum_filter", array, 4, mode="constant", cval=1000)
    assert_as_scipy("binary_erosion", array)


@pytest.mark.sample(0)
def test_a_device_array_gets_32_bits_in_place_of_64():
    array = noise("i4") * (2**23 - 1)
    result = ndimage.grey_erosion(clfilter.to_device(array), 3, output=np.int64)
    assert_array_equal(result.get(), scipy_ndimage.grey_erosion(array, 3), strict=True)


@pytest.mark.parametrize("scale, words", [(1e-60, "become 0"), (1e-42, "lose digits")])
def test_tiny_doubles_get_a_warning(scale, words):
    with pytest.warns(UserWarning, match=words) as caught:
        ndimage.minimum_filter((noise("f8") + 1) * scale, 3)
    assert caught[0].filename == __file__


@pytest.mark.sample(0)
@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_the_squares_of_a_gradient_stay_in_range(scale):
    array = noise("f8") * scale
    expected = scipy_ndimage.gaussian_gradient_magnitude(array, 1)
    assert_allclose(ndimage.gaussian_gradient_magnitude(array, 1), expected, atol=1e-4 * scale)


@pytest.mark.parametrize("kind", ["numpy", "dask"])
def test_comparing_doubles_with_their_minimum_filter_finds_the_pits(kind):
    array = noise("f8")
    pits = scipy_ndimage.minimum_filter(array, 3) == array
    assert pits.sum() > 50
    assert_array_equal(on_host(ndimage.minimum_filter(KINDS[kind](array), 3)) == array, pits)


@pytest.mark.sample(1)
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4"])
def test_flat_integers_get_scipys_level(dtype):
    """SciPy turns some levels into the next lower one, and others not."""
    levels = [*range(-255, 256), 1000, 1023, 4095, 16383, 32767, 65535]
    limits = np.iinfo(dtype)
    array = np.clip(levels, limits.min, limits.max).astype(dtype).repeat(3).reshape(-1, 3)
    lowered = 0
    for sigma in np.arange(0.3, 6, 0.1):
        assert_as_scipy("gaussian_filter1d", array, sigma)
        lowered += np.count_nonzero(scipy_ndimage.gaussian_filter1d(array, sigma) != array)
    for size in range(2, 12):
        assert_as_scipy("correlate1d", array, np.ones(size) / size)
    assert lowered > 100


@pytest.mark.sample(0)
@pytest.mark.parametrize("dtype", ["u1", "u2", "i4"])
def test_flat_integers_get_scipys_level_from_kernels_and_long_means(dtype):
    levels = np.array([*range(256), 4095, 65535]).clip(0, np.iinfo(dtype).max).astype(dtype)
    array = levels.repeat(36).reshape(-1, 6, 6)
    for size in [3, 5, 7, 13]:
        assert_as_scipy("correlate", array, np.ones((1, size, size)) / size**2, mode="nearest")
    for size in [49, 301, 2000]:
        assert_as_scipy("uniform_filter", array, (1, size, size), mode="nearest")


@pytest.mark.sample(0)
@pytest.mark.parametrize("dtype, share", [("u1", 1e-4), ("u2", 1e-2)])
def test_a_gaussian_of_integers_seldom_differs(dtype, share):
    array = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=(1000, 1000), dtype=dtype)
    expected = scipy_ndimage.gaussian_filter(array, 2)
    difference = np.abs(ndimage.gaussian_filter(array, 2) - expected.astype(int))
    assert difference.max() <= 2 and np.count_nonzero(difference) <= share * array.size


@pytest.mark.sample(0)
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f4"])
def test_generic_filters_call_the_derivative_and_wrap_round_as_scipy_does(dtype):
    array = noise("u2" if dtype.endswith("2") else "u1") * (250 if dtype.endswith("2") else 1)
    array = array.astype(dtype)
    for name in ["generic_laplace", "generic_gradient_magnitude"]:
        with np.errstate(invalid="ignore"):
            expected = getattr(scipy_ndimage, name)(
                array, scipy_ndimage.sobel, mode=["wrap", "mirror"]
            )
        for kind in ["numpy", "dask"] + ["device"] * (dtype != "i1"):
            result = getattr(ndimage, name)(
                KINDS[kind](array), ndimage.sobel, mode=["wrap", "mirror"]
            )
            assert_allclose(on_host(result), expected, rtol=2e-7, strict=True)


@pytest.mark.sample(0)
def test_nan_spreads_as_in_scipys_correlations():
    array = noise("u1").astype("f4")
    array[5, 7], array[20, 30] = np.nan, np.inf
    assert_as_scipy("correlate1d", array, [1, 0, 2, 4], origin=-2)
    assert_as_scipy("correlate", array, [[1, 0], [2, 4]], origin=-1)
    assert_as_scipy("sobel", array)
    assert_as_scipy("binary_erosion", array)


@pytest.mark.sample(0)
@pytest.mark.parametrize("cval", [np.nan, np.inf, -np.inf])
def test_the_constant_need_not_be_finite(cval):
    array, border = noise("u1").astype("f4"), {"mode": "constant", "cval": cval}
    assert_as_scipy("sobel", array, **border)
    assert_as_scipy("correlate1d", noise("u1"), [1, 2, 1, 3], origin=1, output="f4", **border)
    assert_as_scipy("convolve", array, [[1, 0], [2, 4]], origin=-1, **border)
    # SciPy does not define the order of NaN.
    for window in [{"size": (3, 4)}, {"footprint": np.tri(3), "origin": 1}] * (cval == cval):
        for name in ["minimum_filter", "maximum_filter", "median_filter"]:
            assert_as_scipy(name, array, **window, **border)


@pytest.mark.sample(0)
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize(
    "window", [{"size": (20, 18)}, {"footprint": DISC}, {"footprint": DISC[::2, ::2]}]
)
def test_ranks_in_large_windows(dtype, window):
    array = noise("f4").astype(dtype) - (100 if dtype != "u1" else 0)
    assert_as_scipy("percentile_filter", array, 30, **window, origin=(1, -2))


@pytest.mark.parametrize("kind", ["numpy", "device"])
def test_output_may_be_an_array_and_even_the_input(kind):
    array = noise("f4")
    expected = scipy_ndimage.minimum_filter(array, 3)
    other, same = (
        KINDS[kind](np.zeros(array.shape[::-1], "f4")).transpose(),
        KINDS[kind](array.copy()),
    )
    for output in [other, np.zeros(array.shape, ">f8"), same]:
        assert ndimage.minimum_filter(same, 3, output=output) is output
        assert_array_equal(on_host(output), expected)


@pytest.mark.sample(0)
@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "f8"])
def test_masks_and_labels_fill_an_output_as_in_scipy(dtype):
    array = noise("u1") > 100
    for name in ["binary_dilation", "binary_fill_holes", "binary_hit_or_miss"] + ["label"] * (
        dtype != "?"
    ):
        ours, theirs = np.full(array.shape, 7, dtype), np.full(array.shape, 7, dtype)
        result = getattr(ndimage, name)(array, output=ours)
        expected = getattr(scipy_ndimage, name)(array, output=theirs)
        assert result is ours if expected is theirs else result == expected
        assert_array_equal(ours, theirs)
    with pytest.raises(RuntimeError, match="insufficient bit-depth"):
        ndimage.label(np.arange(600) % 2, output=np.uint8)


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_array_gives_an_empty_one(kind):
    array = KINDS[kind](np.zeros((0, 5), "f4"))
    labels, count = ndimage.label(array)
    results = [ndimage.gaussian_filter(array, 1), ndimage.median_filter(array, 4)]
    results += [ndimage.binary_erosion(array), labels]
    assert [type(result) for result in results] == [type(array)] * 4 and count == 0
    assert [(each.shape, each.dtype) for each in results] == [((0, 5), t) for t in "ff?i"]


@pytest.mark.sample(0)
def test_a_single_number_is_an_array_of_no_dimensions():
    for name, args in [
        ("gaussian_filter", [1]),
        ("correlate", [2]),
        ("median_filter", [3]),
        ("binary_dilation", []),
        ("laplace", []),
    ]:
        assert_as_scipy(name, np.float64(2.5), *args)
    assert ndimage.label(3) == scipy_ndimage.label(3)


def test_structures_are_scipys():
    for rank in range(5):
        for connectivity in range(5):
            assert_as_scipy("generate_binary_structure", rank, connectivity)
    for structure in [DISC[::3, ::4], np.tri(2, 3), [1, 0, 1]]:
        for iterations in range(4):
            assert_as_scipy("iterate_structure", structure, iterations)
    assert ndimage.iterate_structure(DISC, 3, origin=(1, -2))[1] == [3, -6]


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_an_ordinary_call_is_one_pipeline_on_the_callers_memory(dtype, monkeypatch):
    array, inputs = noise(dtype, (5, 6, 7)), []
    monkeypatch.setattr(_graph, "apply", lambda given, *_, **__: inputs.append(given) or given)
    names = ["gaussian_filter", "uniform_filter", "median_filter", "grey_opening", "white_tophat"]
    for name in [*names, "gaussian_gradient_magnitude"]:
        getattr(ndimage, name)(array, 3)
    assert len(inputs) == 6 and all(given is array for given in inputs)


def test_a_dask_array_stays_lazy():
    def explode(_):
        raise AssertionError("a chunk was computed")

    array = da.ones((8, 8), "i8", chunks=4).map_blocks(explode, meta=np.empty((0, 0), "i8"))
    results = [ndimage.gaussian_filter(array, 1), ndimage.median_filter(array, footprint=DISC)]
    results += [ndimage.binary_dilation(array, iterations=70), ndimage.binary_fill_holes(array)]
    assert all(isinstance(result, da.Array) for result in results)


@pytest.mark.sample(0)
def test_scipys_own_tests_pass_or_have_a_named_cause():
    report = call(sys.executable, ROOT / "tools/dev/scipy_ndimage_tests.py").stdout
    assert "UNEXPLAINED" not in report and " pass\n" in report


def test_named_axes_and_mappings_are_refused():
    with pytest.raises(TypeError, match=r"sigma takes .* not a mapping"):
        ndimage.gaussian_filter(np.ones((2, 2)), {0: 2, 1: 2})
    with pytest.raises(TypeError, match="by its number"):
        ndimage.sobel(np.ones((2, 2)), "x")
