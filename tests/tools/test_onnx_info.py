"""clfilter-run --info describes ONNX models and bioimage.io packages."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import data_files, noise, refusal, run
from onnx.helper import make_node
from packages import description, doubling, make_model, step, write_package

SHAPE = (1, 3, "h", "w")


def info(model, **options):
    """Returns the text and the JSON for a model or a path."""
    if not isinstance(model, str | Path):
        Path("m.onnx").write_bytes(model.SerializeToString())
        model = "m.onnx"
    as_json = run("--info", model, "--json", **options).stdout
    return run("--info", model, **options).stdout, json.loads(as_json)


def test_a_local_network_needs_no_device():
    nodes = [
        make_node("Conv", ["x", "w"], ["y"], pads=[1, 2, 1, 2]),
        make_node("MaxPool", ["y"], ["half"], kernel_shape=[2, 2], strides=[2, 2]),
    ]
    model = make_model(nodes, {"x": SHAPE}, ["y", "half"], {"w": noise((8, 3, 3, 5))})
    text, facts = info(model, env={"CLFILTER_DEVICE": "no such device"})
    assert facts == {
        "path": "m.onnx",
        "format": "ONNX",
        "opset": 17,
        "dimensions": 2,
        "inputs": [{"name": "x", "type": "float32", "shape": [1, 3, None, None], "layout": "bcyx"}],
        "outputs": [
            {"name": "y", "channels": 8, "scale": [1, 1]},
            {"name": "half", "channels": 8, "scale": [0.5, 0.5]},
        ],
        "grid": [2, 2],
        "tiles_exactly": True,
        "halo": [2, 1],
        "runs_at_other_sizes": True,
        "operations_per_pixel": 2 * 360,
        "weights": 360,
    }
    assert text.splitlines() == [
        "m.onnx: ONNX, opset 17, 2D",
        "  input 1: x, float32, 1x3x?x?, layout bcyx",
        "  output 1: y, 8 channels, scale 1,1",
        "  output 2: half, 8 channels, scale 0.5,0.5",
        "  grid: 2,2",
        "  halo: 2,1",
        "  tiles exactly: yes",
        "  other sizes: yes",
        "  arithmetic: 720 operations for each input pixel, 360 weights",
    ]


def test_statistics_of_the_whole_image():
    nodes = [make_node("GlobalAveragePool", ["x"], ["m"]), make_node("Sub", ["x", "m"], ["y"])]
    text, facts = info(make_model(nodes, {"x": (1, 1, "d", "h", "w")}))
    assert (facts["tiles_exactly"], facts["halo"]) == (False, None)
    assert "window=128,128,64" in facts["tiling_advice"]
    assert "tiles exactly: no; the network takes statistics" in text
    assert "window=40,48 overlap" in info(make_model(nodes, {"x": (1, 1, 48, 40)}))[0]


def test_a_graph_of_one_size():
    nodes = [make_node("ReduceSum", ["x", "axes"], ["s"]), make_node("Sub", ["x", "s"], ["y"])]
    text, facts = info(make_model(nodes, {"x": (1, 3, 48, 40)}, weights={"axes": np.array([2, 3])}))
    assert not facts["runs_at_other_sizes"]
    assert "other sizes: no; to blend windows of the size that it names, add window=40,48" in text


@pytest.mark.parametrize(
    ("shape", "form"), [((1, 1, 1, 1), "NUMBER"), ((1, 1, "h", "w"), "@IMAGE"), (SHAPE, "@IMAGE")]
)
def test_a_second_input(shape, form):
    text, facts = info(make_model([make_node("Mul", ["x", "s"], ["y"])], {"x": SHAPE, "s": shape}))
    assert f"give it as input2={form}" in text
    assert facts["inputs"][1]["layout"] == ("bcyx" if form == "@IMAGE" else None)


def test_a_package_shows_its_steps():
    write_package(description([step("scale_range"), step("clip", min=0)], [step("sigmoid")]))
    for path in ["pack", "pack/rdf.yaml"]:
        text, facts = info(path)
        assert text.startswith(f"{path}: bioimage.io 0.5.4, 'Tiny', ONNX")
        assert "before: scale_range, clip\n" in text and "after: sigmoid\n" in text
        assert facts["inputs"][0]["steps"] == ["scale_range", "clip"]
        assert facts["outputs"][0]["steps"] == ["sigmoid"]


def test_names_stay_text():
    name = 'é"%s\n)\t\x1b'.encode() + b"\xff\xed\xa0\x80\xc2\x9b\xc3"
    stand_in = "n" * len(name)
    model = make_model([make_node("Relu", [stand_in], ["y"])], {stand_in: SHAPE})
    Path("m.onnx").write_bytes(model.SerializeToString().replace(stand_in.encode(), name))
    text, facts = info("m.onnx")
    assert facts["inputs"][0]["name"] == 'é"%s?)' + "?" * 9
    assert facts["inputs"][0]["name"] in text


def test_an_unsupported_model_gives_the_error_of_a_run():
    model = make_model([make_node("Det", ["x"], ["y"], "odd")], {"x": SHAPE})
    Path("m.onnx").write_bytes(model.SerializeToString())
    message = run("--info", "m.onnx", status=1).stderr
    assert "Det" in message and message == refusal(noise((4, 4, 3)), "onnx model=m.onnx")


def test_a_model_as_an_image():
    write_package(description(), doubling())
    for path in ["pack", "pack/m.onnx"]:
        assert f"onnx model={path}" in run("-i", path, "-o", "out.npy", status=(1, 2)).stderr
    np.save("pack/slice_0.npy", noise((4, 5)))
    np.save("pack/slice_1.npy", noise((4, 5)))
    assert "5x4x2" in run("--info", "pack").stdout


# These are the grid and the reach along x, as they were measured with ONNX Runtime.
MEASURED = {"unet_nuclei": (8, 58), "meshnet_3d": (1, 46), "dncnn25": (1, 17), "deepcr": (2, 9)}
MEASURED |= {"fsrcnn_x2": (1, 6)}


@pytest.mark.parametrize("folder", data_files("onnx/models"))
def test_trained_models(folder):
    for name, measured in MEASURED.items():
        facts = info(next(folder.glob(f"{name}*.onnx")))[1]
        assert (facts["grid"][0], facts["halo"][0]) == measured
        assert facts["runs_at_other_sizes"]
