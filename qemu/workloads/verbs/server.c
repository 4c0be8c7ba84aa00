// SPDX-License-Identifier: GPL-2.0
/* Opens a file's pages to RDMA and echoes messages, for one client at a time. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../lib/step.h"
#include "link.h"

/* Left by a server that has given up its device, but not by one that has crashed. */
#define GAVE_UP "/run/verbs.gave-up"

static struct link client;
static void *store;

/* A new client displaces the old one, so that no write of the old one's can land later. */
static void accept_client(struct rdma_cm_id *id)
{
	struct store_key key = { .address = (uintptr_t)store };
	struct rdma_conn_param param = {
		.private_data = &key,
		.private_data_len = sizeof(key),
		.responder_resources = LINK_DEPTH,
		.rnr_retry_count = 7,
	};

	link_close(&client);
	client.id = id;
	if (link_open(&client, store, IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)) {
		key.rkey = client.data->rkey;
		if (succeeded(!rdma_accept(id, &param), "rdma_accept"))
			return;
	}
	rdma_reject(id, NULL, 0);
	link_close(&client);
}

static void handle_cm_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_event *event, copy;

	if (!succeeded(!rdma_get_cm_event(channel, &event), "rdma_get_cm_event"))
		return;
	/* An id cannot be destroyed while one of its events is unacknowledged. */
	copy = *event;
	rdma_ack_cm_event(event);

	if (copy.event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		exit(STEP_ULP_ERROR);
	if (copy.event == RDMA_CM_EVENT_CONNECT_REQUEST)
		accept_client(copy.id);
	else if (copy.id == client.id && copy.event != RDMA_CM_EVENT_ESTABLISHED)
		link_close(&client);
}

static bool echo(uint32_t len)
{
	memcpy(client.sent, client.received, len);
	return link_post_receive(&client) &&
	       link_post(&client, (struct ibv_send_wr){ .opcode = IBV_WR_SEND }, client.messages,
			 client.sent, len);
}

static enum link_news await_client(struct rdma_cm_id *listener)
{
	struct pollfd fds[] = {
		{ .fd = listener->channel->fd, .events = POLLIN },
		{ .fd = listener->verbs->async_fd, .events = POLLIN },
	};

	while (poll(fds, ARRAY_SIZE(fds), -1) > 0 && fds[1].revents)
		handle_device_event(listener->verbs);
	return LINK_CM_EVENT;
}

static _Noreturn void serve(struct rdma_cm_id *listener)
{
	for (;;) {
		struct ibv_wc wc = { 0 };
		enum link_news news = client.id ? link_wait(&client, &wc, -1) : await_client(listener);

		if (news == LINK_CM_EVENT)
			handle_cm_event(listener->channel);
		else if (news == LINK_FAILED || (wc.opcode == IBV_WC_RECV && !echo(wc.byte_len)))
			link_close(&client);
	}
}

static struct rdma_cm_id *listen_on(const char *text)
{
	struct sockaddr_in address = link_address(text, LINK_PORT);
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id;

	if (!succeeded(channel, "rdma_create_event_channel") ||
	    !succeeded(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP), "rdma_create_id") ||
	    !succeeded(!rdma_bind_addr(id, (struct sockaddr *)&address), "rdma_bind_addr") ||
	    !succeeded(!rdma_listen(id, 1), "rdma_listen"))
		exit(STEP_ULP_ERROR);
	return id;
}

static void give_up(void)
{
	close(creat(GAVE_UP, 0600));
}

/* Leaves a child serving. It holds a lock on the store, by which stop() finds it. */
static int launch(int fd, const char *address)
{
	struct flock lock = { .l_type = F_WRLCK };
	struct rdma_cm_id *listener;
	char status = STEP_ULP_ERROR;
	int ready[2];
	pid_t child;

	if (ftruncate(fd, STORE_BYTES) || pipe(ready))
		step_broken("cannot prepare the store: %m");
	store = mmap(NULL, STORE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	child = store == MAP_FAILED ? -1 : fork();
	if (child < 0)
		step_broken("cannot start the server: %m");
	if (child) {
		close(ready[1]);
		return read(ready[0], &status, 1) == 1 ? status : STEP_ULP_ERROR;
	}

	if (fcntl(fd, F_SETLK, &lock))
		step_broken("another server has the store");
	unlink(GAVE_UP);
	atexit(give_up);
	listener = listen_on(address);
	status = STEP_DONE;
	if (write(ready[1], &status, 1) != 1)
		step_broken("cannot tell the parent: %m");
	serve(listener);
}

/* Returns when the kernel has released all that the server had open. */
static int stop(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };
	struct pollfd server = { .events = POLLIN };

	if (fcntl(fd, F_GETLK, &lock))
		step_broken("cannot look for the server: %m");
	if (lock.l_type == F_UNLCK)
		return STEP_DONE;
	server.fd = syscall(SYS_pidfd_open, lock.l_pid, 0);
	if (server.fd >= 0 && !kill(lock.l_pid, SIGTERM))
		poll(&server, 1, -1);
	return STEP_DONE;
}

int main(int argc, char **argv)
{
	bool starting = argc == 4 && !strcmp(argv[1], "start");
	bool reviving = argc == 4 && !strcmp(argv[1], "revive");
	int fd;

	if (!starting && !reviving && (argc != 3 || strcmp(argv[1], "stop") != 0))
		step_broken("usage: verbs_server start|revive STORE ADDRESS | stop STORE");
	if (reviving && access(GAVE_UP, F_OK))
		return STEP_DONE;
	setlinebuf(stdout);
	fd = open(argv[2], O_RDWR | O_CREAT, 0600);
	if (fd < 0)
		step_broken("cannot open %s: %m", argv[2]);
	if (reviving)
		stop(fd);
	return starting || reviving ? launch(fd, argv[3]) : stop(fd);
}
