"""NumPy arrays in and out, against SciPy and against clfilter-run on the same array in a file."""

import inspect
import logging
import os
import pickle
import signal
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import clfilter
import harness
import numpy as np
import pytest
from clfilter import _context
from harness import INTERNAL_FILTERS, all_filters, assert_rounded, call, noise
from onnx.helper import make_node
from packages import description, make_model, write_package
from scipy import ndimage

ROLL = "convolve kernel=0,0,1 border=wrap"
VOLUME = noise((6, 9, 11))


def test_a_pipeline_with_a_named_input():
    kernel = noise((3, 5), seed=1)
    result = clfilter.apply(VOLUME, "median radius=1 ! convolve kernel=@k", k=kernel)
    middles = ndimage.median_filter(VOLUME, 3, mode="mirror").astype(float)
    assert_rounded(result, ndimage.convolve(middles, kernel[None], mode="mirror"), np.float32)


@pytest.mark.sample(5)
@pytest.mark.parametrize(
    "shape, axes",
    [
        ((12,), None),
        ((7, 12), None),
        ((7, 12, 4), None),
        ((7, 12, 5), None),
        ((1, 12, 5), None),
        ((5, 7, 12, 2), None),
        ((7, 12, 3), "zyx"),
        ((2, 7, 12), "CYX"),
        ((7, 12, 5), "xyz"),
        ((3, 7, 12), "tyx"),
        ((2, 2, 5, 7, 3), "ctzyx"),
    ],
)
@pytest.mark.parametrize("pipeline", ["box radius=1 ! expr f=a+x+10*y+100*z", "channels pick=0,0"])
def test_axes_are_those_of_an_npy_file(shape, axes, pipeline):
    image = noise(shape)
    in_a_file = harness.apply(image, pipeline, *["--axes", axes] * bool(axes))
    np.testing.assert_array_equal(
        clfilter.apply(image, pipeline, axes=axes), in_a_file, strict=True
    )


