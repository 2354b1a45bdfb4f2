"""Writes small DNG files with tifffile, for the tests of camera raw files."""

import struct

import numpy as np
import tifffile
from harness import noise
from PIL import Image, ImageOps

MOSAIC = noise((32, 48), "u2") >> 2
XYZ_TO_CAMERA = np.array([[65, -12, -9], [-38, 116, 25], [-4, 15, 61]]) / 100
TAG_TYPES = {
    "Make": "s",
    "Model": "s",
    "Orientation": "H",
    "DNGVersion": "B",
    "ColorMatrix1": "2i",
    "AsShotNeutral": "2I",
    "AsShotWhiteXY": "2I",
    "CFARepeatPatternDim": "H",
    "CFAPattern": "B",
    "BlackLevelRepeatDim": "H",
    "BlackLevel": "I",
    "WhiteLevel": "I",
    "ActiveArea": "I",
    "LinearizationTable": "H",
    "BlackLevelDeltaH": "2i",
    "BlackLevelDeltaV": "2i",
    "DefaultScale": "2I",
    "DefaultCropOrigin": "I",
    "DefaultCropSize": "I",
    "DefaultUserCrop": "2I",
    "BaselineExposure": "2i",
    "BaselineExposureOffset": "2i",
    "OpcodeList1": "B",
    "OpcodeList2": "B",
    "OpcodeList3": "B",
    "ProfileToneCurve": "f",
    "CFALayout": "H",
    "RowInterleaveFactor": "H",
    "DateTime": "s",
    "XMP": "B",
}


def fractions(numbers):
    """Returns numbers as the flat list of numerators and denominators that a TIFF tag holds."""
    return [part for number in np.ravel(numbers) for part in (round(number * 1000), 1000)]


def tags_of(pattern="rggb", **changes):
    """Returns a DNG's tags in tifffile's form. A tag that `changes` sets to None is left out.

    A tuple gives a tag's type and then its value.
    """
    values = {
        "Make": "Test",
        "Model": "One",
        "DNGVersion": [1, 4, 0, 0],
        "ColorMatrix1": fractions(XYZ_TO_CAMERA),
        "AsShotNeutral": fractions([0.25, 0.5, 0.4]),
        "CFARepeatPatternDim": pattern and [round(len(pattern) ** 0.5)] * 2,
        "CFAPattern": pattern and ["rgbcmy".index(letter) for letter in pattern],
        "BlackLevel": [512],
        "WhiteLevel": [16000],
    } | changes
    typed = {
        name: value if isinstance(value, tuple) else (TAG_TYPES[name], value)
        for name, value in values.items()
        if value
    }
    return [
        (tifffile.TIFF.TAGS[name], kind, len(value) // len(kind), value)
        for name, (kind, value) in typed.items()
    ]


def write_dng(samples=MOSAIC, pattern="rggb", options=None, **changes):
    """Writes in.dng. `options` go to tifffile.imwrite, and `changes` go to tags_of()."""
    options = {"photometric": "cfa" if pattern else "linear_raw"} | (options or {})
    tifffile.imwrite(
        "in.dng", samples, metadata=None, extratags=tags_of(pattern, **changes), **options
    )


def opcode(number, parameters=b"", optional=False):
    return struct.pack(">4I", number, 0x01030000, optional, len(parameters)) + parameters


def opcode_list(*opcodes):
    return struct.pack(">I", len(opcodes)) + b"".join(opcodes)


def gain_map(gains, area, pitch=(1, 1), planes=(0, 1), origin=(0, 0), spacing=None, **flags):
    """Returns a GainMap opcode. `gains` has rows, columns and planes, and pairs have y first."""
    spacing = spacing or [1 / max(points - 1, 1) for points in gains.shape[:2]]
    numbers = *area, *planes, *pitch, *gains.shape[:2], *spacing, *origin, gains.shape[2]
    return opcode(9, struct.pack(">10I4dI", *numbers) + gains.astype(">f4").tobytes(), **flags)


def upright(samples, orientation):
    """Applies an Exif orientation to an array, as Pillow does."""
    picture = Image.fromarray(samples)
    picture.getexif()[tifffile.TIFF.TAGS["Orientation"]] = orientation
    return np.asarray(ImageOps.exif_transpose(picture))
