"""What the geometry filters do to an image's place in the world, and to other metadata."""

import nibabel
import numpy as np
import pytest
import tifffile
from harness import apply, noise, read_exr, run, write_exr
from PIL import Image

PIXEL_SCALE, TIE_POINTS, MATRIX = 33550, 33922, 34264


def ramps(shape):
    """Returns an image whose channels hold each sample's x, y and z, counted from 1."""
    return np.stack(np.indices(shape, "f4")[::-1], -1) + 1


@pytest.mark.parametrize(
    "pipeline",
    [
        "flip axis=xz ! transpose axes=yzx",
        "crop x=3 ! pad before=2,0,5 ! flip axis=y",
        "resize spacing=1.1",
        "crop y=1 ! bin factor=2,3,2",
        "resize spacing=1 ! rotate degrees=25 axis=y expand=true",
        "resize spacing=1 ! rotate degrees=25 axis=y method=spline",
        "rotate degrees=90 axis=x expand=true",
        "warp matrix=0.5,0,0,2/0,-1,0,20/0,0,2,-7",
    ],
)
def test_each_voxel_of_a_nifti_keeps_its_place(pipeline):
    turn = nibabel.eulerangles.euler2mat(0.3, 0.1, -0.2)
    before = nibabel.affines.from_matvec(turn * [1, -1.5, 3], [10, -20, 30])
    # Resampling reproduces a ramp, so each voxel's value tells where it came from.
    volume = nibabel.Nifti1Image(ramps((20, 24, 30)).transpose(2, 1, 0, 3)[:, :, :, None], before)
    volume.set_qform(before, 1)
    nibabel.save(volume, "in.nii")
    run("-i", "in.nii", "-o", "out.nii", pipeline)
    result = nibabel.load("out.nii")
    index = tuple(extent // 2 for extent in result.shape[:3])
    place = nibabel.affines.apply_affine(before, result.get_fdata()[index][0] - 1)
    for after in (result.get_sform(), result.get_qform()):
        np.testing.assert_allclose(nibabel.affines.apply_affine(after, index), place, atol=0.05)


def oblique_nifti():
    turn = nibabel.eulerangles.euler2mat(0.3, 0.1, -0.2)
    place = nibabel.affines.from_matvec(turn * [1, -1.5, 3], [10, -20, 30])
    volume = nibabel.Nifti1Image(noise((6, 5, 4)), place)
    volume.set_qform(place, 1)
    return volume, place


@pytest.mark.parametrize("sform_code", [0, 2])
def test_a_skewed_nifti_has_only_an_sform(sform_code):
    volume, before = oblique_nifti()
    volume.set_sform(before, sform_code)
    nibabel.save(volume, "in.nii")
    assert "qform" in run("-i", "in.nii", "-o", "out.nii", "warp matrix=1,0.5,0/0,1,0").stderr
    result, shear = nibabel.load("out.nii"), np.eye(4)
    shear[0, 1] = 0.5
    assert (result.header["qform_code"], result.header["sform_code"]) == (0, sform_code or 1)
    np.testing.assert_allclose(result.affine, before @ shear, atol=1e-4)


def test_an_oblique_slice_keeps_its_place_though_its_matrix_has_no_z_column():
    volume, before = oblique_nifti()
    nibabel.save(volume, "in.nii")
    warp = "warp matrix=1,0,0,0/0,0.5,0,1/0,0.25,0,2"
    assert not run("-i", "in.nii", "-o", "out.nii", f"{warp} size=6,5,1").stderr
    result = nibabel.load("out.nii")
    for after in (result.get_sform(), result.get_qform()):
        np.testing.assert_allclose(after @ [3, 4, 0, 1], before @ [3, 3, 3, 1], atol=1e-4)
    assert "singular" in run("-i", "in.nii", "-o", "out.nii", warp).stderr


@pytest.mark.parametrize(
    "pipeline, directions, keeps_timing",
    [
        ("flip", (0, 1, 2), True),
        ("flip axis=z", (0, 1, 2), False),
        ("transpose axes=yzx", (2, 0, 1), True),
        ("pad before=0,0,1 ! crop depth=4", (0, 1, 2), False),
        ("rotate degrees=30", (None, None, 2), True),
    ],
)
def test_what_a_nifti_says_of_the_scanner_follows(pipeline, directions, keeps_timing):
    volume = nibabel.Nifti1Image(noise((6, 5, 4)), np.eye(4))
    volume.header.set_dim_info(0, 1, 2)
    volume.header["slice_code"] = 1
    nibabel.save(volume, "in.nii")
    warning = run("-i", "in.nii", "-o", "out.nii", pipeline).stderr
    header = nibabel.load("out.nii").header
    assert (header.get_dim_info(), header["slice_code"]) == (directions, keeps_timing)
    assert ("slice timing" not in warning) == keeps_timing
    assert ("directions" in warning) == (None in directions)


@pytest.mark.parametrize(
    "pipeline, position",
    [
        ("crop x=10 ! transpose", [105, 200]),
        ("flip ! crop x=10", [100, 200]),
        ("flip axis=y ! crop height=12", [100, 204]),
        ("rotate degrees=30", [None, None]),
    ],
)
def test_the_stage_position_of_an_ome_plane_follows(pipeline, position):
    plane = {
        "PositionX": [100],
        "PositionY": [200],
        "PositionXUnit": ["µm"],
        "PositionYUnit": ["µm"],
    }
    about = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "Plane": plane}
    tifffile.imwrite("in.ome.tif", noise((20, 30)), metadata=about)
    warning = run("-i", "in.ome.tif", "-o", "out.ome.tif", pipeline).stderr
    with tifffile.TiffFile("out.ome.tif") as file:
        plane = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]["Plane"]
    assert [plane.get("PositionX"), plane.get("PositionY")] == position
    assert ("positions" in warning) == (None in position)


