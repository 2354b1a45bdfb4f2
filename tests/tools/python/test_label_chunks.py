"""`label` gives SciPy's numbers from Python, whatever a Dask array's chunks are."""

import logging

import clfilter
import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

MASK = np.random.default_rng(0).random((30, 45, 100)) < 0.31
LABELS, COUNT = ndimage.label(MASK, output=np.uint32)


def test_an_array_with_its_count(caplog):
    with caplog.at_level(logging.INFO, "clfilter"):
        np.testing.assert_array_equal(clfilter.label(MASK), LABELS, strict=True)
    assert f"found {COUNT} components" in caplog.text


@pytest.mark.parametrize("chunks", [(8, 16, 32), (7, 13, 41), (1, -1, -1), -1], ids=str)
def test_any_chunks(chunks):
    lazy = clfilter.label(da.from_array(MASK, chunks))
    np.testing.assert_array_equal(lazy.compute(), LABELS, strict=True)
