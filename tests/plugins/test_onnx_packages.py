"""`onnx` runs bioimage.io packages, with their axes, their size rules and their steps."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import apply, call, data_files, noise, refusal, run
from onnx.helper import make_node
from packages import axes_of, description, doubling, make_model, run_python, step, write_package
from scipy import ndimage, special

# The channels and the rows differ in level and spread, so that no tile's statistics would do.
RAMP = np.linspace(1, 3, 40)[:, None, None]
IMAGE = (noise((40, 36, 3)) * RAMP * [1, 2, 4] + [0, -3, 1]).astype("f4")
EXACT = IMAGE.astype("f8")
YX, ALL = (0, 1), (0, 1, 2)


def assert_close(actual, exact):
    assert actual.dtype == np.float32 and actual.shape == exact.shape
    np.testing.assert_allclose(actual, exact, rtol=0, atol=1e-5 * np.abs(exact).max())


def standardised(a, axes, eps=1e-6):
    return (a - a.mean(axes)) / (a.std(axes) + eps)


def ranged(a, of, low, high, axes, eps=1e-6):
    low, high = np.percentile(of, [low, high], axes)
    return (a - low) / (high - low + eps)


def old_description(before=(), after=(), **of_output):
    """Returns a description in format 0.4."""
    before, after = ([{"name": s["id"], "kwargs": s["kwargs"]} for s in x] for x in (before, after))
    shape = {"min": [1, 3, 4, 4], "step": [0, 0, 4, 4]}
    follows = {"reference_tensor": "raw", "scale": [1, 1, 1, 1], "offset": [0, 0, 0, 0]}
    result = {"name": "result", "axes": "bcyx", "shape": follows, "halo": [0, 0, 8, 8]}
    return description() | {
        "format_version": "0.4.10",
        "inputs": [{"name": "raw", "axes": "bcyx", "shape": shape, "preprocessing": before}],
        "outputs": [result | {"postprocessing": after} | of_output],
    }


def write_zip(name, folder="pack", top=""):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(Path(folder).rglob("*.*")):
            archive.write(path, top + path.relative_to(folder).as_posix())
    return f"onnx precision=f32 model={name}"


# ---- Steps ----

SAMPLES = "inverted_cdf"
STEPS = [
    (step("scale_linear", gain=-0.3, offset=1e-3), lambda a: a * -0.3 + 1e-3),
    (step("scale_linear", gain=[1, 2, -3], offset=5, axis="channel"), lambda a: a * [1, 2, -3] + 5),
    (step("clip", min=0.5, max=2), lambda a: a.clip(0.5, 2)),
    (step("clip", max=2), lambda a: a.clip(None, 2)),
    (
        step("clip", min_percentile=10, max_percentile=77.7, axes=["y", "x"]),
        lambda a: a.clip(*np.percentile(a, [10, 77.7], YX, method=SAMPLES)),
    ),
    (step("clip", min_percentile=33, max=4), lambda a: a.clip(np.percentile(a, 33), 4)),
    (step("binarize", threshold=[1, 0, 4], axis="channel"), lambda a: 1.0 * (a > [1, 0, 4])),
    (step("sigmoid"), special.expit),
    (step("ensure_dtype", dtype="int8"), np.trunc),
    (step("ensure_dtype", dtype="float64"), lambda a: a),
    (
        step("fixed_zero_mean_unit_variance", mean=[1, 2, 3], std=[4, 1e-5, 6], axis="channel"),
        lambda a: (a - [1, 2, 3]) / (np.array([4, 1e-5, 6]) + 1e-6),
    ),
    (step("zero_mean_unit_variance"), lambda a: standardised(a, ALL)),
    (
        step("zero_mean_unit_variance", axes=["x", "y"], eps=0.1),
        lambda a: standardised(a, YX, 0.1),
    ),
    (step("scale_range", axes=["channel", "y", "x"]), lambda a: ranged(a, a, 0, 100, ALL)),
    (
        step("scale_range", axes=["y", "x"], min_percentile=5, max_percentile=99.8, eps=0.1),
        lambda a: ranged(a, a, 5, 99.8, YX, 0.1),
    ),
]


@pytest.mark.sample(5)
@pytest.mark.parametrize(("given", "function"), STEPS, ids=[given["id"] for given, _ in STEPS])
def test_steps_equal_numpy(given, function):
    assert_close(apply(IMAGE, write_package(description([given]))), 2 * function(EXACT))
    assert_close(apply(IMAGE, write_package(description([], [given]))), function(2 * EXACT))


def test_softmax_takes_large_scores_in_tiles():
    stage = write_package(description([step("scale_linear", gain=8, offset=60)], [step("softmax")]))
    assert_close(apply(IMAGE, stage, "--tile", 16), special.softmax(2 * (8 * IMAGE + 60.0), 2))


def test_numbers_keep_all_their_digits():
    gain = np.float32(1 + 2**-23)
    stage = write_package(description([step("scale_linear", gain=float(gain))]))
    np.testing.assert_array_equal(apply(IMAGE, stage), 2 * (IMAGE * gain))


CHAIN = description(
    [step("scale_linear", gain=3.5, offset=2), step("scale_range", reference_tensor="raw")],
    [step("scale_mean_variance", reference_tensor="raw", axes=["y", "x"], eps=0.01)],
)
CHAINED = standardised(2 * ranged(3.5 * EXACT + 2, EXACT, 0, 100, ALL), YX, 0.01)
CHAINED = CHAINED * (EXACT.std(YX) + 0.01) + EXACT.mean(YX)


@pytest.mark.parametrize("words", [(), ("--tile", 16, "--host-memory", "8K")], ids=str)
def test_references_are_unprocessed_inputs_and_statistics_precede_the_tiles(words):
    assert_close(apply(IMAGE, write_package(CHAIN), *words), CHAINED)


@pytest.mark.unsanitized
def test_dask_in_a_locale_with_a_decimal_comma(tmp_path):
    call("localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8")
    np.save("in.npy", IMAGE)
    script = f"""
