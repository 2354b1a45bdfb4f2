"""Reading camera raw files. Most of the inputs are DNGs that the tests write with tifffile."""

import json
from itertools import product
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import rawpy
import tifffile
from dng import MOSAIC, XYZ_TO_CAMERA, fractions, tags_of, upright, write_dng
from harness import data_files, noise, read_png, refusal, run
from PIL import ExifTags, Image

SRGB_TO_XYZ = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
SRGB_TO_CAMERA = XYZ_TO_CAMERA @ SRGB_TO_XYZ
X_TRANS = "ggrggb" + "ggbggr" + "brgrbg" + "ggbggr" + "ggrggb" + "rbgbrg"


def write_compressed_dng(height=16, width=16):
    corners = product(range(0, MOSAIC.shape[0], height), range(0, MOSAIC.shape[1], width))
    blocks = [MOSAIC[y : y + height, x : x + width].copy() for y, x in corners]
    layout = {"rowsperstrip": height} if width == MOSAIC.shape[1] else {"tile": (height, width)}
    write_dng(
        (imagecodecs.ljpeg_encode(block, bitspersample=16) for block in blocks),
        options={"shape": MOSAIC.shape, "dtype": "u2", "compression": "jpeg", "bitspersample": 16}
        | layout,
    )


def overwrite_tag(name, change):
    with tifffile.TiffFile("in.dng", mode="r+b") as file:
        tag = file.pages[0].tags[name]
        tag.overwrite(change(tag.value))


def read(path="in.dng"):
    """Returns a file's mosaic and camera metadata, and asserts that reading gives no warning."""
    run("-i", path, "-o", "out.npy")
    described = run("--info", path, "--json")
    assert not described.stderr
    return np.load("out.npy"), json.loads(described.stdout)["camera"]


def failure(path="in.dng"):
    """Returns the one-line message with which a file is refused."""
    message = run("-i", path, "-o", "out.npy", status=1).stderr
    assert message.count("\n") == 1 and not Path("out.npy").exists()
    return message


def colours_of(pattern, shape):
    """Returns the character code of the colour at each site of a mosaic."""
    tile = np.frombuffer(pattern.encode(), "u1").reshape(2, 2)
    return np.tile(tile, shape)[: shape[0], : shape[1]]


@pytest.mark.parametrize("path", data_files("formats/raw/colorchart.dng"))
def test_a_real_file(path):
    mosaic, camera = read(path)
    assert mosaic.shape == (1156, 1734) and mosaic.dtype == np.uint16
    np.testing.assert_array_equal(mosaic, tifffile.imread(path)[26:, 152:1886])
    with rawpy.imread(str(path)) as raw:
        np.testing.assert_allclose(camera.pop("camera_matrix"), raw.color_matrix[:, :3].flat, 1e-3)
    assert camera.pop("white_balance") == pytest.approx([2.477, 1, 2.477 / 1.462])
    assert camera == {"bayer_pattern": "rggb", "black_level": [2056] * 3, "white_level": [15000]}


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("pattern", ["rggb", "bggr", "grbg", "gbrg"])
def test_samples_stay_and_the_rest_is_metadata(pattern, order):
    write_dng(pattern=pattern, options={"byteorder": order})
    mosaic, camera = read()
    np.testing.assert_array_equal(mosaic, MOSAIC)
    assert camera["bayer_pattern"] == pattern
    assert camera["black_level"] == [512] * 3 and camera["white_level"] == [16000]
    assert camera["white_balance"] == pytest.approx([2, 1, 1.25])
    balanced = SRGB_TO_CAMERA / SRGB_TO_CAMERA.sum(axis=1, keepdims=True)
    assert camera["camera_matrix"] == pytest.approx(np.linalg.inv(balanced).ravel(), abs=1e-3)
    assert f"bayer_pattern: {pattern}\n  black_level: 512 512 512" in run("--info", "in.dng").stdout


@pytest.mark.parametrize("block", [(16, 16), MOSAIC.shape], ids=["tiles", "one strip"])
def test_lossless_jpeg(block):
    write_compressed_dng(*block)
    np.testing.assert_array_equal(read()[0], MOSAIC)


@pytest.mark.parametrize("options", [{"rowsperstrip": 1}, {"tile": MOSAIC.shape}])
def test_uncompressed_blocks_of_the_full_width(options):
    write_dng(options=options)
    np.testing.assert_array_equal(read()[0], MOSAIC)


