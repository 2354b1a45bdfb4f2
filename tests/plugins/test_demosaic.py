"""The `demosaic` and `develop` filters, compared with colour-demosaicing and LibRaw."""

import warnings

import numpy as np
import pytest
import rawpy
from harness import VARIANTS, apply, assert_rounded, data_files, disguise, noise, refusal, run
from PIL import Image

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # The import warns of each missing optional package.
    import colour_demosaicing as peer

PATTERNS = ["rggb", "bggr", "grbg", "gbrg"]
PEERS = {
    "bilinear": peer.demosaicing_CFA_Bayer_bilinear,
    "mhc": peer.demosaicing_CFA_Bayer_Malvar2004,
    "menon": peer.demosaicing_CFA_Bayer_Menon2007,
}
MATRIX = np.array([[1.6, -0.5, -0.1], [-0.2, 1.5, -0.3], [0, -0.5, 1.5]])
MATRIX_TEXT = "/".join(",".join(map(str, row)) for row in MATRIX)


def expected(mosaic, pattern="rggb", method="mhc"):
    """Returns colour-demosaicing's result. Its borders differ, so the mosaic is mirrored first."""
    padded = np.pad(mosaic.astype(float), 10, mode="reflect")
    return PEERS[method](padded, pattern.upper())[10:-10, 10:-10]


def assert_matches(actual, mosaic, pattern="rggb", method="mhc"):
    exact = expected(mosaic, pattern, method)
    assert_rounded(actual, exact, mosaic.dtype)
    if method != "menon" and mosaic.dtype.kind != "f":
        limits = np.iinfo(mosaic.dtype)
        np.testing.assert_array_equal(actual, np.rint(exact).clip(limits.min, limits.max))


@pytest.fixture(params=VARIANTS)
def variant(request):
    return "--tuning", f"variant={request.param}"


@pytest.mark.sample(1, per="variant")
@pytest.mark.parametrize("method", PEERS)
def test_every_pattern_matches_colour_demosaicing(method, variant):
    # The result's rows are aligned to 16, 4 and 2 bytes. The last is wider than a CPU's strip.
    shapes = [(70, 528), (37, 270), (21, 301), (6, 4131)]
    for pattern, shape in zip(PATTERNS, shapes, strict=True):
        mosaic = noise(shape, np.uint16)
        result = apply(mosaic, f"demosaic pattern={pattern} method={method}", *variant)
        assert_matches(result, mosaic, pattern, method)


@pytest.mark.parametrize("method", ["mhc", "menon"])
def test_images_smaller_than_the_window(method, variant):
    for shape in [(1, 1), (1, 6), (5, 1), (2, 2), (3, 3)]:
        mosaic = noise(shape, np.uint16)
        result = apply(mosaic, f"demosaic pattern=grbg method={method}", *variant)
        assert_matches(result, mosaic, "grbg", method)


@pytest.mark.sample(1, per="variant")
@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f4"])
def test_other_types(dtype, variant):
    for width in [272, 268, 270, 271]:
        mosaic = noise((24, width), dtype)
        assert_matches(apply(mosaic, "demosaic", *variant), mosaic)


@pytest.mark.sample(1, per="method")
@pytest.mark.parametrize("method", ["mhc", "menon"])
def test_tiles_change_no_bit(method, variant):
    mosaic, pipeline = noise((75, 301)), f"demosaic pattern=gbrg method={method}"
    whole = apply(mosaic, pipeline, *variant)
    assert_matches(whole, mosaic, "gbrg", method)
    np.testing.assert_array_equal(apply(mosaic, pipeline, *variant, "--tile", 33), whole)


@pytest.mark.skipif("cpu" not in VARIANTS, reason="needs a CPU device")
@pytest.mark.parametrize("lanes, method", [(4, "menon"), (8, "mhc")])
def test_narrower_vectors(lanes, method):
    mosaic = noise((20, 301), np.uint16)
    result = apply(mosaic, f"demosaic method={method}", env=disguise(lanes=lanes))
    assert_matches(result, mosaic, method=method)


