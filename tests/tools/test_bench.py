"""The benchmark: that it runs, how it judges measurements, and how they are published.

No assertion depends on a time that is measured here. The judging gets made-up figures by --load.
"""

import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, call

BENCH = BUILD / "tools/clfilter-bench"


@pytest.mark.long
@pytest.mark.unsanitized
def test_the_benchmark_runs_and_checks_its_answers():
    words = ["--shrink", "16", "--python", sys.executable, "convolve-3", "gaussian-2"]
    words += ["fused-u8", "stream-camera"]
    table = call(BENCH, *words).stdout
    assert "| convolve-3 |" in table and "| gaussian-2 |" in table
    assert "| fused-u8 |" in table and "| stream-camera |" in table
    assert "WRONG" not in table and "DIFFERS" not in table


def report(device, rows):
    head = f"{device}, driver 1, 2 compute units: copy 40 GB/s, FMA 200 GFLOP/s\n\n"
    return head + "".join(f"| {row} |\n" for row in rows)


@pytest.mark.unsanitized
def test_publishing_takes_the_middle_run_and_marks_misses(tmp_path):
    words = ["--shrink", "16", "--no-peers", "convolve-3", "curve-u8-1"]
    (tmp_path / "gpu").write_text(call(BENCH, *words).stdout)
    runs = [tmp_path / f"cpu{number}" for number in range(3)]
    for run, time in zip(runs, ["9.000", "1.000", "2.000"], strict=True):
        peers = "OpenCV 4 5.000 (2.5x), DIPY 1.500 (0.8x, ANSWER DIFFERS)"
        row = f"convolve-3 | {time} | | 9% of copy | | {peers} | 3x OpenCV 4: 2.50x, MISSED"
        run.write_text(report("Slow", [row]))
    page, chart = tmp_path / "page.md", tmp_path / "chart.svg"
    marks = "<!-- table -->\nstale\n<!-- end -->\nkept\n<!-- curve -->\n<!-- end -->\n"
    page.write_text(marks)
    words = ["--gpu", tmp_path / "gpu", "--cpu", *runs, "--page", page, "--chart", chart]
    call(sys.executable, ROOT / "tools/bench/publish.py", *words)
    text = page.read_text()
    assert "| 2.00 | DIPY† 1.50, OpenCV 4 5.00 | **3\N{MULTIPLICATION SIGN} OpenCV 4: 2.50" in text
    assert "stale" not in text and "kept" in text and "| Radius | 1 |" in text
    assert "OpenCV 4" in chart.read_text() and "DIPY" not in chart.read_text()


def row(name, milliseconds, samples=1000, size=8000, error=0):
    return f"row\t{name}\t{milliseconds / 1000}\t0\t{samples}\t{size}\t0\t{error}\t1e-5"


def peer(name, milliseconds, way="", difference=0, other_work=0, falls_back=0):
    return f"peer\t{name}\t{way}\t{milliseconds / 1000}\t{difference}\t{other_work}\t{falls_back}"


def baseline(name, milliseconds):
    return f"baseline\t{name}\t{milliseconds / 1000}"


def save(*records, kind="cpu"):
    """Writes a file for --load, in which the copy takes 1 ms."""
    lines = [f"device\t{kind}\tMade up\t1\t2\t1e11", row("copy", 1), *records]
    Path(f"{kind}.tsv").write_text("".join(f"{line}\n" for line in lines))
    return f"{kind}.tsv"


def judged(*records, kind="cpu"):
    """Returns the cells for the baselines, the peers and the target in the report's last row."""
    lines = call(BENCH, "--load", save(*records, kind=kind)).stdout.splitlines()
    return [cell.strip() for cell in lines[-1].split("|")[5:8]]


@pytest.mark.parametrize(
    "peers, verdict",
    [
        ([peer("Old", 30), peer("New", 20)], "2.5x New: 2.00x, MISSED"),
        ([peer("Old", 26), peer("New", 40)], "2.5x Old: 2.60x, met"),
        ([peer("A", 30), peer("B", 20, difference=1)], "2.5x B: 2.00x, MISSED"),
        ([peer("A", 30), peer("B", 20, other_work=1)], "2.5x B: 2.00x, MISSED"),
        ([peer("A", 20), peer("B", 900, other_work=1)], "2.5x A: 2.00x, MISSED"),
        ([peer("A", 20), peer("B", 900, falls_back=1)], "2.5x A: 2.00x, MISSED"),
        ([peer("A", 24.99)], "2.5x A: 2.499x, MISSED"),
        ([peer("A", 5)], "2.5x A: 0.50x, MISSED, BEHIND A"),
        ([baseline("naive", 900)], "2.5x the fastest peer: not judged"),
        ([baseline("naive", 5), peer("A", 30)], "2.5x A: 3.00x, met"),
    ],
)
def test_a_lead_is_judged_against_the_fastest_outside_peer(peers, verdict):
    assert judged(row("convolve-7", 10), *peers)[2] == verdict


