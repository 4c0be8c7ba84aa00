// SPDX-License-Identifier: GPL-2.0
/*
 * Sending records to the host through the last part of the guest's mailbox, which outlives a crash.
 * The form is that of qemu/guest/mailbox.c.
 */
#include "check.h"

#include <linux/io.h>

#define OUTBOX_SIZE	SZ_32M
/* A census grows with the run. The counters come last, and the rest of the outbox is theirs. */
#define CENSUS_SHARE	(OUTBOX_SIZE - SZ_8M)

static struct {
	u64 len;
	char data[];
} *outbox;

/* Returns the size of the record, which is dropped if that is more than @room. */
static u64 append(const char *kind, const char *subject, const void *data, u32 len, u64 room)
{
	char name[MODULE_NAME_LEN + 16];
	u32 head[] = { scnprintf(name, sizeof(name), "%s %s", kind, subject), len };
	u64 size = sizeof(head) + head[0] + len;
	char *to;

	if (!outbox)
		return 0;
	if (size > room || sizeof(*outbox) + outbox->len + size > OUTBOX_SIZE) {
		out_of_room();
		return size;
	}
	to = outbox->data + outbox->len;
	memcpy(to, head, sizeof(head));
	memcpy(to + sizeof(head), name, head[0]);
	memcpy(to + sizeof(head) + head[0], data, len);
	outbox->len += size;
	return size;
}

/* Under the lock, or in a panic. */
void outbox_send(const char *kind, const char *subject, const void *data, u32 len)
{
	append(kind, subject, data, len, OUTBOX_SIZE);
}

/* Under the lock, or in a panic. A census ends at the first record that is dropped. */
void outbox_send_census(const char *kind, const char *subject, const void *data, u32 len)
{
	static u64 room = CENSUS_SHARE;
	u64 size = append(kind, subject, data, len, room);

	room -= min(size, room);
}

static int outbox_set(const char *value, const struct kernel_param *parameter)
{
	u64 address;

	if (outbox)
		return -EBUSY;
	if (kstrtou64(value, 0, &address))
		return -EINVAL;
	outbox = memremap(address, OUTBOX_SIZE, MEMREMAP_WB);
	return outbox ? 0 : -ENOMEM;
}

module_param_call(outbox, outbox_set, NULL, NULL, 0200);
MODULE_PARM_DESC(outbox, "The physical address of 32 MiB that the host reads");

void outbox_exit(void)
{
	if (outbox)
		memunmap(outbox);
}