def test_imagej_and_ome_stacks_get_the_new_spacing():
    about = {"axes": "ZYX", "spacing": 2, "unit": "um", "xorigin": 8, "Labels": list("abcdef")}
    stack = noise((6, 20, 30), "u2")
    tifffile.imwrite("in.tif", stack, imagej=True, resolution=(2, 4), metadata=about)
    done = run("-i", "in.tif", "-o", "out.tif", "resize spacing=1")
    with tifffile.TiffFile("out.tif") as file:
        assert file.asarray().shape == (12, 5, 15)
        assert file.pages[0].resolution == (1, 1)
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["xorigin"]) == (1, 4)
        assert "Labels" not in file.imagej_metadata
        assert "labels" in done.stderr
    run("-i", "in.tif", "-o", "out.ome.tif", "transpose axes=zxy")
    with tifffile.TiffFile("out.ome.tif") as file:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    assert [pixels[f"PhysicalSize{axis}"] for axis in "XYZ"] == [2, 0.5, 0.25]


@pytest.mark.parametrize("has_scale", [True, False])
@pytest.mark.parametrize(
    "pipeline", ["bin factor=2", "crop x=3 ! flip ! crop y=2", "transpose", "rotate degrees=30"]
)
def test_a_geotiff_stays_where_it_is_on_the_earth(pipeline, has_scale):
    corners = [(0, 0), (40, 0), (0, 30)]
    ties = [(x, y, 0, 1000 + 10 * x, 9000 - 20 * y, 0) for x, y in corners[: 1 if has_scale else 3]]
    tags = [(TIE_POINTS, "d", 6 * len(ties), sum(ties, ()))]
    tags += [(PIXEL_SCALE, "d", 3, (10, 20, 0))] * has_scale
    tifffile.imwrite("in.tif", ramps((1, 30, 40))[0], photometric="rgb", extratags=tags)
    run("-i", "in.tif", "-o", "out.tif", pipeline)
    with tifffile.TiffFile("out.tif") as file:
        image, found = file.asarray(), {tag.code: tag.value for tag in file.pages[0].tags}
    centre = np.array([12.5, 10.5, 1])
    if MATRIX in found:
        place = np.reshape(found[MATRIX], (4, 4))[:2, [0, 1, 3]] @ centre
    elif has_scale:
        place = found[TIE_POINTS][3:5] + centre[:2] * found[PIXEL_SCALE][:2] * [1, -1]
    else:
        points = np.reshape(found[TIE_POINTS], (3, 6))
        place = centre @ np.linalg.solve(points[:, :3] + [0, 0, 1], points[:, 3:5])
    x, y = image[10, 12, :2] - 0.5
    np.testing.assert_allclose(place, [1000 + 10 * x, 9000 - 20 * y], atol=1e-3)


