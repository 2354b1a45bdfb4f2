"""EXIF, XMP, IPTC, resolution and text on their way between JPEG and PNG, as Pillow reads them."""

import io
import struct
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import png
import pytest
import tifffile
from harness import noise, run
from PIL import Image, ImageOps, IptcImagePlugin, PngImagePlugin
from PIL.ExifTags import IFD, Base

PICTURE = noise((12, 20, 3), "u1")
IPTC = b"\x1c\2\x78\0\6A wall\x1c\2\x19\0\5brick"
XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
TIFF = "{http://ns.adobe.com/tiff/1.0/}"


def exif(orientation=1, order="<"):
    tags = Image.Exif()
    tags.endian = order
    tags.update({Base.Make: "Acme", Base.Artist: "A. Smith", Base.Orientation: orientation})
    tags[IFD.Exif] = {Base.ExposureTime: 0.004, Base.ExifImageWidth: 20, Base.ExifImageHeight: 12}
    tags[IFD.Exif][Base.MakerNote] = b"offsets that must not move"
    tags[IFD.GPSInfo] = {1: "N", 2: (51.0, 28.0, 40.0)}
    return tags.tobytes()


def xmp(attributes="", elements="", prefix="tiff"):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><r:RDF xmlns:r="r"><r:Description '
        f'xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:{prefix}="{TIFF[1:-1]}" {attributes}>'
        f"<xmp:Label>café</xmp:Label>{elements}</r:Description></r:RDF></x:xmpmeta>"
    ).encode()


def resource(number, data):
    return b"8BIM" + struct.pack(">HHI", number, 0, len(data)) + data + bytes(len(data) % 2)


def segment(code, data):
    return struct.pack(">BBH", 255, code, len(data) + 2) + data


def save_jpeg(*segments, **options):
    content = io.BytesIO()
    Image.fromarray(PICTURE).save(content, "JPEG", **options)
    Path("in.jpg").write_bytes(b"\xff\xd8" + b"".join(segments) + content.getvalue()[2:])
    return "in.jpg"


def save_png(*chunks, late=(), **options):
    """Writes in.png with further chunks before its samples, and with `late` ones after them."""
    Image.fromarray(PICTURE).save("in.png", **options)
    header, *middle, end = png.Reader(bytes=Path("in.png").read_bytes()).chunks()
    with open("in.png", "wb") as file:
        png.write_chunks(file, [header, *chunks, *middle, *late, end])
    return "in.png"


def raw_profile(kind, block):
    text = f"\n{kind}\n{len(block):8}\n{block.hex(chr(10), -36)}\n".encode()
    return b"zTXt", f"Raw profile type {kind}\0\0".encode() + zlib.compress(text)


def opened(path):
    picture = Image.open(io.BytesIO(Path(path).read_bytes()))
    picture.load()
    return picture


def kept(source, target, *pipeline):
    """Converts a file with no warning, and returns the result as Pillow opens it."""
    assert not run("-i", source, "-o", target, *pipeline).stderr
    return opened(target)


def dropped(source, target):
    warning = run("-i", source, "-o", target).stderr
    assert warning.count("\n") == 1
    return warning


def chunks_of(path):
    return list(png.Reader(bytes=Path(path).read_bytes()).chunks())


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("target", ["out.jpg", "out.png"])
def test_exif_travels_with_its_orientation_and_size_corrected(target, order):
    tags = kept(save_jpeg(exif=exif(6, order)), target, "crop width=7").getexif()
    assert (tags[Base.Make], tags[Base.Artist], tags[Base.Orientation]) == ("Acme", "A. Smith", 1)
    own = tags.get_ifd(IFD.Exif)
    assert (own[Base.ExifImageWidth], own[Base.ExifImageHeight]) == (7, 20)
    assert own[Base.ExposureTime] == 0.004 and tags.get_ifd(IFD.GPSInfo)[2] == (51, 28, 40)
    places = [
        block.index(b"offsets that") for block in [exif(6, order), opened(target).info["exif"]]
    ]
    assert places[0] == places[1]


