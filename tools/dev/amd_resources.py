#!/usr/bin/env python3
"""Compiles the kernels in a cache folder for an AMD GPU, and prints what each function needs.

It needs Clang and AMD's device libraries: Debian's clang-15 and rocm-device-libs. Fill the folder
on a device that counts as a GPU and is not NVIDIA's, such as Oclgrind.
"""

import argparse
import re
import struct
import subprocess
from collections import defaultdict
from pathlib import Path

# A cache file starts with this header: a magic string, and then three numbers of which the first is
# the length of the key. core/device/cache.c writes it.
HEADER = struct.Struct("8sQQQ")
# These are the fields of the assembly's metadata that are printed, with their column headings.
FIELDS = {
    "vgpr_count": "registers",
    "sgpr_count": "scalar",
    "private_segment_fixed_size": "scratch",
    "group_segment_fixed_size": "local",
    "kernarg_segment_size": "arguments",
}
# Optional extensions are off, so a kernel that uses double, half or images does not compile.
OPTIONS = "-x cl -cl-std=CL1.2 -O3 -w -target amdgcn-amd-amdhsa -Xclang -cl-ext=-all -S -o - -"


def source_in(entry: Path) -> str:
    """Returns the OpenCL C of a cache file, which is the end of its key."""
    content = entry.read_bytes()
    key = content[HEADER.size :][: HEADER.unpack_from(content)[1]].decode()
    return key[key.index("#line 1") :]


def needs_of(source: str, compiler: list[str]) -> list[int]:
    """Compiles a kernel, and returns its value for each of FIELDS."""
    assembly = subprocess.run(
        compiler, input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    return [int(re.findall(rf"\.{field}:\s+(\d+)", assembly)[0]) for field in FIELDS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--gpu", default="gfx1030", help="as for Clang's -mcpu")
    parser.add_argument("--clang", default="clang-15")
    args = parser.parse_args()
    libraries = next(Path("/usr/lib").glob("*/amdgcn/bitcode"))
    compiler = [args.clang, f"-mcpu={args.gpu}", f"--rocm-device-lib-path={libraries}"]

    by_function: dict[str, list[list[int]]] = defaultdict(list)
    for entry in sorted(args.cache.glob("*.bin")):
        source = source_in(entry)
        function = re.findall(r"void run_(\w+)\(", source)[-1]
        by_function[function].append(needs_of(source, compiler + OPTIONS.split()))
    print(f"{'most of':24}" + "".join(f"{name:>10}" for name in ["builds", *FIELDS.values()]))
    for function, builds in sorted(by_function.items()):
        most = [len(builds), *map(max, zip(*builds, strict=True))]
        print(f"{function:24}" + "".join(f"{number:10}" for number in most))


if __name__ == "__main__":
    main()
