"""Pinned arrays, which go through a device with its own memory in overlapping bands."""

import os
import sys

import pytest
from harness import BUILD, call, disguise

SCRIPT = """if True:
    import clfilter, numpy as np
    from clfilter import _context

    def check(shape, text, has_bands=True, place="pinned", dtype="f4", **others):
        image = (np.random.default_rng(0).random(shape, "f4") * 200).astype(dtype)
        expected = clfilter.apply(image, text, **others)
        pinned = clfilter.empty_pinned(shape, dtype)
        plan = next(reversed(_context.context_for(_context.settings).plans.values()))
        for _ in range(2):
            pinned[...] = image
            places = {"same": pinned, "ordinary": None, "reversed": pinned[::-1]}
            out = places.get(place, clfilter.empty_pinned(expected.shape, expected.dtype))
            result = clfilter.apply(pinned, text, out=out, **others)
            assert np.array_equal(result, expected), (text, place)
            assert (plan.stats.tiles > 1) == has_bands, (text, place, plan.stats.tiles)
        assert np.array_equal(clfilter.apply(image, text, **others), expected)
        assert plan.stats.tiles == 1

    picture = (3301, 2000)
    for place in ["pinned", "same", "ordinary", "reversed"]:
        check(picture, "gaussian sigma=2", place=place)
    check((130, 200, 260), "gaussian sigma=2")
    check((3000, 2500, 3), "median radius=1 ! relu", dtype="u1", place="same")
    check(picture, "resize scale=0.7")
    check(picture, "crop y=700 height=2000")
    check(picture, "pad before=0,50 ! crop height=3301", place="same")
    check(picture, "expr f='a * b' b=@row", row=np.arange(2000, dtype="f4")[None])
    check(picture, "flip axis=y", has_bands=False)
    check(picture, "gaussian sigma=2 border=wrap", has_bands=False)
    check(picture, "rescale", has_bands=False)
"""


def test_bands_give_what_one_tile_does():
    is_on_cpu = os.environ.get("CLFILTER_DEVICE", "cpu") == "cpu"
    call(sys.executable, "-c", SCRIPT, env=disguise(own_memory=1) if is_on_cpu else {})


IN_PLACE = """if True:
    import sys, clfilter, numpy as np
    clfilter.configure(device="cpu", plugin_path=sys.argv[1])
    image = np.random.default_rng(0).random((3301, 2000), "f4")
    image[-1, -1] = 5
    pinned = clfilter.empty_pinned(image.shape)
    pinned[...] = image
    assert np.array_equal(clfilter.apply(pinned, sys.argv[2], out=pinned), 2 * image)
"""


@pytest.mark.parametrize(
    "text, traits", [("doubler limit=2", {}), ("convert scale=2", {"free_memory": 25_000_000})]
)
def test_a_run_in_place_can_still_fall_back(text, traits):
    plugins, env = BUILD / "tests/support/plugins", disguise(own_memory=1, **traits)
    call(sys.executable, "-c", IN_PLACE, plugins, text, env=env)
