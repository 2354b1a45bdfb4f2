"""Builds the last commit as a tarball, a minimal clone, a .deb and a Meson subproject."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from dng import write_dng
from harness import ROOT, SAMPLE, call, read_png, run
from installed import assert_softened, assert_softens, blocks, clone, environment, files_in, shell

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]


def install_and_delete(source, *options):
    call("meson", "setup", "build", f"--prefix={Path.cwd()}/my prefix", *options, cwd=source)
    call("meson", "install", "-C", "build", cwd=source)
    shutil.rmtree(source)
    return environment("my prefix")


def assert_denoises(env):
    """Asserts that the installed denoiser works, with random weights that need no download."""
    words = ["-i", ROOT / "docs/samples/room.exr", "denoise weights=random ! tonemap", "-o"]
    run(*words, "expected.png")
    call("clfilter-run", *words, "clean.png", env=env)
    np.testing.assert_allclose(read_png("clean.png").astype(int), read_png("expected.png"), atol=1)


@pytest.mark.sample(0)
def test_a_tarball():
    clone("checkout")
    shell("meson setup build && meson dist -C build --no-tests", {}, cwd="checkout")
    shell("tar xf checkout/build/meson-dist/*.tar.xz && rm -rf checkout", {})
    env = install_and_delete(*Path().glob("clfilter-*"), "-Dtests=disabled")
    assert_softens(env)
    assert_denoises(env)
    advice = call("clfilter-new", "mine", env=env).stdout.splitlines()[1:]
    shell("\n".join([*advice, "meson install -C mine/build"]), env)
    assert "\nmine " in call("clfilter-run", "--list", env=env).stdout


def test_a_clone_with_only_opencl_libpng_and_zlib():
    clone("checkout")
    env = install_and_delete("checkout", "-Dauto_features=disabled", "-Dwerror=true")
    assert_softens(env)
    (library,) = Path("my prefix").rglob("libclfilter-io.so")
    needed = call("readelf", "-d", library).stdout
    assert not [name for name in ["EXR", "tiff", "jpeg", "raw", "exif", "stdc++"] if name in needed]

    def message(*words):
        return call("clfilter-run", *words, env=env, status=[1, 2]).stderr

    assert "-Donnx=enabled" in message("--info", "model.onnx")
    assert "-Donnx=enabled" in message("-i", SAMPLE, "-o", "out.npy", "onnx model=example")
    for extension, name in {"exr": "OpenEXR", "tif": "libtiff", "jpg": "libjpeg"}.items():
        run("-i", SAMPLE, "-o", f"in.{extension}")
        assert f"install {name}" in message("-i", f"in.{extension}", "-o", "out.npy")
        assert f"install {name}" in message("-i", SAMPLE, "-o", f"out.{extension}")
    write_dng()
    assert "install LibRaw" in message("-i", "in.dng", "-o", "out.npy")
    assert "install Jansson" in message("--list", "--json")


@pytest.mark.sample(0)
def test_a_deb():
    clone("checkout")
    call("checkout/tools/package/deb.sh")
    (deb,) = Path("checkout/build-deb").glob("*.deb")
    depends = call("dpkg-deb", "--field", deb, "Depends").stdout
    assert all(
        name in depends for name in ["libpng", "libexif", "libtiff", "libjansson", "opencl-icd"]
    )
    call("apt-get", "install", "--simulate", deb.resolve())
    shell(f"dpkg-deb --extract {deb} root && rm -rf checkout", {})
    env = environment("root/usr")
    assert_softens(env)
    assert_denoises(env)
    assert Path(shell("clfilter-oidn --library", env).stdout.strip()).exists()
    env["PYTHONPATH"] = "root/usr/lib/python3/dist-packages"
    assert files_in(f"{env['PYTHONPATH']}/clfilter") == files_in(ROOT / "tools/python/clfilter")
    env["CLFILTER_LIBRARY"] = env["PKG_CONFIG_PATH"].parent / "libclfilter.so.1"
    script = "import clfilter; print(clfilter.relu([-1, 2]))"
    assert call(sys.executable, "-c", script, env=env).stdout == "[0. 2.]\n"


@pytest.mark.sample(0)
def test_a_meson_subproject():
    clone("subprojects/clfilter")
    shutil.copy(ROOT / "docs/examples/soften.c", ".")
    Path("meson.build").write_text(
        "project('soften', 'c')\n" + blocks("docs/host-api.md", "meson")[0]
    )
    call("meson", "setup", "build", "--force-fallback-for=clfilter", "-Dauto_features=disabled")
    call("meson", "compile", "-C", "build")
    call("build/soften", SAMPLE, "soft.png")
    assert_softened("soft.png")
