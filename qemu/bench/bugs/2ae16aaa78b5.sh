#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Puts a fixed bug back. Run it at the top of a copy of the 6.12 source.
# Id: fixed by Linux commit 2ae16aaa78b5
# ULP: RTRS client
# Sweep: rnbd
# Class: race
# Trigger: the first rtrs_rdma_addr_resolved() sleeps 35 s on entry, so the connect times out and is cleaned up; no fault
# Rules: none
# Symptom: the late handler makes a QP and takes a PD and a CQ share that nobody frees; warnings at unload and at the device's removal
# Signature: WARNING in (rtrs_rdma_dev_pd_deinit|ib_cq_pool_cleanup)
set -e
f=drivers/infiniband/ulp/rtrs/rtrs-clt.c
test -f $f
perl -0pi -e '
	s/\tif \(con->destroyed\) \{\n.*?\t\}\n//s or die "no anchor\n";
' $f
