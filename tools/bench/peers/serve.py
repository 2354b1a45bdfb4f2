"""Times outside libraries for clfilter-bench, which starts this script and sends it requests.

A request is one line on standard input, "OPERATION SIZE TAPS STRENGTH", about the files input.npy,
ours.npy and kernel.npy in the folder. The answer is a "version" record for each peer that is newly
loaded, a "peer" record for each way that was timed, and an empty line. driver/results.h describes
the records. This script only measures, and driver/judge.c decides what the figures mean.

Each peer is a module with a NAME and two functions. `prepare(kind, device)` returns the peer's name
and version, or raises an error if the peer cannot use that device. `ways(work)` yields a Way for
each form in which the peer can do the work.
"""

import argparse
import functools
import importlib
import os
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import TextIO

import numpy as np
from workload import Samples, Way, Workload

FILTER_PEERS = {
    "gpu": ["peer_npp", "peer_opencv", "peer_cupy", "peer_clesperanto"],
    "cpu": ["peer_opencv", "peer_scipy", "peer_clesperanto"],
}
ARRAY_PEERS = ["peer_cupy", "peer_clesperanto"]
OTHER_PEERS = {
    "denoise": {"gpu": ["peer_torch", "peer_oidn"], "cpu": ["peer_oidn"]},
    "nlm": {"gpu": ["peer_gputools"], "cpu": ["peer_skimage", "peer_dipy"]},
    "label": {"gpu": ARRAY_PEERS, "cpu": ["peer_scipy", "peer_clesperanto"]},
    "otsu": {"gpu": ARRAY_PEERS, "cpu": ["peer_skimage", "peer_clesperanto"]},
}
for name in "erode", "ball", "rotate", "resize":
    OTHER_PEERS[name] = {"gpu": ARRAY_PEERS, "cpu": ["peer_opencv", "peer_clesperanto"]}
for name in "project", "stats":
    OTHER_PEERS[name] = {"gpu": ARRAY_PEERS, "cpu": ["peer_numpy", "peer_clesperanto"]}
SLOW_ON_A_CPU = ["peer_clesperanto"]

# Peers are timed as clfilter is (driver/measure.h), except that a slow one may get a single run.
LEAST_RUNS, MOST_RUNS = 3, 101
TIMING_SECONDS, SLOW_SECONDS = 0.6, 1.5
COMPARED_ROWS = 64


@functools.cache
def load_peer(module_name: str, kind: str, device: str, answers: TextIO) -> ModuleType | None:
    """Imports and prepares a peer once. Returns None, and says why, if it cannot take part."""
    try:
        module = importlib.import_module(module_name)
        print("version", module.prepare(kind, device), sep="\t", file=answers)
    except (ImportError, OSError, RuntimeError) as cause:
        print(f"{module_name} is left out: {cause}", file=sys.stderr)
        return None
    return module


def median_seconds(way: Way) -> float:
    if way.needs_warm_up:
        way.run()
    times: list[float] = []
    while len(times) < MOST_RUNS:
        start = time.perf_counter()
        way.run()
        times.append(time.perf_counter() - start)
        if sum(times) >= (SLOW_SECONDS if len(times) < LEAST_RUNS else TIMING_SECONDS):
            break
    return statistics.median(times)


def difference_from_ours(work: Workload, theirs: Samples) -> float:
    """Returns the root mean square difference, as a share of our answer's standard deviation.

    Only a band away from the edges is compared, since not every peer has our border.
    """
    if work.operation == "stats":
        return float(np.max(np.abs(theirs - work.our_statistics) / np.maximum(np.abs(theirs), 1)))
    margin = min(work.taps // 2, min(work.ours.shape[:2]) // 2 - 1)
    if work.operation == "rotate":
        margin = min(work.ours.shape[:2]) // 4
    band = [slice(margin, n - margin) for n in work.ours.shape[: 3 if work.is_volume else 2]]
    band[0] = slice(margin, min(margin + COMPARED_ROWS, band[0].stop))
    ours = work.ours[tuple(band)].astype(np.float64)
    return float(np.sqrt(np.mean((theirs[tuple(band)] - ours) ** 2)) / ours.std())


def records_of(peer: ModuleType, work: Workload) -> Iterator[str]:
    """Times each way of a peer. A peer that fails, with whatever error, does not stop the rest."""
    try:
        for way in peer.ways(work):
            figures = median_seconds(way), difference_from_ours(work, way.result())
            marks = int(way.does_other_work), int(way.falls_back)
            yield "\t".join(map(str, ["peer", peer.NAME, way.name, *figures, *marks]))
    except Exception as cause:
        print(f"{peer.NAME} cannot do {work.operation} {work.size}: {cause!r}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("kind", help="gpu for a GPU, and otherwise cpu")
    parser.add_argument("device", help="the OpenCL device's name")
    parser.add_argument("--skip-slow", action="store_true")
    args = parser.parse_args()
    skipped = SLOW_ON_A_CPU if args.skip_slow and args.kind == "cpu" else []
    # Whatever a library prints goes to standard error, so that it cannot spoil an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    for request in sys.stdin:
        work = Workload.load(args.folder, request)
        for name in OTHER_PEERS.get(work.operation, FILTER_PEERS)[args.kind]:
            if name not in skipped and (peer := load_peer(name, args.kind, args.device, answers)):
                answers.writelines(f"{record}\n" for record in records_of(peer, work))
        print(file=answers, flush=True)


if __name__ == "__main__":
    main()
