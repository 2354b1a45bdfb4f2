"""Generates the stacks that docs/recipes.md works on, and draws that page's pictures.

python stacks.py        writes cells.tif, and projections.tif with flat.tif and dark.tif
python stacks.py draw   draws cells.png and ct.png, once the recipes have run
"""

import sys
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[Any]
SLICES, SIDE = 40, 256
PIXEL_MICRONS, SLICE_MICRONS = 0.5, 1.5


def spoil(stack: Array, share: float, random: np.random.Generator) -> Array:
    """Returns the stack as a camera would give it: with shot noise, and some saturated pixels."""
    counts = random.poisson(stack).astype(np.uint16)
    counts[random.random(stack.shape) < share] = 60000
    return counts


def write_cells(random: np.random.Generator) -> None:
    """Writes nuclei of unequal brightness, on a background that is brighter than some of them."""
    z, y, x = np.ogrid[:SLICES, :SIDE, :SIDE]
    stack = 100 + 900 * np.exp(-((x - 170) ** 2 + (y - 90) ** 2) / 120**2) + 0.0 * z
    for _ in range(70):
        at, radius = random.uniform(0, 1, 3) * [SLICES, SIDE, SIDE], random.uniform(5, 9)
        depth = (z - at[0]) * SLICE_MICRONS / PIXEL_MICRONS
        distance = np.sqrt(depth**2 + (y - at[1]) ** 2 + (x - at[2]) ** 2)
        stack += random.uniform(350, 600) * np.clip(radius - distance, 0, 2) / 2
    tifffile.imwrite(
        "cells.tif",
        spoil(stack, 2e-4, random),
        imagej=True,
        resolution=(1 / PIXEL_MICRONS, 1 / PIXEL_MICRONS),
        metadata={"axes": "ZYX", "spacing": SLICE_MICRONS, "unit": "um"},
    )


def write_scan(random: np.random.Generator) -> None:
    """Writes X-ray projections of balls on a turntable, in an uneven beam on an uneven detector."""
    angle, y, x = np.ogrid[: np.pi / 4 : SLICES * 1j, :SIDE, :SIDE]  # type: ignore[misc]
    thickness = np.zeros((SLICES, SIDE, SIDE))
    for _ in range(25):
        away, phase, height, radius = random.uniform([0, 0, 40, 8], [80, 2 * np.pi, 216, 34])
        across = x - SIDE / 2 - away * np.cos(angle + phase)
        thickness += np.sqrt(np.maximum(radius**2 - across**2 - (y - height) ** 2, 0))
    dark = random.normal(100, 8, (SIDE, SIDE))
    beam = 900 * np.exp(-((y[0] - 110) ** 2) / 200**2) * (1 + 0.15 * np.sin(y[0] / 5))
    beam = beam * random.normal(1, 0.05, SIDE)
    stack = spoil(dark + beam * np.exp(-thickness / 90), 2e-4, random)
    tifffile.imwrite("projections.tif", stack, photometric="minisblack")
    tifffile.imwrite("flat.tif", (dark + beam).astype(np.float32))
    tifffile.imwrite("dark.tif", dark.astype(np.float32))


def grey(image: Array, white: float) -> Array:
    return np.dstack([np.clip(image / white * 255, 0, 255)] * 3)


def save(name: str, *panels: Array) -> None:
    Image.fromarray(np.hstack(panels).round().astype(np.uint8)).save(name, optimize=True)


def draw() -> None:
    labels = tifffile.imread("overview.tif")
    colours = np.random.default_rng(0).integers(70, 256, (labels.max() + 1, 3))
    colours[0] = 0
    save("cells.png", grey(tifffile.imread("cells.tif").max(axis=0), 1600), colours[labels])
    raw, clean = tifffile.imread("projections.tif")[20], tifffile.imread("clean.tif")[20]
    save("ct.png", grey(raw, 1250), grey(clean.repeat(2, 0).repeat(2, 1), 1.1))


if sys.argv[1:] == ["draw"]:
    draw()
else:
    write_cells(np.random.default_rng(1))
    write_scan(np.random.default_rng(2))
