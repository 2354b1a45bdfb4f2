import sys

import pytest
from harness import BUILD, call


@pytest.mark.unsanitized
def test_the_benchmark_runs_and_checks_its_answers():
    words = ["--shrink", "16", "--python", sys.executable, "convolve-3", "gaussian-2"]
    words += ["fused-u8", "stream-camera"]
    table = call(BUILD / "tools/clfilter-bench", *words).stdout
    assert "| convolve-3 |" in table and "| gaussian-2 |" in table
    assert "| fused-u8 |" in table and "| stream-camera |" in table
    assert "WRONG" not in table and "DIFFERS" not in table
