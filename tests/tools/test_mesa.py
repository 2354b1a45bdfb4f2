"""The filters on Mesa's Rusticl, and what their kernels need with Mesa's and Intel's compilers.

Rusticl is the OpenCL driver of AMD, Intel and Arm GPUs on Linux. Here it runs on llvmpipe, a
software device. In tools/dev, `ocloc.sh` and `mesa.sh 25` must have run once, and for --full also
`mesa.sh 22`.
"""

import kernel_resources
import numpy as np
import pytest
from dng import write_dng
from harness import (
    BUILD,
    CHECK,
    ROOT,
    RUN,
    SAMPLE,
    call,
    disguise,
    examples,
    need_weights,
    noise,
    run,
    write_exr,
)
from scipy import ndimage

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]
KINDS = ["cpu", "gpu"]
VERSIONS = [25, pytest.param(22, marks=pytest.mark.sample(0))]


def on_mesa(*words, version=25, kind="gpu", env=None):
    settings = {
        "RUSTICL_DEVICE_TYPE": kind,
        "CLFILTER_DEVICE": "llvmpipe",
        "CLFILTER_SELF_CHECK": "",
    }
    done = call(ROOT / "tools/dev/mesa.sh", version, *words, env=settings | (env or {}))
    # An NPY output names the metadata that it leaves out. Any other warning would mean a fallback.
    told = [line for line in done.stderr.splitlines() if "clfilter-run: warning" in line]
    assert all("mesa.npy leaves out" in line for line in told), told
    return done


@pytest.mark.sample(4, per="kind")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name, number", examples(only_in_full={"denoise", "unet"}))
def test_an_example(name, number, kind):
    assert "1 passed, 0 failed" in on_mesa(CHECK, name, "--example", number, kind=kind).stdout


def test_the_copy_of_any_strides():
    assert "PASSED" in on_mesa(BUILD / "tests/test-api", "buffers").stderr


def test_tiles_do_not_change_non_local_means():
    assert "1 passed, 0 failed" in on_mesa(CHECK, "nlm3d", "--example", 1, "--small").stdout


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_recursive_gaussian(version, kind):
    image = 100 + noise((70, 50))
    np.save("in.npy", image)
    words = [RUN, "-i", "in.npy", "-o", "out.npy", "gaussian sigma=3 method=recursive"]
    on_mesa(*words, version=version, kind=kind)
    exact = ndimage.gaussian_filter(image.astype(float), 3, mode="mirror")
    np.testing.assert_allclose(np.load("out.npy"), exact, atol=0.01)


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "pipeline", ["gaussian sigma=2", "box radius=2", "median radius=1", "demosaic pattern=rggb"]
)
def test_the_kernels_for_cpus_use_no_builtin_that_mesa_lacks(pipeline):
    np.save("in.npy", noise((40, 50), np.uint16))
    words = ["-i", "in.npy", "--tuning", "variant=cpu", pipeline]
    on_mesa(RUN, *words, "-o", "mesa.npy", kind="cpu", env=disguise(lanes=4))
    run(*words, "-o", "own.npy")
    assert np.abs(np.load("mesa.npy").astype(int) - np.load("own.npy")).max() <= 1


def test_the_kernels_for_many_layers_pass_the_self_check():
    passes = ["Combined", "DiffDir", "DiffCol"]
    names = [f"View.{name}.{letter}" for name in passes for letter in "RGBA"]
    write_exr("in.exr", {"only": {name: noise((5, 7), seed=i) for i, name in enumerate(names)}})
    stage = "denoise weights=random color=Combined,DiffDir sum_to_beauty=true alpha=true scale=1"
    on_mesa(RUN, "-i", "in.exr", "--repeat", 1, stage, env={"CLFILTER_SELF_CHECK": "on"})


def write_volume():
    z, y, x = np.mgrid[:20, :24, :28]
    np.save("volume.npy", (1000 + 20 * x + 50 * noise(x.shape)).astype("u2"))
    run("-i", "volume.npy", "-o", "scan.nii.gz")


README_COMMANDS = {
    "denoise": (ROOT / "docs/samples/room.exr", "crop width=96 height=64 ! denoise ! tonemap"),
    "nlm3d": ("scan.nii.gz", "nlm3d"),
    "camera": ("in.dng", "demosaic ! develop ! tonemap curve=clip"),
    "photo": (SAMPLE, "gaussian sigma=2 ! convolve kernel=0,-1,0/-1,5,-1/0,-1,0"),
}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", README_COMMANDS)
def test_a_command_of_the_readme(name, version):
    source, pipeline = README_COMMANDS[name]
    if name == "denoise":
        need_weights("rt_hdr_calb_cnrm rt_hdr_alb_nrm")
    write_volume()
    write_dng()
    on_mesa(RUN, "-i", source, "-o", "mesa.npy", pipeline, version=version, kind="cpu")
    run("-i", source, "-o", "own.npy", pipeline)
    mesa, own = np.load("mesa.npy"), np.load("own.npy")
    # The two devices may round a few samples differently, and sharpening multiplies that by 5.
    assert mesa.dtype == own.dtype
    assert np.abs(mesa.astype(int) - own).max() <= (5 if name == "photo" else 1)
    assert np.mean(mesa != own) < 0.01


@pytest.mark.sample(8)
@pytest.mark.parametrize("sample_type", kernel_resources.TYPES)
@pytest.mark.parametrize("name", kernel_resources.LIGHT)
def test_light_kernels_need_no_scratch_memory(name, sample_type):
    shape, pipeline = kernel_resources.LIGHT[name]
    built = kernel_resources.run_on_mesa(RUN, shape, sample_type, pipeline)
    assert built.kernels
    none = {kernel.function: 0 for kernel in built.kernels}
    assert built.scratch == none
    for kernel in built.kernels:
        assert kernel_resources.intel_needs(kernel)[1] == 0, kernel.function


def test_scratch_memory_is_noticed():
    """Blocks this large are more than either compiler can keep in registers."""
    pipeline = kernel_resources.convolution(15)
    built = kernel_resources.run_on_mesa(RUN, "grey", "f32", pipeline, "--tuning", "rows=32")
    assert built.scratch["convolve_tiles"] > 0
    assert kernel_resources.intel_needs(built.kernels[0])[1] > 0
