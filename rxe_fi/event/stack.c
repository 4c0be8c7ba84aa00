// SPDX-License-Identifier: GPL-2.0
/* The functions that led to an event. */
#include <linux/hash.h>
#include <linux/kallsyms.h>
#include <linux/stacktrace.h>

#include "event/event.h"

#define TRACED_FRAMES	7
#define KNOWN_BITS	9

struct symbol {
	unsigned long address;
	char name[128];			/* without .isra.0 or .cold */
	char module[MODULE_NAME_LEN];	/* empty if it is built in */
};

/* The kernel reads all of a module's symbols to name one address, and the same few keep coming. */
static struct symbol known_symbols[1 << KNOWN_BITS];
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

static void learn(struct symbol *symbol, unsigned long address)
{
	static char text[KSYM_SYMBOL_LEN];
	char *module;

	lockdep_assert_held(&known_symbols_lock);
	sprint_symbol_no_offset(text, address);
	module = strchrnul(text, '[');
	if (*module)
		*strchrnul(++module, ']') = '\0';
	text[strcspn(text, ". ")] = '\0';
	symbol->address = address;
	strscpy(symbol->name, text, sizeof(symbol->name));
	strscpy(symbol->module, module, sizeof(symbol->module));
}

static void capture(struct rxe_fi_stack *stack)
{
#ifdef CONFIG_STACKTRACE
	if (!stack->depth)
		stack->depth = stack_trace_save(stack->frames, ARRAY_SIZE(stack->frames), 0);
#endif
}

/* Takes a return address. Returns false for a frame of our own or the checker's. */
static bool look_up(struct symbol *symbol, unsigned long address)
{
	struct symbol *known;
	unsigned long flags;

	if (within_module(address, THIS_MODULE))
		return false;
	/* After a call at its very end, a function's return address is in the next one. */
	address--;
	known = &known_symbols[hash_long(address, KNOWN_BITS)];
	raw_spin_lock_irqsave(&known_symbols_lock, flags);
	if (known->address != address)
		learn(known, address);
	*symbol = *known;
	raw_spin_unlock_irqrestore(&known_symbols_lock, flags);
	return strcmp(symbol->module, "ulp_check");
}

bool rxe_fi_called_by(struct rxe_fi_stack *stack, const char *function)
{
	size_t len = strcspn(function, ".");
	struct symbol symbol;

	capture(stack);
	for (unsigned int i = 0; i < stack->depth; i++)
		if (look_up(&symbol, stack->frames[i]) &&
		    !strncasecmp(symbol.name, function, len) && !symbol.name[len])
			return true;
	return false;
}

/* Whether the core posts to drain a QP. If the kernel cannot tell, it may be so. */
bool rxe_fi_is_drain(struct rxe_fi_stack *stack)
{
	struct symbol symbol;

	capture(stack);
	for (unsigned int i = 0; i < stack->depth; i++)
		if (look_up(&symbol, stack->frames[i]))
			return strstr(symbol.name, "ib_drain_");
	return true;
}

/*
 * A DMA mapping has no owner but the module that asks for it, maybe through the core's helpers
 * or a wrapper of the DMA API. False for those of QP 1.
 */
bool rxe_fi_find_mapper(struct rxe_fi_stack *stack, struct rxe_fi_owner *owner)
{
	struct symbol symbol;
	const char *name = symbol.name, *module = symbol.module;

	*owner = rxe_fi_nobody;
	capture(stack);
	for (unsigned int i = 0; i < stack->depth; i++) {
		if (!look_up(&symbol, stack->frames[i]))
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
	struct symbol symbol;
	const char *module = look_up(&symbol, (unsigned long)handler + 1) ? symbol.module : "";

	*owner = rxe_fi_nobody;
	strscpy(owner->ulp, strcmp(module, "rdma_ucm") ? rxe_fi_ulp_of_module(module) : "user",
		sizeof(owner->ulp));
}

/* Writes "f1,f2@module,...", innermost first, with as many whole names as fit. */
void rxe_fi_format_stack(char *buf, size_t size, struct rxe_fi_event *event)
{
	struct rxe_fi_stack *stack = event->stack;
	unsigned int frames = 0;
	struct symbol symbol;
	size_t len = 0;

	capture(stack);
	strscpy(buf, "-", size);
	for (unsigned int i = 0; i < stack->depth && frames < TRACED_FRAMES; i++) {
		/* The DMA API's own frames are the same each time. */
		if (!look_up(&symbol, stack->frames[i]) ||
		    (event->point == RXE_FI_AT_DMA && !frames && !*symbol.module))
			continue;
		if (len + strlen(symbol.name) + strlen(symbol.module) + sizeof(",@") > size)
			break;
		/* A census comes here for every frame, and scnprintf() would double its cost. */
		if (frames++)
			buf[len++] = ',';
		len += strscpy(buf + len, symbol.name, size - len);
		if (*symbol.module) {
			buf[len++] = '@';
			len += strscpy(buf + len, symbol.module, size - len);
		}
	}
}
