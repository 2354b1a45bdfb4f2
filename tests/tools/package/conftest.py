"""Fixtures that install the build into a temporary folder."""

import json

import pytest
from harness import BUILD, call
from installed import environment


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Installs the build under another prefix than it was configured for, and returns it."""
    folder = tmp_path_factory.mktemp("root")
    call("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder)
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    planned = next(option["value"] for option in options if option["name"] == "prefix")
    moved = folder / planned.lstrip("/")
    for path in moved.rglob("*.pc"):
        path.write_text(path.read_text().replace(f"prefix={planned}", f"prefix={moved}"))
    return moved


@pytest.fixture
def env(prefix):
    return environment(prefix)
