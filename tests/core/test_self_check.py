"""The self-check: on an unverified driver, a kernel that gives wrong results is never used."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import (
    BUILD,
    SUPPORT,
    VARIANTS,
    assert_rounded,
    call,
    disguise,
    noise,
    refusal,
    run,
)
from numpy.testing import assert_array_equal
from scipy import ndimage

pytestmark = pytest.mark.skipif("cpu" not in VARIANTS, reason="for PoCL")
IMAGE = noise((120, 50))
PLUGINS = "--plugin-path", SUPPORT / "plugins"
FAILED = "fail the self-check"
# Without this kernel, the blocks of a line do not hear of each other.
BROKEN_RECURSION = {"skips_kernel": "recursive_carry_states"}
RECURSIVE = "gaussian sigma=3 method=recursive"


@pytest.fixture(autouse=True)
def own_verdicts(monkeypatch):
    """Gives the test a cache with no verdicts. PoCL's own cache keeps its builds quick."""
    Path("cache").mkdir()
    monkeypatch.setenv("CLFILTER_CACHE", "cache")
    monkeypatch.setenv("CLFILTER_DEVICE", "0")
    monkeypatch.delenv("CLFILTER_SELF_CHECK", raising=False)


def new_driver(**faults):
    return disguise(new_driver=1, **faults)


def outcome(pipeline, *words, env, image=IMAGE):
    np.save("in.npy", image)
    done = run("-i", "in.npy", "-o", "out.npy", *words, pipeline, env=env)
    return np.load("out.npy"), [line for line in done.stderr.splitlines() if "warning" in line]


def verdicts():
    """Returns the verdicts' files with their inodes, which change when one is written again."""
    return {path: path.stat().st_ino for path in Path("cache/verdicts").glob("*")}


def mean_of_three(image):
    return ndimage.correlate1d(image.astype(float), [1, 0, 1, 0, 1], mode="mirror") / 3


def test_a_corrupt_kernel_is_refused_unless_the_check_is_off():
    flat, env = np.full((120, 50), 100, "f4"), new_driver(**BROKEN_RECURSION)
    wrong, warnings = outcome(RECURSIVE, image=flat, env=env | {"CLFILTER_SELF_CHECK": "off"})
    assert not np.allclose(wrong, 100, 0.01) and not warnings and not verdicts()
    message = refusal(flat, RECURSIVE, "--tuning", "variant=cpu", env=env)
    assert f"gaussian: its kernels {FAILED}" in message and "clfilter-check --report" in message


@pytest.mark.parametrize("words", [[], ["--host-memory", "20K"]], ids=["whole", "streamed"])
def test_the_next_variant_is_taken_and_the_verdict_is_remembered(words):
    env = new_driver(miscompiles="fault == RESULT ? 3.001f : 3|fault == VARIANT ? 4 : 3")
    # The mock spoils the first variant. The second one hands its kernel another `fault`.
    result, warnings = outcome("faulty fault=variant", *PLUGINS, *words, env=env)
    assert_rounded(result, mean_of_three(IMAGE))
    assert len(warnings) == 1 and "without its fastest kernels" in warnings[0]
    assert FAILED in warnings[0]
    first = verdicts()
    again, repeated = outcome("faulty fault=variant", *PLUGINS, *words, env=env)
    assert_array_equal(again, result)
    assert repeated == warnings and len(first) == 2 and verdicts() == first


def test_a_kernel_that_is_wrong_only_when_fused_runs_unfused():
    env = new_driver(miscompiles="values[i] *= s->words[0];|values[i] *= 0.5f;")
    result, warnings = outcome("faulty fault=none ! convert scale=2", *PLUGINS, env=env)
    assert_rounded(result, 2 * mean_of_three(IMAGE))
    assert len(warnings) == 1 and "faulty runs without fusion" in warnings[0]


