# Copy to .github/workflows/. The runner needs a GPU, and ulpfuzz on its PATH.
name: ulpfuzz gate

on: pull_request

permissions:
  contents: read

concurrency:
  group: ulpfuzz-gate-${{ github.ref }}
  cancel-in-progress: true

env:
  DEVICE: cuda # or cpu, on a runner without a GPU
  CORPUS: corpus # or "", to use none

jobs:
  gate:
    # Write your runner's label here. Pull requests from forks cannot read repository variables.
    runs-on: self-hosted
    timeout-minutes: 60
    steps:
      # GitHub tests the pull request merged into the base branch, so the merge's first parent is
      # the base to compare with. The event's base.sha can be older than that.
      - name: Check out the merge with its parents
        uses: actions/checkout@v5
        with:
          path: base
          fetch-depth: 2
          persist-credentials: false

      - name: Switch to the base branch
        working-directory: base
        run: |
          git checkout --quiet --detach HEAD^1

      - name: Check out the pull request
        uses: actions/checkout@v5
        with:
          path: head
          persist-credentials: false

      # In this job, since timings compare only on one device. A base that is broken must not block
      # the pull request that mends it.
      - name: Measure the base branch
        working-directory: base
        run: |
          options=(--device "$DEVICE" --out "$RUNNER_TEMP/baseline")
          [[ ! -d $CORPUS ]] || options+=(--corpus "$CORPUS")
          code=2
          if [[ -f ulpfuzz.toml ]]; then
            ulpfuzz gate "${options[@]}" && code=0 || code=$?
          fi
          # Even without a verdict on the whole, the targets that passed are a baseline.
          report=$RUNNER_TEMP/baseline/report.json
          if ((code <= 1)) || grep -qs '"verdict": *"pass"' "$report"; then
            echo "BASELINE=$report" >>"$GITHUB_ENV"
          else
            note="No target of the base branch was judged to pass, so nothing is compared with it."
            echo "::warning::$note"
            echo "$note" >>"$GITHUB_STEP_SUMMARY"
          fi

      - name: Gate the pull request
        working-directory: head
        run: |
          options=(--device "$DEVICE" --out "$RUNNER_TEMP/gate")
          # A pull request that removes the corpus does not pass.
          if [[ -n $CORPUS && (-d $CORPUS || -d ../base/$CORPUS) ]]; then
            options+=(--corpus "$CORPUS")
          fi
          [[ -z ${BASELINE:-} ]] || options+=(--baseline "$BASELINE")
          ulpfuzz gate "${options[@]}"

      - name: Show the summary
        if: always()
        run: |
          summary=$RUNNER_TEMP/gate/summary.md
          [[ ! -f $summary ]] || cat "$summary" >>"$GITHUB_STEP_SUMMARY"

      - name: Keep the reports
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: ulpfuzz-gate
          path: |
            ${{ runner.temp }}/gate/report.*
            ${{ runner.temp }}/gate/junit.xml
            ${{ runner.temp }}/baseline/report.*
