// SPDX-License-Identifier: GPL-2.0
/*
 * Parsing rxe's headers takes several times as long as compiling any one of these files, and
 * the module is rebuilt for every kernel under test. So they are one unit, as in kernel/sched.
 */
#include "agenda.c"
#include "async.c"
#include "attr.c"
#include "cm.c"
#include "configfs.c"
#include "conn.c"
#include "cq.c"
#include "device.c"
#include "link.c"
#include "main.c"
#include "match.c"
#include "names.c"
#include "op.c"
#include "owner.c"
#include "packet.c"
#include "place.c"
#include "qp.c"
#include "rule.c"
#include "rule_dir.c"
#include "settings.c"
#include "stack.c"
#include "transport.c"
#include "trigger.c"
#include "verbs.c"
