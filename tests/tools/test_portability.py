"""clfilter-check on Oclgrind, which finds races and bad accesses, and on a mock of a small GPU."""

import pytest
from harness import CHECK, call, disguise, examples

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]
# Oclgrind gets the limits of AMD's GPUs. With AMD's vendor ID too, every GPU variant runs in its
# full size, and with Intel's, in the lean form for GPUs with few registers.
VENDORS = {"amd": 0x1002, "intel": 0x8086}
LIMITS = ["--local-mem-size", "65536", "--max-wgsize", "256"]
OCLGRIND = ["oclgrind", "--data-races", "--check-api", *LIMITS]
# The simulator is slow, so it checks one tiny image, or several small ones with --full. These
# filters and examples would take many minutes on the small ones, and always get the tiny one.
HEAVY = {"conv2d", "denoise", "unet", "onnx", "onnx_network", "convolve 4", "nlm3d 1"}
# Even on the tiny image, a whole network takes two minutes. conv2d runs the same kernels.
NETWORKS = {"denoise", "unet"}


@pytest.mark.sample(1, per="name")
@pytest.mark.parametrize("vendor", VENDORS)
@pytest.mark.parametrize("name, number", examples(only_in_full=NETWORKS))
def test_on_oclgrind(name, number, vendor, pytestconfig):
    is_heavy = name in HEAVY or f"{name} {number}" in HEAVY
    size = "--small" if pytestconfig.getoption("full") and not is_heavy else "--tiny"
    env = disguise(vendor=VENDORS[vendor])
    # The mock must be loaded before Oclgrind, which puts itself first.
    mock_first = ["sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$@"', env.pop("LD_PRELOAD")]
    words = ["--device", "oclgrind", size, name, "--example", number]
    done = call(*OCLGRIND, *mock_first, CHECK, *words, env=env)
    assert "1 passed, 0 failed" in done.stdout
    assert done.stderr == ""


@pytest.mark.sample(4)
@pytest.mark.parametrize("name, number", examples())
def test_on_a_small_gpu(name, number):
    words = ["--device", "0", "--small", name, "--example", number]
    assert "1 passed, 0 failed" in call(CHECK, *words, env=disguise(small_gpu=64)).stdout
