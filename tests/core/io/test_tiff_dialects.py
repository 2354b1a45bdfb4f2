"""Which plane is which in the dialects of TIFF, compared with tifffile. OME has its own file."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from harness import noise, run
from tiffs import as_tzyxc, assert_same, in_tzyxc, info, read, refused

PLANE = (6, 7)
PLAIN = {"photometric": "minisblack", "metadata": None}


def pages(count, dtype=np.uint16):
    return noise((count, *PLANE), dtype)


def kind_of(path):
    with tifffile.TiffFile(path) as file:
        return file.series[0].kind


def assert_reads_as_in_tifffile(path, kind):
    assert kind_of(path) == kind
    ours, about = read(path)
    assert_same(ours, as_tzyxc(path))
    return about


def append(path, block):
    """Appends bytes to a file, and returns their offset."""
    with open(path, "ab") as file:
        offset = file.tell()
        file.write(block)
    return offset


def patch(path, offset, block):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(block)


def tag_of(path, code):
    with tifffile.TiffFile(path) as file:
        return file.pages.first.tags[code]


def write_raw(path, planes, tags, header=b"", bigtiff=False):
    """Writes u16 pages by hand, after a maker's own header. Returns the directories' offsets."""
    wide, count = ("Q", "Q") if bigtiff else ("I", "H")
    size = struct.calcsize(wide)
    out = bytearray(b"II+\0\x08\0\0\0" if bigtiff else b"II*\0")
    link, offsets = len(out), []
    out += bytes(size) + header + bytes(len(header) % 2)
    for plane in planes:
        numbers = {256: PLANE[1], 257: PLANE[0], 258: 16, 262: 1, 273: len(out), 279: plane.nbytes}
        out += plane.tobytes()
        entries = {code: (4, 1, value) for code, value in numbers.items()}
        for code, text in tags.items():
            entries[code] = (2, len(text) + 1, len(out))
            out += text.encode() + bytes(2 - len(text) % 2)
        offsets.append(len(out))
        struct.pack_into("<" + wide, out, link, len(out))
        out += struct.pack("<" + count, len(entries))
        for code in sorted(entries):
            out += struct.pack(f"<HH2{wide}", code, *entries[code])
        link = len(out)
        out += bytes(size)
    Path(path).write_bytes(out)
    return offsets


# ---- Choosing an image, and naming axes ----------------------------------------------------------


def test_pages_of_several_formats_are_series_to_select():
    colour, grey = noise((*PLANE, 3), np.uint8), pages(2)
    with tifffile.TiffWriter("in.tif") as file:
        file.write(grey[0], **PLAIN)
        file.write(colour, metadata=None)
        file.write(grey[1], **PLAIN)
    assert "--select" in refused("in.tif")
    listed = info("in.tif")["images"]
    assert [(image["depth"], image["channels"], image["type"]) for image in listed] == [
        (2, 1, "u16"),
        (1, 3, "u8"),
    ]
    for series in [0, 1]:
        assert_same(read("in.tif", "--select", series)[0], as_tzyxc("in.tif", series))
    assert_same(read("in.tif", "--select", "page:2")[0], in_tzyxc(grey[1], "YX"))
    assert "from 0 to 1" in refused("in.tif", "--select", "2", status=2)
    assert "from 0 to 2" in refused("in.tif", "--select", "page:3", status=2)


def test_a_file_of_one_image_says_how_to_select_a_page():
    tifffile.imwrite("in.tif", pages(5), **PLAIN)
    assert_same(read("in.tif", "--select", "0")[0], as_tzyxc("in.tif"))
    assert "--select page:3" in refused("in.tif", "--select", "3", status=2)


@pytest.mark.parametrize(
    "axes, shape",
    [
        ("tcyx,c=2", (6, 2)),
        ("ctyx,c=2", (2, 6)),
        ("tzcyx,z=3,c=2", (2, 3, 2)),
        ("ZTYX,Z=4", (4, 3)),
    ],
)
@pytest.mark.parametrize("options", [PLAIN, {}, {"imagej": True}], ids=["plain", "json", "imagej"])
def test_extents_split_the_pages(axes, shape, options):
    tifffile.imwrite("in.tif", pages(12), **options)
    expected = in_tzyxc(pages(12).reshape(*shape, *PLANE), axes.split(",")[0].upper())
    assert_same(read("in.tif", "--axes", axes)[0], expected)


@pytest.mark.parametrize(
    "axes, cause",
    [
        ("tcyx,c=5", "12 pages"),
        ("tcyx,c=2,t=2", "12 pages"),
        ("tzcyx,c=2", "all axes but one"),
        ("tcyx,z=2", "extent of an axis"),
        ("tcyx,c=0", "extent of an axis"),
        ("tcxy,c=2", "and then yx"),
        ("tcyx", "tcyx,c=2"),
    ],
)
def test_a_split_that_does_not_suit_the_pages_is_refused(axes, cause):
    tifffile.imwrite("in.tif", pages(12), **PLAIN)
    assert cause in refused("in.tif", "--axes", axes, status=2)


@pytest.mark.parametrize("axes", ["tzyx,z=2", "tzcyx,z=2,c=3"])
def test_a_split_keeps_the_colours_of_planar_pages(axes):
    image = noise((6, 3, *PLANE), np.uint8)
    tifffile.imwrite("in.tif", image, photometric="rgb", planarconfig="separate", metadata=None)
    assert_same(
        read("in.tif", "--axes", axes)[0], in_tzyxc(image.reshape(3, 2, 3, *PLANE), "TZCYX")
    )


# ---- tifffile ------------------------------------------------------------------------------------


@pytest.mark.parametrize("truncate", [False, True])
def test_each_array_that_tifffile_wrote_is_an_image(truncate):
    with tifffile.TiffWriter("in.tif") as file:
        for name, count in [("before", 5), ("after", 6)]:
            file.write(pages(count), metadata={"axes": "TYX", "name": name}, truncate=truncate)
    assert "several images" in refused("in.tif")
    assert_same(read("in.tif", "--select", "0")[0], in_tzyxc(pages(5), "TYX"))
    assert_same(read("in.tif", "--select", "after")[0], in_tzyxc(pages(6), "TYX"))


def test_pages_that_a_loop_wrote_stay_slices_with_a_warning():
    with tifffile.TiffWriter("in.tif") as file:
        for plane in pages(5):
            file.write(plane)
    assert "--select" in run("-i", "in.tif", "-o", "out.npy").stderr
    assert_same(np.load("out.npy"), pages(5))
    assert not run("-i", "in.tif", "-o", "out.npy", "--axes", "tyx").stderr
    assert_same(read("in.tif", "--select", "3")[0], as_tzyxc("in.tif", 3))


def test_positions_among_the_axes_are_images():
    image = noise((2, 5, 6, *PLANE), np.uint8)
    tifffile.imwrite("in.tif", image, metadata={"axes": "TRZYX"})
    assert "several images" in refused("in.tif")
    assert_same(read("in.tif", "--select", "3")[0], in_tzyxc(image[:, 3], "TZYX"))


@pytest.mark.parametrize(
    "axes, cause", [("AYX", "angles"), ("HYX", "lifetimes"), ("XYZ", "x or y")]
)
def test_an_axis_that_an_image_lacks_is_not_taken_for_slices(axes, cause):
    description = json.dumps({"shape": [5, *PLANE], "axes": axes})
    tifffile.imwrite("in.tif", pages(5), description=description, **PLAIN)
    assert cause in refused("in.tif")
    assert_same(read("in.tif", "--axes", "tyx")[0], in_tzyxc(pages(5), "TYX"))


def test_frames_that_were_saved_as_colours_are_frames():
    options = {"photometric": "rgb", "planarconfig": "separate"}
    tifffile.imwrite("in.tif", pages(3), metadata={"axes": "TYX"}, **options)
    assert assert_reads_as_in_tifffile("in.tif", "shaped")["frames"] == 3


def test_the_old_description_of_a_shape():
    tifffile.imwrite("in.tif", pages(10), description="shape=(2, 5, 6, 7)", **PLAIN)
    assert "2 x 5 x height" in refused("in.tif")


# ---- ImageJ --------------------------------------------------------------------------------------


@pytest.mark.parametrize("order", ["czt", "ctz", "zct", "ztc", "tcz", "tzc"])
def test_the_order_of_an_imagej_stack(order):
    description = f"ImageJ=1.53\nimages=24\nchannels=2\nslices=3\nframes=4\norder={order}\n"
    tifffile.imwrite("in.tif", pages(24), description=description, **PLAIN)
    assert_reads_as_in_tifffile("in.tif", "imagej")


@pytest.mark.parametrize(
    "lines",
    [
        "images=6\r\nchannels=2\r\nframes=3\r\n",
        "images = 6\nchannels = 2\nframes = 3\n",
        "channels=2\nframes=3\nsubframes=9\n",
    ],
)
def test_an_imagej_description_as_other_programs_spell_it(lines):
    tifffile.imwrite("in.tif", pages(6), description="ImageJ=1.53\n" + lines, **PLAIN)
    assert_same(read("in.tif")[0], in_tzyxc(pages(6).reshape(3, 2, *PLANE), "TCYX"))


def test_an_unknown_order_is_refused():
    tifffile.imwrite("in.tif", pages(6), description="ImageJ=1\nimages=6\norder=abc\n", **PLAIN)
    assert "order 'abc'" in refused("in.tif")


@pytest.mark.parametrize("images", [4, 12])
def test_planar_colours_that_an_imagej_description_counts_as_channels(images):
    description = f"ImageJ=1.53\nimages={images}\nchannels=3\nslices=4\n"
    image = noise((4, 3, *PLANE), np.uint8)
    options = {"photometric": "rgb", "planarconfig": "separate", "metadata": None}
    tifffile.imwrite("in.tif", image, description=description, **options)
    assert_reads_as_in_tifffile("in.tif", "imagej")


def test_what_follows_a_single_page_is_not_taken_for_further_planes():
    write_raw("in.tif", pages(1), {270: "ImageJ=1.53\nimages=3\nslices=3\n" + " " * 400})
    assert "describes 3 pages but has 1" in refused("in.tif")


# ---- The makers of microscopes -------------------------------------------------------------------


def write_stk(path, planes, distance, milliseconds, wavelengths=None):
    count = len(planes)
    tags = [(33628, 4, 8, [0] * 8, True), (33629, 5, 3 * count, [1] * 6 * count, True)]
    if wavelengths:
        tags.append((33630, 5, count, [n for w in wavelengths for n in (w, 1)], True))
    tifffile.imwrite(path, planes[0], extratags=tags, **PLAIN)
    append(path, planes[1:].tobytes())
    x, y = append(path, struct.pack("<2I", 1, 4)), append(path, struct.pack("<2I", 1, 2))
    unit = append(path, struct.pack("<I3s", 3, b"um"))
    settings, records = tag_of(path, 33628), tag_of(path, 33629)
    patch(path, settings.valueoffset, struct.pack("<8I", 3, 1, 4, x, 5, y, 6, unit))
    patch(path, settings.offset + 4, struct.pack("<I", 4))
    fields = [[distance, 10, 2460000, i * milliseconds, 2460000, 0] for i in range(count)]
    patch(path, records.valueoffset, np.array(fields, "<u4").tobytes())
    patch(path, records.offset + 4, struct.pack("<I", count))


@pytest.mark.parametrize(
    "distance, milliseconds, facts",
    [(15, 0, {"depth": 5, "spacing": [0.25, 0.5, 1.5]}), (0, 200, {"frames": 5}), (0, 0, {})],
)
def test_metamorph(distance, milliseconds, facts):
    write_stk("in.stk", pages(5), distance, milliseconds)
    about = assert_reads_as_in_tifffile("in.stk", "stk")
    assert {key: about[key] for key in facts} == facts


def test_a_metamorph_stack_that_is_cut_short_or_mixes_wavelengths_is_refused():
    write_stk("in.stk", pages(4), 10, 0, wavelengths=[488, 561, 488, 561])
    assert "wavelengths" in refused("in.stk")
    assert read("in.stk", "--axes", "zcyx,c=2")[1]["channels"] == 2
    write_stk("in.stk", pages(4), 10, 0)
    Path("in.stk").write_bytes(Path("in.stk").read_bytes()[:-100])
    assert "cut short" in refused("in.stk")


def write_lsm(path, image, scan_type=6, compression=None):
    """Writes an array of positions, frames, slices, channels, rows and columns."""
    positions, frames, slices, channels, height, width = image.shape
    header = np.zeros(1, tifffile.TIFF.CZ_LSMINFO)
    fields = {"MagicNumber": 67127628, "StructureSize": header.nbytes, "ScanType": scan_type}
    fields |= {"DimensionX": width, "DimensionY": height, "DimensionZ": slices}
    fields |= {"DimensionChannels": channels, "DimensionTime": frames, "TimeIntervall": 2.5}
    fields |= {"DimensionP": positions * (positions > 1)}
    fields |= {"VoxelSizeX": 2.5e-7, "VoxelSizeY": 5e-7, "VoxelSizeZ": 2e-6}
    for name, value in fields.items():
        header[name] = value
    # The header gets its real tag at the end, so that tifffile takes the file for a plain one.
    tags = [(34411, 1, header.nbytes, header.tobytes(), True)]
    options = {"planarconfig": "separate", "compression": compression} | PLAIN
    with tifffile.TiffWriter(path) as file:
        for page in image.reshape(-1, channels, height, width):
            file.write(page, extratags=tags, **options)
            file.write(np.zeros((2, 2), np.uint8), subfiletype=1, metadata=None)
            tags = []
    # Zeiss gives the offset of two bit depths, and the sizes of strips before compression.
    depths = append(path, struct.pack("<2H", *[8 * image.itemsize] * 2))
    with tifffile.TiffFile(path, mode="r+b") as file:
        for page in file.pages[::2]:
            page.tags["StripByteCounts"].overwrite([image[0, 0, 0, 0].nbytes] * channels)
            if channels == 2:
                page.tags["BitsPerSample"].overwrite([depths & 0xFFFF, depths >> 16])
        tag = file.pages.first.tags[34411]
    names = b"".join(struct.pack("<I5s", 5, b"Ch-%d" % c) for c in range(channels))
    colours = bytes(4 * channels)
    size, names_at = 24 + len(colours) + len(names), 24 + len(colours)
    block = struct.pack("<6I", size, channels, channels, 24, names_at, 0) + colours + names
    patch(path, tag.valueoffset + 108, struct.pack("<I", append(path, block)))
    patch(path, tag.offset, struct.pack("<H", 34412))


def test_zeiss_lsm():
    write_lsm("in.lsm", noise((1, 4, 5, 2, *PLANE), np.uint16))
    about = assert_reads_as_in_tifffile("in.lsm", "lsm")
    assert about["spacing"] == pytest.approx([0.25, 0.5, 2])
    assert (about["frames"], about["channel_names"]) == (4, ["Ch-0", "Ch-1"])
    assert "LSM settings" in run("-i", "in.lsm", "-o", "out.tif").stderr
    assert_same(as_tzyxc("out.tif"), as_tzyxc("in.lsm"))


def test_a_name_in_latin_1_makes_valid_ome():
    write_lsm("in.lsm", noise((1, 1, 5, 3, *PLANE), np.uint16))
    Path("in.lsm").write_bytes(Path("in.lsm").read_bytes().replace(b"Ch-0", b"Gr\xfcn"))
    run("-i", "in.lsm", "-o", "out.ome.tif")
    assert_same(as_tzyxc("out.ome.tif"), as_tzyxc("in.lsm"))
    assert info("out.ome.tif")["channel_names"][0] == "Grün"


def test_the_positions_of_an_lsm_file_are_images_and_a_line_scan_is_refused():
    image = noise((3, 2, 5, 2, *PLANE), np.uint8)
    write_lsm("in.lsm", image)
    assert_same(tifffile.imread("in.lsm"), image)
    assert "several images" in refused("in.lsm")
    assert_same(read("in.lsm", "--select", "2")[0], in_tzyxc(image[2], "TZCYX"))
    write_lsm("in.lsm", image[:1, :, :1], scan_type=4)
    assert "line or a point" in refused("in.lsm")


@pytest.mark.parametrize("divisor", [1, 60000], ids=["larger", "smaller"])
def test_a_compressed_lsm_file(divisor):
    image = noise((1, 2, 2, 3, 40, 50), np.uint16) // divisor
    write_lsm("in.lsm", image, compression="lzw")
    assert_same(read("in.lsm")[0], in_tzyxc(image[0], "TZCYX"))


def write_fluoview(path, dimensions):
    header = np.zeros(1, tifffile.TIFF.MM_HEADER)
    header["Dimensions"]["Size"] = 1
    within = [("X", PLANE[1], 0, 0.25, "\xb5m"), ("Y", PLANE[0], 0, 0.5, "\xb5m")]
    for i, (name, size, origin, step, unit) in enumerate(within + dimensions):
        header["Dimensions"][0, i] = (name, size, origin, step, unit.encode("latin-1"))
    tags = [(34361, 1, header.nbytes, header.tobytes(), True), (34362, 12, 8, [0.0] * 8, False)]
    count = np.prod([dimension[1] for dimension in dimensions])
    tifffile.imwrite(path, pages(count), extratags=tags, **PLAIN)


def test_olympus_fluoview():
    write_fluoview("in.tif", [("Z", 3, 0, 2, "um"), ("Time", 4, 0, 1, "s"), ("Ch", 2, 0, 1, "")])
    about = assert_reads_as_in_tifffile("in.tif", "fluoview")
    assert (about["spacing"], about["spacing_unit"]) == ([0.25, 0.5, 2], "um")
    write_fluoview("in.tif", [("Event", 5, 0, 1, "")])
    assert "not slices, frames or channels" in refused("in.tif")


def test_olympus_sis():
    settings = (
        "[Dimension]\r\nBand=2\r\nTime=3\r\nZ=4\r\n[Z]\r\nZPos1=0\r\n[Time]\r\nTimePos1=0\r\n"
    )
    tifffile.imwrite(
        "in.tif", pages(24), extratags=[(33471, 1, len(settings), settings.encode(), True)], **PLAIN
    )
    assert assert_reads_as_in_tifffile("in.tif", "sis")["frames"] == 3


def write_scanimage(path, count, **settings):
    text = "".join(f"SI.{key.replace('_', '.')} = {value}\n" for key, value in settings.items())
    header = struct.pack("<4I", 0x07030301, 3, len(text) + 1, 0) + text.encode() + b"\0"
    write_raw(path, pages(count), {305: text}, header, bigtiff=True)


@pytest.mark.parametrize("saved, channels", [("1", 1), ("[1;2]", 2), ("[1 2 4]", 3)])
@pytest.mark.parametrize("slices, frames", [(1, "Inf"), (1, 12), (3, 4), (12, 1)])
def test_scanimage(saved, channels, slices, frames):
    settings = {"hStackManager_numSlices": slices, "hStackManager_framesPerSlice": frames}
    write_scanimage("in.tif", 12 * channels, hChannels_channelSave=saved, **settings)
    assert assert_reads_as_in_tifffile("in.tif", "scanimage")["channels"] == channels


def test_the_volumes_of_scanimage_are_frames_unless_they_have_flyback_frames():
    settings = {"hChannels_channelSave": "[1;2]", "hStackManager_numSlices": 3}
    settings |= {"hStackManager_framesPerSlice": 1, "hFastZ_enable": "true"}
    write_scanimage("in.tif", 24, **settings)
    assert_same(read("in.tif")[0], in_tzyxc(pages(24).reshape(4, 3, 2, *PLANE), "TZCYX"))
    assert read("in.tif", "--axes", "tyx")[1]["frames"] == 24
    write_scanimage("in.tif", 24, hFastZ_numFramesPerVolume=4, **settings)
    assert "flyback" in refused("in.tif")


@pytest.mark.parametrize(
    "description",
    [
        "state.acq.numberOfChannelsSave=2\rstate.acq.numberOfFrames=3\rstate.acq.numberOfZSlices=1",
        "Frame Number = 1\nscanimage.SI5.channelsSave = [1;2]\nscanimage.SI5.stackNumSlices = 1",
    ],
)
def test_old_versions_of_scanimage(description):
    tifffile.imwrite("in.tif", pages(6), description=description, **PLAIN)
    assert_same(read("in.tif")[0], in_tzyxc(pages(6).reshape(3, 2, *PLANE), "TCYX"))
    run("-i", "in.tif", "-o", "one.tif", "--select", "page:1")
    assert_same(read("one.tif")[0], in_tzyxc(pages(6)[1], "YX"))


@pytest.mark.parametrize("description", ["", "<OME>cut off"], ids=["alone", "damaged OME"])
def test_the_index_of_micro_manager(description):
    image = noise((2, 3, 2, 4, *PLANE), np.uint16)
    order = [(p, t, z, c) for t, p, c, z in np.ndindex(3, 2, 4, 2)]
    summary = json.dumps({"z-step_um": 2, "PixelSize_um": 0.5}).encode()
    header = struct.pack("<8I", 54773648, 0, 0, 0, 0, 0, 2355492, len(summary)) + summary
    tags = {270: description} if description else {}
    offsets = write_raw("in.tif", [image[at] for at in order], tags, header)
    entries = [[c, z, t, p, offset] for (p, t, z, c), offset in zip(order, offsets, strict=True)]
    index = np.array([3453623, len(entries), *np.ravel(entries)], "<u4").tobytes()
    patch("in.tif", 12, struct.pack("<I", append("in.tif", index)))
    ours, about = read("in.tif", "--select", "1")
    assert_same(ours, in_tzyxc(image[1], "TZCYX"))
    assert about["spacing"] == [0.5, 0.5, 2]


def test_ndtiff_and_eer_are_refused_by_name():
    write_raw("in.tif", pages(4), {}, struct.pack("<II", 483729, 3))
    assert "NDTiff" in refused("in.tif")
    assert read("in.tif", "--axes", "tyx")[1]["frames"] == 4
    tags = [(65001, 7, 21, b"<metadata></metadata>", True)]
    tifffile.imwrite("in.tif", pages(2), bigtiff=True, extratags=tags, **PLAIN)
    assert "EER" in refused("in.tif")


def test_nih_image():
    header = bytearray(512)
    struct.pack_into(">h", header, 260, 5)
    tags = [(43314, 3, 256, np.frombuffer(header, ">u2").tolist(), True)]
    tifffile.imwrite("in.tif", pages(5, np.uint8)[0], byteorder=">", extratags=tags, **PLAIN)
    append("in.tif", pages(5, np.uint8)[1:].tobytes())
    assert_same(read("in.tif")[0], in_tzyxc(pages(5, np.uint8), "ZYX"))


@pytest.mark.parametrize("encoding", [2, 128])
def test_an_md_gel_has_its_counts(encoding):
    tags = [(33445, 4, 1, encoding, True), (33446, 5, 1, (1, 21025), True)]
    tifffile.imwrite("in.gel", pages(1)[0], photometric="miniswhite", metadata=None, extratags=tags)
    assert kind_of("in.gel") == "mdgel"
    np.testing.assert_allclose(read("in.gel")[0], as_tzyxc("in.gel"), 1e-6)


# ---- Slide scanners ------------------------------------------------------------------------------


def write_slide(path, count, **tags):
    slide = noise((count, 32, 48), np.uint8)
    with tifffile.TiffWriter(path) as file:
        for level in [slide[:1], slide[:1, ::8, ::8], slide[1:], slide[:, ::2, ::2]]:
            for page in level:
                file.write(page, tile=(16, 16), **PLAIN, **tags)
    return slide


@pytest.mark.parametrize("count", [1, 3])
def test_aperio(count):
    write_slide("in.svs", count, description="Aperio Image Library v12|AppMag = 20|MPP = 0.5")
    assert assert_reads_as_in_tifffile("in.svs", "svs")["spacing"][:2] == [0.5, 0.5]
    assert "coarser levels" in run("-i", "in.svs", "-o", "out.tif").stderr


def test_the_pages_of_qptiff_are_channels():
    with tifffile.TiffWriter("in.qptiff") as file:
        for page in [*pages(5), np.zeros((2, 2), np.uint8)]:
            file.write(page, software="PerkinElmer-QPI", **PLAIN)
    assert assert_reads_as_in_tifffile("in.qptiff", "qpi")["channels"] == 5


@pytest.mark.parametrize(
    "tags, name",
    [
        ({"description": "<scn></scn>"}, "Leica"),
        ({"software": "IndicaLabsImageWriter v1"}, "Indica"),
        ({"software": "Ventana", "extratags": [(700, 1, 6, b"<iScan", True)]}, "Ventana"),
    ],
)
def test_slides_that_are_not_understood_are_refused_by_name(tags, name):
    slide = write_slide("in.tif", 3, **tags)
    assert name in refused("in.tif", "--select", "0")
    assert_same(read("in.tif", "--select", "0", "--axes", "cyx")[0], in_tzyxc(slide, "CYX"))


# ---- tifffile's description beside its caller's own ----------------------------------------------


@pytest.mark.parametrize("axes, shape", [("TZYX", (2, 5)), ("CYX", (5,))])
@pytest.mark.parametrize(
    "notes",
    [
        {"description": "my notes", "metadata": {}},
        {"metadata": {"source": {"axes": "ZYX", "shape": [1, 2], "truncated": True}}},
        {"metadata": {"kind": "axes", "text": 'a " and a {'}},
    ],
    ids=["caption", "nested", "strings"],
)
def test_the_callers_notes_do_not_hide_the_axes(axes, shape, notes):
    options = notes | {"metadata": notes["metadata"] | {"axes": axes}}
    tifffile.imwrite("in.tif", noise((*shape, *PLANE), np.uint16), **options)
    assert_reads_as_in_tifffile("in.tif", "shaped")


def test_arrays_with_captions_are_separate_images():
    with tifffile.TiffWriter("in.tif") as file:
        file.write(pages(2), description="first", metadata={"axes": "TYX"})
        file.write(pages(5), description="second", metadata={"axes": "CYX"})
    assert_same(read("in.tif", "--select", "1")[0], as_tzyxc("in.tif", 1))


def test_a_caption_beside_the_shape_is_carried():
    tifffile.imwrite("in.tif", pages(1)[0], description="my notes")
    assert not run("-i", "in.tif", "-o", "out.tif").stderr
    assert tag_of("out.tif", 270).value == "my notes"


def test_a_bool_mask_warns_that_true_is_black():
    mask = pages(2) % 2 == 0
    tifffile.imwrite("in.tif", mask)
    assert "expr f=255-a" in run("-i", "in.tif", "-o", "out.tif", "expr f=255-a").stderr
    assert_same(tifffile.imread("out.tif"), mask * np.uint8(255))
    tifffile.imwrite("in.tif", mask, photometric="minisblack")
    assert not run("-i", "in.tif", "-o", "out.tif").stderr


# ---- SCIFIO --------------------------------------------------------------------------------------


def write_scifio(image, axes, scales, units):
    lengths = ",".join(map(str, image.shape[::-1]))
    lists = f"axes={axes}\nlengths={lengths}\nscales={scales}\nunits={units}"
    counts = "images=6\nchannels=2\nslices=3\nframes=1\nunit=" + units.split(",")[0]
    tifffile.imwrite("in.tif", image, description=f"SCIFIO=0.45.0\n{lists}\n{counts}\n", **PLAIN)


def test_scifio_has_an_order_and_a_spacing_of_its_own():
    image = noise((2, 3, *PLANE), np.uint16)
    write_scifio(image, "X,Y,Z,Channel", "0.5,0.5,4.0,1.0", "micron,micron,micron,null")
    ours, about = read("in.tif")
    assert_same(ours, in_tzyxc(image, "CZYX"))
    assert about["spacing"] == [0.5, 0.5, 4]
    write_scifio(image, "X,Y,Z,Lifetime", "1.0,1.0,1.0,1.0", "null,null,null,null")
    assert "SCIFIO" in refused("in.tif")
    assert_same(read("in.tif", "--axes", "tzyx")[0], in_tzyxc(image, "TZYX"))
