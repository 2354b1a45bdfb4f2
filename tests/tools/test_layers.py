"""The check of the layers finds each kind of fault, in a tiny project that is made here."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from harness import ROOT, call

pytestmark = pytest.mark.unsanitized


def check(sources, status):
    """Compiles `sources`, which maps paths to C code, and returns what the check says of them."""
    Path("tools/dev").mkdir(parents=True)
    shutil.copy(ROOT / "tools/dev/check_layers.py", "tools/dev")
    Path("build/libcore.p").mkdir(parents=True)
    for name in ["os/os.h", "model/model.h", "model/internal.h", "run/run.h"]:
        sources = {f"core/{name}": ""} | sources
    for name, code in sources.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(code + "\n")
    commands = []
    for number, name in enumerate(name for name in sources if name.endswith(".c")):
        commands.append({"file": f"../{name}", "output": f"libcore.p/{number}.o"})
        call("cc", "-c", "-Icore", name, "-o", f"build/libcore.p/{number}.o")
    Path("build/compile_commands.json").write_text(json.dumps(commands))
    return call(sys.executable, "tools/dev/check_layers.py", "build", status=status).stderr


def calls(caller, callee):
    return f"void {callee}(void); void {caller}(void) {{ {callee}(); }}"


def ring(length):
    return {f"core/run/{i}.c": calls(f"f{i}", f"f{(i + 1) % length}") for i in range(length)}


def test_downward_uses_and_a_small_cycle_pass():
    sources = {
        "core/run/a.c": '#include "model/model.h"\n' + calls("a", "b"),
        "core/model/b.c": '#include "internal.h"\n' + calls("b", "c"),
        "core/os/c.c": "#include <unistd.h>\nvoid c(void) {}",
    }
    assert check(sources | ring(3), status=0) == ""


FAULTS = {
    "includes core/run/run.h": {"core/model/a.c": '#include "run/run.h"'},
    "private to its folder": {"core/run/a.c": '#include "model/internal.h"'},
    "through core/os": {"core/run/a.c": "#include <pthread.h>"},
    "only core/device": {"core/run/a.c": calls("a", "clFinish")},
    "uses core/run/b.c": {"core/model/a.c": calls("a", "b"), "core/run/b.c": "void b(void) {}"},
    "files form a cycle": ring(4),
    "folders form a cycle": {"plugins/a/a.c": calls("a", "b"), "plugins/b/b.c": calls("b", "a")},
    "not among the layers": {"core/new/new.h": ""},
    "has no header api.h": {"core/api/a.c": "int a;"},
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_is_named(words):
    assert words in check(FAULTS[words], status=1)
