"""The first inputs and the words for png.c, which fills in the checksums."""

import struct
import zlib


def png(colour, *chunks):
    chunks = (b"IHDR" + struct.pack(">IIBB3x", 2, 1, 8, colour), *chunks, b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + bytes(4) for c in chunks
    )


def row(samples):
    return zlib.compress(bytes(range(samples + 1)), 0)


def control(number, width, disposal):
    return b"fcTL" + struct.pack(">5IHHBB", number, width, 1, 0, 0, 1, 25, disposal, 1)


def animation(colour, channels, *chunks):
    frames = [
        b"acTL" + struct.pack(">II", 3, 0),
        *chunks,
        control(0, 2, 0),
        b"IDAT" + row(2 * channels),
    ]
    for number, disposal in [(1, 2), (3, 1)]:
        frames += [
            control(number, 1, disposal),
            b"fdAT" + struct.pack(">I", number + 1) + row(channels),
        ]
    return png(colour, *frames)


def profile(kind, block):
    return f"tEXtRaw profile type {kind}\0\n{kind}\n{len(block):8}\n{block.hex()}\n".encode()


GREY = b"IDAT" + row(2)
EXIF = b"MM\0*" + struct.pack(">IH HHIH2x I", 8, 1, 256, 3, 1, 2, 0)
SEEDS = [
    animation(6, 4),
    animation(3, 1, b"PLTE" + bytes(range(9)), b"tRNS\0\x80"),
    png(0, GREY) * 2,
    png(0, b"gAMA\0\0\xb1\x8f", b"bKGD\0\1", b"pHYs\0\0\x2e\x23\0\0\x2e\x23\1", b"prVt", GREY),
    png(0, b"eXIf" + EXIF, profile("APP1", b"Exif\0\0" + EXIF), GREY, b"tEXtTitle\0A wall"),
    png(0, profile("iptc", b"8BIM\4\4\0\0\0\0\0\5\x1c\2\0\0\0\0"), GREY),
    png(0, b"iTXtXML:com.adobe.xmp\0\0\0en\0\0<x tiff:ImageWidth='9'/>", GREY),
    png(0, b"zTXtXML:com.adobe.xmp\0\0" + zlib.compress(b"<xmp:Thumbnails/>"), GREY),
]
WORDS = "acTL fcTL fdAT IDAT IEND tRNS PLTE iCCP zTXt iTXt exif xmp 8bim 8BIM"
