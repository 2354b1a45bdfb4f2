"""The network filters, from `relu` to `unet`, compared with ONNX Runtime."""

from pathlib import Path
from resource import RLIMIT_DATA, setrlimit

import networks
import numpy as np
import pytest
from harness import ROOT, VARIANTS, apply, assert_rounded, disguise, noise, refusal, run
from networks import onnx, random_layer, random_network, write_tza

YXC = ("--axes", "yxc")


def assert_close(actual, expected):
    assert actual.shape == expected.shape and expected.std() > 0.01
    np.testing.assert_allclose(actual, expected, rtol=0, atol=5e-5 * np.abs(expected).max())


@pytest.mark.parametrize("tiling", [[], ["--tile", "5"]], ids=str)
def test_relu_maxpool_upsample_and_concat(tiling):
    image, other = noise((13, 19, 3)) - 0.5, noise((13, 19, 11), seed=1)
    for pipeline, expected in [
        ("relu", onnx("Relu", image)),
        ("maxpool", networks.maxpool(image)),
        ("upsample", networks.upsample(image)),
        ("concat with=@b", onnx("Concat", image, other, axis=1)),
    ]:
        np.testing.assert_array_equal(apply(image, pipeline, *YXC, *tiling, b=other), expected)


def test_nan_passes_through_relu_and_maxpool():
    image = np.array([[1, np.nan, -1, -2], [3, 2, -3, -4]], "f4")
    np.testing.assert_array_equal(apply(image, "relu ! maxpool"), [[np.nan, 0]])


def test_shapes_that_do_not_fit():
    assert "2x2" in refusal(noise((1, 5)), "maxpool")
    assert "sizes differ" in refusal(noise((4, 4)), "maxpool ! concat with=@in")
    assert "types differ" in refusal(noise((4, 4)), "convert type=u8 ! concat with=@in")
    assert "--axes yxc" in refusal(noise((4, 4, 9)), "unet weights=random")


@pytest.mark.sample(1, per="variant")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("inputs, outputs, dtype", [(160, 112, "f2"), (3, 1, "f4"), (3, 17, "f2")])
def test_conv2d(inputs, outputs, dtype, variant):
    tensors = write_tza("w.tza", random_layer("a.b", inputs, outputs, dtype))
    image, words = noise((21, 37, inputs)) - 0.5, (*YXC, "--tuning", f"variant={variant}")
    whole = apply(image, "conv2d weights=w.tza layer=a.b", *words)
    assert_close(whole, networks.conv2d(image, tensors, "a.b"))
    tiled = apply(image, "conv2d weights=w.tza layer=a.b", *words, "--tile", 7)
    np.testing.assert_array_equal(tiled, whole)


@pytest.mark.sample(1)
@pytest.mark.unsanitized
@pytest.mark.parametrize("lanes", [4, 8])
def test_conv2d_on_narrower_vectors(lanes):
    tensors, image = write_tza("w.tza", random_layer("a", 3, 17)), noise((21, 37, 3))
    result = apply(image, "conv2d weights=w.tza layer=a", env=disguise(lanes=lanes))
    assert_close(result, networks.conv2d(image, tensors, "a"))


@pytest.mark.sample(2)
@pytest.mark.parametrize("outlier", [np.nan, np.inf, -np.inf, 1e30], ids=str)
def test_on_a_gpu_an_outlier_changes_only_the_outputs_whose_window_holds_it(outlier):
    write_tza("w.tza", random_layer("a", 3, 17))
    image, words = noise((21, 37, 3)), ("conv2d weights=w.tza layer=a", "--tuning", "variant=gpu")
    clean, is_touched = apply(image, *words), np.zeros(image.shape[:2], bool)
    # Winograd's method treats even and odd rows differently, and work-groups meet at 8 and 32.
    for y, x in [(4, 5), (7, 31), (8, 16), (20, 36)]:
        image[y, x, 1] = outlier
        is_touched[y - 1 : y + 2, x - 1 : x + 2] = True
    result = apply(image, *words)
    np.testing.assert_array_equal(result[~is_touched], clean[~is_touched])
    assert not np.any(np.abs(result[is_touched]) < 1e20)
    assert np.all(np.isfinite(result[is_touched]) == np.isfinite(outlier))


