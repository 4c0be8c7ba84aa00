// SPDX-License-Identifier: GPL-2.0
/*
 * Lets fail_verb fail a program's ibv_post_send(), ibv_post_recv() and ibv_post_srq_recv(). rxe's
 * provider fills the queues without the kernel, so this first shows each chain to rxe_fi, in the
 * command that older drivers post with. Without the runner:
 *
 *	cc -shared -fPIC -o posts.so posts.c && LD_PRELOAD=./posts.so PROGRAM
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1
#endif
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Of a longer chain, rules see only so many requests. */
#define MAX_SHOWN 256

/* The three commands are laid out alike. Each request has one entry, with its whole length. */
struct question {
	struct ib_uverbs_cmd_hdr header;
	__u64 response;
	__u32 handle, wr_count, sge_count, wqe_size;
	struct ib_uverbs_send_wr wrs[];
};

static struct ibv_context_ops provider;

static __u32 total_length(const struct ibv_sge *list, int count)
{
	__u32 length = 0;

	while (count-- > 0)
		length += list[count].length;
	return length;
}

static void describe_send(struct ib_uverbs_send_wr *shown, const struct ibv_send_wr *wr, bool is_ud)
{
	shown->opcode = wr->opcode;
	shown->ex.imm_data = wr->imm_data;
	if (is_ud && wr->wr.ud.ah)
		shown->wr.ud.ah = wr->wr.ud.ah->handle;
}

/*
 * Returns the error that a rule gives, or 0. @accepted is then the number of requests before the one
 * that fails. One of @send and @recv is NULL.
 */
static int ask(struct ibv_context *context, __u32 command, __u32 handle, bool is_ud,
	       const struct ibv_send_wr *send, const struct ibv_recv_wr *recv, __u32 *accepted)
{
	struct ib_uverbs_post_send_resp answer = {};
	struct ib_uverbs_sge *sges;
	struct question *question;
	int saved = errno, err;
	__u32 count = 0;
	size_t size;

	for (const struct ibv_send_wr *wr = send; wr && count < MAX_SHOWN; wr = wr->next)
		count++;
	for (const struct ibv_recv_wr *wr = recv; wr && count < MAX_SHOWN; wr = wr->next)
		count++;
	size = sizeof(*question) + count * (sizeof(question->wrs[0]) + sizeof(*sges));
	question = calloc(1, size);
	if (!question)
		return 0;
	*question = (struct question){
		{ command, size / 4, sizeof(answer) / 4 }, (uintptr_t)&answer, handle, count, count,
		sizeof(question->wrs[0]),
	};
	sges = (struct ib_uverbs_sge *)&question->wrs[count];
	for (__u32 i = 0; i < count; i++) {
		question->wrs[i].num_sge = 1;
		if (send) {
			describe_send(&question->wrs[i], send, is_ud);
			sges[i].length = total_length(send->sg_list, send->num_sge);
			send = send->next;
		} else if (recv) {
			sges[i].length = total_length(recv->sg_list, recv->num_sge);
			recv = recv->next;
		}
	}
	/* The core refuses some opcodes itself, and then names no request. */
	err = write(context->cmd_fd, question, size) < 0 && answer.bad_wr ? errno : 0;
	*accepted = answer.bad_wr - 1;
	free(question);
	errno = saved;
	return err;
}

/* Posts the requests before the one that fails, as a chain of their own. */
#define POST_AND_FAIL(post, queue, wr, bad, err, accepted) ({		\
	__typeof__(wr) *link_ = &(wr), failed_;					\
	int posted_ = 0;							\
										\
	while ((accepted)-- && *link_)						\
		link_ = &(*link_)->next;					\
	failed_ = *link_;							\
	*link_ = NULL;								\
	if (wr)									\
		posted_ = post(queue, wr, bad);					\
	*link_ = failed_;							\
	if (!posted_)								\
		*(bad) = failed_;						\
	posted_ ?: (err);							\
})

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	__u32 accepted;
	int err = ask(qp->context, IB_USER_VERBS_CMD_POST_SEND, qp->handle,
		      qp->qp_type == IBV_QPT_UD, wr, NULL, &accepted);

	if (!err)
		return provider.post_send(qp, wr, bad);
	return POST_AND_FAIL(provider.post_send, qp, wr, bad, err, accepted);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	__u32 accepted;
	int err = ask(qp->context, IB_USER_VERBS_CMD_POST_RECV, qp->handle, false, NULL, wr,
		      &accepted);

	if (!err)
		return provider.post_recv(qp, wr, bad);
	return POST_AND_FAIL(provider.post_recv, qp, wr, bad, err, accepted);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	__u32 accepted;
	int err = ask(srq->context, IB_USER_VERBS_CMD_POST_SRQ_RECV, srq->handle, false, NULL, wr,
		      &accepted);

	if (!err)
		return provider.post_srq_recv(srq, wr, bad);
	return POST_AND_FAIL(provider.post_srq_recv, srq, wr, bad, err, accepted);
}

/* Another driver might take the question for a post. */
static bool is_rxe(const struct ibv_context *context)
{
	Dl_info library;

	return dladdr(context->ops.post_send, &library) && strstr(library.dli_fname, "librxe");
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	/* A plugin's libibverbs is not among the objects that RTLD_NEXT looks in. */
	void *library = dlopen("libibverbs.so.1", RTLD_LAZY);
	__typeof__(ibv_open_device) *open_it = dlsym(library, "ibv_open_device");
	struct ibv_context *context = open_it(device);

	if (context && is_rxe(context)) {
		provider = context->ops;
		context->ops.post_send = post_send;
		context->ops.post_recv = post_recv;
		context->ops.post_srq_recv = post_srq_recv;
	}
	return context;
}