@pytest.mark.parametrize(
    "others, verdict",
    [
        ([baseline("direct", 130)], "12x baseline direct: 13.00x, met"),
        ([baseline("direct", 110), peer("A", 900)], "12x baseline direct: 11.00x, MISSED"),
        ([baseline("direct", 130), peer("A", 50, other_work=1)], "12x A: 5.00x, MISSED"),
        ([peer("A", 900)], "12x the fastest peer: not judged"),
    ],
)
def test_a_lead_over_a_baseline_says_so_and_must_hold_over_the_peers(others, verdict):
    baselines, peers, target = judged(row("nlm-5", 10), *others, kind="gpu")
    assert target == verdict
    assert "direct" not in peers and ("direct" in baselines) == ("direct" in others[0])


@pytest.mark.parametrize(
    "records, verdict",
    [
        ([row("convolve-3", 1.2)], "80% of copy: 83%, met"),
        ([row("convolve-3", 1.3)], "80% of copy: 77%, MISSED"),
        ([row("convolve-3", 1.2), peer("A", 1.1)], "80% of copy: 83%, met, BEHIND A"),
        ([row("box-63", 2), row("box-63-rgb", 3, 3000)], "float's cost: 0.50, met"),
        ([row("box-63", 2), row("box-63-rgb", 9, 3000)], "float's cost: 1.50, MISSED"),
        ([row("box-63-rgb", 3, 3000)], "float's cost: not judged"),
        ([row("denoise-1080-f32", 7)], "8 ms: met"),
        ([row("denoise-1080-f32", 9)], "8 ms: MISSED"),
        (
            [row("fused-u8", 1.153), baseline("first stage alone", 1)],
            "at most 1.15x baseline first stage alone: 1.153x, MISSED",
        ),
        ([row("box-501", 2), peer("A", 1)], "BEHIND A"),
        ([row("box-501", 2), peer("A", 3)], ""),
    ],
)
def test_the_other_kinds_of_target(records, verdict):
    assert judged(*records, kind="gpu")[2] == verdict


@pytest.mark.parametrize(
    "ways, printed",
    [
        ([("slow", 30, 0), ("fast", 20, 0.04)], "A 20.000 (2.0x, by fast)"),
        ([("fast", 20, 0.06), ("slow", 30, 0)], "A 30.000 (3.0x, by slow)"),
        ([("slow", 30, 0), ("fast", 20, "nan")], "A 30.000 (3.0x, by slow)"),
        ([("slow", 30, 1), ("fast", 20, 0.06)], "A 20.000 (2.0x, by fast, ANSWER DIFFERS)"),
    ],
)
@pytest.mark.parametrize("work", ["box-63", "bilateral-4-rgb", "denoise-512", "nlm-5"])
def test_one_tolerance_picks_the_way_that_wins(work, ways, printed):
    timings = [peer("A", time, way, difference) for way, time, difference in ways]
    assert judged(row(work, 10), *timings)[1] == printed


def test_other_work_and_a_fallback_are_marked():
    timings = peer("A", 20, difference=1, other_work=1), peer("B", 30, falls_back=1)
    printed = judged(row("bilateral-4", 10), *timings, kind="gpu")[1]
    assert printed == "A 20.000 (2.0x, OTHER WORK), B 30.000 (3.0x, ON THE CPU)"


@pytest.mark.parametrize("error", [1e-4, "nan"])
def test_a_wrong_answer_of_ours_fails_the_run(error):
    done = call(BENCH, "--load", save(row("box-63", 1, error=error)), status=1)
    assert "WRONG by" in done.stdout and "1 answers were wrong" in done.stderr


@pytest.mark.parametrize(
    "record",
    ["", "row\tbox-63", row("nothing", 1), row("box-63", 0), "baseline\tA\tsoon", "note\ta\tb"],
)
def test_a_malformed_record_is_refused(record):
    assert "line 3" in call(BENCH, "--load", save(record), status=1).stderr


def test_too_many_timings_are_refused():
    for record in peer("A", 1), baseline("A", 1):
        assert "is not a record" in call(BENCH, "--load", save(*[record] * 99), status=1).stderr


@pytest.mark.unsanitized
def test_what_is_saved_can_be_loaded():
    call(BENCH, "--shrink", "16", "--no-peers", "--save", "saved.tsv", "convolve-3")
    table = call(BENCH, "--load", "saved.tsv").stdout
    assert "| convolve-3 |" in table and "naive" in table


def publish(*words):
    words += ("--page", "page.md", "--chart", "chart.svg")
    call(sys.executable, ROOT / "tools/bench/publish.py", *words)
    return Path("page.md").read_text()


@pytest.mark.unsanitized
def test_publishing_shows_ways_marks_and_baselines():
    Path("page.md").write_text("<!-- table -->\n<!-- end -->\n<!-- curve -->\n<!-- end -->\n")
    others = peer("A", 20, "quick", other_work=1), peer("B", 30, falls_back=1), baseline("naive", 9)
    gpu = save("version\tA 1.0", row("box-501", 10), *others, kind="gpu")
    page = publish("--gpu", gpu, "--cpu", save("note\tIt was hot.", row("box-501", 5)))
    assert "| A‡ 20.0 (quick), B§ 30.0, *naive 9.00* |" in page
    assert "Peers: A 1.0." in page and "It was hot." in page
    assert "A‡" in Path("chart.svg").read_text() and "naive" not in Path("chart.svg").read_text()


@pytest.mark.unsanitized
def test_the_manual_has_the_verdicts_of_the_saved_results():
    manual = ROOT / "docs/performance.md"
    shutil.copy(manual, "page.md")
    assert publish() == manual.read_text(), "run tools/bench/publish.py"
