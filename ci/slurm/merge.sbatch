#!/usr/bin/env bash
#SBATCH --job-name=ulpfuzz-merge
#SBATCH --ntasks=1
#SBATCH --time=15
# Follows the array that `submit` makes, however its tasks ended.
#   merge.sbatch PROGRAM FOLDER SHARDS OUT
set -u
program=$1 folder=$2 count=$3 out=$4

# Every shard is named, so that one which left nothing counts as missing.
reports=()
misused=false
for ((shard = 0; shard < count; ++shard)); do
  reports+=("$folder/$shard")
  code=$(cat -- "$folder/$shard.exit" 2>/dev/null)
  [[ $code == [01] ]] || echo "Shard $shard ended with ${code:-no status}; see $folder/$shard.log"
  [[ $code != 2 ]] || misused=true
done

"$program" merge "${reports[@]}" --out "$out"
code=$?
if $misused && ((code != 1)); then
  code=2
fi
code=$((code > 3 ? 3 : code))
echo "$code" >"$folder/merge.exit"
exit "$code"
