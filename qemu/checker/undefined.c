// SPDX-License-Identifier: GPL-2.0
/* The other half of the compiler's checks for undefined behaviour, for a kernel without UBSAN. */
#include "check.h"

#ifndef CONFIG_UBSAN

/* What the compiler says of each check starts with this. */
struct source_place {
	const char *file;
	u32 line;
	u32 column;
};

static void report_undefined(const char *what, const struct source_place *place, void *value,
			     unsigned long ip)
{
	unsigned long flags = records_lock();
	bool is_first = is_first_report(ip);

	records_unlock(flags);
	if (!is_first)
		return;
	report("UBSAN: %s in %s:%u:%u", what, kbasename(place->file), place->line, place->column);
	pr_err("the value is %#lx\n", (unsigned long)value);
	dump_stack();
	pr_err("end of report\n");
}

void __ubsan_handle_out_of_bounds(void *place, void *index)
{
	report_undefined("array-index-out-of-bounds", place, index, _RET_IP_);
}
EXPORT_SYMBOL(__ubsan_handle_out_of_bounds);

void __ubsan_handle_shift_out_of_bounds(void *place, void *value, void *count)
{
	report_undefined("shift-out-of-bounds", place, count, _RET_IP_);
}
EXPORT_SYMBOL(__ubsan_handle_shift_out_of_bounds);

void __ubsan_handle_load_invalid_value(void *place, void *value)
{
	report_undefined("invalid-load", place, value, _RET_IP_);
}
EXPORT_SYMBOL(__ubsan_handle_load_invalid_value);

#endif
