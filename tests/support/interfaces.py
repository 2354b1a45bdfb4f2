"""Records the interfaces that a release promises to keep, for the tests in tests/releases.

Usage: interfaces.py FOLDER
"""

import re
import shutil
import sys
from pathlib import Path

from harness import BUILD, ROOT, all_filters, call

LIBRARIES = [BUILD / "core/libclfilter.so", BUILD / "core/io/libclfilter-io.so"]
PROGRAMS = [f"clfilter-{name}" for name in ["check", "embed", "new", "run", "tune", "weights"]]
KERNEL_HEADERS = ["columns.cl", "exp2.cl", "image.cl", "lanes.cl", "rows.cl"]


def promises():
    """Yields a line for each flag, parameter, default, choice, port and function for kernels."""
    for program in PROGRAMS:
        shown = call(BUILD / "tools" / program, "--help").stdout
        for terms in re.findall(r"^  (-.*?)(?:  |$)", shown, re.MULTILINE):
            yield from (f"{program} {flag}" for flag in re.findall(r"(?<!\S)-[-a-z]+", terms))
    for about in all_filters():
        name = about["name"]
        for param in about["parameters"]:
            yield f"{name} {param['name']}={param.get('default', '')}"
            yield from (f"{name} {param['name']} {choice}" for choice in param.get("choices", []))
        for kind in ["inputs", "outputs"]:
            yield from (f"{name} {kind}[{i}] {port['name']}" for i, port in enumerate(about[kind]))
    for header in KERNEL_HEADERS:
        source = (ROOT / "cl" / header).read_text()
        for function in re.findall(r"^CLF_INLINE \w+ (clf_\w+)", source, re.MULTILINE):
            yield f"{header} {function}"


def describe_abi(library, folder):
    """Writes abidw's description of a library's public ABI into a folder, and returns its path."""
    brief = ["--drop-private-types", "--exported-interfaces-only", "--drop-undefined-syms"]
    brief += [f"--no-{what}" for what in ["show-locs", "corpus-path", "comp-dir-path"]]
    brief += [f"--no-{what}" for what in ["architecture", "elf-needed", "parameter-names"]]
    path = folder / f"{library.stem}.abi"
    call("abidw", "--headers-dir", ROOT / "include/clfilter", *brief, "--out-file", path, library)
    return path


if __name__ == "__main__":
    release = Path(sys.argv[1])
    shutil.copytree(ROOT / "include", release / "include", dirs_exist_ok=True)
    (release / "promises.txt").write_text("\n".join(dict.fromkeys(promises())) + "\n")
    for each in LIBRARIES:
        describe_abi(each, release)
