"""Streaming: an image that exceeds --host-memory goes through in slabs, with the same result."""

import os
import subprocess

import numpy as np
import pytest
from harness import BORDERS, RUN, SUPPORT, apply, disguise, noise, read_png, run

DEVICES = pytest.mark.parametrize(
    "env", [{}, disguise(own_memory=1)], ids=["shared", "transferred"]
)
STREAMED = ["--host-memory", "20K"]


@pytest.mark.sample(1, per="border")
@DEVICES
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("shape", [(41, 17, 19), (300, 23)], ids=["volume", "picture"])
def test_streamed_equals_whole_for_branches_and_several_outputs(env, border, shape):
    blur = f"gaussian sigma=1 border={border}"
    pipeline = f"{blur} ! @soft ; @soft ! {blur} ! @softer ; @in ! crop y=3 ! {blur}"
    np.save("in.npy", noise(shape))
    results = []
    for words in [[], STREAMED, [*STREAMED, "--tile", 7]]:
        names = ["soft", "softer", "in"]
        outputs = [word for name in names for word in ["-o", f"{name}={name}-out.npy"]]
        run("-i", "in.npy", "-o", "last-out.npy", *outputs, *words, pipeline, env=env)
        results.append([np.load(f"{name}-out.npy") for name in [*names, "last"]])
    for streamed in results[1:]:
        np.testing.assert_equal(streamed, results[0])


@DEVICES
def test_a_statistic_a_mask_and_a_series_stream(env):
    series, mask = noise((2, 40, 17, 19)), noise((17, 19)) < 0.8
    pipeline, words = "nlm3d search=1 mask=@m", ["--axes", "tzyx"]
    whole = apply(series, pipeline, *words, m=mask)
    np.testing.assert_array_equal(
        apply(series, pipeline, *words, *STREAMED, m=mask, env=env), whole
    )


@pytest.mark.parametrize("pipeline", ["level", "undeclared", "halve ! blocks"])
def test_filters_that_need_the_whole_image_or_change_its_size(pipeline):
    image, words = noise((300, 24)), ["--plugin-path", SUPPORT / "plugins"]
    whole = apply(image, pipeline, *words)
    np.testing.assert_array_equal(apply(image, pipeline, *words, *STREAMED), whole)


@pytest.mark.parametrize("axes", ["czyx", "zcyx", "ctzyx", "zyxc"])
def test_channels_in_any_place(axes):
    image = noise([{"c": 3, "t": 2, "z": 30}.get(axis, 11) for axis in axes], np.uint16)
    np.testing.assert_array_equal(apply(image, "", "--axes", axes, *STREAMED), image)


def test_a_format_that_cannot_stream_collects_the_frame():
    np.save("in.npy", noise((300, 40, 3), np.uint8))
    run("-i", "in.npy", "-o", "out.png", *STREAMED)
    np.testing.assert_array_equal(read_png("out.png"), np.load("in.npy"))


def peak_bytes(*words):
    process = subprocess.Popen([RUN, *words])
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0
    return usage.ru_maxrss << 10


@pytest.mark.sample(1)
@pytest.mark.unsanitized
@pytest.mark.parametrize("extension", ["npy", "tif", "nii.gz"])
def test_memory_does_not_grow_with_the_volume(extension):
    peaks = []
    for depth in [64, 64, 512]:  # The first run builds the kernels, so it is not compared.
        with open("in.raw", "wb") as file:
            file.truncate(depth << 20)
        run("-i", "in.raw", "--raw", f"512x512x{depth},f32", "-o", f"a.{extension}")
        name = f"a.{extension}"
        peaks.append(peak_bytes("-i", name, "-o", name, "--host-memory", "32M", "gaussian sigma=1"))
    os.remove(name)
    assert peaks[2] < peaks[1] + (64 << 20)
