"""Helpers for all tests: they run the built programs, make and compare images, and find data."""

import functools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import OpenEXR
import png
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("CLFILTER_BUILD", "build")
RUN, CHECK = BUILD / "tools/clfilter-run", BUILD / "tools/clfilter-check"
SUPPORT = BUILD / "tests/support"
SAMPLE = ROOT / "docs/samples/room.png"
# Other filters add these as stages. Lists leave them out, but a pipeline may still name them.
INTERNAL_FILTERS = ["denoise_bins", "denoise_exposure", "nlm_blocks", "nlm_noise"]
INTERNAL_FILTERS += ["demosaic_correct", "reorient", "tonemap_linear"]
INTERNAL_FILTERS += ["convert_int32", "crop_int32", "denoise_totals", "tophat_difference"]
INTERNAL_FILTERS += ["label_numbers", "label_faces", "summarize", "project_finish", "stats_table"]
INTERNAL_FILTERS += ["count_samples", "rescale_levels", "threshold_otsu", "threshold_find"]
INTERNAL_FILTERS += ["apply_levels", "onnx_network", "onnx_softmax", "onnx_statistic", "onnx_info"]
INTERNAL_FILTERS += ["correlate_lines", "truncate_sum", "select_rank", "interpolate"]
# These examples take several times as long as most, so no sample includes them.
SLOWEST_EXAMPLES = {("box", 2), ("box", 3), ("convolve", 4), ("gaussian", 2)}
SLOWEST_EXAMPLES |= {("tophat", 1), ("close", 1), ("blackhat", 1)}
BORDERS = ["mirror", "reflect", "nearest", "wrap", "constant"]
# The modes of np.pad for those borders that NumPy names differently.
PADDING = {"mirror": "reflect", "reflect": "symmetric", "nearest": "edge"}
# The kernel variants to test. A CPU device can also run the kernels that are written for GPUs.
VARIANTS = ["cpu", "gpu"] if os.environ.setdefault("CLFILTER_DEVICE", "cpu") == "cpu" else ["gpu"]
# A prefix for a command that must obey file permissions, which root would otherwise override.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def call(*words, status=0, env=None, **options):
    """Runs a program, checks its exit status, and returns the finished process."""
    done = subprocess.run(
        [str(word) for word in words],
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=1200,
        **options,
    )
    assert done.returncode in np.atleast_1d(status), done.stdout + done.stderr
    return done


def run(*words, **options):
    """Runs clfilter-run. The options are those of call()."""
    return call(RUN, *words, **options)


def all_filters():
    """Returns the description of every built-in filter, with those that lists leave out."""
    hidden = [json.loads(run("--describe", name, "--json").stdout) for name in INTERNAL_FILTERS]
    return json.loads(run("--list", "--json").stdout) + hidden


def examples(quick=(), only_in_full=()):
    """Returns a pytest parameter set for each example of each filter: its name and number.

    All filters but those in `quick` are marked long, and those in `only_in_full` are left out of
    samples.
    """
    cases = []
    for about in all_filters():
        name = about["name"]
        for number, args in enumerate(about["examples"], 1):
            marks = [] if name in quick else [pytest.mark.long]
            if name in only_in_full or (name, number) in SLOWEST_EXAMPLES:
                marks.append(pytest.mark.sample(0))
            cases.append(pytest.param(name, number, id=f"{name} {args}", marks=marks))
    return cases


def apply(image, pipeline, *words, env=None, **sides):
    """Returns the result of a pipeline on an array, by way of NPY files in the test's folder.

    `words` are further arguments of clfilter-run, and `sides` are further inputs by name.
    """
    np.save("in.npy", image)
    for name, side in sides.items():
        np.save(f"{name}.npy", side)
        words += ("-i", f"{name}={name}.npy")
    run("-i", "in.npy", "-o", "out.npy", *words, pipeline, env=env)
    return np.load("out.npy")


