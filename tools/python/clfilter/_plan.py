"""Makes plans of the C library from jobs, and runs them on five-axis arrays."""

import threading
from collections.abc import Callable, Sequence
from ctypes import addressof, byref, c_bool, c_double, c_int, c_void_p
from typing import Any

from ._arrays import DTYPES, USUAL_AXES, Array, fits_float32, frame_of, warn_of_rounded
from ._ffi import (
    PLAN_GIVES_PARTS,
    PLAN_KEEPS_INT32,
    Arg,
    Axes,
    Box,
    Image,
    PlanOptions,
    c,
)
from ._handle import Handle, decoded, encoded
from ._header import AXES_ENTRY, Header, Shape, header_of, shape_with
from ._job import Call, Job, Numbers
from ._watch import Report, Watcher, share_of

# A box is given as a range along each of z, y and x.
Spans = Sequence[range]


def typed_argument(name: str, value: str | Numbers) -> Arg:
    """Returns the clf_arg for a parameter. A matrix's last two axes are its rows and columns."""
    if isinstance(value, str):
        return Arg(encoded(name), encoded(value))
    numbers = (c_double * len(value.values))(*value.values)
    return Arg(encoded(name), None, numbers, len(numbers), *value.shape[:-3:-1])


def register_once(work: Call, context: Handle) -> None:
    """Adds a filter that is given as text to a context. Its name is a hash of that text."""
    name = encoded(work.filter)
    if c.clf_filter_find(context.pointer, name, byref(c_void_p()), None):
        context.call(c.clf_register_text, name, encoded(work.source))


def graph_for(job: Job, context: Handle) -> Handle:
    """Builds the graph of a job, with the job's inputs and one output."""
    if isinstance(job.work, Call) and job.work.source:
        register_once(job.work, context)
    graph = Handle(c.clf_graph_create, c.clf_graph_destroy, context.pointer, parent=context)
    nodes, result = {name: c_int() for name in job.names}, c_int()
    for name, node in nodes.items():
        graph.call(c.clf_graph_input, encoded(name), byref(node))
    if isinstance(job.work, Call):
        args = [typed_argument(*argument) for argument in job.work.arguments]
        args += [Arg(encoded(name), image=nodes[name]) for name in job.names[1:]]
        listed, name = (Arg * len(args))(*args), job.work.filter
        graph.call(c.clf_graph_add, encoded(name), nodes["in"], listed, len(args), byref(result))
        result.value += job.work.output
    else:
        text = encoded(job.work)
        graph.call(c.clf_graph_parse, text, byref(result), source=text)
    graph.call(c.clf_graph_output, result)
    return graph


def input_shapes(job: Job) -> list[Shape]:
    """Describes a job's inputs. Their metadata names the axes for a projection to drop one."""
    headers = job.headers or [Header(job.spacing)] * len(job.formats)
    return [
        shape_with(header.changed(**{AXES_ENTRY: encoded(job.axes)}), *form)
        for header, form in zip(headers, job.formats, strict=True)
    ]


def axes_kept(job: Job, result: Image) -> str:
    """Returns the input's axes that the result still has. A table, as from `stats`, has its own."""
    named = decoded(header_of(result).get(AXES_ENTRY))
    return named or "t" * ("t" in job.axes) + USUAL_AXES[result.rank]


def pointers_to(images: Sequence[Image | None]) -> Any:
    """Returns a C array of pointers. The caller keeps the images alive."""
    return (c_void_p * len(images))(*[addressof(image) if image else None for image in images])


def box_of(spans: Spans) -> Box:
    return Box(Axes(*(span.start for span in spans[::-1])), Axes(*map(len, spans[::-1])))


