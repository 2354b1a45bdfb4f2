"""The inputs of a stage lie in the same space: the core turns a further one, or refuses it."""

import itertools
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from harness import ROOT, SUPPORT, assert_rounded, call, data_files, noise, run, write_exr
from scipy import ndimage
from scipy.spatial.transform import Rotation

ORIENTATIONS = [
    np.column_stack([order, signs])
    for order in itertools.permutations(range(3))
    for signs in itertools.product([1, -1], repeat=3)
]
FLIP_X = np.array([[0, -1], [1, 1], [2, 1]])
TURN_ALL = np.array([[2, -1], [0, 1], [1, -1]])
SHAPE = (17, 20, 23)
TAKE_SIDE = "expr f=b b=@m"
SHOWCASE = ["--plugin-path", SUPPORT / "plugins"]


def placed(degrees=(9, -4, 15), spacing=(0.9, 1.1, 3), offset=(-91.3, 126.7, -72.1)):
    turned = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    return nibabel.affines.from_matvec(turned * spacing, offset)


def save(path, array, affine=None, orientation=None, form="sform", unit="mm"):
    """Saves an array that lies at `affine`, with its voxels stored in another orientation."""
    image = nibabel.Nifti1Image(array, placed() if affine is None else affine)
    if orientation is not None:
        image = image.as_reoriented(orientation)
    saved = nibabel.Nifti1Image(np.asarray(image.dataobj), None)
    saved.header.set_zooms(image.header.get_zooms())
    saved.header.set_xyzt_units(unit)
    if form:
        getattr(saved, f"set_{form}")(image.affine, 1)
    nibabel.save(saved, path)


def load(path):
    return np.asarray(nibabel.load(path).dataobj)


def with_side(*words, **options):
    return run("-i", "in.nii", "-i", "m=m.nii", "-o", "out.nii", *words, **options)


@pytest.mark.parametrize("form", ["sform", "qform"])
@pytest.mark.parametrize(
    "words",
    [(), ("--tile", "8"), ("--host-memory", "8K"), ("--host-memory", "8K", "--tile", "9")],
    ids=["whole", "tiled", "streamed", "both"],
)
def test_all_48_orientations(form, words):
    side = noise(SHAPE, seed=1)
    save("in.nii", noise(SHAPE))
    chains = []
    for i, orientation in enumerate(ORIENTATIONS):
        save(f"m{i}.nii", side, orientation=orientation, form=form)
        words += ("-i", f"m{i}=m{i}.nii", "-o", f"o{i}=o{i}.nii")
        chains.append(f"@in ! expr f=b b=@m{i} ! @o{i}")
    notes = run("-i", "in.nii", *words, ";".join(chains)).stderr
    assert notes.count("to lie as @in does") == 47
    # An input whose slices become rows is held whole, which exceeds this budget.
    assert notes.count("warning") == notes.count("bytes of host memory") == ("8K" in words)
    for i in range(48):
        np.testing.assert_array_equal(load(f"o{i}.nii"), side)
        np.testing.assert_allclose(nibabel.load(f"o{i}.nii").affine, placed(), atol=1e-5)


@pytest.mark.parametrize("path", data_files("cases/nifti-mask-orientation"))
def test_a_mask_of_the_left_half_keeps_the_left_half(path):
    words = ["-i", path / "scan.nii", "-i", f"m={path}/mask.nii", "-o", "out.nii"]
    run(*words, "nlm3d h=0.3 search=2 mask=@m")
    assert load("out.nii")[:4].all() and not load("out.nii")[4:].any()


def test_a_filter_that_checks_sizes_gets_the_transposed_mask_with_each_frame():
    mask = (noise(SHAPE, seed=1) > 0.5).astype("u1")
    save("in.nii", noise((*SHAPE, 2)) + 1)
    save("m.nii", mask, orientation=TURN_ALL)
    with_side("nlm3d h=0.3 search=1 mask=@m", env={"CLFILTER_SELF_CHECK": "on"})
    np.testing.assert_array_equal(load("out.nii") > 0, np.stack([mask, mask], -1))


@pytest.mark.parametrize("orientation", [FLIP_X, -FLIP_X * [-1, 1], TURN_ALL])
@pytest.mark.parametrize("words", [("--tile", "8"), ("--host-memory", "8K", "--memory", "30K")])
def test_a_wrapped_halo_reaches_back_through_the_turn(orientation, words):
    side = noise(SHAPE, seed=1)
    save("in.nii", noise(SHAPE))
    save("m.nii", side, orientation=orientation)
    with_side(*words, f"{TAKE_SIDE} ! crop x=2 z=1 ! box radius=2 border=wrap")
    assert_rounded(load("out.nii"), ndimage.uniform_filter(side[2:, :, 1:], 5, mode="wrap"))


