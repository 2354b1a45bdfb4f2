"""Reading a folder of numbered slices as one volume."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from harness import noise, run


def make_folder(names, shape=(6, 7)):
    Path("scan").mkdir()
    volume = noise((len(names), *shape), np.uint16)
    for name, picture in zip(names, volume, strict=True):
        tifffile.imwrite(f"scan/{name}", picture)
    return volume


@pytest.mark.parametrize("pattern", ["slice {}.tif", "run7_z{:03}_c1.TIFF", "{}.tif"])
@pytest.mark.parametrize("words", [(), ("--host-memory", "500")], ids=["whole", "streamed"])
def test_slices_come_in_the_order_of_their_numbers(pattern, words):
    volume = make_folder([pattern.format(number) for number in range(1, 13)])
    for clutter in ["._slice 1.tif", ".DS_Store", "Thumbs.db", "scan1.log"]:
        Path("scan", clutter).write_text("not a slice")
    assert run("-i", "scan/", "-o", "out.npy", *words).stderr == ""
    np.testing.assert_array_equal(np.load("out.npy"), volume)


def test_a_gap_and_an_unnumbered_picture_are_reported():
    volume = make_folder(["s1.tif", "s2.tif", "s4.tif", "preview.tif"])
    warnings = run("-i", "scan", "-o", "out.npy").stderr
    assert "may be missing" in warnings and "preview.tif" in warnings
    np.testing.assert_array_equal(np.load("out.npy"), volume[:3])


@pytest.mark.parametrize(
    "names, cause",
    [
        ([], "no numbered slices"),
        (["z1_c1.tif", "z1_c2.tif", "z2_c1.tif", "z2_c2.tif"], "not slices of one series"),
        (["a1.tif", "b2.tif"], "not slices of one series"),
        (["s1.tif", "s01.tif"], "not slices of one series"),
    ],
)
def test_an_ambiguous_folder_is_refused(names, cause):
    make_folder(names)
    assert cause in run("--info", "scan", status=1).stderr


def test_an_odd_slice_is_named_before_any_work():
    make_folder(["s1.tif", "s2.tif"])
    tifffile.imwrite("scan/s3.tif", noise((6, 8), np.uint16))
    assert "s3.tif differs from s1.tif" in run("--info", "scan", status=1).stderr
