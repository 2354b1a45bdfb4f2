"""The built-in filters' type stubs are up to date, and tell right calls from wrong ones."""

import json
import re
import sys
from pathlib import Path

import write_stubs
from harness import BUILD, ROOT, call, run

SCRIPT = """\
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import assert_type

import clfilter

picture = np.zeros((4, 5), np.uint8)
scan = clfilter.read("scan.nii")
assert_type(clfilter.gaussian(picture, sigma=2, border="wrap", axes="yx"), NDArray[Any])
assert_type(clfilter.gaussian(scan, sigma=dict(z=1, y=2), physical=True), clfilter.Image)
assert_type(clfilter.median(clfilter.to_device(picture), radius=(1, 2)), clfilter.DeviceArray)
clfilter.convolve([[1.0, 2.0]], kernel=[[1, 2], [3, 4]], progress=True)
clfilter.concat(picture, with_=picture)
clfilter.open(picture, radius=np.int64(1))
clfilter.from_a_plugin(picture, strength=3)
clfilter.gaussian(picture, sigma=2, boder="wrap")  # wrong
clfilter.gaussian(picture, sigma=2, border="warp")  # wrong
clfilter.gaussian(picture)  # wrong
clfilter.gaussian(picture, 2)  # wrong
clfilter.median(picture, radius=1.5)  # wrong
clfilter.concat(picture)  # wrong
"""


def test_the_stubs_are_up_to_date():
    fresh = write_stubs.stubs(json.loads(run("--list", "--json").stdout))
    assert write_stubs.STUBS.read_text() == fresh, "run tools/dev/write_stubs.py"


def test_mypy_flags_just_the_wrong_calls():
    Path("script.py").write_text(SCRIPT)
    # As for an installed package, mypy is to report nothing from within clfilter.
    Path("mypy.ini").write_text(
        "[mypy]\nstrict = true\nfollow_imports = silent\n"
        "[mypy-dask.*,distributed.*,xarray.*,tqdm.*]\nfollow_imports = skip\n"
    )
    words = [sys.executable, "-m", "mypy", "--cache-dir", BUILD / "tests/mypy", "script.py"]
    report = call(
        *words, status=1, env={"MYPYPATH": ROOT / "tools/python", "PYTHONPATH": ""}
    ).stdout
    flagged = {int(line) for line in re.findall(r"^script.py:(\d+): error", report, re.MULTILINE)}
    wrong = {at for at, line in enumerate(SCRIPT.splitlines(), 1) if line.endswith("# wrong")}
    assert flagged == wrong, report
