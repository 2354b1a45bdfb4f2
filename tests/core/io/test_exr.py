"""Reading and writing EXR files, compared with OpenEXR's Python module."""

from pathlib import Path

import numpy as np
import OpenEXR
import pytest
from harness import data_files, noise, read_exr, read_pfm, refusal, run, write_exr

REWRITTEN = {"chunkCount", "compression", "type", "channels", "tiles"}
LOSSLESS = ["NO", "RLE", "ZIPS", "ZIP", "PIZ"]


def plain(header):
    """Returns the attributes that a copy must keep, in a form that can be compared."""
    return {name: repr(value) for name, value in header.items() if name not in REWRITTEN}


def assert_same_files(copy, original):
    for (header, channels), (first_header, first) in zip(
        read_exr(copy), read_exr(original), strict=True
    ):
        assert plain(header) == plain(first_header) and channels.keys() == first.keys()
        for name, samples in channels.items():
            assert samples.dtype == first[name].dtype
            # Releases of OpenEXR decode DWA a little differently.
            if first_header["compression"].name.startswith("DWA"):
                np.testing.assert_allclose(samples, first[name], rtol=4e-3, atol=1e-6)
            else:
                assert samples.tobytes() == first[name].tobytes()


@pytest.mark.sample(3)
@pytest.mark.parametrize("path", data_files("formats/exr/[!R]*.exr"))
def test_a_copy_keeps_every_part_channel_window_and_attribute(path):
    run("-i", path, "-o", "copy.exr")
    assert_same_files("copy.exr", path)


@pytest.mark.parametrize("path", data_files("formats/exr/Rec709_YC.exr"))
def test_luminance_and_chroma_become_rgb(path):
    run("-i", path, "-o", "out.npy")
    luminance = np.load("out.npy").astype(float) @ [0.2126, 0.7152, 0.0722]
    np.testing.assert_allclose(luminance, read_exr(path)[0][1]["Y"], rtol=5e-3, atol=1e-3)


@pytest.mark.parametrize("name", [*LOSSLESS, "PXR24", "B44", "B44A", "DWAA", "DWAB"])
@pytest.mark.parametrize("tiled", [False, True])
def test_every_compression_in_lines_and_in_tiles(name, tiled):
    attributes = {"compression": getattr(OpenEXR, f"{name}_COMPRESSION"), "owner": 'é " \n'}
    if tiled:
        attributes |= {"type": OpenEXR.tiledimage, "tiles": OpenEXR.TileDescription()}
    channels = {"G": noise((50, 70), "f2"), "Z": noise((50, 70)), "id": noise((50, 70), "u4")}
    write_exr("in.exr", {"only": channels}, **attributes)
    assert "integers of id were rounded" in run("-i", "in.exr", "-o", "copy.exr").stderr
    assert_same_files("copy.exr", "in.exr")
    header = read_exr("copy.exr")[0][0]
    assert header["compression"].name == f"{name if name in LOSSLESS else 'ZIP'}_COMPRESSION"
    assert ("tiles" in header) == tiled


@pytest.mark.parametrize("path", data_files("formats/exr/t08.exr"))
def test_a_shifted_file_filters_alike_and_keeps_both_windows(path):
    for name in ["t01", "t08"]:
        run("-i", path.with_stem(name), "-o", f"{name}.exr", "gaussian sigma=2")
    ((header, shifted),) = read_exr("t08.exr")
    np.testing.assert_equal(shifted, read_exr("t01.exr")[0][1])
    assert plain(header) == plain(read_exr(path)[0][0])


def test_a_crop_moves_a_negative_data_window():
    image, window = noise((6, 8)), (np.int32([-5, -9]), np.int32([2, -4]))
    write_exr("in.exr", {"only": {"Y": image}}, dataWindow=window, displayWindow=window)
    run("-i", "in.exr", "-o", "out.exr", "crop x=2 y=1 width=3")
    ((header, channels),) = read_exr("out.exr")
    np.testing.assert_array_equal(header["dataWindow"], [[-3, -8], [-1, -4]])
    np.testing.assert_array_equal(header["displayWindow"], window)
    np.testing.assert_array_equal(channels["Y"], image[1:, 2:5])


@pytest.mark.parametrize(
    "dtype, stored, names",
    [("f2", "f2", "RGBA"), ("f4", "f4", "Y"), ("u1", "f2", "YA"), ("u2", "f4", "RGB")]
    + [("f4", "f4", [f"C{i:04}" for i in range(11)])],
)
def test_an_image_without_names_comes_back(dtype, stored, names):
    image = noise((5, 7, len(names)), dtype)
    np.save("in.npy", image)
    run("-i", "in.npy", "--axes", "yxc", "-o", "out.exr")
    ((_, channels),) = read_exr("out.exr")
    assert {samples.dtype for samples in channels.values()} == {np.dtype(stored)}
    np.testing.assert_array_equal(np.dstack([channels[name] for name in names]), image)
    run("-i", "out.exr", "-o", "back.npy")
    np.testing.assert_array_equal(np.load("back.npy").reshape(image.shape), image)


