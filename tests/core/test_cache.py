"""The kernel cache on disk: results are right even if it is damaged, shared or read-only."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from harness import AS_A_USER, RUN, apply, call, disguise, noise, run

IMAGE = noise((4, 5))
CACHE = {"CLFILTER_CACHE": "deep/cache"}


def double(env):
    """Runs a pipeline that builds one kernel, and checks its result."""
    np.testing.assert_array_equal(apply(IMAGE, "convert scale=2", env=env), 2 * IMAGE)


def entries():
    """Returns the cache's files with their inodes, which change when a file is written again."""
    return {path: path.stat().st_ino for path in Path("deep/cache").iterdir()}


@pytest.mark.long
def test_eight_first_runs_at_once_leave_one_entry_that_is_then_used():
    np.save("in.npy", IMAGE)
    with ThreadPoolExecutor(8) as pool:
        runs = [
            pool.submit(run, "-i", "in.npy", "-o", f"{i}.npy", "convert scale=2", env=CACHE)
            for i in range(8)
        ]
    for i, finished in enumerate(runs):
        finished.result()
        np.testing.assert_array_equal(np.load(f"{i}.npy"), 2 * IMAGE)
    first = entries()
    double(CACHE)
    assert len(first) == 1 and entries() == first


def test_a_damaged_entry_is_rebuilt():
    double(CACHE)
    (entry,) = entries()
    whole = entry.read_bytes()
    for damaged in [b"", whole[: len(whole) // 2], whole[:-100] + b"\xaa" * 100]:
        entry.write_bytes(damaged)
        double(CACHE)
        assert entry.read_bytes() != damaged and list(entries()) == [entry]


def test_a_new_driver_gets_its_own_entry():
    double(CACHE)
    double(CACHE | disguise(new_driver=1))
    assert len(entries()) == 2


def test_a_new_size_or_value_compiles_nothing():
    apply(noise((9, 9)), "gaussian sigma=1 ! convert scale=3", env=CACHE)
    first = entries()
    apply(noise((70, 300)), "gaussian sigma=1.1 ! convert scale=4", env=CACHE)
    assert entries() == first


def test_a_run_works_when_the_cache_cannot_be_written():
    # A file blocks the folder's path, because permissions would not stop root.
    Path("deep").write_text("a file where the folder would be")
    double(CACHE)
    double({"CLFILTER_CACHE": "/proc/self"})


def double_as_a_user(*variables):
    """Runs the pipeline of double() with the default folders and without root's privileges."""
    np.save("in.npy", IMAGE)
    unset = "HOME XDG_CACHE_HOME XDG_CONFIG_HOME POCL_CACHE_DIR CLFILTER_CACHE CLFILTER_TUNING"
    settings = [*(f"-u{name}" for name in unset.split()), f"TMPDIR={Path.cwd()}", *variables]
    done = call(*AS_A_USER, "env", *settings, RUN, "-i", "in.npy", "-o", "o.npy", "convert scale=2")
    np.testing.assert_array_equal(np.load("o.npy"), 2 * IMAGE)
    assert done.stderr == ""


@pytest.mark.sample(1)
@pytest.mark.parametrize("home", [[], ["HOME="], ["HOME=/proc/missing"]])
def test_a_missing_home_folder(home):
    double_as_a_user(*home)


@pytest.mark.sample(1)
@pytest.mark.parametrize("folder", ["home", "home/.cache/clfilter", "home/.cache/pocl/kcache"])
def test_a_read_only_home_folder(folder):
    Path(folder).mkdir(parents=True)
    call("chmod", "-R", "a-w", "home")
    double_as_a_user(f"HOME={Path('home').resolve()}")
    call("chmod", "-R", "u+w", "home")
    assert not any(Path(folder).iterdir())
