"""The kernel cache on disk: results are right even if it is damaged, shared or read-only."""

import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from harness import AS_A_USER, BUILD, ROOT, RUN, apply, call, disguise, noise, run

IMAGE = noise((4, 5))
CACHE = {"CLFILTER_CACHE": "deep/cache"}


def double(env):
    """Runs a pipeline that builds one kernel, and checks its result."""
    np.testing.assert_array_equal(apply(IMAGE, "convert scale=2", env=env), 2 * IMAGE)


def entries():
    """Returns the cache's files with their inodes, which change when a file is written again."""
    return {path: path.stat().st_ino for path in Path("deep/cache").glob("*.bin*")}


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


def test_an_entry_in_which_pocl_left_out_the_code_is_rebuilt():
    double(CACHE)
    (entry,) = entries()
    content, header = entry.read_bytes(), struct.Struct("8sQQQ")
    magic, key_bytes, *_ = header.unpack_from(content)
    key, binary = content[header.size :][:key_bytes], content[header.size + key_bytes :]
    # A count of bytes and the length of the file's name come before that name.
    start = binary.index(b"/program.bc") - 12
    (count,) = struct.unpack_from("Q", binary, start)
    binary = binary[:start] + bytes(8) + binary[start + 8 + count :]
    checksum = 0xCBF29CE484222325
    for byte in binary:
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    entry.write_bytes(header.pack(magic, key_bytes, len(binary), checksum) + key + binary)
    double(CACHE)
    assert b"/program.bc" in entry.read_bytes()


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


def python_without_a_home(code):
    """Runs Python code with a second thread and no home, and returns its output."""
    unset = ["-uHOME", "-uXDG_CACHE_HOME", "-uPOCL_CACHE_DIR"]
    library = BUILD / "core/libclfilter.so.1"
    env = {"TMPDIR": Path.cwd(), "PYTHONPATH": ROOT / "tools/python", "CLFILTER_LIBRARY": library}
    start = "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()"
    return call("env", *unset, sys.executable, "-c", f"{start}\n{code}", env=env).stdout


@pytest.mark.unsanitized
def test_the_library_leaves_the_environment_alone_while_other_threads_run():
    code = """if True:
        import ctypes as c, os
        library, ctx = c.CDLL(os.environ["CLFILTER_LIBRARY"]), c.c_void_p()
        assert library.clf_context_create(None, c.byref(ctx), None) == 0
        library.clf_device_at(ctx, c.c_size_t(0))
        print(c.CDLL(None).getenv(b"POCL_CACHE_DIR"))"""
    assert python_without_a_home(code) == "0\n"


@pytest.mark.unsanitized
def test_python_works_without_a_home_folder():
    code = (
        "import clfilter, numpy; print(clfilter.convert(numpy.ones((2, 2), 'f4'), scale=2).sum())"
    )
    assert python_without_a_home(code) == "8.0\n"


def test_a_program_that_includes_an_outside_file_is_not_kept():
    Path("mine.cl").write_text(
        f"// clfilter stencil: A test\n// radius: 0\n#include <{Path('gain.h').resolve()}>\n"
        "float stencil(stencil_params p) { return GAIN * at(0, 0, 0); }"
    )
    for gain in 2, 4:
        Path("gain.h").write_text(f"#define GAIN {gain}\n")
        words = "mine", "--plugin-path", ".", "--tuning", "variant=direct"
        np.testing.assert_array_equal(apply(IMAGE, *words, env=CACHE), gain * IMAGE)
