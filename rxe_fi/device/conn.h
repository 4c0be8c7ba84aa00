/* SPDX-License-Identifier: GPL-2.0 */
/* Connection tracking: what the messages of the CM tell about QPs. */
#ifndef RXE_FI_CONN_H
#define RXE_FI_CONN_H

#include <rdma/ib_cm.h>
#include <rdma/ib_mad.h>
#include <rdma/ibta_vol1_c12.h>

#include "device/device.h"

#define RXE_FI_RTRS_MAGIC 0x1bbd

u8 *rxe_fi_req_data(struct cm_req_msg *req, size_t *len);
void rxe_fi_conn_requested(struct rxe_fi_dev *dev, struct cm_req_msg *req,
			   const struct rxe_fi_qp *sender);
bool rxe_fi_conn_identify(struct rxe_fi_dev *dev, u32 sender_id, u32 receiver_id,
			  struct rxe_fi_owner *owner);
void rxe_fi_conn_bind(struct rxe_fi_qp *qp, u32 dest_qpn, const union ib_gid *dgid);
void rxe_fi_conn_unbind(struct rxe_fi_qp *qp);
void rxe_fi_conns_forget(struct rxe_fi_dev *dev);

#endif /* RXE_FI_CONN_H */
