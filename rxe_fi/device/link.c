// SPDX-License-Identifier: GPL-2.0
/* Outages of the link. The network device stays up, as taking it down would fail QP 1. */
#include <linux/slab.h>

#include "device/device.h"
#include "device/trace.h"

struct outage {
	struct rxe_fi_pending pending;
	bool move_gids;
};

/* Tells the ULPs, unless the device is going away. */
static void report(struct rxe_fi_dev *dev, enum ib_event_type type)
{
	if (!ib_device_try_get(&dev->rxe.ib_dev))
		return;
	rxe_fi_trace_async_event(dev, NULL, type);
	if (type == IB_EVENT_PORT_ERR)
		rxe_port_down(&dev->rxe);
	else
		rxe_set_port_state(&dev->rxe);
	ib_device_put(&dev->rxe.ib_dev);
}

static void end_outage(struct rxe_fi_dev *dev, struct rxe_fi_pending *pending)
{
	struct outage *outage = container_of(pending, struct outage, pending);

	if (atomic_dec_and_test(&dev->outages))
		report(dev, IB_EVENT_PORT_ACTIVE);
	if (outage->move_gids)
		rxe_fi_readdress(dev, RXE_FI_DEV_OWES_GID_MOVE);
	kfree(outage);
}

bool rxe_fi_link_reserve(struct rxe_fi_event *event)
{
	struct outage *outage = kmalloc(sizeof(*outage), RXE_FI_GFP);

	event->reserved = outage;
	return outage;
}

/* Outages may overlap; the link is back when the last one ends. */
void rxe_fi_link_down(const struct rxe_fi_rule *rule, struct rxe_fi_event *event, ktime_t until,
		      bool move_gids)
{
	struct outage *outage = event->reserved;
	struct rxe_fi_dev *dev = event->dev;

	event->fate = RXE_FI_DROP;
	if (atomic_inc_return(&dev->outages) == 1)
		report(dev, IB_EVENT_PORT_ERR);
	outage->move_gids = move_gids;
	outage->pending = (struct rxe_fi_pending){
		.due = until,
		.rule = rule,
		.subject = &dev->outages,
		.finish = end_outage,
	};
	rxe_fi_agenda_add(dev, &outage->pending);
}

void rxe_fi_link_up(struct rxe_fi_dev *dev)
{
	if (atomic_read(&dev->outages))
		rxe_fi_agenda_hasten(dev, &dev->outages);
	else
		rxe_fi_raise_on_device(dev, IB_EVENT_PORT_ACTIVE);
}
