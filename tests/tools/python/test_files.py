"""`read`, `write` and filters on Images, against other programs and against clfilter-run."""

import warnings
from pathlib import Path

import clfilter
import dask.array as da
import nibabel
import numpy as np
import OpenEXR
import PIL.Image
import PIL.ImageCms
import pytest
import tifffile
import xarray as xr
from clfilter import _context, _files
from dng import write_dng
from harness import ROOT, SAMPLE, data_files, need_weights, noise, run
from scans import AFFINE, write_nifti, write_ome

pytestmark = pytest.mark.filterwarnings("error")
RENDER = ROOT / "docs/samples/room.exr"
PROFILE = PIL.ImageCms.ImageCmsProfile(PIL.ImageCms.createProfile("sRGB")).tobytes()


def write_picture(path="in.png"):
    PIL.Image.fromarray(noise((9, 11, 3), "u1")).save(path, icc_profile=PROFILE, dpi=(300, 300))
    return path


def write_array(path="in.npy"):
    np.save(path, np.asfortranarray(noise((3, 2, 5, 6), "i4")))
    return path


def as_the_command(path, result, output, *words):
    """Asserts that writing `result` gives the bytes and the losses that clfilter-run does."""
    told = run("-i", path, "-o", output, *words).stderr
    expected = Path(output).read_bytes()
    Path(output).unlink()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        clfilter.write(Path(output), result)
    assert Path(output).read_bytes() == expected
    losses = [line for line in told.replace(", and ", ", ").splitlines() if "leaves out" in line]
    assert len(losses) == len([w for w in caught if "leaves out" in str(w.message)]) <= 1
    for line in losses:
        assert line.endswith(str(caught[-1].message).replace(", and ", ", "))


@pytest.mark.parametrize("output", ["o.tif", "o.nii.gz", "o.npy"])
@pytest.mark.parametrize("make", [write_nifti, write_ome, write_picture, write_array])
def test_a_copy_is_that_of_the_command_line(make, output):
    path = make()
    axes = "zyxc" if make is write_array else None
    as_the_command(path, clfilter.read(Path(path), axes=axes), output)


@pytest.mark.parametrize(
    "path, output", [(RENDER, "o.exr"), (RENDER, "o.pfm"), (SAMPLE, "o.jpg"), (SAMPLE, "o.png")]
)
def test_a_copy_of_a_picture_is_that_of_the_command_line(path, output):
    as_the_command(path, clfilter.read(path), output)


def test_nifti_is_read_and_written_as_nibabel_does():
    scan = clfilter.read(write_nifti(frames=3))
    original = nibabel.load("in.nii.gz")
    assert scan.axes == "tzyx" and np.array_equal(scan, original.get_fdata().T)
    assert scan.spacing == original.header.get_zooms()[:3]
    assert scan.metadata["frame_interval"] == 2.5 and scan.metadata["spacing_unit"] == "mm"
    np.testing.assert_allclose(scan.metadata["world_transform"] * [*scan.spacing, 1], AFFINE[:3])
    clfilter.write("out.nii", scan * 2)
    assert nibabel.load("out.nii").header == original.header
    assert np.array_equal(nibabel.load("out.nii").get_fdata(), original.get_fdata() * 2)


def test_ome_keeps_its_axes_spacing_and_channels():
    stack = clfilter.read(write_ome())
    assert stack.axes == "tzyxc" and stack.spacing == (0.25, 0.25, 2)
    assert np.array_equal(stack, np.moveaxis(tifffile.imread("in.ome.tif"), 1, -1))
    clfilter.write("out.ome.tif", stack, compress="deflate")
    with tifffile.TiffFile("out.ome.tif") as written:
        assert written.series[0].axes == "TCZYX" and written.pages[0].compression == 8
        assert np.array_equal(written.asarray(), tifffile.imread("in.ome.tif"))
        pixels = tifffile.xml2dict(written.ome_metadata)["OME"]["Image"]["Pixels"]
    assert (pixels["PhysicalSizeZ"], pixels["TimeIncrement"]) == (2, 5)
    assert [channel["Name"] for channel in pixels["Channel"]] == ["DAPI", "GFP", "RFP"]


def test_exr_channels_have_their_names():
    render = clfilter.read(RENDER)
    clfilter.write("out.exr", render)
    for path in [RENDER, "out.exr"]:
        channels = OpenEXR.File(str(path), separate_channels=True).channels()
        assert sorted(channels) == sorted(render.metadata["channel_names"])
        for at, name in enumerate(render.metadata["channel_names"]):
            assert np.array_equal(render[..., at], channels[name].pixels)