class Plan:
    """A plan for a job. Threads may share it, and take turns.

    With a `phase` of 0 it runs the whole job. With a phase from 1 on, it computes boxes of that
    phase's result, for Dask. If that result is a reduction's, the boxes lie in the image that is
    reduced, and each gives a partial result.
    """

    def __init__(self, job: Job, phase: int, context: Handle) -> None:
        graph = graph_for(job, context)
        inputs = input_shapes(job)
        flags = PLAN_GIVES_PARTS | PLAN_KEEPS_INT32
        options = PlanOptions(memory=job.settings.memory, phase=phase, flags=flags)
        arguments = graph.pointer, pointers_to(inputs), len(inputs), byref(options)
        self.handle = Handle(c.clf_plan_create, c.clf_plan_destroy, *arguments, parent=context)
        result = c.clf_plan_output(self.handle.pointer, 0).contents
        self.shape = result.depth, result.height, result.width, result.channels
        self.dtype, self.axes = DTYPES[result.type], axes_kept(job, result)
        extent, along = Axes(*self.shape[2::-1]), (c_bool * 3)()
        c.clf_plan_reduction(self.handle.pointer, extent, along)
        # These go along z, y and x: the extents in which boxes lie, and the axes that are reduced.
        self.extent: list[int] = extent[::-1]
        self.reduces: list[bool] = along[::-1]
        self.stats = c.clf_plan_statistics(self.handle.pointer).contents
        self.lock = threading.Lock()
        self.rounds = [c.clf_plan_rounds_input(self.handle.pointer, i) for i in range(len(inputs))]
        self.watcher = Watcher()
        # Only a run that is waited for can tell that a stencil reads beyond its radius.
        self.is_unproven = isinstance(job.work, Call) and bool(job.work.source)

    def suits(self, job: Job) -> bool:
        """Returns whether the plan serves a job that differs from its own only in the headers."""
        inputs = input_shapes(job)
        return bool(c.clf_plan_suits(self.handle.pointer, pointers_to(inputs), len(inputs)))

    def header_for(self, job: Job) -> Header:
        """Returns the header of the result of a job that the plan suits."""
        inputs, result = input_shapes(job), Shape()
        self.handle.call(c.clf_plan_output_for, pointers_to(inputs), len(inputs), 0, byref(result))
        return header_of(result)

    def alignment(self) -> list[int]:
        """Returns the multiples that a box of the result must start on, along z, y and x."""
        along = Axes()
        c.clf_plan_alignment(self.handle.pointer, 0, along)
        return along[::-1]

    def dependency(self, spans: Spans, source: int) -> Spans:
        """Returns the box of the input number `source` that a box of the result depends on."""
        needed = Box()
        with self.lock:
            self.handle.call(c.clf_plan_dependency, 0, byref(box_of(spans)), source, byref(needed))
        return [range(needed.origin[i], needed.origin[i] + needed.extent[i]) for i in (2, 1, 0)]

    def run(self, inputs: Sequence[Array], result: Array, report: Report | None = None) -> None:
        """Fills `result` from the inputs, frame by frame."""
        self.warn_of_rounding(inputs)
        for frame in range(len(result)):
            images = [frame_of(array, frame) for array in inputs]
            self.run_frame(images, frame_of(result, frame), share_of(report, frame, len(result)))

    def run_frame(self, inputs: Sequence[Image], result: Image, report: Report | None) -> None:
        arguments = pointers_to(inputs), len(inputs), pointers_to([result]), 1
        self.call_interruptibly(c.clf_plan_run, *arguments, report=report)
        self.is_unproven = False

    def enqueue_frame(self, inputs: Sequence[Image], result: Image) -> None:
        """Queues a run on images in buffers, and does not wait for it."""
        arguments = pointers_to(inputs), len(inputs), pointers_to([result]), 1
        with self.lock:
            self.handle.call(c.clf_plan_enqueue, *arguments, 0, None, None)

    def run_box(self, spans: Spans, inputs: Sequence[Array | None], result: Array) -> None:
        """Fills `result` with one box. Each input is the box's dependency, or None if empty."""
        self.warn_of_rounding(inputs)
        box = byref(box_of(spans))
        for frame in range(len(result)):
            images = [None if array is None else frame_of(array, frame) for array in inputs]
            out = byref(frame_of(result, frame))
            self.call_interruptibly(c.clf_plan_run_box, box, pointers_to(images), len(images), out)

    def merge(self, total: Array, part: Array) -> None:
        """Folds a partial result into another. Both must be C-contiguous."""
        pixels = total.size // total.shape[-1]
        c.clf_plan_merge(self.handle.pointer, total.ctypes.data, part.ctypes.data, pixels)

    def warn_of_rounding(self, inputs: Sequence[Array | None]) -> None:
        """Warns of each input whose 32-bit integers the plan will change by using floats."""
        for array, rounds in zip(inputs, self.rounds, strict=False):
            if rounds and array is not None and not fits_float32(array):
                warn_of_rounded(array.dtype)

    def call_interruptibly(
        self, function: Callable[..., int], *arguments: Any, report: Report | None = None
    ) -> None:
        """Makes one run, and raises what a signal handler or `report` raised in the meantime."""
        with self.lock:
            try:
                self.handle.call(function, *arguments, self.watcher.options_for(report))
            finally:
                self.watcher.end_run()
