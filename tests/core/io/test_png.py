"""Reading and writing PNG files, compared with PyPNG."""

import struct
import zlib
from pathlib import Path

import numpy as np
import png
import pytest
from harness import SAMPLE, data_files, noise, read_png, refusal, run


@pytest.mark.sample(30)
@pytest.mark.parametrize("path", data_files("formats/png/*.png"))
def test_a_valid_file_reads_as_pypng_reads_it_and_copies_whole(path):
    warnings = run("-i", path, "-o", "copy.npy", "-o", "in=copy.png").stderr
    assert all("leaves out" in line for line in warnings.splitlines())
    expected = read_png(path)
    for copy in [np.load("copy.npy"), read_png("copy.png")]:
        assert copy.dtype == expected.dtype
        np.testing.assert_array_equal(copy, expected)


@pytest.mark.parametrize("path", data_files("formats/png-broken/*.png"))
def test_a_broken_file_gives_an_error_and_no_output(path):
    assert path.name in run("-i", path, "-o", "out.png", status=1).stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize("share", [0, 0.0001, 0.5, 0.9999])
def test_a_file_that_is_cut_short(share):
    whole = SAMPLE.read_bytes()
    Path("short.png").write_bytes(whole[: int(len(whole) * share)])
    message = run("-i", "short.png", "-o", "out.png", status=1).stderr
    assert "cut short" in message or "empty" in message


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 2), (1, 1, 3), (5, 7, 4)])
def test_writing(shape, dtype):
    np.save("in.npy", noise(shape, dtype))
    run("-i", "in.npy", "-o", "OUT.PNG")
    np.testing.assert_array_equal(read_png("OUT.PNG"), noise(shape, dtype))


def test_gamma_is_passed_on_and_not_applied():
    with open("in.png", "wb") as file:
        png.Writer(2, 1, greyscale=True, gamma=0.25).write(file, [[10, 200]])
    run("-i", "in.png", "-o", "out.png", "crop x=1")
    *_, rows, info = png.Reader("out.png").read()
    assert info["gamma"] == 0.25 and [list(row) for row in rows] == [[200]]


def test_faults_that_libpng_would_pass_over_in_silence():
    def write(*chunks):
        with open("in.png", "wb") as file:
            header = b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0)
            png.write_chunks(file, [header, *chunks, (b"IEND", b"")])

    row = zlib.compress(b"\0a")
    write((b"IDAT", row[:-4]), (b"IDAT", bytes(4)))
    assert "data check" in run("-i", "in.png", "-o", "out.npy", status=1).stderr
    write((b"tRNS", b"a"), (b"IDAT", row))
    assert run("-i", "in.png", "-o", "out.npy").stderr.count("tRNS") == 1
    write((b"IDAT", zlib.compress(b"\0a\0b")))
    assert "Too much image data" in run("-i", "in.png", "-o", "out.npy").stderr


def test_what_png_cannot_hold_is_refused():
    message = refusal(noise((4, 4)), "box radius=1", output="out.png")
    assert "convert" in message and "tonemap" in message
    assert "volume" in refusal(noise((5, 5, 5), "u1"), "", output="out.png")
    assert "channels" in refusal(noise((1, 5, 5, 5), "u1"), "", output="out.png")
