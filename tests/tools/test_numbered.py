"""Numbered outputs, such as slice_%04d.tif, which write a file for each slice or frame."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from harness import RUN, noise, read_png, run, write_exr
from numpy.testing import assert_array_equal

STREAMED = ["--host-memory", "200"]
READERS = {"tif": tifffile.imread, "png": read_png, "npy": np.load}
READERS["nii.gz"] = lambda path: np.asarray(nibabel.load(path).dataobj).T


def prepare(shape):
    Path("out").mkdir()
    np.save("in.npy", array := noise(shape, np.uint8))
    return array


def written():
    return sorted(os.listdir("out"))


@pytest.mark.parametrize("extension", READERS)
@pytest.mark.parametrize("axes", ["zyx", "tyx"])
@pytest.mark.parametrize("words", [[], STREAMED], ids=["whole", "streamed"])
def test_a_file_for_each_slice_or_frame_and_back(extension, axes, words):
    array = prepare((12, 20, 7))
    run("-i", "in.npy", "--axes", axes, "-o", f"out/s_%03d.{extension}", *words)
    assert written() == [f"s_{i:03}.{extension}" for i in range(12)]
    assert_array_equal(
        [READERS[extension](f"out/{name}") for name in written()], array, strict=True
    )
    run("-i", "out", "--axes", axes, "-o", "back.npy")
    assert_array_equal(np.load("back.npy"), array, strict=True)


@pytest.mark.parametrize("words", [[], STREAMED], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    "pattern, count, axes", [("t%d.tif", 2, "tzyx"), ("t%d_z%02d.png", 10, "tzyx,z=5")]
)
def test_a_series_of_volumes(pattern, count, axes, words):
    series = prepare((2, 5, 6, 7))
    run("-i", "in.npy", "--axes", "tzyx", "-o", f"out/{pattern}", *words)
    assert len(written()) == count
    assert_array_equal(np.ravel([READERS[n[-3:]](f"out/{n}") for n in written()]), series.ravel())
    run("-i", "out", "--axes", axes, "-o", "back.npy")
    assert_array_equal(np.load("back.npy"), series)


def test_a_format_of_pictures_asks_for_two_numbers():
    prepare((2, 5, 6, 7))
    done = run("-i", "in.npy", "--axes", "tzyx", "-o", "out/%d.png", status=1)
    assert "two numbers" in done.stderr and not written()


def test_each_slice_stays_at_its_place():
    Path("out").mkdir()
    affine = nibabel.affines.from_matvec([[0, 2, 0], [1, 0, 0], [0, 0, -3]], [5, 6, 7])
    nibabel.save(before := nibabel.Nifti1Image(noise((4, 5, 3)), affine), "in.nii")
    run("-i", "in.nii", "-o", "out/%d.nii")
    assert_array_equal(nibabel.load("out/2.nii").affine, before.slicer[:, :, 2:].affine)
    run("-i", "out", "-o", "back.nii")
    assert_array_equal(nibabel.load("back.nii").affine, affine)


def test_a_picture_s_layer_is_chosen_as_for_one_file():
    Path("out").mkdir()
    channels = {name: noise((6, 7), seed=i) for i, name in enumerate(["R", "G", "B", "depth.Z"])}
    write_exr("in.exr", {"": channels})
    assert "cannot hold all 4" in run("-i", "in.exr", "-o", "out/%d.pfm").stderr
    assert written() == ["0.pfm"]


@pytest.mark.parametrize(
    "pattern, last",
    [
        ("%s%n_%d.npy", "%s%n_4.npy"),
        ("50%%_%2d.npy", "50%_04.npy"),
        ("50%dose.npy", "50%dose.npy"),
        ("a%20day%%.npy", "a%20day%%.npy"),
        ("%099d.npy", "%099d.npy"),
    ],
)
def test_any_other_percent_sign_is_itself(pattern, last):
    prepare((5, 6, 7))
    run("-i", "in.npy", "-o", f"out/{pattern}")
    assert written()[-1] == last


@pytest.mark.parametrize("pattern", ["%d_%d_%d.npy", "%d%d.npy", "{name}%d.npy", "-.%d.npy"])
def test_a_wrong_pattern(pattern):
    run("-i", "in.npy", "-o", pattern, status=2)


def test_more_files_than_descriptors():
    array = prepare((1500, 6, 7))
    run(
        *["-i", "in.npy", "-o", "out/%04d.png"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    assert written() == [f"{i:04}.png" for i in range(1500)]
    assert_array_equal(read_png("out/1499.png"), array[-1])


def test_a_failure_at_the_last_file_leaves_all_as_they_were():
    prepare((300, 6, 7))
    Path("out/0.png").write_text("old")
    Path("out/299.png").mkdir()
    assert "299.png" in run("-i", "in.npy", "-o", "out/%d.png", *STREAMED, status=1).stderr
    assert written() == ["0.png", "299.png"] and Path("out/0.png").read_text() == "old"


def test_a_signal_leaves_no_file_or_all():
    prepare((5000, 6, 7))
    with subprocess.Popen([RUN, "-i", "in.npy", "-o", "out/%d.png"]) as process:
        while process.poll() is None and not written():
            time.sleep(0.001)
        process.send_signal(signal.SIGTERM)
    assert len(written()) in (0, 5000) and not any(name[0] == "." for name in written())


def test_files_of_a_longer_run_are_pointed_out():
    prepare((5, 6, 7))
    assert run("-i", "in.npy", "-o", "out/%d.png").stderr == ""
    assert "higher numbers" in run("-i", "in.npy", "-o", "out/%d.png", "crop z=1").stderr


def test_a_batch_keeps_a_name_as_it_is_and_resumes():
    volumes = {"a": noise((2, 6, 7)), "b%d": noise((3, 6, 7), seed=1)}
    for name, volume in volumes.items():
        np.save(f"{name}.npy", volume)
    words = ["-i", "*.npy", "-o", "out/{name}/{name}_%02d.tif"]
    run(*words)
    for name, volume in volumes.items():
        assert_array_equal(tifffile.imread(f"out/{name}/{name}_01.tif"), volume[1])
    assert "2 skipped" in run(*words, "--skip-existing").stderr
    assert "both be written" in run("-i", "*.npy", "-o", "out/%d.tif", status=2).stderr


@pytest.mark.parametrize("extension", ["tif", "ome.tif", "nii"])
def test_the_spacing_comes_back_from_the_folder(extension):
    prepare((5, 6, 7))
    for spacing, shown in [("2,3,4um", "2x3x4 um"), ("2,3um", "2x3x? um")]:
        run("-i", "in.npy", "--spacing", spacing, "-o", f"out/%d.{extension}")
        assert shown in run("--info", "out").stdout
