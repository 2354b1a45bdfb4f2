"""Narrow networks with seeded weights, spelt as PyTorch's and TensorFlow's exporters spell them.

Each function takes the sizes that the model is to name, which are None where they are free.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from onnx import TensorProto
from onnx_models import LAST, Graph, expected

DOUBLE = [1.0, 1.0, 2.0, 2.0]
AS_TORCH = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}


def sizes_of(g, x, size):
    """Returns x's sizes of space. An exporter works them out beforehand if they are fixed."""
    return np.array(size) if size[0] else g.Slice(g.Shape(x), [2], [LAST])


def unet(size, dtype=np.float32):
    g = Graph(dtype=dtype)
    x = g.input(None, 1, *size)
    skip = g.Relu(g.conv(x, 1, 8))
    y = g.Relu(g.conv(g.pool(g.Relu(g.conv(g.pool(skip), 8, 8))), 8, 8))
    scales = np.float32(DOUBLE)
    y = g.Relu(g.conv(g.Resize(y, None, scales, **AS_TORCH), 8, 8))
    y = g.Concat(g.Resize(y, None, scales, **AS_TORCH), skip, axis=1)
    return g.model(g.Sub(x, g.conv(g.Relu(g.conv(y, 16, 8)), 8, 1)))


def half_unet(size):
    return unet(size, np.float16)


def with_weights_as_inputs(size):
    model = unet(size)
    for tensor in model.graph.initializer:
        port = model.graph.input.add(name=tensor.name)
        port.type.tensor_type.elem_type = tensor.data_type
    return model


def care_3d(size):
    """Has channels last, and upsamples each axis with Tile, as Keras does."""
    g = Graph(opset=15)
    x = g.input(None, *size, 1)
    skip = g.Relu(g.conv(g.Transpose(x, perm=[0, 4, 1, 2, 3]), 1, 4, rank=3))
    y = g.Transpose(g.Relu(g.conv(g.pool(skip, 3), 4, 4, rank=3)), perm=[0, 2, 3, 4, 1])
    for axis in 1, 2, 3:
        wider = g.Cast(g.Mul(g.Shape(y), 1 + (np.arange(5) == axis)), to=TensorProto.INT32)
        y = g.Tile(g.Unsqueeze(y, [axis + 1]), 1 + (np.arange(6) == axis + 1))
        y = g.Reshape(y, g.Cast(wider, to=TensorProto.INT64))
    y = g.Concat(g.Transpose(y, perm=[0, 4, 1, 2, 3]), skip, axis=1)
    y = g.conv(g.Relu(g.conv(y, 8, 4, rank=3)), 4, 1, 1, rank=3)
    return g.model(g.Add(g.Reshape(y, g.Shape(x)), x))


def stardist(size):
    """Has two outputs at half the size."""
    g = Graph(opset=13)
    x = g.Transpose(g.input(None, *size, 1), perm=[0, 3, 1, 2])
    skip = g.pool(g.Relu(g.conv(x, 1, 8, auto_pad="SAME_UPPER")))
    y = g.Resize(
        g.Relu(g.conv(g.pool(skip), 8, 8)), np.zeros(0), DOUBLE, nearest_mode="round_prefer_ceil"
    )
    y = g.Relu(g.conv(g.Concat(y, skip, axis=1), 16, 8))
    heads = g.Sigmoid(g.conv(y, 8, 1, 1)), g.conv(y, 8, 6, 1)
    return g.model(*[g.Transpose(head, perm=[0, 2, 3, 1]) for head in heads])


def keras_segmenter(size):
    """Ends in a Dense layer, for which the pixels become the rows of a matrix."""
    g = Graph(opset=13)
    x = g.input(None, *size, 3)
    y = g.conv(g.Transpose(x, perm=[0, 3, 1, 2]), 3, 8, strides=[2, 2], auto_pad="SAME_UPPER")
    y = g.ConvTranspose(g.Elu(y), g.weights(8, 4, 3, 3), strides=[2, 2], pads=[0, 0, 1, 1])
    y = g.MatMul(g.Reshape(g.Transpose(y, perm=[0, 2, 3, 1]), [-1, 4]), g.weights(4, 3))
    return g.model(g.Softmax(g.Reshape(y, g.Shape(x))))


def upscaler(size):
    g = Graph()
    x = g.input(1, 3, *size)
    y = g.conv(g.PRelu(g.conv(x, 3, 8), g.weights(8, 1, 1)), 8, 12)
    y = g.Add(g.DepthToSpace(y, blocksize=2, mode="CRD"), g.Resize(x, None, DOUBLE, **AS_TORCH))
    return g.model(g.Clip(y, 0.0, 1.0))


def unpadded(size):
    """Gives 2n - 8 pixels for n, much as waifu2x does."""
    g = Graph()
    y = g.LeakyRelu(g.conv(g.input(1, 3, *size), 3, 8, pads=[0] * 4), alpha=0.1)
    return g.model(g.ConvTranspose(y, g.weights(8, 3, 4, 4), strides=[2, 2], pads=[3] * 4))


def fully_convolutional(size):
    """Resizes a result of a sixteenth of the size to that of the input."""
    g = Graph()
    x = g.input(1, 1, *size)
    y = g.MaxPool(
        g.conv(x, 1, 4, strides=[2, 2]), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4
    )
    y = g.conv(g.AveragePool(y, kernel_shape=[4, 4], strides=[4, 4]), 4, 2)
    return g.model(
        g.Resize(y, None, None, g.Concat([1, 2], sizes_of(g, x, size), axis=0), mode="linear")
    )


def meshnet(size):
    g = Graph()
    y = g.Elu(g.conv(g.input(1, 1, *size), 1, 5, rank=3))
    y = g.Elu(g.conv(y, 5, 5, rank=3, dilations=[2] * 3, pads=[2] * 6))
    return g.model(g.conv(y, 5, 3, 1, rank=3))