def test_uncompressed_tiles_are_read_or_refused_but_never_scrambled():
    write_dng(options={"tile": (16, 16)})
    done = run("-i", "in.dng", "-o", "out.npy", status=(0, 1))
    if done.returncode:
        assert "LibRaw 0.20" in done.stderr and "uncompressed tiles" in done.stderr
    else:
        np.testing.assert_array_equal(np.load("out.npy"), MOSAIC)


def test_layouts_that_libraw_would_scramble_are_refused():
    write_compressed_dng(8, MOSAIC.shape[1])
    assert "compressed strips" in failure()
    write_dng(options={"rowsperstrip": 8})
    overwrite_tag("StripOffsets", lambda offsets: offsets[::-1])
    assert "scattered strips" in failure()
    write_dng(options={"compression": "zlib"})
    assert "compression" in failure()
    write_dng(RowInterleaveFactor=[2])
    assert "interleaved rows" in failure()


@pytest.mark.parametrize(("top", "left"), [(0, 0), (2, 4), (1, 2), (2, 3), (3, 1)])
def test_margins_go_and_each_colour_keeps_its_black(top, left):
    write_dng(
        pattern="grbg",
        ActiveArea=[top, left, 30, 44],
        BlackLevelRepeatDim=[2, 2],
        BlackLevel=[200, 100, 300, 205],
    )
    mosaic, camera = read()
    # LibRaw widens an odd margin by one.
    kept = np.s_[top % 2 :, left % 2 :]
    active = MOSAIC[top:30, left:44]
    np.testing.assert_array_equal(mosaic, active[kept])
    np.testing.assert_array_equal(
        colours_of(camera["bayer_pattern"], mosaic.shape), colours_of("grbg", active.shape)[kept]
    )
    assert camera["black_level"] == [100, 202.5, 300]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("shape", [(32, 48), (31, 48), (32, 47)])
def test_the_pattern_turns_with_the_picture(shape, orientation):
    stored = MOSAIC[: shape[0], : shape[1]].copy()
    write_dng(stored, Orientation=[orientation])
    mosaic, camera = read()
    np.testing.assert_array_equal(mosaic, upright(stored, orientation))
    np.testing.assert_array_equal(
        colours_of(camera["bayer_pattern"], mosaic.shape),
        upright(colours_of("rggb", shape), orientation),
    )


@pytest.mark.parametrize("x, y", [(0.448, 0.407), (0.346, 0.359)])
def test_the_balance_may_be_given_as_the_lights_chromaticity(x, y):
    write_dng(AsShotNeutral=None, AsShotWhiteXY=fractions([x, y]))
    done = run("--info", "in.dng", "--json")
    assert done.stderr == ""
    white = XYZ_TO_CAMERA @ [x, y, 1 - x - y]
    gains = json.loads(done.stdout)["camera"]["white_balance"]
    assert gains == pytest.approx(white[1] / white, 1e-3)


def test_daylight_stands_in_for_a_missing_balance():
    write_dng(AsShotNeutral=None)
    done = run("--info", "in.dng", "--json")
    assert "daylight" in done.stderr
    white = SRGB_TO_CAMERA.sum(axis=1)
    gains = json.loads(done.stdout)["camera"]["white_balance"]
    assert gains == pytest.approx(white[1] / white, 1e-3)


def test_a_missing_matrix_is_reported():
    write_dng(ColorMatrix1=None)
    done = run("--info", "in.dng", "--json")
    assert "colour matrix" in done.stderr
    assert json.loads(done.stdout)["camera"]["camera_matrix"] == list(np.eye(3).flat)


@pytest.mark.parametrize("changes", [{}, {"DNGVersion": None}], ids=["DNG", "TIFF/EP"])
def test_a_mosaic_behind_a_preview_is_found_whatever_the_name(changes):
    tags = tags_of(**changes)
    with tifffile.TiffWriter("in.tif") as file:
        file.write(noise((8, 8, 3), "u1"), subfiletype=1, subifds=1, extratags=tags, metadata=None)
        file.write(MOSAIC, photometric="cfa", extratags=tags, metadata=None)
    run("-i", "in.tif", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), MOSAIC)


