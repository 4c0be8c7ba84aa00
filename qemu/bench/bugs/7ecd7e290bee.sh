#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Puts a fixed bug back. Run it at the top of a copy of the 6.12 source.
# Id: fixed by Linux commit 7ecd7e290bee
# ULP: RTRS client
# Sweep: rnbd
# Trigger: any failed first connect (create_qp fails on the server, which rejects)
# Workload: RNBD map, write, read, unmap; kmemleak scan
# Symptom: kmemleak: stats from alloc_path
# Signature: leak.*alloc_path
set -e
f=drivers/infiniband/ulp/rtrs/rtrs-clt.c
test -f $f
perl -0pi -e '
	s/\t+free_percpu\(clt_path->stats->pcpu_stats\);\n\t+kfree\(clt_path->stats\);\n(?=\t+free_path)//g or die "no anchor\n";
' $f
