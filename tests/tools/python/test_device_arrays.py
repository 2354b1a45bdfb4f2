"""Arrays that stay on the device, against the same work on NumPy arrays."""

import copy
import ctypes
import gc
import pickle
import re
import sys
import threading

import clfilter
import numpy as np
import pytest
from clfilter._ffi import c
from harness import call, disguise, noise
from scipy import ndimage

pytestmark = pytest.mark.filterwarnings("error")


def random_view(random, array):
    """Returns a function that makes the same random view of a NumPy or a device array."""
    order = random.permutation(array.ndim)
    index = []
    for size in array.transpose(order).shape:
        first, step = int(random.integers(size)), int(random.choice([1, 1, 2, -1, -2]))
        index.append(first if random.random() < 0.15 else slice(first, None, step))
    index.insert(int(random.integers(len(index) + 1)), None)
    return lambda each: each.transpose(order)[tuple(index)]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "float16", "float32", "uint32"])
def test_views_read_write_and_copy_as_numpys_do(dtype):
    random = np.random.default_rng(1)
    for _ in range(60):
        shape = random.integers(1, 7, random.integers(1, 7))
        expected = random.integers(0, 2 if dtype == "bool" else 200, shape).astype(dtype)
        resident, view = clfilter.to_device(expected), random_view(random, expected)
        assert resident.dtype == dtype and view(resident).shape == view(expected).shape
        for got in [view(resident), view(resident).copy(), clfilter.to_device(view(expected))]:
            assert np.array_equal(got.get(), view(expected))
        assert np.array_equal(view(resident).reshape(-1).get(), view(expected).reshape(-1))
        sizes = [1 if random.random() < 0.3 else size for size in view(expected).shape]
        values = random.integers(0, 100, sizes).astype(dtype)
        view(expected)[...] = values
        view(resident)[...] = clfilter.to_device(values) if random.random() < 0.5 else values
        expected[::-1] = expected.copy()
        resident[::-1] = resident
        assert np.array_equal(resident.get(), expected)


def test_long_rows_and_strided_targets():
    image = noise((70, 3001, 3), np.uint8)
    out = np.empty((3, 3001, 140), np.uint8)[:, ::-1, ::2]
    assert clfilter.to_device(image).transpose().copy().get(out) is out
    assert np.array_equal(out, image.T)


def test_an_axis_may_be_longer_than_an_images(monkeypatch):
    def checked_call(function, *images):
        extents = [(each._obj.width, each._obj.height, each._obj.channels) for each in images]
        assert np.max(extents) <= 10
        call_library(function, *images)

    call_library = clfilter._copy.call
    monkeypatch.setattr(clfilter._copy, "LONGEST_ROW", 10)
    monkeypatch.setattr(clfilter._copy, "call", checked_call)
    image = noise((2, 47))
    assert np.array_equal(clfilter.to_device(image)[:, ::-1].get(), image[:, ::-1])


def test_assignment_drops_leading_axes_of_one_sample():
    array = clfilter.to_device(np.uint8([[1, 2], [3, 4]]))
    array[1] = array[None, :1]
    assert array.get().tolist() == [[1, 2], [1, 2]]
    for shape in [(3,), (2, 2)]:
        with pytest.raises(clfilter.ImageError, match="do not fit"):
            array[0] = np.ones(shape)


def test_a_chain_equals_scipy():
    volume = noise((12, 30, 40))
    result = clfilter.median(clfilter.gaussian(clfilter.to_device(volume), sigma=2), radius=1)
    assert isinstance(result, clfilter.DeviceArray)
    assert (result.shape, result.dtype) == (volume.shape, np.float32)
    expected = ndimage.gaussian_filter(volume, 2, mode="mirror")
    np.testing.assert_allclose(
        result.get(), ndimage.median_filter(expected, 3, mode="mirror"), atol=1e-6
    )


@pytest.mark.sample(6)
@pytest.mark.parametrize("seed", range(40))
def test_any_axes_and_strides_give_what_numpy_arrays_do(seed):
    random = np.random.default_rng(seed)
    letters = ["x", *random.choice(list("tzyc"), random.integers(0, 5), replace=False)]
    axes = "".join(random.permutation(letters))
    whole = noise([3 if axis in "tc" else 14 for axis in axes], seed=seed)
    index = tuple(
        slice(None) if axis in "tc" else slice(1, -2) if seed % 2 else slice(None, None, -2)
        for axis in axes
    )
    text = ["gaussian sigma=1", "project axis=x op=max", "concat with=@in"][seed % 3]
    result = clfilter.apply(clfilter.to_device(whole)[index], text, axes=axes)
    assert np.array_equal(result.get(), clfilter.apply(whole[index], text, axes=axes))


