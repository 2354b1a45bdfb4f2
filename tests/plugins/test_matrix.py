"""The `matrix` variant of `conv2d` and `unet`, against NumPy in double precision.

The variant runs on the matrix units of an NVIDIA card, or else on the mock of them in
tests/support/matrix_units. It keeps tensors and weights in half precision and sums in float, and
the tolerances follow from that alone.
"""

import re

import numpy as np
import pytest
from harness import noise, run
from matrix import BUSY, IDLE, card_or_mock
from networks import GRAPHS, random_layer, random_network, write_tza

HALF_ROUNDING = 2.0**-11  # This is the largest relative error of rounding to a normal half.
SUBNORMAL_ROUNDING = 2.0**-25  # This is the largest absolute error for a smaller half.
FLOAT_ADDITION = 2.0**-23  # Matrix units may truncate each addition, which costs a whole ulp.
BASE_STEPS = GRAPHS["base"].split()
# These choices give the kernel its other blockings.
TUNINGS = ["warp_rows=8", "warp_planes=1", "warp_rows=8,warp_planes=1"]
STREAMED, RESIDENT = "layer_on_matrix_units", "resident_layer_on_matrix_units"
PAIR = "pair_on_matrix_units"

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]


def on_matrix_units(image, pipeline, *words, tuning="", units=BUSY, kernels=None):
    """Runs a pipeline on the weights in w.tza, and checks that every layer used the variant.

    If `kernels` is given, exactly those of the variant's kernels must have run.
    """
    np.save("in.npy", image)
    words = ("--tuning", f"variant=matrix,{tuning}", *words)
    words = ("-i", "in.npy", "--axes", "yxc", "-o", "out.npy", "--profile", *words)
    done = run(*words, pipeline, status=(0, 1), env=card_or_mock(units))
    if "its variant matrix cannot do this" in done.stderr and not has_matrix_units():
        pytest.skip("the matrix variant needs compute capability 8.0")
    assert done.returncode == 0, done.stderr
    used = set(re.findall(r"\w*(?:layer|pair)_on_\w+", done.stderr))
    assert used == kernels if kernels else used and used <= {STREAMED, RESIDENT, PAIR}
    assert "warning" not in done.stderr
    return np.load("out.npy").reshape(*image.shape[:2], -1).astype(np.float64)


def has_matrix_units():
    """Returns whether the card is new enough for `unet` to choose the variant by itself."""
    np.save("small.npy", noise((16, 16, 3)))
    words = "-i", "small.npy", "--explain", "unet weights=random"
    return STREAMED in run(*words, env=card_or_mock(BUSY)).stdout


def correlate(image, weights):
    """Applies 3x3 weights to a yxc image with zero padding, in double precision."""
    height, width, _ = image.shape
    padded = np.pad(image.astype(np.float64), [(1, 1), (1, 1), (0, 0)])
    return sum(
        padded[y : y + height, x : x + width] @ weights[:, :, y, x].astype(np.float64).T
        for y, x in np.ndindex(3, 3)
    )


def layer_and_tolerance(image, tensors, name, upsampled=0):
    """Returns a layer's exact answer for inputs that are halves, and each sample's tolerance.

    Products of halves are exact in float, so only the additions and the final rounding err. For
    the first `upsampled` channels, the variant also adds up the weights that meet the same coarse
    pixel, and rounds each such sum to half.
    """
    weights, bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
    exact = correlate(image, weights) + bias
    magnitude = correlate(abs(image), abs(weights)) + abs(bias)
    error = weights[0].size * FLOAT_ADDITION * magnitude
    error += HALF_ROUNDING * correlate(abs(image[..., :upsampled]), abs(weights[:, :upsampled]))
    return exact, error + HALF_ROUNDING * (abs(exact) + error) + SUBNORMAL_ROUNDING