LAYOUTS = {
    "reversed": VOLUME[::-1, :, ::-1],
    "stepped": VOLUME[::2, 1:, ::2],
    "fortran": np.asfortranarray(VOLUME),
    "broadcast": np.broadcast_to(VOLUME[0, 0], VOLUME.shape),
    "windows": np.lib.stride_tricks.sliding_window_view(VOLUME[0, 0], 6),
    "big-endian": VOLUME.astype(">f4"),
    "unaligned": np.frombuffer(b"." + VOLUME.tobytes(), "f4", offset=1).reshape(VOLUME.shape),
    "field": np.rec.fromarrays([VOLUME > 0, VOLUME])["f1"],
    "list": VOLUME.tolist(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides(layout):
    image = LAYOUTS[layout]
    np.testing.assert_array_equal(clfilter.apply(image, ROLL), np.roll(image, 1, -1))


@pytest.mark.sample(3)
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", ">i2", "f2", "i4", "u8", "f8"])
def test_types_are_those_of_an_npy_file(dtype):
    image = (VOLUME * 100).round().astype(dtype)
    in_a_file = harness.apply(image, ROLL)
    np.testing.assert_array_equal(clfilter.apply(image, ROLL), in_a_file, strict=True)


@pytest.mark.parametrize("value", [0.1, 2**24 + 1, 1e300])
def test_rounding_is_told(value):
    with pytest.warns(UserWarning, match="rounded to float32") as told:
        clfilter.apply([[value, 1]], "")
    assert told[0].filename == __file__


def test_no_needless_copy():
    image = noise((600, 1000))[::-1, ::2]
    out = np.empty_like(image, order="F")
    clfilter.apply(image, ROLL)
    tracemalloc.start()
    assert clfilter.apply(image, ROLL, out=out) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < image.nbytes / 10
    np.testing.assert_array_equal(out, np.roll(image, 1, 1))


@pytest.mark.parametrize("order", [1, -1])
def test_the_output_may_be_the_input(order):
    frames = VOLUME.copy()
    clfilter.apply(frames[::order], ROLL, axes="tyx", out=frames)
    np.testing.assert_array_equal(frames, np.roll(VOLUME[::order], 1, -1))


def test_named_inputs_take_axes_and_serve_every_frame():
    added = clfilter.apply(VOLUME, "expr f=a+b b=@b", axes="tyx", b=VOLUME[0])
    np.testing.assert_array_equal(added, VOLUME + VOLUME[0])
    added = clfilter.apply(VOLUME, "expr f=a+b b=@b", axes={"b": "xyz"}, b=VOLUME.T)
    np.testing.assert_array_equal(added, 2 * VOLUME)


def test_per_axis_values_and_spacing_go_from_x_to_z():
    exact = ndimage.gaussian_filter(VOLUME.astype(float), (0.5, 1, 2), mode="mirror")
    assert_rounded(clfilter.gaussian(VOLUME, sigma=(2, 1, 0.5)), exact)
    assert_rounded(clfilter.gaussian(VOLUME, sigma=2, physical=True, spacing=(1, 2, 4)), exact)


@pytest.mark.parametrize(
    "array, pipeline, keywords, kind, words",
    [
        (VOLUME, "# é\nrelu ! gausian", {}, "UsageError", r"'gaussian'\?\n.*\n {9}\^{7}$"),
        (VOLUME, "relu\0 ! relu", {}, "UsageError", "zero byte"),
        (VOLUME, "convolve kernel=@k", {}, "UsageError", "no image called"),
        (VOLUME, "", {"axes": "yx"}, "UsageError", "3 dimensions"),
        (VOLUME, "", {"axes": "yyx"}, "UsageError", "at most once"),
        (VOLUME, "", {"axes": {"mask": "yx"}}, "UsageError", "mask"),
        (VOLUME, "", {"spacing": (1, 0)}, "UsageError", "positive"),
        (VOLUME, "", {"out": VOLUME[1:]}, "ImageError", r"float32 with the shape \(6, 9, 11\)"),
        (VOLUME, "", {"out": LAYOUTS["broadcast"]}, "ImageError", "read-only"),
        (VOLUME, "", {"axes": "tyx", "b": VOLUME[1:]}, "ImageError", "numbers of frames"),
        (VOLUME, "denoise weights=random", {}, "ImageError", "denoise"),
        (VOLUME[0], "denoise weights=missing.tza", {}, "FileError", "missing.tza"),
        (VOLUME[:0], "", {}, "ImageError", "empty"),
        (VOLUME[None, None], "", {}, "ImageError", "name its axes"),
        (VOLUME * 1j, "", {}, "ImageError", "complex64"),
        (np.ma.masked_less(VOLUME, 0.5), "", {}, "ImageError", "mask"),
    ],
)
def test_mistakes_raise_with_their_cause(array, pipeline, keywords, kind, words):
    with pytest.raises(getattr(clfilter, kind), match=words) as raised:
        clfilter.apply(array, pipeline, **keywords)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


@pytest.mark.usefixtures("with_test_plugins")
def test_settings_reach_the_library(tmp_path):
    clfilter.configure(memory=10)
    with pytest.raises(MemoryError, match="budget is 10"):
        clfilter.apply(VOLUME, ROLL)
    (tmp_path / "text.so").write_text("no module")
    clfilter.configure(device="abacus", plugin_path=".")
    with pytest.warns(match="text.so"), pytest.raises(clfilter.DeviceError, match="abacus"):
        clfilter.apply(VOLUME, ROLL)


def test_what_filters_find_is_logged(caplog):
    with caplog.at_level(logging.INFO, "clfilter"):
        clfilter.nlm3d(noise((12, 12, 12)), search=1)
    assert "estimated noise sigma=" in caplog.text


def test_plans_are_reused_and_bounded(monkeypatch):
    clfilter.configure()
    plans = _context.context_for(_context.settings).plans
    clfilter.apply(VOLUME, ROLL)
    first = list(plans.values())
    clfilter.apply(VOLUME[::-1] + 1, ROLL)
    assert list(plans.values()) == first
    for width in range(1, 40):
        clfilter.apply(noise((2, width)), ROLL)
    assert len(plans) == _context.MOST_PLANS
    monkeypatch.setattr(_context, "MOST_IDLE_BYTES", 0)
    clfilter.apply(VOLUME, ROLL)
    assert len(plans) == 1


def test_threads_share_plans():
    images = [noise((40, 50 + seed % 2), seed=seed) for seed in range(64)]
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda image: clfilter.apply(image, ROLL), images)
    for image, result in zip(images, results, strict=True):
        np.testing.assert_array_equal(result, np.roll(image, 1, 1))


def test_python_goes_on_during_a_call():
    """With the GIL held, this thread would see none or all of the tiles."""
    image, out = noise((64, 128, 128)), np.full((64, 128, 128), -1, "f4")
    seen = set()
    clfilter.configure(memory=1 << 20)
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(clfilter.apply, image, "bilateral sigma=2 range=1 radius=3", out=out)
        while not done.done():
            seen.add(int((out[::8, ::8, 0].copy() < 0).sum()))
    clfilter.configure()
    assert done.result() is out and len(seen) > 3


def test_ctrl_c_ends_long_work_and_the_next_call_works():
    script = f"""
import clfilter, numpy as np, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
slow = " ! ".join(["bilateral sigma=9 range=1 radius=12"] * 300)
clfilter.apply(np.ones((1, 1, 5), "f4"), slow)
threading.Timer(1, print, ["started"], dict(flush=True)).start()
try:
    clfilter.apply(np.ones((256, 256, 256), "f4"), slow)
except KeyboardInterrupt:
    print(clfilter.apply([1, 2, 3], {ROLL!r}))
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            assert process.stdout.readline() == "started\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=120)[0] == "[3. 1. 2.]\n"
        finally:
            process.kill()


def test_a_forked_child_is_told_to_spawn():
    script = """
import clfilter, multiprocessing
clfilter.relu([1])
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.map(clfilter.relu, [[1]])
"""
    assert "'spawn'" in call(sys.executable, "-c", script, status=1).stderr


@pytest.mark.parametrize("about", all_filters(), ids=lambda a: a["name"])
def test_each_filter_is_a_function(about):
    function = getattr(clfilter, about["name"])
    listed = inspect.signature(function).parameters
    assert (about["name"] in dir(clfilter)) == (about["name"] not in INTERNAL_FILTERS)
    assert function.__doc__.startswith(about["summary"])
    assert pickle.loads(pickle.dumps(function)) is function
    for param in about["parameters"]:
        assert param["name"] in listed and param["help"] in function.__doc__


def test_a_signature_has_the_descriptors_defaults():
    assert str(inspect.signature(clfilter.convolve)) == (
        "(array, /, *, kernel, normalize=False, border='mirror', value=0.0, axes=None, spacing=(), "
        "out=None, progress=None)"
    )


@pytest.mark.parametrize("shape", [(3,), (2, 3), (3, 2, 3)])
def test_a_kernel_has_numpys_order(shape):
    kernel = noise(shape, np.float64, seed=2)
    exact = ndimage.convolve(VOLUME.astype(float), np.array(kernel, ndmin=3), mode="wrap")
    assert_rounded(clfilter.convolve(VOLUME, kernel=kernel, border="wrap"), exact)


def test_arguments_are_never_pipeline_text():
    np.testing.assert_array_equal(clfilter.expr(VOLUME, f="a + b", b=VOLUME, c=None), 2 * VOLUME)
    with pytest.raises(clfilter.UsageError, match="wrap ! relu"):
        clfilter.box(VOLUME, radius=1, border="wrap ! relu")
    with pytest.raises(clfilter.UsageError, match="radius= is missing"):
        clfilter.box(VOLUME)
    with pytest.raises(TypeError, match="'size'; it has radius"):
        clfilter.box(VOLUME, size=1)


@pytest.mark.usefixtures("with_test_plugins")
def test_a_strangers_filter_with_two_outputs():
    other = noise(VOLUME.shape, seed=1)
    np.testing.assert_array_equal(
        clfilter.butterfly(VOLUME, b=other), [VOLUME + other, VOLUME - other]
    )
    assert "sum, difference" in clfilter.butterfly.__doc__
    clfilter.configure()
    assert not hasattr(clfilter, "butterfly")


def test_onnx_returns_only_its_models_first_output():
    image = noise((6, 8, 3))
    result = clfilter.onnx(image, model="example")
    np.testing.assert_array_equal(result, clfilter.apply(image, "onnx model=example"))


@pytest.mark.parametrize("name", ["my nets/m.onnx", "my nets/rdf.yaml", "my nets"])
def test_a_model_that_is_exported_again_is_read_again(name):
    image = noise((6, 8, 3))
    for gain in [2, 3]:
        nodes, weights = [make_node("Mul", ["x", "k"], ["y"])], {"k": np.array(gain, "f4")}
        model = make_model(nodes, {"x": (1, 3, "h", "w")}, weights=weights)
        write_package(description(), model, "my nets/rdf.yaml")
        os.utime("my nets/m.onnx", (gain, gain))  # The file system's clock may not have moved.
        np.testing.assert_array_equal(clfilter.onnx(image, model=Path(name)), gain * image)
        np.testing.assert_array_equal(clfilter.apply(image, f"onnx model='{name}'"), gain * image)
