"""`premultiply` and `unpremultiply`, and what each format does with alpha, compared with NumPy."""

import numpy as np
import png
import pytest
from harness import apply, assert_rounded, noise, read_exr, read_png, run, write_exr
from PIL import Image
from scipy.ndimage import gaussian_filter

RGBA = noise((9, 11, 4), "u1")
RGBA[0, :2, 3] = 0, 255
RECIPE = "convert type=f32 ! premultiply ! gaussian sigma=2 ! unpremultiply ! convert type=u8"


def multiplied(image, opaque):
    exact = image.astype(float)
    exact[..., :-1] *= exact[..., -1:] / opaque
    return exact


def divided(image, opaque):
    exact = image.astype(float)
    exact[..., :-1] *= opaque / np.where(exact[..., -1:] > 0, exact[..., -1:], opaque)
    return exact


def save_png(samples):
    mode = ("LA" if samples.shape[2] == 2 else "RGBA") + f";{8 * samples.itemsize}"
    png.from_array(samples.reshape(len(samples), -1), mode).save("in.png")
    return "in.png"


def exr_samples(path, names="RGBA"):
    return np.dstack([read_exr(path)[0][1][name] for name in names])


@pytest.mark.sample(3)
@pytest.mark.parametrize("shape", [(9, 11, 4), (3, 5, 7, 2)])
@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f2", "f4"])
def test_both_filters_by_their_definition(dtype, shape):
    image = noise(shape, dtype)
    image[0, 0, ..., -1] = 0
    opaque = 1 if image.dtype.kind == "f" else np.iinfo(dtype).max
    assert_rounded(apply(image, "premultiply"), multiplied(image, opaque), dtype)
    assert_rounded(apply(image, "unpremultiply"), divided(image, opaque), dtype)


@pytest.mark.parametrize(
    "pipeline, scale",
    [
        ("convert type=f32 ! premultiply", 1),
        ("convert type=f32 scale=0.5 ! convert scale=0.5 ! premultiply", 0.25),
        ("expr f=2*a type=f32 ! premultiply opaque=510", 2),
    ],
)
def test_alphas_scale_follows_a_conversion(pipeline, scale):
    assert_rounded(apply(RGBA, pipeline), multiplied(RGBA, 255) * scale)


def test_a_guess_at_alphas_scale_is_told():
    words = "-i", save_png(RGBA), "-o", "out.npy"
    assert "opaque=" in run(*words, "expr f=a type=f32 ! premultiply").stderr
    assert not run(*words, RECIPE).stderr


def test_an_image_that_needs_no_conversion_stays_as_it_is():
    assert "straight already" in run("-i", save_png(RGBA), "-o", "out.npy", "unpremultiply").stderr
    np.testing.assert_array_equal(np.load("out.npy"), RGBA)
    run("-i", "in.png", "-o", "out.npy", "unpremultiply force=true")
    assert_rounded(np.load("out.npy"), divided(RGBA, 255))
    np.testing.assert_array_equal(apply(RGBA[..., :3], "premultiply"), RGBA[..., :3])


@pytest.mark.parametrize(
    "pipeline",
    [RECIPE, "premultiply ! gaussian sigma=2 ! unpremultiply", "premultiply ! gaussian sigma=2"],
)
def test_a_hidden_colour_does_not_bleed(pipeline):
    logo = np.full((24, 24, 4), (255, 0, 0, 0), "u1")
    logo[8:16, 8:16] = 255
    run("-i", save_png(logo), "-o", "out.png", pipeline)
    blurred = read_png("out.png")
    visible = blurred[blurred[..., 3] > 0]
    assert len(visible) > 200 and (visible[:, :3] == 255).all()


def test_the_recipe_keeps_the_colours_of_faint_pixels():
    logo = np.zeros((24, 24, 4), "u1")
    logo[8:16, 8:16] = 200, 90, 31, 255
    run("-i", save_png(logo), "-o", "out.png", RECIPE)
    blurred = read_png("out.png")
    assert (blurred[blurred[..., 3] > 0][:, :3] == (200, 90, 31)).all()


