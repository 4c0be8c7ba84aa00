// SPDX-License-Identifier: GPL-2.0
/* What the checker remembers. It runs inside the allocators, so it has room of its own. */
#include "check.h"

#include <linux/hash.h>
#include <linux/vmalloc.h>

#define MAX_RECORDS	(1 << 17)
#define MAX_SITES	8192
#define SITE_HASH_BITS	14
#define MAX_REPORTS	16

struct rb_root objects, handles, armed;
unsigned long nr_pages;
unsigned long *watched_pages;

static struct record *records, *spare_records;
static struct site *sites;
static unsigned int nr_records, nr_sites;
static u16 site_numbers[1 << SITE_HASH_BITS];	/* counted from 1 */

struct site *site_at(unsigned long ip, enum kind kind)
{
	u32 at = hash_long(ip, SITE_HASH_BITS);
	struct site *site;

	for (; site_numbers[at]; at = (at + 1) % ARRAY_SIZE(site_numbers)) {
		site = &sites[site_numbers[at] - 1];
		if (site->ip == ip && site->kind == kind && !site->is_retired)
			return site;
	}
	if (nr_sites == MAX_SITES) {
		out_of_room();
		return NULL;
	}
	site = &sites[nr_sites++];
	site_numbers[at] = nr_sites;
	*site = (struct site){ .ip = ip, .kind = kind, .ulp = checked_at(ip) };
	return site;
}

/* Sites are only ever added, so the lock may be dropped between two calls. */
struct site *next_site(struct site *site)
{
	site = site ? site + 1 : sites;
	return site < sites + READ_ONCE(nr_sites) ? site : NULL;
}

/* After any others with the same address. */
struct record *record_add(struct rb_root *tree, unsigned long address, struct site *site)
{
	struct rb_node **link = &tree->rb_node, *parent = NULL;
	struct record *record = spare_records;

	if (!site)
		return NULL;
	if (record) {
		spare_records = (struct record *)record->address;
	} else if (nr_records < MAX_RECORDS) {
		record = &records[nr_records++];
	} else {
		out_of_room();
		return NULL;
	}
	record->address = address;
	record->site = site;
	record->is_released = false;
	record->is_freed = false;
	record->is_reported = false;
	site->live++;

	while (*link) {
		parent = *link;
		link = address < rb_entry(parent, struct record, node)->address ?
		       &parent->rb_left : &parent->rb_right;
	}
	rb_link_node(&record->node, parent, link);
	rb_insert_color(&record->node, tree);
	if (page_of(address) < nr_pages)
		__set_bit(page_of(address), watched_pages);
	return record;
}

/* It can no longer leak. */
void record_release(struct record *record)
{
	record->site->live -= !record->is_released;
	record->is_released = true;
}

void record_remove(struct rb_root *tree, struct record *record)
{
	record_release(record);
	rb_erase(&record->node, tree);
	record->address = (unsigned long)spare_records;
	spare_records = record;
}

static struct record *nearest(struct rb_root *tree, unsigned long address, bool above)
{
	struct rb_node *node = tree->rb_node;
	struct record *found = NULL;

	while (node) {
		struct record *record = rb_entry(node, struct record, node);
		bool fits = above ? record->address >= address : record->address <= address;

		if (fits)
			found = record;
		node = fits == above ? node->rb_left : node->rb_right;
	}
	return found;
}

/* The first at or above @address. */
struct record *record_from(struct rb_root *tree, unsigned long address)
{
	return nearest(tree, address, true);
}

/* The last at or below @address. */
struct record *record_upto(struct rb_root *tree, unsigned long address)
{
	return nearest(tree, address, false);
}

struct record *record_at(struct rb_root *tree, unsigned long address)
{
	struct record *record = record_upto(tree, address);

	return record && record->address == address ? record : NULL;
}

/* A loop would otherwise flood the log. */
bool is_first_report(unsigned long ip)
{
	static unsigned long reported[MAX_REPORTS];

	for (int i = 0; i < MAX_REPORTS && reported[i] != ip; i++) {
		if (!reported[i]) {
			reported[i] = ip;
			return true;
		}
	}
	return false;
}

int records_init(void)
{
	nr_pages = node_end_pfn(first_online_node);
	watched_pages = vzalloc(BITS_TO_LONGS(nr_pages) * sizeof(long));
	records = vmalloc(MAX_RECORDS * sizeof(*records));
	sites = vmalloc(MAX_SITES * sizeof(*sites));
	if (watched_pages && records && sites)
		return 0;
	records_exit();
	return -ENOMEM;
}

void records_exit(void)
{
	vfree(sites);
	vfree(records);
	vfree(watched_pages);
}
