// SPDX-License-Identifier: GPL-2.0
/*
 * 9p_server FILE ADDRESS: serves one 9P2000.L client over RDMA, and ends at the first error. Its
 * root directory has the file, under any name. A reply overwrites its request, and goes at once.
 */
#include <errno.h>
#include <fcntl.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../lib/step.h"

/* As in steps.sh */
#define PORT		"5640"
#define MESSAGE_BYTES	32768
#define DEPTH		8

#define HEADER_BYTES	7
#define FIDS		256
#define BASIC_STATUS	0x7ff

enum { RLERROR = 7, TLOPEN = 12, TGETATTR = 24, TFSYNC = 50, TVERSION = 100, TATTACH = 104,
       TFLUSH = 108, TWALK = 110, TREAD = 116, TWRITE = 118, TCLUNK = 120 };

static unsigned char messages[DEPTH + 1][MESSAGE_BYTES], *in, *out;
static bool is_file[FIDS];
static int store;

/* 9P is little-endian, as the guest is. */
static uint64_t get(size_t bytes)
{
	uint64_t value = 0;

	memcpy(&value, in, bytes);
	in += bytes;
	return value;
}

static void put(uint64_t value, size_t bytes)
{
	memcpy(out, &value, bytes);
	out += bytes;
}

static void put_qid(bool file)
{
	put(file ? 0 : 0x80, 1);
	put(0, 4);
	put(1 + file, 8);
}

static void put_status(bool file)
{
	put(BASIC_STATUS, 8);
	put_qid(file);
	put(file ? S_IFREG | 0600 : S_IFDIR | 0700, 4);
	put(0, 8);			/* the user and the group */
	put(1, 8);			/* links */
	put(0, 8);
	put(file ? lseek(store, 0, SEEK_END) : 0, 8);
	for (int i = 0; i < 12; i++)	/* blocks, times and versions */
		put(0, 8);
}

static int transfer(bool is_write)
{
	off_t at = get(8);
	size_t count = get(4);
	ssize_t done;

	if (count > (size_t)(MESSAGE_BYTES - HEADER_BYTES - 16))
		return EINVAL;
	done = is_write ? pwrite(store, in, count, at) : pread(store, out + 4, count, at);
	if (done < 0)
		return errno;
	put(done, 4);
	out += is_write ? 0 : done;
	return 0;
}

/* Returns an errno. All of these requests but two begin with a fid. */
static int answer(int type)
{
	bool *file = &is_file[get(4) % FIDS], *walked;

	switch (type) {
	case TVERSION:
		out += 4 + 2 + strlen("9P2000.L");
		return 0;
	case TATTACH:
		*file = false;
		put_qid(false);
		return 0;
	case TWALK:
		walked = &is_file[get(4) % FIDS];
		if (get(2)) {
			*walked = true;
			put(1, 2);
			put_qid(true);
		} else {
			*walked = *file;
			put(0, 2);
		}
		return 0;
	case TGETATTR:
		put_status(*file);
		return 0;
	case TLOPEN:
		put_qid(*file);
		put(0, 4);
		return 0;
	case TREAD:
	case TWRITE:
		return transfer(type == TWRITE);
	default:
		return type == TFSYNC || type == TCLUNK || type == TFLUSH ? 0 : EOPNOTSUPP;
	}
}

/* Returns the length of the reply. */
static size_t serve(unsigned char *message)
{
	int type = message[4], error;
	size_t len;

	in = out = message + HEADER_BYTES;
	error = answer(type);
	if (error)
		put(error, 4);
	len = out - message;
	out = message;
	put(len, 4);
	put(error ? RLERROR : type + 1, 1);
	return len;
}

static void must(bool ok)
{
	if (!ok)
		exit(STEP_ULP_ERROR);
}

int main(int argc, char **argv)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP }, *info;
	struct ibv_qp_init_attr qp = { .cap = { 1, DEPTH + 1, 1, 1, 0 }, .sq_sig_all = 1 };
	struct rdma_cm_id *listener, *id;
	struct ibv_mr *mr;
	struct ibv_wc wc;

	store = argc == 3 ? open(argv[1], O_RDWR) : -1;
	if (store < 0 || rdma_getaddrinfo(argv[2], PORT, &hints, &info))
		step_broken("usage: 9p_server FILE ADDRESS");
	must(!rdma_create_ep(&listener, info, NULL, &qp));
	must(!rdma_listen(listener, 1));
	must(!rdma_get_request(listener, &id));
	mr = rdma_reg_msgs(id, messages, sizeof(messages));
	must(mr);
	for (size_t i = 0; i < ARRAY_SIZE(messages); i++)
		must(!rdma_post_recv(id, messages[i], messages[i], MESSAGE_BYTES, mr));
	must(!rdma_accept(id, NULL));
	for (;;) {
		unsigned char *message;

		must(rdma_get_recv_comp(id, &wc) == 1 && wc.status == IBV_WC_SUCCESS);
		message = (unsigned char *)(uintptr_t)wc.wr_id;
		must(!rdma_post_send(id, NULL, message, serve(message), mr, 0) &&
		     rdma_get_send_comp(id, &wc) == 1 && wc.status == IBV_WC_SUCCESS &&
		     !rdma_post_recv(id, message, message, MESSAGE_BYTES, mr));
	}
}
