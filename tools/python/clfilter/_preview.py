"""Finds what a job would make of its inputs' headers, with no samples and no device."""

from ctypes import byref
from functools import lru_cache

from ._context import WARN
from ._ffi import PLAN_GIVES_PARTS, PLAN_KEEPS_INT32, ContextOptions, PlanOptions, c
from ._handle import Handle, encoded
from ._header import Header, header_of
from ._job import Format, Job, Settings
from ._plan import graph_for, input_shapes, pointers_to

PLAN_IGNORES_SPACE = 1  # CLF_PLAN_IGNORES_SPACE


@lru_cache(maxsize=2)
def planner(settings: Settings, warns: bool) -> Handle:
    """Returns a context that only plans. It logs no notes, because it filters nothing."""
    options = ContextOptions(plugin_path=encoded(settings.plugin_path or ""))
    if warns:
        options.warn = WARN
    return Handle(c.clf_context_create, c.clf_context_destroy, byref(options))


def preview(job: Job, *, warns: bool) -> tuple[Header, Format]:
    """Describes a job's result, if its inputs are paired as they are stored."""
    context = planner(job.settings, warns)
    graph = graph_for(job, context)
    shapes = input_shapes(job)

    def plan_of(phase: int) -> Handle:
        flags = PLAN_GIVES_PARTS | PLAN_KEEPS_INT32 | PLAN_IGNORES_SPACE
        options = PlanOptions(phase=phase, flags=flags)
        arguments = graph.pointer, pointers_to(shapes), len(shapes), byref(options)
        return Handle(c.clf_plan_create, c.clf_plan_destroy, *arguments, parent=context)

    # The plan of a single phase needs no device, and the last phase gives the result.
    plan = plan_of(1)
    if (phases := c.clf_plan_statistics(plan.pointer).contents.phases) > 1:
        plan = plan_of(phases)
    result = c.clf_plan_output(plan.pointer, 0).contents
    extents = result.depth, result.height, result.width, result.channels
    return header_of(result), Format(result.type, extents, result.rank)
