#!/usr/bin/env bash
# Start one Dask worker for each GPU of this machine, and stop them when this script ends.
#
#     bash configs/gpu_workers.sh tcp://node1:8786 [options of dask worker]
#
# Each worker sees only its own card. If CUDA_VISIBLE_DEVICES is set, as it is in a SLURM job, those cards are used.
set -euo pipefail
: "${1:?Give the address of the scheduler.}"
cards=${CUDA_VISIBLE_DEVICES:-$(nvidia-smi --query-gpu=uuid --format=csv,noheader)}

trap 'jobs -p | xargs -r kill' EXIT
for card in ${cards//,/ }; do
    CUDA_VISIBLE_DEVICES=$card dask worker "$@" --nworkers 1 --nthreads 1 --no-dashboard &
done
wait
