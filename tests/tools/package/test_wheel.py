"""Installs the last commit with pip, by each route, and uses it once its source is deleted."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from dng import MOSAIC, write_dng
from harness import BUILD, ROOT, SAMPLE, assert_rounded, call, noise, run
from installed import assert_softened, clone, files_in, shell
from packages import description, write_package
from scipy import ndimage

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]

# With these options the compiler gets the flags of build/, so ccache has every object.
AS_IN_BUILD = ["-Ddebug=true", "-Dwerror=true", "-Dcpp_args=-U_GLIBCXX_ASSERTIONS"]
FORMATS = ["png", "jpg", "ppm", "pfm", "exr", "tif", "ome.tif", "nii.gz", "npy"]
# A repaired wheel may take only these libraries from the machine.
EVERYWHERE = {"libc", "libm", "libz", "libstdc++", "libgcc_s", "ld-linux-x86-64"}
PICTURE = noise((24, 32, 3), "u1")
PYTHON_USER = """
import clfilter, sys
print(clfilter.relu([-1, 2]))
print(*{line.split(maxsplit=5)[5] for line in open("/proc/self/maps") if "/libclfilter." in line})
"""


class Venv:
    """A new virtual environment, whose path has a space. It is on the PATH of what it runs."""

    def __init__(self, folder):
        self.folder, self.wrapper = folder / "my venv", []
        call(Path(sys.executable).resolve(), "-m", "venv", "--without-pip", self.folder)
        self.env = {"PATH": f"{self.folder}/bin:/usr/bin:/bin"}
        self.env |= {"PYTHONPATH": "", "CLFILTER_LIBRARY": ""}
        (self.site,) = self.folder.glob("lib/*/site-packages")
        self.native = self.site / "clfilter/_native"

    def install(self, *words):
        pip = ["pip", "--python", self.folder / "bin/python", "install", "--no-compile"]
        call(sys.executable, "-m", *pip, *words, env={"PYTHONPATH": ""})

    def call(self, *words, env=None, **options):
        return call(*self.wrapper, *words, env=self.env | (env or {}), **options)

    def filtered(self, source, *words):
        self.call("clfilter-run", "-i", source, "-o", "out.npy", *words)
        return np.load("out.npy")

    def library_in_use(self, **env):
        result, library = self.call("python", "-c", PYTHON_USER, env=env).stdout.splitlines()[:2]
        assert result == "[0. 2.]"
        return Path(library)


def assert_has_the_programs_and_filters(venv):
    for program in "check", "embed", "new", "run", "tune", "weights":
        assert f"clfilter-{program}" in venv.call(f"clfilter-{program}", "--help").stdout
    listed = venv.call("clfilter-run", "--list", "--json")
    assert not listed.stderr
    assert json.loads(listed.stdout) == json.loads(run("--list", "--json").stdout)
    venv.call("clfilter-run", "-i", SAMPLE, "-o", "soft.png", "gaussian sigma=2")
    assert_softened("soft.png")
    assert "rt_hdr.tza" in venv.call("clfilter-weights", "list").stdout


def assert_handles_every_format(venv):
    """Each file must hold what the build's own program writes to it."""
    np.save("in.npy", PICTURE)
    for extension in FORMATS:
        venv.call("clfilter-run", "-i", "in.npy", "-o", f"new.{extension}")
        run("-i", "in.npy", "-o", f"known.{extension}")
        run("-i", f"known.{extension}", "-o", "known.npy")
        np.testing.assert_array_equal(venv.filtered(f"new.{extension}"), np.load("known.npy"))
    for method in "deflate", "zstd":
        venv.call("clfilter-run", "-i", "in.npy", "-o", "packed.tif", "--compress", method)
        np.testing.assert_array_equal(venv.filtered("packed.tif"), PICTURE)
    write_dng()
    np.testing.assert_array_equal(venv.filtered("in.dng"), MOSAIC)

    write_package(description())
    shutil.make_archive("model", "zip", "pack")
    np.testing.assert_array_equal(venv.filtered("in.npy", "onnx model=model.zip"), PICTURE * 2.0)


def assert_runs_a_users_filters(venv):
    Path("mine").mkdir()
    venv.call("clfilter-new", "mine/stencil.cl")
    # The compiler is this machine's, and finds clfilter's headers in the environment.
    advice = call("clfilter-new", "plugin", env=venv.env).stdout.splitlines()
    shell("\n".join(advice[1:-1]), venv.env)
    shutil.copy("plugin/build/plugin-plugin.so", "mine")
    np.save("in.npy", image := noise((20, 30)))
    for name in "stencil", "plugin":
        mean = venv.filtered("in.npy", "--plugin-path", "mine", f"{name} radius=2")
        assert_rounded(mean, ndimage.uniform_filter(image.astype(float), 5, mode="mirror"))


def assert_prefers_its_own_libraries(venv):
    Path("other").mkdir()
    for name in "libclfilter.so.1", "libclfilter-io.so.1":
        Path("other", name).write_text("This cannot be loaded.")
    other = {"LD_LIBRARY_PATH": Path("other").resolve()}
    assert venv.library_in_use(**other) == venv.native / "lib/libclfilter.so.1"
    for program in "clfilter-run", "clfilter-check":
        venv.call(program, "--help", env=other)


def assert_is_whole(venv):
    python_files = {
        path for path in files_in(venv.site / "clfilter") if "_native" not in path.parts
    }
    assert python_files == files_in(ROOT / "tools/python/clfilter")
    assert_has_the_programs_and_filters(venv)
    assert_handles_every_format(venv)
    assert_runs_a_users_filters(venv)
    assert_prefers_its_own_libraries(venv)