@pytest.mark.parametrize("words", [("--tile", "8"), ("--host-memory", "8K", "--tile", "8")])
def test_an_image_may_be_both_turned_and_written_as_it_is(words):
    side = noise((24, 24, 24), seed=1)
    save("in.nii", noise(side.shape))
    save("m.nii", side, orientation=TURN_ALL)
    with_side(*words, "-o", "d=d.nii", "@m ! expr f=2*a ! @d ; @in ! expr f=b b=@d")
    np.testing.assert_array_equal(load("out.nii"), 2 * side)
    np.testing.assert_array_equal(load("d.nii"), 2 * load("m.nii"))


def test_a_stranger_s_filter_is_served_too():
    first, side = noise(SHAPE), noise(SHAPE, seed=1)
    save("in.nii", first)
    save("m.nii", side, orientation=TURN_ALL)
    with_side(*SHOWCASE, "butterfly b=@m")
    np.testing.assert_array_equal(load("out.nii"), first + side)


def test_a_kernel_lies_in_no_space():
    first, kernel = noise(SHAPE), noise((3, 3, 3), seed=1)
    save("in.nii", first)
    save("m.nii", kernel, np.diag([-7, 7, 7, 1]))
    assert with_side("convolve kernel=@m").stderr == ""
    assert_rounded(load("out.nii"), ndimage.convolve(first, kernel, mode="mirror"))


@pytest.mark.parametrize("orientation", [None, FLIP_X])
@pytest.mark.parametrize(
    "affine, cause",
    [
        (placed(offset=(-91.1, 126.7, -72.1)), "origin"),
        (placed(spacing=(0.9, 1.11, 3)), "spacing along y"),
        (placed(degrees=(9, -4, 15.5)), "rotated by 0.49"),
        (placed(spacing=(-0.9, 1.1, 3)), "origin"),
    ],
)
def test_another_place_is_refused_by_cause_with_a_way_out(affine, cause, orientation):
    save("in.nii", noise(SHAPE))
    save("m.nii", noise(SHAPE, seed=1), affine, orientation)
    message = with_side(TAKE_SIDE, status=1).stderr
    assert cause in message and "--ignore-space" in message and not Path("out.nii").exists()
    assert with_side("--ignore-space", TAKE_SIDE).stderr == ""
    np.testing.assert_array_equal(load("out.nii"), load("m.nii"))


def test_exchanged_axes_are_refused_even_if_the_stored_sizes_agree():
    save("in.nii", noise(SHAPE))
    save("m.nii", noise(SHAPE), placed()[:, [1, 0, 2, 3]])
    assert "does not lie in the space" in with_side(TAKE_SIDE, status=1).stderr


@pytest.mark.parametrize("unit, factor", [("meter", 1e-3), ("micron", 1e3), ("unknown", 1)])
def test_units_are_converted(unit, factor):
    side = noise(SHAPE, seed=1)
    save("in.nii", noise(SHAPE))
    save("m.nii", side, np.diag([factor] * 3 + [1]) @ placed(), FLIP_X, unit=unit)
    with_side(TAKE_SIDE)
    np.testing.assert_array_equal(load("out.nii"), side)


@pytest.mark.parametrize("degrees", [0.01, 0.03, 0.1])
def test_a_quaternion_near_a_half_turn_is_exact_enough(degrees):
    affine, side = placed((0, 0, 180 - degrees)), noise((512, 400, 2), seed=1)
    save("in.nii", noise(side.shape), affine, form="qform")
    save("m.nii", side, affine, np.array([[0, -1], [1, -1], [2, 1]]))
    with_side(TAKE_SIDE)
    np.testing.assert_array_equal(load("out.nii"), side)


def test_the_sform_wins_over_the_qform():
    side = noise(SHAPE, seed=1)
    save("in.nii", noise(SHAPE))
    stored = nibabel.Nifti1Image(side, placed()).as_reoriented(FLIP_X)
    stored.set_qform(placed(), 1, update_affine=False)
    nibabel.save(stored, "m.nii")
    with_side(TAKE_SIDE)
    np.testing.assert_array_equal(load("out.nii"), side)


def test_crops_count():
    side = noise(SHAPE, seed=1)
    save("in.nii", noise(SHAPE))
    save("m.nii", side, orientation=FLIP_X)
    pipeline = "@m ! crop {} ! @c ; @in ! crop x=3 ! expr f=b b=@c"
    with_side(pipeline.format("width=14"))
    np.testing.assert_array_equal(load("out.nii"), side[3:])
    assert "off by -3 along x" in with_side(pipeline.format("x=3"), status=1).stderr


def test_a_pipeline_may_shift_an_image_against_itself():
    first = noise(SHAPE)
    save("in.nii", first)
    pipeline = "crop x=1 ! @next ; @in ! crop width=16 ! expr f=b-a b=@next"
    assert run("-i", "in.nii", "-o", "out.nii", pipeline).stderr == ""
    np.testing.assert_array_equal(load("out.nii"), np.diff(first, axis=0))


