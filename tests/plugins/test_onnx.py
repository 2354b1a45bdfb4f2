"""The filter onnx against ONNX Runtime: networks, sizes, inputs, outputs and messages.

test_onnx_tiles.py has tiles and windows, and test_onnx_fusion.py has random graphs.
"""

import re
from pathlib import Path

import nibabel
import numpy as np
import onnx
import pytest
from harness import VARIANTS, apply, data_files, disguise, noise, refusal, run
from onnx_models import (
    LAST,
    Graph,
    assert_close,
    expected,
    in_process,
    package,
    saved,
    with_free_sizes,
)
from onnx_networks import FFDNET, NETWORKS, Network

# The first size of each list is on every grid.
SIZES = {
    2: [(32, 48), (21, 35), (15, 31), (16, 16), (4, 4), (1, 9), (6, 1), (1, 1)],
    3: [(4, 16, 12), (5, 7, 9), (2, 2, 2), (1, 5, 6), (3, 1, 4)],
}
UNET = NETWORKS["unet"]
IMAGE = noise((21, 35, 1))


def tolerance(name):
    return 1e-3 if "half" in name else 1e-4


@pytest.mark.unsanitized
@pytest.mark.parametrize("is_frozen", [False, True], ids=["free", "frozen"])
@pytest.mark.parametrize("name", NETWORKS)
def test_the_reference_at_many_sizes(name, is_frozen):
    network = NETWORKS[name]
    sizes = SIZES[network.rank]
    pipeline = saved(network.model(sizes[0] if is_frozen else None))
    if is_frozen and name == "nafnet":
        network = network._replace(grid=4)  # Its own padding is frozen at nothing.
    for size in sizes[:3] if name == "unpadded" else sizes:
        image = noise((*size, network.channels))
        # The range of a few samples says little about their rounding.
        share = tolerance(name) * (10 if np.prod(size) < 20 else 1)
        assert_close(in_process(image, pipeline), network.expected(image)[0], share)


@pytest.mark.long
@pytest.mark.sample(2)
@pytest.mark.parametrize("name", NETWORKS)
def test_on_the_device_and_a_new_size_compiles_nothing(name):
    network = NETWORKS[name]
    pipeline, axes, entries = saved(network.model()), "zyxc"[-network.rank - 1 :], []
    Path("cache").mkdir()
    for size in [(32, 48), (37, 35), (130, 71)] if network.rank == 2 else SIZES[3][:2]:
        image = noise((*size, network.channels))
        result = apply(image, pipeline, "--axes", axes, env={"CLFILTER_CACHE": "cache"})
        assert_close(result, network.expected(image)[0], tolerance(name))
        entries.append({path for path in Path("cache").rglob("*") if path.is_file()})
    assert entries[0] and entries[0] == entries[-1]


def test_a_2d_model_takes_a_stack_of_integers_slice_by_slice():
    stack = noise((3, 21, 35, 1), np.uint8)
    result = apply(stack, saved(UNET.model()), "--axes", "zyxc")
    assert_close(result, np.array([UNET.expected(picture)[0] for picture in stack]))


@pytest.mark.unsanitized
def test_each_slice_has_statistics_of_its_own():
    network = NETWORKS["group_normalised"]
    stack = noise((3, 9, 12, 1)) * np.float32([1, 5, 20])[:, None, None, None]
    wanted = np.array([network.expected(picture)[0] for picture in stack])
    assert_close(in_process(stack, saved(network.model())), wanted)


@pytest.mark.unsanitized
def test_labels_name_several_outputs():
    network = NETWORKS["stardist"]
    pipeline = saved(network.model())
    for label, wanted in zip("ab", network.expected(IMAGE), strict=True):
        assert_close(in_process(IMAGE, f"{pipeline} ! @a @b ; @{label} ! convert"), wanted)
    network, image = NETWORKS["cellpose"], noise((12, 16, 2))
    style = in_process(image, saved(network.model()) + " ! @flows @style ; @style ! convert")
    assert_close(style, network.expected(image)[1])


