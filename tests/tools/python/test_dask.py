"""A lazy result equals the direct one, whatever the chunks."""

import logging
import re
import sys
from collections import Counter
from pathlib import Path

import clfilter
import dask
import dask.array as da
import numpy as np
import pytest
from clfilter._dask import graph
from clfilter._dask.clone import clone_after
from dask.highlevelgraph import HighLevelGraph
from harness import ROOT, call, noise
from scipy import ndimage

VOLUME = noise((21, 26, 30))
# The noise differs from part to part, so that no chunk's own statistic would do.
UNEVEN = VOLUME * np.linspace(1, 50, 21, dtype="f4")[:, None, None]
RENDER = noise((150, 200, 3)) * np.geomspace(0.01, 100, 200, dtype="f4")[:, None]


def check(image, pipeline, chunks, rtol=0, **keywords):
    lazy = clfilter.apply(da.from_array(image, chunks), pipeline, **keywords)
    whole = clfilter.apply(image, pipeline, **keywords)
    assert (lazy.shape, lazy.dtype) == (whole.shape, whole.dtype)
    np.testing.assert_allclose(lazy.compute(), whole, rtol, strict=True)
    return lazy


@pytest.mark.sample(1, per="pipeline")
@pytest.mark.parametrize("chunks", [(8, 13, 11), (2, -1, 3), ((1, 0, 20), (25, 1), (30,))], ids=str)
@pytest.mark.parametrize(
    "pipeline",
    [
        "",
        "gaussian sigma=2 ! median radius=1",
        "box radius=4 border=wrap ! box radius=1 border=constant value=3 ! expr f=a+x*y-z",
        "box radius=40 border=wrap",
        "crop x=5 width=20 z=2 ! box radius=3 border=wrap",
        "box radius=3 border=wrap ! crop x=5 z=2 ! convert type=u8 scale=200",
    ],
)
def test_any_chunks(pipeline, chunks):
    check(VOLUME, pipeline, chunks)


def test_against_scipy_with_the_chunks_kept():
    lazy = clfilter.median(da.from_array(VOLUME, (4, 13, 7)), radius=(1, 0, 2), border="wrap")
    assert lazy.chunksize == (4, 13, 7)
    np.testing.assert_array_equal(lazy, ndimage.median_filter(VOLUME, (5, 1, 3), mode="wrap"))


def test_the_noise_level_is_found_once_for_each_frame(caplog):
    frames = np.stack([UNEVEN, 9 * UNEVEN])
    lazy = clfilter.nlm3d(da.from_array(frames, (1, 7, 16, 16)), search=1, axes="tzyx")
    with caplog.at_level(logging.INFO, "clfilter"):
        result = lazy.compute()
    assert caplog.text.count("estimated noise") == 2
    np.testing.assert_array_equal(result, clfilter.nlm3d(frames, search=1, axes="tzyx"))


def test_a_statistic_of_a_filtered_image():
    check(UNEVEN, "nlm3d search=1 ! convert scale=2 ! nlm3d search=1", (7, 16, 30))


def test_the_exposure_and_the_networks_alignment():
    pipeline = "denoise weights=random quality=fast ! expr f=a+b b=@in ! box radius=1"
    lazy = check(RENDER, pipeline, (75, 100, 1), rtol=1e-4)
    assert lazy.chunks == ((80, 70), (112, 88), (3,))


def test_each_frame_of_a_chunk_gets_its_own_exposure():
    series = np.stack([RENDER, RENDER[:, ::-1] * 3])
    check(series, "denoise_bins ! denoise_exposure", (2, 75, 100, 3), axes="tyxc")


@pytest.mark.parametrize("pipeline", ["demosaic pattern=grbg", "maxpool", "upsample"])
def test_filters_that_change_the_shape(pipeline):
    check(VOLUME[0], pipeline, (7, 9))


@pytest.mark.usefixtures("with_test_plugins")
@pytest.mark.parametrize(
    "pipeline",
    [
        "level",
        "blocks ! expr f=a+b b=@in ! box radius=1",
        "undeclared",
        "box radius=1 ! undeclared ! halve",
        "level ! butterfly b=@in ! @sum @difference ; @difference ! level",
    ],
)
def test_a_strangers_filters(pipeline):
    check(VOLUME[0], pipeline, (7, 9))


def test_named_inputs_have_chunks_of_their_own():
    pipeline = "convolve kernel=@k ! expr f=a*b b=@mask"
    sides = {"k": noise((3, 5)), "mask": VOLUME[0] > 0.5, "unused": np.ones(3, "u1")}
    lazy = check(VOLUME, pipeline, (4, 9, 30), axes="tyx", **sides)
    sides = {name: da.from_array(side, 2) for name, side in sides.items()}
    np.testing.assert_array_equal(clfilter.apply(VOLUME, pipeline, axes="tyx", **sides), lazy)


def test_other_axes_and_types():
    check((VOLUME * 99).astype("i8"), "box radius=2", (1, 10, 10), axes="cxy")


