"""ONNX's own tests of its operators. Each case is right, or is refused for a reason in REFUSED."""

import re
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import pytest
from harness import ROOT
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx_models import Graph, in_process, package, runtime, saved

pytestmark = [pytest.mark.unsanitized, pytest.mark.long]

INSTALLED = Path("/usr/share/libonnx-testdata/data")
SOURCE = (ROOT / "plugins/onnx/import/operators.c").read_text()
OPERATORS = set(re.findall(r'^    \{"(\w+)",', SOURCE, re.MULTILINE))
SLIDING = {
    "Conv",
    "ConvTranspose",
    "MaxPool",
    "AveragePool",
    "InstanceNormalization",
    "BatchNormalization",
}
# The further inputs of these are images too. Those of all others are constants.
TAKE_IMAGES = {"Add", "Sub", "Mul", "Div", "Pow", "Min", "Max", "Sum", "PRelu", "Concat"}
TAKE_IMAGES |= {"LayerNormalization"}
# These serve only to work out sizes, so all their inputs are constants.
ON_THE_HOST = {"Shape", "Mod", "Equal", "Where", "ReduceProd"}

# A case whose name matches one of these patterns must be refused with the message beside it.
REFUSED = {
    "training": "exported for training",
    "tf_crop_and_resize": "'tf_crop_and_resize' is not supported",
    "averagepool_1d_dilations_same": "needs pads in place of auto_pad",
    "matmul_(3d|4d|bcast|1d_3d|1d_1d)": "by one constant matrix",
    "gemm_(linear_rank|high_rank)": "a batch of several images",
    "gemm_linear_empty|maxpool_2d_uint8": "supported only on what comes from the image",
    "pad_to_empty|slice_start_out_of_bounds": "leaves nothing of the image",
    "PoissonNLLLLoss": "differs from pixel to pixel",
}


class Case(NamedTuple):
    name: str
    model: onnx.ModelProto
    inputs: list
    outputs: list


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else value


def generated_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests = load_model_tests(kind="node")
    for test in tests:
        if test.model_dir:
            yield stored_case(Path(test.model_dir))
        else:
            yield Case(test.name, test.model, *[list(map(as_array, x)) for x in test.data_sets[0]])


def stored_case(folder):
    model = onnx.load(folder / "model.onnx")
    if not all(
        port.type.HasField("tensor_type") for port in [*model.graph.input, *model.graph.output]
    ):
        return Case(folder.name, model, [None], [None])
    files = [sorted(folder.glob(f"test_data_set_0/{kind}_*.pb")) for kind in ("input", "output")]
    return Case(folder.name, model, *[[as_array(onnx.load_tensor(f)) for f in x] for x in files])


def installed_cases():
    if not INSTALLED.exists():
        pytest.skip("install libonnx-testdata")
    for kind in "node", "pytorch-converted":
        yield from map(stored_case, sorted((INSTALLED / kind).iterdir()))


def is_in_scope(case):
    """Returns whether a case has only supported operators, on tensors of NumPy's own numbers."""
    if "BFLOAT16" in case.name:  # Old files hold these as 16-bit integers.
        return False
    arrays = case.inputs + case.outputs
    return all(
        node.op_type in OPERATORS and not node.domain for node in case.model.graph.node
    ) and all(
        isinstance(x, np.ndarray | np.generic) and x.dtype.kind in "fiub" and x.dtype.isbuiltin == 1
        for x in arrays
    )


def as_image(array, rank, is_sliding):
    """Returns an array as (1, channels, space...), with `rank` dimensions of space."""
    space = array.shape[2:] if is_sliding else array.shape[-rank:]
    return array.reshape(1, -1, *[1] * (rank - len(space)), *space).astype("f4")


def flattened(outputs):
    return np.concatenate([np.ravel(x).astype("f4") for y in outputs for x in (y.shape, y)])


def add_inputs(g, case, rank):
    """Adds a case's inputs to a graph, and returns the samples of those that are images."""
    source, operator = case.model.graph, case.model.graph.node[0].op_type
    weights = {tensor.name for tensor in source.initializer}
    names = [port.name for port in source.input if port.name not in weights]
    images = []
    for number, (name, array) in enumerate(zip(names, map(np.asarray, case.inputs), strict=True)):
        if number == 0:
            is_image = array.dtype.kind == "f" and operator not in ON_THE_HOST
        else:
            is_image = images and (operator in TAKE_IMAGES or (operator, number) == ("Gemm", 2))
        if is_image and array.size:
            images.append(as_image(array, rank, operator in SLIDING))
            made = g.Reshape(g.input(*images[-1].shape), np.array(array.shape, "i8"))
            g.nodes.append(onnx.helper.make_node("Identity", [made], [name]))
        else:
            g.initializers.append(numpy_helper.from_array(array, name))
    return images