@pytest.mark.parametrize("text", ["threshold method=otsu ! label", "rescale", "stats"])
def test_filters_that_look_at_the_whole_image(text):
    image = noise((40, 50))
    result = clfilter.apply(clfilter.to_device(image), text)
    assert np.array_equal(result.get(), clfilter.apply(image, text))


def test_mixed_inputs_and_out():
    first, second = noise((4, 20, 30)), noise((4, 20, 30), seed=1)
    resident = clfilter.to_device(first)
    for a, b in [(resident, second), (second, resident)]:
        assert np.array_equal(clfilter.expr(a, f="a + b", b=b).get(), first + second)
    out = np.empty_like(first)
    assert clfilter.expr(resident, f="-a", out=out) is out and np.array_equal(out, -first)
    clfilter.expr(resident, f="-a", out=resident[::-1], axes="tyx")
    assert np.array_equal(resident.get(), -first[::-1])
    clfilter.expr(second, f="-a", out=resident[:, :, ::-1])
    assert np.array_equal(resident.get(), -second[:, :, ::-1])
    with pytest.raises(clfilter.ImageError, match="shape .4, 20, 30."):
        clfilter.relu(resident, out=resident[0])
    kernel = clfilter.to_device(np.float32([[0, 0, 1]]))
    moved = clfilter.convolve(resident, kernel=kernel).get()
    assert np.array_equal(moved[..., 1:], resident.get()[..., :-1])


def test_a_chain_moves_nothing():
    script = """if True:
        import sys, clfilter, numpy as np
        array = clfilter.to_device(np.ones((256, 256), np.float32))
        for _ in range(int(sys.argv[1])):
            array = clfilter.relu(clfilter.gaussian(array, sigma=2))
        assert np.allclose(array.get(), 1)
    """
    env = disguise(own_memory=1, counts_bytes=1)
    once, often = (call(sys.executable, "-c", script, n, env=env).stderr for n in ["1", "20"])
    moved = [re.search(r"(\d+) up, (\d+) down", shown).groups() for shown in (once, often)]
    assert moved[0] == moved[1] == (str(256 * 256 * 4),) * 2


def hold_up_queue(array):
    """Queues a wait for an OpenCL event of the host's, and returns that event."""
    queue, context, queue_context = ctypes.c_void_p(), ctypes.c_void_p(), 0x1090
    assert c.clf_context_queue(array._context.handle.pointer, ctypes.byref(queue), None) == 0
    c.clGetCommandQueueInfo(queue, queue_context, ctypes.c_size_t(8), ctypes.byref(context), None)
    c.clCreateUserEvent.restype = ctypes.c_void_p
    event = ctypes.c_void_p(c.clCreateUserEvent(context, None))
    assert c.clEnqueueBarrierWithWaitList(queue, 1, ctypes.byref(event), None) == 0
    return event


def test_a_chain_does_not_wait():
    array = clfilter.to_device(noise((30, 40)))
    clfilter.gaussian(array, sigma=2).wait()
    event, results = hold_up_queue(array), []
    calls = (clfilter.gaussian(array, sigma=2) for _ in range(5))
    chain = threading.Thread(target=results.extend, args=[calls])
    chain.start()
    chain.join(10)
    queued = len(results)
    c.clSetUserEventStatus(event, 0)
    c.clReleaseEvent(event)
    assert queued == 5
    assert np.array_equal(results[-1].get(), clfilter.gaussian(array.get(), sigma=2))


def test_the_process_waits_for_queued_work_before_it_ends():
    script = """if True:
        import atexit, numpy as np
        atexit.register(lambda: print(seen[-1, -1]))  # This runs after the package's handler.
        import clfilter
        array = clfilter.to_device(np.zeros((1000, 1000), np.float32))
        address = np.from_dlpack(array).ctypes.data  # A lasting loan would make each call wait.
        seen = clfilter._dlpack.array_at(address, array.shape, array.dtype)
        for _ in range(100):
            clfilter.expr(array, f="a + 1", out=array)
    """
    assert call(sys.executable, "-c", script, env={"CLFILTER_DEVICE": "cpu"}).stdout == "100.0\n"


