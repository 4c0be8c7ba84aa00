# SPDX-License-Identifier: GPL-2.0
# Set RXE_FI_URL to the git URL of rxe_fi, and keep accepted signatures in known.txt.
variables:
  SWEEP: rnbd rds --kernel . --config debug --budget 1800
  RXE_FI_CACHE: $CI_PROJECT_DIR/.rxe-fi-cache

default:
  image: debian:12
  before_script:
    - apt-get update && apt-get install -y git pipx
    - PIPX_BIN_DIR=/usr/local/bin pipx install "git+$RXE_FI_URL"
    - rxe-fi doctor --install

sweep:
  stage: test
  parallel: 8
  # The first jobs build a kernel.
  timeout: 3h
  cache:
    paths: [.rxe-fi-cache]
    when: always
  script:
    - rxe-fi sweep $SWEEP --known known.txt
        --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out ".shards/$CI_NODE_INDEX"
  after_script:
    # Snapshots are sparse files, which an archive fills.
    - rxe-fi cache clean snapshot
  artifacts:
    when: always
    paths: [.shards]
    exclude: [.shards/*/work/**/*]
    reports:
      junit: .shards/*/junit.xml

report:
  stage: deploy
  when: always
  script:
    - rxe-fi report .shards/* --out report.html
  artifacts:
    paths: [report.html]
