#!/usr/bin/env python3
"""Times the drop-in libOpenImageDenoise as renderers use it.

On a CPU, it also runs oidnBenchmark with and without the library. It takes that program from the
PATH, or from where `tools/dev/oidn_hosts.sh tools` puts it.
"""

import argparse
import array
import ctypes
import os
import random
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_bool, c_char_p, c_double, c_size_t, c_void_p
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
SEARCH_PATH = f"{os.environ['PATH']}:{ROOT}/build/tools:{ROOT}/build-hosts/tools/bin"
LAUNCHER = shutil.which("clfilter-oidn", path=SEARCH_PATH) or "clfilter-oidn"

MOST_OBJECT_MILLISECONDS, MOST_FRAME_MILLISECONDS, LEAST_SPEED_UP = 2, 8, 3
BENCHMARK_CASE = "RT.hdr_alb_nrm.1280x720"
CPU_DEVICE, FLOAT3 = 1, 3
# Cycles keeps all passes of a pixel together. These are their offsets, and its size, in bytes.
PASSES, PIXEL_BYTES = {"color": 16, "albedo": 44, "normal": 32}, 76
# Cycles follows the progress of every filter.
GO_ON = ctypes.CFUNCTYPE(c_bool, c_void_p, c_double)(lambda user, fraction: True)

oidn = ctypes.CDLL(subprocess.check_output([LAUNCHER, "--library"], text=True).strip())
oidn.oidnNewDevice.restype = oidn.oidnNewFilter.restype = c_void_p
oidn.oidnGetPhysicalDeviceString.restype = c_char_p


class Frame:
    """A render buffer in plain host memory, which is denoised in place."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        draw = random.Random(0).random
        self.samples = array.array("f", [draw() for _ in range(width * PIXEL_BYTES // 4)]) * height

    def add_filter(self, device: c_void_p, images: list[str], flags: list[str]) -> c_void_p:
        """Returns a committed filter that overwrites the first of its images."""
        made = c_void_p(oidn.oidnNewFilter(device, b"RT"))
        start = c_void_p(self.samples.buffer_info()[0])
        for name, source in [*zip(images, images, strict=True), ("output", images[0])]:
            layout = map(c_size_t, [self.width, self.height, PASSES[source], PIXEL_BYTES, 0])
            oidn.oidnSetSharedFilterImage(made, name.encode(), start, FLOAT3, *layout)
        for flag in flags:
            oidn.oidnSetFilterBool(made, flag.encode(), True)
        oidn.oidnSetFilterProgressMonitorFunction(made, GO_ON, None)
        oidn.oidnCommitFilter(made)
        return made

    @contextmanager
    def filters(self, prefilters: bool) -> Iterator[list[c_void_p]]:
        """Makes a device and its filters, yields those in the order to run, and releases all."""
        device = c_void_p(oidn.oidnNewDevice(CPU_DEVICE))
        oidn.oidnCommitDevice(device)
        made = [self.add_filter(device, list(PASSES), ["hdr"] + ["cleanAux"] * prefilters)]
        if prefilters:
            made[:0] = [self.add_filter(device, [guide], []) for guide in ["albedo", "normal"]]
        yield made
        message = c_char_p()
        if oidn.oidnGetDeviceError(device, ctypes.byref(message)):
            raise SystemExit(message.value)
        for each in made:
            oidn.oidnReleaseFilter(each)
        oidn.oidnReleaseDevice(device)


def milliseconds_to_run(filters: list[c_void_p]) -> float:
    start = time.perf_counter()
    for each in filters:
        oidn.oidnExecuteFilter(each)
    return 1000 * (time.perf_counter() - start)


def time_frames(frame: Frame, prefilters: bool, rounds: int) -> tuple[float, float, float]:
    """Returns the median milliseconds for making and releasing a frame's objects, for their first
    run, and for a second run. The last two differ if anything is set up again in a first run."""
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        with frame.filters(prefilters) as filters:
            first, second = milliseconds_to_run(filters), milliseconds_to_run(filters)
        times.append((1000 * (time.perf_counter() - start) - first - second, first, second))
    objects, first, second = map(statistics.median, zip(*times[1:], strict=True))
    return objects, first, second


def verdict(is_met: bool, target: float) -> str:
    return f"(target {target}: {'met' if is_met else 'MISSED'})"


def study_objects(frame: Frame, rounds: int) -> None:
    objects, first, second = time_frames(frame, True, rounds)
    print(
        f"A new device and three filters, {frame.width}x{frame.height}: {objects:.3f} ms", end=" "
    )
    print(verdict(objects < MOST_OBJECT_MILLISECONDS, MOST_OBJECT_MILLISECONDS))
    print(f"  their three large networks: {first:.2f} ms, and {second:.2f} ms when run again")


def study_strided_frame(frame: Frame, rounds: int) -> None:
    objects, first, _ = time_frames(frame, False, rounds)
    print(f"1080p in place, {PIXEL_BYTES} bytes a pixel: {objects + first:.2f} ms", end=" ")
    print(verdict(objects + first < MOST_FRAME_MILLISECONDS, MOST_FRAME_MILLISECONDS))


def study_benchmark(rounds: int) -> None:
    """The two libraries take turns, so that a busy machine slows them alike."""
    program = shutil.which("oidnBenchmark", path=SEARCH_PATH)
    if not program:
        raise SystemExit("oidnBenchmark is missing; run tools/dev/oidn_hosts.sh tools")

    def milliseconds(*launcher: str) -> float:
        words = [*launcher, program, "-d", "cpu", "-n", "7", "-r", BENCHMARK_CASE]
        report = subprocess.check_output(words, text=True)
        return float(re.findall(r"([\d.]+) msec/image", report)[0])

    times = [(milliseconds(), milliseconds(LAUNCHER)) for _ in range(rounds)]
    theirs, ours = map(statistics.median, zip(*times, strict=True))
    print(f"oidnBenchmark {BENCHMARK_CASE}: OIDN {theirs:.0f} ms, clfilter {ours:.0f} ms,", end=" ")
    print(f"{theirs / ours:.2f}x", verdict(theirs / ours >= LEAST_SPEED_UP, LEAST_SPEED_UP))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "gpu"], help="the kind of device to time")
    os.environ["CLFILTER_DEVICE"] = device = parser.parse_args().device
    print((oidn.oidnGetPhysicalDeviceString(0, b"name") or b"").decode())
    if device == "cpu":
        study_objects(Frame(256, 256), rounds=5)
        study_benchmark(rounds=7)
    else:
        frame = Frame(1920, 1080)
        study_objects(frame, rounds=20)
        study_strided_frame(frame, rounds=50)


if __name__ == "__main__":
    main()
