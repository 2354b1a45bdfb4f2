"""The zip for Windows works under Wine, which passes OpenCL on to this machine's driver.

tools/package/windows/zip.sh must have run. Results are compared with those of the native build, or
with an independent answer.
"""

import contextlib
import fcntl
import functools
import gzip
import io
import json
import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from dng import MOSAIC, write_dng
from harness import (
    BUILD,
    ROOT,
    SAMPLE,
    assert_rounded,
    call,
    need_weights,
    noise,
    read_exr,
    run,
)
from layers import write_manual_models
from oidn import assert_host_denoised, frame_for_host
from PIL import Image
from scipy import ndimage

# No legacy code page has all of these letters, and the last takes two units of UTF-16.
ODD = "Größe ж 画像 😀"
CC, OBJDUMP = "x86_64-w64-mingw32-gcc-posix", "x86_64-w64-mingw32-objdump"
# Wine ends a process with the low byte of its status, which is 0xC000013A after Ctrl-C.
STOPPED_BY_CTRL_C = 0x3A
OIDN_DLL = "lib/clfilter-oidn/OpenImageDenoise.dll"
PICTURE = noise((24, 32, 3), np.uint8)


def on_drive(path):
    """Returns the absolute path by which Windows programs know a file."""
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


class Windows:
    """A machine with the zip unpacked on it."""

    def __init__(self, folder):
        self.prefix, self.unpacked = folder / "wine", folder / ODD
        self.env = {
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            # Without these two parts of Wine, it does not offer to download anything.
            "WINEDLLOVERRIDES": "mscoree,mshtml=",
            # Wine takes the encoding of this machine's file names from the locale.
            "LC_ALL": "C.UTF-8",
            "CLFILTER_CACHE": on_drive(os.environ["CLFILTER_CACHE"]),
        }

    def set_up(self):
        (archive,) = ROOT.glob("build-windows/clfilter-*.zip")
        shutil.unpack_archive(archive, self.unpacked)
        # Wine's services outlive the program that starts them, and must not hold its pipes open.
        self.prefix.mkdir()
        quiet = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        for words in [["wineserver", "-p30"], ["wine", "wineboot", "--init"]]:
            subprocess.run(words, env=os.environ | self.env, check=True, **quiet)

    @property
    def root(self):
        return next(self.unpacked.iterdir())

    def words(self, *words, program="clfilter-run"):
        return ["wine", str(self.root / f"bin/{program}.exe"), *map(str, words)]

    def run(self, *words, program="clfilter-run", env=None, **options):
        return call(*self.words(*words, program=program), env=self.env | (env or {}), **options)

    def start(self, *words, **options):
        return subprocess.Popen(self.words(*words), env=os.environ | self.env, **options)

    def pipe(self, content, *words):
        options = {"input": content, "env": os.environ | self.env, "timeout": 600}
        return subprocess.check_output(self.words(*words), **options)

    def batch_file(self, *lines, **options):
        """Runs lines with cmd.exe, with the programs on its PATH.

        Wine sets the variables of the user's folders itself, so only a batch file can change them.
        Its cmd.exe reads no UTF-8, so the lines can say %ODD% for those letters.
        """
        lines = ["@echo off", r"set PATH=%UNPACKED%\bin;%PATH%", *lines, "exit %ERRORLEVEL%"]
        Path("lines.bat").write_text("\r\n".join(lines))
        env = self.env | {"UNPACKED": on_drive(self.root), "ODD": ODD}
        return call("wine", "cmd", "/c", "lines.bat", env=env, **options)


