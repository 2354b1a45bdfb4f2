"""The first inputs of the target "tiff": a small file in each dialect that has binary tags."""

import struct

BYTE, ASCII, SHORT, LONG, RATIONAL, DOUBLE = 1, 2, 3, 4, 5, 12
SIZES = {BYTE: 1, ASCII: 1, SHORT: 2, LONG: 4, RATIONAL: 8, DOUBLE: 8}
FIRST_DIRECTORY = 256


def tiff(pages, tags, header=b"", axes=0):
    """Returns a file of 2x2 pages. Its samples end where the first directory starts."""
    out = bytearray(b"II*\0" + struct.pack("<I", FIRST_DIRECTORY) + header)
    out += bytes(range(len(out), FIRST_DIRECTORY))
    for page in range(pages):
        numbers = {256: 2, 257: 2, 258: 8, 262: 1, 273: 192 + 4 * page, 279: 4}
        entries = {code: (LONG, struct.pack("<I", value)) for code, value in numbers.items()}
        entries |= {} if page else tags
        values, start = b"", len(out) + 6 + 12 * len(entries)
        out += struct.pack("<H", len(entries))
        for code, (kind, data) in sorted(entries.items()):
            out += struct.pack("<HHI", code, kind, len(data) // SIZES[kind])
            out += (
                data.ljust(4, b"\0") if len(data) <= 4 else struct.pack("<I", start + len(values))
            )
            values += data if len(data) > 4 else b""
        out += struct.pack("<I", start + len(values) if page + 1 < pages else 0) + values
    return bytes([axes]) + out


def numbers(kind, *values):
    letter = {SHORT: "H", DOUBLE: "d"}.get(kind, "I")
    return kind, struct.pack(f"<{len(values)}{letter}", *values)


def text(value):
    return ASCII, value.encode() + b"\0"


ITEMS = [b"JIJIlbal\1\0\0\0gnar\1\0\0\0stul\2\0\0\0", b"a\0", bytes(32), bytes(768), b"1"]
IMAGEJ = {
    270: text("ImageJ=1\nimages=4\nchannels=2\nslices=2\ncf=1\nc0=1\nc1=2\nmax=9\nxorigin=1\n"),
    50838: numbers(LONG, *map(len, ITEMS)),
    50839: (BYTE, b"".join(ITEMS)),
}
LSM = struct.pack("<10I3d44xI", 0x0400494C, 272, 2, 2, 2, 1, 2, 1, 0, 0, 1e-6, 1e-6, 1e-6, 8)
AXES = [(b"X", 2), (b"Y", 2), (b"Z", 2), (b"Ch", 2)]
FLUOVIEW = bytes(284) + b"".join(struct.pack("<16si2d64s", *axis, 0, 1, b"um") for axis in AXES)
SIS = struct.pack("<4s54xHhhI10xh2d", b"SIS0", 1, 1, 0, 76, -9, 2, 2)
STK = {
    33628: numbers(LONG, 3, 1, 4, 8, 5, 8, 6, 16),
    33629: numbers(RATIONAL, 1, 2, 3, 4, 5, 6),
    33630: numbers(RATIONAL, 1, 1, 1, 1),
}
INDEX = struct.pack("<15I", 54773648, 40, 0, 0, 0, 0, 0, 0, 3453623, 1, 0, 0, 0, 0, FIRST_DIRECTORY)
SCANIMAGE = "SI.hChannels.channelSave = [1;2]\nSI.numSlices = 2\nSI.hFastZ.enable = true\n"
GEO = {
    33550: numbers(DOUBLE, 30, 30, 0),
    33922: numbers(DOUBLE, 0, 0, 0, 5, 4, 0),
    34264: numbers(DOUBLE, *range(16)),
    34735: numbers(SHORT, 1, 1, 0, 1, 1025, 0, 1, 2),
    42112: text('<Item name="STATISTICS_MEAN">1</Item>'),
    42113: text("-9999"),
}
OME = """<OME UUID="a"><Instrument ID="I"/><Image Name="n"><Pixels DimensionOrder="XYZCT" SizeC="2">
<Channel Name="a" Fluor="b"/><Channel/><TiffData><UUID FileName="input">a</UUID></TiffData>
<Plane TheC="1" PositionX="1"/></Pixels></Image><Image><Pixels DimensionOrder="XYZCT"><TiffData>
<UUID FileName="b">b</UUID></TiffData></Pixels></Image></OME>"""

SEEDS = [
    tiff(4, IMAGEJ),
    tiff(4, {34412: (BYTE, LSM)}, struct.pack("<7I", 0, 0, 1, 0, 20, 2, 65)),
    tiff(4, {34361: (BYTE, FLUOVIEW)}),
    tiff(4, {33471: text("[Dimension]\nZ=2\nBand=2\n"), 33560: numbers(LONG, 8)}, SIS),
    tiff(1, STK, struct.pack("<3I2s", 1, 2, 2, b"um")),
    tiff(1, {}, INDEX),
    tiff(4, {305: text(SCANIMAGE)}),
    tiff(2, {270: text("Aperio |MPP = 0.5")}),
    tiff(1, {33445: numbers(LONG, 2), 33446: numbers(RATIONAL, 1, 9)}),
    tiff(1, {43314: (BYTE, b"\2\0" * 131)}),
    tiff(1, GEO),
    tiff(2, {270: text(OME)}),
    tiff(4, {270: text('{"shape": [2, 2, 2, 2], "axes": "RZYX"}'), 700: text("<x/>")}, axes=4),
]
WORDS = "framesPerSlice hStackManager.enable state. order= truncated BinaryOnly ModuloAlongZ </scn>"
