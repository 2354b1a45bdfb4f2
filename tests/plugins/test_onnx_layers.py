"""Each kernel of the engine for networks, in each variant and on each driver, against ONNX Runtime.

The `matrix` variant keeps tensors and weights in half precision. A case has at most 6 conv layers,
each of which rounds its inputs, weights and results, and independent errors add in squares.
"""

import os

import numpy as np
import pytest
from harness import ROOT, RUN, call, disguise, noise
from layers import CASES, Layers, expected, write_case
from matrix import BUSY, IDLE, card_or_mock

FLOAT_TOLERANCE, HALF_TOLERANCE = 2e-5, 2.0**-11 * np.sqrt(6 * 3)
# The last of these is a stack of pictures for a 2D model.
SHAPES = {"2d": (2, (22, 38)), "3d": (3, (10, 6, 34)), "stack": (2, (9, 6, 34))}
ON_CPU = os.environ["CLFILTER_DEVICE"] == "cpu"
EVERY_CASE = pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]


def run_model(image, *words, stage="onnx model=model.onnx", env=None, prefix=()):
    """Returns the result and the messages."""
    np.save("in.npy", image)
    words = ["-i", "in.npy", "--axes", "zyxc"[-image.ndim :], "-o", "out.npy", *words, stage]
    done = call(*prefix, RUN, *words, env=env)
    return np.load("out.npy"), done.stderr


def check(case, rank, shape, variant, tolerance, *words, **options):
    write_case(case, rank)
    image = noise((*shape, 3)) - 0.5
    result, told = run_model(image, "--tuning", f"variant={variant}", *words, **options)
    exact = expected(image, rank)
    assert "clfilter-run: warning" not in told
    np.testing.assert_allclose(result, exact, 0, tolerance * abs(exact).max())
    return result


def check_with_tiles(case, kind, *settings, **options):
    """Returns the whole and the tiled result, after checking both."""
    whole = check(case, *SHAPES[kind], *settings, **options)
    if case.__name__ == "statistics":
        return whole, whole
    return whole, check(
        case, *SHAPES[kind], *settings, "--tile", 7 if kind != "2d" else 13, **options
    )


@pytest.mark.skipif(not ON_CPU, reason="the variant needs a CPU")
@pytest.mark.sample(1, per="case")
@pytest.mark.parametrize("kind", SHAPES)
@EVERY_CASE
def test_the_cpu_variant(case, kind):
    check_with_tiles(case, kind, "cpu", FLOAT_TOLERANCE)


@pytest.mark.skipif(not ON_CPU, reason="the variant needs a CPU")
@pytest.mark.sample(1)
@pytest.mark.parametrize("lanes", [4, 8])
@EVERY_CASE
def test_the_cpu_variant_with_short_vectors(case, lanes):
    check(case, *SHAPES["3d"], "cpu", FLOAT_TOLERANCE, env=disguise(lanes=lanes))


@pytest.mark.sample(3)
@pytest.mark.parametrize("kind", SHAPES)
@EVERY_CASE
def test_the_gpu_variant(case, kind):
    env = disguise(gpu=1) | {"CLFILTER_DEVICE": "gpu"} if ON_CPU else None
    np.testing.assert_array_equal(*check_with_tiles(case, kind, "gpu", FLOAT_TOLERANCE, env=env))


@pytest.mark.sample(1, per="kind")
@pytest.mark.parametrize("kind", SHAPES)
@EVERY_CASE
def test_the_matrix_variant(case, kind):
    whole, tiled = check_with_tiles(case, kind, "matrix", HALF_TOLERANCE, env=card_or_mock(BUSY))
    np.testing.assert_array_equal(tiled, whole)


@pytest.mark.sample(1)
@pytest.mark.parametrize("kind", ["2d", "3d"])
@EVERY_CASE
def test_the_matrix_variant_with_short_tiles(case, kind):
    check(case, *SHAPES[kind], "matrix", HALF_TOLERANCE, env=card_or_mock(100 * IDLE))


def joined_heads(n):
    """The sigmoid also fills the unused channels of its narrow tensor, with 0.5."""
    return n.join(n.op("Sigmoid", n.conv("x", 1)), n.conv("x", 5, size=1))


