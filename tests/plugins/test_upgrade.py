"""An installation that was upgraded in place may still hold modules of an earlier release."""

from pathlib import Path

import pytest
from harness import BUILD, ROOT, call, run

STALE_MODULE = """
#include <clfilter/plugin.h>
const clf_source clf_sources[] = {{0}};
static void configure(clf_stage *stage) { (void)stage; }
#define STALE(name) &(const clf_filter){name, "Stale", .configure = configure}
CLF_PLUGIN(STALE("unet"), STALE("denoise"), STALE("denoise_bins"), STALE("denoise_exposure"),
           STALE("left_over"));
"""


@pytest.mark.unsanitized
def test_the_filters_of_a_stale_unet_module_lose_to_the_new_ones():
    folder = Path("installed")
    folder.mkdir()
    call(
        "cc",
        "-shared",
        "-fPIC",
        "-I",
        ROOT / "include",
        "-o",
        folder / "unet.so",
        "-xc",
        "-",
        input=STALE_MODULE,
    )
    for module in (BUILD / "plugins").glob("*.so"):
        if module.name != "unet.so":
            (folder / module.name).symlink_to(module)

    def is_stale(name):
        return "Stale" in run("--plugin-path", folder, "--describe", name).stdout

    assert is_stale("left_over")
    assert not any(map(is_stale, ["unet", "denoise", "denoise_bins", "denoise_exposure"]))
