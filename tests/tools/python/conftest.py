import json
import os

import pytest
from harness import BUILD, ROOT

os.environ["CLFILTER_LIBRARY"] = str(BUILD / "core/libclfilter.so.1")
os.environ["PYTHONPATH"] = str(ROOT / "tools/python")

# Python cannot load a sanitized library.
OPTIONS = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
if next(option["value"] for option in OPTIONS if option["name"] == "b_sanitize") not in [
    "none",
    [],
]:
    collect_ignore_glob = ["test_*"]


@pytest.fixture
def with_test_plugins():
    import clfilter

    clfilter.configure(plugin_path=BUILD / "tests/support/plugins")
    yield
    clfilter.configure()
