"""Programs that were built for Open Image Denoise give the same pictures on the drop-in library.

tools/dev/oidn_hosts.sh must have installed them. Blender and OSPRay run only with --full.
"""

from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, call, data_files, noise, read_exr, read_pfm, run
from oidn import LAUNCHER, LEAST_PSNR, psnr

HOSTS, SCENES = ROOT / "build-hosts", Path(__file__).with_name("oidn")
TOOLS = HOSTS / "tools/bin"

QUICK_CASES = """physical_device device device_params error_function buffer buffer_rw buffer_props
    single_filter filter_params single_device multi_device shared_image size sanitization
    user_weights"""
SLOW_CASES = "multi_filter inplace_filter filter_update async_filter progress"
GUIDES = "--alb albedo.pfm --nrm normal.pfm"
# These arguments of oidnDenoise made the stored pictures.
GOLDENS = {
    "hdr_alb_nrm_balanced": f"--hdr color.pfm {GUIDES} -q balanced",
    "hdr_alb_nrm_fast": f"--hdr color.pfm {GUIDES} -q fast",
    "hdr_cleanaux_high": f"--hdr color.pfm {GUIDES} --clean_aux",
    "hdr_color_only": "--hdr color.pfm -q balanced",
    "ldr_alb_nrm": f"--ldr color.pfm {GUIDES} -q balanced",
}


def swapped(*words, **options):
    """Runs a program on the drop-in library, and checks that it really used that."""
    done = call(LAUNCHER, *words, env={"OIDN_VERBOSE": 1}, **options)
    assert "Denoising with clfilter" in done.stdout
    return done


@pytest.mark.parametrize(
    "cases",
    [
        pytest.param(QUICK_CASES, id="quick"),
        *(pytest.param(case, marks=pytest.mark.sample(0)) for case in SLOW_CASES.split()),
    ],
)
def test_oidns_own_tests(cases):
    tags = [f"[{case}]" for case in cases.split()]
    report = swapped(TOOLS / "oidnTest", ",".join(tags)).stdout
    assert "All tests passed" in report and f" in {len(tags)} test case" in report


@pytest.mark.parametrize(
    "golden", [case for name in GOLDENS for case in data_files(f"renders/*/oidn_{name}.pfm")]
)
def test_goldens(golden):
    words = GOLDENS[golden.stem.removeprefix("oidn_")].split()
    swapped(TOOLS / "oidnDenoise", *words, "-o", Path("out.pfm").resolve(), cwd=golden.parent)
    assert psnr(read_pfm("out.pfm"), read_pfm(golden), "hdr" in golden.name) > LEAST_PSNR


@pytest.mark.parametrize(
    "args",
    [
        f"--hdr color.pfm {GUIDES} --inplace --buffer device -n 2",
        "--ldr color.pfm --alb albedo.pfm --srgb --is 0.5 -q fast",
        "--alb albedo.pfm --srgb",
        "--nrm normal.pfm -q balanced",
        "-f RTLightmap --hdr color.pfm",
        "-f RTLightmap --dir normal.pfm",
    ],
)
def test_oidndenoise_gives_what_it_gives_with_oidn(args):
    for seed, name in enumerate(["color", "albedo", "normal"]):
        np.save("in.npy", noise((40, 50, 3), seed=seed) ** 2 * 2 - (name == "normal"))
        run("-i", "in.npy", "-o", f"{name}.pfm")
    call(TOOLS / "oidnDenoise", *args.split(), "-o", "theirs.pfm")
    swapped(TOOLS / "oidnDenoise", *args.split(), "-o", "ours.pfm")
    assert psnr(read_pfm("ours.pfm"), read_pfm("theirs.pfm"), "--hdr" in args) > LEAST_PSNR


def test_an_error_callback_may_throw():
    run("-i", ROOT / "docs/samples/room.png", "-o", "in.pfm", "convert type=f32")
    done = swapped(TOOLS / "oidnDenoise", "--hdr", "in.pfm", "-w", "in.pfm", status=1)
    assert "Error: " in done.stderr + done.stdout and "not a TZA file" in done.stderr


def assert_denoised_alike(ours, theirs, noisy):
    assert psnr(ours, theirs) > LEAST_PSNR and psnr(noisy, theirs) < 50


@pytest.mark.sample(0)
@pytest.mark.parametrize("denoiser", ["cycles", "compositor"])
def test_blender(denoiser):
    blender = [HOSTS / "blender/bin/python", SCENES / "blender.py"]
    swapped(*blender, denoiser, "ours")
    call(*blender, denoiser, "theirs")
    call(*blender, "none", "noisy")
    for frame in ["1.exr", "2.exr"]:
        parts = (read_exr(f"{folder}/{frame}")[0][1] for folder in ["ours", "theirs", "noisy"])
        assert_denoised_alike(*(np.dstack(list(part.values())) for part in parts))


@pytest.mark.sample(0)
def test_ospray():
    ospray = ["python3", SCENES / "ospray.py", HOSTS / "ospray/lib/libospray.so"]
    swapped(*ospray, "denoiser", "ours")
    call(*ospray, "denoiser", "theirs")
    call(*ospray, "none", "noisy")
    assert_denoised_alike(*(np.fromfile(name, "f4") for name in ["ours", "theirs", "noisy"]))
