# Copy to .github/workflows/, and ulpfuzz's ci/nightly to ci/. The runner needs a GPU, and ulpfuzz
# on its PATH.
name: ulpfuzz nightly

on:
  schedule:
    - cron: "23 1 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long to fuzz
        default: 4h
      seed:
        description: The seed of a night to repeat; a fresh one if empty

permissions:
  contents: read

concurrency: ulpfuzz-nightly

env:
  DEVICE: cuda # or cpu, on a runner without a GPU
  CORPUS: corpus

jobs:
  nightly:
    runs-on: self-hosted # or your runner's label
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      # With exec, the signal of a cancelled job reaches the script, which still merges.
      - name: Fuzz
        env:
          TIME: ${{ inputs.time || '4h' }}
          SEED: ${{ inputs.seed }}
        run: |
          exec ci/nightly --time "$TIME" ${SEED:+--seed "$SEED"} --device "$DEVICE" \
            --corpus "$CORPUS" --out "$RUNNER_TEMP/nightly"

      - name: Show the summary
        if: always()
        run: |
          summary=$RUNNER_TEMP/nightly/summary.md
          [[ ! -f $summary ]] || cat "$summary" >>"$GITHUB_STEP_SUMMARY"

      - name: Keep the reports
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: ulpfuzz-nightly
          path: ${{ runner.temp }}/nightly

      - name: Keep the corpus, with the cases of new findings
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: ulpfuzz-corpus
          path: ${{ env.CORPUS }}
          if-no-files-found: ignore
