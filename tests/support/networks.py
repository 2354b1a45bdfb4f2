"""Generates network weights, writes them as TZA files, and gets right answers from ONNX Runtime."""

import struct
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

# The conv layers of the two U-Nets, in order. A ">" pools the layer's output. A "<" upsamples the
# layer's input and concatenates it with a skip connection.
BASE = "enc_conv0 enc_conv1> enc_conv2> enc_conv3> enc_conv4> enc_conv5a enc_conv5b"
LARGE = " ".join(f"enc_conv{i}a enc_conv{i}b{'>' * (i < 5)}" for i in range(1, 6))
DECODER = " ".join(f"dec_conv{i}a< dec_conv{i}b" for i in (4, 3, 2, 1))
GRAPHS = {"base": f"{BASE} {DECODER} dec_conv0", "large": f"{LARGE} {DECODER} dec_conv1c"}


def onnx(operator, *arrays, **attributes):
    """Runs one ONNX operator on a yxc image. Further inputs, such as weights, go in unchanged."""
    feeds = {
        f"in{i}": np.asarray(array, "f4") for i, array in enumerate(arrays) if array is not None
    }
    for name in ["in0", "in1"][: 2 if operator == "Concat" else 1]:
        feeds[name] = feeds[name].transpose(2, 0, 1)[None].copy()
    names = [f"in{i}" * (array is not None) for i, array in enumerate(arrays)]
    *inputs, output = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in [*feeds, "out"]
    )
    graph = helper.make_graph(
        [helper.make_node(operator, names, ["out"], **attributes)], "one", inputs, [output]
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    return session.run(None, feeds)[0][0].transpose(1, 2, 0)


def conv2d(image, tensors, name):
    return onnx("Conv", image, tensors[f"{name}.weight"], tensors[f"{name}.bias"], pads=[1] * 4)


def maxpool(image):
    return onnx("MaxPool", image, kernel_shape=[2, 2], strides=[2, 2])


def upsample(image):
    return onnx("Resize", image, None, [1, 1, 2, 2], mode="nearest")


def unet(image, tensors):
    height, width, _ = image.shape
    x = np.pad(image, [(0, -height % 16), (0, -width % 16), (0, 0)])
    skipped = [x]
    for step in GRAPHS["large" if "enc_conv1b.bias" in tensors else "base"].split():
        if step.endswith("<"):
            x = onnx("Concat", upsample(x), skipped.pop(), axis=1)
        x = onnx("Relu", conv2d(x, tensors, step.rstrip("<>")))
        if step.endswith(">"):
            x = maxpool(x)
            skipped += [x] * (len(skipped) < 4)
    return x[:height, :width]


def random_layer(name, inputs, outputs, dtype="f2"):
    random = np.random.default_rng(list(name.encode()))
    weights = random.normal(0, np.sqrt(1.5 / 9 / inputs), (outputs, inputs, 3, 3))
    bias = random.uniform(0.05, 0.3, outputs)
    return {f"{name}.weight": weights.astype(dtype), f"{name}.bias": bias.astype(dtype)}


def random_network(graph, channels, dtype="f2"):
    tensors, skipped, steps = {}, [channels], GRAPHS[graph].split()
    for i, step in enumerate(steps):
        inputs = channels + (skipped.pop() if step.endswith("<") else 0)
        channels = 3 if step == steps[-1] else [16, 24, 33][i % 3]
        tensors |= random_layer(step.rstrip("<>"), inputs, channels, dtype)
        skipped += [channels] * (step.endswith(">") and len(skipped) < 4)
    return tensors


def write_tza(path, tensors):
    data, table = b"", struct.pack("<I", len(tensors))
    for name, values in tensors.items():
        layout = b"oihw" if values.ndim == 4 else b"x"
        table += struct.pack("<H", len(name)) + name.encode() + bytes([values.ndim])
        table += struct.pack(f"<{values.ndim}I", *values.shape) + layout
        table += struct.pack("<cQ", b"h" if values.dtype == "f2" else b"f", 12 + len(data))
        data += values.tobytes()
    Path(path).write_bytes(struct.pack("<HBBQ", 0x41D7, 2, 0, 12 + len(data)) + data + table)
    return tensors
