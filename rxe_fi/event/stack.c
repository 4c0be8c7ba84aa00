// SPDX-License-Identifier: GPL-2.0
/* The functions that led to a verb call, for the filter "caller" and the trace. */
#include <linux/kallsyms.h>
#include <linux/stacktrace.h>

#include "event/event.h"

#define TRACED_FRAMES 7

static void capture(struct rxe_fi_call *call)
{
#ifdef CONFIG_STACKTRACE
	if (!call->depth)
		call->depth = stack_trace_save(call->stack, ARRAY_SIZE(call->stack), 0);
#endif
}

/*
 * Leaves the function's bare name in @buf, which takes KSYM_SYMBOL_LEN bytes. Returns its
 * module, or "" if it is built in, or NULL for a frame of our own.
 */
static const char *look_up(char *buf, unsigned long address)
{
	char *module;

	if (within_module(address, THIS_MODULE))
		return NULL;
	/* After a call at its very end, a function's return address is in the next one. */
	sprint_symbol_no_offset(buf, address - 1);
	module = strchrnul(buf, '[');
	if (*module)
		*strchrnul(++module, ']') = '\0';
	buf[strcspn(buf, ". ")] = '\0';
	return module;
}

bool rxe_fi_called_by(struct rxe_fi_call *call, const char *function)
{
	size_t len = strcspn(function, ".");
	char name[KSYM_SYMBOL_LEN];

	capture(call);
	for (unsigned int i = 0; i < call->depth; i++)
		if (look_up(name, call->stack[i]) && !strncasecmp(name, function, len) &&
		    !name[len])
			return true;
	return false;
}

/* Writes "f1,f2@module,...", innermost first, with as many whole names as fit. */
void rxe_fi_format_stack(char *buf, size_t size, struct rxe_fi_call *call)
{
	char name[KSYM_SYMBOL_LEN];
	unsigned int frames = 0;
	size_t len = 0;

	capture(call);
	strscpy(buf, "-", size);
	for (unsigned int i = 0; i < call->depth && frames < TRACED_FRAMES; i++) {
		const char *module = look_up(name, call->stack[i]);

		if (!module)
			continue;
		if (len + strlen(name) + strlen(module) + sizeof(",@") > size)
			break;
		len += scnprintf(buf + len, size - len, "%s%s%s%s", frames++ ? "," : "", name,
				 *module ? "@" : "", module);
	}
}
