#!/usr/bin/env bash
#SBATCH --job-name=ulpfuzz
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --open-mode=append
# One task of the array that `submit` makes.
#   shard.sbatch PROGRAM FOLDER SHARDS [ARGUMENT...]
set -u
program=$1 folder=$2 count=$3
shift 3
shard=$SLURM_ARRAY_TASK_ID

# Slurm signals every process of a job that it ends. The shell stays while ulpfuzz writes its
# report.
trap : TERM
# A job that is requeued goes on where it was, and the status of its earlier try no longer counts.
rm -f -- "$folder/$shard.exit"
"$program" run --resume --shard "$shard/$count" --jobs "$SLURM_CPUS_PER_TASK" \
  --out "$folder/$shard" "$@"
code=$?
echo "$code" >"$folder/$shard.exit"
exit "$code"
