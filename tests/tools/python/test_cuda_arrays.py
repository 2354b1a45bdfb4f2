"""Arrays of CuPy, PyTorch and JAX on a CUDA device.

The tests use those of the libraries that are installed, if the device is a GPU. The last ones run
them again in a process with mocks of CuPy, of CUDA's driver and of OpenCL's import.
"""

import ctypes
import gc
import importlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import SimpleNamespace

import clfilter
import numpy as np
import pytest
from clfilter import ndimage as our_ndimage
from clfilter._dlpack import tensor_in
from clfilter._ffi import c
from harness import BUILD, ROOT, call, disguise, noise
from scipy import ndimage

IS_MOCK = "MOCK_CUDA_DEVICE" in os.environ
IS_ON_CPU = os.environ.get("CLFILTER_DEVICE", "cpu") == "cpu"
LARGE = (600, 512)  # Its floats are enough for a result to be lent, and not copied.

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


@cache
def library_named(name):
    """Returns how to use an array library, or None if it is not installed."""
    try:
        module = importlib.import_module(name)
    except ImportError:
        return None
    if name == "cupy":
        calls = {"put": module.asarray, "get": lambda array: array.get(), "kind": module.ndarray}
        return SimpleNamespace(name=name, xp=module, **calls)
    if name == "torch":
        calls = {"put": lambda a: module.asarray(a).cuda(), "get": lambda a: a.cpu().numpy()}
        return SimpleNamespace(name=name, xp=module, kind=module.Tensor, **calls)
    calls = {"put": module.numpy.asarray, "get": np.asarray, "kind": module.Array}
    return SimpleNamespace(name=name, xp=module.numpy, **calls)


@pytest.fixture(params=["cupy"] if IS_ON_CPU else ["cupy", "torch", "jax"])
def gpu(request):
    library = (IS_MOCK or not IS_ON_CPU) and library_named(request.param)
    return library or pytest.skip("needs a GPU, and runs on mocks instead")


def blurred(array, sigma=2):
    return ndimage.gaussian_filter(array.astype(np.float32), sigma, mode="mirror")


def assert_close(gpu, result, expected):
    assert isinstance(result, gpu.kind) and result.__dlpack_device__()[0] == 2
    np.testing.assert_allclose(gpu.get(result), expected, atol=1e-5)


def address_of(array):
    capsule = array.__dlpack__(stream=1)
    return tensor_in(capsule).data


@pytest.mark.parametrize("shape", [(7, 9), LARGE, (20, 130, 120)])
def test_a_result_is_of_the_inputs_kind(gpu, shape):
    image = noise(shape)
    assert_close(gpu, clfilter.gaussian(gpu.put(image), sigma=2), blurred(image))


def test_results_stay_apart_while_their_memory_is_reused(gpu):
    images = [noise(LARGE, seed=seed) for seed in range(6)]
    kept = [clfilter.gaussian(clfilter.relu(gpu.put(image)), sigma=2) for image in images]
    for result, image in zip(kept, images, strict=True):
        assert_close(gpu, result, blurred(image))


def test_ndimage_returns_the_callers_kind_and_type(gpu):
    image = noise((20, 30)) * 200
    for dtype in ["f4", "u1", "i1", "i4"] + ["f8", "i8"] * (gpu.name != "jax"):
        array = (image.astype("f8") / 3).astype(dtype)
        result = our_ndimage.grey_erosion(gpu.put(array), 3)
        assert gpu.get(result).dtype == dtype
        assert_close(gpu, result, ndimage.grey_erosion(array, 3))
    labels, count = our_ndimage.label(our_ndimage.binary_fill_holes(gpu.put(image > 120)))
    expected, expected_count = ndimage.label(ndimage.binary_fill_holes(image > 120))
    assert_close(gpu, labels, expected)
    assert count == expected_count
    out = gpu.put(image)
    if gpu.name != "jax":
        assert our_ndimage.grey_erosion(out, 3, output=out) is out
        assert_close(gpu, out, ndimage.grey_erosion(image, 3))
        for array in [np.full((3, 3), 2**40), np.full((3, 3), 1e300)]:
            with pytest.raises(our_ndimage.UnsupportedError), np.errstate(over="ignore"):
                our_ndimage.grey_erosion(gpu.put(array), 3)


