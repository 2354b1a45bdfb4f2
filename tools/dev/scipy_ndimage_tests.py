"""Runs the tests that are installed with scipy.ndimage on clfilter.ndimage, and counts the results.

    PYTHONPATH=tools/python python tools/dev/scipy_ndimage_tests.py [ARGUMENTS OF PYTEST]

Only tests that call one of our functions count. Each call is also made with SciPy's function, so a
failure can be put down to float32 if all of its calls agreed that closely. Any other failure needs
an entry in CAUSES, and without one the exit status is 1.
"""

import copy
import functools
import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from clfilter import ndimage
from scipy import ndimage as scipy_ndimage

FILES = ["datatypes", "filters", "interpolation", "measurements", "morphology", "splines"]
# Two float results agree if they differ by at most this share of the largest input or result.
FLOAT32_TOLERANCE = 2e-6
ROUNDING = "the test wants more digits than float32 has"
UNEXPLAINED = "UNEXPLAINED"
# Each cause has a pattern for the names of the tests that it explains.
CAUSES = {
    "the test wants an error for float16, which we take": "test_gaussian_filter_float16",
}


def agree(ours: Any, theirs: Any, given: Any) -> bool:
    """Returns whether two results are the same, apart from the rounding of floats."""
    if isinstance(theirs, tuple):
        return all(agree(*pair, given) for pair in zip(ours, theirs, strict=True))
    if not isinstance(theirs, np.ndarray) or theirs.dtype.kind != "f":
        return np.array_equal(ours, theirs) and np.asarray(ours).dtype == np.asarray(theirs).dtype
    values = np.abs(np.concatenate([np.ravel(given), theirs.ravel()]))
    tolerance = FLOAT32_TOLERANCE * values[np.isfinite(values)].max(initial=0)
    is_alike = (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return is_alike and np.allclose(ours, theirs, rtol=0, atol=tolerance, equal_nan=True)


class Tally:
    """A plugin of pytest, which notes what our functions did in each test."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        self.unexplained: list[str] = []
        self.pytest_runtest_setup()

    def pytest_runtest_setup(self) -> None:
        self.agreements: list[bool] = []
        self.refusal = ""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when != "call" or not self.agreements or report.skipped:
            return
        if self.refusal:
            self.counts["are refused", self.refusal] += 1
        elif report.passed:
            self.counts["pass", ""] += 1
        else:
            named = (cause for cause, names in CAUSES.items() if re.search(names, report.nodeid))
            is_about_values = re.search("Mismatched elements|assert np.False_", report.longreprtext)
            is_rounding = is_about_values and all(self.agreements)
            cause = next(named, ROUNDING if is_rounding else UNEXPLAINED)
            self.counts["differ", cause] += 1
            if cause == UNEXPLAINED:
                self.unexplained.append(f"{report.nodeid}\n{report.longreprtext}")

    def report(self) -> str:
        lines = [*self.unexplained]
        for outcome in ["pass", "are refused", "differ"]:
            causes = {why: n for (kind, why), n in self.counts.most_common() if kind == outcome}
            lines.append(f"{sum(causes.values())} {outcome}")
            lines += [f"{count:8}  {why}" for why, count in causes.items() if why]
        return "\n".join(lines)


class StandIn:
    """Our function. It equals the one of SciPy's that it replaces, which is a key in its tables."""

    def __init__(self, name: str, tally: Tally) -> None:
        self.ours: Callable[..., Any] = getattr(ndimage, name)
        self.theirs: Callable[..., Any] = getattr(scipy_ndimage, name)
        self.tally = tally
        functools.update_wrapper(self, self.theirs)

    def __hash__(self) -> int:
        return hash(self.theirs)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.theirs

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        own_args, own_kwargs = copy.deepcopy((args, kwargs))
        given = copy.deepcopy(args[0] if args else kwargs.get("input", 0))
        expected: Any
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                expected = self.theirs(*own_args, **own_kwargs)
        except Exception as error:
            expected = error
        try:
            result = self.ours(*args, **kwargs)
        except Exception as error:
            if isinstance(error, ndimage.UnsupportedError):
                self.tally.refusal = re.sub(r".* does not support |;.*", "", str(error))
            self.tally.agreements.append(isinstance(error, type(expected)))
            raise
        is_same = not isinstance(expected, Exception) and agree(result, expected, given)
        self.tally.agreements.append(is_same)
        return result


def main() -> int:
    tally = Tally()
    for name in set(ndimage.__all__) & set(scipy_ndimage.__all__):
        setattr(scipy_ndimage, name, StandIn(name, tally))
    folder = Path(scipy_ndimage.__file__).parent / "tests"
    options = ["-p", "no:cacheprovider", "-q", "--tb=short", "--no-summary", "-c", os.devnull]
    options += ["--rootdir", str(folder.parents[1]), "-m", "not slow and not xslow"]
    files = [str(folder / f"test_{name}.py") for name in FILES]
    status = pytest.main([*options, *files, *sys.argv[1:]], plugins=[tally])
    print(tally.report())
    has_run = status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) and tally.counts
    return 0 if has_run and not tally.unexplained else 1


if __name__ == "__main__":
    sys.exit(main())
