"""Compressed TIFF outputs, and what real ImageJ makes of our files and we of its calibrations."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from harness import ROOT, call, noise, run
from tiffs import as_tzyxc, assert_same, read

IMAGEJ = Path("/usr/share/java/ij.jar")


def open_in_imagej(paths):
    """Returns the planes of each file, and the words that say how ImageJ shows it."""
    if not IMAGEJ.exists() or not shutil.which("javac"):
        pytest.skip("install Debian's imagej and default-jdk-headless")
    program = ROOT / "tests/support/OpenInImageJ.java"
    done = call("java", "-Djava.awt.headless=true", "-Duser.home=.", "-cp", IMAGEJ, program, *paths)
    lines = {line.split()[0]: line.split()[1:] for line in done.stdout.splitlines() if line}
    assert set(paths) <= set(lines), done.stdout + done.stderr
    return {path: (np.loadtxt(path + ".txt", ndmin=2), lines[path]) for path in paths}


@pytest.mark.parametrize("method", ["deflate", "lzw", "zstd", "packbits", "lzma", "none"])
@pytest.mark.parametrize(
    "shape, axes, dtype",
    [
        ((700, 500, 3), "yxc", np.uint8),
        ((3, 4, 300, 500, 2), "tzyxc", np.int16),
        ((2, 400, 300, 5), "tyxc", np.float32),
    ],
)
@pytest.mark.parametrize("words", [(), ("--host-memory", "1M")], ids=["whole", "streamed"])
@pytest.mark.sample(12)
def test_each_compression_keeps_the_samples(method, shape, axes, dtype, words):
    np.save("in.npy", noise(shape, dtype))
    run("-i", "in.npy", "--axes", axes, "-o", "out.tif", "--compress", method, *words)
    assert_same(as_tzyxc("out.tif").ravel(), noise(shape, dtype).ravel())
    assert_same(read("out.tif")[0].ravel(), noise(shape, dtype).ravel())
    with tifffile.TiffFile("out.tif") as file:
        assert method.upper() in file.pages.first.compression.name


def test_a_mask_is_about_as_small_as_tifffile_makes_it():
    z, y, x = np.ogrid[:32, :512, :512]
    mask = (np.hypot(y - 256, x - 256) < 100 + 3 * z).astype(np.uint8)
    tifffile.imwrite("in.tif", mask, compression="zlib")
    run("-i", "in.tif", "-o", "out.tif", "--compress", "deflate")
    assert_same(tifffile.imread("out.tif"), mask)
    assert Path("out.tif").stat().st_size < 1.1 * Path("in.tif").stat().st_size


def test_an_unknown_compression_is_refused_with_the_choices():
    np.save("in.npy", noise((4, 5)))
    assert "deflate" in run("-i", "in.npy", "-o", "out.tif", "--compress", "piz", status=2).stderr


@pytest.mark.parametrize("words", [(), ("--host-memory", "1K")], ids=["whole", "streamed"])
def test_uncompressed_strips_are_in_the_order_of_their_pages(words):
    tifffile.imwrite("in.ome.tif", noise((2, 5, 9, 11)), metadata={"axes": "CZYX"})
    run("-i", "in.ome.tif", "-o", "out.tif", *words)
    with tifffile.TiffFile("out.tif") as file:
        assert set(np.diff([page.dataoffsets[0] for page in file.pages])) == {9 * 11 * 4}


def planes_for_imagej(path):
    """Returns a file's samples as the planes into which ImageJ takes them apart."""
    with tifffile.TiffFile(path) as file:
        pages = np.array([page.asarray() for page in file.pages]).astype(float)
        is_colour = file.pages.first.photometric.name == "RGB" and file.pages.first.dtype == "u1"
    if pages.ndim == 4:
        pages = pages[..., :3] @ [65536, 256, 1] if is_colour else np.moveaxis(pages, 3, 1)
    return pages.reshape(-1, pages.shape[-2] * pages.shape[-1])