import locale, dask.array as da
locale.setlocale(locale.LC_ALL, "de_DE.UTF-8")
chunks = da.from_array(np.load("in.npy"), (16, 20, 3))
np.save("out.npy", clfilter.apply(chunks, "{write_package(CHAIN)}", axes="yxc").compute())
"""
    run_python(script, LOCPATH=tmp_path)
    assert_close(np.load("out.npy"), CHAINED)


def test_levels_that_are_equal_clip_to_one_value():
    sparse = np.where(noise(IMAGE.shape) < 0.02, IMAGE, 1)
    stage = write_package(description([step("clip", min_percentile=10, max_percentile=90)]))
    assert_close(apply(sparse, stage), np.full(IMAGE.shape, 2.0))


def test_clip_keeps_a_small_level_beside_a_large_one_and_gives_no_note():
    image = np.geomspace(1e-3, 1e7, IMAGE.size, dtype="f4").reshape(IMAGE.shape)
    stage = write_package(description([step("clip", min_percentile=10, max_percentile=90)]))
    exact = 2 * image.clip(*np.percentile(image, [10, 90]))
    np.testing.assert_allclose(apply(image, stage), exact, rtol=1e-6)
    assert run("-i", "in.npy", "-o", "out.npy", stage).stderr == ""


def test_scale_range_with_equal_levels_divides_by_eps():
    sparse = np.where(noise(IMAGE.shape) < 0.02, IMAGE, 1)
    given = step("scale_range", min_percentile=10, max_percentile=90, eps=0.01)
    stage = write_package(description([given]))
    assert_close(apply(sparse, stage), 2 * ranged(sparse, sparse, 10, 90, ALL, 0.01))
    assert "divides by eps alone" in run("-i", "in.npy", "-o", "out.npy", stage).stderr


def test_format_04():
    before = [
        step("zero_mean_unit_variance", axes="xy", mean=[1, 2, 3], std=[4, 5, 6], eps=0.1),
        step("zero_mean_unit_variance", mode="per_sample", axes="cxy"),
    ]
    after = [
        step("scale_range", mode="per_dataset", axes="xy", min_percentile=1),
        step("scale_linear", gain=[10, 20, 30], offset=5, axes="yx"),
    ]
    exact = 2 * standardised((EXACT - [1, 2, 3]) / [4.1, 5.1, 6.1], ALL)
    exact = ranged(exact, exact, 1, 100, YX) * [10, 20, 30] + 5
    assert_close(apply(IMAGE, write_package(old_description(before, after))), exact)
    cast = write_package(old_description(data_type="int16"))
    assert_close(apply(IMAGE, cast), np.trunc(2 * EXACT))


def test_several_inputs_and_outputs():
    nodes = [
        make_node("Sub", ["x", "other"], ["y"]),
        make_node("Mul", ["x", "factor"], ["z"]),
    ]
    shape = (1, 3, "h", "w")
    model = make_model(nodes, {"x": shape, "other": shape, "factor": (1,)}, ["y", "z"])
    about = description(after=[step("scale_range", reference_tensor="second")])
    linear = [step("scale_linear", gain=3, offset=1)]
    about["inputs"] += [
        {"id": "second", "axes": axes_of("bcyx"), "preprocessing": linear},
        {"id": "factor", "axes": axes_of("i", i=1)},
    ]
    about["outputs"] += [{"id": "more", "axes": axes_of("bcyx"), "postprocessing": linear}]
    stage = write_package(about, model)
    other = noise(IMAGE.shape, seed=1)
    text = f"{stage} input2=@other input3=5 ! @a @b ; @a"
    first = apply(IMAGE, text, "-o", "b=b.npy", other=other)
    assert_close(first, ranged(EXACT - (3 * other + 1), other, 0, 100, ALL))
    assert_close(np.load("b.npy"), 15 * EXACT + 1)
    message = refusal(IMAGE, f"{stage} input2=1 input3=5", status=2)
    assert "has the step scale_linear, so give input2 an image" in message


@pytest.mark.parametrize("path", data_files("onnx/models/unet_nuclei.onnx"))
def test_the_nuclei_model_gives_its_authors_output(path):
    before = [step("zero_mean_unit_variance", axes=["x", "y"])]
    about = description(before, [step("sigmoid")], sizes={"x": 512, "y": 512})
    for axis in about["outputs"][0]["axes"][2:]:
        axis |= {"halo": 32, "size": {"tensor_id": "raw", "axis_id": axis["id"]}}
    write_package(about, onnx.load(path))
    test = np.load(path.with_name("unet_nuclei_test.npz"))
    result = apply(test["input"][0, 0], write_zip("nuclei.zip"), "--tile", 256)
    np.testing.assert_allclose(result, test["output"][0, 0], rtol=0, atol=1e-4)


# ---- Axes and sizes ----


def shifting(shape):
    """Returns a model that drops the first position of its input's last dimension."""
    ends = {"from": np.array([1]), "to": np.array([2**31 - 1]), "axis": np.array([len(shape) - 1])}
    return make_model([make_node("Slice", ["x", *ends], ["y"])], {"x": shape}, weights=ends)


