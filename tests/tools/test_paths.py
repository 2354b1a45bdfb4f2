"""Paths with a '=' in them, dangling links, and the options that go with one input."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import SAMPLE, noise, run


@pytest.mark.parametrize("path", ["dose=5/a.png", "mode=fast/a.png", "dose=5.png", "in=5/a.png"])
def test_a_path_may_have_an_equals_sign(path):
    Path(path).parent.mkdir(exist_ok=True)
    run("-i", SAMPLE, "-o", path)
    assert "PNG" in run("--info", path).stdout
    run("-i", path, "-i", f"m={path}", "-o", "m=copy.png")
    assert Path("copy.png").read_bytes() == Path(path).read_bytes()


@pytest.mark.parametrize("pattern", ["dose=5/*.png", "dose=5/{name}.png", "dose=*/a.png"])
@pytest.mark.parametrize("folder", ["dose=6", "mode=fast"])
def test_so_may_the_patterns_of_a_batch(pattern, folder):
    Path("dose=5").mkdir()
    shutil.copy(SAMPLE, "dose=5/a.png")
    run("-i", pattern, "-o", folder + "/{name}.png")
    assert Path(folder, "a.png").exists()


def test_a_missing_input_is_named_whole():
    assert "dose=5/a.png: No such" in run("-i", "dose=5/a.png", "-o", "b.png", status=1).stderr


def test_a_label_wins_and_a_mistyped_one_makes_no_file():
    for folder in ["5", "soft=5"]:
        Path(folder).mkdir()
    run("-i", SAMPLE, "-o", "soft=5/a.png", "@in ! @soft")
    assert [str(path) for path in Path().glob("*/*")] == ["5/a.png"]
    done = run("-i", SAMPLE, "-o", "sotf=new/{name}.png", "@in ! @soft", status=2)
    assert "did you mean 'soft'" in done.stderr and "./sotf=new" in done.stderr


def test_a_dangling_link_is_followed():
    for folder in ["links", "store"]:
        Path(folder).mkdir()
    Path("out.png").symlink_to("links/next.png")
    Path("links/next.png").symlink_to("../store/real.png")
    run("-i", SAMPLE, "-o", "out.png")
    assert Path("out.png").is_symlink() and Path("store/real.png").is_file()
    Path("loop.png").symlink_to("loop.png")
    Path("lost.png").symlink_to("nowhere/a.png")
    for name in ["loop.png", "lost.png"]:
        run("-i", SAMPLE, "-o", name, status=1)
        assert Path(name).is_symlink()


@pytest.mark.parametrize("name", ["", "in=", "a="])
def test_an_unnamed_selection_is_for_the_main_input(name):
    np.save("main.npy", noise((3, 4)))
    words = ["-i", f"{name}main.npy", "-i", f"m={SAMPLE}", "-o", "m=out.png", "@m"]
    assert "main.npy: it has only one" in run(*words, "--select", "1", status=2).stderr
    twice = ["--select", "0", "--select", f"{name or 'in='}0"]
    assert "twice" in run(*words, *twice, status=2).stderr


def test_an_option_that_has_no_effect_is_pointed_out():
    assert "no output" in run("-i", SAMPLE, "-o", "a.png", "--compress", "deflate").stderr
    np.save("in.npy", noise((3, 4)))
    words = ["-i", "in.npy", "-i", "m=in.npy", "-o", "out.npy", "--axes"]
    assert "read without --axes" in run(*words, "zyx").stderr
    run(*words, "tcyx,c=2", status=2)