@pytest.mark.unsanitized
def test_a_second_input_is_a_number_or_an_image():
    pipeline, level = saved(FFDNET.model()), np.float32([[[0.25]]])
    for image in IMAGE, IMAGE[:1], IMAGE[:2, :2]:
        wanted = FFDNET.expected(image, level[None])[0]
        assert_close(in_process(image, f"{pipeline} input2=0.25"), wanted)
        assert_close(in_process(image, f"{pipeline} input2=@level", level=level), wanted)


@pytest.mark.unsanitized
def test_a_second_image_is_mirrored_out_with_the_first():
    g = Graph()
    joined = g.Concat(g.input(1, 1, 16, 16), g.input(1, 2, 16, 16), axis=1)
    model, side = g.model(g.conv(joined, 3, 2, strides=[2, 2])), noise((21, 35, 2), seed=1)
    padded = np.moveaxis(np.pad(side, [(0, 1), (0, 1), (0, 0)], "reflect"), -1, 0)[None]
    wanted = expected(with_free_sizes(model), IMAGE, padded.copy(), grid=2, scale=0.5)[0]
    assert_close(in_process(IMAGE, saved(model) + " input2=@side", side=side), wanted)
    with pytest.raises(package().Error, match="takes 2 channels, but input2 has 1"):
        in_process(IMAGE, saved(model) + " input2=@in")


@pytest.mark.unsanitized
def test_a_unet_without_padding_finds_the_sizes_that_it_takes():
    """Its 2x2 kernels make it take only odd sizes, which the model does not say."""
    g = Graph()
    skip = g.conv(g.input(1, 1, None, None), 1, 4, 2, pads=[0] * 4)
    y = g.Resize(g.conv(g.pool(skip), 4, 4, pads=[0] * 4), None, [1.0, 1.0, 2.0, 2.0])
    model = g.model(g.Add(y, g.Slice(skip, [2, 2], [-2, -2], [2, 3])))
    wanted = expected(model, np.pad(IMAGE[:20], [(0, 1), (0, 0), (0, 0)], "reflect"))[0]
    assert_close(in_process(IMAGE[:20], saved(model)), wanted[:-1])


@pytest.mark.unsanitized
def test_free_sizes_with_a_frozen_pooling_window():
    """PyTorch's dynamo exports Cellpose so, which then runs only near its first size."""
    model, image = NETWORKS["cellpose"].model((12, 16)), noise((15, 19, 2))
    for dimension in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        dimension.dim_param = "free"
    assert_close(in_process(image, saved(model)), expected(model, image, grid=2)[0])


# ---- Messages -----------------------------------------------------------------------------------


def one_node(operator, *constants, size=(None, None), **attributes):
    g = Graph()
    return g.model(g.node(operator, g.input(1, 1, *size), *constants, **attributes))


def with_unknown_operators():
    g = Graph()
    return g.model(g.Cos(g.Sin(g.Sin(g.input(1, 1, None, None)))))


def with_indices():
    g = Graph()
    _, indices = g.MaxPool(g.input(1, 1, None, None), kernel_shape=[2, 2], outputs=2)
    return g.model(g.Cast(indices, to=1))


def dividing_by_its_sum(size):
    g = Graph()
    x = g.input(1, 1, *size)
    return g.model(g.Div(x, g.ReduceSum(x, [2, 3])))


def with_a_mean_of_one_pixel():
    """At its own size the mean changes nothing, but it must not be dropped at another."""
    g = Graph()
    y = g.MaxPool(g.input(1, 1, 2, 2), kernel_shape=[2, 2], strides=[2, 2])
    return g.model(g.Sub(y, g.ReduceMean(y, axes=[2, 3])))


