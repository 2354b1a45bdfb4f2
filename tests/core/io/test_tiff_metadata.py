"""What a TIFF's samples mean, and what travels with them, compared with tifffile and Pillow."""

import numpy as np
import pytest
import tifffile
from harness import noise, run
from PIL import Image
from PIL.TiffImagePlugin import IFDRational
from tiffs import assert_same, in_tzyxc, info, read

STACK = noise((5, 3, 6, 7), np.uint16)
LUTS = list(noise((3, 3, 256), np.uint8))
LABELS = [f"plane {i} µ" for i in range(15)]
RANGES = (0.0, 200.0, 10.0, 2000.0, 20.0, 3000.0)


def imagej_metadata(path):
    with tifffile.TiffFile(path) as file:
        return file.imagej_metadata


def first_tags(path):
    with tifffile.TiffFile(path) as file:
        return {tag.code: tag.value for tag in file.pages.first.tags}


# ---- ImageJ --------------------------------------------------------------------------------------


def write_composite(path, **options):
    metadata = {"axes": "ZCYX", "mode": "composite", "Info": "a = b\nc", "xorigin": 5}
    metadata |= {"LUTs": LUTS, "Ranges": RANGES, "Labels": LABELS, "Properties": {"key": "value"}}
    tifffile.imwrite(path, STACK, imagej=True, metadata=metadata | {"ROI": b"Iout"}, **options)


@pytest.mark.parametrize("byteorder", "<>")
def test_the_display_of_a_composite_survives_a_blur(byteorder):
    write_composite("in.tif", byteorder=byteorder)
    assert not run("-i", "in.tif", "-o", "out.tif", "gaussian sigma=1").stderr
    before, after = imagej_metadata("in.tif"), imagej_metadata("out.tif")
    np.testing.assert_array_equal(after.pop("LUTs"), before.pop("LUTs"))
    assert {key: after[key] for key in before} == before


def test_the_label_of_an_rgb_page_follows_its_samples():
    metadata = {"axes": "ZCYXS", "Labels": LABELS[:10]}
    tifffile.imwrite("in.tif", noise((5, 2, 6, 7, 3), np.uint8), imagej=True, metadata=metadata)
    run("-i", "in.tif", "-o", "out.tif")
    assert imagej_metadata("out.tif")["Labels"] == list(np.repeat(LABELS[:10], 3))


def test_a_key_that_a_script_added_is_named():
    tifffile.imwrite("in.tif", STACK, imagej=True, metadata={"axes": "ZCYX", "dose": 5})
    assert "added keys" in run("-i", "in.tif", "-o", "out.tif").stderr


def test_it_follows_a_pick_and_a_crop():
    write_composite("in.tif")
    done = run("-i", "in.tif", "-o", "out.tif", "channels pick=2,0 ! crop x=2 z=3")
    assert "ROI" in done.stderr
    kept = imagej_metadata("out.tif")
    np.testing.assert_array_equal(kept["LUTs"], [LUTS[2], LUTS[0]])
    assert (kept["Ranges"], kept["xorigin"]) == (RANGES[4:] + RANGES[:2], 3)
    assert kept["Labels"] == [LABELS[i] for i in [11, 9, 14, 12]]


def test_ranges_are_dropped_by_name_when_the_type_changes():
    write_composite("in.tif")
    done = run("-i", "in.tif", "-o", "out.tif", "convert type=u8 scale=0.004")
    assert "ranges" in done.stderr and "LUT" not in done.stderr
    assert "Ranges" not in imagej_metadata("out.tif")


def test_another_format_names_all_of_it_in_one_warning():
    write_composite("in.tif")
    warning = run("-i", "in.tif", "-o", "out.nii").stderr
    assert warning.count("\n") == 1
    assert all(word in warning for word in ["LUTs", "ranges", "labels", "mode", "ROI", "info"])


@pytest.mark.parametrize("shape", [(6, 7), (5, 6, 7)], ids=["picture", "stack"])
@pytest.mark.parametrize(
    "display", [{"photometric": "miniswhite"}, {"colormap": noise((3, 256), np.uint16)}], ids=str
)
def test_a_lookup_table_only_affects_the_display(shape, display):
    image = noise(shape, np.uint8)
    description = "ImageJ=1.53\n" + ("images=5\nslices=5\n" if len(shape) == 3 else "")
    tifffile.imwrite("in.tif", image, description=description, metadata=None, **display)
    assert not run("-i", "in.tif", "-o", "out.tif").stderr
    assert "LUT" in run("-i", "out.tif", "-o", "out.npy").stderr
    assert_same(np.load("out.npy"), image)
    before, after = first_tags("in.tif"), first_tags("out.tif")
    assert after[262] == before[262]
    np.testing.assert_array_equal(after.get(320), before.get(320))


