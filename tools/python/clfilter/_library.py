"""Finds and loads the C libraries."""

import os
from collections.abc import Callable
from ctypes import CDLL
from importlib.resources import files
from pathlib import Path

ADVICE = (
    "The clfilter package needs the clfilter library. `pip install .` at the top of the project's "
    "source installs both. Or build the library with tools/setup.sh, and install it with "
    "`sudo meson install -C build && sudo ldconfig`. Or set CLFILTER_LIBRARY to the path of "
    "libclfilter.so.1."
)


def path_of(name: str) -> str:
    """Returns a library's path, or just its file's name if the system is to search for it.

    CLFILTER_LIBRARY comes first, then the library that pip installed in this package, and then the
    one in build/ if this file lies in the source tree.
    """
    file = f"lib{name}.so.1"
    core = os.environ.get("CLFILTER_LIBRARY")
    if not core and (bundled := files("clfilter") / "_native" / "lib" / file).is_file():
        return str(bundled)
    in_source_tree = Path(__file__).resolve().parent / "../../../build/core/libclfilter.so.1"
    if not core and in_source_tree.exists():
        core = str(in_source_tree)
    if not core:
        return file
    if name == "clfilter":
        return core
    # In a build folder, libclfilter-io lies one level below libclfilter.
    beside = (Path(core).parent / folder / file for folder in [".", "io"])
    return str(next(filter(Path.exists, beside), file))


def load(name: str, declare: Callable[[CDLL], None]) -> CDLL:
    """Loads "clfilter" or "clfilter-io", and lets `declare` give ctypes its prototypes."""
    try:
        library = CDLL(path_of(name))
        declare(library)
    except (OSError, AttributeError) as cause:
        raise ImportError(f"{cause}\n{ADVICE}") from None
    return library
