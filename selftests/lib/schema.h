/* SPDX-License-Identifier: GPL-2.0 */
/* configfs-schema/rxe_fi.yaml, as schema_table.py turns it into C. Lists end with a NULL. */
#ifndef SCHEMA_H
#define SCHEMA_H

#include <stdbool.h>

enum type {
	TYPE_BOOL, TYPE_INT, TYPE_PERCENT, TYPE_ENUM, TYPE_ERRNO, TYPE_NAME, TYPE_ADDRESS,
	TYPE_MASK, TYPE_HEX, TYPE_TEXT,
};

struct attribute {
	const char *name;
	enum type type;
	bool shared;		/* a trigger, filter or counter */
	bool readable, writable;
	const char *initial;	/* NULL if the schema gives none */
	long long min, max;
	int max_length;
	const char * const *values;
	const char * const *prefixes;
	const char * const *printed;	/* pairs of a form and its value */
};

struct conflict {
	const char *when;
	const char * const *values;
	const char * const *forbids;
};

struct kind {
	const char *name;
	const struct attribute *attributes;
	const char * const *requires;
	const struct conflict *conflicts;
	int needs_checker;	/* which the runner's tests have, with a ULP to use it on */
};

struct limits {
	int ports, rules, name_length, held_packets, held_completions;
};

extern const struct attribute * const root_attributes, * const port_attributes;
extern const struct kind kinds[];
extern const int nr_kinds;
extern const struct limits limits;

const struct kind *find_kind(const char *name);
const struct attribute *find_attribute(const struct kind *kind, const char *name);
/* A valid value, other than the default, in the form in which it reads back. */
const char *example_value(const struct attribute *attribute);
/* " key=value" for each attribute without which the kind cannot be enabled. */
const char *required_settings(const struct kind *kind);

#define for_each_kind(k)	for (const struct kind *(k) = kinds; (k)->name; (k)++)
#define for_each_attribute(a, list) \
	for (const struct attribute *(a) = (list); (a)->name; (a)++)
#define for_each_word(w, list)	for (const char * const *(w) = (list); *(w); (w)++)

#endif
