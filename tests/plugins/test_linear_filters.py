"""Behaviour that all linear filters share: borders, flipping, saturation, NaN and huge windows."""

import numpy as np
import pytest
from harness import BORDERS, VARIANTS, apply, assert_rounded, data_files, noise, read_png, run
from scipy import ndimage


@pytest.fixture(params=VARIANTS)
def tuning(request):
    return "--tuning", f"variant={request.param}"


@pytest.mark.sample(1, per="tuning")
@pytest.mark.parametrize("pipeline", ["convolve kernel=1,1,1,1,1", "separable x=1,1,1,1,1"])
def test_border_names(pipeline, tuning):
    sums = {
        "constant": [6, 10, 10, 9],
        "nearest": [8, 11, 14, 17],
        "reflect": [9, 11, 14, 16],
        "mirror": [11, 12, 13, 14],
        "wrap": [13, 14, 11, 12],
    }
    line = np.array([[1, 2, 3, 4]], "f4")
    for border, expected in sums.items():
        assert apply(line, f"{pipeline} border={border}", *tuning).tolist() == [expected]
    assert apply(line, pipeline, *tuning).tolist() == [sums["mirror"]]


@pytest.mark.sample(1)
def test_convolving_flips_the_kernel(tuning):
    spike = np.array([[0, 0, 1, 0, 0]], "f4")
    assert apply(spike, "convolve kernel=1,2,3", *tuning).tolist() == [[0, 1, 2, 3, 0]]
    assert apply(spike, "separable x=1,2,3", *tuning).tolist() == [[0, 1, 2, 3, 0]]
    assert apply(spike, "correlate kernel=1,2,3", *tuning).tolist() == [[0, 3, 2, 1, 0]]


@pytest.mark.sample(3)
@pytest.mark.parametrize("level", [1, 255])
@pytest.mark.parametrize(
    "pipeline",
    ["convolve kernel=1,1,1,1,1,1 normalize=true", "box radius=20"]
    + [f"gaussian sigma={sigma}" for sigma in [0.3, 2, 50, "50 method=recursive"]],
)
def test_a_flat_image_stays_flat(pipeline, level):
    assert (apply(np.full((70, 90, 3), level, "u1"), pipeline) == level).all()


@pytest.mark.sample(1, per="tuning")
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (9, 5)])
def test_a_window_larger_than_the_image(shape, border, tuning):
    image, mode = noise(shape), {"mode": border, "cval": 3}
    edge, wide = f"border={border} value=3", image.astype(float)
    blurred = apply(image, f"gaussian sigma=8 {edge}", *tuning)
    assert_rounded(blurred, ndimage.gaussian_filter(wide, 8, **mode))
    mean = apply(image, f"box radius=500 {edge}", *tuning)
    assert_rounded(mean, ndimage.uniform_filter(wide, 1001, **mode))


@pytest.mark.sample(1, per="tuning")
@pytest.mark.parametrize("pipeline, radius", [("box radius=20", 20), ("gaussian sigma=2", 8)])
def test_nan_infinity_and_huge_values_stay_in_their_windows(pipeline, radius, tuning):
    image = noise((150, 150))
    clean = apply(image, pipeline, *tuning)
    image[30, 30], image[30, 100], image[100, 60] = np.nan, np.inf, 1e30
    result = apply(image, pipeline, *tuning)
    touched = ndimage.maximum_filter(~(image <= 1), 2 * radius + 1)
    np.testing.assert_array_equal(result[~touched], clean[~touched])
    assert not (result[touched] <= 1).any()


def test_integers_saturate_and_floats_do_not():
    spike, sharpen = np.array([[0, 0, 200, 0, 0]]), "convolve kernel=-1,3,-1"
    assert apply(spike.astype("u1"), sharpen).tolist() == [[0, 0, 255, 0, 0]]
    assert apply(spike.astype("f4"), sharpen).tolist() == [[0, -200, 600, -200, 0]]


@pytest.mark.long
@pytest.mark.sample(1)
@pytest.mark.parametrize("path", data_files("photos/*.png"))
def test_photos_match_scipy(path, tuning):
    photo = read_png(path).astype(float)
    run("-i", path, "-o", "sharp.png", "-o", "soft=soft.png", "-o", "box=box.png", *tuning,
        "box radius=31 border=reflect ! @box ; gaussian sigma=2 ! @soft ;",
        "@soft ! convolve kernel=0,-1,0/-1,5,-1/0,-1,0")  # fmt: skip
    soft, kernel = read_png("soft.png"), np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]])
    assert_rounded(soft, ndimage.gaussian_filter(photo, (2, 2, 0), mode="mirror"), "u1")
    sharp = ndimage.convolve(soft.astype(float), kernel[..., None], mode="mirror")
    np.testing.assert_array_equal(read_png("sharp.png"), sharp.clip(0, 255))
    assert_rounded(read_png("box.png"), ndimage.uniform_filter(photo, (63, 63, 1), mode="reflect"))
