"""The `nlm3d` filter and its noise estimate, compared with the manual's formula in NumPy."""

import itertools
import re

import nibabel
import numpy as np
import pytest
from harness import (
    BORDERS,
    PADDING,
    VARIANTS,
    apply,
    assert_rounded,
    data_files,
    noise,
    refusal,
    run,
)
from scipy import ndimage


def formula(u, h, search, patch=1, patch_sigma=1, center="one", border="mirror", rician=None):
    """Computes the manual's formula in double precision. Radii go slowest axis first."""
    search, patch = np.broadcast_to(search, u.ndim), np.broadcast_to(patch, u.ndim)
    padded = np.pad(u.astype(float), np.c_[search + patch], PADDING.get(border, border))
    squares = sum(t**2 for t in np.ix_(*[np.arange(-p, p + 1) for p in patch]))
    g = np.exp(-squares / (2 * patch_sigma**2)) if patch_sigma else np.ones(squares.shape)
    inner = tuple(slice(p, p + n) for p, n in zip(patch, u.shape, strict=True))

    def moved(offset):
        return padded[tuple(map(slice, search + offset, search + offset + u.shape + 2 * patch))]

    offsets = [o for o in itertools.product(*[range(-s, s + 1) for s in search]) if any(o)]
    distances = [ndimage.correlate((moved(0) - moved(o)) ** 2, g / g.sum())[inner] for o in offsets]
    own = np.min(distances, axis=0) if center == "max" else np.zeros(u.shape)
    weights = np.exp((own - np.array([own, *distances])) / h**2)
    values = np.array([moved(o)[inner] for o in [0, *offsets]])
    if rician is None:
        return np.average(values, 0, weights)
    return np.sqrt(np.maximum(np.average(values**2, 0, weights) - 2 * rician**2, 0))


def ball(side=40, inside=200.0):
    return inside * (sum(x**2 for x in np.ix_(*[np.linspace(-1, 1, side)] * 3)) < 0.7)


def gaussian_noise(shape, sigma, seed=0):
    return np.random.default_rng(seed).normal(0, sigma, shape)


def estimates(image, *words, pipeline="nlm_blocks ! nlm_noise"):
    """Returns the noise levels that a run reports, as text."""
    np.save("in.npy", image.astype(np.float32))
    told = run("-i", "in.npy", "-o", "out.npy", *words, pipeline).stderr
    return re.findall(r"noise sigma=(\S+)", told)


@pytest.mark.parametrize("border", BORDERS)
def test_the_defaults_equal_the_formula_on_a_volume_smaller_than_the_window(border):
    image = noise((9, 9, 9))
    assert_rounded(
        apply(image, f"nlm3d h=0.3 border={border}"), formula(image, 0.3, 5, border=border)
    )


@pytest.mark.sample(1)
@pytest.mark.parametrize("variant", VARIANTS)
def test_radii_per_axis_with_center_max_and_rician(variant):
    image = (noise((7, 75, 150)) * 900).astype(np.uint16)
    args = "h=250 sigma=40 search=3,1,2 patch=1,2,0 patch_sigma=1.5 center=max rician=true"
    exact = formula(image, 250, (2, 1, 3), (0, 2, 1), 1.5, "max", rician=40)
    assert_rounded(apply(image, f"nlm3d {args}", "--tuning", f"variant={variant}"), exact)


def test_a_picture_with_a_wide_search_and_independent_channels():
    image = noise((23, 31, 3), np.uint8)
    exact = [formula(image[..., c], 60, 20, 3, 0) for c in range(3)]
    assert_rounded(apply(image, "nlm3d h=60 search=20 patch=3 patch_sigma=0"), np.dstack(exact))


@pytest.mark.parametrize("scale, offset", [(1, -1000), (2.0**-90, 0), (2.0**90, 0)])
def test_no_range_is_assumed(scale, offset):
    image = noise((9, 9, 9), np.uint8)
    result = apply((image * float(scale) + offset).astype(np.float32), f"nlm3d h={70 * scale}")
    assert_rounded(result, formula(image, 70, 5) * scale + offset)


def test_center_max_survives_weights_that_a_float_cannot_hold():
    image = noise((9, 9, 9))
    exact = formula(image, 0.02, 2, center="max")
    np.testing.assert_allclose(apply(image, "nlm3d h=0.02 search=2 center=max"), exact, 0, 1e-4)


def test_nan_and_infinity_stay_where_they_are():
    image = noise((9, 9, 9))
    image[:2], image[5, 5, 5] = np.nan, np.inf
    result, finite = apply(image, "nlm3d h=0.3"), np.isfinite(image)
    np.testing.assert_array_equal(result[~finite], image[~finite])
    assert np.all((result[finite] >= 0) & (result[finite] <= 1))
    assert result[7:].std() < image[7:].std() / 2


