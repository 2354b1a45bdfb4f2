"""The `bilateral` filter, compared with its formula in NumPy."""

import itertools

import numpy as np
import pytest
from harness import BORDERS, PADDING, VARIANTS, apply, assert_rounded, noise, refusal
from scipy import ndimage


@pytest.fixture(params=[*VARIANTS, "naive"])
def tuning(request):
    return "--tuning", f"variant={request.param}"


def formula(image, sigmas, spread, radii, border="mirror"):
    """Computes the filter in double precision. `sigmas` and `radii` go slowest axis first."""
    centre = image.astype(float).reshape(*image.shape[: len(radii)], -1)
    padded = np.pad(centre, [(r, r) for r in radii] + [(0, 0)], PADDING.get(border, border))
    total = weights = 0
    for offset in itertools.product(*[range(-r, r + 1) for r in radii]):
        corner = np.add(offset, radii)
        other = padded[tuple(map(slice, corner, corner + centre.shape[:-1]))]
        unlike = np.square((other - centre) / spread).sum(-1, keepdims=True)
        weight = np.exp(-0.5 * (np.square(np.divide(offset, sigmas)).sum() + unlike))
        total, weights = total + weight * other, weights + weight
    return (total / weights).reshape(image.shape)


@pytest.mark.sample(2, per="tuning")
@pytest.mark.parametrize("border", BORDERS)
def test_it_follows_the_formula(border, tuning):
    image = noise((75, 290))
    result = apply(image, f"bilateral sigma=2 range=0.2 radius=4 border={border}", *tuning)
    assert_rounded(result, formula(image, (2, 2), 0.2, (4, 4), border), "f4")


@pytest.mark.sample(1)
def test_colours_share_one_weight(tuning):
    image = noise((40, 70, 3), "u1")
    result = apply(image, "bilateral sigma=1.5,3 range=70 radius=2,3", *tuning)
    assert_rounded(result, formula(image, (3, 1.5), 70, (3, 2)), "u1")


@pytest.mark.sample(1)
def test_a_volume_with_the_default_radius(tuning):
    volume = noise((9, 20, 40), "i2")
    result = apply(volume, "bilateral sigma=1,0.5,0.6 range=9000", *tuning)
    assert_rounded(result, formula(volume, (0.6, 0.5, 1), 9000, (2, 2, 3)), "i2")


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_any_value_range(scale):
    image = (noise((30, 40)) - 1000) * np.float32(scale)
    result = apply(image, f"bilateral sigma=2 range={0.2 * scale} radius=4")
    np.testing.assert_allclose(result, formula(image, (2, 2), 0.2 * scale, (4, 4)), 1e-7)


def test_flat_areas_and_steps_stay_as_they_are(tuning):
    step = np.zeros((30, 40), "f4")
    step[:, 17:] = 0.7
    result = apply(step, "bilateral sigma=2 range=0.01 radius=4", *tuning)
    np.testing.assert_array_equal(result, step)


def test_a_huge_range_gives_a_gaussian():
    image = noise((30, 40))
    blurred = ndimage.gaussian_filter(image.astype(float), 2, mode="mirror", truncate=2)
    assert_rounded(apply(image, "bilateral sigma=2 range=1e6 radius=4"), blurred)


def test_nan_and_infinity_stay_in_their_windows(tuning):
    image = noise((40, 60))
    image[10, 10], image[25, 40] = np.nan, np.inf
    result = apply(image, "bilateral sigma=2 range=0.2 radius=4", *tuning)
    np.testing.assert_array_equal(np.isnan(result), ndimage.maximum_filter(~(image <= 1), 9))


@pytest.mark.parametrize("border", ["mirror", "wrap"])
def test_separable_rounds_only_at_the_end(border):
    volume = expected = noise((9, 50, 60), "u1")
    for radii in [(0, 0, 20), (0, 20, 0), (2, 0, 0)]:
        expected = formula(expected, (8, 8, 8), 90, radii, border)
    pipeline = f"bilateral sigma=8 range=90 radius=20,20,2 separable=true border={border}"
    assert_rounded(apply(volume, pipeline, "--tile", 24), expected, "u1")


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    "channels, variant", [(21, VARIANTS[-1]), (70, VARIANTS[0]), (70, "naive")]
)
def test_a_probability_map_of_many_channels(channels, variant):
    variant = "naive" if channels > 64 and variant == "gpu" else variant
    scores = noise((20, 37, channels)) ** 4
    smooth = formula(scores, (1, 1), 1.5, (2, 2))
    words = "--axes", "yxc", "--tuning", f"variant={variant}"
    result = apply(scores, "bilateral sigma=1 range=1.5 radius=2 ! normalize", *words)
    assert_rounded(result, smooth / smooth.sum(-1, keepdims=True))


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("sigma=1 range=0", "range"),
        ("sigma=900 range=1", "radius="),
        ("sigma=99 range=1", "separable"),
    ],
)
def test_refusals(arguments, cause):
    assert cause in refusal(noise((8, 8)), f"bilateral {arguments}", status=2)
