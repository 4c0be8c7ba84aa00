// SPDX-License-Identifier: GPL-2.0
/* Taking a device away and putting a new one in its place, in whichever network namespace. */
#include "device/device.h"

#ifdef RXE_FI_HAVE_NETNS
/*
 * The devices of a namespace share its UDP port, and rxe counts them without a lock. A reset
 * can meet another, "rdma link delete" or the end of its network device.
 */
static DEFINE_MUTEX(udp_port_lock);

/* These two take the place of rxe's functions. */
int rxe_net_init(struct net_device *ndev)
{
	guard(mutex)(&udp_port_lock);
	return rxe_fi_stock_net_init(ndev);
}

void rxe_net_del(struct ib_device *ibdev)
{
	guard(mutex)(&udp_port_lock);
	if (!test_and_set_bit(RXE_FI_DEV_LEFT_UDP_PORT, &to_fi_dev(ibdev)->flags))
		rxe_fi_stock_net_del(ibdev);
}
#endif

static int join_udp_port(struct net_device *ndev)
{
#ifdef RXE_FI_HAVE_NETNS
	return rxe_net_init(ndev);
#else
	return 0;
#endif
}

static void leave_udp_port(struct ib_device *ibdev)
{
#ifdef RXE_FI_HAVE_NETNS
	rxe_net_del(ibdev);
#endif
}

/* rxe_net_add() takes no namespace, so the task that calls it leaves one here. */
static DEFINE_MUTEX(filling_lock);
static struct task_struct *filler;
static struct net *filler_net;

struct rxe_dev *rxe_fi_alloc_device(void)
{
	struct rxe_fi_dev *dev = ib_alloc_device(rxe_fi_dev, rxe.ib_dev);

	if (!dev)
		return NULL;
	if (READ_ONCE(filler) == current)
		write_pnet(&dev->rxe.ib_dev.coredev.rdma_net, filler_net);
	return &dev->rxe;
}

/* Unregisters the device, and uses up a reference to it. rxe_fi_fill_place() must follow. */
void rxe_fi_vacate_place(struct rxe_fi_dev *dev, struct rxe_fi_place *place)
{
	struct net_device *ndev = rxe_fi_get_netdev(&dev->rxe);
	struct ib_device *ibdev = &dev->rxe.ib_dev;

	strscpy(place->name, dev->name, sizeof(place->name));
	place->rdma_net = maybe_get_net(read_pnet(&ibdev->coredev.rdma_net));
	place->net = ndev ? maybe_get_net(dev_net(ndev)) : NULL;
	place->ifindex = ndev ? ndev->ifindex : 0;
	dev_put(ndev);

	leave_udp_port(ibdev);
	ib_unregister_device_and_put(ibdev);
}

static int add_device(const struct rxe_fi_place *place, struct net_device *ndev)
{
	struct rxe_dev *other = rxe_get_dev_from_net(ndev);
	int err;

	if (other) {
		ib_device_put(&other->ib_dev);
		return -EEXIST;
	}
	guard(mutex)(&filling_lock);
	/* The core, too, sends the devices of a namespace that ends to the first one. */
	filler_net = place->rdma_net ?: &init_net;
	WRITE_ONCE(filler, current);
	err = join_udp_port(ndev) ?: rxe_net_add(place->name, ndev);
	WRITE_ONCE(filler, NULL);
	return err;
}

int rxe_fi_fill_place(struct rxe_fi_place *place)
{
	struct net_device *ndev = place->net ? dev_get_by_index(place->net, place->ifindex) : NULL;
	int err = ndev ? add_device(place, ndev) : -ENODEV;

	dev_put(ndev);
	if (place->net)
		put_net(place->net);
	if (place->rdma_net)
		put_net(place->rdma_net);
	return err;
}