@pytest.mark.parametrize("mask_shape", [(6, 70, 141), (70, 141)], ids=["volume", "slice"])
def test_outside_the_mask_and_the_cylinder_is_zero_and_the_inside_is_as_without(mask_shape):
    image, mask = noise((6, 70, 141)), np.zeros(mask_shape, np.uint8)
    mask[..., 3:50, 60:] = noise(mask_shape)[..., 3:50, 60:] < 0.1
    y, x = np.ogrid[:70, :141]
    inside = (mask > 0) & (np.hypot(x - 70, y - 34.5) <= 35)
    result = apply(image, "nlm3d h=0.3 search=2 mask=@m cylinder=true", "--tile", 45, m=mask)
    assert_rounded(result, formula(image, 0.3, 2) * inside)


@pytest.mark.parametrize("scene", ["plain", "masked", "clipped", "rician", "ramp", "picture"])
def test_the_noise_level_is_found(scene):
    clean = np.pad(ball(), 12)
    noisy = clean + gaussian_noise(clean.shape, 10)
    image = {
        "plain": noisy,
        "masked": noisy * (clean > 0),
        "clipped": np.maximum(noisy, 0),
        "rician": np.hypot(noisy, gaussian_noise(clean.shape, 10, 1)),
        "ramp": noisy + 50 * np.arange(64) - 3000,
        "picture": np.pad(100 + gaussian_noise((90, 90), 10), 100),
    }[scene]
    assert float(*estimates(image)) == pytest.approx(10, 0.08)


@pytest.mark.long
def test_each_volume_and_channel_gets_an_estimate_that_is_accepted_back():
    sigmas = np.array([[5, 20], [50, 1]])
    series = 1000 + gaussian_noise((2, 24, 24, 24, 2), 1) * sigmas[:, None, None, None]
    told = estimates(series, "--axes", "tzyxc", "--tile", 13, pipeline="nlm3d search=1")
    np.testing.assert_allclose([np.array(t.split(","), float) for t in told], sigmas, 0.05)
    tiled = np.load("out.npy")[1]
    whole = apply(series[1].astype(np.float32), f"nlm3d search=1 sigma={told[1]}")
    np.testing.assert_array_equal(tiled, whole)


@pytest.mark.parametrize("image", [np.zeros((9, 9, 9)), np.ones((1, 1)), ball()])
def test_an_image_without_noise_is_left_alone(image):
    assert estimates(image, pipeline="nlm3d") == ["0"]
    np.testing.assert_array_equal(np.load("out.npy"), image)


@pytest.mark.parametrize(
    "args, status, cause",
    [
        ("h=0", 2, "above 0"),
        ("patch=4", 2, "patch"),
        ("search=101", 2, "search"),
        ("sigma=1,2", 1, "each of the 1 channels"),
        ("mask=@m", 1, "the mask is 5x6x1"),
    ],
)
def test_wrong_settings_are_refused(args, status, cause):
    np.save("m.npy", np.ones((6, 5), np.uint8))
    assert cause in refusal(noise((7, 5, 6)), f"nlm3d {args}", "-i", "m=m.npy", status=status)


@pytest.mark.parametrize("path", data_files("volumes/aniso_vox*"))
def test_coarse_anatomy_is_not_taken_for_noise(path):
    scan = nibabel.load(path).get_fdata()
    from_the_air = np.sqrt(np.mean(scan[1:7, 1:7] ** 2) / 2)
    assert float(*estimates(scan)) == pytest.approx(from_the_air, 0.3)


# The best PSNR of DIPY and scikit-image on this block, from tools/bench/studies/nlm_quality.py
# with --block. The keys are the noise in percent, and whether it is Rician.
PEERS_DB = {(3, False): 38.17, (3, True): 38.16, (9, False): 31.51, (9, True): 31.66}


@pytest.mark.sample(1)
@pytest.mark.parametrize("percent, rician", PEERS_DB)
@pytest.mark.parametrize("path", data_files("volumes/mni*"))
def test_the_automatic_settings_clean_a_brain_as_well_as_the_peers(path, percent, rician):
    clean = nibabel.load(path).get_fdata()[20:84, 90:154, 70:118]
    noisy = clean + gaussian_noise(clean.shape, 2.55 * percent)
    if rician:
        noisy = np.hypot(noisy, gaussian_noise(clean.shape, 2.55 * percent, 1))
    error = apply(noisy.astype(np.float32), f"nlm3d rician={rician}") - clean
    assert 10 * np.log10(255**2 / np.mean(error[clean > 0] ** 2)) >= PEERS_DB[percent, rician]
