"""Reading and writing NPY files, and the meaning that their axes get."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import apply, assert_rounded, noise, refusal, run
from scipy import ndimage

RAMP = np.arange(15).reshape(3, 5)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "stored, read",
    [("u1", "u1"), (">u2", "u2"), ("<i2", "i2"), (">f2", "f2"), (">f4", "f4"), ("i1", "i2")]
    + [("<u4", "u4"), (">i4", "i4")]
    + [(wide, "f4") for wide in ["<i8", ">u8", ">f8"]],
)
def test_types_and_orders(stored, read, order):
    result = apply(np.array(RAMP, stored, order=order), "")
    assert result.dtype == read
    np.testing.assert_array_equal(result, RAMP)


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_versions(version):
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, RAMP.astype("u1"), version)
    run("-i", "in.npy", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), RAMP)


@pytest.mark.parametrize(
    "values, warns", [([0.5, np.nan], False), ([0.1], True), ([2**24 + 1], True)]
)
def test_a_warning_comes_exactly_when_values_change(values, warns):
    np.save("in.npy", [values])
    assert ("rounded" in run("-i", "in.npy", "-o", "out.npy").stderr) == warns


@pytest.mark.parametrize(
    "shape, axes, stated",
    [
        ((9,), "x", False),
        ((6, 7, 1), "yxc", False),
        ((6, 7, 3), "yxc", False),
        ((6, 7, 5), "zyx", False),
        ((5, 6, 7, 3), "zyxc", False),
        ((6, 7, 3), "zyx", True),
        ((3, 6, 7), "cyx", True),
        ((7, 6, 5), "xyz", True),
        ((2, 4, 3, 6, 7), "tzcyx", True),
        ((7, 6, 5, 2), "XYZT", True),
    ],
)
def test_a_blur_crosses_neither_channels_nor_time(shape, axes, stated):
    image = noise(shape)
    sigma = [float(axis in "xyz") for axis in axes.lower()]
    result = apply(image, "gaussian sigma=1", *["--axes", axes] * stated)
    assert_rounded(result, ndimage.gaussian_filter(image.astype(float), sigma, mode="mirror"))


def test_info():
    np.save("in.npy", noise((2, 4, 3, 6, 7), "i2"))
    info = json.loads(run("--info", "in.npy", "--axes", "tzcyx", "--json").stdout)
    facts = [info[key] for key in ["width", "height", "depth", "channels", "frames", "type"]]
    assert facts == [7, 6, 4, 3, 2, "i16"]


@pytest.mark.parametrize(
    "array, cause",
    [
        (np.ones((2, 2), complex), "c16"),
        (np.ones((2, 2), "f4,f4"), "structured"),
        (np.array([["text"]]), "U4"),
        (np.ones((0, 3)), "empty"),
        (np.float32(1), "single number"),
        (np.ones((2,) * 5), "--axes"),
    ],
)
def test_what_is_no_image_is_refused_by_cause(array, cause):
    assert cause in refusal(array, "")


def test_wrong_axes():
    assert "dimensions" in refusal(RAMP, "", "--axes", "zyx", status=2)
    assert "at most once" in refusal(RAMP, "", "--axes", "xx", status=2)


def test_every_truncation_is_noticed():
    np.save("whole.npy", RAMP.astype("u1"))
    whole = Path("whole.npy").read_bytes()
    for length in [7, 9, 40, 127, len(whole) - 1]:
        Path("short.npy").write_bytes(whole[:length])
        assert "cut short" in run("-i", "short.npy", "-o", "out.npy", status=1).stderr


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "axes, shape",
    [("tcyx,c=2", (6, 2, 5, 7)), ("czyx,c=3", (3, 4, 5, 7)), ("tzyxc,t=4", (4, 3, 5, 7, 2))],
)
def test_axes_with_extents_split_the_first_dimension(axes, shape, order):
    array = noise(shape)
    np.save("in.npy", array.reshape(12, *shape[2:]).copy(order))
    np.save("whole.npy", array)
    for name in ["in.npy", "whole.npy"]:
        run("-i", name, "-o", "out.npy", "--axes", axes, "--host-memory", "500")
        np.testing.assert_array_equal(np.load("out.npy"), array)


@pytest.mark.parametrize(
    "shape, cause",
    [((5, 7), "2 dimensions"), ((9, 5, 7), "9 pages"), ((2, 4, 5, 7), "extent of t is 2")],
)
def test_extents_that_do_not_fit_are_refused(shape, cause):
    np.save("in.npy", noise(shape))
    assert cause in run("--info", "in.npy", "--axes", "tcyx,c=2", status=2).stderr
