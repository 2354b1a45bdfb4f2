"""Reading and writing NIfTI files, compared with NiBabel."""

import gzip
import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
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


@pytest.mark.parametrize("axes", ["-1,2,3", "2,-3,1", "-3,-1,-2", "1,-2,-3"])
def test_both_forms_follow_a_filter_that_turns_the_image(axes):
    before = save("in.nii", noise((9, 8, 7)))
    run("-i", "in.nii", "-o", "out.nii", f"crop y=2 ! reorient axes={axes}")
    numbers = np.array(axes.split(","), int)
    turn = np.column_stack([np.arange(3), np.sign(numbers)])[np.argsort(abs(numbers))]
    after = nibabel.load("out.nii")
    for form in ["get_qform", "get_sform"]:
        stated = nibabel.Nifti1Image(before.get_fdata(), getattr(before, form)())
        theirs = stated.slicer[:, 2:].as_reoriented(turn)
        np.testing.assert_array_equal(after.get_fdata(), theirs.get_fdata())
        np.testing.assert_allclose(getattr(after, form)(), theirs.affine, atol=1e-4)


@pytest.mark.parametrize(
    "value, zooms, unit, factor",
    [
        ("1,2,3", (1, 2, 3), "mm", 1),
        ("0.5", (0.5, 0.5, 0.5), "mm", 1),
        ("1, 2, 3 µm", (1, 2, 3), "micron", 1e3),
        ("100nmx200nm", (0.1, 0.2, 5e3), "micron", 1e3),
        ("1,2,3cm", (10, 20, 30), "mm", 1),
    ],
)
def test_a_given_spacing_reaches_both_forms(value, zooms, unit, factor):
    before = save("in.nii", noise((9, 8, 7)))
    before.header.set_xyzt_units("mm")
    nibabel.save(before, "mm.nii")
    run("-i", "mm.nii", "-o", "out.nii", "--spacing", value, "crop x=2")
    after = nibabel.load("out.nii")
    assert after.header.get_zooms() == pytest.approx(zooms)
    assert after.header.get_xyzt_units()[0] == unit
    for form in ["get_qform", "get_sform"]:
        matrix, offset = nibabel.affines.to_matvec(getattr(before, form)())
        matrix = matrix / [4, 4, 5] * zooms
        exact = nibabel.affines.from_matvec(matrix, offset * factor + 2 * matrix[:, 0])
        np.testing.assert_allclose(getattr(after, form)(), exact, 1e-5, 1e-6)


@pytest.mark.parametrize(
    "value", ["0,1,1", "1,2,3,4", "1,,2", "-1", "nan", "1mm,2um", "4 furlongs"]
)
def test_a_wrong_spacing_is_refused_before_any_file_is_read(value):
    assert "--spacing" in run("-i", "no.nii", "-o", "a.nii", "--spacing", value, status=2).stderr


def test_an_unknown_spacing_stays_unknown():
    np.save("in.npy", noise((5, 6, 7)))
    run("-i", "in.npy", "-o", "a.nii", "--spacing", "4,4um")
    with open("a.nii", "rb") as file:
        header = nibabel.Nifti1Header.from_fileobj(file, check=False)
    assert list(header["pixdim"][1:4]) == [4, 4, 0]
    assert "spacing 4x4x? um" in run("--info", "a.nii").stdout
    words = ["-i", "a.nii", "-o", "b.nii", "gaussian sigma=8 physical=true"]
    assert "no spacing along z; give it one with --spacing" in run(*words, status=1).stderr
    run(*words, "--spacing", "4,4,8")
    exact = ndimage.gaussian_filter(np.load("in.npy"), (1, 2, 2), mode="mirror")
    assert_rounded(nibabel.load("b.nii").get_fdata().T, exact)
    np.testing.assert_allclose(nibabel.load("b.nii").affine, np.diag([4, 4, 8, 1]))


@pytest.mark.parametrize(
    "unit, seconds", [("sec", 720), ("msec", 0.72), ("usec", 720e-6), ("hz", None), (0, None)]
)
def test_the_frame_interval_needs_a_unit_of_time(unit, seconds):
    image = nibabel.Nifti1Image(noise((5, 6, 7, 2)), np.eye(4))
    image.header.set_zooms((1, 1, 1, 720))
    image.header.set_xyzt_units("mm", unit)
    nibabel.save(image, "in.nii")
    about = json.loads(run("--info", "in.nii", "--json").stdout)
    assert about.get("frame_interval") == pytest.approx(seconds)
    assert run("-i", "in.nii", "-o", "out.nii").stderr == ""
    assert_same_header(nibabel.load("out.nii"), nibabel.load("in.nii"))
    lost = "frame interval" if seconds else "step between frames"
    assert lost in run("-i", "in.nii", "-o", "out.npy").stderr


@pytest.mark.parametrize(
    "pipeline, field, phrase",
    [
        ("channels pick=0", "intent_code", "intent"),
        ("convert type=u8 scale=0.1", "cal_max", "display range"),
        ("crop z=1", "slice_code", "slice timing"),
    ],
)
def test_a_field_that_no_longer_holds_is_cleared_and_named(pipeline, field, phrase):
    image = nibabel.Nifti1Image(noise((5, 6, 7, 1, 3), np.int16), np.eye(4))
    image.header.set_slope_inter(0.5, 100)
    image.header.set_intent("vector")
    image.header.set_dim_info(slice=2)
    image.header["cal_max"], image.header["slice_code"] = 2000, 1
    nibabel.save(image, "in.nii")
    assert phrase in run("-i", "in.nii", "-o", "out.nii", pipeline).stderr
    after = nibabel.load("out.nii").header
    for name in ["intent_code", "cal_max", "slice_code"]:
        assert after[name] == (0 if name == field else image.header[name])


def test_one_warning_names_what_all_outputs_of_a_batch_leave_out():
    image = nibabel.Nifti1Image(noise((5, 6, 7)), affine(1))
    nibabel.save(image, "a.nii")
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"a note"))
    nibabel.save(image, "b.nii")
    words = ["-o", "{name}.npy", "-o", "in={name}.raw", "-o", "in=copy/{name}.nii"]
    (warning,) = [
        line for line in run("-i", "*.nii", *words).stderr.splitlines() if "warning" in line
    ]
    for lost in ["the spacing", "the orientation and position", "the NIfTI extensions"]:
        assert warning.count(lost) == 2
    assert "{name}.npy leaves out" in warning and "copy" not in warning


def test_the_frame_interval_crosses_to_tiff_and_back():
    image = nibabel.Nifti1Image(noise((5, 6, 7, 2)), np.eye(4))
    image.header.set_zooms((1, 1, 1, 750))
    image.header.set_xyzt_units("mm", "msec")
    nibabel.save(image, "in.nii")
    run("-i", "in.nii", "-o", "a.tif")
    with tifffile.TiffFile("a.tif") as file:
        assert file.imagej_metadata["finterval"] == 0.75
    run("-i", "a.tif", "-o", "out.nii")
    header = nibabel.load("out.nii").header
    assert (header.get_zooms()[3], header.get_xyzt_units()[1]) == (0.75, "sec")
