// SPDX-License-Identifier: GPL-2.0
/* Devices coming, going and changing their names. */
#include "device/conn.h"
#include "device/wanted.h"
#include "hooks/hooks.h"
#include "rules/match.h"

/* Each entry is three files in sysfs, which are most of the cost of adding or deleting a device. */
static unsigned short max_gids;
module_param(max_gids, ushort, 0644);
MODULE_PARM_DESC(max_gids, "Most entries in the GID table of a new device (default: 0, as in rxe)");

static void rxe_fi_dealloc_driver(struct ib_device *ibdev)
{
	struct rxe_fi_dev *dev = to_fi_dev(ibdev);

	mutex_lock(&rxe_fi_lock);
	list_del(&dev->node);
	/* Under the lock, as a rule that is stopped from now on will not look here. */
	rxe_fi_agenda_close(dev);
	mutex_unlock(&rxe_fi_lock);

	cancel_work_sync(&dev->spread);
	cancel_work_sync(&dev->readdress);
	rxe_fi_conns_forget(dev);
	if (dev->no_atomics)
		rxe_fi_hooks_put();
	rxe_fi_stock_ops->dealloc_driver(ibdev);
}

/* A newer rxe takes the state from the network device, which an outage leaves up. */
static int rxe_fi_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	int err = rxe_fi_stock_ops->query_port(ibdev, port, attr);

	if (!err && atomic_read(&to_fi_dev(ibdev)->outages)) {
		attr->state = IB_PORT_DOWN;
		attr->phys_state = IB_PORT_PHYS_STATE_POLLING;
	}
	return err;
}

static ssize_t core_cqs_show(struct device *device, struct device_attribute *attr, char *page)
{
	struct rxe_fi_dev *dev = to_fi_dev(container_of(device, struct ib_device, dev));

	return sysfs_emit(page, "%d\n", atomic_read(&dev->core_cqs));
}

static DEVICE_ATTR_RO(core_cqs);

/* Before any client gets the device, and again after a move to another namespace. */
static int rxe_fi_enable_driver(struct ib_device *ibdev)
{
	struct rxe_fi_dev *dev = to_fi_dev(ibdev);

	if (!test_and_set_bit(RXE_FI_DEV_SHOWS_CQS, &dev->flags) &&
	    device_create_file(&ibdev->dev, &dev_attr_core_cqs))
		pr_warn("%s cannot show the core's CQs\n", dev->name);
	mutex_lock(&rxe_fi_lock);
	WRITE_ONCE(dev->death, RXE_FI_ALIVE);
	rxe_fi_dma_attach(dev);
	mutex_unlock(&rxe_fi_lock);
	return rxe_fi_stock_ops->enable_driver(ibdev);
}

static const struct ib_device_ops device_ops = {
	.dealloc_driver = rxe_fi_dealloc_driver,
	.destroy_qp = rxe_fi_destroy_qp,
	.enable_driver = rxe_fi_enable_driver,
	.poll_cq = rxe_fi_poll_cq,
	.query_port = rxe_fi_query_port,

	INIT_RDMA_OBJ_SIZE(ib_cq, rxe_fi_cq, rxe.ibcq),
	INIT_RDMA_OBJ_SIZE(ib_qp, rxe_fi_qp, rxe.ibqp),
};

/* Called when rxe has filled in the device, and before it is registered. */
void rxe_fi_setup_device(struct ib_device *ibdev, const char *name,
			 const struct ib_device_ops *stock)
{
	struct rxe_fi_dev *dev = to_fi_dev(ibdev);
	struct ib_port_attr *port = &dev->rxe.port.attr;
	struct rxe_fi_event event = {
		.point = RXE_FI_AT_REGISTER,
		.dev = dev,
		.owner = &rxe_fi_nobody,
		.op = RXE_FI_NO_OP,
	};

	/* Whichever sets an operation first keeps it. */
	rxe_fi_stock_ops = stock;
	ib_set_device_ops(ibdev, &device_ops);
	ib_set_device_ops(ibdev, &rxe_fi_verb_ops);
	ib_set_device_ops(ibdev, stock);
	/* For the questions of programs, as in verbs.c */
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_RECV) |
				  BIT_ULL(IB_USER_VERBS_CMD_POST_SRQ_RECV);

	port->gid_tbl_len = min_not_zero(port->gid_tbl_len, (int)READ_ONCE(max_gids));
	strscpy(dev->name, name, sizeof(dev->name));
	mutex_init(&dev->qps_lock);
	mutex_init(&dev->agent_lock);
	INIT_LIST_HEAD(&dev->qps);
	INIT_WORK(&dev->spread, rxe_fi_spread);
	INIT_WORK(&dev->readdress, rxe_fi_readdress_work);
	rxe_fi_agenda_init(dev);

	guard(mutex)(&rxe_fi_lock);
	list_add_tail(&dev->node, &rxe_fi_devices);
	rxe_fi_assign_rules(dev);
	rxe_fi_offer(&event);
	/* The requester's hook is what refuses them. */
	if (dev->no_atomics)
		rxe_fi_hooks_get();
}

static void rxe_fi_rename(struct ib_device *ibdev, void *data)
{
	struct rxe_fi_dev *dev = to_fi_dev(ibdev);

	guard(mutex)(&rxe_fi_lock);
	strscpy(dev->name, dev_name(&ibdev->dev), sizeof(dev->name));
	rxe_fi_assign_rules(dev);
}

static int rxe_fi_add(struct ib_device *ibdev)
{
	if (ibdev->ops.dealloc_driver != rxe_fi_dealloc_driver)
		return -EOPNOTSUPP;
	/* The core may have filled in a %d. */
	rxe_fi_rename(ibdev, NULL);
	/* A device that moves to another namespace is removed and added again. */
	rxe_fi_agenda_open(to_fi_dev(ibdev));
	return rxe_fi_cm_attach(to_fi_dev(ibdev));
}

/* The core is about to wait for the device's references, and held packets have some. */
static void rxe_fi_remove(struct ib_device *ibdev, void *data)
{
	rxe_fi_agenda_close(to_fi_dev(ibdev));
	rxe_fi_cm_detach(to_fi_dev(ibdev));
}

static struct ib_client client = {
	.name = "rxe_fi",
	.add = rxe_fi_add,
	.remove = rxe_fi_remove,
	.rename = rxe_fi_rename,
};

/* A held packet also pins its network device, which may be a VLAN that goes alone. */
static int rxe_fi_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct rxe_fi_dev *dev;

	if (event != NETDEV_UNREGISTER)
		return NOTIFY_DONE;

	guard(mutex)(&rxe_fi_lock);
	list_for_each_entry(dev, &rxe_fi_devices, node)
		rxe_fi_agenda_finish(dev, netdev_notifier_info_to_dev(info));
	return NOTIFY_OK;
}

static struct notifier_block netdev_notifier = {
	.notifier_call = rxe_fi_netdev_event,
};

int rxe_fi_devices_init(void)
{
	int err;

	err = ib_register_client(&client);
	if (err)
		return err;
	err = register_netdevice_notifier(&netdev_notifier);
	if (err)
		ib_unregister_client(&client);
	return err;
}

void rxe_fi_devices_exit(void)
{
	unregister_netdevice_notifier(&netdev_notifier);
	ib_unregister_client(&client);
}
