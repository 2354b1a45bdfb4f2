import os

import pytest

pytest.register_assert_rewrite("harness", "installed")

from harness import ROOT  # noqa: E402

os.environ.pop("CLFILTER_PLUGIN_PATH", None)
# Every build shares one cache, since compiling under a sanitizer is very slow.
os.environ["CLFILTER_CACHE"] = str(ROOT / "build/tests/kernels")
os.environ["CLFILTER_TUNING"] = ""
# PoCL would otherwise compile each kernel twice.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
# The leak check misjudges the thread-local memory of loaded drivers, and crashes on it.
os.environ["ASAN_OPTIONS"] = (
    "verify_asan_link_order=0:use_sigaltstack=0:intercept_tls_get_addr=0:exitcode=99"
)
os.environ["UBSAN_OPTIONS"] = "halt_on_error=1:print_stacktrace=1:exitcode=99"
os.environ["TSAN_OPTIONS"] = "halt_on_error=1:exitcode=99"
os.environ["LSAN_OPTIONS"] = f"suppressions={ROOT}/tests/support/leaks.txt:print_suppressions=0"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