@pytest.mark.parametrize(("axes", "axis"), [("bcyx", 1), ("bcxy", 0), ("biyx", 1), ("bcrs", 1)])
def test_axes_give_the_layout(axes, axis):
    stage = write_package(description(axes=axes), shifting((1, 3, "h", "w")))
    assert_close(apply(IMAGE, stage), np.delete(EXACT, 0, axis))


def test_time_is_read_as_z():
    volume = noise((5, 6, 7))
    before = [step("zero_mean_unit_variance", axes=["time", "y", "x"])]
    stage = write_package(description(before, axes="bcyxt"), shifting((1, 1, "h", "w", "t")))
    assert_close(apply(volume, stage, "--axes", "zyx"), standardised(volume, ALL)[1:])


def test_a_2d_model_warns_that_it_measures_a_whole_volume():
    np.save("in.npy", np.stack([IMAGE, 2 * IMAGE]))
    stage = write_package(description([step("zero_mean_unit_variance", axes=["y", "x"])]))
    words = ["-i", "in.npy", "-o", "out.npy", stage, "--axes"]
    assert "read the slices as frames" in run(*words, "zyxc").stderr
    assert "warning" not in run(*words, "tyxc").stderr
    assert_close(np.load("out.npy")[1], 2 * standardised(2 * EXACT, YX))


@pytest.mark.parametrize(
    ("pad", "mode"), [({}, "reflect"), ({"pad": {"mode": "symmetric"}}, "symmetric")]
)
def test_images_are_padded_to_an_allowed_size(pad, mode):
    # The mean of the whole input shows how far, and with what, that was padded.
    nodes = [make_node("GlobalAveragePool", ["x"], ["m"]), make_node("Sub", ["x", "m"], ["y"])]
    sizes = {"y": {"min": 50, "step": 8}, "x": {"min": 7, "step": 16}}
    stage = write_package(
        description(sizes=sizes, **pad), make_model(nodes, {"x": (1, 3, "h", "w")})
    )
    padded = np.pad(EXACT, [(0, 10), (0, 3), (0, 0)], mode)
    assert_close(apply(IMAGE, stage), EXACT - padded.mean(YX))