@pytest.mark.long
def test_imagej_opens_each_output_whole_unless_there_is_a_warning():
    paths = []
    for dtype in [np.uint8, np.uint16, np.int16, np.float16, np.float32]:
        for channels in [1, 2, 3, 4, 5]:
            image = noise((2, channels, 3, 4, 5), dtype)
            np.save("picture.npy", np.moveaxis(image[0, :, 0], 0, 2))
            np.save("stack.npy", np.moveaxis(image, 1, 4))
            sources = {"picture.npy": ["--axes", "yxc"], "stack.npy": ["--axes", "tzyxc"]}
            if channels == 2 and dtype != np.float16:
                tifffile.imwrite("ome.tif", image, ome=True, metadata={"axes": "TCZYX"})
                sources["ome.tif"] = []
            if channels > 1:
                options = {"planarconfig": "contig", "metadata": None}
                options["photometric"] = "rgb" if channels == 3 else "minisblack"
                tifffile.imwrite("samples.tif", np.moveaxis(image[0], 0, 3), **options)
                sources["samples.tif"] = []
            for source, words in sources.items():
                for method in ["none", "deflate", "lzw"]:
                    path = f"{Path(source).stem}-{dtype.__name__}-{channels}-{method}.tif"
                    done = run("-i", source, "-o", path, "--compress", method, *words)
                    if "ImageJ cannot" not in done.stderr:
                        paths.append(path)
                    else:
                        assert dtype == np.float16 or (channels > 1 and source[:2] in ["pi", "sa"])
    for path, (planes, shown) in open_in_imagej(paths).items():
        np.testing.assert_array_equal(planes, planes_for_imagej(path), err_msg=path)
        if path.startswith("stack"):
            assert shown[1:3] == ["3", "2"], path
    assert "samples-uint16-3-none.tif" in paths


@pytest.mark.long
def test_imagej_shows_an_output_as_it_shows_the_input():
    metadata = {"axes": "TZCYX", "mode": "color", "Labels": [f"at{i}" for i in range(12)]}
    metadata |= {"LUTs": list(noise((2, 3, 256), np.uint8)), "Ranges": (31768, 33768, 5, 900)}
    metadata |= {"cf": 0, "c0": -32768, "c1": 1, "vunit": "HU"}
    tifffile.imwrite("in.tif", noise((2, 3, 2, 4, 5), np.uint16), imagej=True, metadata=metadata)
    run("-i", "in.tif", "-o", "out.tif")
    run("-i", "in.tif", "-o", "one.tif", "channels pick=0")
    seen = open_in_imagej(["in.tif", "out.tif", "one.tif"])
    assert seen["out.tif"][1] == seen["in.tif"][1]
    assert seen["one.tif"][1][3:6] == seen["in.tif"][1][3:6]
    assert_same(seen["out.tif"][0], seen["in.tif"][0])


@pytest.mark.long
def test_each_calibration_measures_what_it_does_in_imagej():
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    curve = "vunit=mg\nc0=20\nc1=0.02\nc2=30\nc3=200\nc4=1e-7\n"
    files = {f"cf{cf}.tif": (ramp, f"cf={cf}\n", "minisblack") for cf in [*range(14), 21]}
    files["inverted.tif"] = (ramp, "cf=21\n", "miniswhite")
    files["clipped.tif"] = (ramp, "cf=6\nzeroclip=true\n", "minisblack")
    files["signed.tif"] = (noise((16, 16), np.int16), "cf=0\n", "minisblack")
    for path, (image, lines, photometric) in files.items():
        description = f"ImageJ=1.53\n{lines}{curve}"
        tifffile.imwrite(
            path, image, description=description, photometric=photometric, metadata=None
        )
    for path, (planes, _) in open_in_imagej(list(files)).items():
        np.testing.assert_allclose(read(path)[0].ravel(), planes[0], 1e-6, 1e-9, err_msg=path)
