"""Finding and choosing OpenCL devices, and the messages when none can be used."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, SUPPORT, apply, call, disguise, noise, refusal, run


@pytest.fixture
def vendors():
    Path("vendors").mkdir()
    return {"OCL_ICD_VENDORS": Path("vendors").resolve(), "OCL_ICD_FILENAMES": ""}


def test_without_a_device_the_message_says_what_to_install(vendors):
    message = refusal(noise((3, 3)), "box radius=1", env=vendors)
    assert "pocl-opencl-icd" in message and "RUSTICL_ENABLE" in message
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


# The fields are those of listed_driver.c.
DEVICES = {
    "llvmpipe as a GPU": "rusticl|llvmpipe (LLVM 19)|discrete|0x10005|64|0",
    "llvmpipe": "rusticl|llvmpipe (LLVM 19)|cpu|0x10005|64|0",
    "WARP": "OpenCLOn12|Microsoft Basic Render Driver|integrated|0x1414|1|0",
    "PoCL": "Portable Computing Language|cpu-znver4|cpu|0x1022|8|0",
    "Intel's CPU runtime": "Intel(R) OpenCL|AMD Ryzen 7|cpu|0x8086|8|0",
    "UHD": "Intel(R) OpenCL Graphics|Intel UHD|integrated|0x8086|24|0",
    "A380": "Intel(R) OpenCL Graphics|Intel Arc A380|discrete|0x8086|128|3",
    "A770": "Intel(R) OpenCL Graphics|Intel Arc A770|discrete|0x8086|512|4",
    "3080": "NVIDIA CUDA|GeForce RTX 3080|discrete|0x10de|68|1",
    "1030": "NVIDIA CUDA|GeForce GT 1030|discrete|0x10de|3|2",
    "3080 on Direct3D": "OpenCLOn12|GeForce RTX 3080|discrete|0x10de|1|0",
    "6800": "AMD Accelerated Parallel Processing|gfx1030|discrete|0x1002|30|5",
    "6800 on Mesa": "rusticl|Radeon RX 6800 (radeonsi)|discrete|0x1002|60|5",
    "another 6800 on Mesa": "rusticl|Radeon RX 6800 (radeonsi)|discrete|0x1002|60|6",
}


def listed(vendors, names):
    """Returns the environment of a machine with only these devices, in this order."""
    Path("vendors/listed.icd").write_text(f"{SUPPORT / 'listed-driver.so'}\n")
    devices = ";".join(DEVICES[name] for name in names)
    return vendors | {
        "LISTED_DEVICES": devices,
        "CLFILTER_DEVICE": "",
        "OCL_ICD_PLATFORM_SORT": "none",
    }


@pytest.mark.parametrize(
    "better, worse",
    [
        ("PoCL", "llvmpipe"),
        ("PoCL", "llvmpipe as a GPU"),
        ("PoCL", "WARP"),
        ("UHD", "PoCL"),
        ("1030", "UHD"),
        ("3080", "A770"),
        ("3080", "A380"),
        ("A770", "1030"),
        ("6800", "6800 on Mesa"),
    ],
)
def test_the_default_device(vendors, better, worse):
    for names in [(better, worse), (worse, better)]:
        listing = run("--devices", env=listed(vendors, names)).stdout
        assert re.findall(r"^(\d)\*", listing, re.MULTILINE) == [str(names.index(better))]


@pytest.mark.parametrize(
    "names, used",
    [
        (["6800 on Mesa", "another 6800 on Mesa", "6800"], ["another 6800 on Mesa", "6800"]),
        (["3080 on Direct3D", "WARP", "3080", "UHD"], ["3080", "UHD"]),
        (["llvmpipe", "PoCL", "Intel's CPU runtime", "1030"], ["1030", "PoCL"]),
        (["llvmpipe"], ["llvmpipe"]),
    ],
)
def test_all_uses_each_piece_of_hardware_once(vendors, names, used):
    np.save("in.npy", noise((9, 9)))
    words = "-i", "in.npy", "--explain", "--device", "all", "--tile", 4, "relu"
    shown = run(*words, env=listed(vendors, names)).stdout
    found = re.findall(r"^(?:device|tiles shared with): (.*)", shown, re.MULTILINE)
    assert found == [DEVICES[name].split("|")[1] for name in used]


def test_asking_for_a_missing_gpu_gives_advice(vendors):
    message = run("--devices", "--device", "gpu", env=listed(vendors, ["PoCL"]), status=1).stderr
    assert "RUSTICL_ENABLE" in message and "POCL_CACHE_DIR" not in message


def pci(vendor, kind="0x030000"):
    folder = f"sys/bus/pci/devices/{vendor}"
    return {f"{folder}/vendor": f"{vendor}\n", f"{folder}/class": f"{kind}\n"}


MALI = {"sys/class/drm/renderD128/device/uevent": "DRIVER=panfrost\n"}


@pytest.mark.parametrize(
    "files, wanted, unwanted",
    [
        (pci("0x1002"), "install mesa-opencl-icd and set RUSTICL_ENABLE=radeonsi", "intel"),
        (pci("0x1002") | {"vendors/rusticl.icd": ""}, "set RUSTICL_ENABLE=radeonsi", "mesa-opencl"),
        (pci("0x8086"), "intel-opencl-icd", "nvidia"),
        (pci("0x8086", kind="0x060000"), "No GPU", "intel-opencl-icd"),
        (pci("0x10de", kind="0x030200"), "nvidia-opencl-icd", "nvidia-smi"),
        (pci("0x10de") | {"vendors/nvidia.icd": ""}, "nvidia-smi", "nvidia-opencl-icd"),
        (MALI | {"dev/dri/renderD128": ""}, "RUSTICL_ENABLE=panfrost", "'render'"),
        (MALI, "'render'", "No GPU"),
        ({"vendors/pocl.icd": ""}, "POCL_CACHE_DIR", "pocl-opencl-icd"),
    ],
)
def test_the_advice_fits_the_machine(files, wanted, unwanted):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    advice = call(BUILD / "tests/test-advice", "linux").stdout
    assert wanted in advice and "RUSTICL_ENABLE" in advice and unwanted not in advice


@pytest.mark.parametrize("system, wanted", [("windows", "graphics driver"), ("macos", "brew")])
def test_the_advice_on_other_systems(system, wanted):
    advice = call(BUILD / "tests/test-advice", system).stdout
    assert wanted in advice and "apt" not in advice
