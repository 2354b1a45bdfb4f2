"""The plugins that docs/plugins.md explains do what it says, in tiles too."""

import numpy as np
import pytest
from harness import BUILD, ROOT, apply, assert_rounded, call, noise
from installed import blocks
from scipy import ndimage

SOURCES = ROOT / "docs/examples/plugins"
FOUND = ("--plugin-path", BUILD / "docs/examples/plugins")
IMAGE = noise((30, 41), "u1")


def tiled(image, pipeline, **sides):
    return apply(image, pipeline, *FOUND, "--tile", 16, **sides)


def test_a_stencil_with_c():
    weights = np.clip(2.5 - np.hypot(*np.ogrid[-2:3, -2:3]), 0, 1)
    exact = ndimage.correlate(IMAGE * 1.0, weights / weights.sum(), mode="mirror")
    assert_rounded(tiled(IMAGE, "disc radius=1.5"), exact)


def test_any_reach():
    rows = [np.pad(row, (2 * y, 2 * (len(IMAGE) - 1 - y))) for y, row in enumerate(IMAGE)]
    np.testing.assert_array_equal(tiled(IMAGE, "slant step=2"), rows)


def test_a_reduction():
    counts = (IMAGE > 100).sum(axis=0, keepdims=True, dtype="u4")
    np.testing.assert_array_equal(tiled(IMAGE, "count_above level=100"), counts, strict=True)


def test_broadcasting():
    stack, flat = noise((5, 30, 41), "u2"), noise((30, 41)) + 1
    assert_rounded(tiled(stack, "flatten flat=@field", field=flat), stack / flat.astype(float))


def test_a_loop():
    mask = (IMAGE > 2).astype("u1")
    distances = ndimage.distance_transform_cdt(mask, "taxicab").astype("u4")
    assert distances.max() > 8
    np.testing.assert_array_equal(tiled(mask, "taxicab"), distances, strict=True)


def test_passes_along_axes():
    largest = ndimage.maximum_filter(IMAGE, 7, mode="wrap")
    np.testing.assert_array_equal(tiled(IMAGE, "brightest radius=3 border=wrap"), largest)


@pytest.mark.long
@pytest.mark.parametrize(
    "name", ["disc", "slant", "count_above", "flatten", "taxicab", "brightest"]
)
def test_each_passes_the_check(name):
    assert "1 passed" in call(BUILD / "tools/clfilter-check", "--small", *FOUND, name).stdout


def test_the_manual_quotes_the_examples():
    page = (ROOT / "docs/plugins.md").read_text()
    sources = "".join(path.read_text() for path in SOURCES.iterdir())
    section = page[page.index("## An example of each kind") :]
    quoted = [block for block in blocks("docs/plugins.md", "c") if block in section]
    quoted += blocks("docs/plugins.md", "text")
    assert len(quoted) == 7
    for block in quoted:
        assert block in sources
