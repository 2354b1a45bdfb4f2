"""DIPY's non-local means on all cores, in its default method."""

import functools
from collections.abc import Iterator

import dipy
from dipy.denoise.nlmeans import nlmeans
from workload import NLM_STRENGTH, Attempt, Workload

NAME = "DIPY"


def prepare(kind: str, device: str) -> str:
    return f"DIPY {dipy.__version__}"


def attempts(work: Workload) -> Iterator[Attempt]:
    options = {"patch_radius": 1, "block_radius": work.size, "rician": False}
    yield Attempt.of_call(functools.partial(nlmeans, work.image, NLM_STRENGTH, **options))
