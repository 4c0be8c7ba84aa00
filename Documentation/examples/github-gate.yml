# SPDX-License-Identifier: GPL-2.0
# Goes in .github/workflows. Set the variable RXE_FI_URL to the git URL of rxe_fi.
name: rxe-fi gate
on:
  pull_request:
    paths: ["drivers/infiniband/ulp/rtrs/*", "drivers/block/rnbd/*", "net/rds/*"]
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    container: debian:12
    # The first job builds a kernel.
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    env:
      KERNEL: .
      BASE: ${{ github.event.pull_request.base.sha }}
      RXE_FI_URL: ${{ vars.RXE_FI_URL }}
      RXE_FI_CACHE: .rxe-fi-cache
    steps:
      - name: Install
        run: |
          apt-get update && apt-get install -y git pipx zstd
          PIPX_BIN_DIR=/usr/local/bin pipx install "git+$RXE_FI_URL"
          rxe-fi doctor --install
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          filter: blob:none
      - uses: actions/cache/restore@v4
        with:
          path: .rxe-fi-cache
          key: rxe-fi-${{ github.run_id }}
          restore-keys: rxe-fi-
      - name: Gate
        run: |
          status=0
          rxe-fi gate --kernel "$KERNEL" --out .gate "$BASE..HEAD" >.gate.txt || status=$?
          cat .gate.txt
          # Indented, the diff and its margin are a block of code, whatever they hold.
          sed 's/^/    /' .gate.txt >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
      - name: Drop the snapshots, which are sparse files
        if: always()
        run: rxe-fi cache clean snapshot
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: .rxe-fi-cache
          key: rxe-fi-${{ github.run_id }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gate
          path: .gate
          include-hidden-files: true
