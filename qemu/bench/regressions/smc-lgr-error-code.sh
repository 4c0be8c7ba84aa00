#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Puts a fixed bug back. Run it at the top of a copy of the 6.12 source.
# Id: fixed in 6.0.6 by "net/smc: Fix an error code in smc_lgr_create()"
# ULP: SMC-R
# Sweep: smc
# Trigger: an allocation in smc_wr_alloc_lgr_mem() fails for a v2 link group
# Symptom: smc_lgr_create() reports success without a link group; NULL dereference in smc_conn_create
set -e
perl -0pi -e 's/\t\trc = smc_wr_alloc_lgr_mem\(lgr\);\n\t\tif \(rc\)\n/\t\tif (smc_wr_alloc_lgr_mem(lgr))\n/ or die "no anchor\n"' net/smc/smc_core.c
