"""Runs the C tests and the examples of the manual."""

import pytest
from harness import BUILD, CHECK, SAMPLE, assert_rounded, call, disguise, read_png
from scipy import ndimage

EXAMPLES = BUILD / "docs/examples"


@pytest.mark.parametrize("env", [{}, disguise(own_memory=1)], ids=["shared", "transferred"])
def test_the_c_api(env, tmp_path):
    call("localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8")
    call(BUILD / "tests/test-api", env=env | {"LOCPATH": tmp_path})


def test_the_short_example():
    call(EXAMPLES / "soften", SAMPLE, "soft.png")
    exact = ndimage.gaussian_filter(read_png(SAMPLE).astype(float), (2, 2, 0), mode="mirror")
    assert_rounded(read_png("soft.png"), exact)


def test_the_long_example():
    assert call(EXAMPLES / "frames").stdout == "frame 0: 50\nframe 1: 100\nframe 2: 150\n"


@pytest.mark.parametrize("env", [{}, disguise(own_memory=1)], ids=["shared", "transferred"])
def test_the_camera_example(env):
    shown = call(EXAMPLES / "camera", env=env).stdout.splitlines()
    assert shown == [f"frame {frame}: {10 * frame}" for frame in range(8)]


def test_the_renderer_example():
    assert call(EXAMPLES / "renderer").stdout == "frame 0: 0\nframe 1: 89\nframe 2: 124\n"


@pytest.mark.unsanitized
def test_the_example_plugin():
    assert "1 passed" in call(CHECK, "--plugin-path", EXAMPLES / "plugin", "erode").stdout
