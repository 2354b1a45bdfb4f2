"""Runs the C API's tests in api/, and the manual's example programs."""

import pytest
from harness import BUILD, SAMPLE, VARIANTS, call, disguise
from installed import assert_softened

EXAMPLES = BUILD / "docs/examples"


@pytest.mark.parametrize("env", [{}, disguise(own_memory=1)], ids=["shared", "transferred"])
def test_the_c_api(env, tmp_path):
    call("localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8")
    call(BUILD / "tests/test-api", env=env | {"LOCPATH": tmp_path})


@pytest.mark.parametrize(
    "driver",
    [
        {"copies_host_memory": 1},
        {"refuses_host_memory": 1},
        {"refuses_host_memory": 2},
        {"strict_unmap": 1},
        {"refuses_pinned_reads": 1},
        {"refuses_pinned_reads": 1, "own_memory": 1},
    ],
    ids=str,
)
def test_host_memory_on_other_drivers(driver):
    call(BUILD / "tests/test-api", "host-memory", env=disguise(**driver))


@pytest.mark.skipif("cpu" not in VARIANTS, reason="for PoCL")
def test_imported_memory():
    call(BUILD / "tests/test-api", "buffers", env=disguise(uuid=1))


@pytest.mark.skipif("cpu" not in VARIANTS, reason="for PoCL")
def test_named_values_on_two_devices_with_the_self_check():
    env = {"POCL_DEVICES": "pthread pthread", "CLFILTER_DEVICE": "all", "CLFILTER_SELF_CHECK": "on"}
    call(BUILD / "tests/test-api", "named-values", env=env)


def test_the_short_example():
    call(EXAMPLES / "soften", SAMPLE, "soft.png")
    assert_softened("soft.png")


def test_the_long_example():
    assert call(EXAMPLES / "frames").stdout == "frame 0: 50\nframe 1: 100\nframe 2: 150\n"


@pytest.mark.parametrize("env", [{}, disguise(own_memory=1)], ids=["shared", "transferred"])
def test_the_camera_example(env):
    shown = call(EXAMPLES / "camera", env=env).stdout.splitlines()
    assert shown == [f"frame {frame}: {10 * frame}" for frame in range(8)]


def test_the_renderer_example():
    assert call(EXAMPLES / "renderer").stdout == "frame 0: 0\nframe 1: 89\nframe 2: 124\n"
