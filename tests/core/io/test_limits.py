"""Files whose headers promise more than they hold, or pass a limit, are refused cheaply.

Valid files that are very small for their image, such as blank ones, must still be read.
"""

import gzip
import io
import json
import re
import struct
import sys
import zlib
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import OpenEXR
import pytest
import tifffile
from harness import RUN, call, noise, run, write_exr
from PIL import Image

SMALL = noise((32, 48), "u1")
HUGE = 60000
MOST_KIB = 100 << 10
TIFF_CODECS = ["none", "packbits", "lzw", "zlib", "jpeg", "lzma", "zstd"]
EXR_CODECS = ["NO", "RLE", "ZIPS", "ZIP", "PIZ", "PXR24", "B44", "B44A", "DWAA", "DWAB"]
# A child inherits its parent's peak memory, so this small script starts the program for pytest.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss, usage.ru_utime + usage.ru_stime)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def measure(*words, status):
    """Runs clfilter-run, asserts that it took little memory and time, and returns its stderr."""
    done = call(sys.executable, "-Sc", MEASURE, RUN, *words, status=status)
    peak, seconds = done.stdout.split()[-2:]
    assert int(peak) < MOST_KIB and float(seconds) < 20
    return done.stderr


def cheap_refusal(path, *words):
    message = measure("-i", path, "-o", "out.npy", *words, "gaussian sigma=2", status=1)
    assert message.count("\n") == 1 and not Path("out.npy").exists()
    return message


def saved(content, holes=0):
    """Writes a file called `in`, followed by `holes` zero bytes that take no room on disk."""
    with open("in", "wb") as file:
        file.write(content)
        file.truncate(len(content) + holes)
    return "in"


