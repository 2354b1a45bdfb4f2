"""The package as it is installed, and its structs against the headers."""

import ctypes
import doctest
import json
import shutil
import sys
from pathlib import Path

import clfilter
from clfilter import _ffi, _files_ffi
from harness import ROOT, call, noise, run
from installed import files_in

STRUCTS = {
    "ErrorInfo": "error",
    "Box": "box",
    "Arg": "arg",
    "Image": "image",
    "ContextOptions": "context_options",
    "PlanOptions": "plan_options",
    "RunOptions": "run_options",
    "DeviceInfo": "device_info",
    "PlanStats": "plan_stats",
    "Filter": "filter",
    "Param": "param",
    "Port": "port",
    "Example": "example",
    "FileOptions": "file_options",
    "FileInfo": "file_info",
    "Layer": "layer",
}


def test_each_field_lies_where_the_headers_put_it():
    lines = ["#include <clfilter/io.h>", "#include <clfilter/plugin.h>"]
    for name, struct in STRUCTS.items():
        mirror = getattr(_files_ffi, name, None) or getattr(_ffi, name)
        for field, kind in mirror._fields_:
            same = f"offsetof(clf_{struct}, {field}) == {getattr(mirror, field).offset} && "
            same += f"sizeof(((clf_{struct} *)0)->{field}) == {ctypes.sizeof(kind)}"
            lines.append(f'_Static_assert({same}, "{name}.{field}");')
    Path("fields.c").write_text("\n".join(lines))
    call("cc", "-fsyntax-only", f"-I{ROOT}/include", "fields.c")


def test_pip_installs_it_and_a_missing_library_is_explained():
    shutil.copytree(ROOT / "tools/python", "source")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    call(*pip, "--no-deps", "--target", "site", "./source")
    assert Path(f"site/clfilter-{clfilter.__version__}.dist-info").is_dir()
    assert files_in("site/clfilter") == files_in(ROOT / "tools/python/clfilter")
    script = [sys.executable, "-c", "import clfilter; print(clfilter.relu([-1, 2]))"]
    assert call(*script, env={"PYTHONPATH": "site"}).stdout == "[0. 2.]\n"
    env = {"PYTHONPATH": "site", "CLFILTER_LIBRARY": "missing.so"}
    message = call(*script, env=env, status=1).stderr
    assert "ImportError: missing.so" in message and "meson install" in message


def test_an_internal_filter_is_not_listed_but_runs():
    listed = {about["name"] for about in json.loads(run("--list", "--json").stdout)}
    assert "nlm3d" in listed and "nlm_noise" not in listed
    assert set(dir(clfilter)) == {*clfilter.__all__, "__version__", *listed}
    assert run("--describe", "nlm_noise").stdout.startswith("nlm_noise: ")
    blocks = clfilter.nlm_blocks(noise((20, 30)))
    assert clfilter.nlm_noise(blocks).item() > 0


def test_what_release_1_0_holds_after_a_filter_is_not_taken_for_flags():
    about = _ffi.Filter()
    counts = (ctypes.c_int * 2).from_buffer(about, _ffi.Filter.flags.offset)
    counts[:] = 3, 1  # three parameters and one input
    assert about.flags & _ffi.FILTER_INTERNAL and not about.has_flag(_ffi.FILTER_INTERNAL)


def test_the_manuals_examples_give_what_it_shows():
    result = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False)
    assert result.attempted and not result.failed
