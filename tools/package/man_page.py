#!/usr/bin/env python3
"""Prints a program's --help as a man page.  Usage: man_page.py PROGRAM SUMMARY VERSION"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ENVIRONMENT = {
    "CLFILTER_DEVICE": "the device to work on",
    "CLFILTER_PLUGIN_PATH": "folders of plugins, separated by colons",
    "CLFILTER_CACHE": "where built kernels are kept; empty for nowhere",
    "CLFILTER_TUNING": "the tuning file; empty for none",
    "CLFILTER_WEIGHTS": "a folder with the denoiser's weights",
}
# In the help text, a line with this indent starts the description of an option.
OPTION_COLUMN = 2


def escaped(text: str) -> str:
    """Returns text that roff prints as it is."""
    return r"\&" + text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def item(term: str) -> str:
    """Returns the roff that starts an entry of a list, with its term in bold."""
    return f".TP\n\\fB{escaped(term)}\\fR"


def paragraph(lines: list[str]) -> Iterator[str]:
    """Yields the roff for one paragraph of help, with its examples and options."""
    yield ".PP"
    for line in lines:
        words = line.lstrip()
        if words.startswith("clfilter-") and words != line:
            yield f".EX\n{escaped(line)}\n.EE"
        elif len(line) - len(words) == OPTION_COLUMN:
            term, *meaning = re.split(r" {2,}", words, maxsplit=1)
            yield "\n".join([item(term), *map(escaped, meaning)])
        else:
            yield escaped(words)


def page(program: str, summary: str, version: str) -> Iterator[str]:
    """Yields the lines of the man page for a program, which it runs to get the help."""
    name = Path(program).name
    # Python's programs would otherwise wrap their help to the terminal's width.
    shown = subprocess.check_output(
        [os.path.abspath(program), "--help"], text=True, env=os.environ | {"COLUMNS": "1000"}
    )
    usage, *rest = shown.strip().split("\n\n")
    yield f'.TH {name.upper()} 1 "" "clfilter {version}"\n.ad l\n.nh'
    yield f".SH NAME\n{name} \\- {summary}\n.SH SYNOPSIS"
    yield "\n.br\n".join(escaped(line[len("Usage: ") :]) for line in usage.splitlines())
    yield ".SH DESCRIPTION"
    for block in rest:
        yield from paragraph(block.splitlines())
    if name == "clfilter-run":
        yield ".SH ENVIRONMENT"
        yield from (f"{item(term)}\n{escaped(meaning)}" for term, meaning in ENVIRONMENT.items())
    yield ".SH SEE ALSO\nThe manual, in share/doc/clfilter under the installation's prefix."


if __name__ == "__main__":
    print("\n".join(page(*sys.argv[1:])))
