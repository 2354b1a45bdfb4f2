#!/usr/bin/env python3
"""Prints the scratch memory and registers that kernels need with the compilers of other vendors.

Each pipeline runs on Mesa 25 as a GPU, with empty caches. The kernels that it built are then
compiled for an Intel and an AMD GPU too. The latter needs Debian's clang-15 and rocm-device-libs.
docs/devices.md explains the columns.
"""

import argparse
import os
import re
import shlex
import struct
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
TYPES = {"u8": "u1", "u16": "u2", "i16": "i2", "f16": "f2", "f32": "f4", "u32": "u4", "i32": "i4"}
SHAPES = {"grey": (40, 48), "rgb": (40, 48, 3), "rgba": (40, 48, 4), "volume": (20, 24, 28)}


def convolution(side: int) -> str:
    """Returns a pipeline that convolves with a square kernel, which is not separable."""
    rows = (",".join(str((x * y + x) % 7 + 1) for x in range(side)) for y in range(side))
    return "convolve kernel=" + "/".join(rows)


# Each workload has a name, the shape of its input and a pipeline. The light ones must need no
# scratch memory on Mesa and Intel, in any sample type.
LIGHT = {
    "convert": ("rgb", "convert type=f32 scale=2"),
    "tonemap": ("rgba", "convert type=f32 ! tonemap"),
    "expr": ("grey", "expr f='clamp(sqrt(a) / (x + 1), 0, y)' ! convert type=u8"),
    "expr-pixels": (
        "rgb",
        "convert type=f32 ! develop white=200 ! expr f='sqrt(a) / 3 + b / a' b=@in",
    ),
    "convolve-3-fused": ("rgb", convolution(3) + " ! convert type=f32 ! tonemap"),
    "convolve-5": ("rgba", convolution(5)),
    "convolve-7": ("grey", convolution(7)),
    "gaussian-2": ("rgb", "gaussian sigma=2"),
    "gaussian-20": ("grey", "gaussian sigma=20"),
    "gaussian-3d": ("volume", "gaussian sigma=1,1,1 ! convert type=u8"),
    "gaussian-recursive": ("rgba", "gaussian sigma=3 method=recursive"),
    "box-5": ("grey", "box radius=2"),
    "box-81": ("rgb", "box radius=40,18"),
    "median-3": ("rgb", "median radius=1"),
    "median-5": ("grey", "median radius=2"),
    "median-5-fused": ("rgba", "median radius=2 ! convert type=f32 ! tonemap"),
    "median-3d": ("volume", "median radius=1,1,1"),
    "demosaic": ("grey", "demosaic pattern=rggb"),
    "demosaic-fused": ("grey", "demosaic pattern=grbg ! develop white=200 ! tonemap"),
    "demosaic-menon": ("grey", "demosaic pattern=rggb method=menon"),
    "nlm-2d": ("rgb", "nlm3d"),
    "nlm-2d-patch-3": ("grey", "nlm3d patch=3 center=max"),
    "nlm-options": ("volume", "nlm3d search=2 rician=true center=max cylinder=true mask=@in"),
    "nlm-3d": ("volume", "nlm3d search=2"),
    "nlm-patch-2": ("volume", "nlm3d search=2 patch=2"),
    "nlm-patch-3": ("volume", "nlm3d search=2 patch=3 center=max"),
    "denoise": ("rgb", "denoise weights=random"),
    "onnx": ("rgb", "onnx model=example window=32"),
    "erode-3": ("rgb", "erode radius=1"),
    "erode-51": ("grey", "erode radius=25"),
    "tophat-ball": ("volume", "tophat radius=3 shape=ball"),
    "rotate": ("rgb", "rotate degrees=30 ! transpose ! flip"),
    "rotate-3d": ("volume", "rotate degrees=30 axis=y ! rotate degrees=9 method=nearest"),
    "spline": ("rgb", "rotate degrees=30 method=spline ! interpolate matrix=2,0,0/0,2,0 start=0"),
    "spline-3d": (
        "volume",
        "rotate degrees=9 axis=x method=spline ! interpolate matrix=1,0.1,0/0,1,0 along=1",
    ),
    "resize": ("rgb", "resize scale=0.37 ! resize scale=1.37 method=cubic ! bin factor=2"),
    "project": ("volume", "project op=mean ! project axis=x"),
    "rescale": ("grey", "rescale"),
    "label": ("volume", "threshold method=otsu ! label"),
}
HEAVY = {
    "bilateral": ("rgb", "bilateral sigma=2 range=20"),
    "convolve-31": ("grey", convolution(31)),
    "median-9": ("grey", "median radius=4"),
    "median-15": ("grey", "median radius=7"),
    "median-41": ("grey", "median radius=20"),
    "project-std": ("volume", "project op=std"),
    "stats": ("rgb", "stats"),
}
WORKLOADS = LIGHT | HEAVY

