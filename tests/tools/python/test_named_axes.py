"""Axes that are named by an xarray's dims, and per-axis values that are named by their keys."""

import clfilter
import numpy as np
import pytest
import xarray as xr
from harness import noise
from scipy import ndimage

pytestmark = pytest.mark.filterwarnings("error")


def blurred(array, sigmas):
    return ndimage.gaussian_filter(array, sigmas, mode="mirror")


@pytest.mark.parametrize(
    "dims, sigmas",
    [
        ("c z y x", (0, 1, 2, 3)),
        ("Time Z Y X", (0, 1, 2, 3)),
        ("band lat lon", (0, 2, 3)),
        ("x y", (3, 2)),
        ("z y", (1, 2)),
        ("row col channel", (2, 3, 0)),
        ("t c z y x", (0, 0, 1, 2, 3)),
    ],
)
def test_dims_name_the_axes(dims, sigmas):
    samples = noise([9 + 3 * sigma if sigma else 2 for sigma in sigmas])
    result = clfilter.gaussian(xr.DataArray(samples, dims=dims.split()), sigma=dict(z=1, y=2, x=3))
    np.testing.assert_allclose(result, blurred(samples, sigmas), atol=1e-6)


def test_the_next_call_still_knows_the_channels():
    samples = np.zeros((2, 9, 9), np.float32)
    samples[1] = 1000
    once = clfilter.gaussian(xr.DataArray(samples, dims=[*"cyx"]), sigma=1)
    assert not clfilter.gaussian(once, sigma=1)[0].any()


def test_further_inputs_follow_their_own_dims_or_the_first_inputs():
    first, second = noise((2, 5, 6)), noise((2, 5, 6), seed=1)
    labelled = xr.DataArray(first, dims=["c", "y", "x"])
    for other in [second, xr.DataArray(second.T, dims=["x", "y", "c"])]:
        assert np.array_equal(clfilter.expr(labelled, f="a + b", b=other), first + second)


def test_axes_come_before_dims_and_nameless_dims_change_nothing():
    samples = noise((8, 9, 10))
    expected = clfilter.gaussian(samples, sigma=1)
    labelled = xr.DataArray(samples, dims=["c", "y", "x"])
    assert np.array_equal(clfilter.gaussian(labelled, sigma=1, axes="zyx"), expected)
    assert np.array_equal(clfilter.gaussian(xr.DataArray(samples), sigma=1), expected)


@pytest.mark.parametrize(
    "dims, axes",
    [
        ("wavelength y x", "zyx"),
        ("y x wavelength", "yxc"),
        ("band northing easting", "cyx"),
        ("time lev lat lon", "tzyx"),
        ("well z y x", "tzyx"),
        ("well c y x", "tcyx"),
        ("time channel", "yx"),
    ],
)
def test_unknown_dims_are_never_guessed_in_silence(dims, axes):
    samples = noise([2 if axis in "tc" else 9 for axis in axes])
    with pytest.warns(UserWarning, match=f"taken as {axes}; give axes="):
        result = clfilter.gaussian(xr.DataArray(samples, dims=dims.split()), sigma=1)
    expected = blurred(samples, [axis in "xyz" for axis in axes])
    np.testing.assert_allclose(result, expected, atol=1e-6)


def test_dims_that_cannot_be_kept_are_named():
    with pytest.raises(clfilter.UsageError, match="give axes="):
        clfilter.relu(xr.DataArray(np.zeros((2,) * 6), dims=["well", *"tczyx"]))
    with pytest.warns(UserWarning, match="give filters axes='cyx'"):
        clfilter.to_device(xr.DataArray(noise((2, 9, 9)), dims=[*"cyx"]))


def test_four_dimensions_with_a_long_last_one_keep_their_result_but_warn():
    samples = noise((8, 9, 10, 6))
    with pytest.warns(UserWarning, match="taken as zyxc, with 6 channels; give axes=") as told:
        result = clfilter.gaussian(samples, sigma=1)
    assert told[0].filename == __file__
    assert np.array_equal(result, clfilter.gaussian(samples, sigma=1, axes="zyxc"))
    clfilter.relu(samples[..., :4])


def test_five_dimensions_get_no_suggested_order():
    with pytest.raises(clfilter.ImageError, match="axes=") as raised:
        clfilter.relu(np.zeros((2,) * 5))
    assert "zyx" not in str(raised.value)


def test_an_axis_that_is_not_named_is_left_alone():
    samples = noise((8, 10, 12))
    result = clfilter.gaussian(samples, sigma=dict(y=2))
    np.testing.assert_allclose(result, blurred(samples, (0, 2, 0)), atol=1e-6)
    assert clfilter.resize(samples, scale=dict(z=2)).shape == (16, 10, 12)
    assert clfilter.resize(samples, size=dict(y=5)).shape == (8, 5, 12)
    assert clfilter.bin(samples, factor=dict(y=2, x=3)).shape == (8, 5, 4)
    result = clfilter.gaussian(samples, sigma=2, physical=True, spacing=dict(z=2, y=1, x=1))
    np.testing.assert_allclose(result, blurred(samples, (1, 2, 2)), atol=1e-6)


@pytest.mark.parametrize("value", [{}, dict(t=1), dict(x=1, X=2), dict(x="a")])
def test_wrong_names_are_refused(value):
    with pytest.raises(clfilter.UsageError, match="sigma takes"):
        clfilter.gaussian(noise((9, 9)), sigma=value)


@pytest.mark.parametrize(
    "array, options, words",
    [
        (np.ones((2, 2)), dict(axes=0), "axes takes a letter for each dimension"),
        (np.ones((2, 2)), dict(axes=("y", "x")), "axes takes a letter for each dimension"),
        (np.ones((2, 2)), dict(axes={"in": (0, 1)}), "axes takes a letter for each dimension"),
        (np.ones((2, 2)), dict(spacing=2), "spacing takes a number for each"),
        (np.ones((2, 2)), dict(sigma=2), "sigma: .* go in the pipeline text"),
        ("scan.nii", {}, "'scan.nii' is not an array; clfilter.read"),
        (None, {}, "NoneType is not an array"),
    ],
)
def test_a_newcomers_mistake_is_named(array, options, words):
    with pytest.raises(clfilter.Error, match=words):
        clfilter.apply(array, "gaussian sigma=1", **options)
