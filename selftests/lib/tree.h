/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The configfs tree. Paths are relative to its root. A rule is written as
 * "PORT/RULE key=value ..."; the ports "client" and "server" are made on
 * demand for those devices, and any other for every device.
 */
#ifndef TREE_H
#define TREE_H

#include "check.h"

#define CONFIGFS	"/sys/kernel/config"
#define TREE		CONFIGFS "/rxe_fi"

/* These return 0 or an errno. */
int try_mkdir(const char *path);
int try_rmdir(const char *path);
int try_set(const char *dir, const char *name, const char *value);

void tree_set(const char *dir, const char *name, const char *value);
const char *tree_get(const char *dir, const char *name);
void tree_expect(const char *dir, const char *name, const char *wanted);
void tree_make_rule(const char *rule, bool enable);
void tree_expect_counts(const char *rule, long nr_matched, long nr_injected);
void tree_clear(void);
/* Enabling @rule fails, and the log gives a reason that has @reason in it. */
void tree_expect_not_enabled(const char *rule, const char *reason);

long matched(const char *rule);
long injected(const char *rule);

#define set(dir, name, value)		AT(tree_set(dir, name, value))
#define expect_attr(dir, name, wanted)	AT(tree_expect(dir, name, wanted))
#define make_rule(...)			AT(tree_make_rule(text(__VA_ARGS__), false))
#define arm(...)			AT(tree_make_rule(text(__VA_ARGS__), true))
#define disarm(rule)			set(rule, "enable", "0")
#define fire(rule)			set(rule, "fire", "1")
#define expect_not_enabled(rule, reason) AT(tree_expect_not_enabled(rule, reason))
#define expect_counts(rule, m, i)	AT(tree_expect_counts(rule, m, i))

#endif
