#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Puts a fixed bug back. Run it at the top of a copy of the 6.12 source.
# Id: fixed in 6.12.120 by "nvmet-rdma: take a device off the list last"
# ULP: NVMe-oF target
# Sweep: nvme
# Trigger: the last queue's release stalls in nvmet_rdma_free_dev() after the device has left the list, and the server's device is reset meanwhile
# Symptom: the removal does not wait, and finds the PD still on the device
set -e
perl -0pi -e 's/(\tnvmet_rdma_destroy_srqs\(ndev\);\n\tib_dealloc_pd\(ndev->pd\);\n\n)\t\/\*\n\t \* Only delete.*?\*\/\n(.*?mutex_unlock\(&device_list_mutex\);\n\n)/$2$1/s or die "no anchor\n"' drivers/nvme/target/rdma.c
