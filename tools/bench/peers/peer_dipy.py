"""DIPY's non-local means on all cores, in its default method, which averages whole blocks."""

import functools
from collections.abc import Iterator

import dipy
from dipy.denoise.nlmeans import nlmeans
from workload import Way, Workload

NAME = "DIPY"


def prepare(_kind: str, _device: str) -> str:
    return f"DIPY {dipy.__version__}"


def ways(work: Workload) -> Iterator[Way]:
    options = {"patch_radius": 1, "block_radius": work.size, "rician": False}
    call = functools.partial(nlmeans, work.image, work.strength, **options)
    yield Way.on_host(call, does_other_work=True)
