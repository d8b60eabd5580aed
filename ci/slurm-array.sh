#!/bin/sh
# One shard of a suite or a bundle in each task of a Slurm job array:
#
#   sbatch --array=1-8 ci/slurm-array.sh 8 results build --toolkit all
#   sbatch --array=1-8 --gpus=1 ci/slurm-array.sh 8 results run all.lpb --require-gpu
#
# The number of shards is an argument, and not the size of the array, so that
# `--array=3` repeats one of them. See docs/ci.md.
#
#SBATCH --job-name=linkpit
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=2G
#SBATCH --time=30
#SBATCH --signal=B:TERM@60
#SBATCH --output=linkpit-%A-%a.log
set -eu

if [ $# -lt 3 ] || [ -z "${SLURM_ARRAY_TASK_ID-}" ]; then
    echo "usage: sbatch --array=1-N slurm-array.sh N FOLDER run|build [ARGUMENT]..." >&2
    exit 2
fi
shards=$1
results=$2/shard-$SLURM_ARRAY_TASK_ID.json
shift 2

# If the node dies, an earlier job's file must not pass for this one's.
rm -f -- "$results"

# With exec, linkpit gets the signal before the time limit, and saves what has finished.
exec "${LINKPIT:-linkpit}" "$@" --offline --shard "$SLURM_ARRAY_TASK_ID/$shards" \
    --jobs "${SLURM_CPUS_PER_TASK:-1}" --json="$results"
