/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds, in the order of the schema. */
#ifndef RXE_FI_KINDS_H
#define RXE_FI_KINDS_H

#include "rules/kind.h"
#include "rxe_fi_kind_list.h"

extern const struct rxe_fi_kind *const rxe_fi_kinds[RXE_FI_NR_KINDS];

#endif /* RXE_FI_KINDS_H */
