"""What NumPy makes of an Image has metadata that is right, or none."""

import copy
import pickle

import clfilter
import nibabel
import numpy as np
import pytest
import tifffile
from dng import write_dng
from harness import SAMPLE
from matplotlib.figure import Figure
from scans import AFFINE, write_nifti, write_ome

pytestmark = pytest.mark.filterwarnings("error")


def facts(image):
    entries = {name: np.asarray(value).tolist() for name, value in image.metadata.items()}
    return image.axes, image.spacing, image.origin, entries


KEEPERS = {
    "arithmetic": lambda a: 1 - np.sqrt(a) * np.ones(a.shape[-1]),
    "comparison": lambda a: a > 0.5,
    "two results": lambda a: divmod(a, 0.3)[1],
    "in place": lambda a: a.copy().__imul__(2),
    "after a smaller image": lambda a: a[0] + a,
    "clip and round": lambda a: np.round(np.clip(a, 0, 0.5), 2),
    "astype": lambda a: a.astype("u1"),
    "copies": lambda a: copy.deepcopy(copy.copy(a.copy("F"))),
    "views": lambda a: a.view("u4")[...][:].squeeze(),
    "pickle": lambda a: pickle.loads(pickle.dumps(a)),
    "constructor": clfilter.Image,
}


@pytest.mark.parametrize("name", KEEPERS)
def test_metadata_is_kept(name):
    part = clfilter.read(write_nifti())[1:, ::2]
    result = KEEPERS[name](part)
    assert facts(result) == facts(part) and result.origin == (0, 0, 2)


def reshaped_in_place(image):
    image.shape = image.shape[::-1]
    return image


DROPPERS = {
    "reshape": lambda a: a.reshape(a.shape[::-1]),
    "reshape and back": lambda a: a.ravel("F").reshape(a.shape),
    "shape": reshaped_in_place,
    "roll": lambda a: np.roll(a, 1, axis=0),
    "take": lambda a: a.take(np.arange(8)[::-1], axis=0),
    "list": lambda a: a[[1, 0, 2, 3, 4, 5, 6, 7]],
    "mask": lambda a: a[a[:, 0, 0] > 0.3],
    "true": lambda a: a[True],
    "new axis": lambda a: a[0, None],
    "sort": np.sort,
    "partition": lambda a: np.partition(a, 3),
    "repeat": lambda a: a.repeat(2, axis=1),
    "matmul": lambda a: a @ np.eye(12)[::-1],
    "reduction": lambda a: a.max(axis=0),
    "fft": lambda a: np.fft.fftshift(a),
    "concatenate": lambda a: np.concatenate([a[4:], a[:4]]),
    "outer": lambda a: np.add.outer(a[0, 0], a[0, 0]),
}


@pytest.mark.parametrize("name", DROPPERS)
def test_metadata_is_dropped(name):
    scan = clfilter.read(write_nifti())
    expected = DROPPERS[name](np.array(scan))
    result = DROPPERS[name](scan)
    assert np.array_equal(result, expected)
    assert getattr(result, "axes", None) is None and not any(getattr(result, "spacing", []))
    assert "world_transform" not in getattr(result, "metadata", {})


def test_a_write_names_what_the_array_has_lost():
    rolled = np.roll(clfilter.read(write_nifti()), 1) + 1
    with pytest.warns(UserWarning, match="leaves out the metadata that the array lost.*like="):
        clfilter.write("out.nii", rolled)


def random_step(image, random):
    if random.random() < 0.4:
        return image.transpose(random.permutation(image.ndim))
    key = []
    for extent in image.shape:
        start, step = int(random.integers(extent)), int(random.choice([1, 1, -1, 2, -3]))
        choices = [slice(start, None, step), slice(None, None, step), slice(None), start - extent]
        key.append(choices[random.integers(4)])
    if all(isinstance(index, int) for index in key):
        key[-1] = slice(None)
    return image[tuple(key)]


