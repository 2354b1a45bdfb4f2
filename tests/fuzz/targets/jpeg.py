"""The first inputs and the words for jpeg.c."""

import struct


def segment(code, data):
    return struct.pack(">BBH", 255, code, len(data) + 2) + data


def jpeg(*segments, width=3):
    """Returns a flat grey picture, whose Huffman tables have one code each."""
    tables = [segment(0xC4, bytes([kind, 1]) + bytes(16)) for kind in [0, 16]]
    frame = segment(0xC0, struct.pack(">BHH4B", 8, 2, width, 1, 1, 0x11, 0))
    scan = segment(0xDA, b"\1\1\0\0\x3f\0") + b"\x3f\xff\xd9"
    return b"".join(
        [b"\xff\xd8", *segments, segment(0xDB, b"\0" + b"\1" * 64), frame, *tables, scan]
    )


def directory(*entries, link=0):
    packed = b"".join(struct.pack("<HHII", *entry) for entry in entries)
    return (struct.pack("<H", len(entries)) + packed + struct.pack("<I", link)).ljust(100, b"\0")


HEADER = b"II*\0\x08\0\0\0"
LINKS = [(34665, 4, 1, 108), (34853, 4, 1, 208)]
EXIF = b"".join(
    [
        b"Exif\0\0" + HEADER,
        directory(
            (271, 2, 2, 65), (274, 3, 1, 6), (282, 5, 1, 508), (283, 5, 1, 508), *LINKS, link=408
        ),
        directory((33434, 5, 1, 508), (37500, 7, 16, 516), (40962, 3, 1, 3), (40965, 4, 1, 308)),
        directory((1, 2, 2, 78), (6, 5, 1, 508)),
        directory((1, 2, 4, 0x383952)),
        directory((513, 4, 1, 532), (514, 4, 1, 4)),
        struct.pack("<II", 300, 1) + b"FUJIFILM\x0c\0\0\0\0\0\0\0\xff\xd8\xff\xd9",
    ]
)
XMP = (
    b"http://ns.adobe.com/xap/1.0/\0<x xmlns:t='http://ns.adobe.com/tiff/1.0/' t:Orientation='6' "
    b'xmlns:C="http://ns.google.com/photos/1.0/container/"><t:ImageWidth>3</t:ImageWidth>'
    b"<C:Directory/></x>"
)
RESOURCES = b"Photoshop 3.0\08BIM\4\4\1a\0\0\0\5\x1c\2\0\0\0\08BIM\4\x25\0\0\0\0\0\0"
SEEDS = [
    jpeg(segment(0xE1, EXIF)) + jpeg(width=1),
    jpeg(segment(0xE1, EXIF), segment(0xE1, XMP)) + jpeg() + b"ftyp" * 5,
    jpeg(
        segment(0xE0, b"JFIF\0\1\1\1\0\x48\0\x60\0\0"),
        segment(0xED, RESOURCES),
        segment(0xFE, b"a"),
    ),
    jpeg(segment(0xE2, b"MPF\0" + HEADER + directory((0xB001, 4, 1, 2))))
    + jpeg()
    + b"\0\0"
    + jpeg(),
]
WORDS = "xmlns: xmp:Thumbnails exif:PixelXDimension </ /> 8BIM Nikon OLYMPUS Canon ICC_PROFILE"
