// SPDX-License-Identifier: GPL-2.0
/*
 * The order in which checked code takes its locks, for a kernel without lockdep. As there, a cycle
 * is reported even if no two tasks ever meet in it.
 */
#include "check.h"

#define MAX_EDGES	1024
#define MAX_SHOWN	8

/*
 * A static lock is a class of its own. The others are of one class if they lie at the same offset
 * in objects from the same site.
 */
struct class_id {
	unsigned long key;
	unsigned long offset;
};

/* A lock of the class @inner was taken while one of @outer was held. */
static struct edge {
	struct class_id outer, inner;
	unsigned long outer_ip, inner_ip;
	bool closes_cycle;
	struct edge *before;	/* in a search: the edge that led here, or this one */
} edges[MAX_EDGES];
static unsigned int nr_edges;

static bool is_same(struct class_id one, struct class_id other)
{
	return one.key == other.key && one.offset == other.offset;
}

/* Its key is 0 if the lock is in memory that we know nothing of. */
static struct class_id class_of(unsigned long lock)
{
	const struct record *object;

	if (lock >= __START_KERNEL_map)
		return (struct class_id){ locks_is_exempt(lock) ? 0 : lock };
	object = record_upto(&objects, lock);
	if (!object || object->is_freed || lock >= object->address + object->size)
		return (struct class_id){};
	return (struct class_id){ (unsigned long)object->site, lock - object->address };
}

/* Returns the last edge of a shortest path. */
static struct edge *find_path(struct class_id from, struct class_id to)
{
	static struct edge *queue[MAX_EDGES];
	unsigned int next = 0, end = 0;
	struct edge *last = NULL;

	for (unsigned int i = 0; i < nr_edges; i++)
		edges[i].before = NULL;
	do {
		for (struct edge *edge = edges; edge < edges + nr_edges; edge++) {
			if (edge->before || edge->closes_cycle ||
			    !is_same(edge->outer, last ? last->inner : from))
				continue;
			edge->before = last ?: edge;
			if (is_same(edge->inner, to))
				return edge;
			queue[end++] = edge;
		}
		last = next < end ? queue[next++] : NULL;
	} while (last);
	return NULL;
}

/* Under the lock. Returns whether this pair is new, and closes a cycle. */
bool order_add(const struct hold *outer, const struct hold *inner)
{
	struct edge new = { class_of(outer->lock), class_of(inner->lock), outer->ip, inner->ip };

	/* Without lockdep, the annotation that allows two locks of one class compiles to nothing. */
	if (!new.outer.key || !new.inner.key || is_same(new.outer, new.inner))
		return false;
	for (unsigned int i = 0; i < nr_edges; i++)
		if (is_same(edges[i].outer, new.outer) && is_same(edges[i].inner, new.inner))
			return false;
	if (nr_edges == MAX_EDGES) {
		out_of_room();
		return false;
	}
	new.closes_cycle = find_path(new.inner, new.outer);
	edges[nr_edges++] = new;
	return new.closes_cycle;
}

void order_report(const struct hold *outer, const struct hold *inner)
{
	unsigned long flags = records_lock(), ips[MAX_SHOWN][2];
	struct edge *edge = find_path(class_of(inner->lock), class_of(outer->lock));
	unsigned int count = 0;

	for (; edge && count < MAX_SHOWN; edge = edge->before == edge ? NULL : edge->before) {
		ips[count][0] = edge->outer_ip;
		ips[count++][1] = edge->inner_ip;
	}
	records_unlock(flags);

	report("possible circular locking dependency detected");
	pr_err("a lock is taken at %pS\n", (void *)inner->ip);
	pr_err("under one from %pS\n", (void *)outer->ip);
	while (count--) {
		pr_err("and earlier, one at %pS\n", (void *)ips[count][1]);
		pr_err("under one from %pS\n", (void *)ips[count][0]);
	}
	dump_stack();
	pr_err("end of report\n");
}

/* Another module may get the addresses of its static locks. */
void order_forget(const struct module *module)
{
	unsigned long flags = records_lock();

	for (unsigned int i = nr_edges; i--;)
		if (within_module(edges[i].outer.key, module) ||
		    within_module(edges[i].inner.key, module))
			edges[i] = edges[--nr_edges];
	records_unlock(flags);
}
