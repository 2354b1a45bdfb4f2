"""`onnx` reads every way to store a tensor, and no file outside the model's folder."""

import os
from pathlib import Path

import numpy as np
import pytest
from harness import apply, noise, refusal, run
from onnx import TensorProto, helper
from packages import make_model, run_python

IMAGE = noise((6, 7, 3))
# Half and bfloat16 hold these exactly. The last is subnormal in half.
GAINS = np.array([1.5, -384, 2**-20], "f4")
STAGE = "onnx model=folder/m.onnx"


def scaling(tensor):
    """Returns the bytes of a model that multiplies each channel by an element of the tensor 'w'."""
    nodes = [
        helper.make_node("Cast", ["w"], ["gains"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["x", "gains"], ["y"]),
    ]
    return make_model(nodes, {"x": (1, 3, "h", "w")}, weights={"w": tensor}).SerializeToString()


def tensor_of(kind=TensorProto.FLOAT, dims=(3, 1, 1), **fields):
    return TensorProto(name="w", data_type=kind, dims=dims, **fields)


def external(kind=TensorProto.FLOAT, dims=(3, 1, 1), **entries):
    pairs = [{"key": key, "value": str(value)} for key, value in entries.items()]
    return tensor_of(kind, dims, data_location=TensorProto.EXTERNAL, external_data=pairs)


def write(model, data=None):
    Path("folder").mkdir(exist_ok=True)
    Path("folder/m.onnx").write_bytes(model if isinstance(model, bytes) else scaling(model))
    if data is not None:
        Path("folder/m.data").write_bytes(data)


def assert_scales(gains=GAINS, stage=STAGE):
    np.testing.assert_array_equal(apply(IMAGE, stage), IMAGE * np.float32(gains))


ENCODINGS = {
    "FLOAT": (GAINS, GAINS, "float_data"),
    "DOUBLE": (GAINS, GAINS.astype("f8"), "double_data"),
    "FLOAT16": (GAINS, GAINS.astype("f2").view("u2"), "int32_data"),
    "BFLOAT16": (GAINS, GAINS.view("u2")[1::2], "int32_data"),
    "BOOL": ([1, 0, 1], np.uint8([1, 0, 1]), "int32_data"),
}
for name in ["INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64"]:
    limits = np.iinfo(name.lower())
    values = np.array([limits.min, 3, limits.max // 4 * 3], limits.dtype)
    wide = {"INT64": "int64_data", "UINT32": "uint64_data", "UINT64": "uint64_data"}
    ENCODINGS[name] = (values, values, wide.get(name, "int32_data"))


@pytest.mark.sample(5)
@pytest.mark.parametrize("kind", ENCODINGS)
def test_types_in_raw_bytes_in_typed_fields_and_in_another_file(kind):
    gains, stored, field = ENCODINGS[kind]
    number = getattr(TensorProto, kind)
    for tensor in [
        tensor_of(number, raw_data=stored.tobytes()),
        tensor_of(number, **{field: stored.tolist()}),
        external(number, location="m.data"),
    ]:
        write(tensor, stored.tobytes())
        assert_scales(gains)


@pytest.mark.parametrize("place", [{"offset": 5}, {"offset": 5, "length": 12}, {"length": 0}])
def test_offsets_and_lengths(place):
    write(external(location="./m.data", **place), b"?" * place.get("offset", 0) + GAINS.tobytes())
    assert_scales()


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ({"offset": 1}, "too short"),
        ({"offset": 2**64 - 4}, "too short"),
        ({"offset": 10**30}, "too short"),
        ({"offset": -1}, "place of the tensor 'w' is not valid"),
        ({"length": 8}, "place of the tensor 'w' is not valid"),
        ({"location": ""}, "place of the tensor 'w' is not valid"),
        ({"location": "lost.data"}, "lost.data, which must lie beside it"),
        ({"location": "a" * 5000}, "must lie beside it"),
    ],
)
def test_wrong_places(place, message):
    write(external(**{"location": "m.data"} | place), GAINS.tobytes())
    assert message in refusal(IMAGE, STAGE)


def test_data_stays_inside_the_models_folder():
    write(b"")
    # The name of this folder starts like that of the model's.
    Path("folder2").mkdir()
    outside = Path("folder2/m.data").resolve()
    outside.write_bytes(GAINS.tobytes())
    Path("folder/link").symlink_to(outside)
    Path("folder/linked").symlink_to(outside.parent)
    for location in ["../folder2/m.data", "../lost", outside, "link", "linked/m.data"]:
        write(external(location=location))
        assert "outside the model's folder" in refusal(IMAGE, STAGE)


def test_data_may_lie_deeper_and_have_dots_in_its_name():
    write(external(location="a..b/..c"))
    Path("folder/a..b").mkdir()
    Path("folder/a..b/..c").write_bytes(GAINS.tobytes())
    assert_scales()


def test_a_model_in_a_hugging_face_cache():
    write(external(location="m..data"), GAINS.tobytes())
    snapshot = Path("snapshots/1f")
    snapshot.mkdir(parents=True)
    Path("folder").rename("blobs")
    (snapshot / "model.onnx").symlink_to("../../blobs/m.onnx")
    (snapshot / "m..data").symlink_to("../../blobs/m.data")
    assert_scales(stage=f"onnx model={snapshot}/model.onnx")
    Path("blobs/m.data").rename("m.data")
    Path("blobs/m.data").symlink_to("../m.data")
    assert "outside the model's folder" in refusal(IMAGE, f"onnx model={snapshot}/model.onnx")


@pytest.mark.unsanitized
def test_a_context_sees_new_weights_beside_the_same_model():
    write(external(location="m.data"), GAINS.tobytes())
    run_python(f"""
for gains in [1, 2, 3], [4, 5, 6]:
    np.float32(gains).tofile("folder/m.data")
    ones = np.ones((6, 4 + gains[0], 3), "f4")
    assert clfilter.apply(ones, "{STAGE}", axes="yxc")[0, 0].tolist() == gains
""")


def test_pipes_are_refused_without_waiting():
    write(external(location="pipe"))
    os.mkfifo("folder/pipe")
    assert "pipe, which is no regular file" in refusal(IMAGE, STAGE)
    assert "must be a regular file" in refusal(IMAGE, "onnx model=folder/pipe")


def test_every_truncation_is_refused():
    whole = scaling(tensor_of(raw_data=GAINS.tobytes()))
    # The last six bytes are the opset, and the file still parses without them.
    for length in [*range(1, len(whole), 11), len(whole) - 6, len(whole) - 1]:
        write(whole[:length])
        assert "cut short" in run("--info", "folder/m.onnx", status=1).stderr


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (b"", "1 byte to 2 GiB"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"PK\3\4" + bytes(20), "PyTorch or Keras"),
        (tensor_of(raw_data=bytes(8)), "does not have the elements"),
        (tensor_of(float_data=[1, 2, 3, 4]), "does not have the elements"),
        (tensor_of(dims=[2**15, 2**15]), "does not have the elements"),
        (tensor_of(dims=[2**15, 2**15 + 1]), "more than 2^30 elements"),
        (tensor_of(dims=[0, 2**62, 2**62]), "more than 2^30 elements"),
        (tensor_of(dims=[-1]), "a negative size"),
        (tensor_of(dims=[1] * 11, float_data=[1]), "at most 10 dimensions"),
        (tensor_of(TensorProto.STRING), "plain numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_files(model, message):
    write(model)
    assert message in refusal(IMAGE, STAGE)


def test_limits_on_the_file_and_its_nodes():
    write(b"")
    os.truncate("folder/m.onnx", 2**31)
    assert "1 byte to 2 GiB" in refusal(IMAGE, STAGE)
    nodes = [helper.make_node("Relu", ["x"], ["y"])] * (2**16 + 1)
    write(make_model(nodes, {"x": (1, 3, 4, 4)}).SerializeToString())
    assert "more than 65536 nodes" in refusal(IMAGE, STAGE)
