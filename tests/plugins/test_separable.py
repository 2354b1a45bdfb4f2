"""The `gaussian` and `separable` filters, compared with SciPy."""

import numpy as np
import pytest
from harness import BORDERS, VARIANTS, apply, assert_rounded, disguise, noise, refusal
from scipy import ndimage


@pytest.mark.parametrize(
    "args, sigma, truncate",
    [
        ("sigma=1.5", 1.5, 4),
        ("sigma=2,1", (0, 1, 2), 4),
        ("sigma=0,0,3", (3, 0, 0), 4),
        ("sigma=0", 0, 4),
        ("sigma=2.1 truncate=2.5", 2.1, 2.5),
    ],
)
def test_gaussian_values_go_by_axis(args, sigma, truncate):
    volume = noise((20, 30, 40))
    exact = ndimage.gaussian_filter(volume.astype(float), sigma, mode="mirror", truncate=truncate)
    assert_rounded(apply(volume, f"gaussian {args}"), exact)


@pytest.mark.sample(1, per="variant")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("sigma", [20, 300])
def test_a_wide_gaussian(sigma, variant):
    image = noise((1300, 70))
    exact = ndimage.gaussian_filter(image.astype(float), sigma, mode="mirror")
    assert_rounded(apply(image, f"gaussian sigma={sigma}", "--tuning", f"variant={variant}"), exact)


@pytest.mark.long
@pytest.mark.sample(1, per="variant")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("sigma", [2, 20, 100])
def test_the_recursion_is_within_a_thousandth_of_the_true_gaussian(sigma, variant):
    image = noise((210, 330))
    image[:90, :200] = 0
    for border in BORDERS:
        pipeline = f"gaussian sigma={sigma} method=recursive border={border} value=1"
        exact = ndimage.gaussian_filter(image.astype(float), sigma, mode=border, cval=1, truncate=8)
        result = apply(image, pipeline, "--tuning", f"variant={variant}")
        np.testing.assert_allclose(result, exact, rtol=0, atol=1e-3)


def test_even_lines_are_centred_as_in_scipy_and_rounded_once():
    image = noise((30, 40, 3), "u1")
    exact = ndimage.convolve1d(image.astype(float), [0.1, 0.2, 0.3, 0.4], 1, mode="mirror")
    exact = ndimage.convolve1d(exact, [0.25, 0.75], 0, mode="mirror")
    assert_rounded(apply(image, "separable x=1,2,3,4 y=1,3 normalize=true"), exact, "u1")


@pytest.mark.sample(1)
@pytest.mark.unsanitized
@pytest.mark.parametrize("lanes", [4, 8])
def test_narrower_vectors(lanes):
    image = noise((50, 170, 3), "u1")
    exact = ndimage.gaussian_filter(image.astype(float), (3, 3, 0), mode="mirror")
    assert_rounded(apply(image, "gaussian sigma=3", env=disguise(lanes=lanes)), exact)


def test_bad_arguments():
    image = noise((5, 5))
    assert "at least one" in refusal(image, "separable", status=2)
    assert "limit" in refusal(image, "gaussian sigma=1e5 truncate=100", status=2)
    assert "spacing" in refusal(image, "gaussian sigma=1 physical=true")
