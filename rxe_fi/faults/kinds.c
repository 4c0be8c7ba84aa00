// SPDX-License-Identifier: GPL-2.0
/* The list of kinds. They are compiled as one unit, for the reason given in core.c. */
#include "async_event.c"
#include "corrupt.c"
#include "cq_overflow.c"
#include "delay.c"
#include "device_reset.c"
#include "drop.c"
#include "drop_cm.c"
#include "duplicate.c"
#include "fail_verb.c"
#include "flush.c"
#include "hold.c"
#include "limit.c"
#include "port_down.c"
#include "refuse_connect.c"
#include "remote_access.c"
#include "rnr.c"
#include "wc_error.c"

const struct rxe_fi_kind *const rxe_fi_kinds[] = {
	&cq_overflow_kind,
	&drop_kind,
	&remote_access_kind,
	&refuse_connect_kind,
	&fail_verb_kind,
	&flush_kind,
	&wc_error_kind,
	&rnr_kind,
	&delay_kind,
	&duplicate_kind,
	&corrupt_kind,
	&drop_cm_kind,
	&hold_kind,
	&async_event_kind,
	&port_down_kind,
	&limit_kind,
	&device_reset_kind,
};
