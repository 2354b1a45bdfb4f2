"""The accessor `array.clfilter`, against xarray's own operations and SciPy."""

import clfilter
import clfilter.xarray
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from harness import noise
from scipy import ndimage

pytestmark = pytest.mark.filterwarnings("error")
BLUR = "gaussian sigma=2 physical=true"


def volume():
    coordinates = {
        "depth": ("depth", 5 + 2.0 * np.arange(8), {"units": "um"}),
        "Y": 30 - 1.5 * np.arange(10),
        "col": 0.5 * np.arange(12),
        "tag": ("col", list("abcdefghijkl")),
        "height": (("Y", "col"), noise((10, 12), seed=1)),
        "subject": "mouse",
    }
    dims = "depth", "Y", "col"
    return xr.DataArray(noise((8, 10, 12)), coordinates, dims, "scan", {"lens": 40})


def blurred(array):
    sigma = [{"depth": 1, "Y": 2 / 1.5, "col": 4}.get(dim, 0) for dim in array.dims]
    return array.copy(data=ndimage.gaussian_filter(array.values, sigma, mode="mirror"))


def assert_like(result, expected):
    xr.testing.assert_allclose(result, expected, atol=1e-5)
    xr.testing.assert_identical(result.copy(data=expected.values), expected)


@pytest.mark.parametrize(
    "dims",
    [
        ("col", "depth", "Y"),
        ("time", "depth", "Y", "col"),
        ("well", "Time", "depth", "position", "Y", "col"),
        ("depth", "Y", "col", "well", "position"),
    ],
)
@pytest.mark.parametrize("is_lazy", [False, True])
def test_names_coordinates_and_laziness_are_kept(dims, is_lazy):
    array = volume()
    for count, dim in enumerate(sorted({*dims} - {*array.dims}), 2):
        steps = xr.DataArray(np.linspace(0.5, 1, count, dtype="f4"), {dim: list("ABCD")[:count]})
        array = (array * steps).rename("scan").assign_attrs(lens=40)
    array = array.transpose(*dims)
    result = (array.chunk({"depth": 4}) if is_lazy else array).clfilter.apply(BLUR)
    assert isinstance(result.data, da.Array) == is_lazy
    assert_like(result.compute(), blurred(array))


def test_channels_are_not_mixed():
    stack = xr.DataArray(np.zeros((2, 8, 10, 12), "f4"), dims=("Band", "z", "row", "x"))
    stack[1] = 1000
    xr.testing.assert_allclose(stack.clfilter.apply("gaussian sigma=2"), stack)
    assert stack.chunk().clfilter.apply("gaussian sigma=2").name is None


@pytest.mark.parametrize(
    "pipeline, operation",
    [
        ("crop x=3 y=1 depth=4", lambda a: a[:4, 1:, 3:]),
        ("flip axis=xz ! crop x=2", lambda a: a[::-1, :, ::-1][..., 2:]),
        ("transpose axes=zxy", lambda a: a.transpose("Y", "col", "depth", transpose_coords=False)),
        ("project axis=y", lambda a: a.max("Y", keep_attrs=True)),
        ("crop x=3 ! project axis=z", lambda a: a[..., 3:].max("depth", keep_attrs=True)),
    ],
)
def test_moved_samples_keep_their_coordinates(pipeline, operation):
    xr.testing.assert_equal(
        volume().clfilter.apply(pipeline).drop_vars("height", errors="ignore"),
        operation(volume()).drop_vars("height", errors="ignore"),
    )


@pytest.mark.parametrize("is_even", [True, False])
def test_binned_coordinates_are_the_means(is_even):
    array = volume().drop_vars(["tag", "height"])
    array = array if is_even else array.assign_coords(col=array.col**2)
    result = array.assign_coords(volume().drop_vars("col").coords).clfilter.apply("bin factor=2")
    xr.testing.assert_allclose(result, array.coarsen(depth=2, Y=2, col=2).mean())
    assert result.depth.attrs == {"units": "um"}


@pytest.mark.parametrize(
    "pipeline", ["resize scale=1.5,2,1", "upsample ! crop x=1 ! maxpool", "pad before=2,1 after=1"]
)
def test_coordinates_say_where_the_samples_come_from(pipeline):
    """On a ramp whose value is its coordinate, the result is again its own coordinate."""
    ramp = volume().copy(data=np.broadcast_to(volume().col.values, (8, 10, 12)).astype("f4"))
    result = ramp.clfilter.apply(pipeline)[3, 3]
    inner = result[2:-2]
    offset = 0.25 if "maxpool" in pipeline else 0  # The greater of two is half a step on.
    np.testing.assert_allclose(inner, inner.col + offset, atol=1e-5)
    assert np.ptp(np.diff(result.col)) < 1e-9 and "tag" not in result.coords


