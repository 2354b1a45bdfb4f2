"""32-bit integers stay exact wherever samples are only moved, and become f32 everywhere else."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from harness import BUILD, apply, call, noise, read_exr, read_pfm, refusal, run, write_exr
from scipy import ndimage

NAMES = {"u1": "u8", "u2": "u16", "i2": "i16", "u4": "u32", "i4": "i32"}
each_type = pytest.mark.parametrize("dtype", ["u4", "i4"])


def labels(shape, dtype):
    """Returns noise over the type's whole range, which starts with its two extremes."""
    image = noise(shape, dtype)
    image.flat[:2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    return image


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


# ---- Filters -----------------------------------------------------------------------------------


@pytest.mark.sample(2)
@each_type
@pytest.mark.parametrize("words", [(), ("--tile", 4), ("--host-memory", "4K")], ids=str)
def test_moving_and_selecting_is_exact(dtype, words):
    image = labels((6, 9, 37, 7), dtype)
    assert_same(apply(image, "", *words), image)
    moved = apply(image, "channels pick=6,0 ! crop x=3 z=1 height=5 ! convert", *words)
    assert_same(moved, image[1:, :5, 3:][..., [6, 0]])


@pytest.mark.sample(1)
@each_type
def test_repeating_pooling_and_joining_are_exact(dtype):
    image = labels((6, 10, 2), dtype)
    pooled = image.reshape(3, 2, 5, 2, 2).max((1, 3)).repeat(2, 0).repeat(2, 1)
    assert_same(apply(image, "maxpool ! upsample ! concat with=@in"), np.dstack([pooled, image]))


def test_integers_join_floats_as_floats():
    image, other = labels((6, 10, 2), "u4"), noise((6, 10, 2))
    assert_same(apply(image, "concat with=@b", b=other), np.dstack([image.astype("f4"), other]))


def test_what_is_opaque_outlasts_a_stay_in_integers():
    image = noise((6, 10, 4), "u1")
    expected = apply(image, "convert type=f32 ! premultiply")
    assert_same(apply(image, "convert type=u32 ! premultiply"), expected)


@pytest.mark.sample(3)
@pytest.mark.parametrize(
    "source, target", [(a, b) for a in NAMES for b in NAMES if "4" in a + b], ids=str
)
@pytest.mark.parametrize("scale, offset", [(1, 0), (-1, 2**31 - 1), (65537, -7)])
def test_converting_by_whole_numbers_is_exact(source, target, scale, offset):
    image, limits = labels((5, 37), source), np.iinfo(target)
    image[1] >>= 17 if source[1] == "4" else 0
    expected = (image.astype("i8") * scale + offset).clip(limits.min, limits.max).astype(target)
    stage = f"convert type={NAMES[target]} scale={scale} offset={offset}"
    assert_same(apply(image, stage), expected)


@pytest.mark.sample(1)
@each_type
def test_floats_round_to_even_and_saturate(dtype):
    edges = [2**31 - 128, 2**31, 2**32 - 256, 2**32, 2**23 + 1, 0.5, 1.5, 2.5, 0.75, np.inf, 1e30]
    # The row is long enough for whole vectors and for the samples after the last one.
    image = np.tile(np.float32([*edges, *np.negative(edges), np.nan]), (2, 2))
    limits = np.iinfo(dtype)
    exact = np.nan_to_num(image.astype("f8")).round().clip(limits.min, limits.max).astype(dtype)
    stage = f"convert type={NAMES[dtype]}"
    assert_same(apply(image, stage), exact)
    assert_same(apply(image, stage + " ! convert type=f32"), exact.astype("f4"))


@pytest.mark.sample(2)
@each_type
@pytest.mark.parametrize("stage", ["convert scale=0.5", "crop x=1 ! box radius=1", "expr f=a+1"])
def test_computing_gives_what_floats_would_and_warns_of_rounding(dtype, stage):
    image = labels((9, 37), dtype)
    expected = apply(image.astype("f4"), stage)
    for words in [(), ("--host-memory", "1K")]:
        np.save("in.npy", image)
        warnings = run("-i", "in.npy", "-o", "out.npy", *words, stage).stderr
        assert warnings.count(f"in.npy: {image.dtype.name} values were rounded to f32") == 1
        assert_same(np.load("out.npy"), expected)
    np.save("in.npy", image >> 8)
    assert "rounded" not in run("-i", "in.npy", "-o", "out.npy", stage).stderr


def test_moving_does_not_warn():
    np.save("in.npy", labels((9, 37), "u4"))
    assert not run("-i", "in.npy", "-o", "out.npy", "crop x=1 ! convert type=i32").stderr


def test_a_further_input_is_converted_once():
    image, kernel = noise((9, 37)), np.arange(9, dtype="i4").reshape(3, 3)
    pipeline = "convolve kernel=@k ! convolve kernel=@k"
    expected = ndimage.convolve(image, kernel, mode="mirror")
    expected = ndimage.convolve(expected, kernel, mode="mirror")
    np.testing.assert_allclose(apply(image, pipeline, k=kernel), expected, 1e-5)
    shown = run("-i", "in.npy", "-i", "k=k.npy", "--explain", pipeline).stdout
    assert shown.count("int32_to_f32") == 1


def test_a_plugin_of_release_1_0_never_meets_the_types():
    old = "--plugin-path", BUILD / "tests/releases/1.0"
    image = labels((9, 37), "i4")
    expected = apply(image.astype("f4"), "smear", *old)
    assert_same(apply(image, "smear", *old), expected)
    assert_same(apply(image, "smear ! convert type=i32", *old), apply(expected, "convert type=i32"))
    shown = run("-i", "in.npy", "--explain", *old, "smear ! convert type=i32").stdout
    assert not any("smear" in line and "convert" in line for line in shown.splitlines())


def test_the_self_check_knows_the_types():
    image, env = labels((9, 37), "u4"), {"CLFILTER_SELF_CHECK": "on", "CLFILTER_CACHE": "cache"}
    np.save("in.npy", image >> 8)
    pipeline = "crop x=1 ! expr f=-a ! convert type=i32"
    assert not run("-i", "in.npy", "-o", "out.npy", pipeline, env=env).stderr
    assert_same(np.load("out.npy"), -(image[:, 1:] >> 8).astype("i4"))


def test_a_c_host_opts_in():
    call(BUILD / "tests/test-int32-host")


# ---- Files -------------------------------------------------------------------------------------


def read_nifti(path):
    return np.asarray(nibabel.load(path).dataobj).T


READERS = {
    "tif": tifffile.imread,
    "ome.tif": tifffile.imread,
    "btf": tifffile.imread,
    "nii": read_nifti,
    "nii.gz": read_nifti,
}


@each_type
@pytest.mark.parametrize("extension", READERS)
@pytest.mark.parametrize("shape", [(9, 11), (5, 9, 11)], ids=["picture", "volume"])
def test_files_keep_them(dtype, extension, shape):
    image, path = labels(shape, dtype), f"labels.{extension}"
    np.save("in.npy", image)
    assert "rounded" not in run("-i", "in.npy", "-o", path).stderr
    assert_same(READERS[extension](path).reshape(shape), image)
    run("-i", path, "-o", "out.npy", "--host-memory", "1K")
    assert_same(np.load("out.npy").reshape(shape), image)


@each_type
@pytest.mark.parametrize("method", ["deflate", "lzw", "zstd"])
def test_compressed_tiffs_keep_them(dtype, method):
    image = labels((40, 50, 3), dtype)
    layout = {"byteorder": ">", "tile": (16, 16), "photometric": "rgb", "planarconfig": "separate"}
    tifffile.imwrite("in.tif", image.transpose(2, 0, 1), compression="zlib", predictor=2, **layout)
    run("-i", "in.tif", "-o", "out.tif", "--compress", method)
    assert_same(tifffile.imread("out.tif"), image)


@each_type
def test_raw_files_and_folders_keep_them(dtype):
    image = labels((3, 9, 11), dtype)
    image.byteswap().tofile("in.raw")
    Path("slices").mkdir()
    run("-i", "in.raw", "--raw", f"11x9x3,{NAMES[dtype]},be", "-o", "slices/%d.tif")
    run("-i", "slices", "-o", "out.raw")
    assert_same(np.fromfile("out.raw", dtype), image.ravel())


@pytest.mark.parametrize("dtypes", [("u4", "i4", "u4"), ("f4", "f4", "i4"), ("i4", "i8", "i4")])
def test_a_folder_of_mixed_types_is_read_as_floats(dtypes):
    image = noise((3, 9, 11), "u2")
    Path("slices").mkdir()
    for z, dtype in enumerate(dtypes):
        np.save(f"slices/{z}.npy", image[z].astype(dtype))
    run("-i", "slices", "-o", "out.npy")
    assert_same(np.load("out.npy"), image.astype("f4"))


def test_an_exr_of_integers_is_u32():
    image = labels((9, 11, 2), "u4")
    write_exr("in.exr", {"": {"first": image[..., 0], "second": image[..., 1]}})
    assert "rounded" not in run("-i", "in.exr", "-o", "out.npy").stderr
    assert_same(np.load("out.npy"), image)
    run("-i", "in.exr", "-o", "out.exr", "crop x=2 ! channels pick=1")
    assert_same(read_exr("out.exr")[0][1]["second"], image[:, 2:, 1])
    run("-i", "in.exr", "-o", "out.exr", "expr f=a")
    assert_same(read_exr("out.exr")[0][1]["first"], image[..., 0])


def test_labels_are_not_multiplied_by_a_channel_that_passes_for_alpha():
    image = labels((9, 11, 4), "u4")
    tifffile.imwrite("in.tif", image, photometric="rgb", extrasamples=["unassalpha"])
    assert "the kind of alpha" in run("-i", "in.tif", "-o", "out.exr").stderr
    assert_same(np.dstack([read_exr("out.exr")[0][1][name] for name in "RGBA"]), image)


def test_a_format_of_floats_names_the_loss():
    image = labels((9, 11, 3), "i4")
    np.save("in.npy", image)
    for path in ["out.pfm", "out.exr"]:
        assert "beyond 2^24" in run("-i", "in.npy", "-o", path).stderr
    assert_same(read_pfm("out.pfm"), image.astype("f4"))
    assert_same(read_exr("out.exr")[0][1]["G"], image[..., 1].astype("f4"))


@pytest.mark.parametrize("extension, way_out", [("png", "u16"), ("pgm", "u16"), ("jpg", "u8")])
def test_a_format_of_small_integers_refuses_them(extension, way_out):
    message = refusal(labels((9, 11), "u4"), "", output=f"out.{extension}")
    assert "not u32" in message and f"'convert type={way_out}'" in message
