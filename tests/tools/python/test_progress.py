"""The progress of a call."""

import clfilter
import dask.array as da
import numpy as np
import pytest
from harness import noise

FRAMES = noise((5, 30, 40))


@pytest.mark.parametrize("kind", [np.asarray, clfilter.to_device])
def test_the_fraction_rises_to_one_over_all_frames(kind):
    heard = []
    clfilter.gaussian(kind(FRAMES), sigma=2, axes="tyx", progress=heard.append)
    assert heard == sorted(heard) and heard[-1] == 1 and {0.2, 0.4, 0.6, 0.8} <= set(heard)
    assert heard[0] >= 0 and heard.count(1) <= 2


def test_true_shows_a_bar(capsys):
    clfilter.apply(FRAMES, "gaussian sigma=2", axes="tyx", progress=True)
    assert "100%" in capsys.readouterr().err


def test_an_exception_in_the_function_ends_the_call():
    with pytest.raises(ZeroDivisionError):
        clfilter.gaussian(FRAMES, sigma=2, axes="tyx", progress=lambda _: 1 / 0)
    assert clfilter.gaussian(FRAMES, sigma=2, axes="tyx").shape == FRAMES.shape


def test_a_function_that_uses_the_device_is_refused():
    resident = clfilter.to_device(FRAMES)
    for function in [lambda _: resident.get(), lambda _: clfilter.relu(FRAMES)]:
        with pytest.raises(clfilter.UsageError, match="progress function"):
            clfilter.gaussian(FRAMES, sigma=2, axes="tyx", progress=function)
    assert np.array_equal(resident.get(), FRAMES)


def test_a_lazy_result_points_to_dasks_bar():
    with pytest.raises(clfilter.UsageError, match="ProgressBar"):
        clfilter.relu(da.from_array(FRAMES), progress=True)


def test_an_input_may_still_be_called_progress():
    result = clfilter.apply(FRAMES, "expr f='a + b' b=@progress", progress=FRAMES)
    assert np.array_equal(result, 2 * FRAMES)
