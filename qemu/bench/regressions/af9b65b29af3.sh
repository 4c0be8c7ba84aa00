#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Puts a fixed bug back. Run it at the top of a copy of the 6.12 source.
# Id: fixed by Linux commit af9b65b29af3
# ULP: xprtrdma
# Sweep: nfs
# Trigger: addr_change on the client while it connects, before ESTABLISHED
# Symptom: the endpoint loses a reference that it never got; use-after-free in rpcrdma_xprt_disconnect, or the connect is never woken
set -e
perl -0pi -e 's/\t\tswitch \(xchg\(&ep->re_connect_status, -ENODEV\)\) \{.*?\n\t\t\}\n\t\treturn 0;\n/\t\tep->re_connect_status = -ENODEV;\n\t\trpcrdma_force_disconnect(ep);\n\t\treturn rpcrdma_ep_put(ep);\n/s or die "no anchor\n"' net/sunrpc/xprtrdma/verbs.c
