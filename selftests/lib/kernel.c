// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel.h"

bool kverbs_load(void)
{
	char program[PATH_MAX] = "";
	int fd;

	MUST(readlink("/proc/self/exe", program, sizeof(program) - 1) > 0);
	fd = open(text("%s/kverbs.ko", dirname(program)), O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	MUST(!syscall(SYS_finit_module, fd, "", 0) || errno == EEXIST);
	close(fd);
	return true;
}

void kverbs_unload(void)
{
	syscall(SYS_delete_module, "kverbs", 0);
}

void kernel_create(struct end *end, const char *device)
{
	struct kverbs_create arg = {
		.with_srq = end->pair->options.srq,
		.hears_device = end->pair->options.hears_device,
	};

	snprintf(arg.device, sizeof(arg.device), "%s", device);
	end->kernel_fd = open("/dev/kverbs", O_RDWR | O_CLOEXEC);
	MUST(end->kernel_fd > 0);
	MUST(!ioctl(end->kernel_fd, KVERBS_CREATE, &arg));
	end->qpn = arg.qpn;
}

void kernel_make_ready(struct end *end)
{
	struct kverbs_connect arg = {
		.gid_index = end->gid_index,
		.qpn = end->peer->qpn,
		.timeout = ACK_TIMEOUT,
	};

	memcpy(arg.gid, end->peer->gid.raw, sizeof(arg.gid));
	MUST(!ioctl(end->kernel_fd, KVERBS_CONNECT, &arg));
}

struct posting kernel_post_chain(struct end *end, const struct chain *chain)
{
	struct queue *queue = chain->ops[0] == KVERBS_RECV ? &end->recv : &end->send;
	unsigned int first = queue->posted;
	struct kverbs_post arg = {
		.wr_id = next_wr_id(queue),
		.remote_addr = (uintptr_t)end->peer->buffer->slots[first % SLOTS],
		.rkey = end->peer->mr->rkey,
		.imm = KERNEL_IMM,
		.len = MESSAGE,
		.count = chain->count,
	};

	for (unsigned int i = 0; i < chain->count; i++)
		arg.ops[i] = chain->ops[i];
	MUST(!ioctl(end->kernel_fd, KVERBS_POST, &arg));
	queue->posted = first + arg.posted;
	return (struct posting){ arg.error, arg.posted };
}

int kernel_call(struct end *end, enum kverbs_call call)
{
	return ioctl(end->kernel_fd, KVERBS_CALL, (unsigned long)call) ? errno : 0;
}

struct kverbs_gather kernel_gather(struct end *end)
{
	struct kverbs_gather arg = {};

	MUST(!ioctl(end->kernel_fd, KVERBS_GATHER, &arg));
	for (unsigned int i = 0; i < arg.nr_completions; i++)
		record_completion(arg.wr_ids[i], arg.statuses[i]);
	for (unsigned int i = 0; i < arg.nr_events; i++)
		journal_add(&end->events, event_name(arg.events[i]));
	return arg;
}
