/* SPDX-License-Identifier: GPL-2.0 */
/* Between the files of this folder, and for those who turn them on. rxe sees include/rxe_fi/hooks.h. */
#ifndef RXE_FI_HOOKS_PRIVATE_H
#define RXE_FI_HOOKS_PRIVATE_H

#include "device/device.h"

/* registration.c */
int rxe_fi_devices_init(void);
void rxe_fi_devices_exit(void);

/* verbs.c */
extern const struct ib_device_ops rxe_fi_verb_ops;

/* dma.c: these need rxe_fi_lock. @who is for the log. */
extern s64 rxe_fi_counts_dma;
int rxe_fi_count_dma(const char *who);
void rxe_fi_dma_attach(struct rxe_fi_dev *dev);

/* resolve.c */
int rxe_fi_resolve_init(void);
void rxe_fi_resolve_exit(void);

/* cm.c */
int rxe_fi_cm_attach(struct rxe_fi_dev *dev);
void rxe_fi_cm_detach(struct rxe_fi_dev *dev);
void rxe_fi_cm_sent(struct rxe_fi_dev *dev, void *mad, size_t len);

#endif /* RXE_FI_HOOKS_PRIVATE_H */
