/* SPDX-License-Identifier: GPL-2.0 */
/* Connection management: its messages, and what they tell about QPs. */
#ifndef RXE_FI_CM_H
#define RXE_FI_CM_H

#include <rdma/ib_cm.h>
#include <rdma/ib_mad.h>
#include <rdma/ibta_vol1_c12.h>

#include "device.h"

#define RXE_FI_RTRS_MAGIC 0x1bbd

/* cm.c */
int rxe_fi_cm_attach(struct rxe_fi_dev *dev);
void rxe_fi_cm_detach(struct rxe_fi_dev *dev);
void rxe_fi_cm_sent(struct rxe_fi_dev *dev, void *mad, size_t len);

/* conn.c */
void rxe_fi_conn_requested(struct rxe_fi_dev *dev, struct cm_req_msg *req,
			   const struct rxe_fi_qp *sender);
bool rxe_fi_conn_identify(struct rxe_fi_dev *dev, u32 sender_id, u32 receiver_id,
			  struct rxe_fi_owner *owner);
void rxe_fi_conn_bind(struct rxe_fi_qp *qp, u32 dest_qpn, const union ib_gid *dgid);
void rxe_fi_conn_unbind(struct rxe_fi_qp *qp);
void rxe_fi_conns_forget(struct rxe_fi_dev *dev);

#endif /* RXE_FI_CM_H */
