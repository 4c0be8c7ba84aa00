/* SPDX-License-Identifier: GPL-2.0 */
/* All that the hooks know of rules. */
#ifndef RXE_FI_MATCH_H
#define RXE_FI_MATCH_H

#include "device/device.h"

/* match.c: shows the event to the rules, in any context. True if one of them hit it. */
bool rxe_fi_offer(struct rxe_fi_event *event);
void rxe_fi_offer_to(struct rxe_fi_rule *rule, struct rxe_fi_event *event);

/* match.c: whether a rule or the trace may want events of this type from the device. */
bool rxe_fi_is_heard(struct rxe_fi_dev *dev, enum rxe_fi_type type);

/* rule.c: gives the device the rules for its name. Needs rxe_fi_lock. */
void rxe_fi_assign_rules(struct rxe_fi_dev *dev);

#endif /* RXE_FI_MATCH_H */
