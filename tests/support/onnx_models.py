"""Makes small ONNX models, and runs them in ONNX Runtime and in the library's C reference."""

import functools
import os
from pathlib import Path
from unittest import mock

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from harness import BUILD
from onnx import TensorProto, helper, numpy_helper

onnxruntime.set_default_logger_severity(4)
LAST = 2**63 - 1  # Exporters end an open slice with this.


class Graph:
    """A graph that is being written. Each operator is a method, as in g.Add(x, 1.0).

    An input is a name, None, or numbers, which become an initializer. The weights are seeded.
    """

    def __init__(self, opset=17, seed=0, dtype=np.float32):
        self.opset, self.dtype, self.random = opset, np.dtype(dtype), np.random.default_rng(seed)
        self.nodes, self.inputs, self.initializers = [], [], []

    def input(self, *shape):
        """Adds an input. A size of None is free."""
        name, kind = f"in{len(self.inputs)}", helper.np_dtype_to_tensor_dtype(self.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def name_of(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        array = np.asarray(value)
        array = array.astype(self.dtype) if array.dtype == np.float64 else array
        self.initializers.append(numpy_helper.from_array(array, f"k{len(self.initializers)}"))
        return self.initializers[-1].name

    def node(self, operator, *inputs, outputs=1, **attributes):
        name = f"{operator.lower()}{len(self.nodes)}"
        made = [f"{name}_{i}" for i in range(outputs)]
        names = list(map(self.name_of, inputs))
        self.nodes.append(helper.make_node(operator, names, made, name, **attributes))
        return made[0] if outputs == 1 else made

    def __getattr__(self, operator):
        return functools.partial(self.node, operator)

    def weights(self, *shape):
        """Returns weights that keep the samples' spread about the same from layer to layer."""
        return self.random.normal(0, np.prod(shape[1:]) ** -0.5, shape)

    def conv(self, x, inputs, outputs, size=3, rank=2, **attributes):
        if "auto_pad" not in attributes:
            attributes.setdefault("pads", [size // 2] * 2 * rank)
        weights = self.weights(outputs, inputs // attributes.get("group", 1), *[size] * rank)
        return self.Conv(x, weights, self.weights(outputs) / 4, **attributes)

    def pool(self, x, rank=2):
        return self.MaxPool(x, kernel_shape=[2] * rank, strides=[2] * rank)

    def size(self, x, dimension):
        """Returns one of a value's sizes, as a list."""
        return self.Gather(self.Shape(x), [dimension])

    def model(self, *outputs):
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, results, self.initializers)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def saved(model, name="model.onnx"):
    """Writes a model, and returns the pipeline that runs it. That is in float on any device."""
    onnx.save(model, name)
    return f"onnx model={Path(name).resolve()} precision=f32"


def with_free_sizes(model):
    """Returns a copy of a model that names no sizes, but only the ranks of its inputs."""
    free = onnx.ModelProto()
    free.CopyFrom(model)
    weights = {tensor.name for tensor in free.graph.initializer}
    del free.graph.value_info[:]
    for port in free.graph.input:
        for dimension in [] if port.name in weights else port.type.tensor_type.shape.dim:
            dimension.Clear()
    for port in free.graph.output:
        port.ClearField("type")
    return free


def runtime(model):
    """Returns a function that takes a model's inputs in order, and gives ONNX Runtime's outputs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [port.name for port in session.get_inputs()]
    return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))


def expected(model, image, *others, grid=1, first=(True, True), scale=1):
    """Returns ONNX Runtime's outputs for an image that is mirrored out to the grid, cropped again.

    The image and the results have their channels last. `first` says whether the model has them
    first, in its input and in its outputs. `others` are the further inputs, as the model takes
    them. `grid` and the outputs' `scale` are one number, or one for each axis in NumPy's order.
    """
    added = -np.array(image.shape[:-1]) % grid
    padded = np.pad(image, [(0, amount) for amount in [*added, 0]], "reflect")
    half = model.graph.input[0].type.tensor_type.elem_type == TensorProto.FLOAT16
    given = (np.moveaxis(padded, -1, 0) if first[0] else padded)[None]
    results = []
    for result in runtime(model)(given.astype("f2" if half else "f4", order="C"), *others):
        result = np.moveaxis(result[0], 0, -1) if first[1] else result[0]
        if result.ndim == image.ndim:
            result = result[
                tuple(map(slice, result.shape[:-1] - np.floor(added * scale).astype(int)))
            ]
        results.append(result.astype("f4"))
    return results


def assert_close(actual, wanted, share=1e-4):
    """Asserts that two images differ by at most a share of the range of the one that is wanted."""
    assert np.squeeze(actual).shape == np.squeeze(wanted).shape and actual.dtype == np.float32
    spread = max(np.ptp(wanted), np.abs(wanted).max() / 10)
    np.testing.assert_allclose(np.squeeze(actual), np.squeeze(wanted), 0, share * spread, False)


def package():
    """Returns the Python package. A test that uses it must be marked as unsanitized."""
    os.environ["CLFILTER_LIBRARY"] = str(BUILD / "core/libclfilter.so.1")
    import clfilter

    return clfilter


def in_process(image, pipeline, *, reference=True, tile=0, variant=None, **sides):
    """Runs a pipeline on images whose channels come last, without starting a program.

    The C reference compiles no kernel, so it can try a thousand models in a few seconds.
    """
    plans = package()._plan
    tuning = variant and f"variant={variant}".encode()
    options = functools.partial(plans.PlanOptions, reference=reference, tile=tile, tuning=tuning)
    axes = {name: "zyxc"[-array.ndim :] for name, array in {"in": image, **sides}.items()}
    with mock.patch.object(plans, "PlanOptions", options):
        try:
            return package().apply(image, pipeline, axes=axes, **sides)
        finally:
            # A plan is cached by its text, but the next call may have another model or options.
            package()._apply.describe.cache_clear()
            package()._context.context_for(package()._context.settings).plans.clear()
