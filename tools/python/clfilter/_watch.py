"""Watches a run of the library: it passes on the progress, and lets Ctrl-C cancel the run."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from ctypes import byref
from typing import Any

from ._errors import UsageError
from ._ffi import CancelCallback, ProgressCallback, RunOptions

# A report is called with the fraction of the work that is done.
Report = Callable[[float], object]
BAR_FORMAT = "{l_bar}{bar}| {elapsed}<{remaining}"

# These threads are in a report, during which their run holds the device.
reporting_threads: set[int] = set()


@contextmanager
def reporting(progress: bool | Report) -> Iterator[Report]:
    """Gives the report for a caller's `progress`, which is a bar if that is True."""
    if progress is True:
        from tqdm.auto import tqdm

        with tqdm(total=1.0, desc="clfilter", bar_format=BAR_FORMAT) as bar:
            yield lambda fraction: bar.update(fraction - bar.n)
    elif callable(progress):
        yield progress
    else:
        raise UsageError(f"progress takes True or a function, not {progress!r}")


def share_of(report: Report | None, index: int, count: int) -> Report | None:
    """Returns the report for one of `count` equal parts of the work."""
    return report and (lambda fraction: report((index + fraction) / count))


class RunState:
    def __init__(self) -> None:
        self.report: Report | None = None
        self.fractions: dict[None, float] = {}  # This holds the newest, until it is reported.
        self.caught: list[BaseException] = []

    def pass_on_progress(self) -> None:
        if self.fractions and self.report and not self.caught:
            thread = threading.get_ident()
            try:
                reporting_threads.add(thread)
                self.report(self.fractions.pop(None))
            finally:
                reporting_threads.discard(thread)


def watch(state: RunState) -> Generator[bool, Any, None]:
    """Makes the generator whose `send` is the library's `cancelled` callback.

    Python runs its signal handlers when the library calls back. What they or the report raise is
    kept, and the callback then returns True. A plain function would not work, because a handler
    would raise on entry, before the function's `try`, and ctypes would drop the exception. A
    generator resumes inside its `try`.
    """
    while True:
        try:
            while True:
                state.pass_on_progress()
                yield bool(state.caught)
        except GeneratorExit:
            return
        except BaseException as raised:
            state.caught.append(raised)


class Watcher:
    """Watches one run at a time, from `options_for` to `end_run`."""

    def __init__(self) -> None:
        self.state = RunState()
        generator = watch(self.state)
        next(generator)
        cancelled = CancelCallback(generator.send)
        # This callback runs no Python code, so no signal handler can raise in it.
        progress = ProgressCallback(self.state.fractions.__setitem__)
        self.quiet, self.reporting = (
            RunOptions(cancelled=cancelled),
            RunOptions(progress, cancelled),
        )

    def options_for(self, report: Report | None) -> Any:
        """Returns a pointer to the run's clf_run_options, or None if it needs no watching."""
        self.state.report = report
        if report:
            return byref(self.reporting)
        return byref(self.quiet) if threading.current_thread() is threading.main_thread() else None

    def end_run(self) -> None:
        """Reports the last fraction, or raises what was caught during the run."""
        state = self.state
        try:
            if state.caught:
                raise state.caught[-1] from None
            state.pass_on_progress()
        finally:
            state.report = None
            state.fractions.clear()
            state.caught.clear()
