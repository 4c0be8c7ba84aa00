#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Puts a fixed bug back. Run it at the top of a copy of the 6.12 source.
# Id: fixed by Linux commit 39c2d639ca18
# ULP: RTRS server
# Sweep: rnbd
# Trigger: alloc_mr fails on the server during the first connect
# Workload: RNBD map, write, read, unmap
# Symptom: WARN in device_release (no release function)
# Signature: does not have a release
set -e
f=drivers/infiniband/ulp/rtrs/rtrs-srv.c
test -f $f
perl -0pi -e '
	s/\tsrv->dev\.release = (\w+);\n// or die "no anchor\n";
	s/(?=\terr = rtrs_srv_create_path_files\()/\tsrv_path->srv->dev.release = rtrs_srv_dev_release;\n/ or die "no anchor\n";
	s/(?=static int process_info_req\()/static void rtrs_srv_dev_release(struct device *dev);\n/ or die "no anchor\n";
' $f
