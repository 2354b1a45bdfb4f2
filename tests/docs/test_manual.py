"""The manual's commands run, its links resolve, and its list of filters is up to date."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from describe_filters import rewritten
from dng import write_dng
from harness import BUILD, ROOT, SAMPLE, call, need_weights, noise, read_png, run, write_exr
from layers import write_manual_models

pytestmark = pytest.mark.unsanitized

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ON_THE_PATH = {"PATH": f"{BUILD}/tools:{os.environ['PATH']}"}
# Shell functions replace three programs: two run just their first task, and curl prints a file.
STAND_INS = """
sbatch() { SLURM_ARRAY_TASK_ID=1 sh -c "$3"; }
parallel() { sh -c "$(echo "$1" | sed "s/{}/$3/g")"; }
curl() { cat photo.png; }
"""
# The input files that the manual's commands name, and the samples that each gets.
ARRAYS = {
    "photo.png in.png photo.jpg": noise((24, 32, 3), np.uint8),
    "logo.png": noise((24, 32, 4), np.uint8),
    "frame.pgm": noise((24, 32), np.uint16) >> 4,
    "slices/1.tif slices/2.tif in/1.tif in/2.tif in/3.tif in/4.tif": noise((24, 32), np.uint16),
    "scan.nii.gz mri.nii.gz brain.nii.gz ct.nii.gz": noise((12, 16, 20), np.uint16),
    "scan.tif mask.tif scan.npy stack.tif": noise((12, 16, 20), np.uint16),
    "color.pfm albedo.pfm normal.pfm color/1.pfm albedo/1.pfm": noise((24, 32, 3)),
    "1.color.pfm 1.albedo.pfm x.npy": noise((32, 32, 3)),
    "noisy.tif cells.tif": noise((24, 32)),
    "psf.npy": noise((3, 3)),
    "classes.npy": noise((24, 32, 4)),
}


def commands():
    """Returns a pytest parameter for each indented command in the manual."""
    pattern = r"^    ((?:clfilter-run|clfilter-tune|curl|sbatch|parallel) (?:.*\\\n)*.*)"
    found = [line for page in PAGES for line in re.findall(pattern, page.read_text(), re.M)]
    return [
        pytest.param(line, marks=[pytest.mark.long] * ("-tune" in line))
        for line in dict.fromkeys(found)
        if "[OPTION]" not in line
    ]


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name in ["slices", "in", "color", "albedo", "frames"]:
        (folder / name).mkdir()
    for names, array in ARRAYS.items():
        np.save(folder / "array.npy", array)
        for name in names.split():
            run("-i", "array.npy", "-o", name, cwd=folder)
    for name in ["render.exr", "frames/1.exr"]:
        shutil.copy(ROOT / "docs/samples/room.exr", folder / name)
    passes = ["Combined", "DiffDir", "DiffCol", "GlossDir", "GlossCol", "Emit", "Normal"]
    channels = [f"View.{name}.{letter}" for name in passes for letter in "RGBA"]
    write_exr(folder / "passes.exr", {"only": dict.fromkeys(channels, noise((24, 32)))})
    with tifffile.TiffWriter(folder / "plate.ome.tif") as plate:
        for well in noise((4, 24, 32)):
            plate.write(well)
    write_manual_models(folder)
    (folder / "docs").symlink_to(ROOT / "docs")
    return folder


@pytest.mark.sample(3)
@pytest.mark.parametrize("command", commands())
def test_a_command_runs(files, command):
    if "denoise" in command or "unet" in command:
        need_weights(
            "rt_hdr rt_hdr_alb rt_hdr_alb_nrm rt_hdr_calb_cnrm_large rt_alb_large rt_nrm_large"
            " rt_ldr_alb_nrm"
        )
    shutil.copytree(files, ".", symlinks=True, dirs_exist_ok=True)
    write_dng()
    for name in re.findall(r"\w+\.dng", command):
        os.rename("in.dng", name)
    with open("ct.vol", "wb") as bare:
        bare.truncate(512 + 512 * 512 * 300 * 2)

    def written():
        return {path: path.stat().st_mtime_ns for path in Path().rglob("*") if path.is_file()}

    before = written()
    done = call("sh", "-ec", STAND_INS + command, env=ON_THE_PATH | {"CLFILTER_TUNING": "tuned"})
    assert written() != before or done.stdout


@pytest.mark.sample(1)
@pytest.mark.long
@pytest.mark.parametrize("script", ["phantom", "salt_and_pepper"])
def test_a_script_draws_the_manuals_picture(script):
    call(sys.executable, ROOT / f"docs/examples/{script}.py", SAMPLE, env=ON_THE_PATH)
    name = script.replace("_", "-") + ".png"
    drawn, shown = read_png(name), read_png(ROOT / "docs/samples" / name)
    np.testing.assert_allclose(drawn.astype(int), shown, atol=1)


def test_the_filters_page_follows_the_descriptors():
    page = (ROOT / "docs/filters.md").read_text()
    filters = json.loads(run("--list", "--json").stdout)
    assert page == rewritten(page, filters), "run tools/dev/describe_filters.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