def test_a_mask_of_one_slice_serves_all_wherever_it_lies_along_z():
    mask = (noise((17, 20, 1), seed=1) > 0.5).astype("u1")
    save("in.nii", noise(SHAPE) + 1)
    save("m.nii", mask, placed() @ nibabel.affines.from_matvec(np.eye(3), [0, 0, 5]), FLIP_X)
    with_side("nlm3d h=0.3 search=1 mask=@m")
    np.testing.assert_array_equal(load("out.nii") > 0, np.broadcast_to(mask, SHAPE))


def test_an_image_with_no_place_is_taken_as_it_is():
    side = noise(SHAPE, seed=1)
    save("in.nii", noise(SHAPE))
    save("m.nii", side, form=None)
    np.save("m.npy", side.T)
    for name in ["m.nii", "m.npy"]:
        assert run("-i", "in.nii", "-i", f"m={name}", "-o", "out.nii", TAKE_SIDE).stderr == ""
        np.testing.assert_array_equal(load("out.nii"), side)


def test_a_batch_does_not_reuse_a_plan_for_another_orientation():
    side = noise((9, 9, 9), seed=1)
    for name, orientation in zip("abcd", [None, FLIP_X, None, TURN_ALL], strict=True):
        save(f"{name}.scan.nii", noise(side.shape), np.eye(4))
        save(f"{name}.mask.nii", side, np.eye(4), orientation)
    words = ["-i", "{name}.scan.nii", "-i", "m={name}.mask.nii", "-o", "out/{name}.nii"]
    assert "3 plans" in run(*words, "-j", "1", TAKE_SIDE).stderr
    for name in "abcd":
        np.testing.assert_array_equal(load(f"out/{name}.nii"), side)


def test_a_new_spacing_takes_the_mask_along():
    side = noise(SHAPE, seed=1)
    save("in.nii", noise(SHAPE))
    save("m.nii", side, orientation=TURN_ALL)
    with_side("--spacing", "4,5,6um", TAKE_SIDE)
    np.testing.assert_array_equal(load("out.nii"), side)
    assert "spacing" in with_side("--spacing", "m=2", TAKE_SIDE, status=1).stderr


def test_two_spacings_without_places_get_a_warning():
    side = noise((6, 7), seed=1)
    for name, step in [("in.tif", 2), ("m.tif", 3)]:
        tifffile.imwrite(name, side, imagej=True, resolution=(step, step), metadata={"unit": "um"})
    words = ["-i", "in.tif", "-i", "m=m.tif", "-o", "out.tif", f"{TAKE_SIDE} ! {TAKE_SIDE}"]
    warning = run(*words).stderr
    assert warning.count("warning: expr: @m may not lie") == 1 and "--ignore-space" in warning
    np.testing.assert_array_equal(tifffile.imread("out.tif"), side)
    for way_out in [["--ignore-space"], ["--spacing", "m=0.5um"]]:
        assert "may not lie" not in run(*words, *way_out).stderr


def test_two_data_windows_get_a_warning():
    for name, corner in [("in.exr", 0), ("m.exr", 4)]:
        window = (np.array([corner, 0], "i4"), np.array([corner + 6, 5], "i4"))
        write_exr(name, {"": {"Y": noise((6, 7))}}, dataWindow=window)
    words = ["-i", "in.exr", "-i", "m=m.exr", "-o", "out.exr", TAKE_SIDE]
    assert "origin is off by 4 along x" in run(*words).stderr


UNDECLARED = r"""
#include <clfilter/plugin.h>
const clf_source clf_sources[] = {{"take.cl",
    "CLF_INLINE void take(clf_image b, clf_image out) { int4 at; const clf_border none = {0, 0};"
    "if (clf_work_site(out, &at)) clf_write(out, at, clf_read(b, at, none)); }"}, {0}};
static void record(clf_builder *b) {
    clf_launch(b, &(clf_kernel){"take.cl", "take",
                                CLF_OPERANDS(CLF_VIEW(*b->in[1]), CLF_VIEW(*b->out[0]))});
}
CLF_PLUGIN(&(const clf_filter){"take", "Takes b", .record = record,
                               .inputs = (const clf_port[]){{"in"}, {"b"}, {0}}});
"""


@pytest.mark.unsanitized
def test_a_filter_that_declares_no_reach_is_served_where_that_is_safe():
    flags = ["-shared", "-fPIC", "-I", ROOT / "include", "-o", "take.so"]
    call("cc", *flags, "-xc", "-", input=UNDECLARED)
    side, words = noise(SHAPE, seed=1), ["--plugin-path", ".", "take b=@m"]
    save("in.nii", noise(SHAPE))
    save("m.nii", side, orientation=TURN_ALL)
    with_side(*words)
    np.testing.assert_array_equal(load("out.nii"), side)
    save("m.nii", side, np.diag([-1, 1, 1, 1]))
    assert "may not lie" in with_side(*words).stderr
    np.testing.assert_array_equal(load("out.nii"), side)
    save("m.nii", side[:3, :3, :3], np.diag([-1, 1, 1, 1]))
    assert with_side(*words).stderr == ""