def test_views_are_read_as_they_lie(gpu):
    image = noise((700, 520))
    resident = gpu.put(image)
    indices = [np.s_[3:-5, 2:-1], np.s_[::9, ::7], np.s_[5, :]]
    for index in indices + [np.s_[::-1, ::-1]] * (gpu.name != "torch"):
        assert_close(gpu, clfilter.gaussian(resident[index], sigma=2), blurred(image[index]))
    repeated = gpu.xp.broadcast_to(resident[:1], (40, 520))
    assert_close(gpu, clfilter.relu(repeated), np.broadcast_to(image[:1], (40, 520)))


def test_a_tensor_that_is_negated_by_a_flag(gpu):
    if gpu.name != "torch":
        pytest.skip("needs PyTorch")
    image = noise((7, 9))
    negated = gpu.put(image * np.complex64(1j)).conj().imag
    assert_close(gpu, clfilter.gaussian(negated, sigma=2), blurred(-image))


def test_planar_channels_and_frames(gpu):
    batch = noise((2, 3, 300, 256))
    result = clfilter.gaussian(gpu.put(batch), sigma=2, axes="tcyx")
    assert_close(gpu, result, blurred(batch, (0, 0, 2, 2)))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int8", "int32", "float16", "int64"])
def test_types_are_filtered_as_numpys_are(gpu, dtype):
    image = gpu.put((noise((30, 40)) * 100).astype(dtype))
    expected = clfilter.flip(gpu.get(image))
    result = gpu.get(clfilter.flip(image))
    assert result.dtype == expected.dtype and np.array_equal(result, gpu.get(image)[:, ::-1])


def test_an_array_that_has_only_dlpack_gives_a_device_array(gpu):
    image = noise((7, 9))
    theirs = gpu.put(image)
    bare = SimpleNamespace(__dlpack__=theirs.__dlpack__, __dlpack_device__=theirs.__dlpack_device__)
    np.testing.assert_allclose(clfilter.gaussian(bare, sigma=2).get(), blurred(image), atol=1e-5)


def test_rounding_is_warned_of(gpu):
    with pytest.warns(UserWarning, match="int32 values were rounded"):
        clfilter.relu(gpu.put(np.full((9, 9), 2**24 + 1, np.int32)))
    if gpu.name != "jax":
        with pytest.warns(UserWarning, match="float64 values were rounded"):
            clfilter.relu(gpu.put(np.full((9, 9), 0.1)))


def test_further_inputs_and_out(gpu):
    first, second = noise(LARGE), noise(LARGE, seed=1)
    assert_close(gpu, clfilter.expr(gpu.put(first), f="a + b", b=second), first + second)
    assert_close(gpu, clfilter.expr(first, f="a + b", b=gpu.put(second)), first + second)
    if gpu.name != "jax":
        out = gpu.put(first)
        assert clfilter.gaussian(out, sigma=2, out=out) is out
        assert_close(gpu, out, blurred(first))


@pytest.mark.parametrize("shape", [(7, 9), LARGE])
def test_a_device_array_is_lent_and_both_sides_see_changes(gpu, shape):
    image = noise(shape)
    ours = clfilter.relu(clfilter.to_device(image))
    theirs = gpu.xp.from_dlpack(ours)
    assert address_of(theirs) == address_of(ours)
    assert_close(gpu, theirs, image)
    if gpu.name != "jax":
        theirs[2:4] = gpu.put(np.float32([5]))
        image[2:4] = 5
        result = clfilter.gaussian(ours, sigma=2)
        np.testing.assert_allclose(result.get(), blurred(image), atol=1e-5)
        clfilter.expr(ours, f="a + 1", out=ours)
        image += 1
    del ours
    clfilter.to_device(np.zeros(shape, np.float32))
    assert_close(gpu, theirs, image)


def test_to_device_copies_an_earlier_result(gpu):
    image = noise(LARGE)
    theirs = clfilter.relu(gpu.put(image))
    clfilter.to_device(theirs)[...] = 0
    assert_close(gpu, theirs, image)


def test_threads_share_a_lent_array(gpu):
    image = noise((7, 9))
    ours = clfilter.to_device(image)
    theirs = gpu.xp.from_dlpack(ours)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: clfilter.relu(ours).get(), range(300)))
    assert all(np.array_equal(result, gpu.get(theirs)) for result in results)