@pytest.mark.parametrize("seed", range(40))
def test_each_voxel_of_a_view_keeps_its_place_in_the_world(seed):
    """Each voxel holds its own number, from which NiBabel's affines give its place twice."""
    numbers = np.arange(12 * 10 * 8, dtype="i2").reshape(12, 10, 8)
    nibabel.Nifti1Image(numbers, AFFINE).to_filename("in.nii")
    view, random = clfilter.read("in.nii"), np.random.default_rng(seed)
    for _ in range(3):
        view = random_step(view, random)
    clfilter.write("out.nii", view)
    written = nibabel.load("out.nii")
    found = np.asarray(written.dataobj)
    assert np.array_equal(found.squeeze(), np.asarray(view).T.squeeze())
    indices = np.indices(found.shape + (1,) * (3 - found.ndim)).reshape(3, -1).T
    before = np.transpose(np.unravel_index(found.ravel(), numbers.shape))
    places = nibabel.affines.apply_affine(written.affine, indices)
    np.testing.assert_allclose(places, nibabel.affines.apply_affine(AFFINE, before), atol=1e-4)


def test_frames_and_channels_follow_their_indices():
    stack = clfilter.read(write_ome())
    assert stack[::2].metadata["frame_interval"] == 10
    assert stack[::-1].axes is None
    assert stack[0].axes == "zyxc" and "frame_interval" not in stack[0].metadata
    assert stack[..., 1].axes == "tzyx" and stack[..., 1].metadata["channel_names"] == ("GFP",)
    assert stack[0, :, :, :, [2, 0]].axes is None
    assert stack[:, 2:3].squeeze().axes == "tyxc" and stack[:, 2].origin[2] == 4
    assert stack[:, :, 0].axes == "tyxc" and stack[:, :, 0].spacing[:2] == (0.25, 2)
    moved = np.moveaxis(stack[..., [2, 0]], -1, 0).swapaxes(0, 1)
    assert moved.axes == "tczyx" and moved.metadata["channel_names"] == ("RFP", "DAPI")
    clfilter.write("out.ome.tif", moved)
    assert np.array_equal(tifffile.imread("out.ome.tif"), moved)


def test_a_turned_picture_is_written_turned():
    picture = clfilter.read(SAMPLE)
    clfilter.write("out.png", np.rot90(picture))
    assert np.array_equal(clfilter.read("out.png"), np.rot90(np.asarray(picture)))
    assert "bayer_pattern" not in picture[1:, :, 0][1:].metadata


def test_a_bayer_pattern_follows_the_corner():
    write_dng(pattern="rggb")
    mosaic = clfilter.read("in.dng")
    assert mosaic[1:].metadata["bayer_pattern"] == "gbrg"
    assert mosaic[:, ::-1].metadata["bayer_pattern"] == "grbg"
    assert "bayer_pattern" not in mosaic[::2, ::2].metadata


def test_other_axes_drop_the_geometry_unless_it_holds():
    scan = clfilter.read(write_nifti())
    assert clfilter.Image(scan, axes="tyx").spacing[:2] == scan.spacing[:2]
    assert not any(clfilter.Image(scan, axes="xyz").spacing)
    with pytest.raises(clfilter.ImageError, match="no spacing"):
        clfilter.gaussian(scan, sigma=2, physical=True, axes="xyz")


def test_it_serves_as_any_array_does():
    picture = clfilter.read(SAMPLE)
    assert type(picture.mean()) is np.float64 and type(picture[0, 0, 0]) is np.uint8
    assert np.median(picture) == np.median(np.asarray(picture))
    assert repr(picture[:2, :2]).startswith("Image([[[")
    figure = Figure(figsize=(1, 1))
    figure.add_subplot(121).imshow(picture)
    figure.add_subplot(122).imshow(picture[..., 0] / 255)
    figure.savefig("figure.png")
