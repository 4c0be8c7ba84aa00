// SPDX-License-Identifier: GPL-2.0
/* What faults have put off on a device: held packets and completions, and ends of outages. */
#include "device/device.h"

/* Needs the lock. */
static void arm(struct rxe_fi_agenda *agenda)
{
	struct rxe_fi_pending *first;

	first = list_first_entry_or_null(&agenda->list, struct rxe_fi_pending, node);
	if (!first || first->due == KTIME_MAX)
		return;
	if (first->due)
		hrtimer_start(&agenda->timer, first->due, HRTIMER_MODE_ABS);
	else
		queue_work(rxe_fi_wq, &agenda->work);
}

static struct rxe_fi_pending *take_due(struct rxe_fi_agenda *agenda, ktime_t now)
{
	struct rxe_fi_pending *first;

	spin_lock_irq(&agenda->lock);
	first = list_first_entry_or_null(&agenda->list, struct rxe_fi_pending, node);
	if (first && first->due <= now) {
		list_del(&first->node);
	} else {
		first = NULL;
		arm(agenda);
	}
	spin_unlock_irq(&agenda->lock);
	return first;
}

/* The time is read once, so that traffic which is held all the while cannot keep us here. */
static void finish_due(struct rxe_fi_dev *dev)
{
	struct rxe_fi_pending *pending;
	ktime_t now = ktime_get();

	guard(mutex)(&dev->agenda.finishing);
	while ((pending = take_due(&dev->agenda, now))) {
		pending->finish(dev, pending);
		cond_resched();
	}
}

static void rxe_fi_agenda_work(struct work_struct *work)
{
	finish_due(container_of(work, struct rxe_fi_dev, agenda.work));
}

static enum hrtimer_restart rxe_fi_agenda_timer(struct hrtimer *timer)
{
	queue_work(rxe_fi_wq, &container_of(timer, struct rxe_fi_agenda, timer)->work);
	return HRTIMER_NORESTART;
}

void rxe_fi_agenda_init(struct rxe_fi_dev *dev)
{
	struct rxe_fi_agenda *agenda = &dev->agenda;

	spin_lock_init(&agenda->lock);
	INIT_LIST_HEAD(&agenda->list);
	mutex_init(&agenda->finishing);
	rxe_fi_timer_setup(&agenda->timer, rxe_fi_agenda_timer);
	INIT_WORK(&agenda->work, rxe_fi_agenda_work);
}

void rxe_fi_agenda_open(struct rxe_fi_dev *dev)
{
	spin_lock_irq(&dev->agenda.lock);
	dev->agenda.closed = false;
	spin_unlock_irq(&dev->agenda.lock);
}

/* Entries that are due at the same time keep their order. */
void rxe_fi_agenda_add(struct rxe_fi_dev *dev, struct rxe_fi_pending *pending)
{
	struct rxe_fi_agenda *agenda = &dev->agenda;
	struct list_head *before;
	unsigned long flags;

	spin_lock_irqsave(&agenda->lock, flags);
	if (agenda->closed || (pending->qp && test_bit(RXE_FI_QP_DYING, &pending->qp->flags)))
		pending->due = 0;
	list_for_each_prev(before, &agenda->list)
		if (list_entry(before, struct rxe_fi_pending, node)->due <= pending->due)
			break;
	list_add(&pending->node, before);
	if (before == &agenda->list)
		arm(agenda);
	spin_unlock_irqrestore(&agenda->lock, flags);
}

/* Makes the entries that name @key due now; with NULL, all of them. */
void rxe_fi_agenda_hasten(struct rxe_fi_dev *dev, const void *key)
{
	struct rxe_fi_agenda *agenda = &dev->agenda;
	struct rxe_fi_pending *pending, *next;
	unsigned long flags;
	LIST_HEAD(due);

	spin_lock_irqsave(&agenda->lock, flags);
	list_for_each_entry_safe(pending, next, &agenda->list, node) {
		if (!key || !pending->due || key == pending->rule || key == pending->qp ||
		    key == pending->subject) {
			pending->due = 0;
			list_move_tail(&pending->node, &due);
		}
	}
	list_splice(&due, &agenda->list);
	arm(agenda);
	spin_unlock_irqrestore(&agenda->lock, flags);
}

/* When this returns, they are done. */
void rxe_fi_agenda_finish(struct rxe_fi_dev *dev, const void *key)
{
	rxe_fi_agenda_hasten(dev, key);
	finish_due(dev);
}

/* Finishes everything. From now on nothing waits, so the timer stays off. */
void rxe_fi_agenda_close(struct rxe_fi_dev *dev)
{
	struct rxe_fi_agenda *agenda = &dev->agenda;

	spin_lock_irq(&agenda->lock);
	agenda->closed = true;
	spin_unlock_irq(&agenda->lock);
	rxe_fi_agenda_finish(dev, NULL);
	hrtimer_cancel(&agenda->timer);
	flush_work(&agenda->work);
}
