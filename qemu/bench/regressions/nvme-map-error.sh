#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Puts a fixed bug back. Run it at the top of a copy of the 6.12 source.
# Id: a missing unmap on the error path of nvme_rdma_map_data(), as Linux once had
# ULP: NVMe-oF host
# Sweep: nvme
# Trigger: map_mr_sg fails on the host for a command with data
# Symptom: the request's pages stay mapped; DMA mapping leaked from nvme_rdma_dma_map_req
set -e
perl -0pi -e 's/(\nout_dma_unmap_req:\n)\tnvme_rdma_dma_unmap_req\(ibdev, rq\);\n/$1/ or die "no anchor\n"' drivers/nvme/host/rdma.c