def cropped_to_one_slice(n):
    """The padding of a transposed convolution crops, so its one slice comes from the middle one."""
    x = n.conv("x", 16, size=1)
    weights = n.constant(n.random.normal(0, 0.1, (16, 16, 1, 3, 3)))
    middle = n.op("ConvTranspose", x, weights, pads=[1] * 6)
    return n.op("Mul", middle, n.op("ReduceMax", x, axes=[2]))


@pytest.mark.sample(1, per="case")
@pytest.mark.parametrize("variant", ["gpu", "matrix"])
@pytest.mark.parametrize(
    "case, shape",
    [(joined_heads, (6, 10)), (cropped_to_one_slice, (3, 6, 10))],
    ids=["joined_heads", "cropped_to_one_slice"],
)
def test_a_reader_takes_only_its_own_part_of_a_tensor(case, shape, variant):
    tolerance = HALF_TOLERANCE if variant == "matrix" else FLOAT_TOLERANCE
    check(case, len(shape), shape, variant, tolerance, env=card_or_mock(BUSY))


def hidden_overflow(n, inner):
    """The sigmoid would turn an infinity into a finite and wrong result."""
    large = n.op("Mul", n.conv("x", 16, size=inner), n.constant(1e4))
    small = n.op("Mul", n.conv(n.relu(large), 16), n.constant(1e-3))
    small = n.op("Mul", n.conv(small, 16, size=1), n.constant(1e-3))
    return n.op("Sigmoid", small)


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    "inner, peak", [(3, 1e3), (1, 1e3), (3, 1e6)], ids=["in a pair", "in a layer", "in the input"]
)
def test_work_that_overflows_half_is_done_again_in_float(inner, peak):
    layers = Layers(2, 3)
    layers.save(hidden_overflow(layers, inner), "model.onnx")
    image = noise((22, 38, 3))
    _, told = run_model(image, "--profile", env=card_or_mock(BUSY))
    assert "matrix_units" in told and "warning" not in told

    image[17, 29] = peak
    result, told = run_model(image, "--tile", 16, env=card_or_mock(BUSY))
    assert told.count("warning") == 1 and "overflows half precision" in told
    np.testing.assert_allclose(result, expected(image, 2), 0, 1e-3)


@pytest.mark.parametrize("precision, factor", [("f32", 1), ("auto", 1e-5), ("auto", 1e6)])
def test_float_is_used_if_asked_for_or_if_halves_cannot_hold_the_weights(precision, factor):
    layers = Layers(2, 3)
    layers.save(layers.op("Mul", layers.conv("x", 16), layers.constant(factor)), "model.onnx")
    stage = f"onnx model=model.onnx precision={precision}"
    np.save("in.npy", noise((22, 38, 3)))
    plan = call(RUN, "-i", "in.npy", "--explain", stage, env=card_or_mock(BUSY)).stdout
    assert "layer_on_gpu" in plan and "matrix_units" not in plan


@pytest.mark.skipif(not (ROOT / "build-mesa").exists(), reason="tools/dev/mesa.sh 25 has not run")
@pytest.mark.sample(2)
@pytest.mark.parametrize("variant", ["cpu", "gpu"])
@EVERY_CASE
def test_on_rusticl(case, variant):
    env = {"RUSTICL_DEVICE_TYPE": variant, "CLFILTER_DEVICE": "llvmpipe"}
    # Mesa's software device has no vectors, and so would get only the kernels for GPUs.
    env |= disguise(lanes=4) if variant == "cpu" else {}
    prefix = [ROOT / "tools/dev/mesa.sh", 25]
    check(case, 3, (4, 6, 10), variant, FLOAT_TOLERANCE, env=env, prefix=prefix)


@pytest.mark.sample(0)
@EVERY_CASE
def test_on_oclgrind(case):
    prefix = ["oclgrind", "--data-races", "--check-api"]
    write_case(case, 2)
    image = noise((6, 10, 3))
    result, told = run_model(image, "--device", "oclgrind", prefix=prefix)
    exact = expected(image, 2)
    assert told == ""
    np.testing.assert_allclose(result, exact, 0, FLOAT_TOLERANCE * abs(exact).max())