def nnunet(size):
    g = Graph()

    def block(x, inputs, **attributes):
        y = g.conv(x, inputs, 4, rank=3, **attributes)
        return g.LeakyRelu(g.InstanceNormalization(y, 1 + g.weights(4) / 4, g.weights(4)))

    skip = block(g.input(1, 1, *size), 1)
    y = block(skip, 4, strides=[1, 2, 2])
    y = g.ConvTranspose(y, g.weights(4, 4, 1, 2, 2), strides=[1, 2, 2])
    return g.model(g.conv(block(g.Concat(y, skip, axis=1), 8), 4, 2, 1, rank=3))


def group_normalised(size):
    """Has PyTorch's GroupNorm, and a linear Resize to the size of the skip connection."""
    g = Graph()
    skip = g.conv(g.input(1, 1, *size), 1, 8)
    y = g.conv(g.pool(skip), 8, 8)
    normal = g.InstanceNormalization(g.Reshape(y, [0, 2, -1]), np.ones(2), np.zeros(2))
    y = g.Add(g.Mul(g.Reshape(normal, g.Shape(y)), g.weights(8, 1, 1)), g.weights(8, 1, 1))
    sizes = g.Concat([1, 8], sizes_of(g, skip, size), axis=0)
    return g.model(g.conv(g.Add(g.Resize(g.Relu(y), None, None, sizes, mode="linear"), skip), 8, 1))


def nafnet(size):
    """Pads itself with zeros to a multiple of 4, and crops its result."""
    g = Graph()
    x = g.input(1, 3, *size)
    sizes = sizes_of(g, x, size)
    x = g.Pad(x, g.Concat([0] * 6, g.Mod(g.Neg(sizes), [4]), axis=0))
    y = g.conv(x, 3, 8, 4, strides=[4, 4], pads=[0] * 4)
    centred = g.Sub(y, g.ReduceMean(y, axes=[1]))
    y = g.Div(centred, g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, 2.0), axes=[1]), 1e-6)))
    y = g.Mul(*g.Split(g.conv(y, 8, 8, group=8), axis=1, outputs=2))
    y = g.Mul(y, g.conv(g.GlobalAveragePool(y), 4, 4, 1))
    y = g.Add(g.conv(g.DepthToSpace(g.conv(y, 4, 64, 1), blocksize=4, mode="CRD"), 4, 3), x)
    return g.model(g.Slice(y, [0, 0], sizes, [2, 3]))


def cellpose(size):
    """Has a style vector, which is also its second output."""
    g = Graph()
    skip = g.conv(g.input(1, 2, *size), 2, 8)
    y = g.BatchNormalization(g.pool(skip), *g.weights(3, 8), 1 + g.weights(8) ** 2)
    y = g.conv(g.Relu(y), 8, 8)
    if size[0]:
        style = g.AveragePool(y, kernel_shape=np.array(size) // 2, strides=np.array(size) // 2)
    else:
        style = g.GlobalAveragePool(y)
    style = g.Flatten(style)
    style = g.Div(style, g.Pow(g.ReduceSum(g.Pow(style, 2.0), [1]), 0.5))
    shift = g.Unsqueeze(g.Gemm(style, g.weights(8, 8), g.weights(8), transB=1), [2, 3])
    y = g.Add(g.Add(g.Resize(y, None, DOUBLE, **AS_TORCH), skip), shift)
    return g.model(g.conv(y, 8, 3, 1), style)


def ffdnet(size):
    """Takes a noise level as its second input, and unshuffles the pixels by way of rank 6."""
    g = Graph()
    x, sigma = g.input(1, 1, *size), g.input(1, 1, 1, 1)
    height, width = g.Div(g.size(x, 2), [2]), g.Div(g.size(x, 3), [2])
    y = g.Reshape(x, g.Concat([1, 1], height, [2], width, [2], axis=0))
    y = g.Reshape(g.Transpose(y, perm=[0, 1, 3, 5, 2, 4]), g.Concat([1, 4], height, width, axis=0))
    y = g.Concat(y, g.Expand(sigma, g.Concat([1, 1], height, width, axis=0)), axis=1)
    return g.model(g.DepthToSpace(g.conv(g.Relu(g.conv(y, 5, 8)), 8, 4), blocksize=2, mode="CRD"))


class Network(NamedTuple):
    build: Callable
    channels: int = 1
    grid: int | tuple = 1
    rank: int = 2
    has_channels_first: bool = True
    scale: float = 1

    def model(self, size=None):
        return self.build(size or [None] * self.rank)

    def expected(self, image, *others):
        """Returns ONNX Runtime's outputs for the model with free sizes."""
        first = [self.has_channels_first] * 2
        return expected(self.model(), image, *others, grid=self.grid, first=first, scale=self.scale)


NETWORKS = {
    network.build.__name__: network
    for network in [
        Network(unet, grid=4),
        Network(half_unet, grid=4),
        Network(with_weights_as_inputs, grid=4),
        Network(care_3d, grid=2, rank=3, has_channels_first=False),
        Network(stardist, grid=4, has_channels_first=False, scale=0.5),
        Network(keras_segmenter, 3, grid=2, has_channels_first=False),
        Network(upscaler, 3, scale=2),
        Network(unpadded, 3, scale=2),
        Network(fully_convolutional, grid=16),
        Network(meshnet, rank=3),
        Network(nnunet, grid=(1, 2, 2), rank=3),
        Network(group_normalised, grid=2),
        Network(nafnet, 3),
        Network(cellpose, 2, grid=2),
    ]
}
FFDNET = Network(ffdnet, grid=2)
