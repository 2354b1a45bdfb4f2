"""The simple filters: `convert`, `normalize`, `channels`, `tonemap` and `crop`."""

import numpy as np
import pytest
from harness import apply, assert_rounded, noise, refusal

AWKWARD = np.array(
    [[-1e9, -2.5, -0.5, 0.5, 1.5, 2.5, 254.5, 255.5, 7e4, np.inf, -np.inf] * 3], "f4"
)


@pytest.mark.sample(1)
@pytest.mark.parametrize("name, dtype", [("u8", "u1"), ("u16", "u2"), ("i16", "i2")])
def test_convert_rounds_to_even_and_saturates(name, dtype):
    result = apply(np.append(AWKWARD, [np.float32("nan")] * 20)[None], f"convert type={name}")
    expected = np.rint(AWKWARD).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    assert result.dtype == dtype
    np.testing.assert_array_equal(result[0], np.append(expected, [0] * 20))


def test_convert_to_half_is_numpys():
    values = np.append(AWKWARD, (noise(1000) - 0.5) ** 9 * 1e4).astype("f4")[None]
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(apply(values, "convert type=f16"), values.astype("f2"))


def test_convert_scales_only_when_asked():
    image = noise((9, 40), "u2")
    np.testing.assert_array_equal(apply(image, "convert type=f32"), image)
    assert_rounded(apply(image, "convert type=f32 scale=0.25 offset=-3"), image / 4 - 3)


def test_normalize_makes_channels_sum_to_one_and_leaves_zeros():
    image = noise((6, 7, 11))
    exact = image / image.sum(2, keepdims=True, dtype=float)
    image[0, 0] = exact[0, 0] = 0
    assert_rounded(apply(image, "normalize", "--axes", "yxc"), exact)


def test_channels_picks_reorders_and_repeats():
    image = noise((6, 7, 3), "u1")
    np.testing.assert_array_equal(apply(image, "channels pick=2,0,0,1"), image[..., [2, 0, 0, 1]])
    assert "no channel 3" in refusal(image, "channels pick=3")


def test_tonemap_keeps_midtones_rolls_off_highlights_and_only_scales_alpha():
    light = np.array([-1, 0, 0.002, 0.18, 0.5, 1, 4, np.inf, np.nan], "f4")
    image = np.stack([light, np.full(9, 0.2, "f4")], -1)[None]
    shown = apply(image, "tonemap")
    assert shown.dtype == np.uint8
    assert shown[0].T.tolist() == [[0, 0, 7, 118, 188, 225, 248, 255, 0], [51] * 9]
    np.testing.assert_array_equal(apply(image / 4, "tonemap exposure=2")[..., 0], shown[..., 0])
    assert "convert" in refusal(shown, "tonemap")


def test_crop():
    volume = noise((6, 7, 8))
    result = apply(volume, "crop x=1 y=2 z=3 width=5 depth=2")
    np.testing.assert_array_equal(result, volume[3:5, 2:, 1:6])
    assert "past the image" in refusal(volume, "crop x=4 width=5")
