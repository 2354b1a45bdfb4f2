"""Stencils that are given as strings."""

from pathlib import Path

import clfilter
import dask.array as da
import numpy as np
import pytest
from harness import noise
from scipy import ndimage

DIFFERENCE = "return at(1,0,0) - at(-1,0,0);"


@pytest.mark.parametrize("kind", [np.asarray, clfilter.to_device, lambda a: da.from_array(a, 7)])
def test_a_difference_along_x(kind):
    image = noise((20, 30))
    result = clfilter.stencil(kind(image), DIFFERENCE, radius=(1, 0, 0))
    assert type(result) is type(kind(image))
    on_host = result.get() if isinstance(result, clfilter.DeviceArray) else np.asarray(result)
    assert np.array_equal(on_host, ndimage.correlate1d(image, [-1, 0, 1], mode="mirror"))


def test_a_whole_function_with_parameters_a_border_and_a_type():
    code = """
        float scaled(stencil_params p, int y) { return p.gain * at(0, y, 0); }  // ! @x "; $a
        /* A line may start otherwise. */ float stencil(stencil_params p)
        { return scaled(p, p.step.y) + p.negates; }
    """
    image = noise((20, 30), np.uint8)
    options = {"radius": dict(y=2), "border": "constant", "value": 7, "type": "f32"}
    for gain in [-1.5, 2.0]:
        result = clfilter.stencil(image, code, gain=gain, step=dict(y=2), negates=True, **options)
        moved = np.pad(image, [(0, 2), (0, 0)], constant_values=7)[2:]
        assert np.array_equal(result, gain * moved + 1)


@pytest.mark.parametrize("kind", [np.asarray, clfilter.to_device])
def test_reading_beyond_the_radius_is_an_error(kind):
    for _ in range(2):
        with pytest.raises(clfilter.Error, match=r"^stencil:1: .* radius"):
            clfilter.stencil(kind(noise((20, 30))), DIFFERENCE, radius=(0, 1, 0))


def test_mistakes_name_their_cause():
    image = noise((9, 9))
    with pytest.raises(clfilter.PluginError, match=r"code:2:.*missing"):
        clfilter.stencil(image, "float a = 1;\nreturn missing;", radius=0)
    with pytest.raises(clfilter.UsageError, match="must return"):
        clfilter.stencil(image, "at(0, 0, 0)", radius=0)
    with pytest.raises(clfilter.UsageError, match="must be a number"):
        clfilter.stencil(image, DIFFERENCE, radius=1, gain="2\n// radius: 9")
    with pytest.raises(clfilter.UsageError, match="cannot be the name"):
        clfilter.stencil(image, DIFFERENCE, radius=1, **{"a b": 1})


def test_a_users_filter_keeps_a_name_that_the_package_has_since_taken():
    header = "# clfilter pipeline: Scales\n# param progress float: the factor\n"
    Path("stencil.pipeline").write_text(header + "convert scale=$progress\n")
    clfilter.configure(plugin_path=".")
    try:
        assert clfilter.stencil(np.float32([2]), progress=3).tolist() == [6]
    finally:
        clfilter.configure()
