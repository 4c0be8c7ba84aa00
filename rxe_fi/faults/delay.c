// SPDX-License-Identifier: GPL-2.0
/* Holds a packet back, so that later ones overtake it. */
#include "rules/kind.h"

struct delay {
	s64 delay_us;
};

struct held_packet {
	struct rxe_fi_pending pending;
	struct sk_buff *skb;
	struct rxe_pkt_info pkt;
	bool tx;
};

static const struct rxe_fi_attr delay_attrs[] = {
	{ RXE_FI_OWN(struct delay, delay_us), RXE_FI_RANGE(1, RXE_FI_MAX_DELAY_US),
	  .initial = USEC_PER_MSEC },
	RXE_FI_VICTIM_PACKET,
	RXE_FI_DIRECTION(RXE_FI_RX),
	{}
};

static bool delay_reserve(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	struct rxe_fi_dev *dev = event->dev;
	struct held_packet *held;

	if (!atomic_add_unless(&dev->held_packets, 1, RXE_FI_MAX_HELD_PACKETS)) {
		pr_warn_ratelimited("%s: %s holds %d packets, which is the limit; further ones pass\n",
				    rule->path, dev->name, RXE_FI_MAX_HELD_PACKETS);
		return false;
	}
	held = kmalloc(sizeof(*held), RXE_FI_GFP);
	event->reserved = held;
	/* A received packet brings its references along. */
	if (held && (!rxe_fi_is_tx(event->point) || rxe_fi_packet_get(event->pkt)))
		return true;
	kfree(held);
	atomic_dec(&dev->held_packets);
	return false;
}

static void delay_finish(struct rxe_fi_dev *dev, struct rxe_fi_pending *pending)
{
	struct held_packet *held = container_of(pending, struct held_packet, pending);
	struct net_device *ndev = held->skb->dev;

	atomic_dec(&dev->held_packets);
	rxe_fi_packet_resume(held->skb, &held->pkt, held->tx);
	dev_put(ndev);
	kfree(held);
}

static void delay_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct delay *settings = rxe_fi_settings(rule);
	struct held_packet *held = event->reserved;
	struct sk_buff *skb = event->skb;

	*held = (struct held_packet){
		.pending = {
			.due = ktime_add_us(ktime_get(), settings->delay_us),
			.rule = rule,
			.qp = event->qp,
			.subject = skb->dev,
			.finish = delay_finish,
		},
		.skb = skb,
		.pkt = *event->pkt,
		.tx = rxe_fi_is_tx(event->point),
	};
	dev_hold(skb->dev);
	/* A packet to the device's own address would pin its sender, too. */
	if (!held->tx) {
		skb_orphan(skb);
		skb_dst_drop(skb);
	}
	event->fate = RXE_FI_TAKEN;
	rxe_fi_agenda_add(event->dev, &held->pending);
}

static const struct rxe_fi_kind delay_kind = {
	.name = "delay",
	.type = RXE_FI_ON_PACKET,
	.attrs = delay_attrs,
	.size = sizeof(struct delay),
	.reserve = delay_reserve,
	.inject = delay_inject,
};
