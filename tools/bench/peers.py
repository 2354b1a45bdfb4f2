"""Times other libraries for clfilter-bench, which starts this script and sends it requests.

Usage: peers.py FOLDER DEVICE_KIND DEVICE_NAME. A request is a line such as "gaussian 2", about
input.npy, ours.npy and kernel.npy in FOLDER. The answer is a line "name, seconds, error" (with
tabs) for each installed peer, then an empty line.
"""

import functools
import importlib
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from workload import Attempt, Workload

FILTER_PEERS = {
    "gpu": ["peer_npp", "peer_opencv", "peer_cupy", "peer_clesperanto"],
    "cpu": ["peer_opencv", "peer_scipy", "peer_clesperanto"],
}
OTHER_PEERS = {
    "denoise": {"gpu": ["peer_torch", "peer_oidn"], "cpu": ["peer_oidn"]},
    "nlm": {"cpu": ["peer_skimage", "peer_dipy"]},
}
MOST_RUNS = 101
PATIENCE_SECONDS = 0.6
SLOW_SECONDS = 1.5  # a peer that takes longer is timed once
COMPARED_ROWS = 64
SAME_ANSWER = 1e-3  # as in main.c

Peer = Callable[[Workload], Iterator[Attempt]]


@functools.cache
def load_peers(family: str, kind: str, device: str) -> dict[str, Peer]:
    peers = {}
    for module_name in OTHER_PEERS.get(family, FILTER_PEERS).get(kind, []):
        try:
            module = importlib.import_module(module_name)
            print(f"peer: {module.prepare(kind, device)}", file=sys.stderr)
            peers[module.NAME] = module.attempts
        except (ImportError, OSError, RuntimeError) as cause:
            print(f"{module_name} is left out: {cause}", file=sys.stderr)
    return peers


def median_seconds(run: Callable[[], object]) -> float:
    run()
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < (
        SLOW_SECONDS if len(times) < 3 else PATIENCE_SECONDS
    ):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def error_against_ours(work: Workload, attempt: Attempt) -> float:
    """Compares a band away from the edges, since not every peer has our border."""
    margin = min(work.taps // 2, min(work.ours.shape[:2]) // 2 - 1)
    inside = [slice(margin, length - margin) for length in work.ours.shape]
    inside = inside[: 3 if work.is_volume else 2]
    inside[0] = slice(margin, min(margin + COMPARED_ROWS, inside[0].stop))
    ours = work.ours[tuple(inside)].astype(np.float64)
    return float(np.abs(attempt.result()[tuple(inside)] - ours).max() / np.abs(ours).max())


def main(folder: str, kind: str, device: str) -> None:
    for request in sys.stdin:
        operation, size = request.split()
        work = Workload.load(Path(folder), operation, int(size))
        family = operation if operation in OTHER_PEERS else "filters"
        for name, attempts in load_peers(family, kind, device).items():
            timed = []
            try:
                for attempt in attempts(work):
                    timed.append((median_seconds(attempt.run), error_against_ours(work, attempt)))
            except RuntimeError as cause:
                print(f"{name} cannot do {operation} {size}: {cause}", file=sys.stderr)
            if timed:
                # A way that gives another answer counts only if the peer has no better one.
                seconds, error = min(timed, key=lambda way: (way[1] > SAME_ANSWER, way[0]))
                print(f"{name}\t{seconds}\t{error}")
        print(flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
