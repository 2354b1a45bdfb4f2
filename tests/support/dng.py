"""Writes small DNG files with tifffile, for the tests of camera raw files."""

import numpy as np
import tifffile
from harness import noise

MOSAIC = noise((32, 48), "u2") >> 2
XYZ_TO_CAMERA = np.array([[65, -12, -9], [-38, 116, 25], [-4, 15, 61]]) / 100
TAG_TYPES = {
    "Make": "s",
    "Model": "s",
    "Orientation": "H",
    "DNGVersion": "B",
    "ColorMatrix1": "2i",
    "AsShotNeutral": "2I",
    "CFARepeatPatternDim": "H",
    "CFAPattern": "B",
    "BlackLevelRepeatDim": "H",
    "BlackLevel": "I",
    "WhiteLevel": "I",
    "ActiveArea": "I",
}


def fractions(numbers):
    """Returns numbers as the flat list of numerators and denominators that a TIFF tag holds."""
    return [part for number in np.ravel(numbers) for part in (round(number * 1000), 1000)]


def tags_of(pattern="rggb", **changes):
    """Returns a DNG's tags in tifffile's form. A tag that `changes` sets to None is left out."""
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
    return [
        (tifffile.TIFF.TAGS[name], TAG_TYPES[name], len(value) // len(TAG_TYPES[name]), value)
        for name, value in values.items()
        if value
    ]


def write_dng(samples=MOSAIC, pattern="rggb", options=None, **changes):
    """Writes in.dng. `options` go to tifffile.imwrite, and `changes` go to tags_of()."""
    options = {"photometric": "cfa" if pattern else "linear_raw"} | (options or {})
    tifffile.imwrite(
        "in.dng", samples, metadata=None, extratags=tags_of(pattern, **changes), **options
    )