@pytest.mark.parametrize("target", ["out.jpg", "out.png"])
@pytest.mark.parametrize(
    "chunks",
    [
        [(b"eXIf", exif(6)[6:])],
        [(b"eXIf", exif(6))],
        [raw_profile("exif", exif(6))],
        [raw_profile("APP1", exif(6)), raw_profile("APP1", XMP_PREFIX + xmp())],
    ],
    ids=["eXIf", "prefixed", "profile", "APP1"],
)
def test_a_png_is_not_turned_and_keeps_its_orientation(chunks, target):
    written = kept(save_png(late=chunks), target)
    assert written.size == (20, 12) and ImageOps.exif_transpose(written).size == (12, 20)
    assert written.getexif()[Base.Make] == "Acme"


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("start, can_move", [(b"offsets ", False), (b"FUJIFILM", True)])
def test_a_maker_note_passes_through_tiff_only_if_it_can_move(start, can_move, order):
    source = save_png((b"eXIf", exif(6, order)[6:].replace(b"offsets ", start)))
    assert ("maker's notes" in run("-i", source, "-o", "out.tif").stderr) != can_move
    tags = kept("out.tif", "out.jpg").getexif()
    assert tags[Base.Orientation] == 6 and tags.get_ifd(IFD.GPSInfo)[2] == (51, 28, 40)
    own = tags.get_ifd(IFD.Exif)
    assert own[Base.ExposureTime] == 0.004
    assert own.get(Base.MakerNote) == (start + b"that must not move" if can_move else None)


@pytest.mark.parametrize("kind, count", [(3, 2), (4, 1), (1, 1)])
def test_an_oddly_stored_orientation_is_reset_too(kind, count):
    block = b"Exif\0\0II*\0" + struct.pack("<IH HHII I", 8, 1, Base.Orientation, kind, count, 6, 0)
    assert kept(save_jpeg(exif=block), "once.jpg").size == (12, 20)
    assert kept("once.jpg", "twice.png").size == (12, 20)


@pytest.mark.parametrize("tail", [b"", b"more"])
def test_the_thumbnail_is_erased(tail):
    thumbnail = b"\xff\xd8the face before its blur\xff\xd9"
    first = struct.pack("<H HHI4s I", 1, Base.Make, 2, 4, b"Abc", 26)
    second = struct.pack("<H HHII HHII I", 2, 513, 4, 1, 56, 514, 4, 1, len(thumbnail), 0)
    block = b"Exif\0\0II*\0\x08\0\0\0" + first + second + thumbnail + tail
    assert opened(save_jpeg(exif=block)).getexif().get_ifd(IFD.IFD1)
    tags = kept("in.jpg", "out.jpg").getexif()
    assert tags[Base.Make] == "Abc" and not tags.get_ifd(IFD.IFD1)
    assert b"the face" not in Path("out.jpg").read_bytes()


@pytest.mark.parametrize("target", ["out.jpg", "out.png"])
@pytest.mark.parametrize(
    "packet",
    [
        xmp('tiff:Orientation="6" tiff:ImageWidth="20"'),
        xmp("t:Orientation = '6' t:ImageWidth='20'", prefix="t"),
        xmp("", "<tiff:Orientation>6</tiff:Orientation><tiff:ImageWidth>20</tiff:ImageWidth>"),
    ],
    ids=["attributes", "prefix", "elements"],
)
def test_xmp_is_corrected_too(packet, target):
    packet = packet.replace(b"<xmp:L", b"<xmp:Thumbnails><r:Alt/></xmp:Thumbnails><xmp:L")
    written = kept(save_jpeg(exif=exif(6), xmp=packet), target, "crop width=7")
    about = ElementTree.fromstring(written.info["xmp"])[0][0]
    assert about.attrib | {each.tag: each.text for each in about} == {
        "{http://ns.adobe.com/xap/1.0/}Label": "café",
        TIFF + "Orientation": "1",
        TIFF + "ImageWidth": "7",
    }


def test_an_orientation_that_only_xmp_states_still_holds():
    packet = xmp('tiff:Orientation="6"')
    written = kept(save_jpeg(xmp=packet), "out.jpg")
    assert written.size == (20, 12) and written.info["xmp"] == packet


@pytest.mark.parametrize("is_packed", [False, True])
def test_xmp_from_a_png(is_packed):
    texts = PngImagePlugin.PngInfo()
    texts.add_itxt("XML:com.adobe.xmp", xmp().decode(), "en", "XMP", zip=is_packed)
    assert kept(save_png(pnginfo=texts), "out.jpg").info["xmp"] == xmp()


def test_iptc_travels_through_png():
    resources = b"Photoshop 3.0\0" + resource(0x425, bytes(16)) + resource(0x404, IPTC)
    expected = IptcImagePlugin.getiptcinfo(opened(save_jpeg(segment(0xED, resources))))
    assert expected[2, 120] == b"A wall"
    profile = kept("in.jpg", "out.png").text["Raw profile type iptc"]
    assert IPTC in bytes.fromhex(profile.split(maxsplit=2)[2])
    for source in ["out.png", save_png(raw_profile("iptc", IPTC))]:
        assert IptcImagePlugin.getiptcinfo(kept(source, "out.jpg")) == expected


