// SPDX-License-Identifier: GPL-2.0
/*
 * Connection tracking. Each end of a connection gets a record from the REQ that it sends or
 * receives. Every later message carries the client's communication ID, which finds the record.
 * A QP is tied to its record when it moves to RTR.
 */
#include <linux/slab.h>
#include <net/ipv6.h>

#include "device/conn.h"
#include "device/wanted.h"

/* Records without a QP are of handshakes under way, or wait for a late DREQ or DREP. */
#define MAX_UNBOUND		4096

/* A service ID of the RDMA CM, whose private data starts with a header (IBA A11.3, A11.4) */
#define IS_IP_SERVICE(id)	((id) >> 24 == 1)
#define IP_HEADER_SIZE		36
#define RTRS_MAGIC_OFFSET	2

struct rxe_fi_conn {
	struct list_head node;
	struct rxe_fi_dev *dev;
	struct rxe_fi_owner owner;
	u32 client_id;
	u32 client_qpn;
	bool rtrs;
	bool had_qp;
};

static DEFINE_SPINLOCK(conns_lock);	/* guards these, and each QP's conn */
static LIST_HEAD(bound);
static LIST_HEAD(unbound);		/* newest first */
static unsigned int nr_unbound;

/* With no @dev, on any device. */
static struct rxe_fi_conn *find_in(struct list_head *list, const struct rxe_fi_dev *dev,
				   enum rxe_fi_role role, u32 client_id)
{
	struct rxe_fi_conn *conn;

	list_for_each_entry(conn, list, node)
		if (conn->client_id == client_id && conn->owner.role == role &&
		    (!dev || conn->dev == dev))
			return conn;
	return NULL;
}

static struct rxe_fi_conn *find(const struct rxe_fi_dev *dev, enum rxe_fi_role role, u32 client_id)
{
	return find_in(&bound, dev, role, client_id) ?: find_in(&unbound, dev, role, client_id);
}

static void forget(struct rxe_fi_conn *conn)
{
	list_del(&conn->node);
	nr_unbound--;
	kfree(conn);
}

static void add_unbound(struct rxe_fi_conn *conn)
{
	list_add(&conn->node, &unbound);
	if (++nr_unbound > MAX_UNBOUND)
		forget(list_last_entry(&unbound, struct rxe_fi_conn, node));
}

/* The part of a REQ's private data that is the ULP's. */
u8 *rxe_fi_req_data(struct cm_req_msg *req, size_t *len)
{
	size_t header = IS_IP_SERVICE(IBA_GET(CM_REQ_SERVICE_ID, req)) ? IP_HEADER_SIZE : 0;

	*len = IB_CM_REQ_PRIVATE_DATA_SIZE - header;
	return (u8 *)IBA_GET_MEM_PTR(CM_REQ_PRIVATE_DATA, req) + header;
}

static void parse_req(struct rxe_fi_conn *conn, struct cm_req_msg *req, bool sent)
{
	u64 service_id = IBA_GET(CM_REQ_SERVICE_ID, req);
	size_t len;
	const u8 *data = rxe_fi_req_data(req, &len);

	conn->client_id = IBA_GET(CM_REQ_LOCAL_COMM_ID, req);
	conn->client_qpn = IBA_GET(CM_REQ_LOCAL_QPN, req);
	conn->owner = rxe_fi_nobody;
	conn->owner.role = sent ? RXE_FI_CLIENT : RXE_FI_SERVER;
	if (IS_IP_SERVICE(service_id))
		conn->owner.service = (u16)service_id;
	conn->rtrs = get_unaligned_le16(data + RTRS_MAGIC_OFFSET) == RXE_FI_RTRS_MAGIC;
	memcpy(&conn->owner.peer, sent ? IBA_GET_MEM_PTR(CM_REQ_PRIMARY_REMOTE_PORT_GID, req) :
					 IBA_GET_MEM_PTR(CM_REQ_PRIMARY_LOCAL_PORT_GID, req),
	       sizeof(conn->owner.peer));
}

/* The server has no QP yet, and the core does not tell who listens. */
static const char *guess_server_ulp(const struct rxe_fi_conn *conn)
{
	const struct rxe_fi_conn *client = find(NULL, RXE_FI_CLIENT, conn->client_id);

	if (conn->rtrs)
		return "rtrs";
	return client ? client->owner.ulp : rxe_fi_ulp_of_service(conn->owner.service);
}

