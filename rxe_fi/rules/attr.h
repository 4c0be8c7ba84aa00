/* SPDX-License-Identifier: GPL-2.0 */
/* Attributes described by tables, with the types of configfs-schema/rxe_fi.yaml. */
#ifndef RXE_FI_ATTR_H
#define RXE_FI_ATTR_H

#include "event/event.h"

#define RXE_FI_PERCENT	10000	/* a percentage is kept in these parts of one percent */
#define RXE_FI_ALWAYS	(100 * RXE_FI_PERCENT)

enum rxe_fi_attr_type {
	/* Kept in an s64 */
	RXE_FI_BOOL,
	RXE_FI_INT,
	RXE_FI_PERCENTAGE,
	RXE_FI_ENUM,
	RXE_FI_ERRNO,
	/* Kept in max + 1 characters */
	RXE_FI_NAME,
	RXE_FI_TEXT,
	RXE_FI_HEX,
	/* Kept in the structures of these names */
	RXE_FI_IN6_ADDR,
	RXE_FI_MASK,
};

struct rxe_fi_mask {
	bool set;
	u32 value;
	u32 mask;
};

struct rxe_fi_phrase {
	int value;
	const char *text;
};

struct rxe_fi_attr {
	const char *name;
	enum rxe_fi_attr_type type;
	size_t offset;
	s64 min;
	s64 max;			/* of a number, an enum's value or a string's length */
	s64 initial;			/* of a number or an enum */
	bool optional;			/* takes the empty value; as a number that is RXE_FI_NONE */
	const char *const *names;	/* of an enum's values; may have holes */
	const char *const *prefixes;	/* ends with NULL */
	const struct rxe_fi_phrase *phrases;	/* how logs print an enum; it then takes numbers too */
};

#define RXE_FI_RANGE(min_, max_)	.type = RXE_FI_INT, .min = (min_), .max = (max_)
#define RXE_FI_ONE_OF(names_)		.type = RXE_FI_ENUM, .names = (names_), \
					.max = ARRAY_SIZE(names_) - 1
#define RXE_FI_EMPTY			.optional = true, .initial = RXE_FI_NONE
#define RXE_FI_PREFIXES(...)		.prefixes = (const char *const []){ __VA_ARGS__, NULL }

#endif /* RXE_FI_ATTR_H */
