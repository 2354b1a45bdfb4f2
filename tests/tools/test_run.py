"""clfilter-run's command line: usage errors, lists, --explain, --profile and the progress bar."""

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
from harness import INTERNAL_FILTERS, RUN, SAMPLE, apply, disguise, noise, run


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


@pytest.mark.parametrize("name", INTERNAL_FILTERS)
def test_an_internal_filter_is_not_listed(name):
    text, described = run("--list").stdout, json.loads(run("--list", "--json").stdout)
    assert "gaussian" in text and name not in text
    names = [about["name"] for about in described]
    assert "gaussian" in names and name not in names


def test_the_internal_filters_still_run():
    exposure, noise_level = "denoise_bins ! denoise_exposure", "nlm_blocks ! nlm_noise"
    assert set(f"{exposure} {noise_level}".split()) <= {"!", *INTERNAL_FILTERS}
    # The exposure is the factor that brings the image's luminance to 0.18.
    assert apply(np.full((20, 30, 3), 0.09, "f4"), exposure).flat[0] == pytest.approx(2, 1e-5)
    volume = np.random.default_rng(0).normal(100, 10, (32, 32, 32)).astype("f4")
    assert apply(volume, noise_level).flat[0] == pytest.approx(10, 0.08)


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
    # A shell makes a background job ignore SIGINT, so `env` restores it for the child.
    with subprocess.Popen(["env", "--default-signal=INT", *words], stderr=far_end) as process:
        os.close(far_end)
        shown = b""
        while not re.search(rb"\d+%, \d+:\d\d left", shown):
            shown += os.read(terminal, 999)
        process.send_signal(signal.SIGINT)
    os.close(terminal)
    assert process.returncode == -signal.SIGINT
    assert [path.name for path in Path().iterdir()] == ["in.npy"]


@pytest.mark.parametrize(
    "word, offered",
    [
        ("deconvolve", None),
        ("Deconvlove", None),
        ("denormalize", None),
        ("mosaic", None),
        ("noise", None),
        ("downsample", None),
        ("convlove", "convolve"),
        ("emosaic", "demosaic"),
        ("denoize", "denoise"),
    ],
)
def test_a_name_of_the_opposite_meaning_is_not_offered(word, offered):
    message = run("--describe", word, status=2).stderr
    assert f"did you mean '{offered}'" in message if offered else "did you mean" not in message
