#!/usr/bin/env python3
"""Writes OpenCL C files as the C array `clf_sources`.  Usage: embed_sources.py OUT.c FILE.cl..."""

import sys
from pathlib import Path


def literal(line: bytes) -> str:
    # "?" is escaped because it could start a trigraph.
    plain = set(range(0x20, 0x7F)) - set(b'"\\?')
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in line) + '"'


def entry(path: Path) -> str:
    lines = path.read_bytes().splitlines(keepends=True) or [b""]
    text = "\n".join(f"     {literal(line)}" for line in lines)
    return f"    {{{literal(path.name.encode())},\n{text}}},\n"


def main(output: str, *inputs: str) -> None:
    entries = "".join(entry(Path(name)) for name in inputs)
    array = f"const clf_source clf_sources[] = {{\n{entries}    {{0}},\n}};\n"
    Path(output).write_text(f"#include <clfilter/plugin.h>\n\n{array}")


if __name__ == "__main__":
    main(*sys.argv[1:])