@pytest.fixture(scope="session")
def windows(tmp_path_factory, worker_id):
    """Sets up one machine for all of pytest's workers. It stops by itself once it is idle."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder if worker_id == "master" else folder.parent
    machine = Windows(folder)
    with open(folder / "set-up.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not machine.unpacked.exists():
            machine.set_up()
    return machine


def save(path, array=PICTURE):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path, "PNG")


def names_in(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def content_of(name):
    """Returns a file's bytes, without gzip's wrapping, which names the system that wrote it."""
    content = Path(name).read_bytes()
    return gzip.decompress(content) if name.endswith(".gz") else content


def samples_of(path):
    if path.suffix == ".exr":
        return np.stack([pixels for _, part in read_exr(path) for pixels in part.values()])
    if path.suffix == ".tif":
        return tifffile.imread(path)
    return nibabel.load(path).get_fdata() if path.suffix == ".gz" else np.asarray(Image.open(path))


# ---- The package ----


def test_the_zip_needs_only_windows_and_a_driver(windows):
    binaries = [path for path in windows.root.rglob("*") if path.suffix in [".exe", ".dll"]]
    needed = set(re.findall(r"DLL Name: (.*)", call(OBJDUMP, "-p", *binaries).stdout))
    outside = {name.lower() for name in needed - {path.name for path in binaries}}
    system = {"advapi32", "kernel32", "msvcrt", "shell32", "user32", "ws2_32"}
    assert outside - {f"{name}.dll" for name in system} == {"opencl.dll"}
    libraries = ["libexif", "libraw", "libyaml", "libzip", "openexr", "protobuf-c", "zlib"]
    assert {f"{name}.txt" for name in libraries} < set(names_in(windows.root / "licences"))


@pytest.mark.parametrize(
    "library, native",
    [
        ("bin/libclfilter-1.dll", "core/libclfilter.so"),
        ("bin/libclfilter-io-1.dll", "core/io/libclfilter-io.so"),
        (OIDN_DLL, "tools/oidn/libOpenImageDenoise.so"),
    ],
)
def test_a_library_exports_what_it_does_on_linux(windows, library, native):
    table = call(OBJDUMP, "-p", windows.root / library).stdout
    exported = re.findall(
        r"\] (\w+)", table.split("[Ordinal/Name Pointer] Table")[1].split("\n\n")[0]
    )
    symbols = call("nm", "-Dj", "--defined-only", BUILD / native).stdout
    assert sorted(exported) == sorted(symbols.split())


def test_all_filters_are_there(windows):
    assert json.loads(windows.run("--list", "--json").stdout) == json.loads(
        run("--list", "--json").stdout
    )


def readme_commands():
    return re.findall(r"^    (clfilter-run -i .*)", (ROOT / "README.md").read_text(), re.M)


@pytest.mark.parametrize("command", readme_commands(), ids=lambda command: command.split()[2])
def test_a_command_of_the_readme(windows, command):
    if "denoise" in command:
        need_weights("rt_hdr_alb_nrm")
    Path("native/frames").mkdir(parents=True)
    shutil.copy(ROOT / "docs/samples/room.exr", f"native/frames/{ODD}.exr")
    shutil.copy(SAMPLE, "native/photo.png")
    nibabel.Nifti1Image(noise((20, 16, 12), np.uint16), np.eye(4)).to_filename("native/scan.nii.gz")
    tifffile.imwrite("native/stack.tif", noise((12, 16, 20), np.uint16))
    write_manual_models(Path("native"))
    write_dng()
    os.rename("in.dng", "native/camera.dng")
    shutil.copytree("native", ".", dirs_exist_ok=True)
    inputs = set(Path("native").rglob("*.*"))
    run(*shlex.split(command)[1:], cwd="native")
    windows.batch_file(command.replace("'", '"'))
    (output,) = set(Path("native").rglob("*.*")) - inputs
    np.testing.assert_array_equal(samples_of(output.relative_to("native")), samples_of(output))


def checked_filters():
    """Returns a parameter for each filter. A sample has only those that are quick to check."""
    names = [about["name"] for about in json.loads(run("--list", "--json").stdout)]
    slow = [pytest.mark.sample(0)]
    return [pytest.param(name, marks=slow * (name not in ["expr", "tonemap"])) for name in names]


@pytest.mark.parametrize("name", checked_filters())
def test_the_kernels_match_the_reference(windows, name):
    words = ["--tiny", "--example", 1, name]
    assert name in windows.run(*words, program="clfilter-check").stdout


# ---- Formats and pipes ----


@pytest.mark.parametrize(
    "extension", ["png", "jpg", "ppm", "pfm", "exr", "tif", "ome.tif", "npy", "nii", "nii.gz"]
)
def test_a_format_in_files_and_pipes(windows, extension):
    # Text mode would change the first two of these bytes, and take the third for the file's end.
    np.save("in.npy", np.array([10, 13, 26, 200], np.uint8)[PICTURE % 4])
    native, own = f"native.{extension}", f"{ODD}.{extension}"
    run("-i", "in.npy", "-o", native)
    run("-i", native, "-o", "native.back.npy")
    windows.run("-i", "in.npy", "-o", own)
    assert content_of(own) == content_of(native)
    assert (
        windows.pipe(Path("in.npy").read_bytes(), "-i", "-", "-o", f"-.{extension}")
        == Path(own).read_bytes()
    )
    back = windows.pipe(Path(own).read_bytes(), "-i", "-", "-o", "-.npy")
    np.testing.assert_array_equal(np.load(io.BytesIO(back)), np.load("native.back.npy"))
    # Windows cannot replace a file that is open, and here the input is the output.
    windows.run("-i", own, "-o", own)
    run("-i", native, "-o", native)
    assert content_of(own) == content_of(native)


def test_a_raw_file_through_a_pipe(windows):
    write_dng()
    back = windows.pipe(Path("in.dng").read_bytes(), "-i", "-", "-o", "-.npy")
    np.testing.assert_array_equal(np.load(io.BytesIO(back)), MOSAIC)


def test_a_mapped_array_and_a_folder_of_slices(windows):
    volume = noise((3, 24, 32), np.uint8)
    np.save("fortran.npy", np.asfortranarray(volume))
    for z, plane in enumerate(volume):
        save(f"{ODD}/é{z}.png", plane)
    for source in ["fortran.npy", f"{ODD}\\"]:
        windows.run("-i", source, "-o", "out.npy")
        np.testing.assert_array_equal(np.load("out.npy"), volume)


@pytest.mark.parametrize("extension", ["png", "jpg", "exr", "tif"])
def test_a_library_survives_a_file_that_is_cut_short(windows, extension):
    name = f"cut.{extension}"
    run("-i", SAMPLE, "-o", name)
    os.truncate(name, os.path.getsize(name) // 2)
    words = ["-i", name, "-o", "out.npy"]
    assert windows.run(*words, status=1).stderr == run(*words, status=1).stderr


def test_a_short_run_ends_although_openexr_has_started_threads(windows):
    # Windows kills all other threads at the exit, even those that have not begun to run.
    np.save("in.npy", PICTURE[:1, :1])
    line = "for /l %%i in (1,1,20) do clfilter-run -i in.npy -o %%i.exr"
    windows.batch_file(line)
    assert len(list(Path().glob("*.exr"))) == 20


def test_a_compression_that_is_left_out_is_named(windows):
    tifffile.imwrite("in.tif", PICTURE, compression="zstd")
    assert "compression, ZSTD" in windows.run("-i", "in.tif", "-o", "out.npy", status=1).stderr
    assert names_in() == ["in.tif"]


# ---- Large files ----


def test_an_input_past_4_gib(windows):
    # The file is sparse, so it takes no room.
    with open("in.raw", "wb") as file:
        file.seek(5 << 30)
        file.write(PICTURE.tobytes())
    windows.run("-i", "in.raw", "--raw", f"96x24,u8,offset={5 << 30}", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy").ravel(), PICTURE.ravel())


@pytest.mark.parametrize(
    "extension", ["tif", *(pytest.param(e, marks=pytest.mark.sample(0)) for e in ["npy", "nii.gz"])]
)
def test_a_volume_past_2_gib_is_written_and_read(windows, extension):
    shape, last = (520, 2048, 2048), noise((2048, 2048), np.uint8)
    volume = np.lib.format.open_memmap("in.npy", "w+", np.uint8, shape)
    volume[-1] = last
    volume.flush()
    try:
        windows.run("-i", "in.npy", "-o", f"big.{extension}")
        for program in [windows.run, run]:
            program("-i", f"big.{extension}", "-o", "end.npy", "crop z=519")
            np.testing.assert_array_equal(np.load("end.npy").squeeze(), last)
    finally:
        Path(f"big.{extension}").unlink(missing_ok=True)


# ---- Paths and wildcards ----


def test_paths_in_every_spelling(windows):
    long = "/".join(["folder-" + "x" * 60] * 5)
    for folder in [ODD, long]:
        save(f"{folder}/in.png")
    for given in [
        on_drive(ODD),
        f"Z:{ODD}",
        f".\\{ODD}/..\\{ODD}",
        "\\\\?\\" + on_drive(ODD),
        long,
    ]:
        windows.run("-i", f"{given}\\in.png", "-o", f"{given}\\out.npy")
        (output,) = Path().rglob("out.npy")
        np.testing.assert_array_equal(np.load(output), PICTURE)
        output.unlink()


@pytest.mark.parametrize(
    "pattern, expected",
    [
        (r"in\*.tif", "a1 A2 b1 Ж 😀 [x]"),
        (r"in/?.TIF", "Ж 😀"),
        (r"in\[a-a][!1].tif", "A2"),
        (r"in\ж*", "Ж"),
        (r"i*\*1*.tif", "a1 b1"),
        (r"in\{name}1.tif", "a b"),
        (r"in\[{name}].tif", "x"),
        (r"HERE\in\b*", "b1"),
    ],
)
def test_wildcards(windows, pattern, expected):
    Path("in").mkdir()
    tiffs = [f"{stem}.tif" for stem in ["a1", "b1", "Ж", "😀", "[x]", ".hidden"]]
    for name in [*tiffs, "A2.TIF", "longer.tiff"]:
        tifffile.imwrite(f"in/{name}", PICTURE[..., 0])
    output = f"{on_drive(ODD)}\\new\\{{name}}.npy"
    windows.run("-i", pattern.replace("HERE", on_drive(".")), "-o", output)
    assert names_in(f"{ODD}/new") == sorted(f"{name}.npy" for name in expected.split())


def test_a_wildcard_before_a_last_backslash_matches_only_folders(windows):
    for name in ["in/1.png", "in/2.png", "no folder"]:
        save(name)
    windows.run("-i", "*\\", "-o", r"out\{name}.npy")
    assert names_in("out") == ["in.npy"]


def test_outputs_that_differ_only_in_case_collide(windows):
    save("in/é.png")
    save("in/É.bmp")
    message = windows.run("-i", r"in\*", "-o", r"out\{name}.npy", status=2).stderr
    assert "would both be written" in message and names_in() == ["in"]


def test_messages_are_utf_8_in_a_pipe_and_on_a_console(windows):
    name = "Größe-ж.png"
    assert windows.run("--info", name, status=1).stderr == run("--info", name, status=1).stderr
    save(f"a{name}")
    for given in [name, f"a{name}"]:
        screen, terminal = pty.openpty()
        windows.start("--info", given, stdin=terminal, stdout=terminal, stderr=terminal).wait()
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # This is how a terminal reports its end.
            while more := os.read(screen, 4096):
                shown += more
        os.close(screen)
        assert given in re.sub(r"\x1b\[[0-9;?]*\w", "", shown.decode())


# ---- Outputs are whole, or unchanged ----


def test_a_failed_run_leaves_the_old_output(windows):
    np.save("in.npy", noise((40, 64, 64), np.uint8))
    run("-i", "in.npy", "-o", "in.nii.gz")
    os.truncate("in.nii.gz", os.path.getsize("in.nii.gz") - 1000)
    Path("out.npy").write_text("old")
    words = ["-i", "in.nii.gz", "-o", "out.npy", "--host-memory", "40K"]
    assert "cut short" in windows.run(*words, status=1).stderr
    assert Path("out.npy").read_text() == "old"
    assert names_in() == ["in.nii.gz", "in.npy", "out.npy"]


def test_an_output_is_replaced_and_not_overwritten(windows):
    save("in.png")
    Path("out.npy").write_text("old")
    os.link("out.npy", "kept")
    windows.run("-i", "in.png", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), PICTURE)
    assert Path("kept").read_text() == "old" and names_in() == ["in.png", "kept", "out.npy"]


def test_ctrl_c_removes_the_unfinished_file(windows):
    # Compressing this sparse volume would take many minutes.
    np.lib.format.open_memmap("in.npy", "w+", np.uint8, (30000, 2048, 2048))
    Path("out.nii.gz").write_text("old")
    words = ["-i", "in.npy", "-o", "out.nii.gz"]
    # A shell makes a background job ignore the signal, which Wine turns into Ctrl-C.
    restore = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with windows.start(*words, preexec_fn=restore) as process:
        while process.poll() is None and not list(Path().glob(".clfilter-*.part")):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
    os.remove("in.npy")
    assert process.returncode == STOPPED_BY_CTRL_C
    # A deleted file goes with its last handle, which Wine's server closes just after the process.
    patience = time.monotonic() + 60
    while len(names_in()) > 1 and time.monotonic() < patience:
        time.sleep(0.01)
    assert names_in() == ["out.nii.gz"] and Path("out.nii.gz").read_text() == "old"


# ---- The user's folders, plugins and hosts ----

USER_FOLDERS = [
    r"set LOCALAPPDATA=%CD%\%ODD%\local",
    r"set APPDATA=%CD%\%ODD%\roaming",
    r"set USERPROFILE=%CD%\%ODD%",
]


def test_the_cache_and_the_home_are_the_usual_folders(windows):
    save(f"{ODD}/in.png")
    lines = [
        *USER_FOLDERS,
        "set CLFILTER_CACHE=",
        r"clfilter-run -i ~\in.png -o out.npy convert type=f32",
    ]

    def cached():
        return {
            path: path.stat().st_ino for path in Path(ODD, "local/cache/clfilter").rglob("*.bin")
        }

    windows.batch_file(*lines)
    first = cached()
    windows.batch_file(*lines)
    assert first and cached() == first
    np.testing.assert_array_equal(np.load("out.npy"), PICTURE)


@pytest.fixture
def plugin(windows):
    """Builds a third party's plugin with what the zip holds, and returns its folder."""
    folder, sources = Path(f"plugins {ODD}"), ROOT / "tests/support/plugins"
    folder.mkdir()
    embed = windows.root / "bin/clfilter-embed.py"
    call(sys.executable, embed, "kernels.c", *sources.glob("stranger*.cl"))
    words = ["-shared", "-I", windows.root / "include", sources / "stranger.c", "kernels.c"]
    call(CC, *words, "-o", folder / "stranger.dll")
    return folder