def wrapped(case):
    """Returns a case as a model of images, and those images.

    Its result is one pixel, whose channels hold the shape and the elements of each output. A case
    without floats in its first input has only constants, which are added to a pixel of zero.
    """
    g = Graph(max(6, *[entry.version for entry in case.model.opset_import if not entry.domain]))
    rank = 3 if case.inputs and case.inputs[0].ndim > 4 else 2
    images = add_inputs(g, case, rank)
    g.nodes += case.model.graph.node
    g.initializers += case.model.graph.initializer

    def as_pixel(x):
        return g.Reshape(g.Cast(x, to=TensorProto.FLOAT), [1, -1] + [1] * rank)

    parts = []
    for port, output in zip(case.model.graph.output, case.outputs, strict=False):
        parts += [as_pixel(g.Shape(port.name)), as_pixel(port.name)]
        if images and output.size:
            # Only a convolution tells the importer which dimension is meant as the channels.
            ones = np.ones([output.size, 1] + [1] * rank)
            parts[-1] = g.Conv(parts[-1], ones, group=output.size)
    joined = g.Concat(*parts, axis=1)
    if images:
        return g.model(joined), images
    zero = np.zeros([1] * (2 + rank), "f4")
    return g.model(g.Add(joined, g.input(*zero.shape))), [zero]


def trimmed(case):
    """Returns the part of a case that is compared.

    The filter has no batches, so a convolution gets only its first image. A pooling gets only its
    first channel if the result would not fit into one pixel. Only Split has further outputs.
    """
    operator = case.model.graph.node[-1].op_type
    outputs = case.outputs if operator == "Split" else case.outputs[:1]
    if operator in ("Conv", "ConvTranspose"):
        part = np.s_[:1]
    elif operator.endswith("Pool") and outputs[0].size > 2**15:
        part = np.s_[:1, :1]
    else:
        return case._replace(outputs=outputs)
    return case._replace(
        inputs=[case.inputs[0][part], *case.inputs[1:]], outputs=[outputs[0][part]]
    )


def judged(case):
    """Returns a case with ONNX Runtime's outputs, or as it is if that cannot run it."""
    try:
        outputs = runtime(case.model)(*map(np.asarray, case.inputs))
    except Exception:
        return case
    return case._replace(outputs=outputs)


def problem_with(case, reference=True):
    """Returns what is wrong with the filter's answer to a case, or None."""
    case = trimmed(judged(case))
    model, images = wrapped(case)
    first, *others = [np.moveaxis(image[0], 0, -1) for image in images]
    sides = {f"input{number}": image for number, image in enumerate(others, 2)}
    words = [saved(model), "layout=" + ("bczyx" if first.ndim == 4 else "bcyx")]
    words += [f"{name}=@{name}" for name in sides]
    reason = next((text for name, text in REFUSED.items() if re.search(name, case.name)), None)
    # A case that spells out a function, such as attention, may be refused for any reason.
    is_spelt_out = "_expanded" in case.name
    try:
        result = in_process(first, " ".join(words), reference=reference, **sides).ravel()
    except package().Error as error:
        return None if is_spelt_out or (reason and reason in str(error)) else f"refused: {error}"
    if reason and not is_spelt_out:
        return "it is listed as refused"
    wanted = flattened(case.outputs)
    share = 2e-3 if any(x.dtype == np.float16 for x in case.outputs) else 2e-5
    if result.shape != wanted.shape or not np.allclose(result, wanted, share, share, True):
        return f"{result} is not {wanted}"
    return None


@pytest.mark.parametrize("source", [generated_cases, installed_cases])
def test_the_reference_is_right_or_refuses(source):
    cases = list(filter(is_in_scope, source()))
    problems = [f"{case.name}: {text}" for case in cases if (text := problem_with(case))]
    assert len(cases) > 300 and not problems, "\n".join(problems)


@pytest.mark.sample(3)
@pytest.mark.parametrize(
    "operator", sorted(OPERATORS - ON_THE_HOST - {"Constant", "ConstantOfShape"})
)
def test_on_the_device(operator, cases_by_operator):
    """Runs the last case of an operator that the filter takes."""
    cases = [
        case
        for case in cases_by_operator.get(operator, [])
        if not any(re.search(name, case.name) for name in REFUSED)
    ]
    if not cases:
        pytest.skip("this version of onnx has no such case")
    assert problem_with(cases[-1], reference=False) is None


@pytest.fixture(scope="module")
def cases_by_operator():
    cases = {}
    for case in filter(is_in_scope, generated_cases()):
        if len(case.model.graph.node) == 1 and case.inputs and case.inputs[0].dtype == np.float32:
            cases.setdefault(case.model.graph.node[0].op_type, []).append(case)
    return cases