def refusal(image, pipeline, *words, status=1, output="refused.npy", env=None):
    """Runs a pipeline that must fail and leave no file, and returns its error message."""
    np.save("in.npy", image)
    before = set(Path().iterdir())
    done = run("-i", "in.npy", "-o", output, *words, pipeline, status=status, env=env)
    assert set(Path().iterdir()) == before
    return done.stderr


def disguise(**traits):
    """Returns the environment in which the device has the given traits; see disguise/."""
    return {"LD_PRELOAD": SUPPORT / "disguise.so"} | {
        f"DISGUISE_{name.upper()}": value for name, value in traits.items()
    }


def noise(shape, dtype=np.float32, seed=0):
    """Returns repeatable uniform noise: from 0 to 1 for floats, or over an integer type's range."""
    random = np.random.default_rng(seed)
    if np.issubdtype(dtype, np.floating):
        return random.random(shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def assert_rounded(actual, exact, dtype=None):
    """Asserts that `actual` is `exact` rounded once, allowing for the error of float32 sums."""
    assert actual.shape == exact.shape
    assert actual.dtype == (dtype or actual.dtype)
    slack = 1e-5 * np.abs(exact).max()
    if np.issubdtype(actual.dtype, np.integer):
        limits = np.iinfo(actual.dtype)
        np.testing.assert_allclose(actual, exact.clip(limits.min, limits.max), 0, 0.5 + slack)
    else:
        np.testing.assert_allclose(actual, exact, np.finfo(actual.dtype).eps / 2, slack)


def read_png(path):
    """Decodes a PNG with PyPNG, which shares no code with libpng."""
    reader = png.Reader(bytes=Path(path).read_bytes())
    reader.preamble()
    reader.sbit = None  # the samples are wanted as stored
    width, height, rows, info = reader.asDirect()
    samples = np.array(list(rows), np.uint16).reshape(height, width, -1)
    if info["bitdepth"] < 16:
        samples = (samples * (255 // (2 ** info["bitdepth"] - 1))).astype(np.uint8)
    return samples[..., 0] if samples.shape[2] == 1 else samples


def read_pfm(path):
    content = Path(path).read_bytes()
    width, height = map(int, content.split(maxsplit=3)[1:3])
    return np.frombuffer(content[-12 * width * height :], "<f4").reshape(height, width, 3)[::-1]


def read_exr(path):
    """Returns the attributes and channels of each part, as OpenEXR's Python module reads them."""
    file = OpenEXR.File(str(path), separate_channels=True)
    return [
        (dict(part.header), {name: channel.pixels for name, channel in part.channels.items()})
        for part in file.parts
    ]


def write_exr(path, parts, **attributes):
    """Writes an EXR file. `parts` maps each part's name to a dictionary of its channels."""
    made = [
        OpenEXR.Part(dict(attributes), {n: np.ascontiguousarray(c) for n, c in part.items()}, name)
        for name, part in parts.items()
    ]
    OpenEXR.File(made).write(str(path))


@functools.cache
def installed_weights():
    lines = call(BUILD / "tools/clfilter-weights", "list").stdout.splitlines()
    return {line.split(".")[0] for line in lines if " installed " in line}


def need_weights(models):
    """Skips the test unless all the models, separated by spaces, are installed."""
    if not set(models.split()) <= installed_weights():
        pytest.skip("run clfilter-weights install to test with the real weights")


def data_files(pattern):
    """Returns a pytest parameter for each file in CLFILTER_TEST_DATA that matches a pattern.

    Without that variable, it returns one parameter that skips the test.
    """
    if not os.environ.get("CLFILTER_TEST_DATA"):
        reason = "set CLFILTER_TEST_DATA to run the tests on outside files"
        return [pytest.param(None, marks=pytest.mark.skip(reason=reason))]
    paths = sorted((ROOT / os.environ["CLFILTER_TEST_DATA"]).glob(pattern))
    assert paths, f"CLFILTER_TEST_DATA has no {pattern}"
    return [pytest.param(path, id=f"{path.parent.name}/{path.name}") for path in paths]
