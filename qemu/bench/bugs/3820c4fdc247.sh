#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Puts a fixed bug back. Run it at the top of a copy of the 6.12 source.
# Id: fixed by Linux commit 3820c4fdc247
# ULP: NVMe-oF host
# Sweep: nvme
# Trigger: error completion on the host's SEND
# Workload: connect, I/O, delete while it waits to reconnect
# Symptom: DEBUG_LOCKS_WARN_ON(lock->magic != lock) under nvme_rdma_stop_queue
# Signature: nvme_rdma_stop_queue
set -e
f=drivers/nvme/host/rdma.c
test -f $f
perl -0pi -e '
	s/(void nvme_rdma_stop_queue\([^{]*\{\n)\tif \(!test_bit\(NVME_RDMA_Q_ALLOCATED.*?return;\n/$1/s or die "no anchor\n";
' $f
