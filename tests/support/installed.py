"""Helpers for the tests that use an installed clfilter as the manual tells a user to."""

import re
import shutil
from pathlib import Path

from harness import ROOT, SAMPLE, assert_rounded, call, read_png
from scipy import ndimage


def environment(prefix):
    """Returns an environment that finds only the installation at `prefix` and the system."""
    prefix = Path(prefix).resolve()
    (library,) = prefix.glob("lib*/**/libclfilter.so")
    return {
        "PATH": f"{prefix}/bin:/usr/bin:/bin",
        "PKG_CONFIG_PATH": library.parent / "pkgconfig",
        "CMAKE_PREFIX_PATH": prefix,
    }


def files_in(folder):
    """Returns the paths of the files below a folder, from there, apart from Python's caches."""
    found = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {path for path in found if "__pycache__" not in path.parts}


def clone(folder):
    call("git", "clone", ROOT.as_uri(), folder)


def shell(script, env, **options):
    return call("sh", "-ec", script, env=env, **options)


def assert_softened(path):
    """Asserts that a PNG holds the sample picture after `gaussian sigma=2`."""
    exact = ndimage.gaussian_filter(read_png(SAMPLE).astype(float), (2, 2, 0), mode="mirror")
    assert_rounded(read_png(path), exact)


def assert_softens(env):
    """Asserts that the clfilter-run on the PATH of `env` blurs the sample picture correctly."""
    shutil.copy(SAMPLE, "photo.png")
    shell("clfilter-run -i photo.png -o soft.png gaussian sigma=2", env)
    assert_softened("soft.png")


def blocks(page, language):
    """Returns the fenced code blocks of one language in a page of the manual."""
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
