"""gputools' non-local means for volumes, through OpenCL.

Its `nlm3` builds a program, uploads the volume and downloads the answer in every call. To time it
on resident data, as clfilter is timed, one call's launches are recorded and then run again.
"""

from collections.abc import Iterator
from typing import Any
from unittest import mock

import gputools
from workload import Way, Workload

NAME = "gputools"
PATCH_RADIUS = 1


def prepare(_kind: str, device: str) -> str:
    if (found := gputools.get_device().device.name) != device:
        raise RuntimeError(f"it runs on {found}, not on {device}")
    return f"gputools {gputools.__version__}"


def ways(work: Workload) -> Iterator[Way]:
    launches: list[tuple[Any, ...]] = []
    launch = gputools.OCLProgram.run_kernel

    def record(*arguments: Any) -> None:
        launches.append(arguments)
        launch(*arguments)

    with mock.patch.object(gputools.OCLProgram, "run_kernel", record):
        answer = gputools.denoise.nlm3(work.image, work.strength, PATCH_RADIUS, work.size)

    def run() -> None:
        for arguments in launches:
            launch(*arguments)
        gputools.get_device().queue.finish()

    # Its patches are unweighted, and its borders repeat the edge.
    yield Way(run, lambda: answer, does_other_work=True, needs_warm_up=False)
