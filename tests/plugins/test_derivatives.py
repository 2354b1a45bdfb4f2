"""`gaussian order=`, `gradient` and `laplace`, compared with SciPy."""

import numpy as np
import pytest
from harness import BORDERS, VARIANTS, apply, assert_rounded, noise, refusal, run
from scipy import ndimage

SCIPY = {"gradient": ndimage.gaussian_gradient_magnitude, "laplace": ndimage.gaussian_laplace}


@pytest.mark.sample(2, per="variant")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("order", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (2, 1, 0), (1, 3, 4)], ids=str)
def test_derivatives_of_integers_are_floats(order, border, variant):
    volume = noise((9, 30, 41), "u2")
    exact = ndimage.gaussian_filter(volume * 1.0, (1, 1.5, 1), order[::-1], mode=border, cval=9000)
    args = f"sigma=1,1.5,1 order={','.join(map(str, order))} border={border} value=9000"
    assert_rounded(apply(volume, f"gaussian {args}", "--tuning", f"variant={variant}"), exact, "f4")


@pytest.mark.sample(2, per="name")
@pytest.mark.parametrize("name", SCIPY)
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("shape", [(40, 50), (1, 7), (6, 20, 30)], ids=str)
def test_sums_over_the_axes(name, shape, border):
    image = noise(shape, "i2")
    exact = SCIPY[name](image * 1.0, 1.3, mode=border, cval=-5000)
    result = apply(image, f"{name} sigma=1.3 border={border} value=-5000", "--tile", "16")
    assert_rounded(result, exact, "f4")


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_axis_sees_the_value_of_a_constant_border(variant):
    image = noise((20, 30))
    exact = ndimage.gaussian_filter(image.astype(float), 1, (1, 0), mode="constant", cval=3)
    pipeline = "gaussian sigma=1 order=0,1 border=constant value=3"
    assert_rounded(apply(image, pipeline, "--tuning", f"variant={variant}"), exact)


@pytest.mark.parametrize("name", SCIPY)
def test_an_axis_without_a_sigma_adds_nothing(name):
    stack = noise((3, 20, 30))
    exact = np.array([SCIPY[name](plane.astype(float), 2, mode="mirror") for plane in stack])
    assert_rounded(apply(stack, f"{name} sigma=2,2,0"), exact)


def test_physical_derivatives_are_per_unit_of_the_spacing():
    y, x = np.mgrid[-20:21, -40:41] * np.array([0.5, 0.25])[:, None, None]
    args, words = "sigma=1 truncate=7 physical=true", ("--spacing", "0.25,0.5")
    for pipeline, image, exact in [
        (f"gaussian order=1,0 {args}", 3 * x - 4 * y, 3),
        (f"gradient {args}", 3 * x - 4 * y, 5),
        (f"laplace {args}", x * x + 2 * y * y, 6),
    ]:
        assert apply(image.astype("f4"), pipeline, *words)[20, 40] == pytest.approx(exact, 1e-4)


def test_a_sigma_below_one_sample_and_a_window_far_beyond_the_image():
    image = noise((9, 12))
    for sigma in [0.1, 40]:
        exact = ndimage.gaussian_filter(image.astype(float), sigma, (0, 2), mode="nearest")
        result = apply(image, f"gaussian sigma={sigma} order=2,0 border=nearest")
        np.testing.assert_allclose(result, exact, rtol=1e-5, atol=1e-6 / sigma**2)


@pytest.mark.parametrize("border", ["mirror", "wrap"])
def test_a_line_that_is_symmetric_about_each_sample_has_no_slope(border):
    assert not apply(noise((1, 2)), f"gradient sigma=2 border={border}").any()


def test_the_type_of_the_result_can_be_chosen():
    image = noise((20, 30), "u1")
    exact = ndimage.gaussian_filter(image * 1.0, 2, mode="mirror")
    assert_rounded(apply(image, "gaussian sigma=2 type=f32"), exact, "f4")


def test_bad_arguments():
    image = noise((5, 5))
    assert "above 0" in refusal(image, "gradient sigma=0", status=2)
    assert "order" in refusal(image, "gaussian sigma=1 order=5", status=2)
    assert "--spacing" in refusal(image, "laplace sigma=1 physical=true")
    warning = run("-i", "in.npy", "-o", "out.npy", "gaussian sigma=1,0 order=1").stderr
    assert "no derivative" in warning
