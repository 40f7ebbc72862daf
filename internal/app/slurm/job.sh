#!/bin/sh
# The script of every job of a sweep. Its arguments are the path of wary, the
# sweep's folder, WARY_PYTHON as it was at submission and, for a task of the
# array, the number of shards.
export WARY_PYTHON="${WARY_PYTHON:-$3}" # sbatch --export may have dropped it
if [ $# -eq 3 ]; then
	exec "$1" sweep --out "$2" --gather
fi
exec "$1" sweep --out "$2" --shard "$SLURM_ARRAY_TASK_ID/$4" --workers "${SLURM_CPUS_PER_TASK:-1}"
