"""What was written against release 1.0, or stored with it, still works."""

import json
import xml.etree.ElementTree as xml
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, CHECK, ROOT, apply, assert_rounded, call, noise, run
from interfaces import LIBRARIES, describe_abi, promises
from scipy import ndimage

RELEASE, BUILT = (folder / "tests/releases/1.0" for folder in [ROOT, BUILD])
IMAGE = noise((40, 50, 3))


def test_the_host_and_its_plugin():
    np.save("in.npy", IMAGE)
    shown = call(BUILT / "host", BUILT, "in.npy", "out.npy").stdout
    assert "smearing 3 channels" in shown and "done 1, tiled 1, smeared yes, mirror" in shown
    exact = ndimage.correlate1d(6.0 * IMAGE.astype(float), [1, 2, 4], 1, mode="wrap")
    assert_rounded(np.load("out.npy"), exact)


def test_the_plugin_passes_its_check():
    assert "2 passed, 0 failed" in call(CHECK, "--plugin-path", BUILT, "--small", "smear").stdout


def test_a_pipeline_file():
    exact = IMAGE.astype(float)
    soft = ndimage.gaussian_filter(exact, (1, 1.5, 0), mode="nearest")
    sharp = ndimage.convolve(exact, np.array([[1, 2], [3, 4]])[..., None] / 10, mode="mirror")
    assert_rounded(apply(IMAGE, f"--pipeline={RELEASE}/pipeline.txt"), 2 * sharp - soft - 0.1)


def test_a_tuning_file():
    device = next(d for d in json.loads(run("--devices", "--json").stdout) if d["selected"])
    text = (RELEASE / "tuning.txt").read_text()
    Path("saved").write_text(text.replace("DEVICE", f"{device['name']} ({device['platform']})"))
    np.save("in.npy", IMAGE)
    words = ["-i", "in.npy", "--plugin-path", BUILT, "--explain", "smear"]
    shown = run(*words, env={"CLFILTER_TUNING": "saved"}).stdout
    assert "second" in shown and "group=16 (tuned)" in shown


def test_flags_parameters_and_kernel_functions_remain():
    assert not set((RELEASE / "promises.txt").read_text().splitlines()) - set(promises())


@pytest.mark.long
@pytest.mark.unsanitized
@pytest.mark.parametrize("library", LIBRARIES, ids=lambda path: path.stem)
def test_abidiff_finds_only_additions(library):
    options = ["--no-added-syms", "--leaf-changes-only", "--suppr", RELEASE / "../growth.abignore"]
    call("abidiff", *options, RELEASE / f"{library.stem}.abi", describe_abi(library, Path()))


def test_no_field_has_moved():
    """Checks each field's offset, because abidiff ignores a whole struct once it has grown."""
    lines = ["#include <clfilter/io.h>", "#include <clfilter/plugin.h>"]
    for library in LIBRARIES:
        for struct in xml.parse(RELEASE / f"{library.stem}.abi").iter("class-decl"):
            for member in struct.iter("data-member"):
                name, field = struct.get("name"), member[0].get("name")
                offset = int(member.get("layout-offset-in-bits")) // 8
                if name.startswith("clf_"):
                    same = f"offsetof(struct {name}, {field}) == {offset}"
                    lines.append(f'_Static_assert({same}, "{name}.{field}");')
    assert len(lines) > 200
    call("cc", "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-", input="\n".join(lines))
