"""Reading and writing JPEG files, compared with Pillow."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
from harness import SAMPLE, data_files, noise, read_png, refusal, run
from PIL import Image, ImageOps, JpegImagePlugin

PICTURE = read_png(SAMPLE)[100:161, 100:183, :3]
START_OF_FRAME, START_OF_SCAN = b"\xff\xc0", b"\xff\xda"


def encoded(samples=PICTURE, **options):
    content = io.BytesIO()
    Image.fromarray(samples).save(content, "JPEG", **options)
    return content.getvalue()


def exif(orientation, order="<", directory=8):
    """Returns an Exif block with two entries: the image's width and its orientation."""
    head = struct.pack(order + "2sHI", b"II" if order == "<" else b"MM", 42, directory)
    entries = struct.pack(order + "H HHII HHIH2x I", 2, 256, 4, 1, 6, 274, 3, 1, orientation, 0)
    return b"Exif\0\0" + head + entries


def pillows(content):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))


def ours(content):
    Path("in.jpg").write_bytes(content)
    warnings = run("-i", "in.jpg", "-o", "out.npy").stderr
    assert all("leaves out" in line for line in warnings.splitlines())
    return np.load("out.npy")


def failure(content):
    """Returns the one-line message with which a file's content is refused."""
    Path("in.jpg").write_bytes(content)
    message = run("-i", "in.jpg", "-o", "out.npy", status=1).stderr
    assert message.count("\n") == 1 and not Path("out.npy").exists()
    return message


@pytest.mark.parametrize("path", data_files("formats/jpeg/[!m]*.jpg"))
def test_a_valid_file_reads_as_pillow_reads_it(path):
    np.testing.assert_array_equal(ours(path.read_bytes()), pillows(path.read_bytes()))


@pytest.mark.parametrize("path", data_files("formats/jpeg/monkey12.jpg"))
def test_12_bits_are_refused_by_name(path):
    assert "12-bit" in failure(path.read_bytes())


def test_cmyk_is_read_as_inks_and_stays_cmyk():
    Image.fromarray(noise((20, 30, 4), "u1"), "CMYK").save("cmyk.jpg")
    content = Path("cmyk.jpg").read_bytes()
    inks = ours(content)
    np.testing.assert_array_equal(inks, pillows(content))
    run("-i", "in.jpg", "-o", "out.tif", "-o", "in=out.jpg")
    Image.fromarray(inks, "CMYK").save("expected.jpg", quality=90)
    with Image.open("out.tif") as tiff:
        assert tiff.mode == "CMYK"
        np.testing.assert_array_equal(tiff, inks)
    np.testing.assert_array_equal(
        *(pillows(Path(n).read_bytes()) for n in ["out.jpg", "expected.jpg"])
    )
    for source, target in [("in.jpg", "out.png"), ("out.tif", "out.exr")]:
        assert "cannot hold CMYK" in run("-i", source, "-o", target, status=1).stderr
    Path("out.npy").unlink()
    assert "inverted" in failure(content.replace(b"Adobe", b"Other"))


@pytest.mark.parametrize("samples", [PICTURE, PICTURE[..., 1], PICTURE[:1, :1]])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}])
def test_reading(samples, options):
    content = encoded(samples, **options)
    np.testing.assert_array_equal(ours(content), pillows(content))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_comes_out_upright(orientation, order):
    content = encoded(exif=exif(orientation, order))
    np.testing.assert_array_equal(ours(content), pillows(content))


@pytest.mark.parametrize("name", ["out.jpg", "out.png", "out.tif"])
def test_a_picture_is_never_turned_twice(name):
    Path("in.jpg").write_bytes(encoded(exif=exif(6)))
    run("-i", "in.jpg", "-o", name)
    assert pillows(Path(name).read_bytes()).shape == np.rot90(PICTURE).shape


@pytest.mark.parametrize("broken", [exif(0), exif(9), exif(6, directory=2**32 - 1), exif(6)[:30]])
def test_broken_exif_leaves_the_picture_as_stored(broken):
    np.testing.assert_array_equal(ours(encoded(exif=broken)), pillows(encoded()))


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("share", [0.01, 0.7, 0.9999])
def test_a_file_that_is_cut_short(share, progressive):
    whole = encoded(progressive=progressive, quality=95)
    assert "cut short" in failure(whole[: int(len(whole) * share)])


def test_a_damaged_scan():
    whole = encoded(quality=95)
    assert "Corrupt" in failure(whole[:-400] + whole[-2:])
    assert "Corrupt" in failure(whole[:-400] + bytes(400) + whole[-400:])


def test_spare_bytes_outside_the_scan_do_no_harm():
    padded = encoded().replace(START_OF_SCAN, b"spare" + START_OF_SCAN) + b"trailer"
    np.testing.assert_array_equal(ours(padded), pillows(encoded()))


def test_the_smallest_file_for_its_size_is_still_read():
    flat = np.full((1024, 1024), 128, "u1")
    np.testing.assert_array_equal(ours(encoded(flat, progressive=True, optimize=True)), flat)


@pytest.mark.parametrize("samples", [PICTURE, PICTURE[..., 1], PICTURE[:1, :1]])
@pytest.mark.parametrize(("quality", "chroma"), [(1, 2), (89, 2), (None, 0), (100, 0)])
def test_writing_gives_what_pillow_gives(samples, quality, chroma):
    np.save("in.npy", samples)
    run("-i", "in.npy", "-o", "OUT.JPEG", *(["--quality", quality] if quality else []))
    expected = encoded(samples, quality=quality or 90, subsampling=chroma)
    np.testing.assert_array_equal(pillows(Path("OUT.JPEG").read_bytes()), pillows(expected))
    with Image.open("OUT.JPEG") as written:
        assert samples.ndim == 2 or JpegImagePlugin.get_sampling(written) == chroma


@pytest.mark.parametrize("quality", ["0", "101", "high", "7.5"])
def test_a_wrong_quality(quality):
    assert "1 to 100" in refusal(PICTURE, "", "--quality", quality, output="out.jpg", status=2)


@pytest.mark.parametrize(
    ("shape", "dtype", "advice"),
    [
        ((4, 4), "f4", "tonemap"),
        ((4, 4), "u2", "convert type=u8"),
        ((1, 4, 4, 5), "u1", "channels pick=0,1,2"),
        ((5, 5, 5), "u1", "volume"),
        ((1, 65501), "u1", "65500"),
    ],
)
def test_what_jpeg_cannot_hold_is_refused(shape, dtype, advice):
    assert advice in refusal(noise(shape, dtype), "", output="out.jpg")


@pytest.mark.parametrize("dtype", ["u2", "i2"])
def test_the_advised_conversion_spans_the_range(dtype):
    limits = np.iinfo(dtype)
    samples = np.linspace(limits.min, limits.max, 256).astype(dtype)[None]
    advice = refusal(samples, "", output="out.jpg").split("'")[1]
    run("-i", "in.npy", "-o", "out.npy", advice)
    np.testing.assert_array_equal(np.load("out.npy")[0], np.arange(256))