def test_layers_are_picked_converted_and_written_alone():
    image = noise((4, 5, 7))
    names = ["R", "G", "B", "A", "N.X", "N.Y", "N.Z"]
    write_exr("in.exr", {"only": dict(zip(names, image.transpose(2, 0, 1), strict=True))})
    assert "6: N.Z" in run("--info", "in.exr").stdout
    pipeline = "convert type=f16 ! @half ; channels pick=2,1,0 ! @swapped ; channels layer=n"
    outputs = ["normal.pfm", "in=color.pfm", "half=half.exr", "swapped=swapped.exr"]
    done = run("-i", "in.exr", *(f"--output={name}" for name in outputs), pipeline)
    assert "cannot hold all 7 channels" in done.stderr
    np.testing.assert_array_equal(read_pfm("normal.pfm"), image[..., 4:])
    np.testing.assert_array_equal(read_pfm("color.pfm"), image[..., :3])
    np.testing.assert_array_equal(read_exr("half.exr")[0][1]["N.Y"], image[..., 5].astype("f2"))
    np.testing.assert_array_equal(read_exr("swapped.exr")[0][1]["R"], image[..., 2])


def test_every_half_comes_back_from_a_file_that_has_floats_too():
    halves = np.arange(1 << 16, dtype="u2").view("f2").reshape(256, 256)
    write_exr("in.exr", {"only": {"Y": halves, "Z": np.zeros(halves.shape, "f4")}})
    run("-i", "in.exr", "-o", "out.exr")
    assert read_exr("out.exr")[0][1]["Y"].tobytes() == halves.tobytes()


def test_a_damaged_file_gives_an_error_and_no_output():
    write_exr("whole.exr", {"only": {"Y": noise((100, 100), "u1").astype("f4")}})
    whole = Path("whole.exr").read_bytes()
    for content in [whole[:6], whole[:100], whole[:5000], whole[:-1], whole[:-900] + bytes(900)]:
        Path("bad.exr").write_bytes(content)
        assert "bad.exr" in run("-i", "bad.exr", "-o", "out.exr", status=1).stderr
        assert not Path("out.exr").exists()


@pytest.mark.parametrize("name", ["NO", "RLE", "ZIPS", "ZIP", "PXR24"])
def test_lines_that_are_shorter_than_the_header_says(name):
    compression = getattr(OpenEXR, f"{name}_COMPRESSION")
    write_exr("in.exr", {"only": {"Y": np.ones((40, 100), "f2")}}, compression=compression)
    window = b"dataWindow\0box2i\0\x10" + bytes(11)
    Path("in.exr").write_bytes(Path("in.exr").read_bytes().replace(window + b"c", window + b"d"))
    assert "in.exr" in run("-i", "in.exr", "-o", "out.npy", status=1).stderr


def test_a_row_that_is_too_long_is_refused():
    assert "2^23 samples" in refusal(np.zeros((1, 2**23 + 1), "u1"), "", output="out.exr")


def test_a_volume_is_refused():
    assert "volume" in refusal(noise((5, 5, 5)), "", output="out.exr")


@pytest.mark.parametrize("name", [*LOSSLESS, "PXR24", "B44", "B44A", "DWAA", "DWAB", "DEFLATE"])
def test_compress_chooses_the_method_of_every_part(name):
    ramp = np.linspace(0.25, 1, 40 * 70, dtype="f2").reshape(40, 70)
    write_exr("in.exr", {"a": {"G": ramp}, "b": {"G": ramp}}, compression=OpenEXR.PIZ_COMPRESSION)
    method = "none" if name == "NO" else name.lower()
    assert not run("-i", "in.exr", "-o", "out.exr", "--compress", method).stderr
    for header, channels in read_exr("out.exr"):
        assert header["compression"].name == f"{name}_COMPRESSION".replace("DEFLATE", "ZIP")
        np.testing.assert_allclose(channels["G"], ramp, 0.02 * name.startswith(("B44", "DWA")))


def test_an_unknown_compression_is_refused_with_the_choices():
    message = refusal(noise((4, 4)), "", "--compress", "zstd", output="out.exr", status=2)
    assert "'zstd'" in message and "piz" in message and "dwab" in message


def test_what_only_an_exr_holds_is_named_when_another_format_drops_it():
    window = (np.int32([0, 0]), np.int32([9, 9]))
    for attributes, words in [
        ({"chromaticities": (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329)}, None),
        ({"chromaticities": (0.7, 0.3, 0.2, 0.8, 0.1, 0.05, 0.3127, 0.329)}, "primaries"),
        ({"owner": "someone"}, "attributes"),
        ({"displayWindow": window}, "windows"),
    ]:
        write_exr("in.exr", {"only": dict.fromkeys("RGB", noise((4, 4)))}, **attributes)
        told = run("-i", "in.exr", "-o", "out.pfm").stderr
        assert words in told if words else not told
        assert not run("-i", "in.exr", "-o", "copy.exr").stderr
        assert_same_files("copy.exr", "in.exr")
