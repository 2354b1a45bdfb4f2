"""Stages that use only some of an image's channels, and what then goes to the device."""

import re

import clfilter
import dask.array as da
import numpy as np
import pytest
from harness import SUPPORT, VARIANTS, apply, disguise, noise, refusal, run
from numpy.testing import assert_array_equal

PLUGINS = ("--plugin-path", SUPPORT / "plugins")
YXC = ("--axes", "yxc")
IMAGE = (noise((60, 50, 12)) * 100).round()
# This chain has more sources than a stage has ports, reads its own results, and overwrites one.
CHAIN = [(0, 11), (1, 0), (2, 11), (3, 2), (4, 11), (5, 11), (6, 11), (7, 11), (8, 1), (0, 8)]


def painted(image, steps):
    """Returns the text of some `paint` stages, and their result."""
    image = image.copy()
    for channel, source in steps:
        image[..., channel] += np.roll(image[..., source], 1, axis=-1)
    return " ! ".join(f"paint channel={c} from={s}" for c, s in steps), image


def traffic(pipeline, *words, **traits):
    """Returns the channels' worth of bytes that a run on IMAGE uploads and downloads."""
    np.save("in.npy", IMAGE)
    env = disguise(counts_bytes=1, **traits) | {"CLFILTER_SELF_CHECK": "off"}
    told = run("-i", "in.npy", "-o", "out.npy", *YXC, *PLUGINS, *words, pipeline, env=env).stderr
    # The driver may start a linker, which prints its own counts first.
    counts = re.findall(r"traffic: (\d+) up, (\d+) down, (\d+) lent", told)[-1]
    # A CPU's buffers are lent memory too, so this shows only that the image itself is not.
    assert int(counts[2]) < IMAGE.nbytes or int(counts[0]) >= IMAGE.nbytes
    return [int(count) // IMAGE[..., 0].nbytes for count in counts[:2]]


@pytest.mark.parametrize("own_memory", [0, 1])
@pytest.mark.parametrize("words", [[], ["--host-memory", "64K"]], ids=str)
def test_other_channels_stay_on_the_host(words, own_memory):
    pipeline, expected = painted(IMAGE, [(3, 7)])
    assert traffic(pipeline, *words, own_memory=own_memory) == [2, 1]
    assert_array_equal(np.load("out.npy"), expected)


def test_later_stages_reach_past_the_channels_that_pass_through():
    pipeline, expected = painted(IMAGE, [(3, 7), (4, 3)])
    assert traffic(pipeline, own_memory=1) == [3, 2]
    assert traffic(f"{pipeline} ! channels pick=4,9,9", own_memory=1) == [4, 3]
    assert_array_equal(np.load("out.npy"), expected[..., [4, 9, 9]])
    assert traffic(f"{pipeline} ! expr f=a+1", own_memory=1) == [12, 12]
    assert_array_equal(np.load("out.npy"), expected + 1)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4"])
@pytest.mark.parametrize("words", [[], ["--repeat", 1]], ids=["host", "buffer"])
def test_channels_pass_through_bit_for_bit(dtype, words):
    image = noise((9, 7, 6), dtype.replace("f", "u")).view(dtype)
    image[..., :2] = 3
    result = apply(image, "paint channel=1 from=0", *YXC, *PLUGINS, *words)
    image[..., 1] = 6
    assert result.tobytes() == image.tobytes()


@pytest.mark.parametrize(
    "words",
    [[], ["--tile", 16], ["--host-memory", "64K"], ["--repeat", 1], ["--repeat", 1, "--tile", 16]],
    ids=str,
)
def test_a_long_chain(words):
    pipeline, expected = painted(IMAGE, CHAIN)
    assert_array_equal(apply(IMAGE, pipeline, *YXC, *PLUGINS, *words), expected)


def test_between_other_stages_and_as_two_outputs():
    pipeline, expected = painted(IMAGE + 1, CHAIN[:2])
    pipeline = f"expr f=a+1 ! {pipeline} ! @mid ! convolve kernel=0,0,1 border=wrap"
    result = apply(IMAGE, pipeline, *YXC, *PLUGINS, "--tile", 16, "-o", "mid=mid.npy")
    assert_array_equal(np.load("mid.npy"), expected)
    assert_array_equal(result, np.roll(expected, 1, axis=1))


@pytest.mark.skipif("cpu" not in VARIANTS, reason="for PoCL")
def test_several_devices():
    pipeline, expected = painted(IMAGE, CHAIN[:4])
    words = *YXC, *PLUGINS, "--device", "all", "--tile", 8
    result = apply(IMAGE, pipeline, *words, env={"POCL_DEVICES": "pthread pthread"})
    assert_array_equal(result, expected)


def test_frames_of_volumes():
    frames = (noise((3, 4, 9, 8, 6)) * 100).round()
    pipeline, expected = painted(frames, [(5, 0)])
    result = apply(frames, pipeline, "--axes", "tzyxc", *PLUGINS, env=disguise(own_memory=1))
    assert_array_equal(result, expected)


@pytest.fixture
def painter():
    clfilter.configure(plugin_path=SUPPORT / "plugins")
    yield
    clfilter.configure()


@pytest.mark.unsanitized  # Python cannot load a sanitized library.
def test_in_place_and_with_any_strides(painter):
    pipeline, expected = painted(IMAGE, CHAIN[:4])
    planar = np.moveaxis(np.moveaxis(IMAGE, 2, 0).copy(), 0, 2)
    for image, out in [(IMAGE.copy(), np.s_[:]), (planar, np.s_[::-1, :, ::-1])]:
        assert_array_equal(clfilter.apply(image, pipeline, axes="yxc", out=image[out]), expected)


@pytest.mark.unsanitized  # Python cannot load a sanitized library.
def test_in_phases(painter):
    pipeline, expected = painted(IMAGE, CHAIN)
    lazy = da.from_array(IMAGE, chunks=(25, 20, 12))
    assert_array_equal(clfilter.apply(lazy, pipeline, axes="yxc").compute(), expected)
    pipeline += " ! channels pick=8 ! normalize"
    assert_array_equal(
        clfilter.apply(lazy, pipeline, axes="yxc").compute(),
        clfilter.apply(expected[..., 8:9], "normalize", axes="yxc"),
    )


@pytest.mark.parametrize("args", ["channel=1 from=1", "channel=12 from=0", "channel=-1 from=0"])
def test_a_wrong_list_is_refused(args):
    assert "one that does not exist, or one twice" in refusal(
        IMAGE, f"paint {args}", *YXC, *PLUGINS
    )