# A cache file starts with this header: a magic string, and then three numbers of which the first is
# the length of the key. core/device/cache.c writes it.
CACHE_HEADER = struct.Struct("8sQQQ")
INTEL_REGISTER_BYTES = 32
# Optional extensions are off, so a kernel that uses double, half or images does not compile.
AMD_OPTIONS = "-x cl -cl-std=CL1.2 -O3 -w -target amdgcn-amd-amdhsa -Xclang -cl-ext=-all -S -o - -"


@dataclass
class Kernel:
    function: str
    source: str


@dataclass
class MesaRun:
    kernels: list[Kernel]
    scratch: dict[str, int]  # These are the most bytes for a work-item, by function.
    seconds: float  # This is the processor time of the whole command.


def output_of(*words: str | Path, given: str = "", env: dict[str, str] | None = None) -> str:
    """Runs a program, and returns what it printed on both streams."""
    done = subprocess.run(words, input=given, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{shlex.join(map(str, words))} failed:\n{done.stderr[-2000:]}")
    return done.stdout + done.stderr


def cached_kernels(folder: Path) -> list[Kernel]:
    """Returns the kernels in a cache folder. An entry's key ends with the source."""
    kernels = []
    for entry in sorted(folder.glob("*.bin"), key=lambda path: path.stat().st_mtime):
        content = entry.read_bytes()
        key = content[CACHE_HEADER.size :][: CACHE_HEADER.unpack_from(content)[1]].decode()
        if functions := re.findall(r"void run_(\w+)\(", key):
            kernels.append(Kernel(functions[-1], key[key.index("#line 1") :]))
    return kernels


def run_on_mesa(program: Path, shape: str, sample_type: str, pipeline: str, *words: str) -> MesaRun:
    """Runs a pipeline on a small image. `words` are further arguments of clfilter-run."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        image = np.random.default_rng(0).random(SHAPES[shape]) * 200
        np.save(folder / "in.npy", image.astype(TYPES[sample_type]))
        env = os.environ | {
            "CLFILTER_CACHE": str(folder / "cache"),
            "CLFILTER_DEVICE": "gpu",
            "CLFILTER_TUNING": "",
            "MESA_SHADER_CACHE_DISABLE": "true",
            "RUSTICL_DEBUG": "nir",
            "RUSTICL_DEVICE_TYPE": "gpu",
        }
        files = ["-i", f"{folder}/in.npy", "-o", f"{folder}/out.npy"]
        start = os.times().children_user
        log = output_of(
            ROOT / "tools/dev/mesa.sh", "25", program, *files, *words, pipeline, env=env
        )
        run = MesaRun(cached_kernels(folder / "cache"), {}, os.times().children_user - start)
    # Mesa prints each kernel at several steps, and leaves the line out if there is no scratch.
    finished = r"for 'run_(\w+)' after driver finalization\n(.*?)\ndecl_function"
    for function, facts in re.findall(finished, log, re.DOTALL):
        scratch = sum(map(int, re.findall(r"^scratch: (\d+)", facts, re.MULTILINE)))
        run.scratch[function] = max(run.scratch.get(function, 0), scratch)
    return run


def intel_needs(kernel: Kernel, gpu: str = "tgllp") -> tuple[int, int]:
    """Returns the registers that a work-item has, and the bytes of scratch for each thread."""
    with tempfile.TemporaryDirectory() as name:
        source = Path(name, "kernel.cl")
        source.write_text(kernel.source)
        options = ["-device", gpu, "--format", "zebin", "-options", "-cl-std=CL1.2 -w"]
        output = ["-out_dir", name, "-output", "kernel", "-output_no_suffix"]
        output_of(ROOT / "tools/dev/ocloc.sh", "compile", "-file", source, *options, *output)
        binary = next(path for path in Path(name).iterdir() if path.suffix in ("", ".bin"))
        content = binary.read_bytes().decode("latin-1")
    # The binary has notes in YAML, with an item for each kernel. The compiler may add one kernel.
    items = content[content.index("kernels:") : content.index("kernels_misc_info:")].split(
        "- name:"
    )
    notes = next(item for item in items if item.split()[0] == f"run_{kernel.function}")
    width, registers = (
        int(re.findall(rf"{n}: +(\d+)", notes)[0]) for n in ("simd_size", "grf_count")
    )
    buffers = notes.partition("per_thread_memory_buffers:")[2]
    scratch = sum(map(int, re.findall(r"size: +(\d+)", buffers)))
    return registers * INTEL_REGISTER_BYTES // (4 * width), scratch


def amd_needs(kernel: Kernel, gpu: str) -> tuple[int, int]:
    """Returns the vector registers that a work-item uses, and its bytes of scratch."""
    libraries = next(Path("/usr/lib").glob("*/amdgcn/bitcode"))
    target = [f"-mcpu={gpu}", f"--rocm-device-lib-path={libraries}"]
    assembly = output_of("clang-15", *target, *AMD_OPTIONS.split(), given=kernel.source)
    registers, scratch = (
        int(re.findall(rf"\.{field}:\s+(\d+)", assembly)[0])
        for field in ("vgpr_count", "private_segment_fixed_size")
    )
    return registers, scratch


def print_row(function: str, *cells: object) -> None:
    print(f"  {function:24}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def print_kernels(kernels: list[Kernel], mesa: dict[str, int], args: argparse.Namespace) -> None:
    for kernel in kernels:
        needs = intel_needs(kernel, args.intel) + amd_needs(kernel, args.amd)
        print_row(kernel.function, mesa.get(kernel.function, ""), *needs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}; default: all")
    parser.add_argument("--pipeline", help="measure this pipeline instead")
    parser.add_argument("--shape", choices=SHAPES, default="grey", help="the input of --pipeline")
    parser.add_argument("--cache", type=Path, help="instead compile the kernels in this cache")
    parser.add_argument("--type", choices=TYPES, default="f32", help="the inputs' sample type")
    parser.add_argument("--intel", default="tgllp", help="as for ocloc's -device")
    parser.add_argument("--amd", default="gfx1030", help="as for Clang's -mcpu")
    parser.add_argument("--run", type=Path, default=ROOT / "build/tools/clfilter-run")
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {unknown.pop()}")

    print_row(
        "", "Mesa scratch", "Intel registers", "Intel scratch", "AMD registers", "AMD scratch"
    )
    if args.cache:
        print_kernels(cached_kernels(args.cache), {}, args)
        return
    chosen = {name: WORKLOADS[name] for name in args.workloads or WORKLOADS}
    if args.pipeline:
        chosen = {args.pipeline: (args.shape, args.pipeline)}
    for name, (shape, pipeline) in chosen.items():
        run = run_on_mesa(args.run, shape, args.type, pipeline)
        print(f"{name}: Mesa built and ran its {len(run.kernels)} kernels in {run.seconds:.1f} s")
        print_kernels(run.kernels, run.scratch, args)


if __name__ == "__main__":
    main()
