"""`onnx` on real file formats: what stays of an image's metadata, and awkward paths."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from harness import noise, refusal, run
from onnx.helper import make_node
from packages import doubling, make_model


def summing(given, *outputs):
    """Saves a model whose outputs have these numbers of channels, each the sum of the input's."""
    names = [f"y{i}" for i in range(len(outputs))]
    nodes = [make_node("Conv", ["x", f"w{name}"], [name]) for name in names]
    weights = {
        f"w{n}": np.ones((c, given, 1, 1), "f4") for n, c in zip(names, outputs, strict=True)
    }
    model = make_model(nodes, {"x": (1, given, "h", "w")}, names, weights)
    Path("m.onnx").write_bytes(model.SerializeToString())
    return "onnx model=m.onnx"


def test_scores_are_not_multiplied_as_if_one_were_alpha():
    picture = noise((6, 8, 4), np.uint8)
    np.save("in.npy", picture)
    run("-i", "in.npy", "-o", "in.png")
    run("-i", "in.png", "-o", "out.exr", summing(4, 2))
    run("-i", "out.exr", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), np.dstack([picture.sum(2)] * 2))


@pytest.mark.parametrize(("outputs", "keeps_names"), [((2,), True), ((1, 1), False)])
def test_only_a_sole_output_like_the_input_keeps_its_stains(outputs, keeps_names):
    channels = {"Name": ["DAPI", "GFP"], "EmissionWavelength": [460, 510]}
    series = noise((2, 2, 6, 8), np.uint16)
    tifffile.imwrite("in.ome.tif", series, metadata={"axes": "TCYX", "Channel": channels})
    run("-i", "in.ome.tif", "-o", "out.ome.tif", summing(2, *outputs))
    text = tifffile.tiffcomment("out.ome.tif")
    assert ("DAPI" in text) == ("EmissionWavelength" in text) == keeps_names


def test_scores_lose_the_intent_and_the_display_range_but_keep_their_place():
    scan = nibabel.Nifti1Image(noise((8, 6, 4), np.int16), np.diag([0.5, 0.5, 2, 1]))
    scan.header.set_intent("label")
    scan.header["cal_max"] = 3000
    nibabel.save(scan, "in.nii")
    warning = run("-i", "in.nii", "-o", "out.nii", summing(1, 3)).stderr
    scores = nibabel.load("out.nii")
    assert scores.header["intent_code"] == scores.header["cal_max"] == 0
    assert "intent" in warning and "display range" in warning
    np.testing.assert_array_equal(scores.affine, scan.affine)


def test_the_advice_on_channels_names_no_internal_filter():
    message = refusal(noise((6, 8, 4)), "onnx model=example")
    assert "onnx: example takes 3 channels" in message and "channels pick=0,1,2 !" in message


@pytest.mark.parametrize("path", ["my nets=1/ä b.onnx", "it's/new!.onnx", 'a/5" disc.onnx'])
def test_a_path_that_only_the_shell_has_quoted(path):
    Path(path).parent.mkdir()
    Path(path).write_bytes(doubling().SerializeToString())
    image = noise((6, 8, 3))
    np.save("in.npy", image)
    run("-i", "in.npy", "-o", "out.npy", "onnx", f"model={path}", "!", "expr", "f=a + 1")
    np.testing.assert_array_equal(np.load("out.npy"), 2 * image + 1)