def test_threads_share_the_pool():
    def work(seed):
        image = noise((30, 40), seed=seed)
        array = clfilter.to_device(image)
        for _ in range(100):
            array = clfilter.expr(array, f="-a")
        results.append(np.array_equal(array.get(), image))

    results, threads = [], [threading.Thread(target=work, args=[seed]) for seed in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [True] * 4


def test_memory_in_a_cycle_of_garbage_is_reused():
    cycle = [clfilter.to_device(np.zeros(1234, np.float32))]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert clfilter.to_device(np.ones(1234, np.float32)).get().all()


def test_numpy_borrows_an_array_on_a_cpu():
    image = noise((20, 30))
    resident = clfilter.relu(clfilter.to_device(image))
    assert np.array_equal(np.from_dlpack(resident, device="cpu"), image)
    if resident.__dlpack_device__()[0] != 1:
        return
    borrowed = np.from_dlpack(resident[2:, ::3])
    clfilter.expr(resident, f="-a", out=resident)
    del resident
    clfilter.to_device(np.zeros_like(image))
    assert np.array_equal(borrowed, -image[2:, ::3])


@pytest.mark.parametrize("copy, flags", [(None, 0), (True, 2)])
def test_a_capsule_says_whether_it_is_a_copy(copy, flags):
    capsule = clfilter.to_device([1]).__dlpack__(max_version=(1, 0), copy=copy)
    start = clfilter._dlpack.capsule_pointer(capsule, b"dltensor_versioned")
    assert ctypes.c_uint64.from_address(start + 24).value == flags


def test_types_and_rounding():
    assert clfilter.to_device(np.int8([-3])).dtype == np.int16
    with pytest.warns(UserWarning, match="float64 values were rounded"):
        assert clfilter.to_device([0.1]).dtype == np.float32
    labels = clfilter.flip(clfilter.to_device(np.uint32([[2**24 + 1, 2]])))
    assert labels.get().tolist() == [[2, 2**24 + 1]]
    with pytest.warns(UserWarning, match="uint32 values were rounded"):
        clfilter.relu(labels)


def test_arrays_outlast_configure(with_test_plugins):
    array = clfilter.to_device([1, -2])
    plugins = array._context.settings.plugin_path
    clfilter.configure(plugin_path=plugins, memory=1 << 28)
    assert clfilter.expr(array, f="a + b", b=clfilter.to_device([3, 3])).get().tolist() == [4, 1]
    clfilter.configure()
    with pytest.raises(clfilter.UsageError, match="to_device"):
        clfilter.relu(array)
    with pytest.raises(clfilter.UsageError, match="to_device"):
        array[...] = clfilter.to_device([3, 3])
    assert clfilter.relu(clfilter.to_device(array)).get().tolist() == [1, 0]


def test_arrays_from_before_the_first_configure_still_work():
    script = "import clfilter as c; a = c.to_device([-1]); c.configure(); print(c.relu(a).get())"
    assert call(sys.executable, "-c", script).stdout == "[0.]\n"


def test_copies_pickles_and_refusals():
    array = clfilter.to_device(np.uint8([[1, 2], [3, 4]]))
    for other in [copy.copy(array), copy.deepcopy(array), pickle.loads(pickle.dumps(array))]:
        other[0] = 9
        assert other.get().tolist() == [[9, 9], [3, 4]] and array.get()[0, 0] == 1
    assert array[:0].get().shape == (0, 2) and array[1, 1].get() == 4
    with pytest.raises(TypeError, match="get"):
        np.asarray(array)
    with pytest.raises(IndexError):
        array[[0, 1]]
    with pytest.raises(BufferError, match="reversed"):
        array[::-1].__dlpack__()


def test_a_pinned_array_outlives_its_context():
    pinned = clfilter.empty_pinned((3, 5), "uint16")
    assert (type(pinned), pinned.shape, pinned.dtype) == (np.ndarray, (3, 5), np.uint16)
    row = pinned[1]
    row[:] = range(5)
    del pinned
    clfilter.configure()
    gc.collect()
    assert clfilter.flip(row).tolist() == [4, 3, 2, 1, 0]