@pytest.mark.long
@pytest.mark.parametrize(
    "tunable",
    ["columns=8", *(pytest.param(f"sharing={n}", marks=pytest.mark.sample(0)) for n in (1, 4))],
)
def test_on_a_gpu_tiles_and_tunables_change_no_bit_of_a_network(tunable):
    write_tza("w.tza", random_network("base", 3))
    image, pipeline = noise((230, 37, 3)), "unet weights=w.tza precision=f32"
    whole = apply(image, pipeline, "--tuning", "variant=gpu")
    tiled = apply(image, pipeline, "--tuning", f"variant=gpu,{tunable}", "--tile", 32)
    assert whole.std() > 0.01
    np.testing.assert_array_equal(tiled, whole)


@pytest.mark.sample(1, per="variant")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("graph, dtype", [("base", "f2"), ("large", "f4")])
@pytest.mark.parametrize("shape", [(1, 1, 3), (37, 230, 3), (230, 17, 3)], ids=str)
def test_unet_whole_and_in_tiles(shape, graph, dtype, variant):
    tensors, image = write_tza("w.tza", random_network(graph, 3, dtype)), noise(shape)
    expected = networks.unet(image, tensors)
    for tiling in [[], ["--tile", 20]]:
        words = ["--tuning", f"variant={variant}", *tiling]
        assert_close(apply(image, "unet weights=w.tza precision=f32", *words), expected)


@pytest.mark.long
def test_the_pipeline_in_the_manual_equals_unet():
    write_tza("rt_hdr.tza", random_network("base", 3))
    image, env = noise((48, 32, 3)), {"CLFILTER_WEIGHTS": Path.cwd()}
    pipeline = (ROOT / "docs/examples/unet.txt").read_text()
    expected = apply(image, "unet weights=rt_hdr precision=f32", env=env)
    assert_rounded(apply(image, pipeline, env=env), expected)


def test_explain_and_profile_name_each_layer_and_its_kernel():
    np.save("in.npy", noise((16, 16, 3)))
    assert "dec_conv1a layer_on_" in run("-i", "in.npy", "--explain", "unet weights=random").stdout
    assert run("-i", "in.npy", "--profile", "unet weights=random").stderr.count("layer_on_") == 16


def spoiled(**changes):
    """Returns a network's tensors with some replaced, or removed where the new value is None."""
    return {
        name: values
        for name, values in (random_network("base", 3) | changes).items()
        if values is not None
    }


@pytest.mark.parametrize(
    "tensors, cause",
    [
        (random_network("base", 9), "enc_conv0 takes 9 channels, but would get 3"),
        (spoiled(**{"dec_conv2a.bias": None}), "no tensor dec_conv2a.bias"),
        (spoiled(**random_layer("dec_conv2a", 5, 16)), "dec_conv2a takes 5 channels"),
        (spoiled(**{"enc_conv0.weight": np.ones((16, 3, 5, 5), "f2")}), "3x3"),
        (spoiled(**{"enc_conv0.bias": np.full(16, np.inf, "f2")}), "infinity"),
        (spoiled(**{"enc_conv0.bias": np.ones((4, 4), "f2")}), "neither 1 dimension nor 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mismatched_weights(tensors, cause):
    write_tza("w.tza", tensors)
    assert cause in refusal(noise((4, 4, 3)), "unet weights=w.tza")


def test_damaged_weights():
    write_tza("w.tza", random_layer("a", 3, 2))
    whole = Path("w.tza").read_bytes()
    cases = [(whole[:length], "truncated") for length in [0, 3, 11, 60, *range(-50, 0, 7)]]
    cases += [
        (whole[:-8] + bytes([255] * 8), "truncated"),
        (b"PK" + whole[2:], "not a TZA"),
        (whole[:2] + b"\1" + whole[3:], "version 2"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ]
    for content, cause in cases:
        Path("w.tza").write_bytes(content)
        assert cause in refusal(noise((4, 4, 3)), "conv2d weights=w.tza layer=a")


@pytest.mark.parametrize(
    "start, cause", [(b"PK", "not a TZA"), (b"\xd7\x41\2\0" + bytes([255] * 8), "truncated")]
)
@pytest.mark.unsanitized
def test_a_large_wrong_file_is_refused_without_being_read(start, cause):
    with open("w.tza", "wb") as file:
        file.write(start)
        file.truncate(1 << 30)
    np.save("in.npy", noise((4, 4, 3)))
    words = "-i", "in.npy", "-o", "out.npy", "unet weights=w.tza"
    done = run(*words, status=1, preexec_fn=lambda: setrlimit(RLIMIT_DATA, (1 << 29, 1 << 29)))
    assert cause in done.stderr