REFUSALS = [
    (UNET.model(), "", (8, 8, 3), "takes 1 channel.* has 3; choose them with the filter channels"),
    (NETWORKS["meshnet"].model(), "", (8, 8), "takes a volume, and this is a 2D image"),
    (NETWORKS["unpadded"].model(), "", (2, 9, 3), "too small: nothing is left along y; enlarge"),
    (UNET.model(), "! @a @b ; @b ! relu", (8, 8), "has only 1 output"),
    (UNET.model(), "input2=1", (8, 8), "has no input for input2"),
    (UNET.model(), "layout=byx", (8, 8), "layout needs a letter for each dimension"),
    (UNET.model(), "overlap=0.25", (8, 8), "overlap goes with window"),
    (FFDNET.model(), "", (8, 8), "its input 'in1' needs a value: give input2 a number"),
    (FFDNET.model(), "input2=1,2", (8, 8), "input2 has 2 numbers, which do not fit"),
    (NETWORKS["unpadded"].model(), "window=8", (9, 9, 3), "cannot be blended; leave out window"),
    (with_unknown_operators(), "", (8, 8), r"Sin \(node 'sin0' and 1 more\), Cos \(node 'cos2'\)"),
    (one_node("Relu", leak=1), "", (8, 8), "'relu0': its attribute 'leak' is not supported"),
    (one_node("Add", noise((8, 8)), size=(8, 8)), "", (8, 8), "differs from pixel to pixel"),
    (with_indices(), "", (8, 8), "such as a pooling's indices"),
    (dividing_by_its_sum((4, 6)), "", (8, 8), "only at the size that it names.* window=6,4\n"),
    (with_a_mean_of_one_pixel(), "", (8, 8), "only at the size that it names.* window=2,2\n"),
]


@pytest.mark.parametrize(
    ("model", "words", "shape", "message"), REFUSALS, ids=[r[3] for r in REFUSALS]
)
def test_a_refusal_names_the_cause(model, words, shape, message):
    assert re.search(message, refusal(noise(shape), f"{saved(model)} {words}", status=[1, 2]))


# ---- Places -------------------------------------------------------------------------------------


def resized_and_cropped(size):
    g = Graph()
    y = g.Resize(g.input(1, 1, *size), None, [1.0, 1.0, 1.0, 2.0, 2.0], mode="linear")
    return g.model(g.Slice(y, [1, 2, 6], [LAST, -2, -2], [2, 3, 4]))


def averaged(size):
    g = Graph()
    y = g.Conv(g.input(1, 1, *size), np.full((1, 1, 3, 3, 5), 1 / 45))
    return g.model(g.AveragePool(y, kernel_shape=[1, 2, 2], strides=[1, 2, 2]))


@pytest.mark.sample(1)
@pytest.mark.parametrize("build", [resized_and_cropped, averaged])
def test_samples_keep_their_places_in_the_world(build):
    """Each sample is a linear function of its own place, which these models do not change."""
    slopes = np.array([1, 10, 100])

    def ramp(affine, shape):
        return nibabel.affines.apply_affine(affine, np.stack(np.indices(shape), -1)) @ slopes

    affine = np.array([[0, -2, 0, 10], [0.5, 0, 0, -7], [0, 0, 3, 1], [0, 0, 0, 1]])
    nibabel.Nifti1Image(ramp(affine, (12, 10, 6)).astype("f4"), affine).to_filename("in.nii")
    run("-i", "in.nii", "-o", "out.nii", saved(build([None] * 3)))
    result = nibabel.load("out.nii")
    np.testing.assert_allclose(result.get_fdata(), ramp(result.affine, result.shape), 0, 1e-3)
    np.testing.assert_allclose(
        result.header.get_zooms(), nibabel.affines.voxel_sizes(result.affine)
    )


# ---- Checks of the driver -----------------------------------------------------------------------


@pytest.mark.unsanitized
@pytest.mark.parametrize("words", ["", "window=16"])
def test_the_self_check_passes_good_kernels_and_refuses_bad_ones(words):
    pipeline = f"{saved(UNET.model())} {words}"
    for name in "good", "bad":
        Path(name).mkdir()
    checked = {"CLFILTER_SELF_CHECK": "on", "CLFILTER_CACHE": "good"}
    np.testing.assert_array_equal(apply(IMAGE, pipeline, env=checked), apply(IMAGE, pipeline))
    assert any(Path("good/verdicts").iterdir())
    broken = checked | disguise(skips_kernel="apply_formula") | {"CLFILTER_CACHE": "bad"}
    assert "fail the self-check" in refusal(
        IMAGE, pipeline, "--tuning", f"variant={VARIANTS[0]}", env=broken
    )


