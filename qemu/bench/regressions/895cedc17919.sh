#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Puts a fixed bug back. Run it at the top of a copy of the 6.12 source.
# Id: fixed by Linux commit 895cedc17919
# ULP: xprtrdma
# Sweep: nfs
# Trigger: any fault that makes the client reconnect
# Symptom: receive buffers are posted unmapped, with the old key; the mount does not recover, or a NULL dereference in rpcrdma_wc_receive
set -e
perl -0pi -e 's/\t\tif \(!rpcrdma_regbuf_dma_map\(r_xprt, rep->rr_rdmabuf\)\) \{\n.*?\t\t\}\n//s or die "no anchor\n"' net/sunrpc/xprtrdma/verbs.c
perl -0pi -e 's/(\tif \(!rep->rr_rdmabuf\)\n\t\tgoto out_free;\n)/$1\n\tif (!rpcrdma_regbuf_dma_map(r_xprt, rep->rr_rdmabuf)) {\n\t\trpcrdma_regbuf_free(rep->rr_rdmabuf);\n\t\tgoto out_free;\n\t}\n/ or die "no anchor\n"' net/sunrpc/xprtrdma/verbs.c
