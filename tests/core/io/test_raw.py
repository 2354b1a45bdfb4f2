"""Reading and writing files of bare samples, whose layout --raw gives."""

import numpy as np
import pytest
from harness import noise, run


@pytest.mark.parametrize(
    "layout, dtype, shape, offset",
    [
        ("7x6x5,u16", "<u2", (5, 6, 7), 0),
        ("7x6x5, int16, BE", ">i2", (5, 6, 7), 0),
        ("f64,be,7x6,offset=3", ">f8", (6, 7), 3),
        ("7x6x5,u8,channels=2,frames=3", "u1", (3, 5, 6, 7, 2), 0),
    ],
)
def test_the_layout_is_the_users(layout, dtype, shape, offset):
    array = (noise(shape) * 200).astype(np.uint8).astype(dtype)
    with open("in.bin", "wb") as file:
        file.write(b"P5\n"[:offset] + array.tobytes())
    run("-i", "in.bin", "--raw", layout, "-o", "out.npy", "-o", "in=out.raw")
    result = np.load("out.npy")
    np.testing.assert_array_equal(result, array)
    np.testing.assert_array_equal(np.fromfile("out.raw", result.dtype), array.ravel())


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ([], 2, "--raw 512x512x300"),
        (["--raw", "7x6x5"], 2, "extents and type"),
        (["--raw", "7x6x5,u17"], 2, "'u17'"),
        (["--raw", "7x6x4,u16"], 1, "needs 336 bytes, but the file has 420"),
        (["--raw", "7x6x99999999999999999999,u16"], 1, "but the file has 420"),
    ],
)
def test_a_wrong_layout_is_refused(words, status, cause):
    noise((5, 6, 7), np.uint16).tofile("in.raw")
    assert cause in run("-i", "in.raw", "-o", "out.npy", *words, status=status).stderr


@pytest.mark.parametrize("axes, channels", [("tcyx,c=2", 2), ("tyx", 1), ("cyx", 6)])
def test_axes_split_the_depth(axes, channels):
    pages = noise((6, 4, 5), np.uint16)
    pages.tofile("in.raw")
    run("-i", "in.raw", "--raw", "5x4x6,u16", "--axes", axes, "-o", "out.raw")
    interleaved = np.moveaxis(pages.reshape(-1, channels, 4, 5), 1, -1)
    np.testing.assert_array_equal(np.fromfile("out.raw", np.uint16), interleaved.ravel())
