"""The build for 64-bit Arm works under QEMU, with PoCL for Arm. build_arm.sh must have run.

QEMU runs PoCL's compiler many times slower than real hardware, so these tests are few and small.
"""

import os
from pathlib import Path

import numpy as np
import pytest
from dng import MOSAIC, write_dng
from harness import ROOT, assert_rounded, call, noise, run
from scipy import ndimage

ARM = ROOT / "build-arm"
ENVIRONMENT = {
    "PATH": f"{ARM}/bin:{os.environ['PATH']}",
    "OCL_ICD_VENDORS": ARM / "root/etc/OpenCL/vendors",
    "CLFILTER_CACHE": ARM / "kernels",
    "POCL_CACHE_DIR": ARM / "pocl",
}
# Each plugin has at least one filter here.
FILTERS = "bilateral conv2d convolve demosaic denoise_bins expr gaussian median nlm3d tonemap"


def on_arm(program, *words):
    qemu = ["qemu-aarch64", "-cpu", "cortex-a72", "-L", ARM / "root"]
    # PoCL finds its files from the path of its library, so that must be the real one.
    qemu += ["-E", f"LD_LIBRARY_PATH={ARM}/root/usr/lib/aarch64-linux-gnu"]
    return call(*qemu, ARM / "clfilter/tools" / program, *words, env=ENVIRONMENT).stdout


@pytest.mark.parametrize("name", FILTERS.split())
def test_the_kernels_match_the_reference(name):
    report = on_arm("clfilter-check", "--tiny", "--example", 1, "--variant", "cpu", name)
    assert "1 passed, 0 failed" in report


def test_a_pipeline_matches_scipy():
    image = noise((40, 50), np.uint16)
    np.save("in.npy", image)
    on_arm("clfilter-run", "-i", "in.npy", "-o", "out.npy", "median radius=1 ! gaussian sigma=2")
    median = ndimage.median_filter(image, 3, mode="mirror")
    exact = ndimage.gaussian_filter(median.astype(float), 2, mode="mirror")
    assert_rounded(np.load("out.npy"), exact, np.uint16)


@pytest.mark.parametrize("extension", ["png", "jpg", "pfm", "exr", "tif", "nii.gz"])
def test_a_format_is_written_and_read_as_on_this_machine(extension):
    np.save("in.npy", noise((24, 32, 3), np.uint8))
    run("-i", "in.npy", "-o", f"native.{extension}")
    run("-i", f"native.{extension}", "-o", "native.npy")
    on_arm("clfilter-run", "-i", "in.npy", "-o", f"arm.{extension}")
    on_arm("clfilter-run", "-i", f"native.{extension}", "-o", "arm.npy")
    assert Path(f"arm.{extension}").read_bytes() == Path(f"native.{extension}").read_bytes()
    np.testing.assert_array_equal(np.load("arm.npy"), np.load("native.npy"))


def test_a_camera_raw_file():
    write_dng()
    on_arm("clfilter-run", "-i", "in.dng", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), MOSAIC)