def test_a_picture_keeps_its_profile_and_takes_a_quality():
    picture = clfilter.read(write_picture())
    assert picture.axes == "yxc" and np.array_equal(picture, PIL.Image.open("in.png"))
    assert picture.metadata["icc"] == PROFILE
    clfilter.write("best.jpg", picture, quality=100)
    with PIL.Image.open("best.jpg") as written:
        assert written.info["icc_profile"] == PROFILE and set(written.quantization[0]) == {1}


def test_the_options_of_read():
    first, second = noise((4, 5, 6), "u2"), noise((7, 8), "u1")
    with tifffile.TiffWriter("two.tif") as file:
        file.write(first, photometric="minisblack")
        file.write(second)
    assert np.array_equal(clfilter.read("two.tif", select=1), second)
    split = clfilter.read("two.tif", select=0, axes="tcyx,c=2")
    assert split.axes == "tyxc" and np.array_equal(split[1, ..., 0], first[2])
    first.astype(">u2").tofile("bare")
    assert np.array_equal(clfilter.read(b"bare", raw="6x5x4,u16,be"), first)
    np.save("planes.npy", first)
    planes = clfilter.read("planes.npy", axes="cyx")
    assert planes.axes == "cyx" and np.array_equal(planes, first)
    np.save("doubles.npy", noise((5, 6), "f8"))
    with pytest.warns(UserWarning, match="rounded"):
        assert clfilter.read("doubles.npy").dtype == np.float32


KINDS = {
    "reversed": lambda a: a[::-1, :, ::-1].copy()[::-1, :, ::-1],
    "fortran": np.asfortranarray,
    "swapped": lambda a: a.astype(">u2"),
    "unaligned": lambda a: np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    "device": lambda a: clfilter.to_device(a),
    "dask": lambda a: da.from_array(a, chunks=(1, (2, 0, 3), 4, 5)),
    "dask frames": lambda a: da.from_array(a, chunks=(2, 2, 4, 5)),
}


@pytest.mark.parametrize("depth", [1, 5])
@pytest.mark.parametrize("kind", KINDS)
def test_any_kind_of_array_is_written_in_slabs(kind, depth, monkeypatch):
    monkeypatch.setattr(_files, "SLAB_BYTES", 60)
    series = noise((3, 5, 6, 7), "u2")
    given = KINDS[kind](series)[:, :depth]
    clfilter.write("out.nii", given, axes="tzyx", spacing=(1, 2, 3))
    written = nibabel.load("out.nii")
    assert np.array_equal(written.dataobj, series[:, :depth].T)
    assert written.header.get_zooms()[:3] == (1, 2, 3)


def test_dims_broadcast_arrays_and_booleans_are_written():
    stack = noise((2, 5, 6, 7), "u1")
    clfilter.write("out.nii", xr.DataArray(stack, dims=("channel", "z", "y", "x")))
    assert np.array_equal(np.asarray(nibabel.load("out.nii").dataobj)[:, :, :, 0], stack.T)
    clfilter.write("out.png", np.broadcast_to([True, False, True], (2, 3)))
    assert np.array_equal(PIL.Image.open("out.png"), [[1, 0, 1]] * 2)


def test_a_plain_array_takes_metadata_or_that_of_another():
    scan = clfilter.read(write_nifti())
    clfilter.write("mask.nii", np.asarray(scan) > 0.5, like=scan)
    np.testing.assert_allclose(nibabel.load("mask.nii").affine, AFFINE)
    with pytest.raises(clfilter.ImageError, match="but like's"):
        clfilter.write("mask.nii", np.asarray(scan).T, like=scan)

    stack = clfilter.read(write_ome())
    clfilter.write("sum.ome.tif", np.asarray(stack).max(axis=-1), like=stack)
    assert "DAPI" not in tifffile.tiffcomment("sum.ome.tif")

    entries = {"spacing_unit": "um", "frame_interval": 3, "channel_names": ["a", "b"]}
    options = {"axes": "tcyx", "spacing": {"y": 0.25, "x": 0.5}, "metadata": entries}
    clfilter.write("new.ome.tif", noise((3, 2, 5, 6), "u1"), **options)
    pixels = tifffile.xml2dict(tifffile.tiffcomment("new.ome.tif"))["OME"]["Image"]["Pixels"]
    assert (pixels["PhysicalSizeY"], pixels["PhysicalSizeYUnit"]) == (0.25, "µm")
    assert pixels["TimeIncrement"] == 3 and pixels["Channel"][1]["Name"] == "b"


