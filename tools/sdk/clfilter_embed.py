#!/usr/bin/env python3
"""Writes a plugin's OpenCL C files as the C array `clf_sources`.

Call the output PLUGIN.kernels.c, and put it in the folder of PLUGIN.so. The list PLUGIN.kernels is
then written too, through which clfilter takes edits to those files with no rebuild.
"""

import argparse
import os
from pathlib import Path

# These bytes need no escape in a C string. "?" is escaped because it could start a trigraph.
PLAIN = set(range(0x20, 0x7F)) - set(b'"\\?')


def literal(line: bytes) -> str:
    """Returns bytes as a C string literal."""
    return '"' + "".join(chr(byte) if byte in PLAIN else f"\\{byte:03o}" for byte in line) + '"'


def entry(path: Path) -> str:
    """Returns the initialiser of one clf_source: the file's name and its text."""
    content = path.read_bytes()
    if b"\0" in content:
        raise ValueError(f"{path} has zero bytes; save it as UTF-8, not UTF-16")
    text = "\n".join(f"     {literal(line)}" for line in content.splitlines(keepends=True) or [b""])
    return f"    {{{literal(os.fsencode(path.name))},\n{text}}},\n"


def embed(output: Path, inputs: list[Path]) -> None:
    """Writes the C file and, if that is called PLUGIN.kernels.c, the list of source paths."""
    if output.suffix != ".c":
        raise ValueError(f"the output comes first and is a .c file, unlike {output}")
    if len({path.name for path in inputs}) < len(inputs):
        raise ValueError("sources are known by their file names, so no two may share one")
    array = f"const clf_source clf_sources[] = {{\n{''.join(map(entry, inputs))}    {{0}},\n}};\n"
    output.write_text(f"#include <clfilter/plugin.h>\n\n{array}")
    if output.stem.endswith(".kernels"):
        folder = output.parent.resolve()
        paths = [os.path.relpath(path.parent.resolve() / path.name, folder) for path in inputs]
        output.with_suffix("").write_bytes(os.fsencode("\n".join(paths).replace(os.sep, "/")))


def main() -> None:
    parser = argparse.ArgumentParser(prog="clfilter-embed", description=__doc__)
    parser.add_argument("output", metavar="OUTPUT.c", type=Path, help="the C file to write")
    parser.add_argument("inputs", metavar="FILE.cl", type=Path, nargs="+", help="a source")
    arguments = parser.parse_args()
    try:
        embed(arguments.output, arguments.inputs)
    except (OSError, ValueError) as cause:
        parser.exit(1, f"clfilter-embed: {cause}\n")


if __name__ == "__main__":
    main()
