"""Built-in filters take named numbers and data, which ctypes hands to the C library here."""

from ctypes import byref, c_double, c_int, c_size_t, c_void_p, pointer
from pathlib import Path

import clfilter
import numpy as np
import pytest
from clfilter._ffi import Arg, Image, RunOptions, c
from clfilter._handle import Handle
from harness import noise
from networks import conv2d, random_layer, write_tza

F32 = 5  # CLF_F32
IMAGE = noise((21, 37, 3))
CONV = "conv2d weights=@net layer=a"


def result_of(pipeline, data=b"", gain=1):
    """Runs a pipeline in place on a copy of IMAGE, with the data @net and the number @gain."""
    context = Handle(c.clf_context_create, c.clf_context_destroy, None)
    graph = Handle(c.clf_graph_create, c.clf_graph_destroy, context.pointer, parent=context)
    graph.call(c.clf_graph_input, b"in", None)
    graph.call(c.clf_graph_data, b"net", data, c_size_t(len(data)), None)
    graph.call(c.clf_graph_number, b"gain", c_double(1), None)
    last = c_int()
    graph.call(c.clf_graph_parse, pipeline.encode(), byref(last))
    graph.call(c.clf_graph_output, last)

    samples = IMAGE.copy()
    image = Image(c_void_p(samples.ctypes.data), F32, *samples.shape[1::-1], channels=3)
    both = byref(pointer(image)), 1
    plan = Handle(c.clf_plan_create, c.clf_plan_destroy, graph.pointer, *both, None, parent=context)
    options = RunOptions(numbers=pointer(Arg(b"gain", str(gain).encode())), number_count=1)
    plan.call(c.clf_plan_run, *both, *both, byref(options))
    return samples


def test_convert_takes_a_number():
    np.testing.assert_array_equal(result_of("convert scale=@gain", gain=-4), -4 * IMAGE)


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_weights_come_from_memory(dtype):
    tensors = write_tza("w.tza", random_layer("a", 3, 3, dtype))
    result = result_of(CONV, Path("w.tza").read_bytes())
    np.testing.assert_allclose(result, conv2d(IMAGE, tensors, "a"), rtol=0, atol=1e-5)


@pytest.mark.parametrize("kept", [0, 5, 100, -1])
def test_truncated_weights_in_memory_are_refused(kept):
    write_tza("w.tza", random_layer("a", 3, 3))
    with pytest.raises(clfilter.Error, match="@net: the file is truncated"):
        result_of(CONV, Path("w.tza").read_bytes()[:kept])
