"""The filter onnx in tiles, which must equal the whole image, and in blended windows."""

import functools
import itertools
import re

import dask.array as da
import numpy as np
import pytest
from harness import VARIANTS, apply, noise, refusal, run
from onnx_models import Graph, assert_close, expected, in_process, package, saved
from onnx_networks import NETWORKS

UNET, NORMALISED = NETWORKS["unet"], NETWORKS["group_normalised"]
# The ramp gives each part of the image other statistics.
IMAGE = noise((150, 203, 1)) + np.linspace(0, 3, 203, dtype="f4")[:, None]
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread", "POCL_MAX_PTHREAD_COUNT": 2}
# The CPU's kernels add up in blocks that start with the tile, so tiles round differently.
ROUNDING = 1e-5


def tile_count(image, pipeline, *words, env=None):
    np.save("in.npy", image)
    plan = run("-i", "in.npy", "-o", "out.npy", "--explain", *words, pipeline, env=env).stdout
    return int(re.search(r"(\d+) tiles? of", plan)[1])


@pytest.mark.parametrize("words", ["--tile 24", "--memory 1M", "--host-memory 100K"])
def test_tiles_equal_the_whole(words):
    pipeline = saved(UNET.model())
    assert tile_count(IMAGE, pipeline, *words.split()) > 1
    assert_close(apply(IMAGE, pipeline, *words.split()), UNET.expected(IMAGE)[0], ROUNDING)


@pytest.mark.long
@pytest.mark.sample(1)
@pytest.mark.parametrize(
    "name", ["care_3d", "stardist", "upscaler", "unpadded", "fully_convolutional", "meshnet"]
)
def test_tiles_of_other_networks(name):
    network = NETWORKS[name]
    image = noise(((70, 91) if network.rank == 2 else (19, 22, 27)) + (network.channels,))
    words = "--axes", "zyxc"[-image.ndim :], "--tile", 8
    assert tile_count(image, saved(network.model()), *words) > 8
    assert_close(apply(image, saved(network.model()), *words), network.expected(image)[0], ROUNDING)


@pytest.mark.skipif("cpu" not in VARIANTS, reason="for PoCL")
@pytest.mark.unsanitized
def test_two_devices():
    result = apply(IMAGE, saved(UNET.model()), "--device", "all", "--tile", 32, env=TWO_DEVICES)
    assert_close(result, UNET.expected(IMAGE)[0], ROUNDING)


@pytest.mark.unsanitized
def test_dask_cuts_only_a_local_network():
    for network, is_cut in (UNET, True), (NORMALISED, False):
        pipeline = saved(network.model(), f"{network.build.__name__}.onnx")
        lazy = package().apply(da.from_array(IMAGE, (50, 63, 1)), pipeline)
        assert (lazy.npartitions > 1) == is_cut
        assert_close(lazy.compute(), network.expected(IMAGE)[0])


@pytest.mark.unsanitized
def test_dask_gives_the_way_out_if_the_whole_does_not_fit():
    package().configure(memory=1 << 20)
    try:
        with pytest.raises(package().Error, match="statistics of the whole image.* window="):
            package().apply(da.from_array(IMAGE, (50, 63, 1)), saved(NORMALISED.model())).compute()
    finally:
        package().configure()


@pytest.mark.unsanitized
def test_whole_image_statistics_are_never_cut():
    pipeline = saved(NORMALISED.model())
    for words in ["--tile", 16], ["--host-memory", "100K"]:
        assert_close(apply(IMAGE, pipeline, *words), NORMALISED.expected(IMAGE)[0])
    message = refusal(IMAGE, pipeline, "--memory", "1M")
    assert "statistics of the whole image" in message and "window=256,256 overlap=0.5" in message


# ---- Windows ------------------------------------------------------------------------------------