@pytest.mark.parametrize(
    "pipeline, kernel",
    [
        ("convert scale=2", "pointwise"),
        ("crop x=40 y=100 width=5", "pointwise"),
        ("nlm3d search=1", "median_level"),
    ],
    ids=["pointwise", "arguments that need a large image", "statistic"],
)
def test_a_stage_with_no_other_variant_is_refused(pipeline, kernel):
    assert FAILED in refusal(IMAGE, pipeline, env=new_driver(skips_kernel=kernel))


def test_the_check_builds_no_program_of_its_own():
    pipeline = f"{RECURSIVE} ! expr f=a-b b=@in"
    outcome(pipeline, env=new_driver() | {"CLFILTER_SELF_CHECK": "off"})
    programs = set(Path("cache").glob("*.bin"))
    assert outcome(pipeline, env=new_driver())[1] == []
    assert len(verdicts()) == 1 and set(Path("cache").glob("*.bin")) == programs


def test_what_is_checked_again():
    def is_checked(pipeline, image=IMAGE, **traits):
        before = verdicts()
        env = disguise(**traits) | {"CLFILTER_SELF_CHECK": "on"}
        assert outcome(pipeline, *PLUGINS, image=image, env=env)[1] == []
        return verdicts() != before

    assert is_checked("faulty fault=none")
    assert not is_checked("faulty fault=none")
    assert not is_checked("faulty fault=none value=5", noise((300, 40)))
    assert is_checked("faulty fault=none", noise((2, 2)))
    assert is_checked("faulty fault=none border=wrap")
    assert is_checked("faulty fault=none", noise((120, 50), "u1"))
    assert is_checked("faulty fault=none", new_driver=1)


def test_only_a_verified_device_goes_unchecked():
    device = run("--devices").stdout
    is_verified = "pthread-skylake-avx512" in device and "driver 3.1+debian;" in device
    outcome("convert scale=2", env={})
    assert bool(verdicts()) != is_verified
    before = verdicts()
    outcome("convert scale=2", env=disguise(small_gpu=256))
    assert len(verdicts()) == len(before) + 1


def test_a_damaged_or_missing_cache_changes_no_verdict():
    broken = new_driver(skips_kernel="pointwise")
    refusal(IMAGE, "convert scale=2", env=broken)
    (entry,) = verdicts()
    entry.write_bytes(entry.read_bytes()[:-3] + b"abc")
    assert FAILED in refusal(IMAGE, "convert scale=2", env=broken)
    shutil.rmtree("cache/verdicts")
    Path("cache/verdicts").write_text("a file where the folder would be")
    assert FAILED in refusal(IMAGE, "convert scale=2", env=broken)
    assert_array_equal(outcome("convert scale=2", env=new_driver())[0], 2 * IMAGE)


@pytest.mark.parametrize(
    "pipeline, dtype",
    [
        ("expr f=(sin(x*12.9898+y*78.233)*43758.5453)%1+floor(x*0.1-y*0.1)", "f4"),
        ("expr f=floor(exp(log(a+1)))+log(a-30000) type=f32", "u2"),
        ("separable x=0.5,0.5 y=0.1,0.8,0.1 ! expr f=1000*(a%2) type=f16", "u1"),
    ],
    ids=["chaotic", "thresholds and NaN", "amplified ties"],
)
def test_a_result_that_hangs_on_rounding_is_no_fault(pipeline, dtype):
    assert outcome(pipeline, image=noise((120, 150), dtype), env=new_driver())[1] == []
    assert len(verdicts()) == 1


def test_a_filter_without_a_reference_runs_unchecked():
    result, warnings = outcome("halve", *PLUGINS, env=new_driver())
    assert result.shape == (60, 25)
    assert not warnings and not verdicts()


@pytest.mark.long
def test_the_c_api_works_with_the_check(tmp_path):
    call("localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8")
    call(BUILD / "tests/test-api", env={"CLFILTER_SELF_CHECK": "on", "LOCPATH": tmp_path})
    assert verdicts()
