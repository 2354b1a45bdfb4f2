"""scikit-image's non-local means in its fast mode, whose patches are unweighted."""

import functools
from collections.abc import Iterator

import skimage
from skimage.restoration import denoise_nl_means
from workload import NLM_STRENGTH, Attempt, Workload

NAME = "scikit-image"


def prepare(kind: str, device: str) -> str:
    return f"scikit-image {skimage.__version__}"


def attempts(work: Workload) -> Iterator[Attempt]:
    yield Attempt.of_call(
        functools.partial(denoise_nl_means, work.image, 3, work.size, NLM_STRENGTH, fast_mode=True)
    )
