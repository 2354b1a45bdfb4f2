"""Two worker processes, from Zarr to Zarr."""

import os
import signal
import sys

import clfilter
import dask.array as da
import numpy as np
import pytest
import zarr
from clfilter._dask import graph
from distributed import Client, LocalCluster
from harness import ROOT, call, noise

SCAN = (noise((48, 64, 64)) * np.linspace(100, 900, 48)[:, None, None]).astype("u2")
PIPELINE = "nlm3d search=1 ! median radius=1 border=wrap"


def devices_of(client):
    asked = [
        client.submit(clfilter.device, workers=[worker], pure=False) for worker in client.nthreads()
    ]
    return sorted(index for index, _ in client.gather(asked))


@pytest.mark.long
def test_a_worker_is_killed_on_the_way(tmp_path, monkeypatch):
    monkeypatch.setattr(graph, "MOST_HELD_BYTES", 0)
    zarr.create_array("in.zarr", data=SCAN, chunks=(12, 32, 32))
    mark = tmp_path / "killed"

    def die_once(chunk, block_id):
        if block_id == (2, 1, 0) and not mark.exists():
            mark.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    env = {"POCL_DEVICES": "pthread pthread", "CLFILTER_DEVICE": "cpu"}
    env["SLURM_JOB_ID"] = str(os.getpid())  # the workers of other tests take no turns with these
    settings = {"n_workers": 2, "threads_per_worker": 2, "dashboard_address": None, "env": env}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        first, second = devices_of(client)
        assert first != second
        clean = clfilter.apply(da.from_zarr(tmp_path / "in.zarr"), PIPELINE)
        clean.map_blocks(die_once, meta=SCAN[:0]).to_zarr(tmp_path / "out.zarr")
        client.wait_for_workers(2)
        assert int(mark.read_text()) not in client.run(os.getpid).values()
        assert devices_of(client) == [first, second]
        made = client.run(lambda: clfilter._context.latest_context.cache_info().misses)
        assert list(made.values()) == [1, 1]
    expected = clfilter.apply(SCAN, PIPELINE)
    slack = 0 if os.environ["CLFILTER_DEVICE"] == "cpu" else 1
    np.testing.assert_allclose(zarr.open_array("out.zarr")[:], expected, 0, slack, strict=True)


@pytest.mark.parametrize("selector, expected", [("", [0, 1, 2, 0]), ("1,2", [1, 2, 1, 2])])
def test_workers_take_the_devices_in_turn(selector, expected):
    script = f"""
from clfilter import _context, _job
for worker in range(1, 5):
    context = _context.Context(_job.Settings())
    context.handle = _context.open_context(_job.Settings({selector!r}), worker)
    print(context.info.index)
"""
    env = {"POCL_DEVICES": "pthread pthread pthread", "OCL_ICD_VENDORS": "pocl.icd"}
    assert call(sys.executable, "-c", script, env=env).stdout.split() == list(map(str, expected))


@pytest.mark.long
def test_the_manuals_script():
    zarr.create_array("scan.zarr", data=SCAN, chunks=(24, 32, 64))
    call(sys.executable, ROOT / "docs/examples/clean_zarr.py", "scan.zarr", "clean.zarr")
    expected = clfilter.apply(SCAN, "nlm3d ! median radius=1")
    np.testing.assert_array_equal(zarr.open_array("clean.zarr")[:], expected)
