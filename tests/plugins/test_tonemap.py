"""The curves, types, primaries and alpha of `tonemap`."""

import warnings

import numpy as np
import OpenEXR
import pytest
from harness import apply, assert_rounded, noise, read_exr, read_png, run, write_exr
from PIL import Image

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # The import warns of each missing optional package.
    import colour

LIGHT = noise((9, 11, 3)) * 1.2
SRGB = colour.RGB_COLOURSPACES["sRGB"].copy()
SRGB.use_derived_transformation_matrices(True)


def encoded(light):
    return colour.cctf_encoding(light.astype(float).clip(0, 1), "sRGB")


def write_picture(samples, letters="RGB", **attributes):
    planes = np.moveaxis(samples.astype("f4"), 2, 0)
    write_exr("in.exr", {"only": dict(zip(letters, planes, strict=True))}, **attributes)


def shown(args=""):
    """Returns the 16-bit picture of in.exr, and asserts that nothing is lost on the way."""
    assert not run("-i", "in.exr", "-o", "out.png", f"tonemap curve=clip type=u16 {args}").stderr
    return read_png("out.png")


def in_space(name):
    """Returns LIGHT in another colour space, and that space's chromaticities."""
    space = colour.RGB_COLOURSPACES[name].copy()
    space.use_derived_transformation_matrices(True)
    samples = colour.RGB_to_RGB(LIGHT, SRGB, space, "Bradford")
    return samples, (*map(float, space.primaries.flat), *map(float, space.whitepoint))


@pytest.mark.parametrize("name, dtype", [("u8", "u1"), ("u16", "u2")])
def test_the_clipping_curve_is_plain_srgb_over_the_types_range(name, dtype):
    light, top = np.linspace(-0.1, 1.2, 3000, dtype="f4").reshape(-1, 10, 3), np.iinfo(dtype).max
    assert_rounded(apply(light, f"tonemap curve=clip type={name}"), top * encoded(light), dtype)
    special = np.float32([[[np.nan, np.inf, 1]]])
    assert apply(special, f"tonemap curve=clip type={name}").tolist() == [[[0, top, top]]]


@pytest.mark.parametrize("name", ["ACEScg", "ACES2065-1", "DCI-P3", "ProPhoto RGB"])
def test_primaries_and_the_white_point_are_converted(name):
    samples, chromaticities = in_space(name)
    write_picture(samples, chromaticities=chromaticities)
    assert_rounded(shown(), 65535 * encoded(LIGHT))
    assert_rounded(shown("primaries=srgb"), 65535 * encoded(samples))


def test_xyz_has_primaries_on_the_axes():
    equal_energy = [1 / 3, 1 / 3]
    samples = colour.RGB_to_XYZ(LIGHT, SRGB, equal_energy, "Bradford")
    write_picture(samples, chromaticities=(1.0, 0.0, 0.0, 1.0, 0.0, 0.0, *equal_energy))
    assert_rounded(shown(), 65535 * encoded(LIGHT))


@pytest.mark.parametrize(
    "name, attributes",
    [
        ("ACEScg", {"colorInteropID": "lin_ap1_scene"}),
        ("ITU-R BT.2020", {"colorInteropID": "lin_rec2020_scene"}),
        ("Display P3", {"colorInteropID": "lin_p3d65_display"}),
        ("Adobe RGB (1998)", {"colorInteropID": "lin_adobergb_scene"}),
        ("ACES2065-1", {"acesImageContainerFlag": 1, "compression": OpenEXR.NO_COMPRESSION}),
    ],
)
def test_a_named_colour_space(name, attributes):
    write_picture(in_space(name)[0], **attributes)
    assert_rounded(shown(), 65535 * encoded(LIGHT))
    run("-i", "in.exr", "-o", "out.exr", "tonemap")
    claims = {"chromaticities", "colorInteropID", "acesImageContainerFlag"}
    assert not claims & read_exr("out.exr")[0][0].keys()


def test_a_colour_space_that_cannot_be_used_brings_a_warning():
    write_picture(LIGHT, chromaticities=(0.0,) * 8)
    assert "make no sense" in run("-i", "in.exr", "-o", "out.npy", "tonemap curve=clip").stderr
    assert_rounded(np.load("out.npy"), 255 * encoded(LIGHT))
    write_picture(LIGHT, colorInteropID="pq_rec2020_display")
    assert "'pq_rec2020_display'" in run("-i", "in.exr", "--explain", "tonemap").stderr


@pytest.mark.parametrize("letters", ["RGBA", "YA", ["v.R", "v.G", "v.B", "v.A", "z.Z"]], ids=str)
def test_the_curve_applies_to_colours_that_are_no_longer_premultiplied(letters):
    light = LIGHT[..., : 1 if letters == "YA" else 3]
    alpha = noise((9, 11, 1), seed=1)
    alpha[0, :2] = [[0], [1]]
    # Where alpha is 0, the light only glows.
    samples = np.dstack([light * np.where(alpha > 0, alpha, 1), alpha, alpha])
    write_picture(samples[..., : len(letters)], letters)
    assert_rounded(shown(), 65535 * np.dstack([encoded(light), alpha]))


@pytest.mark.parametrize("name", ["out.jpg", "out.ppm"])
def test_a_format_without_alpha_shows_the_picture_over_black(name):
    alpha = noise((9, 11, 1), seed=1)
    write_picture(np.dstack([LIGHT * alpha, alpha]), "RGBA")
    told = run("-i", "in.exr", "-o", name, "--quality", "100", "tonemap curve=clip").stderr
    assert "leaves out" in told and "names" not in told
    # A JPEG of the best quality is still off by a few steps.
    steps = 4 if name.endswith("jpg") else 0.6
    np.testing.assert_allclose(Image.open(name), 255 * encoded(LIGHT * alpha), atol=steps)