@pytest.mark.parametrize("truncate", [False, True])
def test_the_signed_samples_of_imagej_are_read_as_i16(truncate):
    metadata = {"axes": "ZCYX", "cf": 0, "c0": -32768.0, "c1": 1.0, "vunit": "HU", "min": 31768}
    tifffile.imwrite(
        "in.tif", STACK, imagej=True, truncate=truncate, metadata=metadata | {"max": 33768}
    )
    run("-i", "in.tif", "-o", "out.tif")
    assert_same(tifffile.imread("out.tif"), (STACK.astype(int) - 32768).astype(np.int16))
    kept = imagej_metadata("out.tif")
    assert "cf" not in kept
    assert (kept["min"], kept["max"], kept["vunit"]) == (31768, 33768, "HU")


def test_any_other_calibration_gives_f32():
    metadata = {"axes": "ZCYX", "cf": 1, "c0": 3, "c1": 0.5, "c2": 1e-3, "vunit": "mg"}
    tifffile.imwrite("in.tif", STACK, imagej=True, metadata=metadata)
    exact = np.polyval([1e-3, 0.5, 3], STACK.astype(float))
    np.testing.assert_allclose(read("in.tif")[0], in_tzyxc(exact, "ZCYX"), 1e-7)
    tifffile.imwrite("in.tif", STACK, imagej=True, metadata=metadata | {"cf": 77})
    assert "cf=77" in run("-i", "in.tif", "-o", "out.npy").stderr


@pytest.mark.parametrize("unit, seconds", [("ms", 0.003), ("min", 180), ("hour", 10800)])
def test_the_frame_interval_in_any_unit(unit, seconds):
    metadata = {"axes": "TCYX", "finterval": 3, "tunit": unit}
    tifffile.imwrite("in.tif", STACK, imagej=True, metadata=metadata)
    run("-i", "in.tif", "-o", "out.tif")
    assert imagej_metadata("out.tif")["finterval"] == pytest.approx(seconds)


def test_units_as_java_escapes_them():
    description = "ImageJ=1.53\nunit=\\u00B5m\nvunit=\\u00B0C\n"
    tifffile.imwrite("in.tif", noise((6, 7)), description=description, resolution=(4, 4))
    assert info("in.tif")["spacing_unit"] == "um"
    run("-i", "in.tif", "-o", "out.tif")
    assert imagej_metadata("out.tif")["vunit"] == "\\u00B0C"


def test_an_unknown_slice_spacing_stays_unknown():
    options = {"resolution": (2500, 2500), "resolutionunit": "centimeter", "metadata": None}
    tifffile.imwrite("in.tif", STACK[:, 0], **options)
    for path in ["out.tif", "out.ome.tif"]:
        run("-i", "in.tif", "-o", path)
        assert info(path)["spacing"] == pytest.approx([0.0004, 0.0004, 0])
    tifffile.imwrite("in.tif", STACK[0, 0], imagej=True, resolution=(4, 4), metadata={"unit": "um"})
    assert info("in.tif")["spacing"] == [0.25, 0.25, 0]


# ---- GeoTIFF -------------------------------------------------------------------------------------

KEYS = (1, 1, 0, 2, 1025, 0, 1, 1, 3072, 0, 1, 32633)
BY_SCALE = {33550: (30.0, 20.0, 0.0), 33922: (0.0, 0.0, 0.0, 5e5, 4e6, 0.0)}
BY_MATRIX = {34264: (24.0, 12.0, 0, 5e5, 18.0, -16.0, 0, 4e6, 0, 0, 0, 0, 0, 0, 0, 1)}
BY_POINTS = {33922: (0.0, 0.0, 0.0, 10.0, 50.0, 0.0, 16.0, 12.0, 0.0, 11.0, 49.0, 0.0)}


def write_map(path, mapping, **options):
    tags = [(code, 12, len(values), values, True) for code, values in mapping.items()]
    tags += [(34735, 3, len(KEYS), KEYS, True), (34737, 2, 0, "UTM 33|", True)]
    tags += [(42113, 2, 0, "-9999", True)]
    tifffile.imwrite(path, noise((12, 16)), extratags=tags, metadata=None, **options)