PICTURE = noise((5, 6), "u1")
MISTAKES = [
    (noise((5, 6)), {}, clfilter.ImageError, "f32"),
    (PICTURE, {"quality": 2**32 + 5}, clfilter.UsageError, "quality"),
    (PICTURE, {"axes": "zyx"}, clfilter.UsageError, "2 dimensions"),
    (PICTURE, {"spacing": (-1, 1)}, clfilter.UsageError, "spacing"),
    (PICTURE, {"like": PICTURE}, clfilter.UsageError, "like"),
    (PICTURE, {"metadata": {"channel_names": "RGB"}}, clfilter.UsageError, "list of 1"),
    (PICTURE, {"metadata": {"world_transform": np.eye(4)}}, clfilter.UsageError, "3, 4"),
    (PICTURE, {"metadata": {"exposure": 3}}, clfilter.UsageError, "takes bytes"),
    (PICTURE, {"spacing": (1, 1, 2)}, UserWarning, "leaves out the spacing"),
    (PICTURE, {"compress": "zstd"}, UserWarning, "compress does not apply"),
    (np.ma.masked_less(PICTURE, 99), {}, clfilter.ImageError, "mask"),
    (PICTURE[:0], {}, clfilter.ImageError, "empty"),
]


@pytest.mark.parametrize("array, options, error, message", MISTAKES)
def test_a_refused_write_leaves_the_old_file(array, options, error, message):
    Path("old.png").write_text("old")
    with pytest.raises(error, match=message):
        clfilter.write("old.png", array, **options)
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_a_write_that_fails_halfway_leaves_the_old_file():
    def give_up(block):
        raise RuntimeError("the second half")

    Path("old.npy").write_text("old")
    half = da.ones((2, 5, 6), dtype="u1")
    with pytest.raises(RuntimeError, match="the second half"):
        clfilter.write("old.npy", da.concatenate([half, half.map_blocks(give_up, meta=half)]))
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_files_that_cannot_be_used():
    Path("cut.png").write_bytes(SAMPLE.read_bytes()[:500])
    for path in ["missing.png", "cut.png"]:
        with pytest.raises(clfilter.FileError, match=path):
            clfilter.read(path)
    with pytest.raises(clfilter.FileError, match="no/out.png"):
        clfilter.write("no/out.png", PICTURE)
    with pytest.raises(clfilter.UsageError, match="zero byte"):
        clfilter.write("out.png\0.tif", PICTURE)


def write_camera():
    write_dng()
    return "in.dng"


@pytest.mark.parametrize(
    "make, pipeline, output",
    [
        (write_camera, "demosaic ! develop", "o.tif"),
        (write_nifti, "gaussian sigma=2 physical=true", "o.nii.gz"),
        (write_nifti, "project axis=y", "o.nii"),
        (write_ome, "crop x=1 z=1 ! channels pick=2,0", "o.ome.tif"),
    ],
)
def test_filters_use_the_metadata_as_the_command_line_does(make, pipeline, output):
    path = make()
    as_the_command(path, clfilter.apply(clfilter.read(path), pipeline), output, pipeline)


@pytest.mark.long
def test_the_denoiser_finds_the_layers_of_a_render():
    need_weights("rt_hdr_alb_nrm")
    as_the_command(RENDER, clfilter.denoise(clfilter.read(RENDER)), "o.exr", "denoise")


def test_a_resized_scan_lies_where_it_did():
    small = clfilter.resize(clfilter.read(write_nifti()), scale=0.5)
    as_the_command("in.nii.gz", small, "small.nii.gz", "resize scale=0.5")
    halving = nibabel.affines.from_matvec(2 * np.eye(3), [0.5] * 3)
    np.testing.assert_allclose(nibabel.load("small.nii.gz").affine, AFFINE @ halving, atol=1e-5)


def test_a_given_spacing_replaces_the_files():
    scan, text = clfilter.read(write_nifti()), "gaussian sigma=2 physical=true"
    as_the_command(
        "in.nii.gz", clfilter.apply(scan, text, spacing=(1, 2)), "o.nii", "--spacing", "1,2", text
    )


def test_a_further_image_is_turned_or_refused_by_its_place():
    scan = clfilter.read(write_nifti())
    nibabel.load("in.nii.gz").as_reoriented([[0, -1], [1, 1], [2, 1]]).to_filename("flipped.nii")
    assert not clfilter.expr(scan, f="a-b", b=clfilter.read("flipped.nii")).any()
    assert not clfilter.expr(scan[1:], f="a-b", b=np.asarray(scan)[1:]).any()
    with pytest.raises(clfilter.ImageError, match="does not lie in the space.*np.asarray"):
        clfilter.expr(scan[1:], f="a-b", b=scan[:-1])