def loader_in_use(venv):
    """Returns the path of the OpenCL loader that the library's calls go to."""
    log = venv.call(venv.native / "bin/clfilter-run", "--devices", env={"LD_DEBUG": "bindings"})
    binding = r"libclfilter.so.1 \[0\] to (.*) \[0\]: normal symbol `clGetPlatformIDs'"
    return Path(re.search(binding, log.stderr)[1])


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    clone(folder / "checkout")
    call(folder / "checkout/tools/package/wheel.sh", *AS_IN_BUILD, env={"PYTHONPATH": ""})
    (built,) = folder.glob("checkout/build-wheel/*.whl")
    kept = Path(shutil.move(built, folder))
    shutil.rmtree(folder / "checkout")
    return kept


@pytest.fixture
def venv(tmp_path):
    return Venv(tmp_path)


def test_the_repaired_wheel(wheel, venv):
    assert "-py3-none-manylinux_" in wheel.name
    venv.install(wheel)
    assert_is_whole(venv)
    in_build = (BUILD / "core/libclfilter.so.1").resolve()
    assert venv.library_in_use(CLFILTER_LIBRARY=in_build) == in_build
    assert loader_in_use(venv).name == "libOpenCL.so.1"

    bundled = list(venv.site.glob("clfilter.libs/*"))
    binaries = [*bundled, *venv.native.rglob("*.so*"), venv.native / "bin/clfilter-run"]
    needed = set(re.findall(r"Shared library: \[(.*)\]", call("readelf", "-d", *binaries).stdout))
    assert {name.split(".")[0] for name in needed - {path.name for path in binaries}} <= EVERYWHERE
    with zipfile.ZipFile(wheel) as archive:
        licences = {Path(name).stem for name in archive.namelist() if "/bundled/" in name}
    assert {"ocl-icd-libopencl1", "libexif12", "LGPL-2.1"} <= licences

    # A program that is started through Python must end as quietly as any other on a closed pipe.
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as closed:
        done = subprocess.run([venv.folder / "bin/clfilter-check", "--help"], stdout=closed)
    assert done.returncode == -signal.SIGPIPE


@pytest.mark.sample(0)
def test_the_repaired_wheel_in_a_root_with_only_python_and_pocl(wheel, venv, tmp_path):
    venv.install(wheel)
    unpack = f"""
        . '{ROOT}/tools/package/private_apt.sh'
        private_apt_start "$PWD/apt" deb "$(dpkg --print-architecture)"
        private_apt_unpack root python3 pocl-opencl-icd dash coreutils
        find root -name 'libOpenCL*' -delete
        mkdir -p root/dev root/proc root/sys root/tmp "root$PWD" "root{SAMPLE.parent}"
        cp '{SAMPLE}' 'root{SAMPLE}'"""
    shell(unpack, {})
    for name in (
        "OpenCL",
        "png",
        "jpeg",
        "tiff",
        "OpenEXR",
        "raw",
        "exif",
        "zip",
        "yaml",
        "protobuf",
    ):
        assert not list(Path("root").rglob(f"lib{name}*.so*"))

    # The mounts exist only for the one command, which sees the test's folder under the same name.
    enter = """
        for folder in /dev /proc /sys; do mount --rbind $folder root$folder; done
        mount --bind "$PWD" "root$PWD"
        exec unshare --root=root --wd="$PWD" "$@"
    """
    venv.wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-ec", enter, "sh"]
    venv.env |= {"HOME": tmp_path, "CLFILTER_CACHE": tmp_path / "kernels"}
    assert_is_whole(venv)
    assert loader_in_use(venv).parent.name == "clfilter.libs"
    assert "1 passed" in venv.call("clfilter-check", "--plugin-path", "mine", "plugin").stdout


@pytest.mark.sample(0)
@pytest.mark.parametrize("route", ["folder", "git", "sdist"])
def test_pip_builds_it(route, venv):
    clone("checkout")
    source = "./checkout"
    if route == "git":
        source = f"git+{Path(source).resolve().as_uri()}"
    elif route == "sdist":
        venv.install("build")
        venv.call("python", "-m", "build", "--sdist", "--outdir", ".", source)
        (source,) = Path().glob("*.tar.gz")
    venv.install(source)
    shutil.rmtree("checkout")
    assert_is_whole(venv)


@pytest.mark.sample(0)
def test_an_editable_installation(venv):
    clone("checkout")
    venv.install("meson-python")
    options = ["--no-build-isolation", "--config-settings=build-dir=build-pip"]
    pip = ["pip", "--python", venv.folder / "bin/python", "install", *options, "-e", "checkout"]
    venv.call(sys.executable, "-m", *pip)
    assert_has_the_programs_and_filters(venv)
    assert venv.library_in_use() == Path("checkout/build-pip/core/libclfilter.so.1").resolve()


def test_a_missing_header_of_opencl_is_explained():
    Path("CL").mkdir()
    Path("CL/cl.h").write_text("#error This machine has no such header.")
    Path("OpenCL.pc").write_text(
        f"Name: OpenCL\nDescription: -\nVersion: 3\nCflags: -I{Path.cwd()}"
    )
    message = call("meson", "setup", "build", ROOT, "--pkg-config-path", Path.cwd(), status=1)
    assert "Install ocl-icd-opencl-dev" in message.stdout
