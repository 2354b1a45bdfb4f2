"""clfilter-oidn, from the build folder and installed."""

import shutil
import signal
import sys
from pathlib import Path

import pytest
from harness import SUPPORT, call
from oidn import LAUNCHER

pytestmark = pytest.mark.unsanitized

PROTOTYPE = "const char *oidnGetPhysicalDeviceString(int id, const char *name)"


@pytest.fixture
def host():
    """Builds a program that prints its device's name, and finds its own library by an RPATH."""
    Path("own.c").write_text(f'{PROTOTYPE} {{ return "its own"; }}')
    main = 'int main(void) { return puts(oidnGetPhysicalDeviceString(0, "name")) < 0; }'
    Path("host.c").write_text(f"#include <stdio.h>\n{PROTOTYPE};\n{main}")
    name = "libOpenImageDenoise.so.2"
    call("cc", "-shared", "-fPIC", "own.c", f"-Wl,-soname,{name}", "-o", name)
    # The RPATH also leads to an OpenCL loader that is of no use.
    call("cc", "-shared", "-fPIC", "own.c", "-o", "libOpenCL.so.1")
    call("cc", "host.c", name, "-Wl,--disable-new-dtags,-rpath,$ORIGIN", "-o", "host")
    assert call("./host").stdout == "its own\n"
    return "./host"


def assert_swapped(*words):
    done = call(*words)
    assert done.stdout.startswith("clfilter on ") and not done.stderr


def test_it_overrides_an_rpath_in_a_program_and_in_its_children(host):
    assert_swapped(LAUNCHER, host)
    assert_swapped(LAUNCHER, "--", "sh", "-c", f"cd / && '{Path(host).resolve()}'")


@pytest.mark.parametrize("folder", ["plain", "two words"])
def test_an_installation_anywhere(prefix, host, folder):
    shutil.copytree(prefix, folder, symlinks=True)
    Path("link").symlink_to(f"{folder}/bin/clfilter-oidn")
    assert_swapped("./link", host)
    library = Path(call("./link", "--library").stdout.strip())
    assert library.parent.name == "clfilter-oidn" and library.exists()
    assert list(Path(folder).resolve().rglob("libOpenImageDenoise.so.2")) == [library]


def test_a_folder_that_the_loader_cannot_name_is_refused(prefix):
    shutil.copytree(prefix, "a:b", symlinks=True)
    assert "cannot use a folder" in call("a:b/bin/clfilter-oidn", "true", status=1).stderr


def test_the_program_keeps_its_arguments_variables_and_status():
    env = {"LD_PRELOAD": SUPPORT / "disguise.so", "LD_LIBRARY_PATH": "/mine", "folder": "kept"}
    script = 'printf "%s\\n" "$LD_PRELOAD" "$LD_LIBRARY_PATH" "$folder" "$@"; exit 7'
    done = call(LAUNCHER, "sh", "-c", script, "sh", "--help", "a  *", "", env=env, status=7)
    preloads, folders, *rest = done.stdout.splitlines()
    assert preloads.startswith(f"{env['LD_PRELOAD']}:") and folders.endswith(":/mine")
    assert rest == ["kept", "--help", "a  *", ""]
    call(LAUNCHER, "sh", "-c", "kill $$", status=-signal.SIGTERM)
    assert "no program 'absent'" in call(LAUNCHER, "absent", status=127).stderr
    assert "--help" in call(LAUNCHER, status=2).stderr
    assert "unknown option '-x'" in call(LAUNCHER, "-x", status=2).stderr


def test_a_host_that_loads_it_privately_may_unload_it_and_load_it_again():
    script = """if True:
        import _ctypes, ctypes, sys
        for _ in range(2):
            library = ctypes.CDLL(sys.argv[1], ctypes.RTLD_LOCAL)
            name = library.oidnGetPhysicalDeviceString
            name.restype = ctypes.c_void_p
            address = name(0, b"name")
            _ctypes.dlclose(library._handle)
            print(address, ctypes.string_at(address))
    """
    library = call(LAUNCHER, "--library").stdout.strip()
    first, second = call(sys.executable, "-c", script, library).stdout.splitlines()
    assert first == second and "clfilter on " in first


def test_completion_offers_options_and_then_programs(prefix, env):
    script = f"""
        . {prefix}/share/bash-completion/completions/clfilter-oidn
        for word in --l clfilter-tu; do
            COMP_LINE="clfilter-oidn $word" COMP_POINT=99 COMP_CWORD=1
            _clfilter_oidn clfilter-oidn $word
            echo $COMPREPLY
        done
    """
    assert call("bash", "-c", script, env=env).stdout.split() == ["--library", "clfilter-tune"]
