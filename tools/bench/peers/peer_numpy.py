"""NumPy, for projections and statistics."""

from collections.abc import Iterator

import numpy as np
from workload import PROJECTIONS, STATISTICS, Way, Workload

NAME = "NumPy"


def prepare(_kind: str, _device: str) -> str:
    return f"NumPy {np.__version__} on one thread"


def ways(work: Workload) -> Iterator[Way]:
    if work.operation == "project":
        yield Way.on_host(lambda: getattr(work.image, PROJECTIONS[work.size])(axis=0))
    else:
        yield Way.on_host(lambda: np.array([getattr(work.image, name)() for name in STATISTICS]))
