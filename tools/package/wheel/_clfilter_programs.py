"""Starts the programs that pip installed inside the package clfilter.

The commands that pip puts on the PATH call these functions. This module lies outside the package,
because importing that and NumPy would take longer than many runs do.
"""

import os
import signal
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
NATIVE = os.path.join(HERE, "clfilter/_native")
# After `pip install -e`, this file lies in the build folder's tools/package/wheel.
PROGRAMS = f"{NATIVE}/bin" if os.path.isdir(NATIVE) else f"{HERE}/../.."


def start_binary(name: str) -> None:
    """Replaces this process with a compiled program."""
    # Python ignores these signals, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    # This variable is searched before a program's own folders, and may lead to another clfilter.
    if others := os.environ.get("LD_LIBRARY_PATH"):
        os.environ["LD_LIBRARY_PATH"] = f"{NATIVE}/lib:{others}"
    os.execv(f"{PROGRAMS}/{name}", [name, *sys.argv[1:]])


def start_script(name: str) -> None:
    """Replaces this process with a script, on the Python that the package was installed for."""
    os.execv(sys.executable, [sys.executable, f"{PROGRAMS}/{name}", *sys.argv[1:]])


def check() -> None:
    start_binary("clfilter-check")


def embed() -> None:
    start_script("clfilter-embed")


def new() -> None:
    start_script("clfilter-new")


def run() -> None:
    start_binary("clfilter-run")


def tune() -> None:
    start_binary("clfilter-tune")


def weights() -> None:
    start_script("clfilter-weights")
