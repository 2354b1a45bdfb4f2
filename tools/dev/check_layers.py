"""Checks that the code's layers hold.  Usage: check_layers.py BUILD_FOLDER

It reads the #include lines of core/, and the linker's symbols in a finished build:

- A folder of core/ has a header named after it, and uses only the folders below it.
- Only the files of a folder include its internal.h.
- Only core/os calls the operating system, and only core/device calls OpenCL.
- In no library or program do folders form a cycle, or more than three files.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
CORE = ROOT / "core"

# Each library's folders are listed from the lowest to the highest.
SHARED = ["os", "base"]
LIBRARY = ["registry", "graph", "device", "model", "tuning", "record", "schedule", "run"]
LIBRARY += ["verify", "executor", "api"]
FILE_LIBRARY = ["io/store", "io/metadata", "io/format", "io/array", "io/simple", "io/jpeg"]
FILE_LIBRARY += ["io/exr", "io/camera", "io/tiff/pages", "io/tiff/dialects", "io/tiff"]
FILE_LIBRARY += ["io/slices", "io"]
STACKS = [SHARED + LIBRARY, SHARED + FILE_LIBRARY]

MAX_FILES_IN_CYCLE = 3
SYSTEM_HEADER = re.compile(
    r"(sys/.*|dirent|dlfcn|endian|fcntl|glob|io|libgen|pthread|unistd|windows)\.h"
)
OPENCL_FUNCTION = re.compile(r"cl[A-Z]\w+")
# The benchmark and the tests run only on Linux, and go round the core on purpose.
PORTABLE_FOLDERS = ["core", "plugins", "tools/check", "tools/common", "tools/run", "tools/tune"]
PORTABLE_FOLDERS += ["tools/oidn"]

Graph = dict[Path, set[Path]]


class CompiledFile(NamedTuple):
    source: Path
    target: Path  # This folder holds all objects of one library or program.
    defines: frozenset[str]
    uses: frozenset[str]


def shown(path: Path) -> str:
    return path.relative_to(ROOT).as_posix()


def layer_of(path: Path) -> str:
    """Returns a file's layer. The folders for each system belong to the layer `os`."""
    return "os" if path.is_relative_to(CORE / "os") else path.parent.relative_to(CORE).as_posix()


def may_use(user: Path, used: Path) -> bool:
    """Returns whether one file of core/ may depend on another."""
    upper, lower = layer_of(user), layer_of(used)
    return any(upper in stack and lower in stack[: stack.index(upper) + 1] for stack in STACKS)


def sources_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in [".c", ".cpp", ".h"])


def includes_of(path: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', path.read_text(), re.MULTILINE)


def folder_faults() -> Iterator[str]:
    for folder in sorted({CORE / layer_of(path) for path in sources_in(CORE)}):
        if not any(folder.relative_to(CORE).as_posix() in stack for stack in STACKS):
            yield f"{shown(folder)} is not among the layers in {shown(Path(__file__).resolve())}"
        if not (folder / f"{folder.name}.h").exists():
            yield f"{shown(folder)} has no header {folder.name}.h"


def include_faults() -> Iterator[str]:
    for path in sources_in(CORE):
        for name in includes_of(path):
            places = [(folder / name).resolve() for folder in [path.parent, CORE]]
            header = next((p for p in places if p.exists() and p.is_relative_to(CORE)), None)
            if header and not may_use(path, header):
                yield f"{shown(path)} includes {shown(header)}, which is not below it"
            if header and header.name == "internal.h" and header.parent != path.parent:
                yield f"{shown(path)} includes {shown(header)}, which is private to its folder"
    for folder in PORTABLE_FOLDERS:
        for path in sources_in(ROOT / folder):
            for name in includes_of(path):
                if SYSTEM_HEADER.fullmatch(name) and not path.is_relative_to(CORE / "os"):
                    yield f"{shown(path)} includes <{name}>; call the system through core/os"


def compiled_files(build: Path) -> Iterator[CompiledFile]:
    """Yields the product's own source files, with the global symbols of their objects."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source, made = (build / entry["file"]).resolve(), build / entry["output"]
        if not any(source.is_relative_to(ROOT / top) for top in ["core", "plugins", "tools"]):
            continue
        listing = subprocess.check_output(["nm", "--extern-only", "--portability", made], text=True)
        kinds = {words[0]: words[1] for words in map(str.split, listing.splitlines())}
        # Weak symbols are C++'s inline functions, of which each object has its own copy.
        defines = frozenset(name for name, kind in kinds.items() if kind in "BCDRT")
        uses = frozenset(name for name, kind in kinds.items() if kind == "U")
        yield CompiledFile(source, made.parent, defines, uses)


def dependencies(files: list[CompiledFile]) -> Graph:
    """Maps each source file to those whose symbols it uses."""
    definers = defaultdict(list)
    for file in files:
        # The benchmark has a library that counts OpenCL calls by standing in for the functions.
        for name in filterfalse(OPENCL_FUNCTION.fullmatch, file.defines):
            definers[name].append(file)
    graph: Graph = defaultdict(set)
    for file in files:
        for name in file.uses:
            # Two programs may each define a name. The linker takes a target's own definition.
            own = [each for each in definers[name] if each.target == file.target]
            linked = [each for each in definers[name] if each.target.name.startswith("lib")]
            graph[file.source] |= {each.source for each in own or linked}
    return graph


def reachable(graph: Graph, start: Path) -> set[Path]:
    found: set[Path] = set()
    waiting = [start]
    while waiting:
        new = graph.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found


def cycles(graph: Graph) -> list[list[Path]]:
    """Returns each group of two or more nodes that can all reach each other."""
    reach = {node: reachable(graph, node) for node in graph}
    groups = {frozenset(b for b in reach[a] if a in reach.get(b, ())) for a in graph}
    return sorted(sorted(group) for group in groups if len(group) > 1)


def cycle_faults(graph: Graph) -> Iterator[str]:
    for cycle in cycles(graph):
        if len(cycle) > MAX_FILES_IN_CYCLE:
            yield f"these files form a cycle: {', '.join(map(shown, cycle))}"
    by_folder: Graph = defaultdict(set)
    for user, used in graph.items():
        by_folder[user.parent] |= {each.parent for each in used}
    for cycle in cycles(by_folder):
        yield f"these folders form a cycle: {', '.join(map(shown, cycle))}"


def symbol_faults(files: list[CompiledFile], graph: Graph) -> Iterator[str]:
    for file in files:
        if not file.source.is_relative_to(CORE):
            continue
        for used in sorted(graph[file.source]):
            if not used.is_relative_to(CORE) or not may_use(file.source, used):
                yield f"{shown(file.source)} uses {shown(used)}, which is not below it"
        if layer_of(file.source) != "device":
            for name in sorted(filter(OPENCL_FUNCTION.fullmatch, file.uses)):
                yield f"{shown(file.source)} calls {name}; only core/device may call OpenCL"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    files = list(compiled_files(Path(sys.argv[1]).resolve()))
    graph = dependencies(files)
    faults = [*folder_faults(), *include_faults(), *symbol_faults(files, graph)]
    faults += cycle_faults(graph)
    if faults:
        sys.exit("\n".join(faults))
    print(f"The layers hold, in {len(graph)} files.")


if __name__ == "__main__":
    main()
