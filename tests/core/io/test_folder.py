"""Reading a folder of numbered slices as one volume."""

import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from harness import data_files, noise, run
from PIL import Image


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
        ([f"a{i}.tif" for i in range(9)] + ["b1.tif", "b2.tif"], "not slices of one series"),
        (["a1.tif", "a2.tif", "b7.tif", "c7.tif"], "not slices of one series"),
    ],
)
def test_an_ambiguous_folder_is_refused(names, cause):
    make_folder(names)
    assert cause in run("--info", "scan", status=1).stderr


def test_an_odd_slice_is_named_before_any_work():
    make_folder(["s1.tif", "s2.tif"])
    tifffile.imwrite("scan/s3.tif", noise((6, 8), np.uint16))
    assert "s3.tif differs from s1.tif" in run("--info", "scan", status=1).stderr


@pytest.mark.parametrize(
    "count, strays",
    [
        (4, ["bone_4um_rec_spr.tif"]),
        (4, ["bone_4um_arc.tif", "bone_4um_rec.png", "bone_4um_rec_prev_0002.jpg"]),
        (4, ["bone_4um_rec0002.png"]),
        (3, ["bone_4um_rec_spr.tif", "bone_4um_rec_spr.png", "bone_4um_rec_spr.jpg"]),
        (20, ["bone_4um_rec_pp1.tif", "bone_4um_rec_pp2.tif"]),
    ],
)
def test_previews_are_left_out_with_one_warning(count, strays):
    volume = make_folder([f"bone_4um_rec{i:04}.tif" for i in range(count)])
    for name in strays:
        Image.fromarray(noise((3, 3, 3), np.uint8)).save(f"scan/{name}")
    (warning,) = run("-i", "scan", "-o", "out.npy").stderr.splitlines()
    assert all(name in warning for name in strays)
    np.testing.assert_array_equal(np.load("out.npy"), volume)


@pytest.mark.parametrize(
    "axes, shape, frames, depth, channels",
    [
        ("zyx", (12,), 1, 12, 1),
        ("tyx", (12,), 12, 1, 1),
        ("cyx", (12,), 1, 1, 12),
        ("tcyx,c=2", (6, 2), 6, 1, 2),
        ("czyx,z=4", (3, 4), 1, 4, 3),
        ("tzcyx,t=2,c=2", (2, 3, 2), 2, 3, 2),
    ],
)
@pytest.mark.parametrize("has_one_number", [True, False])
def test_axes_say_what_the_files_are(axes, shape, frames, depth, channels, has_one_number):
    places = [(i,) for i in range(12)] if has_one_number else np.ndindex(shape)
    pages = make_folder(["s" + "_".join(map(str, place)) + ".tif" for place in places])
    about = json.loads(run("--info", "scan", "--axes", axes, "--json").stdout)
    assert (about["frames"], about["depth"], about["channels"]) == (frames, depth, channels)
    told = run("-i", "scan", "--axes", axes, "-o", "out.npy", "--host-memory", "200").stderr
    # This budget makes the folder stream, but may be less than its thinnest slabs.
    assert all("bytes of host memory" in line for line in told.splitlines())
    np.testing.assert_array_equal(np.load("out.npy"), pages.reshape(*shape, 6, 7))


@pytest.mark.parametrize(
    "axes, status, cause",
    [("tcyx", 2, "c=2"), ("tcyx,c=4", 2, "6 pages"), ("tcyx,c=3", 1, "not slices of one series")],
)
def test_axes_that_do_not_fit_are_refused(axes, status, cause):
    make_folder([f"t{t}_c{c}.tif" for t in range(3) for c in range(2)])
    assert cause in run("--info", "scan", "--axes", axes, status=status).stderr


@pytest.mark.parametrize("axes", ["cyx", "zcyx"])
def test_axes_may_describe_each_array(axes):
    Path("scan").mkdir()
    volume = noise((3, 2, 6, 7))
    for i, picture in enumerate(volume):
        np.save(f"scan/{i}.npy", picture)
    run("-i", "scan", "--axes", axes, "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), np.moveaxis(volume, 1, -1))


def test_a_folder_of_volumes_is_a_series_only_if_the_axes_say_so():
    series = make_folder(["v0.tif", "v1.tif"], (5, 6, 7))
    assert "--axes tzyx" in run("--info", "scan", status=1).stderr
    run("-i", "scan", "--axes", "tzyx", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), series)


def test_slices_with_no_thickness_get_none():
    Path("scan").mkdir()
    for i in range(3):
        tifffile.imwrite(f"scan/{i}.tif", noise((6, 7)), resolution=(2500, 2500), resolutionunit=3)
    assert json.loads(run("--info", "scan", "--json").stdout)["spacing"] == [4e-4, 4e-4, 0]
    run("-i", "scan", "-o", "out.nii", "-o", "in=out.tif")
    for name in ["out.nii", "out.tif"]:
        assert json.loads(run("--info", name, "--json").stdout)["spacing"][2] == 0
    assert "4x4x9 um" in run("--info", "scan", "--spacing", "4,4,9um").stdout


def test_the_places_of_slices_give_the_z_axis():
    Path("scan").mkdir()
    for i in range(3):
        affine = nibabel.affines.from_matvec(np.diag([2, 2, 1]), [5, 6, 7 - 3 * i])
        nibabel.save(nibabel.Nifti1Image(noise((6, 7, 1)), affine), f"scan/{i}.nii")
    run("-i", "scan", "-o", "out.nii")
    exact = nibabel.affines.from_matvec(np.diag([2, 2, -3]), [5, 6, 7])
    np.testing.assert_allclose(nibabel.load("out.nii").affine, exact)


@pytest.mark.parametrize("path", data_files("cases/ome-planes-elsewhere"))
def test_the_files_of_a_real_ome_set(path):
    run("-i", path, "-o", "out.raw")
    planes = np.fromfile("out.raw", np.uint16).reshape(3, -1)
    assert [set(plane) for plane in planes] == [{100}, {200}, {300}]


def make_ome_set(axis):
    """Writes three files of one page, each with the description of them all."""
    Path("scan").mkdir()
    planes = noise((3, 6, 7), np.uint16)
    sizes = " ".join(f'Size{letter}="{3 if letter == axis else 1}"' for letter in "ZCT")
    places = "".join(
        f'<TiffData First{axis}="{i}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="s{i}.ome.tif">urn:uuid:{i}</UUID></TiffData>'
        for i in range(3)
    )
    for i, plane in enumerate(planes):
        description = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{i}"><Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint16" '
            f'DimensionOrder="XYZCT" SizeX="7" SizeY="6" {sizes}>{places}</Pixels></Image></OME>'
        )
        tifffile.imwrite(f"scan/s{i}.ome.tif", plane, description=description, metadata=None)
    return planes


@pytest.mark.parametrize("axis, field", [("Z", "depth"), ("T", "frames"), ("C", "channels")])
def test_an_ome_set_is_read_as_it_says_unless_the_axes_are_given(axis, field):
    planes = make_ome_set(axis)
    assert json.loads(run("--info", "scan", "--json").stdout)[field] == 3
    run("-i", "scan", "-o", "out.ome.tif", "--host-memory", "200")
    np.testing.assert_array_equal(tifffile.imread("out.ome.tif"), planes)
    assert json.loads(run("--info", "scan", "--axes", "tyx", "--json").stdout)["frames"] == 3
    Path("scan/s2.ome.tif").unlink()
    assert "not one whole OME set" in run("-i", "scan", "-o", "out.npy").stderr
    np.testing.assert_array_equal(np.load("out.npy"), planes[:2])
