#!/usr/bin/env python3
"""Times whole commands: a batch of photos against vips and OpenCV, and the start of one photo.

Each photo of a batch is a mosaic of the given pictures. All three programs blur it with the same
17 taps, and write JPEG with the same settings or PNG of about the same size. A peer works on one
file with each core, which is faster for it than using threads within a file. OpenCV must be 4.12 or
later.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

SIGMA, TAPS, QUALITY = 2, 17, 85
# vips cuts off its Gaussian where it falls below this share of the peak.
LEAST_AMPLITUDE = 0.0002
VIPS_OPTIONS = {".jpg": f"[Q={QUALITY},optimize_coding]", ".png": "[compression=1,filter=paeth]"}
OPENCV_OPTIONS = {
    ".jpg": [cv2.IMWRITE_JPEG_QUALITY, QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1],
    ".png": [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_PAETH],
}
CORES = len(os.sched_getaffinity(0))
START_RUNS = 15
PICTURE_WIDTH, PICTURE_HEIGHT = 768, 512
HIGHEST_PSNR = 99  # This is printed for identical files.


def with_opencv(source: Path, target: Path) -> None:
    blurred = cv2.GaussianBlur(cv2.imread(str(source)), (TAPS, TAPS), SIGMA)
    cv2.imwrite(str(target), blurred, OPENCV_OPTIONS[target.suffix])


def with_vips(source: Path, target: Path) -> None:
    words = [source, f"{target}{VIPS_OPTIONS[target.suffix]}", SIGMA, "--min-ampl", LEAST_AMPLITUDE]
    subprocess.run(["vips", "gaussblur", *map(str, words)], check=True)


def with_pyvips(source: Path, target: Path) -> None:
    import pyvips

    image = pyvips.Image.new_from_file(str(source), access="sequential")
    blurred = image.gaussblur(SIGMA, min_ampl=LEAST_AMPLITUDE)
    blurred.write_to_file(f"{target}{VIPS_OPTIONS[target.suffix]}")


PEERS: dict[str, Callable[[Path, Path], None]] = {"OpenCV": with_opencv}
if shutil.which("vips"):
    PEERS["vips"] = with_vips
if find_spec("pyvips"):
    PEERS["pyvips"] = with_pyvips


def run_peer(name: str, sources: Path, targets: Path) -> None:
    os.environ["VIPS_CONCURRENCY"] = "1"
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda path: PEERS[name](path, targets / path.name), sources.iterdir()))


def make_photos(pictures: list[Path], folder: Path, suffix: str, count: int, side: int) -> None:
    """Writes `count` photos, each made of `side` by `side` pictures that are picked at random."""
    tiles = [cv2.imread(str(path)) for path in pictures]
    landscapes = [np.rot90(tile) if tile.shape[0] > tile.shape[1] else tile for tile in tiles]
    tiles = [cv2.resize(tile, (PICTURE_WIDTH, PICTURE_HEIGHT)) for tile in landscapes]

    def make(number: int) -> None:
        picks = np.random.default_rng(number).integers(len(tiles), size=(side, side))
        photo = np.vstack([np.hstack([tiles[pick] for pick in row]) for row in picks])
        cv2.imwrite(str(folder / f"{number:03}{suffix}"), photo)

    folder.mkdir()
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(make, range(count)))


def seconds_of(*words: object) -> float:
    start = time.perf_counter()
    subprocess.run([str(word) for word in words], check=True, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def time_batch(args: argparse.Namespace, work: Path, suffix: str, side: int) -> None:
    sources, targets = work / f"in{suffix}{side}", work / "out"
    make_photos(args.pictures, sources, suffix, args.count, side)
    ours = ["-i", f"{sources}/*", "-o", f"{targets}/{{name}}{suffix}", "--quality", QUALITY]
    ours += ["gaussian", f"sigma={SIGMA}"]
    commands: dict[str, list[object]] = {
        f"clfilter, {device}": [args.tools / "clfilter-run", "--device", device, *ours]
        for device in args.device
    }
    for name in PEERS:
        commands[name] = [sys.executable, __file__, "--peer", name, sources, targets]
    times: dict[str, list[float]] = {name: [] for name in commands}
    sizes, firsts = {}, {}
    for _ in range(args.runs):
        for name, command in commands.items():
            targets.mkdir()
            times[name].append(seconds_of(*command))
            sizes[name] = sum(path.stat().st_size for path in targets.iterdir())
            firsts[name] = cv2.imread(str(min(targets.iterdir())))
            shutil.rmtree(targets)
    for name in commands:
        psnr = min(cv2.PSNR(firsts[name], next(iter(firsts.values()))), HIGHEST_PSNR)
        print(
            f"| {args.count} of {PICTURE_WIDTH * side}x{PICTURE_HEIGHT * side} {suffix} | {name} "
            f"| {min(times[name]):.2f} | {sizes[name] / 1e6:.1f} | {psnr:.0f} |",
            flush=True,
        )
    shutil.rmtree(sources)


def time_start(args: argparse.Namespace, work: Path, device: str) -> None:
    """Compares one small command with bare-start, which runs only the codecs and the driver."""
    photo, soft = args.pictures[0], work / "soft.png"
    ours = [args.tools / "clfilter-run", "--device", device, "-i", photo, "-o", soft]
    ours += ["gaussian sigma=2 ! median radius=1"]
    bare = [args.tools / "bare-start", photo, soft, device]
    seconds_of(*ours)
    pairs = [(seconds_of(*ours), seconds_of(*bare)) for _ in range(START_RUNS)]
    whole, floor = (1e3 * statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"One photo on the {device}: {whole:.0f} ms; the driver and the codecs: {floor:.0f} ms")


def main() -> None:
    # The script starts itself for each peer, so that a peer's time includes its start-up too.
    if sys.argv[1:2] == ["--peer"]:
        run_peer(sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--tools", type=Path, default=Path("build/tools"))
    parser.add_argument("--device", action="append", choices=["cpu", "gpu"], required=True)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--runs", type=int, default=3, help="how many runs to take the best of")
    parser.add_argument(
        "--batch", action="append", help="a format and a side: jpg4 is JPEG of 4x4 pictures"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for device in args.device:
            time_start(args, Path(folder), device)
        print("\n| Photos | Program | Seconds | MB | dB against the first |\n|---|---|---|---|---|")
        for batch in args.batch or ["jpg4", "jpg1", "png1"]:
            time_batch(args, Path(folder), f".{batch[:3]}", int(batch[3:]))


if __name__ == "__main__":
    main()
