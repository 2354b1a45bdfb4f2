#!/usr/bin/env python3
"""Prints the PSNR of each method of `demosaic`, on RGGB mosaics made from 8-bit RGB photographs.

The error is taken over all three colours and the whole picture, borders included.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]
METHODS = ("bilinear", "mhc", "menon")
PEAK = 255
RUN = Path(__file__).resolve().parents[3] / "build/tools/clfilter-run"


def clfilter(source: Path, folder: Path, *pipeline: str) -> Image:
    subprocess.run([RUN, "-i", source, "-o", folder / "result.npy", *pipeline], check=True)
    return np.array(np.load(folder / "result.npy"))


def scores(path: Path, folder: Path) -> list[float]:
    """Returns each method's PSNR in dB for one photograph."""
    photo = clfilter(path, folder)
    y, x = np.indices(photo.shape[:2])
    channel = y % 2 + x % 2  # This is red, green, green and blue in each 2x2 block.
    np.save(folder / "mosaic.npy", photo[y, x, channel])
    results = (clfilter(folder / "mosaic.npy", folder, f"demosaic method={m}") for m in METHODS)
    return [10 * np.log10(PEAK**2 / np.mean((r.astype(float) - photo) ** 2)) for r in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        table = {path.stem: scores(path, Path(folder)) for path in parser.parse_args().photos}
    table["mean"] = list(np.mean(list(table.values()), axis=0))
    print("photo", *METHODS, sep="\t")
    for name, row in table.items():
        print(name, *(f"{psnr:.2f}" for psnr in row), sep="\t")


if __name__ == "__main__":
    main()
