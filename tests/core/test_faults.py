"""Fault injection: each OpenCL call, allocation and new thread fails in turn.

The programs are in tests/support/saboteur. On a sanitized build these tests also find leaks.
"""

import re
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, SUPPORT, call, disguise, noise, run

SABOTEUR = SUPPORT / "saboteur"
SCENARIOS = ["first", "whole", "tiled", "in_place", "streamed"]
SCENARIOS += ["frames", "pinned", "enqueued", "copied", "devices", "materialised", "merged"]
# Planning the cuts makes many calls, and bands take large images, so these run only with --full.
SCENARIOS += [pytest.param(name, marks=pytest.mark.sample(0)) for name in ["cut", "bands"]]


@pytest.mark.sample(1, per="scenario")
@pytest.mark.parametrize("own_memory", [0, 1])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_host_gets_its_result_or_a_message_and_can_go_on(scenario, own_memory):
    env = disguise(own_memory=own_memory) | {"CLFILTER_PLUGIN_PATH": SUPPORT / "plugins"}
    if scenario == "devices":
        env["POCL_DEVICES"] = "pthread pthread"
    assert int(call(SABOTEUR / "test-faults", scenario, env=env).stdout.split()[0]) > 200


@pytest.mark.long
@pytest.mark.sample(0)
def test_a_call_fails_during_the_self_check():
    # A file blocks the folder of verdicts, so that every try checks again.
    Path("cache").mkdir()
    Path("cache/verdicts").touch()
    env = {"CLFILTER_CACHE": "cache", "CLFILTER_SELF_CHECK": "on"}
    assert int(call(SABOTEUR / "test-faults", "first", env=env).stdout.split()[0]) > 400


@pytest.mark.long
def test_every_filter_is_planned_or_refused():
    assert int(call(SABOTEUR / "test-plan-faults").stdout.split()[0]) > 2000


def test_no_call_escapes_the_saboteur():
    """Every OpenCL call in the core is wrapped, except two that report a failure, and a lookup."""
    sources = "".join(path.read_text() for path in (ROOT / "core").rglob("*.c"))
    wrapped = (ROOT / "tests/support/saboteur/meson.build").read_text().split()
    left = {"clGetEventInfo", "clGetProgramBuildInfo", "clGetExtensionFunctionAddressForPlatform"}
    assert set(re.findall(r"\b(cl[A-Z]\w+)\(", sources)) - {*wrapped} == left


def sabotaged(number, *words, status=0):
    """Runs clfilter-run with call `number` failing, or with none failing if it is 0.

    Returns the process, its number of calls, the objects it left, and the failed call's name.
    """
    env = {"SABOTAGE_AT": number, "SABOTAGE_TALLY": "tally"}
    done = call(SABOTEUR / "clfilter-run", *words, env=env, status=status)
    calls, objects, failed_call = Path("tally").read_text().split()
    return done, int(calls), int(objects), failed_call


def files():
    return {path.name: path.read_bytes() for path in Path("out").iterdir()}


@pytest.mark.sample(1)
@pytest.mark.long
@pytest.mark.parametrize(
    "extension", ["png", "jpg", "exr", "tif", "ome.tif", "nii.gz", "npy", "pfm", "ppm"]
)
def test_clfilter_run_writes_its_whole_result_or_keeps_the_old_file(extension):
    dtype = np.float32 if extension in ["exr", "pfm"] else np.uint8
    np.save("in.npy", noise((9, 11, 3), dtype))
    run("-i", "in.npy", "-o", f"a.{extension}")
    Path("out").mkdir()
    is_batch = extension == "png"
    # Only the PNG case runs a filter. The others would just repeat the same OpenCL failures.
    source, target = (f"*.{extension}", "{name}") if is_batch else (f"a.{extension}", "a")
    words = ["-i", source, "-o", f"out/{target}.{extension}", "box radius=1" if is_batch else ""]
    total, right = sabotaged(0, *words)[1], files()
    first = 1 if is_batch else sabotaged(0, "--list")[1]
    for number in range(first, total + 1):
        Path(f"out/a.{extension}").write_text("old")
        done, _, objects, failed_call = sabotaged(number, *words, status=[0, 1])
        told = f"call {number}, {failed_call}: {done.stderr}"
        assert objects == 0, told
        assert files() == ({f"a.{extension}": b"old"} if done.returncode else right), told
        assert not done.returncode or re.search("memory|OpenCL error|thread", done.stderr), told