def test_a_fixed_size_counts_only_if_the_graph_needs_it():
    about = description(sizes={"x": 48, "y": 48})
    box = {"w": np.ones((3, 1, 3, 3), "f4")}
    conv = [make_node("Conv", ["x", "w"], ["y"], pads=[1] * 4, group=3)]
    stage = write_package(about, make_model(conv, {"x": (1, 3, 48, 48)}, weights=box))
    assert_close(apply(IMAGE, stage), ndimage.correlate(EXACT, np.ones((3, 3, 1)), mode="constant"))


@pytest.mark.parametrize("shape", [(1, 3, 48, 40), (1, 3, "h", "w")], ids=str)
def test_a_graph_of_one_size_takes_a_smaller_image(shape):
    nodes = [
        make_node("Reshape", ["x", "size"], ["same"]),
        make_node("ReduceSum", ["same", "axes"], ["sum"]),
        make_node("Sub", ["x", "sum"], ["y"]),
    ]
    constants = {"size": np.array([1, 3, 48, 40]), "axes": np.array([2, 3])}
    model = make_model(nodes, {"x": shape}, weights=constants)
    stage = write_package(description(sizes={"x": 40, "y": 48}), model)
    padded = np.pad(EXACT, [(0, 8), (0, 4), (0, 0)], "reflect")
    assert_close(apply(IMAGE, stage), EXACT - padded.sum(YX))


# ---- Files ----


@pytest.mark.parametrize("name", ["rdf.yaml", "bioimageio.yaml", "n.bioimageio.yaml", "rdf.yml"])
def test_a_description_a_folder_and_a_zip(name):
    about = description([step("scale_linear", gain=3, offset=1)])
    stage = write_package(about, name=f"pack/{name}")
    Path("pack/environment.yaml").write_text("dependencies: []")
    for form in [
        stage,
        "onnx precision=f32 model=pack",
        write_zip("a.zip"),
        write_zip("b.ZIP", top="top/"),
    ]:
        assert_close(apply(IMAGE, form), 6 * EXACT + 2)


def test_yaml_as_people_write_it():
    text = """%YAML 1.2
---
# A comment
format_version: 0.5.4
shared: &shared {gain: 3., offset: 9}
inputs:
- axes: &axes
  - type: batch
  - {type: channel, channel_names: [r, g, b]}
  - {type: space, id: y}
  - type: space
  pad: null
  preprocessing:
  - id: scale_linear
    kwargs: {<<: *shared, offset: 1e0}
  - {id: clip, kwargs: {min: -.inf, max: +7, axes: ~}}
outputs: [{axes: *axes}]
weights:
  onnx:
    source: "https://example.invalid/api/files/m.onnx/content?download=1"
"""
    assert_close(apply(IMAGE, write_package(text)), 2 * (3 * EXACT + 1).clip(None, 7))


def test_external_data_in_a_zip():
    write_package(description(source="./weights/m.onnx"))
    Path("pack/weights").mkdir()
    options = {"save_as_external_data": True, "location": "m.data", "size_threshold": 0}
    onnx.save(doubling(), "pack/weights/m.onnx", **options)
    assert_close(apply(IMAGE, write_zip("a.zip")), 2 * EXACT)
    Path("pack/weights/m.data").unlink()
    assert "m.data, is not in the package" in refusal(IMAGE, write_zip("a.zip"))


def test_weights_stay_inside_the_package():
    Path("outside.onnx").write_bytes(doubling().SerializeToString())
    write_package(description())
    Path("pack/link.onnx").symlink_to("../outside.onnx")
    for source in ["../outside.onnx", str(Path("outside.onnx").resolve()), "link.onnx"]:
        assert "outside the package" in refusal(IMAGE, write_package(description(source=source)))


def test_a_package_in_a_download_cache():
    write_package(description(), name="blobs/1")
    Path("snapshot").mkdir()
    Path("snapshot/rdf.yaml").symlink_to("../blobs/1")
    Path("snapshot/m.onnx").symlink_to("../blobs/m.onnx")
    assert_close(apply(IMAGE, "onnx precision=f32 model=snapshot"), 2 * EXACT)


