# Copy to .github/workflows/linkpit.yml. See docs/ci.md.
name: linkpit

# A scenario is code, and the GPU runner is your machine: no pull request may start this workflow.
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: linkpit

defaults:
  run:
    shell: bash

jobs:
  harness:
    # Only reviewed code goes on to the GPU. A schedule always takes the default branch.
    if: >-
      github.event_name == 'schedule' ||
      github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-24.04
    # The binary runs on the GPU machine too, whose C library must be no older than this one's: 2.31.
    container: rust:1.89-bullseye
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Build linkpit
        run: cargo install --locked --path . --root installed
      - uses: actions/upload-artifact@v7
        with:
          name: linkpit
          path: installed/bin/linkpit
          retention-days: 3

  bundle:
    needs: harness
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        # `latest` meets a new release or update on the night that it ships.
        toolkit: ["12.4", "12.9", "13.0", "13.5", latest]
    env:
      TOOLKIT: ${{ matrix.toolkit }}
      ARCH: ${{ vars.LINKPIT_ARCH || 'sm_90' }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: linkpit
          path: bin
      - uses: mamba-org/setup-micromamba@v3
      - name: Build the bundle
        run: |
          chmod +x bin/linkpit
          # Scenarios that mix versions take their second toolkit from these.
          bin/linkpit toolkit install 12.0 12.4
          bin/linkpit toolkit install "$TOOLKIT" --with cufft,nvrtc,nvjitlink
          # 1 is a bad result. It is in the bundle, and the GPU job reports it with the rest.
          bin/linkpit build --toolkit "$TOOLKIT" --arch "$ARCH" --bundle "$TOOLKIT.lpb" || [ $? = 1 ]
      - uses: actions/upload-artifact@v7
        with:
          name: bundle-${{ matrix.toolkit }}
          path: ${{ matrix.toolkit }}.lpb
          if-no-files-found: error
          compression-level: 0
          retention-days: 3

  gpu:
    needs: [harness, bundle]
    # One toolkit that cannot be had must not cost the others their run.
    if: ${{ !cancelled() && needs.harness.result == 'success' }}
    # It needs driver 580 or later for the CUDA 13 bundles, and 525 or later for those of CUDA 12.
    runs-on: [self-hosted, linux, "${{ vars.LINKPIT_GPU_LABEL || 'gpu' }}"]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: linkpit
          path: bin
      - uses: actions/download-artifact@v8
        with:
          pattern: bundle-*
          merge-multiple: true
          path: bundles
      - name: Run the bundles
        run: |
          chmod +x bin/linkpit
          bin/linkpit run bundles/*.lpb --offline --require-gpu \
            --json results/results.json --junit results/junit.xml
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results
          path: results

  publish:
    needs: gpu
    if: ${{ !cancelled() && needs.gpu.result != 'skipped' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: linkpit
          path: bin
      - uses: actions/download-artifact@v8
        with:
          name: results
          path: results
      - name: Fetch earlier runs, for the report's timeline
        uses: actions/cache/restore@v5
        with:
          path: .linkpit/runs
          key: linkpit-runs-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: linkpit-runs-
      - name: Add this run to them, and keep the last 90
        run: |
          mkdir -p .linkpit/runs
          cp results/results.json ".linkpit/runs/$(date -u +%Y-%m-%dT%H-%M-%SZ).json"
          printf '%s\n' .linkpit/runs/*.json | head -n -90 | xargs -r rm
      - uses: actions/cache/save@v5
        with:
          path: .linkpit/runs
          key: linkpit-runs-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Write the report and the diff, and fail if anything changed
        run: |
          chmod +x bin/linkpit
          status=0
          bin/linkpit report results --output report/index.html || status=$?
          bin/linkpit diff snapshots results --exit-code --markdown report/diff.md || status=$?
          cat report/diff.md >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report
