// SPDX-License-Identifier: GPL-2.0
/* What a bond's failover does to the RDMA core, for a network device that stays as it is. */
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_cache.h>

#include "device/device.h"

#define GID_POLL_MS	5
#define GID_POLLS	200

/*
 * The RDMA CM tells its ids when a bond with their ifindex has another hardware address. So a
 * stand-in poses as that bond. It is not registered and not Ethernet, and no one else minds it.
 */
static void change_address(struct net_device *ndev)
{
	struct net_device *bond = alloc_netdev(0, ndev->name, NET_NAME_UNKNOWN, ether_setup);

	if (!bond) {
		pr_warn("%s: there is no memory to change its address\n", ndev->name);
		return;
	}
	bond->type = ARPHRD_NONE;
	bond->flags |= IFF_MASTER;
	bond->priv_flags |= IFF_BONDING;
	rtnl_lock();
	bond->ifindex = ndev->ifindex;
	dev_net_set(bond, dev_net(ndev));
	if (ndev->reg_state == NETREG_REGISTERED)
		call_netdevice_notifiers(NETDEV_BONDING_FAILOVER, bond);
	rtnl_unlock();
	free_netdev(bond);
}

/*
 * The core deletes all GIDs and adds those of the IP addresses again. One that is in use keeps
 * its entry, dead, and so comes back in another. The default GID comes back only for a real bond,
 * and the core's work cannot be flushed from here.
 */
static void move_gids(struct rxe_fi_dev *dev, struct net_device *ndev)
{
	struct ib_device *ibdev = &dev->rxe.ib_dev;
	union ib_gid gid;

	set_bit(RXE_FI_DEV_MOVED_GIDS, &dev->flags);
	rtnl_lock();
	if (ndev->reg_state == NETREG_REGISTERED)
		call_netdevice_notifiers(NETDEV_BONDING_FAILOVER, ndev);
	rtnl_unlock();
	for (int i = 0; i < GID_POLLS && !rdma_query_gid(ibdev, 1, 0, &gid); i++)
		msleep(GID_POLL_MS);
	rdma_roce_rescan_device(ibdev);
}

void rxe_fi_readdress_work(struct work_struct *work)
{
	struct rxe_fi_dev *dev = container_of(work, struct rxe_fi_dev, readdress);
	struct net_device *ndev;

	if (!ib_device_try_get(&dev->rxe.ib_dev))
		return;
	ndev = rxe_fi_get_netdev(&dev->rxe);
	if (ndev && test_and_clear_bit(RXE_FI_DEV_OWES_GID_MOVE, &dev->flags))
		move_gids(dev, ndev);
	if (ndev && test_and_clear_bit(RXE_FI_DEV_OWES_ADDR_CHANGE, &dev->flags))
		change_address(ndev);
	dev_put(ndev);
	ib_device_put(&dev->rxe.ib_dev);
}

void rxe_fi_readdress(struct rxe_fi_dev *dev, int what)
{
	set_bit(what, &dev->flags);
	queue_work(rxe_fi_slow_wq, &dev->readdress);
}

/*
 * An adapter that sends from a GID which has gone is not heard. rxe would flush the QP without a
 * cause, and nothing would restart QP 1. True if the requester is to go on with the WQE so changed.
 */
bool rxe_fi_send_unheard(struct rxe_qp *qp, struct rxe_send_wqe *wqe)
{
	if (!test_bit(RXE_FI_DEV_MOVED_GIDS, &to_fi_dev(qp->ibqp.device)->flags))
		return false;
	if (qp_type(qp) == IB_QPT_RC) {
		wqe->status = IB_WC_RETRY_EXC_ERR;
		return true;
	}
	wqe->state = wqe_state_done;
	qp->req.opcode = -1;
	qp->req.wqe_index = queue_next_index(qp->sq.queue, qp->req.wqe_index);
	rxe_fi_wake_completer(qp);
	return true;
}
