#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Puts a fixed bug back. Run it at the top of a copy of the 6.12 source.
# Id: fixed by Linux commit 58eb1b3325ed
# ULP: RDS
# Sweep: rds
# Trigger: map_mr_sg fails
# Workload: RDS_CMSG_RDMA_MAP sends, RDS_FREE_MR
# Symptom: KASAN use-after-free in __rds_ib_teardown_mr
# Signature: kasan.*__rds_ib_teardown_mr
set -e
f=net/rds/ib_frmr.c
test -f $f
perl -0pi -e '
	s/\tibmr->sg = NULL;\n\tibmr->sg_len = 0;\n// or die "no anchor\n";
' $f
