"""A plugin author's first steps, with nothing but the installed package."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, SAMPLE, apply, assert_rounded, call, noise, read_png, refusal
from installed import blocks, shell
from scipy import ndimage

pytestmark = pytest.mark.unsanitized

NEW, EMBED = BUILD / "tools/clfilter-new", BUILD / "tools/clfilter-embed"
IMAGE = noise((20, 30))


def start(name, env):
    """Creates a plugin and runs the commands that clfilter-new advises, except the final check."""
    advice = call("clfilter-new", name, env=env).stdout.splitlines()
    shell("\n".join(advice[1:-1]), env)


def replace(path, old, new):
    text = Path(path).read_text()
    assert text.count(old) == 1, old
    Path(path).write_text(text.replace(old, new))


@pytest.mark.long
def test_the_tutorial(env):
    first, then, at_last = blocks("docs/plugins.md", "sh")[:3]
    assert "1 passed, 0 failed" in shell(first, env).stdout
    for path, change in zip(["cl", "c"], blocks("docs/plugins.md", "diff"), strict=True):
        lines = change.splitlines()
        old, new = ([line[1:] for line in lines if line[0] == sign] for sign in "-+")
        for pair in zip(old, new, strict=True):
            replace(f"erode/erode.{path}", *pair)
        if path == "cl":
            shutil.copy(SAMPLE, "photo.png")
            shell(then, env)
            least = ndimage.minimum_filter(read_png(SAMPLE), (7, 7, 1), mode="mirror")
            np.testing.assert_array_equal(read_png("dark.png"), least)
    shown = shell(at_last, env | {"CLFILTER_TUNING": "tuning.txt"}).stdout
    assert "1 passed, 0 failed" in shown and "erode: Takes the least" in shown
    assert "fused" in shown and "cases improved" in shown


# Meson reserves the first name, and OpenCL C the second.
@pytest.mark.sample(1)
@pytest.mark.parametrize("name", ["clean", "step"])
def test_the_advice_works_with_only_the_programs_on_the_path(env, name):
    start(name, {"PATH": env["PATH"]})
    mean = apply(IMAGE, f"{name} radius=2", "--plugin-path", f"{name}/build", "--tile", 8)
    assert_rounded(mean, ndimage.uniform_filter(IMAGE.astype(float), 5, mode="mirror"))


@pytest.mark.long
def test_edits_need_no_rebuild_until_the_plugin_leaves_its_build_folder():
    start("mine", {"PATH": f"{BUILD}/tools:/usr/bin:/bin"})
    words = "mine radius=0", "--plugin-path", "mine/build"
    kernel = Path("mine/mine.cl")
    replace(kernel, "result += clf_read", "result += oops")
    assert "mine.cl:10:" in refusal(IMAGE, *words)
    replace(kernel, "+= oops", "-= clf_read")
    kernel.write_text("\ufeff  #  include <lanes.cl>\n" + kernel.read_text(), newline="\r\n")
    np.testing.assert_array_equal(apply(IMAGE, *words), -IMAGE)

    Path("shipped").mkdir()
    shutil.copy("mine/build/mine-plugin.so", "shipped")
    np.testing.assert_array_equal(apply(IMAGE, *words[:2], "shipped"), IMAGE)
    kernel.unlink()
    np.testing.assert_array_equal(apply(IMAGE, *words), IMAGE)


@pytest.mark.parametrize("name", ["my-filter", "3d", "a b", "x" * 64, "é", "."])
def test_a_bad_name_is_refused(name):
    assert "letters, digits" in call(NEW, name, status=2).stderr
    assert not list(Path().iterdir())


def test_an_existing_folder_is_left_alone():
    call(NEW, "mine")
    Path("mine/mine.c").write_text("precious")
    assert "exists" in call(NEW, "mine", status=1).stderr
    assert Path("mine/mine.c").read_text() == "precious"


def test_sources_that_cannot_be_embedded():
    Path("wide.cl").write_text("int x;", "utf-16")
    assert "UTF-16" in call(EMBED, "out.c", "wide.cl", status=1).stderr
    assert "comes first" in call(EMBED, "wide.cl", "out.c", status=1).stderr
    assert "share" in call(EMBED, "out.c", "a/x.cl", "b/x.cl", status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["wide.cl"]