def test_plugins_on_a_path_with_semicolons(windows, plugin):
    Path("broken").mkdir()
    Path("broken/text.dll").write_text("This is no program.")
    np.save("in.npy", noise((24, 32)))
    env = {"CLFILTER_PLUGIN_PATH": f"{on_drive('broken')};;{on_drive(plugin)}"}
    warning = windows.run("-i", "in.npy", "-o", "out.npy", "twice", env=env).stderr
    np.testing.assert_array_equal(np.load("out.npy"), 2 * np.load("in.npy"))
    assert "text.dll: it is not a DLL" in warning and warning.count("\n") == 1


def test_tuning_is_saved_in_the_usual_folder_and_used(windows, plugin):
    np.save("in.npy", noise((24, 32)))
    common = [*USER_FOLDERS, "set CLFILTER_TUNING=", "set CLFILTER_PLUGIN_PATH=plugins %ODD%"]
    windows.batch_file(*common, "clfilter-tune -i in.npy dawdle")
    saved = Path(ODD, "roaming/clfilter/tuning.txt")
    assert "dawdle" in saved.read_text()
    saved.write_text("damaged")
    assert (
        "tuning.txt:1:"
        in windows.batch_file(*common, "clfilter-run -i in.npy -o out.npy dawdle").stderr
    )


