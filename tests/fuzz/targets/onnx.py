"""The first inputs and the words for onnx.c. The numbers of the fields are those of onnx.proto."""

import math
import struct

ON_VOLUME, WITH_NUMBER, WITH_IMAGE, WITH_WINDOW = 1, 2, 4, 8
FLOAT, INT64 = 1, 7


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def field(number, *values):
    """Returns a field of a protocol buffer, once for each value."""
    encoded = b""
    for value in values:
        if isinstance(value, int):
            encoded += varint(8 * number) + varint(value)
        elif isinstance(value, float):
            encoded += varint(8 * number + 5) + struct.pack("<f", value)
        else:
            content = value.encode() if isinstance(value, str) else value
            encoded += varint(8 * number + 2) + varint(len(content)) + content
    return encoded


def tensor(name, given):
    """A list is a vector of those numbers, and a tuple is the shape of some weights."""
    if isinstance(given, tuple):
        raw = struct.pack("<f", 0.5) * math.prod(given)
        return field(1, *given) + field(2, FLOAT) + field(8, name) + field(9, raw)
    kind, place = (FLOAT, 4) if isinstance(given[0], float) else (INT64, 7)
    return field(1, len(given)) + field(2, kind) + field(8, name) + field(place, *given)


def attribute(name, value):
    place = {float: 2, int: 3, str: 4, list: 8}[type(value)]
    return field(1, name) + field(place, *(value if place == 8 else [value]))


def port(name, shape):
    dimensions = field(1, *[field(1, size) for size in shape])
    return field(1, name) + field(2, field(1, field(1, FLOAT) + field(2, dimensions)))


def model(flags, inputs, *steps, opset=18, outputs=""):
    """Each step is an operator with its inputs and perhaps its attributes. The graph's inputs are
    called x and y, and the results of the steps a, b, c and so on."""
    graph = b""
    for letter, (operator, *given) in zip("abcdefghijklmnopqrstuvw", steps, strict=False):
        attributes = given.pop() if given and isinstance(given[-1], dict) else {}
        names = [x if isinstance(x, str) else f"{letter}{i}" for i, x in enumerate(given)]
        made = [letter, letter.upper()] if operator == "Split" else [letter]
        node = field(1, *names) + field(2, *made) + field(4, operator)
        graph += field(1, node + field(5, *[attribute(*pair) for pair in attributes.items()]))
        graph += field(5, *[tensor(n, x) for n, x in zip(names, given, strict=True) if n != x])
    graph += field(11, *map(port, "xy", inputs))
    graph += field(12, *[field(1, name) for name in letter + outputs])
    return bytes([flags]) + field(1, 8) + field(7, graph) + field(8, field(2, opset))


COLOUR, GREY, VOLUME = (1, 3, 0, 0), (1, 1, 0, 0), (1, 1, 0, 0, 0)
PAIRS = {"kernel_shape": [2, 2], "strides": [2, 2]}
UNET = [
    ("Conv", "x", (1, 1, 3, 3), (1,), {"pads": [1, 1, 1, 1]}),
    ("Relu", "a"),
    ("MaxPool", "b", PAIRS),
    ("Resize", "c", "", [1.0, 1.0, 2.0, 2.0]),
    ("Concat", "d", "b", {"axis": 1}),
    ("Conv", "e", (1, 2, 3, 3), {"auto_pad": "SAME_UPPER"}),
    ("Add", "f", "b"),
    ("Sigmoid", "g"),
]
SEEDS = [
    model(ON_VOLUME, [GREY], *UNET, outputs="c"),
    model(ON_VOLUME | WITH_WINDOW, [(1, 1, 8, 8)], *UNET),
    model(
        ON_VOLUME,
        [VOLUME],
        (
            "ConvTranspose",
            "x",
            (1, 2, 1, 2, 3),
            {"strides": [1, 2, 2], "output_padding": [0, 0, 1]},
        ),
        ("Reshape", "a", [0, 1, -1]),
        ("InstanceNormalization", "b", (1,), (1,), {"epsilon": 0.1}),
        ("Shape", "a"),
        ("Reshape", "c", "d"),
        ("AveragePool", "e", {"kernel_shape": [1, 2, 3], "ceil_mode": 1, "dilations": [1, 1, 2]}),
        ("Softmax", "f", {"axis": 1}),
    ),
    model(
        WITH_NUMBER,
        [COLOUR, (1, 1, 1, 1)],
        ("Shape", "x", {"start": 2}),
        ("Mod", "a", [2]),
        ("Concat", [0, 0, 0, 0, 0, 0], "b", {"axis": 0}),
        ("Pad", "x", "c", {"mode": "edge"}),
        ("SpaceToDepth", "d", {"blocksize": 2}),
        ("Mul", "e", "y"),
        ("PRelu", "f", (12, 1, 1)),
        ("DepthToSpace", "g", {"blocksize": 2, "mode": "CRD"}),
        ("Slice", "h", [0, 0], "a", [2, 3], [1, 1]),
    ),
    model(
        WITH_IMAGE,
        [(0, 0, 0, 3), (0, 0, 0, 1)],
        ("Concat", "x", "y", {"axis": -1}),
        ("Unsqueeze", "a", [2]),
        ("Tile", "b", [1, 1, 2, 1, 1]),
        ("ReduceSum", "c", [2], {"keepdims": 0}),
        ("LayerNormalization", "d", (4,), (4,)),
        ("MatMul", "e", (4, 2)),
        ("Transpose", "f", {"perm": [0, 3, 1, 2]}),
        ("Split", "g", {"axis": 1}),
        ("Pow", "h", "H"),
        ("Gelu", "i"),
    ),
    model(
        0,
        [(1, 3, 4, 4)],
        ("GlobalAveragePool", "x"),
        ("Flatten", "a"),
        ("Gemm", "b", (3, 3), (3,), {"transB": 1}),
        ("Reshape", "c", [1, 3, 1, 1]),
        ("Expand", "d", [1, 3, 4, 4]),
        ("BatchNormalization", "x", (3,), (3,), (3,), (3,)),
        ("Sub", "f", "e"),
        ("Conv", "g", (6, 1, 1, 2), {"group": 3, "strides": [1, 2]}),
        ("GroupNormalization", "h", (2,), (2,), {"num_groups": 2}),
        ("Gather", "i", [2, 0], {"axis": 1}),
        ("Resize", "j", "", "", [1, 2, 3, 5], {"mode": "cubic", "antialias": 1}),
    ),
    model(
        0,
        [COLOUR],
        ("Shape", "x"),
        ("ConstantOfShape", "a"),
        ("Equal", "a", [3]),
        ("Where", "c", "a", [1]),
        ("ReduceProd", "d"),
        ("Cast", "e", {"to": FLOAT}),
        ("Max", "x", "b", "f"),
        ("Squeeze", "g", {"axes": [0]}),
        ("Pad", "h", {"pads": [1, 0, -1, 0, 2, 1]}),
        ("Upsample", "i", [1.0, 1.5, 2.0], {"mode": "linear"}),
        ("Clip", "j", {"min": 0.0}),
        opset=9,
    ),
]
WORDS = (
    "Abs Constant Div Dropout Elu GlobalMaxPool Identity LeakyRelu LogSoftmax Mish ReduceL2 "
    "ReduceMax ReduceMean Sum axes value value_ints output_shape count_include_pad split allowzero "
    "transA reflect wrap VALID SAME_LOWER coordinate_transformation_mode align_corners "
    "nearest_mode keep_aspect_ratio_policy not_larger location offset length"
)
