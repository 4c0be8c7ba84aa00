// SPDX-License-Identifier: GPL-2.0
/* Resets: a device is removed, and a new one comes under the same name. */
#include <linux/slab.h>

#include "device/wanted.h"

/* Removal waits for every user of the device, so a reset has to be able to outlive its rule. */
struct rxe_fi_reset {
	struct list_head node;
	struct work_struct work;
	struct completion hurry;
	const struct rxe_fi_rule *rule;		/* only to be compared */
	struct rxe_fi_dev *dev;
	unsigned int delay_us;
};

static DEFINE_SPINLOCK(resets_lock);
static LIST_HEAD(resets);

static void rxe_fi_reset_work(struct work_struct *work)
{
	struct rxe_fi_reset *reset = container_of(work, struct rxe_fi_reset, work);
	struct rxe_fi_dev *dev = reset->dev;
	struct rxe_fi_place place;
	int err;

	/* The device stays silent until it has gone, even if its rule goes first. */
	rxe_fi_hooks_get();
	/* The ULPs hear of the failure before the removal, and nothing held keeps them waiting. */
	flush_work(&dev->spread);
	rxe_fi_agenda_close(dev);

	rxe_fi_vacate_place(dev, &place);
	rxe_fi_hooks_put();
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

/* NULL if the device is already being reset or removed. */
struct rxe_fi_reset *rxe_fi_reset_reserve(struct rxe_fi_dev *dev, gfp_t gfp)
{
	struct rxe_fi_reset *reset = kmalloc(sizeof(*reset), gfp);

	if (reset && ib_device_try_get(&dev->rxe.ib_dev)) {
		reset->dev = dev;
		if (!test_and_set_bit(RXE_FI_DEV_RESETTING, &dev->flags))
			return reset;
		ib_device_put(&dev->rxe.ib_dev);
	}
	kfree(reset);
	return NULL;
}

void rxe_fi_reset_start(struct rxe_fi_reset *reset, const struct rxe_fi_rule *rule,
			unsigned int delay_us)
{
	unsigned long flags;

	reset->rule = rule;
	reset->delay_us = delay_us;
	init_completion(&reset->hurry);
	INIT_WORK(&reset->work, rxe_fi_reset_work);
	spin_lock_irqsave(&resets_lock, flags);
	list_add(&reset->node, &resets);
	spin_unlock_irqrestore(&resets_lock, flags);
	queue_work(rxe_fi_slow_wq, &reset->work);
}

/* The rule's devices come back as soon as they have gone. */
void rxe_fi_reset_hurry(const struct rxe_fi_rule *rule)
{
	struct rxe_fi_reset *reset;

	spin_lock_irq(&resets_lock);
	list_for_each_entry(reset, &resets, node)
		if (reset->rule == rule)
			complete_all(&reset->hurry);
	spin_unlock_irq(&resets_lock);
}
