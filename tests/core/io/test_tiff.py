"""Reading and writing TIFF files, with ImageJ's and OME's metadata, compared with tifffile."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from harness import assert_rounded, data_files, noise, run
from PIL import Image
from scipy import ndimage
from tiffs import as_tzyxc, read


def appearance(path):
    """Reads a file as it looks: palettes expanded, bits as 0 and 255, min-is-white inverted."""
    array = as_tzyxc(path)
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        if page.photometric.name == "PALETTE" and not file.is_imagej:
            array = page.colormap.T[array[..., 0]]
            is_8_bit = np.all((page.colormap % 256 == 0) | (page.colormap % 257 == 0))
            return (array >> 8).astype(np.uint8) if is_8_bit else array
        white = 2**page.bitspersample - 1
        if array.dtype == bool:
            array, white = array * np.uint8(255), 255
        return white - array if page.photometric.name == "MINISWHITE" else array


@pytest.mark.sample(8)
@pytest.mark.parametrize("path", data_files("formats/tiff/*"))
def test_real_files_read_as_tifffile_reads_them_and_a_copy_opens_in_it(path):
    if path.name == "shapes_multi_size.tif":
        assert "differ in size" in run("-i", path, "-o", "out.tif", status=1).stderr
        return
    ours, _ = read(path)
    np.testing.assert_array_equal(ours, appearance(path).astype(ours.dtype), strict=True)
    run("-i", path, "-o", "out.tif")
    np.testing.assert_array_equal(as_tzyxc("out.tif"), ours, strict=True)


@pytest.mark.parametrize(
    "dtype, options",
    [
        (np.uint8, {"compression": "lzw", "rowsperstrip": 7}),
        (np.uint16, {"tile": (16, 32), "byteorder": ">"}),
        (np.int16, {"bigtiff": True, "compression": "zlib", "predictor": True}),
        (np.int8, {"planarconfig": "separate", "tile": (16, 16)}),
        (np.float16, {"byteorder": ">"}),
        (np.float32, {"planarconfig": "separate", "compression": "zstd"}),
    ],
)
@pytest.mark.parametrize("slices", [(), (5,)], ids=["picture", "stack"])
@pytest.mark.parametrize("words", [(), ("--host-memory", "2K")], ids=["whole", "streamed"])
def test_every_encoding_gives_the_same_samples(dtype, options, slices, words):
    image = noise((*slices, 37, 41, 3), dtype)
    stored = np.moveaxis(image, -1, -3) if "planarconfig" in options else image
    tifffile.imwrite("in.tif", stored, photometric="rgb", **options)
    run("-i", "in.tif", "-o", "out.tif", *words)
    np.testing.assert_array_equal(tifffile.imread("out.tif"), image)


@pytest.mark.parametrize("truncate", [False, True], ids=["pages", "one directory"])
def test_a_hyperstack_keeps_its_axes_and_spacing_and_is_blurred_within_them(truncate):
    image = noise((2, 4, 3, 9, 11))
    metadata = {"axes": "TZCYX", "spacing": 2, "unit": "micron", "finterval": 1.5}
    tifffile.imwrite(
        "in.tif", image, imagej=True, truncate=truncate, resolution=(4, 2), metadata=metadata
    )
    run("-i", "in.tif", "-o", "out.tif", "gaussian sigma=1 physical=true")
    exact = ndimage.gaussian_filter(image.astype(float), (0, 0.5, 0, 2, 4), mode="mirror")
    with tifffile.TiffFile("out.tif") as file:
        assert_rounded(file.asarray(), exact)
        assert (file.series[0].axes, file.pages.first.resolution) == ("TZCYX", (4, 2))
        kept = [file.imagej_metadata[key] for key in ["spacing", "unit", "finterval"]]
        assert kept == [2, "um", 1.5]
        # ImageJ reads the first directory alone, and takes the pages to follow each other.
        starts = [page.dataoffsets[0] for page in file.pages]
        assert set(np.diff(starts)) == {9 * 11 * 4}


@pytest.mark.parametrize("axes", ["TCZYX", "CTZYX", "ZCTYX"])
def test_ome_keeps_its_axes_spacing_and_channel_names(axes):
    image = noise([{"T": 2, "C": 3, "Z": 4, "Y": 9, "X": 11}[axis] for axis in axes], np.uint16)
    names = ["DAPI", "a<b & c", "grün"]
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2000}
    metadata = {"axes": axes, "Channel": {"Name": names}}
    metadata |= sizes | {"PhysicalSizeZUnit": "nm"}
    tifffile.imwrite("in.ome.tif", image, photometric="minisblack", metadata=metadata)
    ours, about = read("in.ome.tif")
    np.testing.assert_array_equal(ours, as_tzyxc("in.ome.tif"))
    assert (about["spacing_unit"], about["channel_names"]) == ("um", names)
    run("-i", "in.ome.tif", "-o", "out.tif", "--host-memory", "1K")
    with tifffile.TiffFile("out.tif") as file:
        assert file.series[0].axes == axes
        np.testing.assert_array_equal(file.asarray(), image)
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    assert [pixels[key] for key in sizes] == pytest.approx([0.25, 0.5, 2])
    assert [channel["Name"] for channel in pixels["Channel"]] == names


def test_unnamed_dimensions_are_refused_until_the_user_names_them():
    image = noise((2, 5, 6, 7), np.uint8)
    tifffile.imwrite("in.tif", image)
    assert "2 x 5 x height x width" in run("--info", "in.tif", status=1).stderr
    np.testing.assert_array_equal(read("in.tif", "--axes", "tzyx")[0][..., 0], image)
    np.testing.assert_array_equal(read("in.tif", "--axes", "czyx")[0][0], np.moveaxis(image, 0, 3))
    assert "must name each" in run("--info", "in.tif", "--axes", "zyx", status=2).stderr


def test_three_slices_that_tifffile_took_for_colours_can_be_named():
    image = noise((3, 6, 7))
    tifffile.imwrite("in.tif", image, photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read("in.tif", "--axes", "zyx")[0][0, ..., 0], image)


def test_a_thumbnail_is_no_page():
    image = noise((20, 30), np.uint8)
    with tifffile.TiffWriter("in.tif") as file:
        file.write(image, metadata=None)
        file.write(image[::2, ::2], subfiletype=1, metadata=None)
    np.testing.assert_array_equal(read("in.tif")[0][0, 0, ..., 0], image)


@pytest.mark.parametrize("options", [{}, {"imagej": True, "truncate": True}, {"ome": True}])
def test_a_file_that_is_cut_short_is_refused(options):
    tifffile.imwrite("in.tif", noise((6, 30, 30)), metadata={"axes": "ZYX"}, **options)
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[:12000])
    assert "cut short" in run("-i", "in.tif", "-o", "out.tif", status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["in.tif"]


@pytest.mark.parametrize("mode, codec", [("L", "jpeg"), ("1", "group4"), ("1", "group3")])
@pytest.mark.parametrize("tag", ["StripByteCounts", "ImageWidth"])
def test_samples_that_a_decoder_would_make_up_are_refused(mode, codec, tag):
    picture = Image.fromarray(noise((64, 64), np.uint8)).convert(mode)
    picture.save("in.tif", compression=codec)
    with Image.open("in.tif") as theirs:
        np.testing.assert_array_equal(read("in.tif")[0].squeeze(), theirs.convert("L"))
    with tifffile.TiffFile("in.tif", mode="r+b") as file:
        page = file.pages.first
        page.tags[tag].overwrite(page.databytecounts[0] // 2 if tag == "StripByteCounts" else 99)
    assert "TIFF error" in run("-i", "in.tif", "-o", "out.npy", status=1).stderr


@pytest.mark.parametrize("path", data_files("formats/tiff/imagej-tzcyx.tif"))
def test_a_hyperstack_has_the_same_24_planes_when_stored_with_one_directory(path):
    planes, other = read(path)[0], read(path.with_stem("imagej-tzcyx-one-ifd"))[0]
    assert planes[:, :, 0, 0].size == 24
    np.testing.assert_array_equal(other, planes, strict=True)


@pytest.mark.parametrize("path", data_files("formats/tiff/shapes_uncompressed.tif"))
def test_one_picture_in_two_encodings(path):
    other = read(path.with_stem("shapes_lzw_tiled_planar"))[0]
    np.testing.assert_array_equal(other, read(path)[0], strict=True)


def test_what_cannot_be_read_is_named():
    tifffile.imwrite("complex.tif", np.ones((4, 5), np.complex64))
    assert "complex" in run("--info", "complex.tif", status=1).stderr
    with tifffile.TiffWriter("two.ome.tif") as file:
        file.write(noise((4, 5)))
        file.write(noise((4, 5)))
    assert "several images" in run("-i", "two.ome.tif", "-o", "out.npy", status=1).stderr


def test_damage_gives_a_result_or_a_message():
    metadata = {"axes": "ZCYX"}
    tifffile.imwrite("in.tif", noise((2, 2, 9, 9), np.uint8), imagej=True, metadata=metadata)
    intact, random = np.fromfile("in.tif", np.uint8), np.random.default_rng(1)
    for _ in range(60):
        damaged = intact.copy()
        damaged[random.integers(4, len(intact), 4)] = random.integers(0, 256, 4)
        damaged.tofile("in.tif")
        run("--info", "in.tif", status=(0, 1))
        done = run("-i", "in.tif", "-o", "out.npy", "crop width=1 height=1", status=(0, 1))
        assert done.returncode == 0 or done.stderr


@pytest.mark.parametrize("writer", ["tifffile", "Pillow", "clfilter"])
@pytest.mark.parametrize("pages", [1, 5])
def test_a_second_file_in_the_same_stream_is_named(writer, pages):
    image = noise((pages, 9, 11), np.uint8)
    tifffile.imwrite("in.tif", image, photometric="minisblack")
    if writer == "Pillow":
        first, *rest = map(Image.fromarray, image)
        first.save("in.tif", save_all=True, append_images=rest, compression="tiff_lzw")
    if writer == "clfilter":
        run("-i", "in.tif", "-o", "in.tif")
    assert not run("-i", "in.tif", "-o", "out.npy").stderr
    Path("two.tif").write_bytes(2 * Path("in.tif").read_bytes())
    assert "another TIFF" in run("-i", "two.tif", "-o", "out.npy").stderr


def test_slices_that_kept_their_stacks_description_are_read_with_axes():
    image = noise((3, 9, 11), np.uint8)
    Path("split").mkdir()
    for z, plane in enumerate(image):
        description = "ImageJ=1.53\nimages=3\nslices=3\n"
        tifffile.imwrite(f"split/{z}.tif", plane, description=description, metadata=None)
    np.testing.assert_array_equal(read("split", "--axes", "zyx")[0][0, ..., 0], image)
