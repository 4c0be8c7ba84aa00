// SPDX-License-Identifier: GPL-2.0
/* What all devices share. */
#include "device/device.h"

DEFINE_MUTEX(rxe_fi_lock);	/* see device.h */
LIST_HEAD(rxe_fi_devices);
s64 rxe_fi_strict;

const struct ib_device_ops *rxe_fi_stock_ops __read_mostly;

struct workqueue_struct *rxe_fi_wq;
struct workqueue_struct *rxe_fi_slow_wq;
