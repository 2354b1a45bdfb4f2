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


@pytest.mark.parametrize("names", [["Cy5", "Cy5.5"], ["Cy5.5", "Cy5"]])
def test_a_dye_with_a_dot_hides_no_other(names):
    planes = noise((2, 6, 7))
    tifffile.imwrite("in.ome.tif", planes, metadata={"axes": "CYX", "Channel": {"Name": names}})
    for name, plane in zip(names, planes, strict=True):
        picked = channels_after("in.ome.tif", f"channels layer={name}")
        np.testing.assert_array_equal(picked[name], plane)


def test_concat_keeps_names_or_tells_of_their_loss(cells):
    parts = "channels pick=4 ! @dye ; @in ! channels pick={} ! concat with=@dye"
    run("-i", "in.ome.tif", "-o", "out.ome.tif", parts.format(0))
    pixels = tifffile.xml2dict(tifffile.tiffcomment("out.ome.tif"))["OME"]["Image"]["Pixels"]
    assert [channel["Name"] for channel in pixels["Channel"]] == ["DAPI", "Cy5"]
    np.testing.assert_array_equal(tifffile.imread("out.ome.tif"), cells[[0, 4]])
    told = run("-i", "in.ome.tif", "-o", "out.ome.tif", parts.format(5)).stderr
    assert "lose their names" in told


def test_swapping_by_concat_gives_no_channel_anothers_wavelength():
    about = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"], "EmissionWavelength": [461, 509]}}
    tifffile.imwrite("in.ome.tif", noise((2, 6, 7)), metadata=about)
    swap = "channels pick=0 ! @dapi ; @in ! channels pick=1 ! concat with=@dapi"
    assert "leaves out" in run("-i", "in.ome.tif", "-o", "out.ome.tif", swap).stderr
    pixels = tifffile.xml2dict(tifffile.tiffcomment("out.ome.tif"))["OME"]["Image"]["Pixels"]
    found = [(channel["Name"], channel.get("EmissionWavelength")) for channel in pixels["Channel"]]
    assert found == [("GFP", 509), ("DAPI", None)]
