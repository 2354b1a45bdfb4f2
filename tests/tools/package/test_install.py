"""The installed files, and hosts that are built against them as the manual says."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from harness import ROOT, SAMPLE, call
from installed import assert_softened, assert_softens, blocks, shell
from interfaces import PROGRAMS

pytestmark = pytest.mark.unsanitized


def test_the_programs_find_their_libraries_and_plugins(prefix, env):
    assert_softens(env)
    (plugins,) = prefix.glob("lib*/**/clfilter-1")
    assert (plugins / "median/gpu.cl").exists() and (plugins / "cl/image.cl").exists()
    assert not list(plugins.glob("*.kernels"))
    assert "libclfilter.so.1]" in call("readelf", "-d", plugins / "../libclfilter.so").stdout


def test_hosts_build_through_pkg_config(prefix, env):
    shutil.copytree(prefix / "share/doc/clfilter/examples", ".", dirs_exist_ok=True)
    shell(blocks("docs/host-api.md", "sh")[0], env)
    env["LD_LIBRARY_PATH"] = env["PKG_CONFIG_PATH"].parent
    call("./soften", SAMPLE, "soft.png", env=env)
    assert_softened("soft.png")
    assert call("./camera", env=env).stdout.endswith("frame 7: 70\n")
    assert call("./renderer", env=env).stdout.endswith("frame 2: 124\n")


@pytest.mark.long
def test_a_host_builds_with_cmake(env):
    shutil.copy(ROOT / "docs/examples/soften.c", ".")
    head = "cmake_minimum_required(VERSION 3.16)\nproject(soften C)\n"
    Path("CMakeLists.txt").write_text(head + blocks("docs/host-api.md", "cmake")[0])
    shell("cmake -B build . && cmake --build build", env)
    call("build/soften", SAMPLE, "soft.png")
    assert_softened("soft.png")


@pytest.mark.parametrize("program", [*PROGRAMS, "clfilter-oidn"])
def test_a_man_page_has_each_option(prefix, program):
    page = (prefix / f"share/man/man1/{program}.1").read_text().replace("\\-", "-")
    options = re.findall(r"--[a-z-]+", call(prefix / "bin" / program, "--help").stdout)
    assert options and all(option in page for option in options)
    assert f".SH NAME\n{program} - " in page and ".TP\n" in page


@pytest.mark.parametrize(
    "line, offered",
    [
        ("clfilter-run --de", "--describe --device --devices"),
        ("clfilter-run -i a.png -o b.png me", "median"),
        ("clfilter-run --describe ga", "gaussian"),
        ("clfilter-run --explain box ", "border= radius= value="),
        ("clfilter-run gaussian sigma=2 ! median r", "radius="),
        ("clfilter-run gaussian sigma=2 ! bil", "bilateral"),
        ("clfilter-run median border=", "constant mirror nearest reflect wrap"),
        ("clfilter-run median separable=t", "true"),
        ("clfilter-run concat ", "with="),
        ("clfilter-run -i ", ""),
        ("clfilter-run --plugin-path me", ""),
        ("clfilter-check --thorough dem", "demosaic"),
        ("clfilter-weights i", "install"),
    ],
)
def test_completion(prefix, env, line, offered):
    program = line.split()[0]
    script = f"""
        . {prefix}/share/bash-completion/completions/{program}
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}
        _clfilter {program}
        echo "${{COMPREPLY[@]}}"
    """
    done = call("bash", "-c", script, env=env)
    assert (" ".join(sorted(done.stdout.split())), done.stderr) == (offered, "")
