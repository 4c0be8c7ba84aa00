/* SPDX-License-Identifier: GPL-2.0 */
/* Between the files of this folder, and for main.c. rxe sees include/rxe_fi/hooks.h. */
#ifndef RXE_FI_HOOKS_PRIVATE_H
#define RXE_FI_HOOKS_PRIVATE_H

#include "device/device.h"

/* registration.c */
int rxe_fi_devices_init(void);
void rxe_fi_devices_exit(void);

/* verbs.c */
extern const struct ib_device_ops rxe_fi_verb_ops;

/* cm.c */
int rxe_fi_cm_attach(struct rxe_fi_dev *dev);
void rxe_fi_cm_detach(struct rxe_fi_dev *dev);
void rxe_fi_cm_sent(struct rxe_fi_dev *dev, void *mad, size_t len);

#endif /* RXE_FI_HOOKS_PRIVATE_H */