def sliding_windows(image, predict, window, overlap):
    """Does what MONAI's sliding_window_inference does with mode="gaussian", with channels last."""
    window, size = np.array(window), np.array(image.shape[:-1])
    missing = np.maximum(window - size, 0)
    image = np.pad(image, [*[(n // 2, n - n // 2) for n in missing], (0, 0)])
    starts = []
    for length, own in zip(size + missing, window, strict=True):
        interval = max(int(own * (1 - overlap)), 1)
        starts.append([*range(0, length - own, interval), length - own])

    results = {
        corner: predict(image[tuple(map(slice, corner, corner + window))])
        for corner in itertools.product(*starts)
    }
    *result_size, channels = next(iter(results.values())).shape
    zoom, bells = result_size / window, []
    for own, new in zip(window, result_size, strict=True):
        bell = np.exp(-(((np.arange(own) - (own - 1) / 2) / (own / 8)) ** 2) / 2)
        bells.append(bell[((np.arange(new) + 0.5) * own / new).astype(int)])
    weights = np.maximum(functools.reduce(np.multiply.outer, bells), 1e-3)[..., None]

    sums, totals = np.zeros((2, *((size + missing) * zoom).astype(int), channels))
    for corner, result in results.items():
        start = (corner * zoom).astype(int)
        place = tuple(map(slice, start, start + result_size))
        sums[place] += weights * result
        totals[place] += weights
    ends = [np.round(end * zoom).astype(int) for end in (missing // 2, missing // 2 + size)]
    return (sums / totals)[tuple(map(slice, *ends))]


def blended(network, image, window, overlap):
    """Returns the pipeline that blends windows, whose size is in NumPy's order, and its result."""
    sizes = ",".join(map(str, window[::-1]))
    wanted = sliding_windows(image, lambda part: network.expected(part)[0], window, overlap)
    return f"{saved(network.model())} window={sizes} overlap={overlap}", wanted


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("name", "size", "window", "overlap"),
    [
        ("group_normalised", (30, 41), (16, 20), 0.5),
        ("group_normalised", (30, 41), (10, 10), 0.1),
        ("group_normalised", (30, 41), (15, 9), 0),
        ("group_normalised", (9, 41), (16, 20), 0.25),
        ("nnunet", (7, 14, 13), (4, 8, 8), 0.5),
        ("nnunet", (3, 5, 6), (4, 8, 8), 0.5),
        ("upscaler", (13, 5), (6, 8), 0.5),
        ("stardist", (31, 41), (12, 16), 0.25),
        ("stardist", (9, 6), (12, 16), 0.5),
        (
            "cellpose",
            (20, 31),
            (12, 16),
            0.1,
        ),  # Its second output cannot be blended, but is unused.
    ],
    ids=str,
)
def test_the_reference_blends_as_monai_does(name, size, window, overlap):
    image = noise((*size, NETWORKS[name].channels))
    pipeline, wanted = blended(NETWORKS[name], image, window, overlap)
    assert_close(in_process(image, pipeline), wanted)


@pytest.mark.parametrize(
    ("name", "size", "window"),
    [
        ("unet", (70, 91), (32, 24)),
        ("unet", (9, 91), (32, 24)),
        pytest.param("stardist", (51, 43), (12, 16), marks=pytest.mark.sample(0)),
        pytest.param("upscaler", (33, 5), (6, 8), marks=pytest.mark.sample(0)),
        pytest.param("nnunet", (17, 24, 23), (4, 8, 8), marks=pytest.mark.sample(0)),
    ],
    ids=str,
)
def test_windows_on_the_device_whole_and_in_tiles(name, size, window):
    image = noise((*size, NETWORKS[name].channels))
    pipeline, wanted = blended(NETWORKS[name], image, window, 0.5)
    axes = "--axes", "zyxc"[-image.ndim :]
    whole = apply(image, pipeline, *axes)
    assert_close(whole, wanted)
    assert tile_count(image, pipeline, *axes, "--tile", 8) > 1
    np.testing.assert_array_equal(apply(image, pipeline, *axes, "--tile", 8), whole)


@pytest.mark.unsanitized
def test_windows_let_a_network_with_statistics_fit():
    pipeline, wanted = blended(NORMALISED, IMAGE, (32, 48), 0.25)
    assert_close(apply(IMAGE, pipeline, "--memory", "1M", "--host-memory", "200K"), wanted)
    assert_close(package().apply(da.from_array(IMAGE, (50, 63, 1)), pipeline).compute(), wanted)


@pytest.mark.unsanitized
def test_windows_serve_a_model_that_runs_only_at_its_own_size():
    g = Graph()
    x = g.input(1, 1, 8, 12)
    model, image = g.model(g.Div(x, g.ReduceSum(x, [2, 3]))), IMAGE[:20, :30]
    wanted = sliding_windows(image, lambda part: expected(model, part)[0], (8, 12), 0.5)
    assert_close(in_process(image, saved(model) + " window=12,8"), wanted)


@pytest.mark.long
@pytest.mark.sample(1)
@pytest.mark.parametrize("window", ["", "window=16,12"])
def test_a_second_image_is_cut_like_the_first(window):
    g = Graph()
    x, other = g.input(1, 1, None, None), g.input(1, 1, None, None)
    model = g.model(g.conv(g.Concat(g.conv(x, 1, 1), other, axis=1), 2, 1))
    both = noise((40, 51, 2))

    def predict(pair):
        return expected(model, pair[..., :1], pair[None, None, ..., 1].copy())[0]

    wanted = sliding_windows(both, predict, (12, 16), 0.5) if window else predict(both)
    pipeline = f"{saved(model)} input2=@other {window}"
    assert_close(apply(both[..., 0], pipeline, "--tile", 16, other=both[..., 1]), wanted)
