"""ICC profiles pass between PNG, JPEG and TIFF files for as long as they suit the image."""

import struct
from pathlib import Path

import pytest
import tifffile
from harness import noise, run
from PIL import Image, ImageCms

FORMATS = ["png", "jpg", "tif"]
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def profile_for(space, padding=0):
    """Returns the sRGB profile, relabelled for another colour space and padded with noise."""
    body = SRGB[4:16] + space + SRGB[20:] + noise(padding, "u1").tobytes()
    return struct.pack(">I", 4 + len(body)) + body


def save(name, mode, profile):
    Image.fromarray(noise((6, 7, 3), "u1")).convert(mode).save(name, icc_profile=profile)


def profile_in(name):
    with Image.open(name) as picture:
        return picture.info.get("icc_profile")


@pytest.mark.sample(1, per="source")
@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize(
    ("mode", "profile"),
    [("RGB", SRGB), ("L", profile_for(b"GRAY")), ("RGB", profile_for(b"RGB ", 200_000))],
    ids=["colour", "grey", "in several JPEG markers"],
)
def test_a_profile_survives_a_filter(source, mode, profile):
    save(f"in.{source}", mode, profile)
    for target in FORMATS:
        run("-i", f"in.{source}", "-o", f"out.{target}", "box radius=1")
        assert profile_in(f"out.{target}") == profile


@pytest.mark.parametrize(("mode", "space"), [("LA", b"GRAY"), ("RGBA", b"RGB ")])
def test_alpha_does_not_count_as_a_colour(mode, space):
    save("in.png", mode, profile_for(space))
    run("-i", "in.png", "-o", "out.tif", "-o", "in=out.png")
    assert profile_in("out.tif") == profile_in("out.png") == profile_for(space)


@pytest.mark.parametrize("target", FORMATS)
@pytest.mark.parametrize(
    ("mode", "profile", "pipeline"),
    [
        ("RGB", SRGB, "channels pick=1"),
        ("L", profile_for(b"GRAY"), "channels pick=0,0,0"),
        ("L", SRGB, ""),
        ("RGB", profile_for(b"CMYK"), ""),
        ("RGB", SRGB[:18], ""),
    ],
    ids=["to grey", "to colour", "RGB on grey", "CMYK on RGB", "cut short"],
)
def test_a_profile_that_does_not_suit_is_left_out(mode, profile, pipeline, target):
    save("in.jpg", mode, profile)
    run("-i", "in.jpg", "-o", f"out.{target}", pipeline)
    assert not profile_in(f"out.{target}")


def test_further_channels_end_a_grey_profile():
    tifffile.imwrite(
        "in.tif",
        noise((6, 7, 5), "u1"),
        photometric="minisblack",
        planarconfig="contig",
        iccprofile=profile_for(b"GRAY"),
    )
    run("-i", "in.tif", "-o", "out.tif")
    with tifffile.TiffFile("out.tif") as file:
        assert file.pages[0].iccprofile is None


@pytest.mark.parametrize("source", ["tif", "jpg"])
def test_a_cmyk_profile_stays_with_cmyk(source):
    save(f"in.{source}", "CMYK", profile_for(b"CMYK"))
    run("-i", f"in.{source}", "-o", "out.tif", "-o", "in=out.jpg")
    assert profile_in("out.tif") == profile_in("out.jpg") == profile_for(b"CMYK")


@pytest.mark.parametrize("source, marker", [("png", b"iCCP"), ("jpg", b"ICC_PROFILE\0")])
def test_a_damaged_profile_is_left_out_with_a_warning(source, marker):
    path = Path(f"in.{source}")
    save(path, "RGB", SRGB)
    content = bytearray(path.read_bytes())
    content[content.index(marker) + len(marker)] = 0
    path.write_bytes(content)
    warning = run("-i", path, "-o", "out.tif").stderr
    assert "icc" in warning.lower() and not profile_in("out.tif")


def test_a_stack_keeps_its_profile():
    stack = noise((5, 6, 7, 3), "u1")
    tifffile.imwrite("in.tif", stack, photometric="rgb", iccprofile=SRGB, metadata=None)
    run("-i", "in.tif", "-o", "out.tif")
    assert profile_in("out.tif") == SRGB and (tifffile.imread("out.tif") == stack).all()
