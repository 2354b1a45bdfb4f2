"""Spoils a tenth of a picture's samples, and prints each median's PSNR and time.

The noisy picture and the results are saved side by side as salt-and-pepper.png.
"""

import subprocess
import sys

import numpy as np

PIPELINES = [f"median radius={r} separable={s}" for r in (1, 2, 7) for s in ("false", "true")]


def run(source: str, result: str, *words: str) -> str:
    command = ["clfilter-run", "-i", source, "-o", result, *words]
    return subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr


def psnr(name: str) -> float:
    return float(10 * np.log10(255**2 / np.mean((np.load(name).astype(float) - clean) ** 2)))


run(sys.argv[1], "clean.npy")
clean = np.load("clean.npy")
chance = np.random.default_rng(1).random(clean.shape)
np.save("noisy.npy", np.where(chance < 0.05, 0, np.where(chance > 0.95, 255, clean)))
print(f"noisy: {psnr('noisy.npy'):.2f} dB")

pictures = [np.load("noisy.npy")]
for pipeline in PIPELINES:
    timing = run("noisy.npy", "result.npy", "--repeat", "200", pipeline)
    print(f"{pipeline}: {psnr('result.npy'):.2f} dB, {timing}", end="")
    pictures.append(np.load("result.npy"))

np.save("row.npy", np.hstack(pictures[:3]))
run("row.npy", "salt-and-pepper.png")
