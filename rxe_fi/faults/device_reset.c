// SPDX-License-Identifier: GPL-2.0
/* The device fails, is removed, and comes back under the same name. */
#include "rules/kind.h"

struct device_reset {
	s64 delay_us;
};

/* Removal waits for every user of the device, so a reset has to be able to outlive its rule. */
struct reset {
	struct list_head node;
	struct work_struct work;
	struct completion hurry;
	const struct rxe_fi_rule *rule;		/* only to be compared */
	struct rxe_fi_dev *dev;
	unsigned int delay_us;
};

static DEFINE_SPINLOCK(resets_lock);
static LIST_HEAD(resets);

static const struct rxe_fi_attr device_reset_attrs[] = {
	{ RXE_FI_OWN(struct device_reset, delay_us), RXE_FI_RANGE(0, RXE_FI_MAX_DELAY_US),
	  .initial = 100 * USEC_PER_MSEC },
	RXE_FI_CUE_PACKET,
	RXE_FI_DIRECTION(RXE_FI_ANY_DIRECTION),
	{}
};

static void rxe_fi_reset_work(struct work_struct *work)
{
	struct reset *reset = container_of(work, struct reset, work);
	struct rxe_fi_dev *dev = reset->dev;
	struct rxe_fi_place place;
	int err;

	/* The ULPs hear of the failure before the removal, and nothing held keeps them waiting. */
	flush_work(&dev->spread);
	rxe_fi_agenda_close(dev);

	rxe_fi_vacate_place(dev, &place);
	/* Interruptible only to keep the hung-task detector quiet; a worker gets no signals. */
	wait_for_completion_interruptible_timeout(&reset->hurry, usecs_to_jiffies(reset->delay_us) +
								 !!reset->delay_us);
	err = rxe_fi_fill_place(&place);
	if (err)
		pr_warn("%s cannot come back from its reset: %pe\n", place.name, ERR_PTR(err));

	spin_lock_irq(&resets_lock);
	list_del(&reset->node);
	spin_unlock_irq(&resets_lock);
	kfree(reset);
}

static bool device_reset_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event)
{
	return !test_bit(RXE_FI_DEV_RESETTING, &event->dev->flags);
}

static bool device_reset_reserve(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	struct reset *reset = kmalloc(sizeof(*reset), RXE_FI_GFP);
	struct rxe_fi_dev *dev = event->dev;

	event->reserved = reset;
	if (reset && ib_device_try_get(&dev->rxe.ib_dev)) {
		if (!test_and_set_bit(RXE_FI_DEV_RESETTING, &dev->flags))
			return true;
		ib_device_put(&dev->rxe.ib_dev);
	}
	kfree(reset);
	return false;
}

static void device_reset_inject(const struct rxe_fi_rule *rule, struct rxe_fi_event *event)
{
	const struct device_reset *settings = rxe_fi_settings(rule);
	struct reset *reset = event->reserved;
	unsigned long flags;

	reset->rule = rule;
	reset->dev = event->dev;
	reset->delay_us = settings->delay_us;
	init_completion(&reset->hurry);
	INIT_WORK(&reset->work, rxe_fi_reset_work);
	spin_lock_irqsave(&resets_lock, flags);
	list_add(&reset->node, &resets);
	spin_unlock_irqrestore(&resets_lock, flags);

	event->fate = RXE_FI_DROP;
	rxe_fi_fail_device(event->dev);
	queue_work(rxe_fi_slow_wq, &reset->work);
}

static void device_reset_release(const struct rxe_fi_rule *rule)
{
	struct reset *reset;

	spin_lock_irq(&resets_lock);
	list_for_each_entry(reset, &resets, node)
		if (reset->rule == rule)
			complete_all(&reset->hurry);
	spin_unlock_irq(&resets_lock);
}

static const struct rxe_fi_kind device_reset_kind = {
	.name = "device_reset",
	.type = RXE_FI_ON_PACKET,
	.attrs = device_reset_attrs,
	.size = sizeof(struct device_reset),
	.has_fire = true,
	.matches = device_reset_matches,
	.reserve = device_reset_reserve,
	.inject = device_reset_inject,
	.is_device_wide = rxe_fi_always,
	.release = device_reset_release,
};
