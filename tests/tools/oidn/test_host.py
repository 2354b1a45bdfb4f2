"""A C host with threads and buffers, on other kinds of device and on a faulty installation."""

import os

import oidn
import pytest
from harness import call, disguise
from oidn import HOST, assert_host_denoised, frame_for_host


@pytest.mark.parametrize("has_own_memory", [0, 1])
def test_threads_and_buffers_give_the_same_picture(has_own_memory):
    frame, exact = frame_for_host()
    done = call(HOST, env=disguise(own_memory=1) if has_own_memory else {})
    assert_host_denoised(frame, exact)
    assert done.stdout.startswith("clfilter on ") and not done.stderr


def test_old_plans_give_up_their_memory():
    frame, exact = frame_for_host()
    call(HOST, 23, env=disguise(own_memory=1, free_memory=12 << 20))
    assert_host_denoised(frame, exact)
    done = call(HOST, 0, env=disguise(own_memory=1, free_memory=1000), status=1)
    assert f"error {oidn.OUT_OF_MEMORY}: " in done.stderr


def test_missing_weights_name_the_remedy():
    frame_for_host()
    os.remove("weights.tza")
    nowhere = dict.fromkeys(["CLFILTER_WEIGHTS", "XDG_DATA_HOME", "XDG_DATA_DIRS"], os.getcwd())
    printed, reported = call(HOST, env=nowhere, status=1).stderr.splitlines()
    assert printed.startswith("clfilter-oidn: ") and reported.startswith(f"error {oidn.UNKNOWN}: ")
    assert all("clfilter-weights install" in line for line in [printed, reported])


def test_a_device_that_does_not_exist_is_unsupported_hardware():
    frame_for_host()
    done = call(HOST, env={"CLFILTER_DEVICE": "abacus"}, status=1)
    assert f"error {oidn.UNSUPPORTED}: no OpenCL device matches 'abacus'" in done.stderr


def test_a_verbose_device_names_itself():
    frame_for_host()
    assert call(HOST, env={"OIDN_VERBOSE": 1}).stdout.startswith("Denoising with clfilter on ")
