# SPDX-License-Identifier: GPL-2.0
# Set RXE_FI_URL to the git URL of rxe_fi.
gate:
  image: debian:12
  # The first job builds a kernel.
  timeout: 2h
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: ["drivers/infiniband/ulp/rtrs/*", "drivers/block/rnbd/*", "net/rds/*"]
  variables:
    KERNEL: .
    GIT_DEPTH: 200
    RXE_FI_CACHE: $CI_PROJECT_DIR/.rxe-fi-cache
  cache:
    paths: [.rxe-fi-cache]
    when: always
  before_script:
    - apt-get update && apt-get install -y git pipx
    - PIPX_BIN_DIR=/usr/local/bin pipx install "git+$RXE_FI_URL"
    - rxe-fi doctor --install
  script:
    - rxe-fi gate --kernel "$KERNEL" --out .gate "$CI_MERGE_REQUEST_DIFF_BASE_SHA..HEAD"
  after_script:
    # Snapshots are sparse files, which an archive fills.
    - rxe-fi cache clean snapshot
  artifacts:
    when: always
    # The merge request gets a link to the diff with its margin.
    expose_as: rxe-fi gate
    paths: [.gate/report.html, .gate/]
    reports:
      junit: .gate/junit.xml
