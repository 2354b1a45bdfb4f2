"""Every filter on a simulator that finds races and bad accesses, and on a small GPU."""

import pytest
from harness import CHECK, call, disguise, examples

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]
# The limits of AMD's GPUs, which let every GPU variant run.
OCLGRIND = "oclgrind --data-races --check-api --local-mem-size 65536 --max-wgsize 256".split()


@pytest.mark.parametrize("name, number", examples())
def test_on_oclgrind(name, number):
    done = call(*OCLGRIND, CHECK, "--device", "oclgrind", "--small", name, "--example", number)
    assert "1 passed, 0 failed" in done.stdout
    assert done.stderr == ""


@pytest.mark.parametrize("name, number", examples())
def test_on_a_small_gpu(name, number):
    words = ["--device", "0", "--small", name, "--example", number]
    assert "1 passed, 0 failed" in call(CHECK, *words, env=disguise(small_gpu=64)).stdout
