#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Puts a fixed bug back. Run it at the top of a copy of the 6.12 source.
# Id: fixed by Linux commit adb76a520d06
# ULP: iSER target
# Sweep: iser
# Trigger: create_qp fails on the server for its only connection
# Symptom: the device is freed and then read for the login buffers; KASAN use-after-free in isert_free_login_buf
set -e
perl -0pi -e 's/(out_rsp_dma_map:\n)(\tisert_free_login_buf\(isert_conn\);\n)/$1\tisert_device_put(device);\n$2\tgoto out;\n/ or die "no anchor\n"' drivers/infiniband/ulp/isert/ib_isert.c
