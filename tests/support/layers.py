"""Small ONNX networks that together use every kernel of the engine, and ONNX Runtime's answers.

Each case is a function that adds its nodes to a Layers, and returns the name of the result.
"""

import os

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


class Layers:
    """A network that is being built. It knows the channels of each of its tensors."""

    def __init__(self, rank, channels):
        self.rank, self.nodes, self.weights, self.channels = rank, [], [], {"x": channels}
        self.random = np.random.default_rng(3)

    def constant(self, values, dtype="f4"):
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def per_channel(self, x, low, high):
        return self.constant(self.random.uniform(low, high, [self.channels[x]] + [1] * self.rank))

    def op(self, kind, *inputs, channels=None, **attributes):
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        self.channels[name] = channels or self.channels[inputs[0]]
        return name

    def each(self, value):
        return [value] * self.rank if np.isscalar(value) else list(value)

    def conv(self, x, outputs, size=3, stride=1, dilation=1, pads=None, group=1):
        shape = (outputs, self.channels[x] // group, *self.each(size))
        same = [length // 2 * dilation for length in shape[2:]]
        return self.op(
            "Conv",
            x,
            self.constant(self.random.normal(0, np.prod(shape[1:]) ** -0.5, shape)),
            self.constant(self.random.normal(0, 0.1, outputs)),
            channels=outputs,
            strides=self.each(stride),
            dilations=self.each(dilation),
            pads=same * 2 if pads is None else pads,
            group=group,
        )

    def conv_up(self, x, outputs, size, **attributes):
        shape = (self.channels[x], outputs, *self.each(size))
        weights = self.constant(self.random.normal(0, shape[0] ** -0.5, shape))
        return self.op(
            "ConvTranspose", x, weights, channels=outputs, strides=self.each(2), **attributes
        )

    def relu(self, x):
        return self.op("Relu", x)

    def pool(self, x, kind="MaxPool"):
        return self.op(kind, x, kernel_shape=self.each(2), strides=self.each(2))

    def up(self, x, mode="nearest"):
        return self.op("Resize", x, "", self.constant([1, 1, *self.each(2)]), mode=mode)

    def join(self, a, b):
        return self.op("Concat", a, b, axis=1, channels=self.channels[a] + self.channels[b])

    def save(self, results, path, scalars=()):
        """`results` is one name or a list, and `scalars` names further inputs."""
        sizes = [1, self.channels["x"], *"zyx"[-self.rank :]]
        inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, sizes)]
        inputs += [helper.make_tensor_value_info(name, TensorProto.FLOAT, []) for name in scalars]
        outputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in np.atleast_1d(results)
        ]
        graph = helper.make_graph(self.nodes, "layers", inputs, outputs, self.weights)
        opsets = [helper.make_opsetid("", 17)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def unet(n):
    """Pooling, upsampling and concatenation are fused, and two conv layers become a pair."""
    top = n.relu(n.conv(n.relu(n.conv("x", 20)), 20))
    low = n.relu(n.conv(n.pool(n.relu(n.conv(top, 32))), 40))
    return n.conv(n.relu(n.conv(n.join(n.up(low), top), 24)), 3)


def upsampling_alone(n):
    return n.conv(n.up(n.conv("x", 35)), 18)


def transposed(n):
    top = n.op("LeakyRelu", n.conv("x", 17), alpha=0.2)
    low = n.op("LeakyRelu", n.conv(top, 24, stride=2), alpha=0.2)
    joined = n.join(n.conv_up(low, 32, 2), top)
    return n.op("Add", n.conv(joined, 18), n.conv(joined, 18, size=1))


def overlapping_transposed(n):
    ones = n.each(1)
    wide = n.relu(n.conv_up(n.conv("x", 12), 30, 3, pads=ones * 2, output_padding=ones))
    return n.conv_up(n.conv(wide, 12, size=2, stride=2, pads=n.each(0) * 2), 16, 4, pads=ones * 2)


def residuals(n):
    first = n.conv("x", 28)
    second = n.relu(n.op("Add", n.conv(first, 28), first))
    bent = n.op("PRelu", n.conv(second, 28), n.per_channel(second, -0.5, 0.5))
    return n.conv(n.op("Add", bent, second), 5, size=1)


def curves(n):
    x = n.conv("x", 14)
    x = n.conv(n.op("Mul", x, n.op("Sigmoid", x)), 14, size=5)
    return n.conv(n.op("Elu", x), 2, size=1)


def wide_windows(n):
    x = n.op("LeakyRelu", n.conv("x", 18, size=5), alpha=1.5)
    return n.conv(
        n.join(
            x,
            n.conv(
                x, 7, size=[2, 7, 7][-n.rank :], pads=[1, 3, 3][-n.rank :] + [0, 3, 3][-n.rank :]
            ),
        ),
        17,
        size=5,
    )


def dilated_and_narrow(n):
    x = n.relu(n.conv(n.relu(n.conv("x", 5)), 5, dilation=2))
    return n.conv(x, 3, dilation=5)


def uneven_padding(n):
    x = n.conv(n.conv("x", 16, pads=n.each(0) * 2), 16, pads=n.each(2) + n.each(0))
    return n.conv(x, 16, size=[1, 3, 3][-n.rank :])


def depthwise(n):
    x = n.conv("x", 20, size=1)
    x = n.op("Add", n.relu(n.conv(x, 20, group=20)), x)
    return n.conv(n.conv(x, 20, stride=2, group=20), 8, size=1, group=2)


def resampling(n):
    x = n.conv("x", 19, size=1)
    return n.op("Mul", n.up(n.pool(x, "AveragePool"), "linear"), n.up(n.pool(x)))


def statistics(n):
    x = n.conv("x", 21, size=1)
    x = n.op(
        "InstanceNormalization", x, n.constant(np.linspace(1, 2, 21)), n.constant(np.zeros(21))
    )
    x = n.op("Div", x, n.op("GlobalMaxPool", x))
    return n.op("Softmax", n.conv(n.relu(x), 21, size=1), axis=1)


CASES = [unet, upsampling_alone, transposed, overlapping_transposed, residuals, curves]
CASES += [wide_windows, dilated_and_narrow, uneven_padding, depthwise, resampling, statistics]


def write_case(case, rank, path="model.onnx"):
    """Writes a case's model, for images of 3 channels."""
    layers = Layers(rank, 3)
    layers.save(case(layers), path)


def write_manual_models(folder):
    """Writes tiny models with the names and the ports of those in the manual's commands."""
    for name, rank in [("care", 3), ("nnunet", 3), ("ffdnet", 2), ("stardist", 2)]:
        n = Layers(rank, 1)
        results = [n.conv("x", 1, size=1) for _ in range(2 if name == "stardist" else 1)]
        scalars = ["sigma"] if name == "ffdnet" else []
        results = [n.op("Mul", results[0], *scalars)] if scalars else results
        n.save(results, str(folder / f"{name}.onnx"), scalars)


def expected(image, rank, path="model.onnx"):
    """Returns ONNX Runtime's result. A 2D model takes a volume slice by slice."""
    if image.ndim > rank + 1:
        return np.stack([expected(part, rank, path) for part in image])
    session = onnxruntime.InferenceSession(path)
    return np.moveaxis(session.run(None, {"x": np.moveaxis(image, -1, 0)[None]})[0][0], 0, -1)
