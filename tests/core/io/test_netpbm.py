"""Reading and writing PBM, PGM, PPM and PFM files."""

import re
from pathlib import Path

import numpy as np
import pytest
from harness import data_files, noise, run


def read(content):
    Path("in.pnm").write_bytes(content)
    run("-i", "in.pnm", "-o", "out.npy")
    return np.load("out.npy")


def write(image, name):
    np.save("in.npy", image)
    run("-i", "in.npy", "-o", name)
    return Path(name).read_bytes()


@pytest.mark.parametrize(
    "content",
    [
        b"P5 3 2 255 \x0a\x20\x23\x0d\x00\xff",
        b"P5\n# made by hand\n3 2\n# 1 1\n255\n\x0a\x20\x23\x0d\x00\xff",
        b"P5\r\n3 2\r\n255\r\n\x0a\x20\x23\x0d\x00\xff",
        b"P2\n3 2\n255\n10 32 35\n13 0 255\n",
        b"\xef\xbb\xbfP2\r\n3\t2 255\r\n10 32 35 # a row\r\n13 0 255",
    ],
)
def test_one_picture_in_several_spellings(content):
    np.testing.assert_array_equal(read(content), [[10, 32, 35], [13, 0, 255]])


@pytest.mark.parametrize("content", [b"P1 3 2 101 0 1 0", b"P4 3 2\n\xbf\x40"])
def test_a_set_bit_is_black(content):
    np.testing.assert_array_equal(read(content), [[0, 255, 0], [255, 0, 255]])


def test_sixteen_bits_are_big_endian_and_keep_their_units():
    np.testing.assert_array_equal(
        read(b"P6 1 1 4095\n\x0f\xff\x01\x02\x00\x03"), [[[4095, 258, 3]]]
    )
    assert write(np.array([[258]], "u2"), "out.pgm") == b"P5\n1 1\n65535\n\x01\x02"


@pytest.mark.parametrize("path", data_files("formats/pnm/*.p[gp]m"))
def test_real_files(path):
    content = path.read_bytes()
    words = re.sub(rb"#.*\n", b"", content[:200]).split()
    width, height, dtype = int(words[1]), int(words[2]), ">u2" if int(words[3]) > 255 else "u1"
    shape = (height, width, 3) if words[0] == b"P6" else (height, width)
    raster = content[-int(np.prod(shape)) * np.dtype(dtype).itemsize :]
    np.testing.assert_array_equal(read(content), np.frombuffer(raster, dtype).reshape(shape))


def test_pfm_stores_the_bottom_row_first_in_the_order_of_its_sign():
    picture = np.array([[0.25], [8]], "f4")
    stored = write(picture, "out.pfm")
    assert stored.split()[:3] == [b"Pf", b"1", b"2"] and float(stored.split()[3]) == -1
    assert stored.endswith(np.array([8, 0.25], "<f4").tobytes())
    np.testing.assert_array_equal(read(stored), picture)
    big_endian = b"Pf\n1 2\n1.0\n" + np.array([8, 0.25], ">f4").tobytes()
    np.testing.assert_array_equal(read(big_endian), picture)


@pytest.mark.parametrize("dtype, name", [("u1", "a.ppm"), ("f4", "a.pfm"), ("f2", "a.pfm")])
def test_colour_comes_back(dtype, name):
    image = noise((5, 3, 3), dtype)
    np.testing.assert_array_equal(read(write(image, name)), image)


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"P5 3 2 255\n\x01", "cut short"),
        (b"P5 500000000 500000000 255\n\x01", "cut short"),
        (b"P5 0 2 255\n", "width"),
        (b"P5 1 1 70000\n\0\0", "70000"),
        (b"P2 1 1 9 10", "10"),
        (b"PF 1 1 0\n" + bytes(12), "scale"),
        (b"P2 2 1 9 " + b"0" * 60 + b"1 2", "too long"),
        (b"Pf 1 1 -1." + b"0" * 60 + b"\n" + bytes(4), "too long"),
        (b"GIF89a", "does not start like"),
    ],
)
def test_a_bad_file_gets_its_cause(content, cause):
    Path("bad.pgm").write_bytes(content)
    assert cause in run("-i", "bad.pgm", "-o", "out.npy", status=1).stderr
