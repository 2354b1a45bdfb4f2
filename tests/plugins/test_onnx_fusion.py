"""Fusion in the filter onnx: it happens for each exporter's spelling, and changes no result."""

import re

import numpy as np
import pytest
from harness import VARIANTS, apply, noise, run
from onnx_models import LAST, Graph, assert_close, expected, in_process, saved
from onnx_networks import AS_TORCH


class RandomGraph:
    """Writes a chain of random layers. A layer takes and returns a name and its channels."""

    def __init__(self, seed, rank):
        self.g, self.rank = Graph(opset=18, seed=seed), rank
        self.channels = self.choose(1, 2, 3)
        self.halvings = 0

    def choose(self, *choices):
        return choices[self.g.random.integers(len(choices))]

    def per_channel(self, channels):
        return self.g.weights(channels, *[1] * self.rank)

    def conv(self, x, channels, outputs=None):
        outputs = outputs or self.choose(1, 3, 8, 16, 20)
        size, dilation = self.choose((3, 1), (3, 1), (3, 1), (1, 1), (5, 1), (3, 2))
        group = self.choose(1, 1, 1, int(np.gcd(channels, outputs)))
        pads = [size // 2 * dilation] * 2 * self.rank
        if self.choose(False, False, False, True):
            amounts = [0, 0, *pads[: self.rank]] * 2
            x, pads = self.g.Pad(x, amounts, mode=self.choose("constant", "edge")), [0] * len(pads)
        attributes = {"pads": pads, "dilations": [dilation] * self.rank, "group": group}
        return self.g.conv(x, channels, outputs, size, self.rank, **attributes), outputs

    def activation(self, x, channels):
        g, values = self.g, self.per_channel(channels)
        return self.choose(
            lambda: g.Relu(x),
            lambda: g.Relu(x),
            lambda: g.LeakyRelu(x, alpha=self.choose(0.1, -0.5, 2.0)),
            lambda: g.PRelu(x, values),
            lambda: g.Add(g.Relu(x), g.Mul(values / 2, g.Sub(x, g.Abs(x)))),
            lambda: g.Mul(x, self.choose(values, 0.2, -1.5)),
            lambda: g.Add(x, self.choose(values, 0.3)),
            lambda: g.Sub(self.choose(values, 0.3), x),
            lambda: g.BatchNormalization(x, *g.weights(3, channels), 1 + values.ravel() ** 2),
            lambda: g.node(self.choose("Sigmoid", "Tanh", "Abs", "Neg", "Elu", "Softplus"), x),
            lambda: g.Mul(x, g.Sigmoid(x)),
            lambda: g.Clip(x, self.choose(0.0, -0.5), 1.0),
            lambda: g.Min(x, g.Mul(x, 0.5)),
        )(), channels

    def layer(self, x, channels, outputs=None):
        x, channels = self.conv(x, channels, outputs)
        for _ in range(self.choose(0, 1, 1, 2, 3)):
            x, channels = self.activation(x, channels)
        return x, channels

    def residual(self, x, channels):
        pair = self.choose(list, reversed)([x, self.layer(x, channels, channels)[0]])
        return self.g.node(self.choose("Add", "Add", "Add", "Sub", "Max"), *pair), channels

    def joined(self, x, channels, other=None):
        y, more = other or self.layer(x, channels)
        return self.g.Concat(*self.choose([x, y], [y, x]), axis=1), channels + more

    def sliced(self, x, channels):
        first, step = self.g.random.integers(channels), self.choose(1, 1, 2)
        return self.g.Slice(x, [first], [LAST], [1], [step]), len(range(first, channels, step))

    def shifted(self, x, channels):
        axis, mode = 2 + self.g.random.integers(self.rank), self.choose("constant", "edge")
        y = self.activation(self.g.Pad(x, [2, 1], 0.5, [axis], mode=mode), channels)[0]
        return self.g.Slice(y, *self.choose(([0], [-3]), ([3], [LAST])), [axis]), channels

    def gated(self, x, channels):
        g, axes = self.g, self.choose([1], list(range(2, 2 + self.rank)))
        gate = g.Sigmoid(g.node(self.choose("ReduceMean", "ReduceMax"), x, axes))
        return self.choose(
            lambda: g.Mul(x, gate), lambda: g.Softmax(g.Add(gate, x), axis=1)
        )(), channels

    def halved(self, x, channels):
        g, pairs = self.g, [2] * self.rank
        ways = [
            lambda: (g.pool(x, self.rank), channels),
            lambda: (g.pool(x, self.rank), channels),
            lambda: (g.AveragePool(x, kernel_shape=pairs, strides=pairs), channels),
            lambda: (g.conv(x, channels, 8, self.choose(1, 3), self.rank, strides=pairs), 8),
            lambda: (g.SpaceToDepth(x, blocksize=2), 4 * channels),
        ]
        return self.choose(*ways[: 5 if self.rank == 2 else 4])()

    def doubled(self, x, channels):
        g, pairs, outputs = self.g, [2] * self.rank, self.choose(2, 16)
        scales, size = np.float32([1, 1, *pairs]), self.choose(2, 3, 4)
        weights = g.weights(channels, outputs, *[size] * self.rank)
        pads = [size // 2 - 1] * self.rank + [(size - 1) // 2] * self.rank
        ways = [
            lambda: (g.Resize(x, None, scales, **AS_TORCH), channels),
            lambda: (g.Resize(x, None, scales, mode=self.choose("nearest", "linear")), channels),
            lambda: (g.ConvTranspose(x, weights, strides=pairs, pads=pads), outputs),
            lambda: (g.DepthToSpace(self.layer(x, channels, 4 * outputs)[0], blocksize=2), outputs),
        ]
        return self.choose(*ways[: 4 if self.rank == 2 else 3])()

    def level(self, x, channels):
        """Goes down to half the size and up again, once in a graph."""
        if self.halvings:
            return self.layer(x, channels)
        self.halvings += 1
        coarse = self.halved(*self.choose(self.layer, lambda *same: same)(x, channels))
        y, more = self.doubled(*self.chain(*coarse, 1))
        ways = [lambda: self.joined(x, channels, (y, more)), lambda: (y, more)]
        ways += [lambda: (self.g.Add(y, self.layer(x, channels, more)[0]), more)]
        return self.choose(*ways)()

    def chain(self, x, channels, length):
        for _ in range(length):
            ways = [self.layer, self.level, self.residual, self.activation] * 2
            ways += [self.joined, self.sliced, self.shifted, self.gated]
            x, channels = self.choose(*ways)(x, channels)
        return x, channels


def check_random_graph(seed, **options):
    rank = 3 if seed % 4 == 0 else 2
    writer = RandomGraph(seed, rank)
    x = writer.g.input(1, writer.channels, *[None] * rank)
    y, channels = writer.chain(*writer.layer(x, writer.channels), 4)
    model = writer.g.model(writer.conv(y, channels)[0] if seed % 2 else y)
    size = writer.g.random.integers(1, 24 if rank == 2 else 10, rank)
    image = 2 * noise((*size, writer.channels), seed=seed) - 1
    wanted = expected(model, image, grid=2**writer.halvings)[0]
    assert_close(in_process(image, saved(model), **options), wanted, 3e-4)


@pytest.mark.unsanitized
def test_random_graphs_in_the_reference():
    for seed in range(200):
        check_random_graph(seed)


@pytest.mark.long
@pytest.mark.unsanitized
@pytest.mark.sample(1, per="variant")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("seed", range(20))
def test_random_graphs_on_the_device(seed, variant):
    """The reference follows the graph as it was imported, so only a device tries the fusion."""
    check_random_graph(seed, reference=False, tile=8 if seed % 3 else 0, variant=variant)


# ---- What is fused ------------------------------------------------------------------------------


def conv(g, x, inputs=16, outputs=16):
    return g.conv(x, inputs, outputs)


def tiled_as_keras(g, x):
    y = g.Tile(g.Unsqueeze(g.Transpose(x, perm=[0, 2, 3, 1]), [2, 4]), [1, 1, 2, 1, 2, 1])
    return g.Transpose(g.Reshape(y, [1, 16, 16, 16]), perm=[0, 3, 1, 2])


def shuffled_by_hand(g, x):
    y = g.Transpose(g.Reshape(x, [1, 16, 2, 2, 16, 16]), perm=[0, 1, 4, 2, 5, 3])
    return g.Reshape(y, [1, 16, 32, 32])


def decoder(upsample):
    def write(g, x):
        coarse = conv(g, g.pool(g.Relu(conv(g, x))))
        return conv(g, g.Concat(x, upsample(g, coarse), axis=1), 32)

    return write


SPELLINGS = {
    "batch normalisation": lambda g, x: g.Relu(
        g.BatchNormalization(conv(g, x), *g.weights(3, 16), np.ones(16))
    ),
    "bias as a sum": lambda g, x: g.LeakyRelu(g.Add(conv(g, x), g.weights(1, 16, 1, 1))),
    "TensorFlow's PReLU": lambda g, x: g.Add(
        g.Relu(y := conv(g, x)), g.Mul(g.Mul(g.weights(16, 1, 1), g.Sub(y, g.Abs(y))), 0.5)
    ),
    "Keras's PReLU": lambda g, x: g.Add(
        g.Relu(y := conv(g, x)), g.Mul(g.weights(16, 1, 1), g.Relu(g.Neg(y)))
    ),
    "SiLU": lambda g, x: g.Mul(y := conv(g, x), g.Sigmoid(y)),
    "scaled residual": lambda g, x: g.Add(g.Mul(conv(g, x), 0.2), x),
    "residual and ReLU": lambda g, x: g.Relu(g.Add(x, conv(g, x))),
    "zero padding": lambda g, x: g.conv(g.Pad(x, [0, 0, 1, 1] * 2), 16, 16, pads=[0] * 4),
    "Resize": decoder(lambda g, x: g.Resize(x, None, [1.0, 1.0, 2.0, 2.0], **AS_TORCH)),
    "Resize by sizes": decoder(lambda g, x: g.Resize(x, None, None, [1, 16, 16, 16])),
    "Tile": decoder(tiled_as_keras),
    "ConvTranspose": lambda g, x: g.Relu(
        g.ConvTranspose(x, g.weights(16, 16, 2, 2), strides=[2, 2])
    ),
    "DepthToSpace": lambda g, x: g.Relu(g.DepthToSpace(conv(g, x, 16, 64), blocksize=2)),
    "shuffle by hand": lambda g, x: shuffled_by_hand(g, g.Relu(conv(g, x, 16, 64))),
}


def model_with(spelling):
    g = Graph()
    y = SPELLINGS[spelling](g, g.Relu(conv(g, g.input(1, 1, 16, 16), 1)))
    return g.model(conv(g, y, 16, 1))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_only_conv_layers_are_launched(spelling):
    model = model_with(spelling)
    np.save("in.npy", noise((16, 16)))
    plan = run("-i", "in.npy", "-o", "out.npy", "--explain", saved(model)).stdout
    # A launch has the name of its node. Those that read and write the images have none.
    launched = re.findall(r"kernel (\w+) \w+:", plan)
    assert launched == [node.name for node in model.graph.node if "Conv" in node.op_type]
    assert plan.count("kernel ") == len(launched) + 2


@pytest.mark.long
@pytest.mark.sample(1)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_fused_spelling_is_right(spelling):
    model, image = model_with(spelling), noise((16, 16, 1))
    assert_close(apply(image, saved(model)), expected(model, image)[0])
