"""Writes the first inputs and the dictionary of each fuzz target.

Usage: seeds.py FOLDER
"""

import runpy
import struct
import sys
from pathlib import Path

PIPELINES = [
    "gaussian sigma=2,1 border=constant value=-1 ! median radius=1 separable=yes",
    "\ufeffConvolve kernel = 1, 2 / 3, 4 # rows\r\n normalize=true ! convert type=u8 scale=.5",
    "@volume ! correlate kernel=1,2/3,4//5,6/7,8 ! nlm3d h=1 search=2 patch=1 center=max",
    "box radius=1 ! @soft ; @in ! expr f=a != b ? 2*a : b b=@soft type='f16' ! relu",
    '@side ! demosaic pattern="rggb" method=menon ! develop ! tonemap exposure=1 ! normalize',
    "channels pick=2,0 ! concat with=@side ! upsample ! maxpool ! crop x=0 width=1",
    "separable x=1,2,1 y=1 ! bilateral sigma=1 range=0.1 radius=2 ! convolve kernel=@side",
    "gaussian sigma=9 method=recursive truncate=3 physical=off ! denoise mode=hdr albedo=@in",
    "convert type=i32 scale=-3 offset=7 ! crop x=1 ! channels pick=0 ! convert type=u32 ! relu",
    "conv2d weights=random layer=any ! unet weights=random precision=f32",
]
FORMULAS = [
    "2*a - b/1.5e3 % 0x10",
    "a > 0 and not b <= 1 ? sqrt(abs(a)) : -x^2 ** y",
    "clamp(mix(a, b, .5), PI, inf) != width || !(channel == depth) && +nan",
    "where(isnan(a), atan2(z, height), max(e, channels))\r\n",
    "(" * 99 + "a" + ")" * 99,
    "a^4+" * 166 + "1",
]
TUNINGS = [
    "clfilter-tuning 1\n\ndevice a device\nbox u8x1 halo=1,1,0: variant=gpu,rows=8\n",
    "\ufeff# mine\r\nclfilter-tuning 1\r\ndevice B\r\nmedian\tf32x3 : rows = 2\r\nbox u8:\r\n",
    "clfilter-tuning 1\ndevice A\nbox " + "x" * 4080 + ":rows=2\n",
]
PNMS = [
    b"P1\n# comment\n3 2\n010 1 0 1\n",
    b"\xef\xbb\xbfP2 2 2 300\r\n0 1 299 300\r\n",
    b"P3 1 1 15 1 2 3",
    b"P4 9 2\n\xaa\x80\x55\x00",
    b"P5 2 2 255\r\n\n\r\0\xff",
    b"P6 1 2 65535\n" + bytes(range(12)),
]
PFMS = [b"Pf\n2 2\n-1.0\n" + bytes(range(16)), b"PF 1 2 #\r\n 2.5e0\r\n" + bytes(range(28))]

# tiff.c reads the first byte: the number of pages less one, and bits for colour, planes and axes.
IMAGEJS = [
    b"\7ImageJ=1.54\nimages=8\nchannels=2\nslices=2\nframes=2\nunit=micron\nspacing=0.5\n",
    b"\0ImageJ=1.11a\nimages=6\nframes=6\nfinterval=2\ntunit=ms\nunit=nm\nyunit=mm\nzunit=m\n",
    b"\x19SCIFIO=1\r\nimages=2\r\nchannels=3\r\nslices=2\r\nunit=\\u00B5m\r\n",
    b"\x19SCIFIO=1\naxes=X,Y,Z,Channel,Time\nlengths=4,4,2,3,1\nscales=1,1,2,1,3\nunits=um,um,nm,,s\n",
    b'\5{"shape": [2, 3, 2, 3], "axes": "TZYX"}',
    b'\xa0{"shape": [2, 2, 2, 3], "truncated": true}',
]
OMES = [
    b'\7<OME><Pixels DimensionOrder="XYCZT" SizeC="2" SizeZ="2" SizeT="2" PhysicalSizeX="1.5" '
    b'PhysicalSizeZ="2" PhysicalSizeZUnit="nm" TimeIncrement="3" TimeIncrementUnit="ms">'
    b'<Channel Name="a&amp;b"/><Channel Name="\xc2\xb5"/><TiffData/></Pixels></OME>',
    b'\x19<?xml version="1.0"?><o:OME><o:Pixels DimensionOrder="XYZTC" SizeC="3" SizeZ="2">'
    b'<TiffData IFD="1"/><TiffData FirstZ="1" IFD="0" PlaneCount="1"/></o:Pixels></o:OME>',
    b'\0<!DOCTYPE OME><OME><Pixels DimensionOrder="XYTCZ" SizeT="4"/></OME>',
    b'\x20<!DOCTYPE OME [<!ENTITY n "4">]><OME>&n;</OME>',
    b"\0<OME>" + b"<a>" * 255,
]