def test_weights_in_the_usual_folders_come_before_those_of_the_zip(windows):
    np.save("in.npy", noise((32, 32, 3)))
    folders = ["shared/clfilter/weights", "local/clfilter/weights", "chosen"]
    settings = [
        *USER_FOLDERS,
        r"set ProgramData=%CD%\%ODD%\shared",
        r"set CLFILTER_WEIGHTS=%ODD%\chosen",
    ]
    for folder in folders:
        Path(ODD, folder).mkdir(parents=True)
        Path(ODD, folder, "rt_hdr.tza").write_text("These are no weights.")
        line = "clfilter-run -i in.npy -o out.npy denoise"
        message = windows.batch_file(*settings, line, status=1).stderr
        assert f"{ODD}/{folder}/rt_hdr.tza" in message.replace("\\", "/")


def test_a_host_whose_locale_has_a_decimal_comma(windows):
    shutil.copytree(
        windows.root / "bin", "bin", symlinks=True, ignore=shutil.ignore_patterns("weights")
    )
    libraries = ["-L", windows.root / "lib", "-lclfilter-io", "-lclfilter"]
    source = ROOT / "tests/ports/windows/host.c"
    call(CC, "-I", windows.root / "include", source, *libraries, "-o", "bin/host.exe")
    volume = noise((4, 24, 32))
    tifffile.imwrite(
        "entrée.tif", volume, imagej=True, metadata={"axes": "ZYX", "spacing": 2.5, "unit": "um"}
    )
    call(
        "wine", "bin/host.exe", "gaussian sigma=1.5,0.75,0 ! expr f=a*0.25+1.5e-1", env=windows.env
    )
    blurred = ndimage.gaussian_filter(volume.astype(float), (0, 0.75, 1.5), mode="mirror")
    assert_rounded(tifffile.imread("sortie→.tif"), blurred * 0.25 + 0.15)
    assert json.loads(run("--info", "sortie→.tif", "--json").stdout)["spacing"][2] == 2.5


def test_a_renderer_with_the_drop_in_library_beside_it(windows):
    shutil.copy(windows.root / OIDN_DLL, ".")
    folders = [f"-I{ROOT / name}" for name in ["include", "core", "tools/oidn"]]
    sources = [ROOT / "tests/tools/oidn/host.c", ROOT / "core/os/windows/thread.c"]
    call(CC, *folders, *sources, "OpenImageDenoise.dll", "-o", "renderer.exe")
    frame, exact = frame_for_host()
    assert windows.batch_file("renderer.exe").stdout.startswith("clfilter on ")
    assert_host_denoised(frame, exact)
