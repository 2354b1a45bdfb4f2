"""`channels` and the names of channels."""

import numpy as np
import pytest
import tifffile
from harness import noise, read_exr, run, write_exr

NAMES = ["DAPI", "Alexa 488.1", "Alexa 488.2", "dapi", "Cy5", "Cy5"]


@pytest.fixture
def cells():
    planes = noise((len(NAMES), 6, 7))
    tifffile.imwrite("in.ome.tif", planes, metadata={"axes": "CYX", "Channel": {"Name": NAMES}})
    return planes


def channels_after(source, pipeline):
    run("-i", source, "-o", "out.exr", pipeline)
    return read_exr("out.exr")[0][1]


@pytest.mark.parametrize(
    "words, picks",
    [
        ("pick=4,0", [4, 0]),
        ("pick=4,2,0 ! channels layer=d_a_p_i", [0]),
        ("layer=dapi", [3]),
        ("layer='Alexa 488.2'", [2]),
    ],
)
def test_picked_channels_keep_their_names(cells, words, picks):
    channels = channels_after("in.ome.tif", f"channels {words}")
    assert len(channels) == len(picks)
    for pick in picks:
        np.testing.assert_array_equal(channels[NAMES[pick]], cells[pick])


@pytest.mark.parametrize("name, cause", [("Cy5", "both called"), ("GFP", "'DAPI'")])
def test_a_name_must_mean_one_channel(cells, name, cause):
    words = ["-i", "in.ome.tif", "-o", "out.npy", f"channels layer={name}"]
    assert cause in run(*words, status=1).stderr


def test_swapped_colours_stay_swapped_in_an_exr():
    given = {name: noise((6, 7), seed=i) for i, name in enumerate("RGB")}
    write_exr("in.exr", {"": given})
    np.testing.assert_array_equal(channels_after("in.exr", "channels pick=2,1,0")["R"], given["B"])
