"""Run a gpucta command on Dask workers that SLURM starts. It needs dask-jobqueue.

    python configs/slurm.py JOBS screen genes.parquet --class disease --out genes.csv --checkpoint kept

Change the sizes below to fit a node. Your site's queue, account and network interface belong in Dask's own
configuration: the `jobqueue.slurm` section of ~/.config/dask/jobqueue.yaml.
"""

import sys

from dask_jobqueue import SLURMCluster

from gpucta.cli.main import main

CORES, MEMORY, WALLTIME = 16, "48GB", "02:00:00"

if __name__ == "__main__":
    with SLURMCluster(
        cores=CORES,
        processes=CORES,  # One thread each. For GPUs, use 1 core and 1 process, with the directive below.
        # job_extra_directives=["--gres=gpu:1"],
        memory=MEMORY,
        walltime=WALLTIME,
        scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        cluster.scale(jobs=int(sys.argv[1]))
        # Blocks are sized for the workers that are there at the start.
        cluster.wait_for_workers(int(sys.argv[1]) * CORES)
        status = main([*sys.argv[2:], "--cluster", cluster.scheduler_address])
    sys.exit(status)
