"""The TZA decoder reads every tensor, so tensors that no layer uses must stay harmless."""

import os
import struct
from pathlib import Path
from resource import RLIMIT_DATA, setrlimit

import numpy as np
import pytest
from harness import apply, noise, refusal, run
from networks import random_layer, write_tza

HEADER_BYTES = 12
IMAGE = noise((5, 7, 3))
CONV = "conv2d weights=w.tza layer=a"


def write_views(data, views):
    """Writes an archive whose tensors are (name, shape, type code, offset) views of `data`."""
    table = struct.pack("<I", len(views))
    for name, shape, code, offset in views:
        table += struct.pack("<H", len(name)) + name.encode() + bytes([len(shape)])
        table += struct.pack(f"<{len(shape)}I", *shape) + (b"oihw" if len(shape) == 4 else b"x")
        table += struct.pack("<cQ", code, HEADER_BYTES + offset)
    header = struct.pack("<HBBQ", 0x41D7, 2, 0, HEADER_BYTES + len(data))
    Path("w.tza").write_bytes(header + data + table)


def test_a_bad_tensor_that_no_layer_uses_is_no_error():
    layer = random_layer("a", 3, 2)
    write_tza("w.tza", layer)
    expected = apply(IMAGE, CONV)
    before, after = np.full(4, np.nan, "f2"), np.full((2, 3, 5, 5), np.inf, "f4")
    write_tza("w.tza", {"b.bias": before} | layer | {"b.weight": after})
    np.testing.assert_array_equal(apply(IMAGE, CONV), expected)


@pytest.mark.parametrize("dtype, code", [("<f2", b"h"), ("<f4", b"f")])
def test_tensors_may_overlap(dtype, code):
    values = noise(60).astype(dtype)
    values[[0, 55]] = np.nan
    write_tza("w.tza", {"a.weight": values[1:55].reshape(2, 3, 3, 3), "a.bias": values[53:55]})
    expected = apply(IMAGE, CONV)

    def write(first_bias):
        size = values.itemsize
        views = [("a.bias", [2], code, first_bias * size), ("a.weight", [2, 3, 3, 3], code, size)]
        views += [("all", [60], code, 0), ("odd", [9], code, 1), ("other", [9], b"h", 0)]
        write_views(values.tobytes(), views)

    write(first_bias=53)
    np.testing.assert_array_equal(apply(IMAGE, CONV), expected)
    for first_bias in [0, 54, 55]:
        write(first_bias)
        assert "a holds NaN or infinity" in refusal(IMAGE, CONV)


@pytest.mark.unsanitized
def test_bytes_that_many_tensors_share_take_memory_once():
    shape = [256, 256, 3, 3]
    views = [(f"t{offset}", shape, b"h", offset) for offset in range(4000)]
    write_views(bytes(2 * np.prod(shape) + len(views)), views)
    np.save("in.npy", IMAGE)
    words = "-i", "in.npy", "-o", "out.npy", CONV
    done = run(*words, status=1, preexec_fn=lambda: setrlimit(RLIMIT_DATA, (1 << 29, 1 << 29)))
    assert "has no tensor a.weight" in done.stderr


def test_a_named_pipe_is_refused_without_waiting_for_a_writer():
    os.mkfifo("w.tza")
    assert "regular file" in refusal(IMAGE, CONV)