def counted_source(reads):
    def read(chunk, block_id):
        reads[block_id] += 1
        return chunk

    return da.from_array(UNEVEN, (3, -1, -1)).map_blocks(read, meta=UNEVEN[:0])


def test_only_what_a_chunk_needs_is_computed_and_only_when_asked():
    reads = Counter()
    lazy = clfilter.box(counted_source(reads), radius=2)
    assert not reads
    lazy[9:12].compute(scheduler="sync")
    assert reads == {(z, 0, 0): 1 for z in [2, 3, 4]}


def test_a_large_input_is_read_again_and_not_held(monkeypatch):
    monkeypatch.setattr(graph, "MOST_HELD_BYTES", 0)
    reads = Counter()
    mask = da.from_array(VOLUME > 0.2, 9)[::-1].persist()
    lazy = clfilter.apply(counted_source(reads)[1:], "nlm3d search=1 ! expr f=a*b b=@m", m=mask[1:])
    result = lazy.compute(scheduler="sync")
    assert set(reads.values()) == {2}
    np.testing.assert_array_equal(result, clfilter.nlm3d(UNEVEN[1:], search=1) * mask[1:].compute())


@pytest.mark.usefixtures("with_test_plugins")
def test_a_terabyte_is_planned_without_a_device():
    clfilter.configure(device="none such")
    lazy = clfilter.nlm3d(da.zeros((4096, 8192, 8192), dtype="f4", chunks=2048))
    assert lazy.numblocks == (2, 4, 4)
    with pytest.raises(clfilter.UsageError, match="sigma"):
        clfilter.gaussian(lazy, sigma=-1)


def legacy_graph(source):
    """Returns an equal array whose tasks are tuples, with nested tasks, lists and aliases."""
    tasks = {}
    for z in range(source.numblocks[0]):
        tasks["alias", z] = (source.name, z, 0, 0)
        tasks["legacy", z, 0, 0] = (np.negative, (np.concatenate, [(np.negative, ("alias", z))]))
    layers = HighLevelGraph.from_collections("legacy", tasks, dependencies=[source])
    return da.Array(layers, "legacy", source.chunks, meta=source)


GRAPHS = {
    "plain": lambda a: a,
    "sliced": lambda a: a[::-1, 3:][[4, 0, 9, 20, 13, 7, 16, 10, 1]],
    "rechunked": lambda a: a.rechunk((5, 7, 30)).T,
    "joined": lambda a: da.concatenate([a, da.from_array(VOLUME, 9), a * 2]),
    "weighted": lambda a: a * (da.from_array(VOLUME, a.chunks) + da.from_array(UNEVEN, a.chunks)),
    "reduced": lambda a: a - a.mean(axis=0),
    "overlapped": lambda a: a.map_overlap(np.negative, depth=1, boundary="reflect"),
    "delayed": lambda a: da.from_delayed(dask.delayed(lambda d: d["a"])({"a": a}), a.shape, "f4"),
    "legacy": legacy_graph,
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_clone_waits_and_uses_no_task_of_the_original(name):
    events = []

    def noting(event):
        return lambda chunk: events.append(event) or chunk

    source = da.from_array(UNEVEN, (3, -1, -1)).map_blocks(noting("read"), meta=UNEVEN[:0])
    array = GRAPHS[name](source)
    expected = array.compute(scheduler="sync")
    reads = events.copy()
    statistic = array.max(keepdims=True).map_blocks(noting("found"), meta=UNEVEN[:0])
    for optimize in True, False:
        events.clear()
        result = clone_after(array, [statistic]).compute(scheduler="sync", optimize_graph=optimize)
        np.testing.assert_array_equal(result, expected)
        assert events == [*reads, "found", *reads]


def test_an_old_dask_is_refused_with_the_version_that_is_needed():
    script = """
import sys, clfilter, dask, dask.array as da
lazy = da.zeros((8, 8), dtype="f4")
dask.__version__, sys.modules["dask.graph_manipulation"] = "2021.01.1", None
clfilter.relu(lazy)
"""
    message = call(sys.executable, "-c", script, status=1).stderr
    needed = re.search(r"needs Dask (\S+) or later, but this is Dask 2021.01.1", message)[1]
    for folder in ROOT, ROOT / "tools/python":
        assert f'"dask[array,distributed]>={needed}"' in (folder / "pyproject.toml").read_text()


def test_no_private_module_of_dask_is_used():
    for path in Path(clfilter.__file__).parent.rglob("*.py"):
        private = r"\b(dask|distributed)(\.\w+)*(\.| import (\w+, )*)_[a-z]"
        assert not re.search(private, path.read_text()), path


def test_what_cannot_be_lazy():
    lazy = da.from_array(VOLUME, 9)
    with pytest.raises(clfilter.ImageError, match="compute_chunk_sizes"):
        clfilter.relu(lazy[lazy > 0.5])
    with pytest.raises(clfilter.UsageError, match="no out"):
        clfilter.relu(lazy, out=VOLUME)