# ---- Refusals ----

VALID = json.dumps(description())[:-1]
REFUSED = {
    "'stardist_postprocessing' of 'result' cannot be done here; to run just the network, give its "
    "file m.onnx itself": description(after=[step("stardist_postprocessing", grid=[2, 2])]),
    "'cellpose_flow_dynamics'": description(after=[step("cellpose_flow_dynamics")]),
    "the step 'custom'": description(after=[step("custom")]),
    "run mode 'deepimagej'": description() | {"run_mode": {"name": "deepimagej"}},
    "no ONNX weights, only torchscript, keras_hdf5;": description()
    | {"weights": {"torchscript": {}, "onnx": None, "keras_hdf5": {}}},
    "w.onnx, are not in the package; nothing is downloaded": description(
        source="https://example.invalid/w.onnx"
    ),
    "the format 0.3.6": description() | {"format_version": "0.3.6"},
    "describes a dataset": description() | {"type": "dataset"},
    "axis 'time' of the input 'raw' has no place": description(axes="btczyx"),
    "lacks two axes in space": description(axes="bcx"),
    "the axes bczyx, but its model's has 4": description(axes="bczyx"),
    "it describes 2 inputs": description() | {"inputs": description()["inputs"] * 2},
    "unknown argument 'gian'": description([step("scale_linear", gian=2)]),
    "lacks its threshold": description([step("binarize")]),
    "2 numbers, but 'raw' has 3 channels": description([step("scale_linear", gain=[1, 2])]),
    "only from channel to channel": description([step("scale_linear", gain=[1, 2, 3], axis="x")]),
    "gain may differ only": old_description([step("scale_linear", gain=[1, 2, 3], axes="cx")]),
    "for each position along y": description([step("scale_range", axes=["x"])]),
    "'raw' has no axis 'w'": description([step("scale_range", axes=["w"])]),
    "must be an input, not 'no'": description([step("scale_range", reference_tensor="no")]),
    "percentiles must rise": description([step("clip", min_percentile=9, max_percentile=8)]),
    "only along the channels": description([step("softmax", axis="x")]),
    "'1,5' is no number": description([step("scale_linear", gain="1,5")]),
    "'1e+60' is no number": description([step("scale_linear", gain=1e60)]),
    "more than 32 steps": description([step("sigmoid")] * 33),
    "more than 64 numbers": description([step("scale_linear", gain=[1] * 65)]),
    "type is given twice": VALID + ", type: model}",
    "line 2: it is not valid YAML": "a: b\n c: d",
    "no format_version": "",
    "nested more than 64": "[" * 100_000,
    "more than 1024 anchors": "".join(f"- &a{i} [*a{i}]\n" for i in range(600)),
    "merges too many": "&a {<<: [*a, *a, *a]}",
    "at most 1 MiB": VALID + "}" + " " * 2**20,
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    assert message in refusal(IMAGE, write_package(REFUSED[message]))


def test_folders_and_zips_that_are_no_packages():
    write_package(description(), name="pack/a.rdf.yaml")
    shutil.copy("pack/a.rdf.yaml", "pack/b.rdf.yaml")
    assert "several descriptions" in refusal(IMAGE, "onnx model=pack")
    for path in Path("pack").glob("*.yaml"):
        path.unlink()
    for stage in ["onnx model=pack", write_zip("a.zip")]:
        assert "holds no rdf.yaml" in refusal(IMAGE, stage)
    for name in ["pipe.zip", "pipe.yaml"]:
        os.mkfifo(name)
        assert "no regular file" in refusal(IMAGE, f"onnx model={name}")


def test_damaged_zips():
    write_package(description())
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("pack/rdf.yaml", "rdf.yaml")
        archive.write("pack/m.onnx", "m.onnx")
    whole = Path("a.zip").read_bytes()
    size = whole.rindex(b"PK\1\2") + 24
    for message, damaged in {
        "cut short": whole[:-30],
        "m.onnx: it is damaged": whole.replace(np.float32(2).tobytes(), np.float32(3).tobytes()),
        "m.onnx would unpack to over": whole[:size] + b"\0\0\0\x70" + whole[size + 4 :],
    }.items():
        Path("a.zip").write_bytes(damaged)
        assert message in refusal(IMAGE, "onnx model=a.zip")
