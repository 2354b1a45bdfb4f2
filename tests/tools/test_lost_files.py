"""Whatever stops a run, each output is either unchanged or complete, even if it is an input."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import AS_A_USER, ROOT, RUN, SAMPLE, call, noise, read_png, run

PICTURE, VOLUME = (120, 150, 3), (12, 60, 50)
PICTURE_FORMATS = ["png", "jpg", "ppm", "pfm", "exr", "tif"]
VOLUME_FORMATS = ["npy", "tif", "ome.tif", "btf", "nii", "nii.gz", "raw"]
STREAMED = ["--host-memory", "20K"]
EVERY_FORMAT = pytest.mark.parametrize(
    "extension, shape",
    [pytest.param(name, PICTURE, id=f"picture.{name}") for name in PICTURE_FORMATS]
    + [pytest.param(name, VOLUME, id=f"volume.{name}") for name in VOLUME_FORMATS],
)
FILE_SYSTEMS = pytest.mark.parametrize("named", [0, 1], ids=["unnamed files", "named files"])
# A shell makes a background job ignore signals. This prefix restores them for a child of pytest.
WITH_SIGNALS = ["env", "--default-signal=INT,TERM,HUP"]


@pytest.fixture(scope="session")
def bad_disk(tmp_path_factory):
    """Builds bad_disk.c, and returns a function that makes the environment for its settings."""
    module = tmp_path_factory.mktemp("shim") / "bad_disk.so"
    source = ROOT / "tests/support/bad_disk.c"
    call("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", module, source, "-ldl")
    return lambda **settings: (
        {"LD_PRELOAD": module}
        | {f"BAD_DISK_{name.upper()}": value for name, value in settings.items()}
    )


@pytest.fixture
def needs_unnamed_files():
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_RDWR))
    except OSError:
        pytest.skip("this file system has no unnamed files")


def folder():
    """Returns each file's inode and bytes. The inode reveals a file replaced by an equal copy."""
    return {path.name: (path.stat().st_ino, path.read_bytes()) for path in Path().iterdir()}


