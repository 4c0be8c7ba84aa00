/* SPDX-License-Identifier: GPL-2.0 */
/* Ports, rules, and the descriptor of a kind of fault. */
#ifndef RXE_FI_RULE_H
#define RXE_FI_RULE_H

#include <linux/configfs.h>
#include <linux/slab.h>

#include "attr.h"
#include "device.h"

#define RXE_FI_MAX_PORTS	1024
#define RXE_FI_MAX_RULES	4096
#define RXE_FI_MAX_NAME		63
#define RXE_FI_PATH_SIZE	(2 * (RXE_FI_MAX_NAME + 1))
#define RXE_FI_ANY_DEVICE	"*"

/* Values of the settings direction, packet and queue */
enum { RXE_FI_RX, RXE_FI_TX, RXE_FI_ANY_DIRECTION };
enum { RXE_FI_REQUEST, RXE_FI_RESPONSE, RXE_FI_ANY_PACKET, RXE_FI_NO_PACKET };
enum { RXE_FI_SEND_QUEUE, RXE_FI_RECV_QUEUE, RXE_FI_ANY_QUEUE };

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

/* While it is enabled, only the atomic members of a rule change. */
struct rxe_fi_rule {
	struct list_head live;		/* in its ruleset */
	unsigned long points;		/* those that it listens at */
	u32 opcodes;			/* those that pass its filter, as bits */
	u32 classes;			/* of the lengths that pass it */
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

/**
 * struct rxe_fi_kind - a kind of fault
 * @name: as in the name of a rule's directory
 * @type: the events that it listens to
 * @attrs: its own attributes, up to one without a name
 * @size: of the settings that they describe
 * @is_state: "times" defaults to unlimited
 * @stacks: hits an event even if another rule does
 * @has_fire: its rules have "fire"
 * @check: optional; refuses, with rxe_fi_refuse(), settings that do not go together
 * @matches: optional; a further filter
 * @reserve: optional; gets what @inject needs. If it cannot, there is no hit.
 * @inject: optional; the effect, beyond what the hook makes of a hit
 * @is_device_wide: optional; if true, "fire" acts once on a device and not on each of its QPs
 * @release: optional; ends what @inject began and did not put on a device's agenda
 *
 * @matches, @reserve and @inject must not sleep.
 */
struct rxe_fi_kind {
	const char *name;
	enum rxe_fi_type type;
	const struct rxe_fi_attr *attrs;
	size_t size;
	bool is_state;
	bool stacks;
	bool has_fire;
	int (*check)(const struct rxe_fi_rule *rule);
	bool (*matches)(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event);
	bool (*reserve)(const struct rxe_fi_rule *rule, struct rxe_fi_event *event);
	void (*inject)(const struct rxe_fi_rule *rule, struct rxe_fi_event *event);
	bool (*is_device_wide)(const struct rxe_fi_rule *rule);
	void (*release)(const struct rxe_fi_rule *rule);
};

/* For is_device_wide */
static inline bool rxe_fi_always(const struct rxe_fi_rule *rule)
{
	return true;
}

static inline const void *rxe_fi_settings(const struct rxe_fi_rule *rule)
{
	return rule->own;
}

/* For a kind's table: the attribute that is kept in a member of its settings. */
#define RXE_FI_OWN(settings, member) \
	.name = #member, .offset = offsetof(struct rxe_fi_rule, own) + offsetof(settings, member)

#define RXE_FI_FILTER(member) \
	.name = #member, .offset = offsetof(struct rxe_fi_rule, filter.member)

/* For a kind's table: attributes that several kinds have. */
#define RXE_FI_DIRECTION(initial_) \
	{ RXE_FI_FILTER(direction), RXE_FI_ONE_OF(rxe_fi_direction_names), .initial = (initial_) }
#define RXE_FI_QUEUE(initial_) \
	{ RXE_FI_FILTER(queue), RXE_FI_ONE_OF(rxe_fi_queue_names), .initial = (initial_) }
#define RXE_FI_PACKET(last, initial_) \
	{ RXE_FI_FILTER(packet), .type = RXE_FI_ENUM, .names = rxe_fi_packet_names, \
	  .max = (last), .initial = (initial_) }

/* For a fault that acts on a packet, and for one that a packet only sets off */
#define RXE_FI_VICTIM_PACKET	RXE_FI_PACKET(RXE_FI_ANY_PACKET, RXE_FI_REQUEST)
#define RXE_FI_CUE_PACKET	RXE_FI_PACKET(RXE_FI_NO_PACKET, RXE_FI_ANY_PACKET)

#define RXE_FI_MAX_DELAY_US	(600 * USEC_PER_SEC)

/* faults/kinds.c */
#define RXE_FI_NR_KINDS 17
extern const struct rxe_fi_kind *const rxe_fi_kinds[RXE_FI_NR_KINDS];

/* settings.c */
extern const char *const rxe_fi_direction_names[RXE_FI_ANY_DIRECTION + 1];
extern const char *const rxe_fi_packet_names[RXE_FI_NO_PACKET + 1];
extern const char *const rxe_fi_queue_names[RXE_FI_ANY_QUEUE + 1];
const struct rxe_fi_attr *rxe_fi_setting(const struct rxe_fi_kind *kind, unsigned int index);
void rxe_fi_settings_init(struct rxe_fi_rule *rule);
int rxe_fi_setting_store(struct rxe_fi_rule *rule, const struct rxe_fi_attr *attr,
			 const char *page, size_t len);

/* rule.c: the lock guards ports, rules, rulesets and the list of devices. These need it. */
extern struct mutex rxe_fi_lock;
extern struct rxe_fi_ruleset rxe_fi_any_device;
extern s64 rxe_fi_finite_retries;
void rxe_fi_ruleset_init(struct rxe_fi_ruleset *set, const char *device);
int rxe_fi_rule_add(struct rxe_fi_rule *rule);
void rxe_fi_rule_remove(struct rxe_fi_rule *rule);
int rxe_fi_rule_enable(struct rxe_fi_rule *rule);
void rxe_fi_rule_disable(struct rxe_fi_rule *rule);
int rxe_fi_rule_fire(struct rxe_fi_rule *rule);
void rxe_fi_assign_rules(struct rxe_fi_dev *dev);
void rxe_fi_update_retries(void);

/* Logs why a rule cannot start, and gives the error for it. */
#define rxe_fi_refuse(rule, fmt, ...) \
	({ pr_warn("%s: " fmt "\n", (rule)->path, ##__VA_ARGS__); -EINVAL; })

/* match.c */
extern atomic_t rxe_fi_generation;	/* moves on when a rule or a QP's owner changes */
extern atomic_t rxe_fi_epoch;		/* moves on when the hooks wake up */
void rxe_fi_hooks_get(void);
void rxe_fi_hooks_put(void);
void rxe_fi_forget_wanted(void);
void rxe_fi_prepare_filter(struct rxe_fi_rule *rule);
bool rxe_fi_owner_matches(const struct rxe_fi_rule *rule, const struct rxe_fi_owner *owner,
			  const struct rxe_fi_qp *qp);

/* Lengths are classed by their highest bit. */
static inline unsigned int rxe_fi_length_class(u32 len)
{
	return fls(min_t(u32, len, INT_MAX));
}

/*
 * The classes of length, as bits, that a rule or the trace may want to see with this opcode
 * from this QP; all of them if that has yet to be found out. Hooks ask before they describe an
 * event, so rules for other QPs, opcodes or sizes cost next to nothing.
 */
static inline u32 rxe_fi_wanted(struct rxe_fi_qp *qp, enum rxe_fi_point point,
				enum rxe_fi_opcode opcode)
{
	u64 cached = atomic64_read(&qp->wanted[point][opcode]);

	if (unlikely(upper_32_bits(cached) != (u32)atomic_read(&rxe_fi_generation)))
		return U32_MAX;
	return lower_32_bits(cached);
}

static __always_inline bool rxe_fi_wants(struct rxe_fi_qp *qp, enum rxe_fi_point point,
					 enum rxe_fi_opcode opcode, u32 len)
{
	u32 classes = rxe_fi_wanted(qp, point, opcode);

	return classes && (classes & BIT(rxe_fi_length_class(len)));
}

static __always_inline bool rxe_fi_wants_wqe(struct rxe_fi_qp *qp, enum rxe_fi_point point,
					     const struct rxe_send_wqe *wqe)
{
	return rxe_fi_wants(qp, point, rxe_fi_wr_opcode(READ_ONCE(wqe->wr.opcode)),
			    wqe->dma.length);
}

static __always_inline bool rxe_fi_wants_packet(struct rxe_pkt_info *pkt, enum rxe_fi_point point)
{
	u32 classes = rxe_fi_wanted(to_fi_qp(&pkt->qp->ibqp), point, rxe_fi_packet_opcode(pkt));

	return classes && (classes & BIT(rxe_fi_length_class(payload_size(pkt))));
}

/* trigger.c */
u64 rxe_fi_draw(const struct rxe_fi_rule *rule, u64 match);
bool rxe_fi_claim(struct rxe_fi_rule *rule, struct rxe_fi_event *event, u64 match);
bool rxe_fi_claim_now(struct rxe_fi_rule *rule, struct rxe_fi_event *event);
void rxe_fi_inject(struct rxe_fi_rule *rule, struct rxe_fi_event *event);
ktime_t rxe_fi_fault_end(const struct rxe_fi_rule *rule, const struct rxe_fi_event *event);

/* configfs.c */
int rxe_fi_configfs_init(void);
void rxe_fi_configfs_exit(void);

/* rule_dir.c */
void rxe_fi_rule_dirs_init(void);
struct config_item *rxe_fi_make_rule(struct config_group *group, const char *name);
void rxe_fi_drop_rule(struct config_group *group, struct config_item *item);
int rxe_fi_make_path(char *path, size_t size, const char *parent, const char *name);

#endif /* RXE_FI_RULE_H */
