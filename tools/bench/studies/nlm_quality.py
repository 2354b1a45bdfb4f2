#!/usr/bin/env python3
"""Prints the PSNR inside the brain of `nlm3d`, DIPY and scikit-image, on a scan with added noise.

The peers are given the true noise level. `nlm3d` is told only whether the noise is Rician.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from dipy.denoise.nlmeans import nlmeans
from numpy.typing import NDArray
from skimage.restoration import denoise_nl_means

Volume = NDArray[Any]
PEAK = 255
MARGIN = 6  # This many voxels are kept around the brain.
BLOCK = np.s_[20:84, 90:154, 70:118]
RUN = Path(__file__).resolve().parents[3] / "build/tools/clfilter-run"


def clfilter(noisy: Volume, pipeline: str) -> Volume:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "volume.npy")
        np.save(path, noisy)
        subprocess.run([RUN, "-i", path, "-o", path, pipeline], check=True)
        return np.array(np.load(path))


def methods(
    noisy: Volume, inside: Volume, sigma: float, rician: bool
) -> dict[str, Callable[[], Volume]]:
    return {
        "nlm3d": lambda: clfilter(noisy, f"nlm3d rician={rician}"),
        "nlm3d search=5": lambda: clfilter(noisy, f"nlm3d search=5 rician={rician}"),
        "DIPY": lambda: nlmeans(noisy, sigma, rician=rician),
        "DIPY classic": lambda: nlmeans(noisy, sigma, mask=inside, rician=rician, method="classic"),
        # These settings were the best of the four that were tried.
        "scikit-image": lambda: denoise_nl_means(noisy, 5, 3, 0.6 * sigma, sigma=sigma),
    }


def around_the_brain(volume: Volume) -> Volume:
    found = np.nonzero(volume)
    return volume[tuple(slice(max(at.min() - MARGIN, 0), at.max() + MARGIN + 1) for at in found)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", help="mni_icbm152_t1_2009a.nii.gz")
    parser.add_argument("--block", action="store_true", help="only the block that the tests use")
    arguments = parser.parse_args()
    scan: Any = nibabel.load(arguments.scan)
    clean = scan.get_fdata()[BLOCK] if arguments.block else around_the_brain(scan.get_fdata())
    for percent in (3, 9):
        sigma = PEAK * percent / 100
        real, imaginary = (np.random.default_rng(i).normal(0, sigma, clean.shape) for i in (0, 1))
        for rician in (False, True):
            noisy = np.hypot(clean + real, imaginary) if rician else clean + real
            for name, method in methods(noisy.astype(np.float32), clean > 0, sigma, rician).items():
                psnr = 10 * np.log10(PEAK**2 / np.mean((method() - clean)[clean > 0] ** 2))
                kind = "Rician" if rician else "Gaussian"
                print(f"{percent}% {kind}\t{name}\t{psnr:.2f}", flush=True)


if __name__ == "__main__":
    main()
