"""The `convolve` and `correlate` filters, compared with SciPy."""

import numpy as np
import pytest
from harness import BORDERS, VARIANTS, apply, assert_rounded, disguise, noise, refusal, run
from scipy import ndimage


def as_text(kernel):
    return "/".join(",".join(map(str, row)) for row in kernel)


@pytest.mark.sample(1, per="variant")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("shape", [(2, 4), (7, 7), (70, 3), (2, 75), (3, 2, 5)], ids=str)
def test_kernels_of_any_shape_match_scipy(shape, variant):
    kernel = noise(shape) - np.float32(0.3)
    image = noise((12, 81, 90)[-len(shape) :], seed=1)
    for name, border in zip(["convolve", "correlate"] * 3, BORDERS, strict=False):
        pipeline = f"{name} kernel=@k border={border} value=2"
        exact = getattr(ndimage, name)(image.astype(float), kernel, mode=border, cval=2)
        assert_rounded(apply(image, pipeline, "--tuning", f"variant={variant}", k=kernel), exact)


@pytest.mark.sample(1)
@pytest.mark.parametrize("dtype, channels", [("u1", 3), ("u2", 4), ("i2", 11), ("f2", 2)])
def test_types_and_channels(dtype, channels):
    image, kernel = noise((40, 50, channels), dtype), np.array([[1, -2, 4], [3, 1, 0]]) / 5
    exact = ndimage.convolve(image.astype(float), kernel[..., None], mode="mirror")
    result = apply(image, f"convolve kernel={as_text(kernel)}", "--axes", "yxc")
    assert_rounded(result, exact, dtype)


@pytest.mark.parametrize("name, height", [("convolve", 6), ("convolve", 7), ("correlate", 7)])
def test_a_product_of_lines_runs_as_separable(name, height):
    image, kernel = noise((30, 40)), np.outer(np.arange(1, height + 1), [1, -2, 3, 5, 8, 1, 2])
    pipeline = f"{name} kernel={as_text(kernel)} border=constant value=2"
    exact = getattr(ndimage, name)(image.astype(float), kernel, mode="constant", cval=2)
    assert_rounded(apply(image, pipeline), exact)
    assert "separable" in run("-i", "in.npy", "--explain", pipeline).stdout


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_zero_weight_ignores_nan_as_in_scipy(variant):
    image, kernel = noise((9, 9)), np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]])
    image[4, 4] = np.nan
    result = apply(image, f"convolve kernel={as_text(kernel)}", "--tuning", f"variant={variant}")
    np.testing.assert_array_equal(np.isnan(result), np.isnan(ndimage.convolve(image, kernel)))


def test_bad_kernels():
    image = noise((5, 5, 3))
    assert "sums to 0" in refusal(image, "convolve kernel=-1,1 normalize=true", status=2)
    assert "channels" in refusal(image, "convolve kernel=@in")
    assert "NaN" in refusal(np.full((3, 3), np.nan, "f4"), "convolve kernel=@in")


@pytest.mark.long
@pytest.mark.unsanitized
def test_the_fft_leaves_to_direct_sums_what_it_would_spoil():
    image, kernel, fft = noise((300, 260)), noise((14, 15), seed=1), ("--tuning", "variant=fft")
    image[20, 20], image[20, 130], image[140, 30] = np.nan, np.inf, 1e20
    image[110:160, 130:200] *= 1e-12
    image[250:, :80] = 0
    for border in BORDERS:
        pipeline = f"convolve kernel=@k border={border}"
        whole = apply(image, pipeline, *fft, k=kernel)
        exact = ndimage.convolve(image.astype(float), kernel, mode=border)
        np.testing.assert_allclose(whole, exact, rtol=1e-5, atol=0)
        np.testing.assert_array_equal(apply(image, pipeline, *fft, "--tile", 50, k=kernel), whole)


@pytest.mark.skipif("cpu" not in VARIANTS, reason="for PoCL")
@pytest.mark.parametrize("vendor, variant", [(0x1002, "fft"), (0x8086, "gpu")])
def test_only_gpus_with_many_registers_take_the_fft(vendor, variant):
    np.save("in.npy", noise((70, 70)))
    np.save("k.npy", noise((21, 21)))
    words = ["-i", "in.npy", "-i", "k=k.npy", "-o", "out.npy", "--explain", "convolve kernel=@k"]
    env = disguise(gpu=1, vendor=vendor)
    assert f"variant {variant}" in run("--device", "0", *words, env=env).stdout
