/* SPDX-License-Identifier: GPL-2.0 */
/* Ports and rules, and the life of a rule. */
#ifndef RXE_FI_RULE_H
#define RXE_FI_RULE_H

#include <linux/configfs.h>
#include <linux/slab.h>

#include "device/device.h"
#include "rules/attr.h"

#define RXE_FI_MAX_PORTS	1024
#define RXE_FI_MAX_RULES	4096
#define RXE_FI_MAX_NAME		63
#define RXE_FI_PATH_SIZE	(2 * (RXE_FI_MAX_NAME + 1))
#define RXE_FI_ANY_DEVICE	"*"

/* Values of finite_retries */
enum { RXE_FI_RETRIES_AUTO, RXE_FI_RETRIES_ENDLESS, RXE_FI_RETRIES_FINITE };

struct rxe_fi_port {
	struct config_group group;
	char path[RXE_FI_MAX_NAME + 1];	/* its name as one word, for the log and the trace */
	char device[IB_DEVICE_NAME_MAX];
	unsigned int nr_enabled;
};

struct rxe_fi_filter {
	s64 opcode;
	s64 min_len;
	s64 max_len;
	struct rxe_fi_mask imm;
	s64 qpn;
	s64 role;
	s64 service;
	struct in6_addr peer;
	char ulp[RXE_FI_ULP_SIZE];
	char caller[128];
	s64 direction;
	s64 packet;
	s64 queue;
	s64 verb;
	s64 state;
	s64 message;
};

struct rxe_fi_trigger {
	s64 nth;
	s64 times;
	s64 interval;
	s64 probability;
	s64 seed;
	s64 duration_ms;
	char after[RXE_FI_PATH_SIZE];
	bool times_written;
};

/* While it is enabled, only the atomic members of a rule, and "cued", change. */
struct rxe_fi_rule {
	struct list_head live;		/* in its ruleset */
	enum rxe_fi_type type;		/* of the events that it listens to */
	unsigned long points;		/* those that it listens at */
	u32 opcodes;			/* those that pass its filter, as bits */
	u32 classes;			/* of the lengths that pass it */
	u32 stream;			/* of random numbers, among those of its seed */
	const char *ulp;		/* the filter, by the name that events use */
	struct rxe_fi_filter filter;
	struct rxe_fi_trigger trigger;
	struct rxe_fi_rule *after;
	const struct rxe_fi_kind *kind;

	atomic64_t matched;
	atomic64_t claimed;		/* injected, and hits that are still being prepared */
	atomic64_t injected;
	atomic64_t ends_at;		/* 0 before the first hit, or with no duration */

	struct config_item item;
	struct list_head node;		/* in the list of all rules */
	struct rxe_fi_port *port;
	struct rxe_fi_ruleset *set;	/* NULL while it is disabled */
	bool listens;			/* its kind's start() has yet to be undone */
	s64 cued;			/* the hits of "after" that it has been fired for */
	bool started;			/* enabled or fired, and not stopped since */
	char path[RXE_FI_PATH_SIZE];

	u64 own[];			/* the kind's settings */
};

/* The enabled rules of all ports that name one device, oldest first. */
struct rxe_fi_ruleset {
	struct list_head rules[RXE_FI_NR_TYPES];
	struct list_head node;
	unsigned int nr_rules;
	char device[IB_DEVICE_NAME_MAX];
};

/* rule.c: these need rxe_fi_lock. */
extern s64 rxe_fi_finite_retries;
void rxe_fi_ruleset_init(struct rxe_fi_ruleset *set, const char *device);
int rxe_fi_rule_add(struct rxe_fi_rule *rule);
void rxe_fi_rule_remove(struct rxe_fi_rule *rule);
int rxe_fi_rule_enable(struct rxe_fi_rule *rule);
void rxe_fi_rule_disable(struct rxe_fi_rule *rule);
int rxe_fi_rule_fire(struct rxe_fi_rule *rule);
void rxe_fi_update_retries(void);

/* rule.c: from any context */
void rxe_fi_fire_cued(void);

/* match.c */
extern struct rxe_fi_ruleset rxe_fi_any_device;
void rxe_fi_prepare_filter(struct rxe_fi_rule *rule);
bool rxe_fi_owner_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_owner *owner,
			  const struct rxe_fi_qp *qp);

/* possible.c */
int rxe_fi_check_can_match(const struct rxe_fi_rule *rule);

/* trigger.c */
bool rxe_fi_claim(struct rxe_fi_rule *rule, struct rxe_fi_event *event, u64 match);
bool rxe_fi_claim_now(struct rxe_fi_rule *rule, struct rxe_fi_event *event);
void rxe_fi_inject(struct rxe_fi_rule *rule, struct rxe_fi_event *event);

#endif /* RXE_FI_RULE_H */
