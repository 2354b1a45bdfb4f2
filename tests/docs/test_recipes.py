"""The manual's recipes stream, and give the answers of SciPy, Pillow and scikit-image."""

import os
import re
import sys

import numpy as np
import pytest
import tifffile
from harness import BUILD, ROOT, apply, call, read_png
from installed import blocks
from PIL import Image
from scipy import ndimage
from skimage import filters, morphology

pytestmark = [pytest.mark.unsanitized, pytest.mark.long]

STACKS = ROOT / "docs/examples/stacks.py"


def follow(recipe):
    """Runs a recipe, which must need many tiles and keep to its budgets. Returns its notes."""
    env = {"PATH": f"{BUILD}/tools:{os.environ['PATH']}"}
    plan = call("sh", "-ec", recipe.rstrip() + " --explain", env=env).stdout
    assert max(map(int, re.findall(r"pass \d+: (\d+) tile", plan))) >= 8
    told = call("sh", "-ec", recipe, env=env).stderr
    assert "warning" not in told
    return told


def check_cells(told):
    raw = tifffile.imread("cells.tif")
    median = ndimage.median_filter(raw, (1, 3, 3), mode="mirror")
    mended = np.where(raw > median + 300.0, median, raw)
    flat = ndimage.white_tophat(mended, footprint=morphology.disk(12)[None], mode="mirror")
    rows = Image.fromarray(flat.reshape(len(flat), -1).astype("f4"))
    rows = rows.resize((rows.width, 3 * rows.height), Image.Resampling.BILINEAR)
    cubes = np.rint(rows).astype("u2").reshape(-1, *raw.shape[1:])
    labels, count = ndimage.label(cubes > filters.threshold_otsu(cubes))

    assert f"found {count} components" in told
    np.testing.assert_array_equal(tifffile.imread("labels.tif"), labels.astype("u4"), strict=True)
    np.testing.assert_array_equal(tifffile.imread("overview.tif"), labels.max(axis=0))


def check_projections():
    raw, flat, dark = (tifffile.imread(f"{name}.tif") for name in ["projections", "flat", "dark"])
    transmission = (raw - dark) / (flat - dark)
    median = ndimage.median_filter(transmission, (1, 3, 3), mode="mirror")
    mended = np.where(abs(transmission - median) > np.float32(0.3), median, transmission)
    # tests/plugins/test_nlm.py compares this stage with its formula. Here it runs in one piece.
    smooth = apply(mended, "nlm3d")
    binned = smooth.reshape(len(raw), 128, 2, 128, 2).mean(axis=(2, 4))

    clean = tifffile.imread("clean.tif")
    np.testing.assert_allclose(clean, binned, rtol=1e-6)
    air = np.s_[:, :, :4]
    assert clean[air].mean() == pytest.approx(1, abs=0.002)
    assert clean[air].std() < mended[air].std() / 5


def test_the_recipes_and_their_pictures():
    call(sys.executable, STACKS)
    cells, projections = blocks("docs/recipes.md", "sh")
    check_cells(follow(cells))
    follow(projections)
    check_projections()
    call(sys.executable, STACKS, "draw")
    for name in "cells.png", "ct.png":
        shown = read_png(ROOT / "docs/samples" / name)
        np.testing.assert_allclose(read_png(name).astype(int), shown, atol=1)