/* @sender is NULL for a REQ that was received. Without memory, the connection stays unknown. */
void rxe_fi_conn_requested(struct rxe_fi_dev *dev, struct cm_req_msg *req,
			   const struct rxe_fi_qp *sender)
{
	struct rxe_fi_conn *conn = kzalloc(sizeof(*conn), RXE_FI_GFP);
	struct rxe_fi_conn *known;
	unsigned long flags;

	if (!conn)
		return;
	conn->dev = dev;
	parse_req(conn, req, sender);

	spin_lock_irqsave(&conns_lock, flags);
	known = find(dev, conn->owner.role, conn->client_id);
	if (known && known->client_qpn == conn->client_qpn &&
	    ipv6_addr_equal(&known->owner.peer, &conn->owner.peer)) {
		kfree(conn);	/* a retry */
	} else {
		strscpy(conn->owner.ulp, sender ? sender->owner.ulp : guess_server_ulp(conn),
			sizeof(conn->owner.ulp));
		add_unbound(conn);
	}
	spin_unlock_irqrestore(&conns_lock, flags);
}

/* Tells whom a received message is for. Returns whether the REQ was RTRS's. */
bool rxe_fi_conn_identify(struct rxe_fi_dev *dev, u32 sender_id, u32 receiver_id,
			  struct rxe_fi_owner *owner)
{
	struct rxe_fi_conn *conn;
	unsigned long flags;
	bool rtrs;

	spin_lock_irqsave(&conns_lock, flags);
	conn = receiver_id ? find(dev, RXE_FI_CLIENT, receiver_id) : NULL;
	if (!conn)
		conn = find(dev, RXE_FI_SERVER, sender_id);
	*owner = conn ? conn->owner : rxe_fi_nobody;
	rtrs = conn && conn->rtrs;
	spin_unlock_irqrestore(&conns_lock, flags);
	return rtrs;
}

static struct rxe_fi_conn *find_for_qp(const struct rxe_fi_qp *qp, u32 dest_qpn)
{
	struct rxe_fi_conn *conn;

	list_for_each_entry(conn, &unbound, node) {
		u32 client_qpn = conn->owner.role == RXE_FI_CLIENT ? qp->rxe.ibqp.qp_num : dest_qpn;

		if (conn->dev == rxe_fi_dev_of(qp) && conn->client_qpn == client_qpn &&
		    !conn->had_qp && ipv6_addr_equal(&conn->owner.peer, &qp->owner.peer))
			return conn;
	}
	return NULL;
}

/* A QP that is connected without the CM has a peer, but no role or service. */
void rxe_fi_conn_bind(struct rxe_fi_qp *qp, u32 dest_qpn, const union ib_gid *dgid)
{
	struct rxe_fi_conn *conn;
	unsigned long flags;

	spin_lock_irqsave(&conns_lock, flags);
	memcpy(&qp->owner.peer, dgid, sizeof(qp->owner.peer));
	conn = qp->conn ? NULL : find_for_qp(qp, dest_qpn);
	if (conn) {
		list_move(&conn->node, &bound);
		nr_unbound--;
		conn->had_qp = true;
		strscpy(conn->owner.ulp, qp->owner.ulp, sizeof(conn->owner.ulp));
		qp->owner.role = conn->owner.role;
		qp->owner.service = conn->owner.service;
		qp->conn = conn;
	}
	spin_unlock_irqrestore(&conns_lock, flags);
	rxe_fi_forget_wanted();
}

void rxe_fi_conn_unbind(struct rxe_fi_qp *qp)
{
	unsigned long flags;

	spin_lock_irqsave(&conns_lock, flags);
	if (qp->conn) {
		list_del(&qp->conn->node);
		add_unbound(qp->conn);
		qp->conn = NULL;
	}
	qp->owner.role = RXE_FI_NONE;
	qp->owner.service = RXE_FI_NONE;
	qp->owner.peer = rxe_fi_nobody.peer;
	spin_unlock_irqrestore(&conns_lock, flags);
	rxe_fi_forget_wanted();
}

/* The device has no QPs left. */
void rxe_fi_conns_forget(struct rxe_fi_dev *dev)
{
	struct rxe_fi_conn *conn, *next;
	unsigned long flags;

	spin_lock_irqsave(&conns_lock, flags);
	list_for_each_entry_safe(conn, next, &unbound, node)
		if (conn->dev == dev)
			forget(conn);
	spin_unlock_irqrestore(&conns_lock, flags);
}
