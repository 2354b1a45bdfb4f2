"""Settings for all tests: the environment that programs run in, and a working folder for each."""

import os

import pytest

pytest.register_assert_rewrite("harness", "installed")

from harness import ROOT  # noqa: E402

pytest_plugins = ["sampling"]

os.environ.pop("CLFILTER_PLUGIN_PATH", None)
# All build folders share one kernel cache, because compiling under a sanitizer is very slow.
os.environ["CLFILTER_CACHE"] = str(ROOT / "build/tests/kernels")
os.environ["CLFILTER_TUNING"] = ""
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# The self-check would otherwise run on some machines and not on others, and add to counted calls.
os.environ.setdefault("CLFILTER_SELF_CHECK", "off")
# PoCL would otherwise compile each kernel again for the work-group size of its launch.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
# With intercept_tls_get_addr, the leak check crashes on the thread-local memory of OpenCL drivers.
# The exit code of 99 tells a sanitizer's report apart from a failure that a test expects.
os.environ["ASAN_OPTIONS"] = (
    "verify_asan_link_order=0:use_sigaltstack=0:intercept_tls_get_addr=0:exitcode=99"
)
os.environ["UBSAN_OPTIONS"] = "halt_on_error=1:print_stacktrace=1:exitcode=99"
os.environ["TSAN_OPTIONS"] = "halt_on_error=1:exitcode=99"
os.environ["LSAN_OPTIONS"] = f"suppressions={ROOT}/tests/support/leaks.txt:print_suppressions=0"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Runs each test in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)
