"""Arrays of uint32 and int32 stay exact where a pipeline only moves them."""

import clfilter
import dask.array as da
import numpy as np
import pytest
from harness import noise

pytestmark = [pytest.mark.unsanitized, pytest.mark.filterwarnings("error")]


@pytest.mark.sample(1)
@pytest.mark.parametrize("dtype", ["u4", "i4", ">u4"])
def test_moving_keeps_the_type(dtype):
    image = noise((6, 9, 37), dtype[-2:]).astype(dtype)[:, ::-1]
    expected = image[..., 3:].astype(dtype[-2:])
    np.testing.assert_array_equal(clfilter.crop(image, x=3), expected, strict=True)
    lazy = clfilter.crop(da.from_array(image, (4, 5, 20)), x=3)
    np.testing.assert_array_equal(lazy.compute(), expected, strict=True)


def test_a_result_may_have_the_type():
    result = clfilter.convert(np.float32([[-1, 2.5, 5e9]]), type="u32")
    np.testing.assert_array_equal(result, np.uint32([[0, 2, 2**32 - 1]]), strict=True)


def test_computing_gives_floats_and_warns_only_of_rounding():
    image = np.int32([[-(2**24), 2**30, 5]])
    expected = image.astype("f4") / 2
    np.testing.assert_array_equal(clfilter.convert(image, scale=0.5), expected, strict=True)
    with pytest.warns(UserWarning, match="int32 values were rounded to float32") as told:
        clfilter.apply(image + 1, "convert scale=0.5")
    assert told[0].filename == __file__


def test_large_labels_in_64_bits_are_told_the_way_out():
    with pytest.warns(UserWarning, match="uint32 and int32 keep labels exact"):
        clfilter.crop(np.int64([[0, 2**24 + 1]]), x=1)
