import sys

import pytest
from harness import BUILD, ROOT, call


@pytest.mark.unsanitized
def test_the_benchmark_runs_and_checks_its_answers():
    words = ["--shrink", "16", "--python", sys.executable, "convolve-3", "gaussian-2"]
    words += ["fused-u8", "stream-camera"]
    table = call(BUILD / "tools/clfilter-bench", *words).stdout
    assert "| convolve-3 |" in table and "| gaussian-2 |" in table
    assert "| fused-u8 |" in table and "| stream-camera |" in table
    assert "WRONG" not in table and "DIFFERS" not in table


def report(device, rows):
    head = f"{device}, driver 1, 2 compute units: copy 40 GB/s, FMA 200 GFLOP/s\n\n"
    return head + "".join(f"| {row} |\n" for row in rows)


@pytest.mark.unsanitized
def test_publishing_takes_the_middle_run_and_marks_misses(tmp_path):
    words = ["--shrink", "16", "--no-peers", "convolve-3", "curve-u8-1"]
    (tmp_path / "gpu").write_text(call(BUILD / "tools/clfilter-bench", *words).stdout)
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
