"""Cleans a Zarr volume of any size: clean_zarr.py SOURCE TARGET [SLURM_JOBS]"""

import sys

import clfilter
import dask.array as da
from distributed import Client, LocalCluster
from distributed.deploy import Cluster


def start_cluster(slurm_jobs: int) -> Cluster:
    if not slurm_jobs:
        return LocalCluster(n_workers=2, threads_per_worker=2, dashboard_address=None)
    from dask_jobqueue import SLURMCluster

    # A worker process for each GPU; its other threads read and write while the GPU filters.
    cluster = SLURMCluster(
        cores=8, processes=2, memory="64GB", job_extra_directives=["--gres=gpu:2"]
    )
    cluster.scale(jobs=slurm_jobs)
    return cluster


if __name__ == "__main__":
    source, target, *jobs = sys.argv[1:]
    with start_cluster(int(jobs[0]) if jobs else 0) as cluster, Client(cluster):
        clfilter.apply(da.from_zarr(source), "nlm3d ! median radius=1").to_zarr(target)