def test_slices_are_independent(variant):
    mosaics = noise((3, 21, 38), np.uint16)
    for result, mosaic in zip(apply(mosaics, "demosaic", *variant), mosaics, strict=True):
        assert_matches(result, mosaic)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_name_reads_the_top_left_corner(pattern):
    mosaic = np.zeros((7, 9), np.uint16)
    mosaic[pattern.index("r") // 2 :: 2, pattern.index("r") % 2 :: 2] = 1000
    assert (apply(mosaic, f"demosaic pattern={pattern}") == [1000, 0, 0]).all()


def test_overshoot_saturates_integers_and_stays_in_floats(variant):
    mosaic = np.zeros((9, 9), np.uint8)
    mosaic[4, 4] = 255
    assert apply(mosaic, "demosaic", *variant)[4, 6].tolist() == [0, 0, 0]
    assert apply(mosaic.astype("f4"), "demosaic", *variant)[4, 6].tolist() == [0, -31.875, -47.8125]


@pytest.mark.parametrize("method", ["mhc", "menon"])
@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_nothing_exceeds_white(method, dtype, variant):
    mosaic = (noise((30, 50), np.uint16) >> 4).astype(dtype)
    result = apply(mosaic, f"demosaic method={method} white=4095", *variant)
    assert_rounded(result, np.minimum(expected(mosaic, method=method), 4095), dtype)
    assert result.max() == 4095


def test_a_white_beyond_the_type_does_not_wrap(variant):
    mosaic = noise((30, 50), np.uint16)
    assert_matches(apply(mosaic, "demosaic white=100000", *variant), mosaic)


@pytest.mark.sample(1, per="variant")
@pytest.mark.parametrize("method, reach", [("bilinear", 1), ("mhc", 2), ("menon", 8)])
def test_nan_stays_near(method, reach, variant):
    mosaic, pipeline = noise((40, 40)), f"demosaic method={method} white=2"
    clean = apply(mosaic, pipeline, *variant)
    mosaic[20, 20] = np.nan
    result = apply(mosaic, pipeline, *variant)
    assert np.isnan(result[20, 20, 0])
    assert np.abs(np.argwhere(result != clean)[:, :2] - 20).max() <= reach


def test_twelve_bits_to_eight():
    mosaic = noise((30, 50), np.uint16) >> 4
    result = apply(mosaic, "demosaic ! convert type=u8 scale=0.0625")
    assert result.dtype == np.uint8
    np.testing.assert_array_equal(result, np.rint(np.rint(expected(mosaic)) / 16).clip(0, 255))


@pytest.mark.parametrize(
    "crops, pattern",
    [
        ("crop x=1 ! demosaic", "grbg"),
        ("crop y=3 ! demosaic", "gbrg"),
        ("crop x=3 y=1 ! demosaic", "bggr"),
        ("crop x=2 y=4 ! demosaic", "rggb"),
        ("crop x=1 y=1 ! crop x=1 ! demosaic", "gbrg"),
        ("crop x=1 ! demosaic pattern=rggb", "rggb"),
    ],
)
def test_crop_keeps_the_phase_unless_a_pattern_is_given(crops, pattern):
    mosaic = noise((20, 30), np.uint16)
    result = apply(mosaic, crops)
    height, width, _ = result.shape
    assert_matches(result, mosaic[-height:, -width:], pattern)


def test_demosaic_refuses_colour():
    assert "3 channels" in refusal(noise((8, 8, 3)), "demosaic")


def test_develop_follows_its_formula(variant):
    image, black = noise((19, 150, 3), np.uint16) >> 4, np.array([60, 64, 70])
    pipeline = f"develop black=60,64,70 white=4000 balance=2,1,1.5 matrix={MATRIX_TEXT}"
    exact = np.minimum((image - black) / (4000 - black) * [2, 1, 1.5], 1) @ MATRIX.T
    assert_rounded(apply(image, pipeline, *variant), exact, np.float32)


@pytest.mark.parametrize("balance", ["2.1,1,1.4", "0.8,1,2.5"])
def test_black_is_0_and_blown_highlights_are_white(balance):
    image = np.array([[[256] * 3, [4095] * 3, [4095, 5000, 4200]]], np.uint16)
    result = apply(image, f"develop black=256 white=4095 balance={balance} matrix={MATRIX_TEXT}")
    assert_rounded(result, np.array([[[0.0] * 3, [1] * 3, [1] * 3]]))


def test_develop_takes_white_from_demosaic_unless_it_is_given():
    mosaic = np.full((4, 4), 1000, np.uint16)
    assert_rounded(apply(mosaic, "demosaic white=4000 ! develop"), np.full((4, 4, 3), 0.25))
    result = apply(mosaic, "demosaic white=4000 ! develop white=2000")
    assert_rounded(result, np.full((4, 4, 3), 0.5))


def test_levels_follow_convert_and_do_not_outlive_their_channels():
    mosaic = np.full((4, 4), 1000, np.uint16)
    result = apply(mosaic, "demosaic white=4000 ! convert type=f32 scale=0.5 ! develop")
    assert_rounded(result, np.full((4, 4, 3), 0.25))
    swapped = "demosaic white=4000 ! channels pick=2,1,0 ! develop"
    assert "no camera metadata" in refusal(mosaic, swapped)


def test_develop_says_what_it_lacks():
    mosaic, image = noise((8, 8), np.uint16), noise((8, 8, 3), np.uint16)
    assert "put demosaic before it" in refusal(mosaic, "develop white=4095")
    assert "3 channels" in refusal(noise((8, 8, 4)), "develop white=1")
    assert "no camera metadata" in refusal(image, "develop")
    assert "already developed" in refusal(mosaic, "demosaic white=4095 ! develop ! develop")
    for wrong, words in [
        ("black=1,2", "one level"),
        ("black=9 white=9", "above black"),
        ("balance=2,1", "three gains"),
        ("balance=2,0,1", "above 0"),
        ("matrix=1,0/0,1", "3x3"),
    ]:
        assert words in refusal(image, f"develop {wrong}", status=2)


def block_means(image, side=34):
    return image.reshape(-1, side, image.shape[1] // side, side, 3).mean(axis=(1, 3))


@pytest.mark.parametrize("path", data_files("formats/raw/colorchart.dng"))
def test_a_raw_file_develops_as_in_libraw(path):
    with rawpy.imread(str(path)) as raw:
        linear = raw.postprocess(
            use_camera_wb=True,
            no_auto_bright=True,
            adjust_maximum_thr=0,
            gamma=(1, 1),
            output_bps=16,
        )
    run("-i", path, "-o", "linear.npy", "demosaic ! develop")
    # LibRaw interpolates in another way and clips its noise at 0, so lit blocks are compared.
    ours, theirs = block_means(np.load("linear.npy").clip(max=1)), block_means(linear / 65535)
    is_lit = (theirs > 0.02).all(axis=2)
    assert is_lit.mean() > 0.5
    np.testing.assert_allclose(ours[is_lit], theirs[is_lit], rtol=0.02)

    run("-i", path, "-o", "chart.jpg", "demosaic ! develop ! tonemap")
    shown = block_means(np.asarray(Image.open("chart.jpg")))
    is_flat = is_lit & (block_means(linear**2.0) < 1.05 * block_means(linear) ** 2).all(axis=2)
    is_flat &= (theirs < 0.5).all(axis=2)  # Below 0.5, tonemap is plain sRGB.
    assert is_flat.mean() > 0.3
    encoded = 255 * (1.055 * theirs ** (1 / 2.4) - 0.055)
    np.testing.assert_allclose(shown[is_flat], encoded[is_flat], atol=2)