def unet(image, tensors, graph="base", bounded=None, sign=0):
    """Runs a network in double precision.

    The output of the layer named `bounded` is moved by its tolerance, in the direction of `sign`.
    """
    height, width, _ = image.shape
    x = np.pad(image.astype(np.float64), [(0, -height % 16), (0, -width % 16), (0, 0)])
    skipped = [x]
    for step in GRAPHS[graph].split():
        name, upsampled = step.rstrip("<>"), 0
        if step.endswith("<"):
            upsampled = x.shape[2]
            x = np.dstack([x.repeat(2, 0).repeat(2, 1), skipped.pop()])
        if name == bounded:
            exact, tolerance = layer_and_tolerance(x, tensors, name, upsampled)
            x = exact + sign * tolerance
        else:
            x = correlate(x, tensors[f"{name}.weight"]) + tensors[f"{name}.bias"]
        x = np.maximum(x, 0)
        if step.endswith(">"):
            x = x.reshape(x.shape[0] // 2, 2, x.shape[1] // 2, 2, -1).max((1, 3))
            skipped += [x] * (len(skipped) < 4)
    return x[:height, :width]


def without_one_tap(tensors, name):
    """Returns the tensors with one weight of a layer set to 0. It is a weight of median size."""
    weights = tensors[f"{name}.weight"].copy()
    weights.flat[np.argsort(abs(weights), axis=None, kind="stable")[weights.size // 2]] = 0
    return tensors | {f"{name}.weight": weights}


def check_conv2d(shape, outputs, tuning="", kernels=None):
    tensors = write_tza("w.tza", random_layer("a", shape[2], outputs))
    image, pipeline = (noise(shape) - 0.5).astype(np.float16), "conv2d weights=w.tza layer=a"
    whole = on_matrix_units(image, pipeline, tuning=tuning, kernels=kernels)
    exact, tolerance = layer_and_tolerance(image, tensors, "a")
    assert whole.shape == exact.shape
    np.testing.assert_array_less(abs(whole - exact), tolerance)
    np.testing.assert_array_equal(
        on_matrix_units(image, pipeline, "--tile", 17, tuning=tuning, units=IDLE), whole
    )
    if min(shape[:2]) > 1:
        wrong, _ = layer_and_tolerance(image, without_one_tap(tensors, "a"), "a")
        assert (abs(whole - wrong) > tolerance).any(), "the tolerance would hide a wrong tap"


@pytest.mark.sample(2)
@pytest.mark.parametrize("size", [(1, 1), (21, 37), (16, 32), (67, 5)], ids=str)
@pytest.mark.parametrize(
    "inputs, outputs", [(1, 1), (3, 4), (3, 17), (10, 32), (11, 3), (33, 5), (17, 48), (160, 112)]
)
def test_conv2d(size, inputs, outputs):
    check_conv2d((*size, inputs), outputs)


@pytest.mark.parametrize("inputs, kernel", [(35, RESIDENT), (70, STREAMED)])
def test_conv2d_keeps_few_inputs_in_local_memory_and_streams_many(inputs, kernel):
    check_conv2d((21, 37, inputs), 50, kernels={kernel})


@pytest.mark.sample(1)
@pytest.mark.parametrize("tuning", TUNINGS)
def test_conv2d_with_other_blockings(tuning):
    check_conv2d((21, 37, 35), 64, tuning)


def network_around(tested, channels):
    """Makes a base network in which one layer is random, and the others only copy channels.

    Copies, pooling and upsampling are exact in half and keep order, so the tested layer's own
    tolerance bounds the whole network's output. The copies take the shortest way to the output.
    """
    # These layers' outputs reach the decoder over the skip connection into the named layer.
    shortcuts = {"enc_conv0": "dec_conv2a", "enc_conv1": "dec_conv2a"}
    shortcuts |= {"enc_conv2": "dec_conv3a", "enc_conv3": "dec_conv4a"}
    tensors = {}
    for step in BASE_STEPS:
        name, inputs = step.rstrip("<>"), 2 * channels if step.endswith("<") else channels
        if name == tested:
            tensors |= random_layer(name, inputs, channels)
            continue
        weights = np.zeros((channels, inputs, 3, 3), np.float16)
        first_copied = channels if shortcuts.get(tested) == name else 0
        weights[:, :, 1, 1] = np.eye(channels, inputs, first_copied)
        tensors |= {f"{name}.weight": weights, f"{name}.bias": np.zeros(channels, np.float16)}
    return tensors


def check_layer_in_unet(name, channels, tuning=""):
    tensors = write_tza("w.tza", network_around(name, channels))
    # Rare large samples keep the image varied after pooling, where even noise would turn flat.
    image = (noise((75, 109, channels)) ** 200).astype(np.float16)
    lower, upper = (unet(image, tensors, bounded=name, sign=sign) for sign in (-1, 1))
    whole = on_matrix_units(image, "unet weights=w.tza", tuning=tuning)
    np.testing.assert_array_equal(whole, whole.clip(lower, upper))
    tiled = on_matrix_units(image, "unet weights=w.tza", "--tile", 64, tuning=tuning, units=IDLE)
    np.testing.assert_array_equal(tiled, whole)
    wrong = unet(image, without_one_tap(tensors, name))
    assert (wrong != wrong.clip(lower, upper)).any(), "the tolerance would hide a wrong tap"


@pytest.mark.sample(0)
@pytest.mark.parametrize("channels", [4, 9, 19, 35])
@pytest.mark.parametrize("name", [step.rstrip("<>") for step in BASE_STEPS])
def test_each_layer_of_a_unet(name, channels):
    check_layer_in_unet(name, channels)


@pytest.mark.sample(0)
@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("name", ["enc_conv1", "dec_conv2a"])
def test_pooling_and_upsampling_with_other_blockings(name, tuning):
    check_layer_in_unet(name, 19, tuning)


def check_whole_unet(tensors, graph, shape, tile, kernels=None):
    write_tza("w.tza", tensors)
    image = noise(shape, np.float16).astype(np.float32)
    exact = unet(image, tensors, graph)
    whole = on_matrix_units(image, "unet weights=w.tza", kernels=kernels)
    # Each layer rounds once and amplifies no earlier error. Independent errors add in squares.
    tolerance = HALF_ROUNDING * np.sqrt(len(GRAPHS[graph].split())) * max(abs(exact).max(), 1)
    assert exact.max() > 0.1
    np.testing.assert_allclose(whole, exact, rtol=0, atol=tolerance)
    tiled = on_matrix_units(image, "unet weights=w.tza", "--tile", tile, units=IDLE)
    np.testing.assert_array_equal(tiled, whole)


@pytest.mark.sample(0)
@pytest.mark.parametrize("graph, channels", [("base", 3), ("large", 9)])
@pytest.mark.parametrize("size", [(1, 1), (37, 230), (230, 17)], ids=str)
def test_a_whole_random_unet(size, graph, channels):
    check_whole_unet(random_network(graph, channels), graph, (*size, channels), 48)


def test_a_unet_as_wide_as_the_denoisers_uses_all_three_kernels():
    """The first two layers and the last two become pairs, one with pooling and one narrow."""
    widths = [32, 32, 48, 16, 80, 16, 16, 16, 16, 16, 112, 32, 32, 64, 32, 3]
    tensors, inputs, skipped = {}, 9, [9]
    for step, outputs in zip(BASE_STEPS, widths, strict=True):
        inputs += skipped.pop() if step.endswith("<") else 0
        tensors |= random_layer(step.rstrip("<>"), inputs, outputs)
        skipped += [outputs] * (step.endswith(">") and len(skipped) < 4)
        inputs = outputs
    check_whole_unet(tensors, "base", (27, 45, 9), 32, kernels={STREAMED, RESIDENT, PAIR})
