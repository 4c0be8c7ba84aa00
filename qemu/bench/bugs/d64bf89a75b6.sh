#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Puts a fixed bug back. Run it at the top of a copy of the 6.12 source.
# Id: fixed by Linux commit d64bf89a75b6
# ULP: RDS
# Sweep: rds
# Trigger: alloc_pd fails when the device is added
# Workload: load rds_rdma
# Symptom: NULL dereference in rds_ib_dev_free
# Signature: rds_ib_dev_free
set -e
f=net/rds/ib.c
test -f $f
perl -0pi -e '
	s/((?:\tINIT_LIST_HEAD\(&rds_ibdev->\w+\);\n){2})(.*?)(?=\tdown_write\()/$2$1/s or die "no anchor\n";
' $f
