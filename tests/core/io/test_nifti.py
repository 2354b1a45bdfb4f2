"""Reading and writing NIfTI files, compared with NiBabel."""

import gzip
from pathlib import Path

import nibabel
import numpy as np
import pytest
from harness import assert_rounded, data_files, noise, run
from scipy import ndimage
from scipy.spatial.transform import Rotation

CHANGED_BY_A_COPY = {"datatype", "bitpix", "scl_slope", "scl_inter"}


def affine(seed, spacing=(4, 4, -5)):
    made = np.eye(4)
    made[:3, :3] = Rotation.random(random_state=seed).as_matrix() * spacing
    made[:3, 3] = noise(3, seed=seed) * 100
    return made


def save(path, array, kind=nibabel.Nifti1Image, order="<"):
    image = kind(array, None, kind.header_class(endianness=order), dtype=array.dtype)
    image.set_qform(affine(1), 1)
    image.set_sform(affine(2), 4)
    nibabel.save(image, path)
    return nibabel.load(path)


def assert_same_header(ours, theirs):
    for key in set(theirs.header) - CHANGED_BY_A_COPY:
        np.testing.assert_array_equal(ours.header[key], theirs.header[key], err_msg=key)
    assert ours.header.extensions == theirs.header.extensions


@pytest.mark.parametrize("path", data_files("formats/nifti/*") + data_files("volumes/*"))
def test_real_files_read_as_nibabel_reads_them_and_a_copy_keeps_the_header(path):
    theirs = nibabel.load(path)
    run("-i", path, "-o", "out.npy", "-o", "in=out.nii.gz")
    np.testing.assert_allclose(np.load("out.npy").T, theirs.get_fdata(), 1e-7)
    ours = nibabel.load("out.nii.gz")
    np.testing.assert_allclose(ours.get_fdata(), theirs.get_fdata(), 1e-7)
    assert_same_header(ours, theirs)


@pytest.mark.sample(2, per="kind")
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("name, order", [("a.nii", ">"), ("a.nii.gz", "<")])
@pytest.mark.parametrize("shape", [(9, 8, 7), (9, 8, 7, 3), (9, 8, 7, 2, 3)])
def test_a_blur_keeps_both_forms_and_crosses_neither_time_nor_channels(kind, name, order, shape):
    before = save(name, noise(shape), kind, order)
    sigma = [1, 1, 0.8, 0, 0][: len(shape)]
    exact = ndimage.gaussian_filter(before.get_fdata(), sigma, mode="mirror")
    run("-i", name, "-o", f"out-{name}", "--host-memory", "2K", "gaussian sigma=4 physical=true")
    after = nibabel.load(f"out-{name}")
    assert type(after) is kind
    assert_rounded(after.get_fdata(dtype=np.float32), exact)
    assert_same_header(after, before)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f4", "f8"])
@pytest.mark.parametrize("slope, intercept", [(1, 0), (0.5, -3)])
def test_scaling_applies_once(dtype, slope, intercept):
    stored = np.arange(24, dtype=dtype).reshape(2, 3, 4)
    image = nibabel.Nifti1Image(stored, np.eye(4), dtype=dtype)
    image.header.set_slope_inter(slope, intercept)
    nibabel.save(image, "a.nii")
    for _ in range(2):
        run("-i", "a.nii", "-o", "a.nii")
    np.testing.assert_array_equal(nibabel.load("a.nii").get_fdata(), stored * slope + intercept)


@pytest.mark.parametrize("path", data_files("formats/nifti/functional.nii"))
def test_a_scaled_scan_spans_the_same_values_after_two_copies(path):
    for source in [path, "copy.nii"]:
        run("-i", source, "-o", "copy.nii")
        samples = nibabel.load("copy.nii").get_fdata()
        assert (samples.min(), samples.max()) == pytest.approx((629.8, 5571.6), abs=0.05)


def test_a_crop_stays_where_it_was_in_space():
    before = save("in.nii", noise((9, 8, 7)))
    run("-i", "in.nii", "-o", "out.nii", "crop x=1 y=2 z=3")
    after, step = nibabel.load("out.nii"), nibabel.affines.from_matvec(np.eye(3), [1, 2, 3])
    np.testing.assert_allclose(after.get_qform(), before.get_qform() @ step, atol=1e-4)
    np.testing.assert_allclose(after.get_sform(), before.get_sform() @ step, atol=1e-4)


def test_other_formats_become_nifti():
    half, colour = noise((5, 6, 7), np.float16), noise((5, 6, 7, 3), np.uint8)
    for name, array in [("half", half), ("colour", colour), ("long", noise((1, 40000)))]:
        np.save(f"{name}.npy", array)
        run("-i", f"{name}.npy", "-o", f"{name}.nii")
    np.testing.assert_array_equal(nibabel.load("half.nii").get_fdata().T, half)
    np.testing.assert_array_equal(nibabel.load("colour.nii").dataobj[...]["G"].T, colour[..., 1])
    assert nibabel.load("long.nii").shape == (40000, 1)
    run("-i", "colour.nii", "-o", "back.npy")
    np.testing.assert_array_equal(np.load("back.npy"), colour)


def test_spacing_crosses_to_tiff_and_back():
    image = nibabel.Nifti1Image(noise((5, 6, 7)), np.diag([0.5, 2, 3, 1]))
    image.header.set_xyzt_units("mm")
    nibabel.save(image, "in.nii")
    run("-i", "in.nii", "-o", "a.tif")
    run("-i", "a.tif", "-o", "out.nii")
    header = nibabel.load("out.nii").header
    assert (header.get_zooms(), header.get_xyzt_units()[0]) == ((0.5, 2, 3), "mm")


def flip_a_checksum_bit(content):
    return content[:-6] + bytes([content[-6] ^ 1]) + content[-5:]


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (lambda plain: plain[:-1], "cut short"),
        (lambda plain: gzip.compress(plain)[:-500], "cut short"),
        (lambda plain: flip_a_checksum_bit(gzip.compress(plain)), "damaged"),
        (lambda plain: flip_a_checksum_bit(gzip.compress(plain + bytes(2**21))), "damaged"),
        (lambda plain: gzip.compress(b"some text" * 99), "not NIfTI"),
        (lambda plain: plain[:344] + b"ni1\0", "pair"),
        (lambda plain: plain[:70] + b"\x20\0" + plain[72:], "complex"),
        (lambda plain: plain[:42] + b"\xff\xff" + plain[44:], "length -1"),
        (lambda plain: gzip.compress(plain[:42] + b"\xff\x7f" * 3 + plain[48:]), "cut short"),
    ],
)
def test_a_bad_file_is_refused_by_cause(spoil, cause):
    save("in.nii", noise((9, 8, 7)))
    Path("in.nii").write_bytes(spoil(Path("in.nii").read_bytes()))
    assert cause in run("-i", "in.nii", "-o", "out.nii", status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["in.nii"]
