"""Support for Dask arrays. It is imported only when a call is given one, so Dask is optional.

`graph` builds the lazy result, `tasks` holds what the workers run, and `clone` lets a large input
be computed twice.
"""

import re

import dask

# This is the oldest release with which the tests pass. Both pyproject.toml files name it too.
OLDEST_DASK = (2021, 3)

# Python runs this file before the other modules, whose imports would fail without naming the cause.
# Dask has the version 0 if it was built outside its repository, and its age is then unknown.
version: str = dask.__version__  # type: ignore[attr-defined]
found = tuple(map(int, re.findall(r"\d+", version)[:2]))
if found[0] and found < OLDEST_DASK:
    needed = ".".join(map(str, OLDEST_DASK))
    raise ImportError(
        f"clfilter needs Dask {needed} or later, but this is Dask {version}. "
        f"Upgrade it with: pip install 'dask[array]>={needed}'"
    )