def png(width, height, rows=b"", before=()):
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    chunks = [b"IHDR" + header, *before, b"IDAT" + zlib.compress(rows, 9), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def jpeg(kind=0xC0, size=None, **options):
    file = io.BytesIO()
    Image.fromarray(SMALL).save(file, "JPEG", **options)
    content = file.getvalue()
    if not size:
        return content
    at = content.index(b"\xff\xc0")
    return content[:at] + struct.pack(">BBHBHH", 255, kind, 11, 8, size, size) + content[at + 9 :]


def npy(*shape, fortran_order=False):
    file = io.BytesIO()
    header = {"descr": "|u1", "fortran_order": fortran_order, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue()


def nifti(*shape, offset=544):
    header = nibabel.Nifti2Header()
    header.set_data_dtype("u1")
    header.set_data_shape(shape)
    header["vox_offset"] = offset
    return header.binaryblock + bytes(4)


def claim(page=0, **tags):
    """Overwrites tags of in.tif, and leaves its samples as they are."""
    with tifffile.TiffFile("in.tif", mode="r+b") as file:
        for name, value in tags.items():
            file.pages[page].tags[name].overwrite(value, dtype="I")
    return "in.tif"


def exr(codec, tiled=False, parts=1, samples=SMALL):
    attributes = {"compression": getattr(OpenEXR, f"{codec}_COMPRESSION")}
    if tiled:
        attributes |= {"type": OpenEXR.tiledimage, "tiles": OpenEXR.TileDescription()}
        attributes["tiles"].xSize = attributes["tiles"].ySize = max(samples.shape)
    channels = {"Y": samples.astype("f2"), "A": samples.astype("f4"), "id": samples.astype("u4")}
    write_exr("in.exr", {f"part{i}": channels for i in range(parts)}, **attributes)
    return Path("in.exr").read_bytes()


def with_last(content, attribute, *numbers, skip=4):
    """Overwrites the start of an EXR attribute's last value, or its size if `skip` is 0."""
    at = content.rindex(attribute) + len(attribute) + skip
    return content[:at] + np.array(numbers, "<i4").tobytes() + content[at + 4 * len(numbers) :]


WINDOW, TILES = b"dataWindow\0box2i\0", b"tiles\0tiledesc\0"
HEADERS = {
    "PNG": (png(HUGE, HUGE), "cut short"),
    "PNG of one row": (png(2**29, 1), "cut short"),
    "JPEG": (jpeg(0xC0, HUGE), "cut short"),
    "progressive JPEG": (jpeg(0xC2, HUGE), "cut short"),
    "arithmetic JPEG": (jpeg(0xC9, HUGE), "cut short"),
    "JPEG past the limit": (jpeg(0xC0, 65535), "65500"),
    "plain PBM": (b"P1 60000 60000 1", "cut short"),
    "PBM": (b"P4 60000 60000 1", "cut short"),
    "plain PPM": (b"P3 60000 60000 255 1", "cut short"),
    "PGM": (b"P5 60000 60000 65535 1", "cut short"),
    "PFM": (b"PF 60000 60000 -1 1", "cut short"),
    "NPY": (npy(HUGE, HUGE), "cut short"),
    "NPY past the limit": (npy(2**20, 2**20, 2**20), "limit of 2^48"),
    "NIfTI": (nifti(2000, 2000, 2000), "cut short"),
    "NIfTI extensions": (nifti(2, 2, offset=2**28), "cut short"),
    "NIfTI past the limit": (nifti(2**20, 2**20, 2**20), "limit of 2^48"),
    "gzipped NIfTI": (gzip.compress(nifti(2000, 2000, 2000)), "cut short"),
    "gzipped NIfTI extensions": (gzip.compress(nifti(2, 2, offset=2**28)), "cut short"),
}


@pytest.mark.parametrize("content, cause", HEADERS.values(), ids=HEADERS)
def test_a_header_alone(content, cause):
    assert cause in cheap_refusal(saved(content))


@pytest.mark.parametrize(
    "content, holes, cause",
    [
        (png(2**29 + 1, 1), 2**20, "limit of 2^29"),
        (png(2**20, 2**20), 2**31, "limit of 256 GiB"),
        (npy(2**29 + 1), 2**29 + 1, "limit of 2^29"),
        (npy(2**13, 2**13, 2**13, fortran_order=True), 2**39, "limit of 256 GiB"),
        (b"P5 1048576 1048576 255\n", 2**40, "limit of 256 GiB"),
    ],
    ids=["wide PNG", "large PNG", "long NPY", "Fortran NPY", "large PGM"],
)
def test_a_file_that_is_long_enough_but_past_a_limit(content, holes, cause):
    assert cause in cheap_refusal(saved(content, holes))
    Path("in").unlink()


def test_a_raw_layout_and_a_slice_in_a_folder():
    assert "but the file has 9" in cheap_refusal(saved(bytes(9)), "--raw", "9999x9999x9999,u8")
    Path("scan").mkdir()
    for number in range(3):
        Path(f"scan/{number}.png").write_bytes(png(HUGE, HUGE))
    assert "0.png: the file is cut short" in cheap_refusal("scan")


# The scans are counted during the run, and under a sanitizer the open driver alone passes MOST_KIB.
@pytest.mark.unsanitized
def test_a_jpeg_of_endless_scans():
    head, first, *_ = jpeg(progressive=True).split(b"\xff\xda")
    # The scan gets full precision, which makes it valid to repeat it.
    first = first[:7] + b"\0" + first[8:]
    content = head + (b"\xff\xda" + first[: first.index(b"\xff\xc4")]) * 501 + b"\xff\xd9"
    assert "limit of 500 scans" in measure("-i", saved(content), "-o", "out.npy", status=1)


def test_text_in_a_png_is_not_unpacked():
    text = b"zTXtComment\0\0" + zlib.compress(b"a" * 7_000_000)
    assert not measure("--info", saved(png(1, 1, bytes(2), [text] * 30)), status=0)


@pytest.mark.parametrize("codec", [*TIFF_CODECS, "lerc", "webp"])
@pytest.mark.parametrize("tiled", [False, True], ids=["strips", "tiles"])
def test_a_tiff_block_that_is_too_small(codec, tiled):
    layout = {"tile": (32, 48)} if tiled else {"rowsperstrip": 32}
    tifffile.imwrite("in.tif", np.dstack([SMALL] * 3), compression=codec, metadata=None, **layout)
    blocks = {"TileWidth": HUGE, "TileLength": HUGE} if tiled else {"RowsPerStrip": HUGE}
    assert "cut short" in cheap_refusal(claim(ImageWidth=HUGE, ImageLength=HUGE, **blocks))


@pytest.mark.parametrize("size", [(2**16, 2**16), (2**28, 1)])
def test_a_fax_that_is_too_small(size):
    Image.fromarray(SMALL > 99).save("in.tif", compression="group4")
    path = claim(ImageWidth=size[0], ImageLength=size[1], RowsPerStrip=size[1])
    assert "cut short" in cheap_refusal(path)


@pytest.mark.parametrize("layout", [{"rowsperstrip": 8}, {"tile": (16, 16)}], ids=str)
@pytest.mark.parametrize("height", [64, 2**20, 2**28])
def test_a_tiff_that_lists_too_few_blocks(layout, height):
    tifffile.imwrite("in.tif", SMALL, compression="zlib", metadata=None, **layout)
    assert "Incorrect count" in cheap_refusal(claim(ImageLength=height))


def test_tiff_pages_that_are_not_there():
    stack = np.stack([SMALL] * 5)
    tifffile.imwrite("in.tif", stack, compression="zlib", metadata=None)
    assert "page 5 ends at" in cheap_refusal(claim(4, StripByteCounts=2**31))
    tifffile.imwrite("in.tif", SMALL, description="ImageJ=1.11a\nimages=999999\n", metadata=None)
    assert "describes 999999 pages" in cheap_refusal("in.tif")


def test_a_tiff_past_a_limit():
    tifffile.imwrite("in.tif", SMALL, compression="zlib", metadata=None)
    assert "limit of 2^29" in cheap_refusal(claim(ImageWidth=2**29 + 1))
    left_out = {"StripOffsets": 0, "StripByteCounts": 0}
    assert "limit of 64 MiB" in cheap_refusal(claim(ImageWidth=2**28, **left_out))
    directories = np.zeros(2**20 + 1, [("count", "<u2"), ("entry", "V12"), ("next", "<u4")])
    directories["count"] = 1
    directories["next"][:-1] = 8 + directories.itemsize * np.arange(1, len(directories))
    assert "limit of 2^20 pages" in cheap_refusal(saved(b"II*\0\x08\0\0\0" + directories.tobytes()))


@pytest.mark.parametrize("codec", EXR_CODECS)
def test_exr_lines_that_are_too_short(codec):
    content = with_last(exr(codec), WINDOW, 0, 0, 2**27, 31)
    assert "cut short" in cheap_refusal(saved(content))


@pytest.mark.parametrize("kind", [{}, {"tiled": True}, {"parts": 2}], ids=str)
@pytest.mark.parametrize("side", [HUGE, 2**28])
def test_an_exr_with_too_few_chunks(kind, side):
    content = with_last(exr("ZIP", **kind), WINDOW, 0, 0, side, side)
    assert re.search("cut short|number of tiles", cheap_refusal(saved(content)))


def test_an_exr_with_a_huge_tile_attribute_or_gap():
    content = with_last(exr("ZIP", tiled=True), WINDOW, 0, 0, 9999, 9999)
    assert "cut short" in cheap_refusal(saved(with_last(content, TILES, 10000, 10000)))
    content = with_last(exr("ZIP", parts=2), b"name\0string\0", 2**30, skip=0)
    assert "cut short" in cheap_refusal(saved(content))
    content = with_last(exr("NO", parts=2), WINDOW, 20000, 20000, 20047, 20031)
    assert "between its parts" in cheap_refusal(saved(content))


@pytest.mark.parametrize("layout", ["strip", "tiles", "compressed"])
@pytest.mark.parametrize("side, cause", [(30000, "cut short"), (2**16 + 48, "limit of 64000")])
def test_a_dng(layout, side, cause):
    mosaic = SMALL.astype("u2")
    options = {"tile": mosaic.shape} if layout == "tiles" else {}
    if layout == "compressed":
        options = {"shape": mosaic.shape, "dtype": "u2", "compression": "jpeg", "bitspersample": 16}
        mosaic = iter([imagecodecs.ljpeg_encode(mosaic, bitspersample=16)])
    tags = [(50706, "B", 4, [1, 4, 0, 0]), (33421, "H", 2, [2, 2]), (33422, "B", 4, [0, 1, 1, 2])]
    tifffile.imwrite("in.tif", mosaic, photometric="cfa", extratags=tags, metadata=None, **options)
    blocks = {"TileWidth": side} if layout == "tiles" else {"RowsPerStrip": side}
    assert cause in cheap_refusal(claim(ImageWidth=side, ImageLength=side, **blocks))


def assert_reads_as_zeros(path, shape):
    run("-i", path, "-o", "out.npy")
    samples = np.load("out.npy")
    assert samples.shape[:2] == shape and not samples.any()


BLANK = np.zeros((2048, 4096), "u1")


def test_blank_files_that_are_deflated():
    assert_reads_as_zeros(saved(png(4096, 2048, bytes(4097 * 2048))), BLANK.shape)
    assert_reads_as_zeros(saved(gzip.compress(nifti(4096, 2048) + BLANK.tobytes())), BLANK.shape)


@pytest.mark.parametrize("codec", [*TIFF_CODECS[1:], "lerc", "group4"])
def test_a_blank_tiff_in_one_strip(codec):
    if codec == "group4":
        Image.fromarray(BLANK > 0).save("in.tif", compression=codec, strip_size=BLANK.size)
    else:
        tifffile.imwrite("in.tif", BLANK, compression=codec, rowsperstrip=len(BLANK))
    assert_reads_as_zeros("in.tif", BLANK.shape)


def test_a_sparse_tiff():
    tifffile.imwrite("in.tif", BLANK + 1, tile=(1024, 1024))
    assert_reads_as_zeros(claim(TileOffsets=[0] * 8, TileByteCounts=[0] * 8), BLANK.shape)


@pytest.mark.parametrize("codec", EXR_CODECS[1:])
def test_a_blank_exr_in_one_tile(codec):
    exr(codec, tiled=True, samples=BLANK[:512, :1024])
    assert_reads_as_zeros("in.exr", (512, 1024))


@pytest.mark.parametrize("extension", ["npy", "nii", "tif"])
def test_the_last_slice_of_a_terabyte(extension):
    shape, last = (2**18, 2048, 2048), noise((2048, 2048), "u1")
    if extension == "tif":
        description = f"ImageJ=1.11a\nimages={shape[0]}\n"
        tifffile.imwrite("in", last, description=description, metadata=None)
    else:
        saved(npy(*shape) + last.tobytes() if extension == "npy" else nifti(*shape[::-1]))
    with open("in", "r+b") as file:
        file.seek(2**40 - last.size * (1 if extension == "nii" else 2), io.SEEK_END)
        file.write(last.tobytes())
    assert json.loads(run("--info", "in", "--json").stdout)["depth"] == shape[0]
    run("-i", "in", "-o", "out.npy", f"crop z={shape[0] - 1}")
    Path("in").unlink()
    np.testing.assert_array_equal(np.load("out.npy").squeeze(), last)
