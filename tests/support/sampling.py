"""A pytest plugin that runs only a sample of the cases of slow parametrised tests.

    @pytest.mark.sample(2)                 runs two of the test's cases
    @pytest.mark.sample(1, per="variant")  runs one case for each value of that parameter
    @pytest.mark.sample(0)                 runs a test, or one pytest.param, only with --full

Each case is ranked by a hash of SEED and its name, and the first ones run. The sample is therefore
the same on every machine, and a new case displaces at most one other. A smaller sample is also part
of a larger one, so the sanitized runs find their kernels in the cache that the plain run filled.
"""

import hashlib
import math
from collections import Counter

import pytest

SEED = 1


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run every case of every test")
    parser.addoption(
        "--sample",
        type=int,
        default=math.inf,
        metavar="N",
        help="lower every sample to N cases, also for tests that have no sample marker",
    )


def rank(item):
    return hashlib.sha256(f"{SEED} {item.name}".encode()).digest()


def group_and_size(item):
    """Returns the key of the group from which a case is drawn, and the size of that sample."""
    group, size = [item.path, item.originalname], math.inf
    for marker in item.iter_markers("sample"):
        size = min(size, *marker.args)
        if "per" in marker.kwargs:
            group.append(repr(item.callspec.params[marker.kwargs["per"]]))
    return tuple(group), size


# This hook runs last, so the sample is drawn from the cases that -k and -m have selected.
@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if config.getoption("full"):
        return
    drawn, left_out = Counter(), set()
    for item in sorted(items, key=rank):
        group, size = group_and_size(item)
        if drawn[group] < min(size, config.getoption("sample")):
            drawn[group] += 1
        else:
            left_out.add(item)
    config.hook.pytest_deselected(items=[item for item in items if item in left_out])
    items[:] = [item for item in items if item not in left_out]


def pytest_terminal_summary(terminalreporter, config):
    if not config.getoption("full"):
        terminalreporter.write_line("Slow tests run only a sample of their cases without --full.")
