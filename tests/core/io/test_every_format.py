"""Paths with unusual characters in every format, and outside PBM and EXR files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import data_files, read_exr, run
from PIL import Image

SIGNATURES = {
    "png": b"\x89PNG",
    "jpg": b"\xff\xd8",
    "jpeg": b"\xff\xd8",
    "pgm": b"P5",
    "ppm": b"P6",
    "pnm": b"P5",
    "pfm": b"Pf",
    "npy": b"\x93NUMPY",
    "exr": b"v/1",
    "tif": b"II*",
    "tiff": b"II*",
    "ome.tif": b"II*",
    "btf": b"II+",
    "nii": b"\x5c\x01",
    "nii.gz": b"\x1f\x8b",
    "raw": b"dddd",
}
FOLDER = Path("Größe und Café")


@pytest.mark.parametrize("extension", SIGNATURES)
def test_capitals_spaces_and_accents_in_a_path(extension):
    flat = np.full((6, 7, 3) if extension == "ppm" else (6, 7), 100, "u1")
    np.save("in.npy", flat)
    FOLDER.mkdir()
    first = FOLDER / f"coupe à 1.{extension.upper()}"
    run("-i", "in.npy", "-o", first, "-o", f"in=plain.{extension}")
    assert first.read_bytes() == Path(f"plain.{extension}").read_bytes()
    assert first.read_bytes().startswith(SIGNATURES[extension])
    shutil.copy(first, FOLDER / f"coupe à 2.{extension.title()}")
    run("-i", FOLDER, "-o", "out.npy", *["--raw", "7x6,u8"] * (extension == "raw"))
    np.testing.assert_array_equal(np.load("out.npy"), [flat, flat])


@pytest.mark.parametrize("path", data_files("formats/raw/colorchart.dng"))
def test_a_camera_file_in_such_a_path(path):
    FOLDER.mkdir()
    copy = shutil.copy(path, FOLDER / "été 1.DNG")
    assert json.loads(run("--info", copy, "--json").stdout)["format"] == "camera raw"


@pytest.mark.parametrize("path", data_files("formats/pnm/*.pbm"))
def test_a_bitmap_reads_as_pillow_reads_it(path):
    run("-i", path, "-o", "out.npy")
    with Image.open(path) as theirs:
        np.testing.assert_array_equal(np.load("out.npy"), theirs.convert("L"))


@pytest.mark.sample(3)
@pytest.mark.parametrize("path", data_files("formats/exr/[!Rc]*.exr"))
def test_an_exr_reads_as_openexrs_module_reads_it(path):
    """Compares the samples themselves, since a copy would hide a fault that the writer undoes."""
    run("-i", path, "-o", "out.npy")
    ours, parts = np.atleast_3d(np.load("out.npy")), read_exr(path)
    names = json.loads(run("--info", path, "--json").stdout)["channel_names"]
    corner = np.min([header["dataWindow"][0] for header, _ in parts], axis=0)
    assert len(names) == sum(len(channels) for _, channels in parts)
    for header, channels in parts:
        (left, top), (right, bottom) = np.array(header["dataWindow"]) - corner
        for name, samples in channels.items():
            in_part = f"{header.get('name')}.{name}"
            index = names.index(in_part if in_part in names else name)
            np.testing.assert_array_equal(ours[top : bottom + 1, left : right + 1, index], samples)
