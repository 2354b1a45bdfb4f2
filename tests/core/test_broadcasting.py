"""The inputs of pointwise filters broadcast as NumPy's arrays do."""

import itertools

import nibabel
import numpy as np
import pytest
import tifffile
from harness import VARIANTS, apply, disguise, noise, refusal, run
from numpy.testing import assert_array_equal
from scipy import ndimage

SHAPE = (9, 9, 21)
SMALLER = [shape for shape in itertools.product(*((1, n) for n in SHAPE)) if shape != SHAPE]


def whole_numbers(shape, seed=0):
    return noise(shape, "u1", seed).astype("f4")


@pytest.mark.sample(4)
@pytest.mark.parametrize("shape", SMALLER, ids=str)
@pytest.mark.parametrize("small_is_first", [False, True])
def test_each_axis_whole_tiled_and_streamed(shape, small_is_first):
    a, b = whole_numbers(SHAPE), whole_numbers(shape, 1)
    if small_is_first:
        a, b = b, a
    for words in [[], ["--tile", 8], ["--host-memory", "2K"]]:
        assert_array_equal(apply(a, "expr f=a-2*b b=@b", *words, b=b), a - 2 * b)


def test_a_value_for_each_slice_of_a_cube_is_not_taken_for_a_picture():
    cube, gains = whole_numbers((9, 9, 9)), whole_numbers((9, 1, 1), 1)
    assert_array_equal(apply(cube, "expr f=a*b b=@b", b=gains), cube * gains)
    as_picture = apply(cube, "expr f=a*b b=@b", "--axes", "b=yxc", b=gains)
    assert_array_equal(as_picture, cube * gains[..., 0])


def test_a_kernel_of_such_a_shape_is_still_a_picture():
    volume, kernel = whole_numbers((3, 8, 9)), np.float32([1, 2, 4]).reshape(3, 1, 1)
    along_y = ndimage.convolve1d(volume, kernel.ravel(), axis=1, mode="mirror")
    assert_array_equal(apply(volume, "convolve kernel=@k", k=kernel), along_y)


def test_a_row_and_a_column_give_an_image():
    row, column = whole_numbers((1, 40, 3)), whole_numbers((7, 1, 3), 1)
    assert_array_equal(apply(row, "expr f=a*b b=@b", b=column), row * column)


@pytest.mark.parametrize("kind", VARIANTS)
def test_a_step_that_is_fused_broadcasts_too(kind):
    stack, flat, gains = (whole_numbers(s) for s in [(6, 20, 30, 3), (20, 30, 1), (1, 1, 3)])
    env = disguise(gpu=1) | {"CLFILTER_DEVICE": "gpu"} if kind != VARIANTS[0] else {}
    text = "median radius=1 border=wrap ! expr f=(a-b)*c b=@b c=@c ! median radius=1 border=wrap"
    inner = apply(stack, "median radius=1 border=wrap", env=env)
    expected = apply((inner - flat) * gains, "median radius=1 border=wrap", env=env)
    assert_array_equal(apply(stack, text, "--tile", 8, env=env, b=flat, c=gains), expected)
    sides = ["-i", "b=b.npy", "-i", "c=c.npy"]
    assert "fused: expr" in run("-i", "in.npy", *sides, "--explain", text, env=env).stdout


def test_a_filtered_flat_field_is_not_stretched_by_fusion():
    stack, flat = whole_numbers(SHAPE), whole_numbers(SHAPE[1:], 1)
    text = "@b ! relu ! @flat ; @in ! expr f=a-2*b b=@flat"
    assert_array_equal(apply(stack, text, b=flat), stack - 2 * flat)


@pytest.mark.parametrize("first, second", [("stack", "flat"), ("flat", "stack")])
def test_the_result_is_placed_as_the_stack_is(first, second):
    place = np.diag([2.0, 2.0, 5.0, 1.0])
    nibabel.save(nibabel.Nifti1Image(whole_numbers((8, 7, 1)), place), "flat.nii")
    place[2, 3] = 40
    nibabel.save(nibabel.Nifti1Image(whole_numbers((8, 7, 6), 1), place), "stack.nii")
    run("-i", f"{first}.nii", "-i", f"b={second}.nii", "-o", "out.nii", "expr f=a+b b=@b")
    result, stack, flat = (nibabel.load(f"{name}.nii") for name in ["out", "stack", "flat"])
    assert_array_equal(result.get_fdata(), stack.get_fdata() + flat.get_fdata())
    assert_array_equal(result.affine, place)


def test_one_flat_field_serves_every_slice_of_every_frame():
    series, flat = whole_numbers((2, 5, 12, 14)), whole_numbers((12, 14), 1)
    tifffile.imwrite("series.tif", series, imagej=True, metadata={"axes": "TZYX"})
    tifffile.imwrite("flat.tif", flat)
    run("-i", "series.tif", "-i", "b=flat.tif", "-o", "out.tif", "expr f=a-b b=@b")
    assert_array_equal(tifffile.imread("out.tif"), series - flat)


def test_further_inputs_must_agree_with_each_other():
    np.save("b.npy", noise((3, 8)))
    np.save("c.npy", noise((4, 8)))
    sides = ["-i", "b=b.npy", "-i", "c=c.npy"]
    told = refusal(noise((1, 8)), "expr f=a+b+c b=@b c=@c", *sides)
    assert "'c' (8x4" in told and "'b' (8x3" in told
