"""Loading plugins: where they are searched for, and what happens to broken ones."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import SUPPORT, apply, noise, refusal, run


def install(plugin, folder="plugins"):
    Path(folder).mkdir(exist_ok=True)
    shutil.copy(SUPPORT / f"broken/{plugin}.so", folder)


@pytest.mark.parametrize(
    "plugin, cause",
    [
        ("no_export", "does not export clf_plugin"),
        ("wrong_abi", "ABI 77"),
        ("bad_default", "bad default"),
        ("missing_source", "elsewhere.cl"),
    ],
)
def test_a_broken_plugin_is_named_and_skipped(plugin, cause):
    install(plugin)
    done = run("--plugin-path", "plugins", "--list")
    assert f"{plugin}.so" in done.stderr and cause in done.stderr
    assert "gaussian" in done.stdout and "Adds a and b" not in done.stdout


def test_a_file_that_is_no_module_is_skipped():
    Path("text.so").write_text("not a module")
    assert "text.so" in run("--plugin-path", ".", "--list").stderr


def test_a_plugin_with_longer_structs_works():
    install("none_but_newer")
    image = noise((5, 6))
    result = apply(image, "add b=5", env={"CLFILTER_PLUGIN_PATH": "missing:plugins"})
    np.testing.assert_array_equal(result, image + 1 + 5)


def test_the_working_directory_is_not_searched_unasked():
    install("none_but_newer", ".")
    assert "Adds a and b" not in run("--list", env={"CLFILTER_PLUGIN_PATH": "::"}).stdout
    assert "Adds a and b" in run("--list", "--plugin-path", ".").stdout


def test_only_configure_can_change_a_stage():
    message = refusal(noise((4, 5)), "meddler", "--plugin-path", SUPPORT / "plugins")
    assert "meddler: recording" in message and "outside configure" in message