@pytest.mark.parametrize(("name", "make"), [("scan.tif", "Nikon"), ("misnamed.nef", None)])
def test_a_plain_tiff_is_no_mosaic(name, make):
    tifffile.imwrite(name, MOSAIC, extratags=[(271, "s", 0, make)] if make else [])
    info = json.loads(run("--info", name, "--json").stdout)
    assert info["format"] == "TIFF" and "camera" not in info


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("X-Trans", {"pattern": X_TRANS}),
        ("linear DNG", {"pattern": None, "samples": np.dstack([MOSAIC] * 3)}),
        ("4 colours", {"pattern": "gmcy"}),
        ("not in a 2x2 Bayer", {"pattern": "ggrb"}),
        ("not in a 2x2 Bayer", {"pattern": "rggbbggr", "CFARepeatPatternDim": [4, 2]}),
        ("not in a 2x2 Bayer", {"pattern": "rrgg" * 2 + "ggbb" * 2}),
        ("staggered", {"CFALayout": [2]}),
        ("floating-point", {"samples": MOSAIC.astype("f2")}),
    ],
)
def test_other_sensors_are_refused_by_name(words, arguments):
    write_dng(**arguments)
    assert words in failure()


def test_monochrome_is_refused_by_name():
    write_dng(pattern=None, options={"photometric": "minisblack"})
    overwrite_tag("PhotometricInterpretation", lambda _: tifffile.PHOTOMETRIC.LINEAR_RAW)
    assert "monochrome" in failure()


def test_foveon_is_refused_by_name():
    Path("in.x3f").write_bytes(b"FOVb" + bytes(1000))
    assert "Foveon" in failure("in.x3f")


@pytest.mark.parametrize(
    "head", [b"II*\0\x10\0\0\0CR\2", b"\0\0\0\x18ftypcrx ", b"FUJIFILM", b"IIRO", b"IIU\0"]
)
def test_a_makers_signature_leads_to_libraw(head):
    Path("in").write_bytes(head + bytes(1000))
    assert "damaged" in failure("in")


@pytest.mark.parametrize("write", [write_dng, write_compressed_dng])
def test_a_file_that_is_cut_short(write):
    write()
    whole = Path("in.dng").read_bytes()
    with tifffile.TiffFile("in.dng") as file:
        last_block = file.pages[0].dataoffsets[-1]
    for length in [last_block, last_block + 100, len(whole) - 1]:
        Path("in.dng").write_bytes(whole[:length])
        assert "cut short" in failure()


def test_damaged_samples():
    write_compressed_dng()
    whole = Path("in.dng").read_bytes()
    Path("in.dng").write_bytes(whole[:-200] + b"\xff\xd9" + whole[-198:])
    assert "damaged" in failure()


def test_a_tile_that_is_not_where_the_file_says():
    write_compressed_dng()
    overwrite_tag("TileOffsets", lambda offsets: (offsets[0] + 1, *offsets[1:]))
    assert "damaged" in failure()


def test_a_mosaic_is_written_as_grey():
    write_dng()
    warning = run("-i", "in.dng", "-o", "out.tif", "-o", "in=out.png").stderr
    assert warning.count("\n") == 1 and "Bayer pattern" in warning and "levels" in warning
    np.testing.assert_array_equal(tifffile.imread("out.tif"), MOSAIC)
    np.testing.assert_array_equal(read_png("out.png"), MOSAIC)
    assert "demosaic ! develop" in run("-i", "in.dng", "-o", "out.jpg", status=1).stderr


def test_raw_files_are_not_written():
    assert "only read" in refusal(MOSAIC, "", output="out.dng", status=2)


def test_the_cameras_tags_reach_the_photograph_which_is_upright():
    xmp = b'<x:xmpmeta><rdf:Description tiff:Orientation="6" xmp:Rating="4"/></x:xmpmeta>'
    write_dng(Orientation=[6], DateTime="2021:07:04 02:30:00", XMP=xmp)
    recipe = "demosaic ! develop ! tonemap curve=clip"
    assert not run(
        "-i", "in.dng", "-o", "out.jpg", recipe, env={"TZ": "EST5EDT,M3.2.0,M11.1.0"}
    ).stderr
    with Image.open("out.jpg") as photo:
        exif, tags = photo.getexif(), ExifTags.Base
        assert photo.size == MOSAIC.shape and exif.get(tags.Orientation, 1) == 1
        assert (exif[tags.Make], exif[tags.Model]) == ("Test", "One")
        assert exif.get_ifd(ExifTags.IFD.Exif)[tags.DateTimeOriginal] == "2021:07:04 02:30:00"
    assert xmp.replace(b'"6"', b'"1"') in Path("out.jpg").read_bytes()