@pytest.mark.parametrize("dtype, channels", [("u1", 4), ("u2", 2)])
@pytest.mark.parametrize("words", [[], ["--memory", "16K"]])
def test_a_png_output_is_straight(dtype, channels, words):
    image = noise((90, 110, channels), dtype)
    run("-i", save_png(image), "-o", "out.npy", "premultiply")
    run("-i", "in.png", "-o", "out.png", *words, "premultiply")
    assert_rounded(read_png("out.png"), divided(np.load("out.npy"), np.iinfo(dtype).max))


def test_a_channel_that_is_no_longer_alpha_divides_nothing():
    run("-i", save_png(RGBA), "-o", "out.png", "premultiply ! channels pick=3,2,1,0")
    assert_rounded(read_png("out.png"), multiplied(RGBA, 255)[..., ::-1])


@pytest.mark.parametrize("samples", [RGBA, RGBA[..., 2:]], ids=["RGBA", "grey"])
def test_a_jpeg_output_drops_alpha_with_a_warning(samples):
    assert "the alpha channel" in run("-i", save_png(samples), "-o", "out.jpg").stderr
    Image.fromarray(samples[..., :-1].squeeze()).save("expected.jpg", quality=90, subsampling=0)
    with Image.open("out.jpg") as ours, Image.open("expected.jpg") as expected:
        np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize(
    "pipeline, scale",
    [
        ("", 1),
        ("convert type=f32", 1),
        ("convert type=f32 scale=0.01", 0.01),
        ("expr f=a type=f32", 1),
        ("expr f=a/255 type=f32", 1 / 255),
        ("convert type=f32 ! expr f=a/255", 1 / 255),
    ],
)
def test_an_exr_output_is_premultiplied_at_any_scale(pipeline, scale):
    run("-i", save_png(RGBA), "-o", "out.exr", pipeline)
    assert_rounded(exr_samples("out.exr"), multiplied(RGBA, 255) * scale)


def test_an_exr_becomes_a_straight_png():
    render = (multiplied(RGBA, 255) / 255).astype("f4")
    write_exr("in.exr", {"": {name: render[..., i] for i, name in enumerate("RGBA")}})
    run("-i", "in.exr", "-o", "out.png", "convert type=u16 scale=65535")
    assert_rounded(read_png("out.png"), divided(np.rint(render * np.float32(65535)), 65535))


def test_only_the_main_picture_of_many_layers_is_converted():
    names = [*"RGBA", *(f"crypto{layer}.{part}" for layer in range(4) for part in "RGBA"), "Z"]
    samples = noise((9, 11, len(names)))
    write_exr("in.exr", {"": {name: samples[..., i] for i, name in enumerate(names)}})
    run("-i", "in.exr", "-o", "out.npy", "unpremultiply ! channels layer=''")
    assert_rounded(np.load("out.npy"), divided(samples[..., :4], 1))
    run("-i", "in.exr", "-o", "out.exr", "unpremultiply")
    assert_rounded(exr_samples("out.exr"), samples[..., :4])
    np.testing.assert_array_equal(exr_samples("out.exr", names[4:]), samples[..., 4:])


def test_a_blur_of_straight_alpha_keeps_its_result_and_names_the_cure():
    words = "-i", save_png(RGBA), "-o", "out.png"
    assert run(*words, "gaussian sigma=2 ! gaussian sigma=2").stderr.count("premultiply") == 1
    run(*words, "gaussian sigma=2")
    assert_rounded(read_png("out.png"), gaussian_filter(RGBA * 1.0, (2, 2, 0), mode="mirror"))
    assert not run(*words, RECIPE).stderr
    assert not run(*words, "crop x=1").stderr
