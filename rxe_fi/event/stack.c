// SPDX-License-Identifier: GPL-2.0
/* The functions that led to an event. */
#include <linux/hash.h>
#include <linux/kallsyms.h>
#include <linux/stacktrace.h>

#include "event/event.h"

#define TRACED_FRAMES	7
#define KNOWN_BITS	9

/* The kernel reads all of a module's symbols to name one address, and the same few keep coming. */
static struct known_symbol {
	unsigned long address;
	char text[120];
} known_symbols[1 << KNOWN_BITS];
static DEFINE_RAW_SPINLOCK(known_symbols_lock);

/* Whenever a module's code comes or goes. */
void rxe_fi_forget_symbols(void)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&known_symbols_lock, flags);
	for (size_t i = 0; i < ARRAY_SIZE(known_symbols); i++)
		known_symbols[i].address = 0;
	raw_spin_unlock_irqrestore(&known_symbols_lock, flags);
}

static void name_address(char *buf, unsigned long address)
{
	struct known_symbol *known = &known_symbols[hash_long(address, KNOWN_BITS)];
	unsigned long flags;

	raw_spin_lock_irqsave(&known_symbols_lock, flags);
	if (known->address == address) {
		strscpy(buf, known->text, KSYM_SYMBOL_LEN);
	} else {
		sprint_symbol_no_offset(buf, address);
		known->address = strscpy(known->text, buf, sizeof(known->text)) < 0 ? 0 : address;
	}
	raw_spin_unlock_irqrestore(&known_symbols_lock, flags);
}

static void capture(struct rxe_fi_stack *stack)
{
#ifdef CONFIG_STACKTRACE
	if (!stack->depth)
		stack->depth = stack_trace_save(stack->frames, ARRAY_SIZE(stack->frames), 0);
#endif
}

/*
 * Leaves the function's bare name in @buf, which takes KSYM_SYMBOL_LEN bytes. Returns its
 * module, or "" if it is built in, or NULL for a frame of our own or the checker's.
 */
static const char *look_up(char *buf, unsigned long address)
{
	char *module;

	if (within_module(address, THIS_MODULE))
		return NULL;
	/* After a call at its very end, a function's return address is in the next one. */
	name_address(buf, address - 1);
	module = strchrnul(buf, '[');
	if (*module)
		*strchrnul(++module, ']') = '\0';
	buf[strcspn(buf, ". ")] = '\0';
	return strcmp(module, "ulp_check") ? module : NULL;
}

bool rxe_fi_called_by(struct rxe_fi_stack *stack, const char *function)
{
	size_t len = strcspn(function, ".");
	char name[KSYM_SYMBOL_LEN];

	capture(stack);
	for (unsigned int i = 0; i < stack->depth; i++)
		if (look_up(name, stack->frames[i]) && !strncasecmp(name, function, len) &&
		    !name[len])
			return true;
	return false;
}

/* Whether the core posts to drain a QP. If the kernel cannot tell, it may be so. */
bool rxe_fi_is_drain(struct rxe_fi_stack *stack)
{
	char name[KSYM_SYMBOL_LEN];

	capture(stack);
	for (unsigned int i = 0; i < stack->depth; i++)
		if (look_up(name, stack->frames[i]))
			return strstr(name, "ib_drain_");
	return true;
}

/*
 * A DMA mapping has no owner but the module that asks for it, maybe through the core's helpers
 * or a wrapper of the DMA API. False for those of QP 1.
 */
bool rxe_fi_find_mapper(struct rxe_fi_stack *stack, struct rxe_fi_owner *owner)
{
	char name[KSYM_SYMBOL_LEN];

	*owner = rxe_fi_nobody;
	capture(stack);
	for (unsigned int i = 0; i < stack->depth; i++) {
		const char *module = look_up(name, stack->frames[i]);

		if (!module)
			continue;
		if (!strcmp(name, "ib_send_mad") || !strcmp(name, "ib_mad_post_receive_mads"))
			return false;
		if (!*module || !strcmp(module, "ib_core") || strstr(name, "_dma_map_"))
			continue;
		strscpy(owner->ulp, strcmp(module, "ib_uverbs") ? rxe_fi_ulp_of_module(module) :
			"user", sizeof(owner->ulp));
		break;
	}
	return true;
}

/* A CM id keeps its owner's name to itself, but its event handler is the owner's code. */
void rxe_fi_owner_of_handler(struct rxe_fi_owner *owner, const void *handler)
{
	char name[KSYM_SYMBOL_LEN];
	const char *module = look_up(name, (unsigned long)handler + 1) ?: "";

	*owner = rxe_fi_nobody;
	strscpy(owner->ulp, strcmp(module, "rdma_ucm") ? rxe_fi_ulp_of_module(module) : "user",
		sizeof(owner->ulp));
}

/* Writes "f1,f2@module,...", innermost first, with as many whole names as fit. */
void rxe_fi_format_stack(char *buf, size_t size, struct rxe_fi_event *event)
{
	struct rxe_fi_stack *stack = event->stack;
	char name[KSYM_SYMBOL_LEN];
	unsigned int frames = 0;
	size_t len = 0;

	capture(stack);
	strscpy(buf, "-", size);
	for (unsigned int i = 0; i < stack->depth && frames < TRACED_FRAMES; i++) {
		const char *module = look_up(name, stack->frames[i]);

		/* The DMA API's own frames are the same each time. */
		if (!module || (event->point == RXE_FI_AT_DMA && !frames && !*module))
			continue;
		if (len + strlen(name) + strlen(module) + sizeof(",@") > size)
			break;
		len += scnprintf(buf + len, size - len, "%s%s%s%s", frames++ ? "," : "", name,
				 *module ? "@" : "", module);
	}
}
