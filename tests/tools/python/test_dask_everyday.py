"""Reductions, warps and labels over Dask's chunks give the answers of NumPy and SciPy."""

import clfilter
import dask.array as da
import numpy as np
import pytest
from harness import noise
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import filters

VOLUME = ndimage.gaussian_filter(noise((21, 26, 30)), 1) * np.linspace(1, 1.2, 30, dtype="f4")
# The second of these has more chunks along z than one task merges.
CHUNKS = pytest.mark.parametrize("chunks", [(8, 13, 11), (2, -1, 17)], ids=str)


@CHUNKS
@pytest.mark.parametrize("axis, op", [("z", "max"), ("y", "mean"), ("x", "std")])
def test_a_projection(axis, op, chunks):
    lazy = clfilter.project(da.from_array(VOLUME, chunks), axis=axis, op=op)
    assert_allclose(lazy.compute(), getattr(np, op)(VOLUME.astype(float), "zyx".index(axis)), 1e-6)


def test_no_task_of_a_projection_takes_more_than_one_chunk():
    source = da.from_array(VOLUME, (2, 13, 30))
    tasks = dict(clfilter.project(source).dask)
    parts = [task for key, task in tasks.items() if key[0].startswith("part-")]
    assert len(parts) == source.npartitions
    assert all(len(keys) == 1 for _, keys in parts)


@CHUNKS
def test_percentiles_are_those_of_the_whole(chunks):
    low, high = np.percentile(VOLUME.astype(float), [2, 99])
    lazy = clfilter.rescale(da.from_array(VOLUME, chunks), low=2, high=99)
    assert_allclose(lazy.compute(), (VOLUME - low) / (high - low), atol=1e-5)


@CHUNKS
def test_labels_of_a_threshold(chunks):
    lazy = clfilter.apply(da.from_array(VOLUME, chunks), "threshold method=otsu ! label")
    expected, _ = ndimage.label(filters.threshold_otsu(VOLUME) < VOLUME)
    assert_array_equal(lazy.compute(), expected.astype("u4"), strict=True)


@pytest.mark.parametrize(
    "pipeline",
    ["rotate degrees=30", "resize scale=0.6,1.7,2 ! transpose ! flip", "pad amount=9 border=wrap"],
)
def test_geometry(pipeline):
    lazy = clfilter.apply(da.from_array(VOLUME, (8, 13, 11)), pipeline)
    assert_array_equal(lazy.compute(), clfilter.apply(VOLUME, pipeline), strict=True)


def test_broadcasting():
    flat, gains = noise((26, 30), seed=1), noise((21, 1, 1), seed=2)
    lazy = clfilter.expr(da.from_array(VOLUME, 9), f="a*b*c", b=da.from_array(flat, 7), c=gains)
    assert_array_equal(lazy.compute(), VOLUME * flat * gains)


def test_a_first_input_that_is_broadcast_leaves_the_chunks_to_the_stack():
    flat = noise((26, 30), seed=1)
    lazy = clfilter.expr(da.from_array(flat, 9), f="a*b", b=da.from_array(VOLUME, 7))
    assert lazy.chunksize == (7, 9, 9)
    assert_array_equal(lazy.compute(), flat * VOLUME)


def test_a_column_is_a_volume_only_where_it_is_broadcast():
    cube, column = noise((5, 5, 5)), np.float32([0, 1, 0, 0, 0]).reshape(5, 1, 1)
    assert_array_equal(clfilter.expr(cube, f="a*b", b=column), cube * column)
    along_y = ndimage.convolve1d(cube, column.ravel(), axis=1, mode="mirror")
    assert_array_equal(clfilter.apply(cube, "convolve kernel=@k", k=column), along_y)


def test_each_frame_is_reduced_by_itself():
    series = noise((3, 10, 12, 14))
    lazy = clfilter.project(da.from_array(series, (2, 3, 6, 14)), axes="tzyx")
    assert_array_equal(lazy.compute(), series.max(axis=1))


@pytest.mark.parametrize("axes", ["zxy", "xzy", "czyx"])
@pytest.mark.parametrize("axis", "xyz")
def test_a_projection_keeps_the_order_of_the_other_axes(axes, axis):
    array = noise((3, 5, 6, 7)[-len(axes) :])
    expected = array.max(axis=axes.index(axis))
    assert_array_equal(clfilter.project(array, axis=axis, axes=axes), expected, strict=True)


def test_statistics_are_a_row_for_each_channel():
    series = noise((2, 5, 6, 3))
    table = clfilter.stats(da.from_array(series, 4), axes="tyxc").compute()
    assert table.shape == (2, 3, 7)
    assert_allclose(table[..., 3], series.mean(axis=(1, 2), dtype=float), 1e-6)
