"""clfilter-tune and the tuning file. The filter `dawdle` is in tests/support/plugins/stranger.c."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, SUPPORT, call, noise, run

TEST_PLUGINS = "--plugin-path", SUPPORT / "plugins"
SAVED = {"CLFILTER_TUNING": "new/tuning.txt"}


def tune(*words, **options):
    return call(
        BUILD / "tools/clfilter-tune", *TEST_PLUGINS, "--shrink", 16, *words, env=SAVED, **options
    )


def explained(*words, dtype="f4"):
    np.save("in.npy", noise((9, 9), dtype))
    return run("-i", "in.npy", "--explain", *TEST_PLUGINS, *words, env=SAVED)


def save(*lines, version=1):
    """Writes a tuning file for the device in use."""
    device = next(d for d in json.loads(run("--devices", "--json").stdout) if d["selected"])
    head = [f"clfilter-tuning {version}", f"device {device['name']} ({device['platform']})"]
    Path("new").mkdir(exist_ok=True)
    Path("new/tuning.txt").write_text("\n".join(head + list(lines)) + "\n")


def test_the_fastest_right_answer_is_saved_and_used():
    assert "thrown out, dawdle.effort=1: it differs from the C" in tune("dawdle").stdout
    assert Path("new/tuning.txt").read_text().startswith("clfilter-tuning 1\n")
    assert "effort=30 (tuned)" in explained("dawdle").stdout
    assert "tuned" not in explained("dawdle", "--untuned").stdout
    assert "effort=1\n" in explained("dawdle", "--tuning", "dawdle.effort=1").stdout


def test_a_users_own_pipeline_and_what_else_is_saved():
    save("gone f32x1 halo=0,0,0: variant=old", "device Another (Elsewhere)", "dawdle any: effort=1")
    np.save("own.npy", noise((90, 90)))
    assert "differs from the untuned" in tune("-i", "own.npy", "dawdle ! relu").stdout
    text = Path("new/tuning.txt").read_text()
    assert "dawdle f32x1 halo=0,0,0: variant=default,effort=30\n" in text
    assert "variant=old" in text and "Another (Elsewhere)\ndawdle any: effort=1\n" in text


def test_nothing_is_saved_unasked():
    np.save("own.npy", noise((90, 90)))
    run("-i", "own.npy", "-o", "out.npy", *TEST_PLUGINS, "dawdle", env=SAVED)
    tune("--dry-run", "-i", "own.npy", "dawdle")
    assert not Path("new").exists()


def test_other_work_takes_what_most_cases_chose():
    case = "dawdle {}x1 halo=0,0,0: variant=default".format
    save(case("u8") + ",effort=30", case("u16"))
    assert "tuned" not in explained("dawdle").stdout
    save(case("u8") + ",effort=30", case("u16"), case("f16") + ",effort=30")
    assert "effort=30" in explained("dawdle").stdout
    assert "tuned" not in explained("dawdle", dtype="u2").stdout


def test_a_case_with_the_whole_images_channels_serves_a_stage_that_uses_few():
    def plan():
        np.save("in.npy", noise((9, 9, 11)))
        words = "--axes", "yxc", "--explain", "denoise weights=random precision=f32"
        return run("-i", "in.npy", *words, env=SAVED).stdout

    case = "denoise {} halo=81,81,0 quality=high precision=f32: variant=gpu,sharing=4".format
    save(case("f16x11"))
    assert "tuned" not in plan()
    save(case("f32x11"))
    assert "sharing=4" in plan()
    save(case("f32x3").replace("=4", "=1"), case("f32x11"))
    assert "sharing=1" in plan()


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_version_1_as_an_editor_may_save_it(line_end):
    save("# by hand", "", "median  f32x1 halo=2,2,0 : variant = planes, group=64, gone=3")
    path = Path("new/tuning.txt")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", line_end))
    done = explained("median radius=2")
    assert "variant planes, group=64 (tuned)" in done.stdout
    assert done.stderr.endswith("median has no choice 'gone=3'\n") and done.stderr.count("\n") == 1
    assert "tuned" not in explained("median radius=1").stdout


def test_saving_keeps_the_meaning_of_what_was_written_by_hand():
    case = "dawdle f32x1 halo=0,0,0: variant=default,effort="
    save(case + "1", case + "2", "\ufeff#a b: c", "device\tOther: 1", "x y: z=1", "x y: z=2")
    np.save("own.npy", noise((90, 90)))
    tune("-i", "own.npy", "dawdle")
    text = Path("new/tuning.txt").read_text()
    assert text.count(case) == 1 and case + "30\n" in text
    assert "\ufeff#a b: c\n" in text and "device Other: 1\nx y: z=2\n" in text


def test_a_full_file_is_not_made_unreadable():
    save(*(f"box {i}: rows=1" for i in range(65536)))
    before = Path("new/tuning.txt").read_text()
    np.save("own.npy", noise((90, 90)))
    assert "limit of 65536 cases" in tune("-i", "own.npy", "dawdle", status=1).stderr
    assert [path.read_text() for path in Path("new").iterdir()] == [before]


@pytest.mark.parametrize(
    "version, line, finding",
    [
        (2, "", "reads version 1"),
        (1, "what", "txt:3:"),
        pytest.param(1, "device a\n" * (1 << 20), "limit of 8 MiB", id="huge"),
    ],
)
def test_a_file_that_cannot_be_read_is_ignored_and_kept(version, line, finding):
    save(line, version=version)
    before = Path("new/tuning.txt").read_text()
    assert finding in explained("dawdle").stderr
    assert finding in tune("-i", "in.npy", "dawdle", status=1).stderr
    assert Path("new/tuning.txt").read_text() == before
