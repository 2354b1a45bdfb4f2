"""Writes tiny ONNX models, and bioimage.io packages around them. JSON serves as their YAML."""

import json
import sys
from pathlib import Path

import numpy as np
from harness import BUILD, ROOT, call
from onnx import TensorProto, helper, numpy_helper

TYPES = {"b": "batch", "c": "channel", "t": "time", "i": "index"}


def make_model(nodes, inputs, outputs=("y",), weights=()):
    """Returns a model. `inputs` gives each input's shape, and `weights` are arrays or tensors."""
    ports = [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in inputs.items()]
    results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
    tensors = [
        numpy_helper.from_array(value, name) if isinstance(value, np.ndarray) else value
        for name, value in dict(weights).items()
    ]
    graph = helper.make_graph(nodes, "graph", ports, results, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def doubling(shape=(1, 3, "h", "w")):
    """Returns a model that doubles its input."""
    nodes = [helper.make_node("Mul", ["x", "two"], ["y"])]
    return make_model(nodes, {"x": shape}, weights={"two": np.array(2, "f4")})


def run_python(script, **env):
    """Runs a script that has `clfilter` and `np`, so that several plans can share a context."""
    env |= {
        "CLFILTER_LIBRARY": BUILD / "core/libclfilter.so.1",
        "PYTHONPATH": ROOT / "tools/python",
    }
    call(sys.executable, "-c", "import clfilter, numpy as np\n" + script, env=env)


def step(name, **arguments):
    return {"id": name, "kwargs": arguments}


def axes_of(letters, **sizes):
    """Returns axes of format 0.5."""
    return [
        {"type": TYPES.get(letter, "space"), "id": TYPES.get(letter, letter)}
        | ({"size": sizes[letter]} if letter in sizes else {})
        for letter in letters
    ]


def description(before=(), after=(), axes="bcyx", sizes=None, source="m.onnx", **of_input):
    """Returns a description in format 0.5, with one input and one output."""
    given = {"id": "raw", "axes": axes_of(axes, **sizes or {}), "preprocessing": before}
    return {
        "format_version": "0.5.4",
        "type": "model",
        "name": "Tiny",
        "inputs": [given | of_input],
        "outputs": [{"id": "result", "axes": axes_of(axes), "postprocessing": after}],
        "weights": {"onnx": {"source": source, "opset_version": 17}},
    }


def write_package(about, model=None, name="pack/rdf.yaml"):
    """Writes a description, which may be text, and a model beside it. Returns the stage's text."""
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(about if isinstance(about, str) else json.dumps(about))
    path.with_name("m.onnx").write_bytes((model or doubling()).SerializeToString())
    return f"onnx precision=f32 model={name}"