def test_ctrl_c_during_the_wait_leaves_a_lent_array_usable(gpu, monkeypatch):
    def interrupted(*arguments):
        release(*arguments)
        raise KeyboardInterrupt

    image, release = noise((7, 9)), c.clf_buffer_release
    ours = clfilter.to_device(image)
    theirs = gpu.xp.from_dlpack(ours)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(c, "clf_buffer_release", interrupted)
        clfilter.relu(ours)
    assert_close(gpu, theirs, clfilter.relu(ours).get())


def test_the_callers_stream_is_waited_for(gpu):
    if IS_MOCK or gpu.name == "jax":
        pytest.skip("needs streams")
    xp = gpu.xp
    stream = xp.cuda.Stream(non_blocking=True) if gpu.name == "cupy" else xp.cuda.Stream()
    image = gpu.put(np.zeros((4096, 4096), np.float32))
    other = clfilter.to_device(clfilter.relu(image))
    clfilter.expr(other, f="a - 1").wait()
    with stream if gpu.name == "cupy" else xp.cuda.stream(stream):
        total = image * 0
        for _ in range(1000):
            image += 1
        result = clfilter.relu(image)
        for _ in range(1000):
            total += result
        del result  # The next call takes this memory, which the stream is still reading.
        clfilter.expr(other, f="a - 1").wait()
        assert float(total.min()) == float(total.max()) == 1000 * 1000


def test_memory_and_descriptors_are_given_back(gpu):
    def use():
        for rows in range(600, 606):
            clfilter.relu(gpu.put(noise((rows, 512))))
        gc.collect()
        clfilter.configure()
        return len(os.listdir("/proc/self/fd"))

    held = clfilter.to_device([1])  # This keeps the context open.
    assert use() == use() and held.size
    if IS_MOCK:
        assert ctypes.c_int.in_dll(gpu.xp.driver, "mock_mappings").value == 0


def test_many_results_take_few_descriptors(gpu, monkeypatch):
    monkeypatch.setattr(clfilter._memory, "MANY_SHARED_BLOCKS", 4)
    clfilter.configure()
    image = noise(LARGE)
    resident = gpu.put(image)
    kept = [clfilter.relu(resident) for _ in range(20)]
    assert len(clfilter.to_device([1])._context.pool.shared) < 20
    assert_close(gpu, kept[-1], image)


@pytest.mark.skipif(not IS_MOCK, reason="needs a GPU, and runs on mocks instead")
def test_a_chain_copies_only_its_first_input(gpu):
    copies = ctypes.c_int.in_dll(gpu.xp.driver, "mock_copies")
    before = copies.value
    clfilter.relu(clfilter.relu(clfilter.relu(gpu.put(noise(LARGE)))))
    assert copies.value == before + 1


def test_a_trip_through_the_host_is_warned_of(gpu):
    cause = os.environ.get("EXPECTED_CAUSE", "")
    if IS_MOCK and not cause:
        pytest.skip("test_without_sharing runs it")
    image = noise((7, 9))
    clfilter.configure(device="cpu")
    try:
        with pytest.warns(UserWarning, match=f"through the host.*{cause}"):
            assert_close(gpu, clfilter.gaussian(gpu.put(image), sigma=2), blurred(image))
    finally:
        clfilter.configure()


def run_on_mocks(selection, ordinal, env):
    env = env | {
        "LD_LIBRARY_PATH": BUILD / "tests/support/cuda",
        "PYTHONPATH": ROOT / "tests/support/cuda",
        "MOCK_CUDA_DEVICE": ordinal,
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1,  # Zarr's would take the mock for the real CuPy.
    }
    options = ["-c", ROOT / "tests/pytest.ini", "-p", "xdist.plugin", "-n0", "-k", selection]
    assert " passed" in call(sys.executable, "-m", "pytest", *options, __file__, env=env).stdout


needs_pocl = pytest.mark.skipif(IS_MOCK or not IS_ON_CPU, reason="the mocks need PoCL")


@needs_pocl
def test_on_the_second_gpu_of_the_mocks():
    run_on_mocks("test_", 1, disguise(uuid=2))


@needs_pocl
@pytest.mark.parametrize(
    "traits, cause",
    [({"uuid": 1, "no_imports": 1}, "lacks cl_khr_external"), ({"uuid": 2}, "another device")],
)
def test_without_sharing(traits, cause):
    run_on_mocks("trip", 0, disguise(**traits) | {"EXPECTED_CAUSE": cause})
