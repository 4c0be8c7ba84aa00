// SPDX-License-Identifier: GPL-2.0
/* The kinds are compiled as one unit, for the reason given in core.c. list.awk names them. */
#include "faults/kinds.h"
#include "rxe_fi_kind_files.h"

const struct rxe_fi_kind *const rxe_fi_kinds[] = { RXE_FI_KINDS };
