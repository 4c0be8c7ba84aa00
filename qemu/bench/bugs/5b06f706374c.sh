#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Puts a fixed bug back. Run it at the top of a copy of the 6.12 source.
# Id: fixed by Linux commit 5b06f706374c
# ULP: rpcrdma (reached through svcrdma)
# Sweep: nfs
# Class: race
# Trigger: the second rpcrdma_rn_register(), the server's, sleeps 10 s after kref_get(), and the server's device is reset at the repeated REQ
# Rules: device_reset:device=server0,qpn=1,direction=rx,nth=2
# Symptom: the removal calls a callback that is not set yet; oops
# Signature: NULL dereference in rpcrdma_remove_one
set -e
f=net/sunrpc/xprtrdma/ib_client.c
test -f $f
perl -0pi -e '
	s/\t\/\*\n\t \* Arm rn_done.*?\*\/\n(\trn->rn_done = done;\n)(.*?\tkref_get\([^\n]*\n)/$2$1/s or die "no anchor\n";
' $f