def test_coordinates_that_cannot_be_right_are_dropped():
    array = volume().assign_coords(Y=0.5 * np.arange(10))
    turned = array.clfilter.apply("rotate degrees=20")
    assert turned.dims == array.dims and set(turned.coords) == {"depth", "subject"}
    uneven = array.assign_coords(col=array.col**2)
    assert set(uneven.clfilter.apply("pad before=2,1 after=1").coords) == {"depth", "Y", "subject"}
    assert "col" not in uneven.clfilter.apply("upsample").coords


def test_channel_coordinates_follow_picks_and_new_channels_have_none():
    stack = xr.DataArray(noise((7, 6, 8)), {"ch": list("abcdefg")}, ("ch", "y", "x"))
    xr.testing.assert_identical(stack.clfilter.apply("channels pick=5,1"), stack[[5, 1]])
    assert "ch" not in stack[:1].clfilter.apply("concat with=@in").coords
    colour = stack[0].assign_coords(x=np.arange(8)).clfilter.apply("demosaic")
    assert colour.dims == ("y", "x", "c") and set(colour.coords) == {"ch", "x"}


def test_a_table_has_dimensions_of_its_own():
    series = xr.concat([volume(), volume() * 2], "well").assign_coords(well=["A", "B"])
    table = series.clfilter.apply("stats")
    assert table.dims == ("well", "row", "column")
    np.testing.assert_allclose(table.sel(column="max", well="B"), [2 * volume().max()])


@pytest.mark.parametrize(
    "change, reason",
    [
        (lambda a: a.assign_coords(col=a.col**1.05), "'col' is not two or more evenly spaced"),
        (lambda a: a.drop_vars("Y"), "'Y' has no coordinate"),
        (lambda a: a.assign_coords(Y=a.Y.assign_attrs(units="mm")), "units differ: mm, um"),
    ],
)
def test_a_physical_size_needs_even_coordinates(change, reason):
    with pytest.raises(clfilter.ImageError, match=f"no spacing.*{reason}.*spacing="):
        change(volume()).clfilter.apply(BLUR)
    result = change(volume()).clfilter.apply(BLUR, spacing=(0.5, 1.5, 2))
    np.testing.assert_allclose(result, blurred(volume()), atol=1e-5)


def test_named_inputs_are_matched_by_name():
    array = xr.concat([volume(), volume() * 2], "well").expand_dims(time=3)
    gain = xr.DataArray(noise((8, 2)), dims=("depth", "well"))
    flat = volume()[0].T.drop_vars("depth")
    result = array.clfilter.apply("expr f=a*b-c b=@gain c=@flat", gain=gain, flat=flat)
    xr.testing.assert_allclose(result, array * gain - flat)
    grown = volume()[0].clfilter.apply("expr f=a+b b=@stack", stack=volume())
    assert grown.dims == volume().dims and "depth" not in grown.coords
    with pytest.raises(clfilter.ImageError, match="other coordinates along 'Y'"):
        array.clfilter.apply("expr f=a-b b=@flat", flat=flat[:, ::-1])
    with pytest.raises(clfilter.UsageError, match="'Y' and 'y' both stand for y"):
        array.clfilter.apply("expr f=a-b b=@flat", flat=flat.rename(Y="y"))
    with pytest.raises(clfilter.UsageError, match="dimension 'dose', which the array lacks"):
        array.clfilter.apply("expr f=a-b b=@flat", flat=flat.expand_dims("dose"))


def test_unknown_names_need_axes():
    array = volume().rename(Y="v", col="u")
    with pytest.raises(clfilter.UsageError, match="'v', 'u'.*axes="):
        array.clfilter.apply(BLUR)
    assert_like(array.clfilter.apply(BLUR, axes="zyx"), array.copy(data=blurred(volume())))


def test_progress_rises_once_over_all_loops():
    seen = []
    volume().expand_dims(well=2, time=3).clfilter.apply(BLUR, progress=seen.append)
    assert seen == sorted(seen) and seen[0] < 0.5 and seen[-1] == 1


def test_a_parameter_as_a_keyword_and_a_single_spacing_are_explained():
    with pytest.raises(clfilter.ImageError, match=r"sigma: .* pipeline text"):
        volume().clfilter.apply("gaussian", sigma=2)
    with pytest.raises(clfilter.UsageError, match="spacing takes"):
        volume().clfilter.apply(BLUR, spacing=2)