@pytest.mark.parametrize(
    "pipeline, data, display",
    [
        ("resize scale=2", [(8, 4), (47, 23)], [(0, 0), (63, 31)]),
        ("pad amount=5", [(-1, -3), (28, 16)], [(0, 0), (31, 15)]),
        ("transpose", [(2, 4), (11, 23)], [(0, 0), (15, 31)]),
        ("flip", [(4, 2), (23, 11)], [(-4, 0), (27, 15)]),
    ],
)
def test_the_windows_of_an_exr_follow(pipeline, data, display):
    windows = {"dataWindow": [(4, 2), (23, 11)], "displayWindow": [(0, 0), (31, 15)]}
    windows = {name: tuple(np.int32(corners)) for name, corners in windows.items()}
    write_exr("in.exr", {"only": {"Y": noise((10, 20))}}, **windows)
    run("-i", "in.exr", "-o", "out.exr", pipeline)
    header = read_exr("out.exr")[0][0]
    np.testing.assert_array_equal([header["dataWindow"], header["displayWindow"]], [data, display])


def test_the_object_numbers_of_an_exr_move_with_its_floats():
    # All of these numbers round to the same float.
    ids = np.arange(24, dtype="u4").reshape(4, 6) + np.uint32(3_000_000_001)
    window = tuple(np.int32([(4, 2), (9, 5)]))
    write_exr("in.exr", {"only": {"Y": noise((4, 6)), "id": ids}}, dataWindow=window)
    for pipeline, expected in [
        ("flip", ids[:, ::-1]),
        ("crop x=1 ! transpose", ids[:, 1:].T),
        ("resize scale=0.5 method=nearest", ids[1::2, 1::2]),
    ]:
        run("-i", "in.exr", "-o", "out.exr", pipeline)
        np.testing.assert_array_equal(read_exr("out.exr")[0][1]["id"], expected)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_a_picture_keeps_its_size_on_paper(suffix):
    Image.fromarray(noise((20, 30, 3), "u1")).save(f"in.{suffix}", dpi=(300, 100))
    run("-i", f"in.{suffix}", "-o", f"out.{suffix}", "resize scale=0.5 ! transpose")
    with Image.open(f"out.{suffix}") as result:
        assert [float(dpi) for dpi in result.info["dpi"]] == pytest.approx([50, 150], abs=0.05)


@pytest.mark.parametrize(
    "pipeline", ["flip", "flip axis=y ! transpose", "pad before=1,2 border=mirror"]
)
def test_the_bayer_pattern_follows(pipeline):
    mosaic = np.zeros((10, 12), "f4")
    mosaic[::2, ::2] = 1
    result = apply(mosaic, f"{pipeline} ! demosaic")
    np.testing.assert_allclose(result, np.broadcast_to([1, 0, 0], result.shape), atol=1e-6)


def test_mixing_straight_alpha_gets_a_warning():
    Image.fromarray(noise((8, 8, 4), "u1")).save("in.png")
    for pipeline, warns in [("resize scale=2", True), ("resize scale=2 method=nearest", False)]:
        assert ("premultiply" in run("-i", "in.png", "-o", "out.png", pipeline).stderr) == warns