@pytest.mark.parametrize("target", ["out.jpg", "out.png"])
@pytest.mark.parametrize("save", [save_jpeg, save_png])
def test_the_resolution_travels(save, target):
    assert kept(save(dpi=(300, 72)), target).info["dpi"] == pytest.approx((300, 72), abs=0.013)


def test_a_resolution_in_exif_is_turned_with_the_picture():
    tags = Image.Exif()
    tags.update({Base.Orientation: 8, Base.XResolution: 300.0, Base.YResolution: 150.0})
    written = kept(save_jpeg(exif=tags), "out.jpg")
    assert written.info["dpi"] == (150, 300) and written.getexif()[Base.XResolution] == 150


@pytest.mark.parametrize("numbers", [(1000, 1000, 1), (3, 2, 0), (2835, 11811, 1), (1, 1, 1)])
def test_a_png_keeps_its_resolution_exactly(numbers):
    chunk = b"pHYs", struct.pack(">IIB", *numbers)
    kept(save_png(chunk), "out.png")
    assert chunk in chunks_of("out.png")


def test_a_resolution_is_no_spacing():
    words = "-i", save_png(dpi=(300, 300)), "-o", "out.npy", "gaussian sigma=1 physical=true"
    assert "spacing" in run(*words, status=1).stderr


def test_a_spacing_becomes_a_resolution_where_it_fits():
    about = {"imagej": True, "resolution": (10, 10), "metadata": {"unit": "um"}}
    tifffile.imwrite("in.tif", PICTURE[..., 0], **about)
    assert "spacing" not in run("-i", "in.tif", "-o", "out.png").stderr
    assert opened("out.png").info["dpi"] == pytest.approx((254000, 254000))
    assert "the spacing" in dropped("in.tif", "out.jpg")


def test_a_pngs_own_chunks_are_kept_or_named():
    own = [(b"gAMA", struct.pack(">I", 45455)), (b"bKGD", b"\0\1\0\2\0\3")]
    texts = [(b"tEXt", b"Title\0A wall"), (b"zTXt", b"Notes\0\0" + zlib.compress(b"long"))]
    kept(save_png(*own, texts[0], late=texts[1:]), "out.png")
    assert chunks_of("out.png")[1:5] == own + texts
    warning = dropped("in.png", "out.jpg")
    assert all(name in warning for name in ["colour chunks", "background", "text chunks"])
    assert "sBIT/prVt" in dropped(save_png((b"sBIT", b"\5\5\5"), (b"prVt", b"")), "out.png")


def test_a_jpegs_comment_is_kept_or_named():
    assert kept(save_jpeg(comment=b"a\0b"), "out.jpg").info["comment"] == b"a\0b"
    assert "comment" in dropped("in.jpg", "out.png")


@pytest.mark.parametrize(
    "extra, phrase",
    [
        (segment(0xE1, b"http://ns.adobe.com/xmp/extension/\0" + bytes(40)), "extended XMP"),
        (segment(0xED, b"Photoshop 3.0\0" + resource(2000, b"a path")), "Photoshop's resources"),
        (segment(0xEB, b"JP credentials"), "other programs' segments"),
    ],
)
def test_what_no_output_gets_is_named(extra, phrase):
    assert phrase in dropped(save_jpeg(extra), "out.jpg")


def test_blocks_that_are_too_large_for_a_jpeg_are_named():
    padding = b" " * 65536
    packet = b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + xmp() + padding
    save_png((b"eXIf", exif()[6:] + padding), packet, raw_profile("iptc", IPTC * 4000))
    assert kept("in.png", "out.png").info["xmp"] == xmp() + padding
    warning = dropped("in.png", "out.jpg")
    assert all(name in warning for name in ["EXIF", "XMP", "IPTC"])
    assert not opened("out.jpg").getexif()


def test_packed_metadata_past_the_limit_is_named():
    bomb = b"zTXt", b"XML:com.adobe.xmp\0\0" + zlib.compress(bytes(33 << 20))
    assert "too large" in dropped(save_png(bomb, bomb), "out.png")
    np.testing.assert_array_equal(opened("out.png"), PICTURE)


def test_a_format_without_metadata_names_it_all():
    warning = dropped(save_jpeg(exif=exif(), xmp=xmp(), dpi=(300, 300)), "out.ppm")
    assert all(name in warning for name in ["EXIF", "XMP", "resolution"])


def test_the_maximum_of_a_pnm_is_kept_or_named():
    Path("in.pgm").write_bytes(b"P5 1 1 4095\n\1\2")
    assert not run("-i", "in.pgm", "-o", "out.pgm").stderr
    assert b"4095" in Path("out.pgm").read_bytes() and "maximum" in dropped("in.pgm", "out.png")