@pytest.mark.parametrize("mapping", [BY_SCALE, BY_MATRIX, BY_POINTS])
@pytest.mark.parametrize("byteorder", "<>")
def test_georeferencing_survives_a_blur(mapping, byteorder):
    write_map("in.tif", mapping, byteorder=byteorder)
    assert not run("-i", "in.tif", "-o", "out.tif", "gaussian sigma=1").stderr
    before, after = first_tags("in.tif"), first_tags("out.tif")
    codes = [*mapping, 34735, 34737, 42113]
    assert [after[code] for code in codes] == [before[code] for code in codes]
    assert "GeoTIFF" in run("-i", "in.tif", "-o", "out.npy").stderr


@pytest.mark.parametrize(
    "mapping, pipeline, moved",
    [
        (BY_SCALE, "crop x=2 y=3", {33922: (0, 0, 0, 5e5 + 60, 4e6 - 60, 0)}),
        (BY_SCALE, "crop x=2 ! maxpool", {33550: (60, 40, 0), 33922: (0, 0, 0, 5e5 + 60, 4e6, 0)}),
        (BY_POINTS, "crop x=2 y=3", {33922: (-2, -3, 0, 10, 50, 0, 14, 9, 0, 11, 49, 0)}),
        (BY_MATRIX, "crop x=2 y=3", {34264: (24, 12, 0, 500084, 18, -16, 0, 3999988, *[0] * 7, 1)}),
    ],
)
def test_each_pixel_keeps_its_place_on_the_earth(mapping, pipeline, moved):
    write_map("in.tif", mapping)
    run("-i", "in.tif", "-o", "out.tif", pipeline)
    for code, values in moved.items():
        assert first_tags("out.tif")[code] == pytest.approx(values, abs=1e-6)


# ---- Photographs, and tags that nothing understands ----------------------------------------------


@pytest.mark.parametrize("middle", ["tif", "btf"])
def test_exif_xmp_and_resolution_pass_through_a_tiff(middle):
    exif = Image.Exif()
    exif.update({271: "Maker", 315: "An Artist"})
    exif.get_ifd(34665)[33437] = IFDRational(14, 5)
    exif.get_ifd(34853)[1] = "N"
    xmp = b"<x:xmpmeta xmlns:x='adobe:ns:meta/'/>"
    Image.fromarray(noise((8, 8, 3), np.uint8)).save("in.jpg", exif=exif, xmp=xmp, dpi=(300, 150))
    run("-i", "in.jpg", "-o", f"middle.{middle}")
    tags = first_tags(f"middle.{middle}")
    assert (tags[271], tags[700], tags[282], tags[283]) == ("Maker", xmp, (300, 1), (150, 1))
    assert tags[34665]["FNumber"] == (14, 5)
    assert not run("-i", f"middle.{middle}", "-o", "out.jpg").stderr
    with Image.open("out.jpg") as picture:
        kept = picture.getexif()
        assert (kept[315], kept.get_ifd(34853)[1], picture.info["xmp"]) == ("An Artist", "N", xmp)
        assert picture.info["dpi"] == (300, 150)


@pytest.mark.parametrize("kind", ["assocalpha", "unassalpha"])
def test_the_kind_of_alpha_is_kept_in_a_tiff_and_converted_for_a_png(kind):
    image = np.full((4, 4, 4), (50, 100, 25, 100), np.uint8)
    tifffile.imwrite("in.tif", image, photometric="rgb", extrasamples=[kind])
    run("-i", "in.tif", "-o", "out.tif")
    assert first_tags("out.tif")[338] == first_tags("in.tif")[338]
    run("-i", "in.tif", "-o", "out.png")
    with Image.open("out.png") as picture:
        straight = image[0, 0, :3] * (2.55 if kind == "assocalpha" else 1)
        np.testing.assert_allclose(picture.getpixel((0, 0))[:3], straight, atol=0.51)


def test_unknown_tags_are_named():
    tags = [(65100, 2, 0, "settings", True), (34682, 2, 0, "[User]", True)]
    tifffile.imwrite("in.tif", noise((6, 7)), extratags=tags, metadata={"stain": "DAPI"})
    warning = run("-i", "in.tif", "-o", "out.tif").stderr
    assert all(word in warning for word in ["65100", "FEI", "JSON"])