def room_for(size):
    """Returns a preexec_fn that limits each file of the child process to `size` bytes."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def in_place(extension, shape):
    """Writes in.npy and a copy in the format. Returns arguments that write the copy onto itself."""
    name = f"a.{extension}"
    np.save("in.npy", noise(shape, "u1"))
    run("-i", "in.npy", "-o", name)
    return ["-i", name, "-o", name, *["--raw", "50x60x12,u8"] * (extension == "raw")]


@EVERY_FORMAT
def test_a_disk_that_fills_at_any_point(extension, shape):
    whole = in_place(extension, shape)
    name = whole[1]
    source = whole if extension in VOLUME_FORMATS else ["-i", "in.npy", "-o", name]
    before = folder()
    for words in [whole, [*source, *STREAMED]]:
        size = os.path.getsize(name)
        if extension == "jpg":  # Only a JPEG changes its size when it is copied.
            size = len(subprocess.check_output([RUN, *words[:2], "-o", "-.jpg"]))
        for room in [20, size // 2, size - 1]:
            assert "too large" in run(*words, status=1, preexec_fn=room_for(room)).stderr
            assert folder() == before


@FILE_SYSTEMS
@pytest.mark.parametrize("step", ["open", "fflush", "fclose", "fsync", "rename"])
def test_each_step_of_replacing_a_file_may_fail(bad_disk, step, named):
    words, before = in_place("npy", VOLUME), folder()
    assert "No space" in run(*words, status=1, env=bad_disk(step=step, named=named)).stderr
    assert folder() == before


@pytest.mark.usefixtures("needs_unnamed_files")
@pytest.mark.parametrize("target", ["a.npy", "new.npy"])
def test_a_folder_with_no_room_for_a_name(bad_disk, target):
    in_place("npy", VOLUME)
    before = folder()
    done = run("-i", "a.npy", "-o", target, status=1, env=bad_disk(step="linkat"))
    assert "No space" in done.stderr and folder() == before


@pytest.mark.usefixtures("needs_unnamed_files")
@EVERY_FORMAT
def test_a_killed_run_leaves_nothing(bad_disk, extension, shape):
    words, before = in_place(extension, shape), folder()
    env = bad_disk(step="fflush", signal=int(signal.SIGKILL))
    run(*words, *STREAMED, status=-signal.SIGKILL, env=env)
    assert folder() == before


def test_without_unnamed_files_a_killed_run_leaves_a_hidden_temporary_file(bad_disk):
    words, before = in_place("npy", VOLUME), folder()
    env = bad_disk(step="fflush", after=1, signal=int(signal.SIGKILL), named=1)
    run(*words, *STREAMED, status=-signal.SIGKILL, env=env)
    (temporary,) = Path().glob(".clfilter-*.part")
    temporary.unlink()
    assert folder() == before


@pytest.mark.parametrize(
    "number, named",
    [(signal.SIGINT, 0), (signal.SIGINT, 1), (signal.SIGTERM, 1), (signal.SIGHUP, 1)],
)
def test_an_interrupted_run_leaves_nothing(bad_disk, number, named):
    words, before = in_place("tif", VOLUME), folder()
    for step, after in [("fflush", 2), ("fsync", 1)]:
        env = bad_disk(step=step, after=after, signal=int(number), named=named)
        more = ["-o", "in=in.npy", *STREAMED]
        call(*WITH_SIGNALS, RUN, *words, *more, status=-number, env=env)
        assert folder() == before


def test_a_signal_does_not_come_between_the_outputs(bad_disk):
    words, before = in_place("tif", VOLUME), folder()
    env = bad_disk(step="rename", signal=int(signal.SIGTERM))
    call(*WITH_SIGNALS, RUN, *words, "-o", "in=in.npy", status=(0, -signal.SIGTERM), env=env)
    after = folder()
    assert after.keys() == before.keys() and all(after[name] != before[name] for name in before)


@pytest.mark.parametrize("extension", ["nii.gz", "tif"])
def test_no_output_replaces_a_file_before_all_are_whole(extension):
    """These formats write their last bytes as they are closed."""
    words = [*in_place("jpg", PICTURE), "-o", f"in=b.{extension}"]
    run("-i", "a.jpg", "-o", f"b.{extension}")
    before, size = folder(), os.path.getsize(f"b.{extension}")
    assert f"b.{extension}" in run(*words, status=1, preexec_fn=room_for(size - 1)).stderr
    assert folder() == before


def test_a_pipe_that_fails_replaces_no_file():
    words, before = in_place("npy", VOLUME), folder()
    with open("/dev/full", "wb") as full:
        done = subprocess.run([RUN, *words, "-o", "in=-.npy"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space" in done.stderr and folder() == before


@pytest.mark.parametrize("locked, mode", [(".", 0o555), ("a.npy", 0o444)])
def test_what_is_write_protected_stays(locked, mode):
    words, before = in_place("npy", VOLUME), folder()
    Path(locked).chmod(mode)
    done = call(*AS_A_USER, RUN, *words, status=1)
    Path(locked).chmod(0o755)
    assert "Permission denied" in done.stderr and folder() == before


@FILE_SYSTEMS
def test_the_output_may_be_the_input_through_a_link(bad_disk, named):
    photo = Path(shutil.copy(SAMPLE, "photo.png"))
    photo.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(photo, 1234, 5678)
    Path("link.png").symlink_to(photo)
    before = photo.stat()
    run("-i", photo, "-o", "link.png", "crop x=1", env=bad_disk(named=named))
    np.testing.assert_array_equal(read_png(photo), read_png(SAMPLE)[:, 1:])
    after = photo.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (0o100640, before.st_uid, before.st_gid)
    assert Path("link.png").is_symlink() and folder().keys() == {"link.png", "photo.png"}


@FILE_SYSTEMS
def test_a_new_file_follows_the_umask(bad_disk, named):
    run("-i", SAMPLE, "-o", "new.npy", env=bad_disk(named=named), umask=0o027)
    assert [(path.name, path.stat().st_mode) for path in Path().iterdir()] == [
        ("new.npy", 0o100640)
    ]


def test_a_name_that_is_too_long_is_refused_before_any_work():
    assert "too long" in run("-i", SAMPLE, "-o", "a" * 300 + ".png", "--explain", status=1).stderr
