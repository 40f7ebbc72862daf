#!/bin/sh
# The script of every job of a sweep. Its arguments are the path of wary, the
# sweep's folder and, for a task of the array, the number of shards.
if [ $# -eq 2 ]; then
	exec "$1" sweep --out "$2" --gather
fi
exec "$1" sweep --out "$2" --shard "$SLURM_ARRAY_TASK_ID/$3" --workers "${SLURM_CPUS_PER_TASK:-1}"
