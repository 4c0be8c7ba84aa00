/* SPDX-License-Identifier: GPL-2.0 */
/* An end whose objects belong to kverbs.ko. */
#ifndef KERNEL_H
#define KERNEL_H

#include "../kverbs/kverbs.h"
#include "pair.h"

struct chain {
	enum kverbs_op ops[KVERBS_MAX_CHAIN];
	unsigned int count;
};

struct posting {
	int error, posted;
};

#define KERNEL_IMM	0x81234567

/* Loads kverbs.ko from the program's folder. False if it was not built. */
bool kverbs_load(void);
void kverbs_unload(void);

struct posting kernel_post_chain(struct end *end, const struct chain *chain);
#define kernel_post(end, ...)								\
	AT(kernel_post_chain(end, &(struct chain){					\
		{ __VA_ARGS__ }, ARRAY_SIZE(((enum kverbs_op[]){ __VA_ARGS__ })) }))

#define expect_posted(call, wanted_error, wanted_posted) do {		\
	struct posting seen = call;					\
									\
	expect_equal(seen.error, wanted_error);				\
	expect_equal(seen.posted, wanted_posted);			\
} while (0)

/* Records completions and events, and returns all that the module has seen. */
struct kverbs_gather kernel_gather(struct end *end);

/* Returns 0 or an errno. */
int kernel_call(struct end *end, enum kverbs_call call);

/* Between the files of the library. */
void kernel_create(struct end *end, const char *device);
void kernel_make_ready(struct end *end);

#endif
