"""The command line."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import RUN, SAMPLE, disguise, noise, run


@pytest.mark.parametrize(
    "words, advice",
    [
        ([], "-i FILE"),
        (["-i", SAMPLE], "-o FILE"),
        (["--profiel"], "did you mean '--profile'"),
        (["-i"], "needs a value"),
        (["--describe", "gausian"], "did you mean 'gaussian'"),
        (["--memory", "lots"], "--memory"),
        (["--memory", "-4M"], "--memory"),
        (["--tile", "0"], "--tile"),
        (["--repeat", "1e99"], "--repeat"),
        (["-i", SAMPLE, "-i", SAMPLE], "NAME="),
        (["-i", SAMPLE, "-o", "out.xyz"], ".png"),
        (["-i", SAMPLE, "-o", "a.png", "-o", "in=a.png"], "two outputs"),
        (["-i", SAMPLE, "-o", "soft=a.png"], "soft"),
        (["-i", SAMPLE, "-o", "a.png", "--tuning", "variant=quantum"], "quantum"),
    ],
)
def test_a_wrong_command(words, advice):
    done = run(*words, status=2)
    assert advice in done.stderr and not done.stdout and not list(Path().iterdir())


@pytest.mark.parametrize(
    "source, target, cause",
    [("no.png", "a.png", "No such file"), (".", "a.png", "folder"), (SAMPLE, "no/a.png", "folder")],
)
def test_a_failed_run(source, target, cause):
    assert cause in run("-i", source, "-o", target, status=1).stderr


def test_a_good_run_is_silent_whatever_the_order_of_words():
    done = run("separable", "x=-1,", "0,", "1", "-o", "a b é.png", "--input", SAMPLE)
    run("-i", SAMPLE, "-o", "b.png", "separable x=-1,0,1")
    assert done.stdout == done.stderr == ""
    assert Path("a b é.png").read_bytes() == Path("b.png").read_bytes()


def test_descriptions_agree_in_text_and_json():
    listed = run("--list").stdout
    for about in json.loads(run("--list", "--json").stdout):
        assert about == json.loads(run("--describe", about["name"], "--json").stdout)
        described = run("--describe", about["name"]).stdout
        assert about["summary"] in listed
        assert all(param["name"] in described for param in about["parameters"])


def test_json_carries_any_file_name():
    for name in ['a "b" \\ é.png', os.fsdecode(b"latin\xe9.png")]:
        shutil.copy(SAMPLE, name)
        assert json.loads(run("--info", name, "--json").stdout)["channels"] == 3


def test_explain_does_not_run():
    plan = run("-i", SAMPLE, "-o", "a.png", "--explain", "gaussian sigma=2").stdout
    assert "halo 8,8,0" in plan and "kernel" in plan and not list(Path().iterdir())


def test_a_chain_uploads_and_downloads_once():
    words = ["-i", SAMPLE, "--profile", "--repeat", "3", "gaussian sigma=2 ! box radius=1"]
    report = run(*words, env=disguise(own_memory=1)).stderr.splitlines()
    rows = [line.split() for line in report[1:-3]]
    assert [row[0] for row in rows] == ["transfer", "gaussian", "box", "transfer"]
    assert {row[-2] for row in rows} == {"1"}
    assert "of 3 runs, resident" in report[-1]


def test_a_terminal_gets_a_bar_with_the_time_left_and_ctrl_c_ends_the_work():
    np.save("in.npy", noise((60, 200, 200)))
    terminal, far_end = pty.openpty()
    words = [RUN, "-i", "in.npy", "-o", "out.npy", "nlm3d h=0.3 search=5,5,100"]
    # A suite that a shell starts in the background has SIGINT ignored, and would pass that on.
    with subprocess.Popen(["env", "--default-signal=INT", *words], stderr=far_end) as process:
        os.close(far_end)
        shown = b""
        while not re.search(rb"\d+%, \d+:\d\d left", shown):
            shown += os.read(terminal, 999)
        process.send_signal(signal.SIGINT)
    os.close(terminal)
    assert process.returncode == -signal.SIGINT
    assert [path.name for path in Path().iterdir()] == ["in.npy"]
