// SPDX-License-Identifier: GPL-2.0
/*
 * The mailbox is memory that the host shares with the guest and that the
 * guest's kernel does not use. It is no part of a snapshot, it outlives a
 * crash, and no device model stands behind it to disturb virtual time.
 * runner/vm/mailbox.py is the other side.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent.h"

#define MIB		(1UL << 20)

struct area {
	uint64_t len;
	char data[];
};

/* Followed by the name and the data. */
struct record {
	uint32_t name_len;
	uint32_t data_len;
};

static struct area *script, *payload, *output;
static volatile uint64_t *pulse;

#define PULSE_OFFSET	(PAYLOAD_OFFSET - sizeof(*pulse))
#define PAYLOAD_OFFSET	(1 * MIB)
#define OUTPUT_OFFSET	(128 * MIB)
#define MAILBOX_SIZE	(224 * MIB)	/* what follows is the checker's */
#define OUTPUT_ROOM	(MAILBOX_SIZE - OUTPUT_OFFSET - sizeof(struct area))
#define CHUNK		65536

void mailbox_open(void)
{
	int fd = open("/dev/mem", O_RDWR | O_CLOEXEC);
	char *base;

	base = mmap(NULL, MAILBOX_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, mailbox_address);
	if (base == MAP_FAILED)
		die("cannot map the mailbox through /dev/mem: %m");
	close(fd);
	/* Copying this mapping's page tables would be most of the cost of a fork. */
	madvise(base, MAILBOX_SIZE, MADV_DONTFORK);
	script = (struct area *)base;
	pulse = (uint64_t *)(base + PULSE_OFFSET);
	payload = (struct area *)(base + PAYLOAD_OFFSET);
	output = (struct area *)(base + OUTPUT_OFFSET);
}

char *mailbox_script(void)
{
	return strndup(script->data, script->len);
}

bool mailbox_copy_payload(int fd)
{
	return write_all(fd, payload->data, payload->len);
}

/*
 * While the agent waits, which is never for long, the host sees another number for each wait. If
 * that stays, the kernel no longer schedules us. It is 0 while the agent works.
 */
void mailbox_set_pulse(bool is_waiting)
{
	static uint64_t waits;

	if (pulse)
		*pulse = is_waiting ? ++waits : 0;
}

/* Sends what can be read from @fd. The host joins records of the same name. */
static void mailbox_send(const char *name, int fd)
{
	struct record record = { .name_len = strlen(name) };
	size_t head = sizeof(record) + record.name_len;
	static char chunk[CHUNK];
	ssize_t len;

	if (!output)
		return;
	while ((len = read(fd, chunk, sizeof(chunk))) > 0) {
		char *to = output->data + output->len;

		if (output->len + head + len > OUTPUT_ROOM) {
			output = NULL;
			die("%s does not fit in the mailbox", name);
		}
		record.data_len = len;
		memcpy(to, &record, sizeof(record));
		memcpy(to + sizeof(record), name, record.name_len);
		memcpy(to + head, chunk, len);
		output->len += head + len;
	}
}

static int collect_file(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	int fd = type == FTW_F ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;

	(void)st;
	(void)ftw;
	if (fd >= 0) {
		mailbox_send(path, fd);
		close(fd);
	}
	return 0;
}

/* collect PATH: sends a file, or every file below a directory, if it exists. */
int op_collect(char **args)
{
	nftw(args[0], collect_file, 16, FTW_PHYS);
	return 0;
}

/* What a crash leaves in the buffer reaches the host through ftrace_dump_on_oops. */
int trace_drain(char **args)
{
	int fd = open("/sys/kernel/tracing/trace_pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	(void)args;
	if (fd >= 0) {
		mailbox_send("trace", fd);
		close(fd);
	}
	return 0;
}