NUMBERS = "0 1 -1 255 256 4096 65535 65536 1048576 536870912 2147483648 9223372036854775807"
REALS = NUMBERS + " 1e38 1e308 1e-45 1e-320 nan inf"
WORDS = {
    "pipeline": REALS + " ! ; @ = // # @in @side @volume \u2212 \u201c \xa0 border=wrap sigma= "
    "radius= truncate= search= patch= patch_sigma= rician=on mask= z= y= height= depth= offset=",
    "expr": REALS + " and or not <= >= == != && || ** min( pow( hypot( log1p( round( sign( \u2212",
    "imagej": REALS + " images= frames= slices= channels= spacing= inch min cm \xb5m",
    "ome": REALS + " FirstC= FirstT= PhysicalSizeY= PhysicalSizeXUnit= <Pixels/> <TiffData/> &#10;",
    "npy": NUMBERS + " True |b1 |i1 <u4 >i4 <u8 <i8 <f2 >f4 [ L",
    "pfm": REALS,
    "pnm": NUMBERS,
    "tuning": "device clfilter-tuning \ufeff # :",
}


def npy(axes, version, descr, shape, is_fortran=False):
    header = repr({"descr": descr, "fortran_order": is_fortran, "shape": shape}).encode()
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return bytes([axes]) + b"\x93NUMPY" + bytes([version, 0]) + length + header + bytes(range(192))


def nifti(version, order, datatype, dimensions, slope=0):
    dim = [len(dimensions), *dimensions] + [1] * (7 - len(dimensions))
    header = bytearray(352 if version == 1 else 544)
    places = {
        1: [(40, "8h"), (70, "h"), (76, "4f"), (108, "f"), (112, "f"), (123, "b"), (344, "4s")],
        2: [(16, "8q"), (12, "h"), (104, "4d"), (168, "q"), (176, "d"), (500, "i"), (4, "8s")],
    }[version]
    magic = b"n+%d\0\r\n\x1a\n" % version
    values = [dim, [datatype], [1, 0.5, 2, 3], [len(header)], [slope], [2], [magic]]
    struct.pack_into(order + "i", header, 0, len(header) - 4)
    for (offset, layout), fields in zip(places, values, strict=True):
        struct.pack_into(order + layout, header, offset, *fields)
    return bytes(header) + bytes(range(192))


def tza(layers, kind):
    """Returns a weight file whose conv layers have one output each and share their samples."""
    samples = struct.pack("<36" + {b"h": "e", b"f": "f"}[kind], *range(36))
    table = struct.pack("<I", 2 * len(layers))
    for name, inputs in layers.items():
        for suffix, shape, layout in [("weight", (1, inputs, 3, 3), b"oihw"), ("bias", (1,), b"x")]:
            full = f"{name}.{suffix}".encode()
            table += struct.pack("<H", len(full)) + full
            table += struct.pack(f"<B{len(shape)}I", len(shape), *shape)
            table += layout + kind + struct.pack("<Q", 12)
    return struct.pack("<HBBQ", 0x41D7, 2, 0, 12 + len(samples)) + samples + table


def network():
    layers = {f"enc_conv{name}": 1 for name in ["0", "1", "2", "3", "4", "5a", "5b"]}
    for level in range(1, 5):
        layers |= {f"dec_conv{level}a": 2, f"dec_conv{level}b": 1}
    return layers | {"enc_conv0": 3, "dec_conv1a": 4, "dec_conv0": 1}


def cache_entry(key, binary):
    checksum = 0xCBF29CE484222325
    for byte in binary:
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    return struct.pack("=8sQQQ", b"clfkrn1", len(key), len(binary), checksum) + key + binary


SEEDS = {
    "cache": [cache_entry(b"kernel void copy() {}", b"a binary")],
    "expr": FORMULAS,
    "imagej": IMAGEJS,
    "nifti": [
        nifti(1, "<", 4, [3, 2, 2], slope=2),
        nifti(1, ">", 128, [2, 2]),
        nifti(2, "<", 64, [2, 1, 3, 2, 2]),
        nifti(2, ">", 16, [4]),
        nifti(1, ">", 8, [3, 2]),
        nifti(2, "<", 768, [2, 2, 2]),
    ],
    "npy": [
        npy(0, 1, "|u1", (2, 3)),
        npy(0, 2, ">f8", (2, 3, 4), is_fortran=True),
        npy(2, 3, "<i2", (2, 3, 5)),
        npy(5, 1, "<f4", (2, 2, 3, 2, 2)),
        npy(0, 1, "<u4", (2, 3)),
        npy(0, 1, ">i4", (3, 2, 4), is_fortran=True),
    ],
    "ome": OMES,
    "pfm": PFMS,
    "pipeline": PIPELINES,
    "pnm": PNMS,
    "tuning": TUNINGS,
    "tza": [tza({"enc_conv0": 3}, b"f"), tza(network(), b"h"), b"version https://git-lfs.example"],
}


def main(folder):
    # A target may bring its own seeds and words, in a Python file beside it.
    for script in Path(__file__).parent.glob("targets/*.py"):
        own = runpy.run_path(str(script))
        SEEDS[script.stem], WORDS[script.stem] = own["SEEDS"], own.get("WORDS", "0")
    for target, seeds in SEEDS.items():
        (folder / target).mkdir(parents=True)
        for number, seed in enumerate(seeds):
            content = seed.encode() if isinstance(seed, str) else seed
            (folder / target / str(number)).write_bytes(content)
        words = [word.encode() for word in WORDS.get(target, "0").split(" ")]
        lines = ['"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in words]
        (folder / f"{target}.dict").write_text("".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
