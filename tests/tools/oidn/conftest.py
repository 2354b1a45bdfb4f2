import numpy as np
import pytest
from oidn import api, error, new_device, small_weights


@pytest.fixture
def device():
    """Returns a committed device. The test must have read any error that it caused."""
    device = new_device()
    yield device
    assert (error(device), error()) == (0, 0)
    api.ReleaseDevice(device)


@pytest.fixture
def weights():
    """Returns the bytes of a small network for a colour with no guides."""
    small_weights(3)
    return np.fromfile("weights.tza", "u1")
