"""The package as it is installed, and its structs against the headers."""

import ctypes
import doctest
import shutil
import sys
from pathlib import Path

import clfilter
from clfilter import _library
from harness import ROOT, call

STRUCTS = {
    "Failure": "error",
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
}


def test_each_field_lies_where_the_headers_put_it():
    lines = ["#include <clfilter/clfilter.h>", "#include <clfilter/plugin.h>"]
    for name, struct in STRUCTS.items():
        mirror = getattr(_library, name)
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
    script = [sys.executable, "-c", "import clfilter; print(clfilter.relu([-1, 2]))"]
    assert call(*script, env={"PYTHONPATH": "site"}).stdout == "[0. 2.]\n"
    env = {"PYTHONPATH": "site", "CLFILTER_LIBRARY": "missing.so"}
    message = call(*script, env=env, status=1).stderr
    assert "ImportError: missing.so" in message and "meson install" in message


def test_the_manuals_examples_give_what_it_shows():
    result = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False)
    assert result.attempted and not result.failed
