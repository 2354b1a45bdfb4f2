"""Generates a noisy volume of spheres, cleans it, and saves one slice of each as phantom.png."""

import subprocess

import numpy as np

SIDE, SPHERES, NOISE = 192, 900, 22

random = np.random.default_rng(1)
z, y, x = np.ogrid[:SIDE, :SIDE, :SIDE]
volume = np.full((SIDE, SIDE, SIDE), 110.0)
for _ in range(SPHERES):
    at, radius = random.uniform(0, SIDE, 3), 2 + 14 * random.random() ** 3
    sphere = (z - at[0]) ** 2 + (y - at[1]) ** 2 + (x - at[2]) ** 2 < radius**2
    volume[sphere] = random.choice([50, 150, 200])
volume *= np.hypot(y - SIDE / 2, x - SIDE / 2) < SIDE * 0.48
np.save("noisy.npy", (volume + random.normal(0, NOISE, volume.shape)).astype(np.float32))

subprocess.run(["clfilter-run", "-i", "noisy.npy", "-o", "clean.npy", "nlm3d"], check=True)

pair = np.hstack([np.load(name)[SIDE // 2] for name in ["noisy.npy", "clean.npy"]])
np.save("pair.npy", pair.repeat(2, 0).repeat(2, 1))
subprocess.run(
    ["clfilter-run", "-i", "pair.npy", "-o", "phantom.png", "convert type=u8"], check=True
)
