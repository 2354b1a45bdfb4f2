#!/usr/bin/env python3
"""Runs some pipelines at a usual size and at ten times as many samples, and prints by what factor
the time and the memory grow.

`clfilter-run` must be on the PATH, and gets this script's arguments.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

GROWTH = 10
# Each entry has the pipeline, the sample type, the extents that grow, and any axis of channels.
WORK = [
    ("gaussian sigma=2", "f4", (4000, 4000), ()),
    ("median radius=4", "u1", (4000, 4000), ()),
    ("bilateral sigma=2 range=0.1", "f4", (4000, 4000), ()),
    ("demosaic pattern=rggb", "u2", (4000, 6000), ()),
    ("denoise weights=random", "f4", (1080, 1920), (3,)),
    ("nlm3d", "f4", (200, 200, 200), ()),
]
COLUMNS = ["resident", "command", "device", "host"]


def measure(source: Path, words: list[str]) -> list[float]:
    """Returns the resident and the whole command's seconds, and its device and host bytes."""
    command = ["clfilter-run", "-i", str(source), *words]

    def number(pattern: str, *options: str) -> float:
        done = subprocess.run([*command, *options], capture_output=True, text=True, check=True)
        return float(re.findall(pattern, done.stdout + done.stderr)[0])

    resident = number(r"([\d.]+) ms", "--repeat", "5") / 1000
    start = time.perf_counter()
    process = subprocess.Popen([*command, "-o", source.with_stem("out")], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    whole = time.perf_counter() - start
    if status:
        sys.exit(f"{command} failed")
    return [resident, whole, number(r"device memory: (\d+)", "--explain"), usage.ru_maxrss * 1024]


def write_noise(path: Path, dtype: str, shape: tuple[int, ...]) -> None:
    """Writes an NPY file row by row, because a child's peak memory starts from its parent's."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(shape[0]):
            (200 * random.random(shape[1:], np.float32)).astype(dtype).tofile(file)


def main() -> None:
    print(f"{'growth of':30}" + "".join(f"{name:>10}" for name in COLUMNS))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "in.npy")
        for pipeline, dtype, usual, channels in WORK:
            large = tuple(round(side * GROWTH ** (1 / len(usual))) for side in usual)
            figures = []
            for extents in [usual, large]:
                write_noise(source, dtype, extents + channels)
                figures.append(measure(source, [*sys.argv[1:], pipeline]))
            ratios = np.divide(figures[1], figures[0])
            print(f"{pipeline:30}" + "".join(f"{ratio:10.1f}" for ratio in ratios), flush=True)


if __name__ == "__main__":
    main()
