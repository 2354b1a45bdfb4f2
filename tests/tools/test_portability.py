"""clfilter-check on Oclgrind, which finds races and bad accesses, and on a mock of a small GPU."""

import pytest
from harness import CHECK, call, disguise, examples

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]
# Oclgrind gets the limits of AMD's GPUs, which let every GPU variant run.
LIMITS = ["--local-mem-size", "65536", "--max-wgsize", "256"]
OCLGRIND = ["oclgrind", "--data-races", "--check-api", *LIMITS]
# These filters and examples run with --tiny, because --small takes the simulator minutes.
HEAVY = {"conv2d", "denoise", "unet", "convolve 4", "nlm3d 1"}


@pytest.mark.sample(8)
@pytest.mark.parametrize("name, number", examples())
def test_on_oclgrind(name, number):
    size = "--tiny" if {name, f"{name} {number}"} & HEAVY else "--small"
    done = call(*OCLGRIND, CHECK, "--device", "oclgrind", size, name, "--example", number)
    assert "1 passed, 0 failed" in done.stdout
    assert done.stderr == ""


@pytest.mark.sample(4)
@pytest.mark.parametrize("name, number", examples())
def test_on_a_small_gpu(name, number):
    words = ["--device", "0", "--small", name, "--example", number]
    assert "1 passed, 0 failed" in call(CHECK, *words, env=disguise(small_gpu=64)).stdout
