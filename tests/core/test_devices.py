"""Finding and choosing OpenCL devices, and the messages when none can be used."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import SUPPORT, apply, disguise, noise, refusal, run


@pytest.fixture
def vendors():
    Path("vendors").mkdir()
    return {"OCL_ICD_VENDORS": Path("vendors").resolve(), "OCL_ICD_FILENAMES": ""}


def test_without_a_device_the_message_says_what_to_install(vendors):
    assert "pocl-opencl-icd" in refusal(noise((3, 3)), "box radius=1", env=vendors)
    assert "gaussian" in run("--list", env=vendors).stdout


def test_a_broken_platform_does_not_hide_a_good_one(vendors):
    Path("vendors/a.icd").write_text(f"{SUPPORT / 'broken-driver.so'}\n")
    Path("vendors/b.icd").write_text("libmissing-driver.so\n")
    shutil.copy("/etc/OpenCL/vendors/pocl.icd", "vendors")
    env = vendors | {"CLFILTER_DEVICE": "", "OCL_ICD_PLATFORM_SORT": "none"}
    done = run("--devices", env=env)
    assert "'Broken'" in done.stderr and "Portable Computing Language" in done.stdout
    np.testing.assert_allclose(apply(np.ones((3, 3), "f4"), "box radius=1", env=env), 1, 1e-6)


def test_devices_are_chosen_by_index_name_or_kind():
    for device in json.loads(run("--devices", "--json").stdout):
        for selector in [device["index"], device["name"][1:12].upper(), device["kind"]]:
            np.save("in.npy", noise((3, 3)))
            assert device["name"] in run("-i", "in.npy", "--explain", "--device", selector).stdout


def test_an_unknown_device_lists_the_known_ones():
    message = refusal(noise((3, 3)), "", env={"CLFILTER_DEVICE": "abacus"})
    assert "'abacus'" in message and "0: " in message


def test_a_device_that_is_too_old_is_named():
    message = refusal(noise((3, 3)), "relu", env=disguise(version="OpenCL 1.1 Mesa"))
    assert "no OpenCL device can be used" in message and "older than OpenCL 1.2" in message