def test_files_share_a_plan_unless_a_filter_reads_what_differs():
    clfilter.configure()
    plans = _context.context_for(_context.settings).plans
    for number in range(3):
        result = clfilter.crop(clfilter.read(write_nifti(description=f"scan {number}")), x=2)
        clfilter.write("out.nii", result)
        assert nibabel.load("out.nii").header["descrip"] == f"scan {number}".encode()
    assert len(set(plans.values())) == 1
    for pattern in ["rggb", "bggr", "rggb"]:
        write_dng(pattern=pattern)
        mosaic = clfilter.read("in.dng")
        expected = clfilter.demosaic(np.asarray(mosaic), pattern=pattern)
        assert np.array_equal(clfilter.demosaic(mosaic), expected)


def test_an_image_beside_a_lazy_input_keeps_its_spacing():
    scan, text = clfilter.read(write_nifti()), "gaussian sigma=2 physical=true ! expr f=a-b b=@b"
    lazy = clfilter.apply(scan, text, b=da.zeros(scan.shape, dtype="f4"))
    assert np.array_equal(lazy.compute(), clfilter.gaussian(scan, sigma=2, physical=True))


def test_an_out_gets_the_results_metadata():
    scan = clfilter.read(write_nifti())
    expected = scan[..., ::-1].copy()
    assert clfilter.flip(scan, axis="x", out=scan) is scan and np.array_equal(scan, expected)
    assert np.allclose(scan.metadata["world_transform"], expected.metadata["world_transform"])


@pytest.mark.sample(10)
@pytest.mark.parametrize("path", data_files("formats/**/*.*"))
def test_an_outside_file_is_copied_as_the_command_line_copies_it(path):
    output = "o" + (path.suffix if path.suffix in [".exr", ".png", ".nii"] else ".tif")
    is_refused = run("-i", path, "-o", output, status=[0, 1, 2]).returncode
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if is_refused:
            with pytest.raises(clfilter.Error):
                clfilter.write(output, clfilter.read(path))
            return
        image = clfilter.read(path)
    as_the_command(path, image, output)


def test_a_folder_of_slices_is_read_with_its_axes():
    slices = noise((4, 5, 6), "u1")
    Path("slices").mkdir()
    for number, picture in enumerate(slices):
        PIL.Image.fromarray(picture).save(f"slices/{number}.png")
    for axes, shape in [(None, (4, 5, 6)), ("tcyx,c=2", (2, 2, 5, 6))]:
        volume = clfilter.read("slices", axes=axes)
        assert volume.axes == (axes or "zyx")[:4] and np.array_equal(volume, slices.reshape(shape))


def test_an_xarrays_coordinates_give_the_files_spacing():
    steps = dict(x=0.25, z=2, y=-0.5)
    places = {dim: (dim, step * np.arange(6), {"units": "um"}) for dim, step in steps.items()}
    array = xr.DataArray(noise((6, 6, 6)), places, list(steps))
    clfilter.write("out.nii", array)
    header = nibabel.load("out.nii").header
    assert (header.get_zooms(), header.get_xyzt_units()[0]) == ((0.25, 0.5, 2), "micron")
    assert clfilter.Image(array, spacing=(0, 0, 3)).spacing == (0.25, 0.5, 3)
    assert clfilter.Image(array.drop_vars("z")).spacing == (0.25, 0.5, 0)
    assert clfilter.Image(array).metadata["spacing_unit"] == "um"
    angles = xr.DataArray(noise((6,)), [("x", 2.0 * np.arange(6), {"units": "degrees"})])
    with pytest.warns(UserWarning, match="without its unit"):
        assert clfilter.Image(angles).spacing == (2, 0, 0)


def test_guessed_axes_that_would_mix_channels_get_a_warning():
    np.save("stack.npy", noise((2, 3, 5, 6)))
    with pytest.warns(UserWarning, match="taken as zyxc, with 6 channels"):
        clfilter.read("stack.npy")
    planes = np.nan_to_num(clfilter.read("stack.npy", axes="czyx")[:, 0]).reshape(2, 6, 5)
    for use in [clfilter.Image, lambda image: clfilter.gaussian(image, sigma=1)]:
        with pytest.raises(UserWarning, match="lost its axes cyx, and is taken as zyx"):
            use(planes)
    assert clfilter.Image(planes, axes="cyx").axes == "cyx"


def test_advice_names_pythons_keywords():
    with pytest.raises(clfilter.ImageError, match="in Python, --spacing is spacing="):
        clfilter.gaussian(noise((5, 6)), sigma=1, physical=True)
    with pytest.raises(clfilter.ImageError, match="Filter it first with convert"):
        clfilter.write("out.png", noise((5, 6)))
