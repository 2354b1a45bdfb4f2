"""ImageJ, tifffile and OME descriptions that are wrong, or past a limit."""

import json

import numpy as np
import pytest
import tifffile
from harness import run

MANY = 3 << 20
ENTITIES = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))


def write(description, pages=1, spare_bytes=0):
    image = np.zeros((pages, 1, 1), np.uint8)
    tifffile.imwrite(
        "in.tif", image, description=description, photometric="minisblack", metadata=None
    )
    with open("in.tif", "ab") as file:
        file.write(bytes(spare_bytes))


def ome(sizes, content="", order="XYZCT"):
    return f'<OME><Pixels DimensionOrder="{order}" {sizes}>{content}</Pixels></OME>'


@pytest.mark.parametrize(
    "description",
    [
        f"ImageJ=1\nimages={MANY}\nslices={MANY}\n",
        json.dumps({"shape": [MANY, 1, 1], "truncated": True}),
        ome(f'SizeZ="{MANY}"'),
    ],
)
def test_too_many_pages_are_refused_and_not_left_out(description):
    write(description, spare_bytes=MANY)
    assert "limit of 2^20 pages" in run("--info", "in.tif", status=1).stderr


@pytest.mark.parametrize(
    "description, pages, cause",
    [
        (ome("", order="&quot;&lt;ZCT"), 1, "no valid DimensionOrder"),
        (ome('SizeZ="2"', '<TiffData IFD="1" FirstZ="2"/>'), 2, "plane that the image lacks"),
        (ome('SizeZ="2"', '<TiffData IFD="2"/>'), 2, "page that the file lacks"),
        (ome('SizeZ="500"', "<TiffData/>" * 9000), 500, "over and over"),
        (ome("", "<a>" * 300 + "</a>" * 300), 1, "nests past the limit"),
        (f'<!DOCTYPE OME [<!ENTITY e0 "<a/>">{ENTITIES}]>' + ome("", "&e9;"), 1, "DOCTYPE"),
    ],
    ids=["order", "plane", "page", "repeats", "nesting", "entities"],
)
def test_wrong_ome_is_refused_until_the_user_names_the_axes(description, pages, cause):
    write(description, pages)
    assert cause in run("--info", "in.tif", status=1).stderr
    done = run("--info", "in.tif", "--json", "--axes", "zyx" if pages > 1 else "yx")
    assert json.loads(done.stdout)["depth"] == pages


def test_a_spacing_or_interval_that_overflows_is_unknown():
    write("ImageJ=1\nframes=2\nunit=nm\nzunit=m\nspacing=1e308\ntunit=min\nfinterval=1e308\n", 2)
    run("-i", "in.tif", "-o", "out.tif")
    with tifffile.TiffFile("out.tif") as file:
        assert file.imagej_metadata["frames"] == 2
        assert not {"spacing", "finterval"} & set(file.imagej_metadata)
