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


def assert_erodes(script, env):
    shutil.copy(SAMPLE, "photo.png")
    assert shell(script, env).stderr == ""
    least = ndimage.minimum_filter(read_png(SAMPLE), (7, 7, 1), mode="mirror")
    np.testing.assert_array_equal(read_png("dark.png"), least)


def assert_has_all_services(plugin_path, env):
    script = f"""
        export CLFILTER_PLUGIN_PATH={plugin_path} CLFILTER_TUNING=tuning.txt
        clfilter-check erode
        clfilter-run --describe erode
        clfilter-run -i photo.png --tile 64 --explain erode ! convert type=f32
        clfilter-tune --shrink 8 erode"""
    shown = shell(script, env).stdout
    assert "1 passed, 0 failed" in shown and "erode: Takes the least" in shown
    assert "fused" in shown and "cases improved" in shown


@pytest.mark.long
def test_the_tutorial_of_release_1_0(env):
    script = """
        clfilter-new erode
        meson setup erode/build erode
        meson compile -C erode/build
        clfilter-check --plugin-path erode/build erode"""
    assert "1 passed, 0 failed" in shell(script, env).stdout
    for path, read in ("erode/erode.cl", "clf_read"), ("erode/erode.c", "clf_array_read"):
        replace(path, "result = 0;", "result = INFINITY;")
        replace(path, f"result += {read}", f"result = fmin(result, {read}")
        replace(path, "0), border);", "0), border));")
        replace(path, " / ((2 * radius + 1) * (2 * radius + 1))", "")
        if path.endswith(".cl"):
            run = "clfilter-run --plugin-path erode/build -i photo.png -o dark.png erode radius=3"
            assert_erodes(run, env)
    replace("erode/erode.c", 'the mean of a square window"', 'the least sample"')
    shell("meson compile -C erode/build", env)
    assert_has_all_services("erode/build", env)


@pytest.mark.long
def test_the_tutorial(env):
    call("clfilter-new", "erode.cl", env=env)
    assert Path("erode.cl").read_text() == blocks("docs/plugins.md", "c")[0]
    (change,) = blocks("docs/plugins.md", "diff")
    lines = change.splitlines()
    old, new = ([line[1:] for line in lines if line[0] == sign] for sign in "-+")
    for pair in zip(old, new, strict=True):
        replace("erode.cl", *pair)
    assert_erodes("clfilter-run --plugin-path . -i photo.png -o dark.png erode radius=3", env)
    assert_has_all_services(".", env)


def test_a_new_stencil_and_a_new_pipeline_work_at_once():
    Path("my filters").mkdir()
    for name in "mean.cl", "spots.pipeline":
        describe, _ = call(NEW, f"my filters/{name}").stdout.splitlines()[2:]
        assert "Examples:" in shell(describe, {"PATH": f"{BUILD}/tools:/usr/bin:/bin"}).stdout
        assert "exists" in call(NEW, f"my filters/{name}", status=1).stderr
    exact = IMAGE.astype(float)
    mean = apply(IMAGE, "mean radius=2", "--plugin-path", "my filters")
    assert_rounded(mean, ndimage.uniform_filter(exact, 5, mode="mirror"))
    fine, coarse = (ndimage.gaussian_filter(exact, sigma, mode="mirror") for sigma in (1, 2))
    assert_rounded(apply(IMAGE, "spots", "--plugin-path", "my filters"), fine - coarse)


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


@pytest.mark.parametrize("name", ["my-filter", "3d", "a b", "x" * 64, "é", ".", "a-b.cl", "a.txt"])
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