# ---- Outside files ------------------------------------------------------------------------------

# These give each model's channels, grid, and so on. The files themselves take the place of `build`.
OUTSIDE = {
    "care_3d": Network(None, 1, 4, 3, False),
    "careamics_n2v2_3d": Network(None, 1, 4, 3),
    "careamics_n2v_2d": Network(None, 1, 4),
    "esrgan_compact_2d": Network(None, 3),
    "ffdnet_shaped_2d": Network(None, 1, 2),
    "monai_unet_3d": Network(None, 1, 4, 3),
    "nafnet_2d": Network(None, 3),
    "nnunet_3d": Network(None, 1, (2, 4, 4), 3),
    "plantseg_3d": Network(None, 1, 4, 3),
    "waifu2x_shaped_2d": Network(None, 3),
    "deepcr": Network(None, 1, 2),
    "meshnet_3d": Network(None, 1, 1, 3),
    "unet_nuclei": Network(None, 1, 8),
    "dncnn25": Network(None),
    "fsrcnn_x2": Network(None, has_channels_first=False),
    "espcn_x3": Network(None),
    "cellpose3_2d": Network(None, 1, 8),
}


def with_size(model, size):
    """Puts another size into the constants of the models that have 224 frozen in them."""
    for node in model.graph.node:
        if node.op_type == "AveragePool":
            node.op_type = "GlobalAveragePool"
            del node.attribute[:]
    tensors = [a.t for node in model.graph.node for a in node.attribute if a.name == "value"]
    for tensor in [*tensors, *model.graph.initializer]:
        shape = onnx.numpy_helper.to_array(tensor).copy()
        if (
            tensor.data_type == onnx.TensorProto.INT64
            and shape.size > 3
            and shape[-1] in (224, 672)
        ):
            shape[-2:] = np.array(size) * shape[-1] // 224
            tensor.CopyFrom(onnx.numpy_helper.from_array(shape, tensor.name))
    return model


@pytest.mark.long
@pytest.mark.sample(2)
@pytest.mark.parametrize("path", data_files("onnx/*/*.onnx"))
def test_an_outside_model(path):
    name = path.name.split(".")[0]
    if name == "n2v_leaf":
        assert "Loop (node" in refusal(IMAGE, f"onnx model={path}")
        return
    network = OUTSIDE[name]
    image = noise(((37, 51) if network.rank == 2 else (9, 18, 23)) + (network.channels,))
    model = with_free_sizes(onnx.load(path))
    if name in ("espcn_x3", "cellpose3_2d"):
        model = with_size(model, image.shape[:2])
    others = [np.full((1, 1, 1, 1), 0.1, "f4")] * name.startswith("ffdnet")
    first = network.has_channels_first, network.has_channels_first or name == "fsrcnn_x2"
    wanted = expected(model, image, *others, grid=network.grid, first=first)[0]
    pipeline = f"onnx model={path} precision=f32" + " input2=0.1" * len(others)
    assert_close(apply(image, pipeline, "--axes", "zyxc"[-image.ndim :]), wanted, 1e-3)


@pytest.mark.long
@pytest.mark.parametrize("path", data_files("onnx/models/unet_nuclei.onnx"))
def test_the_nuclei_model_gives_its_authors_output(path):
    arrays = np.load(path.with_name("unet_nuclei_test.npz"))
    image, wanted = arrays["input"].squeeze().astype("f4"), arrays["output"].squeeze()
    normal = (image - image.mean()) / (image.std() + 1e-6)
    result = apply(normal, f"onnx model={path} precision=f32 ! expr f=1/(1+exp(-a))")
    np.testing.assert_allclose(result, wanted, 0, 1e-4)
