# SPDX-License-Identifier: GPL-2.0
#
#   KSRC               the source of the kernel to build for, as an absolute path
#   MODNAME            rxe_fi, or rdma_rxe to take the stock driver's place
#   RXE_FI_SKIP_MENDS  mends to leave out, separated by commas, or all
#   RXE_FI_GCOV        1 to profile the module with gcov

KSRC ?= $(abspath $(srctree))
MODNAME ?= rxe_fi

fork := build/rxe

# The copy has to be there before make looks at the age of any object.
ifneq ($(filter %/Makefile.build,$(MAKEFILE_LIST)),)
ifneq ($(shell $(CONFIG_SHELL) $(src)/rxe_fi/fork/fork.sh '$(KSRC)' '$(obj)/$(fork)' \
		'$(RXE_FI_SKIP_MENDS)' && echo ok),ok)
$(error cannot fork rxe from KSRC=$(KSRC))
endif

# rxe's own Makefile knows which objects this kernel's rxe has.
include $(obj)/$(fork)/Makefile
stock-objects := $(addprefix $(fork)/,$(rdma_rxe-y))
rdma_rxe-y :=
obj-y :=
endif

obj-m := $(MODNAME).o
$(MODNAME)-y := $(stock-objects) rxe_fi/core.o rxe_fi/device/trace.o rxe_fi/faults/kinds.o

ccflags-y := -I$(src)/include -I$(src)/rxe_fi -I$(obj)/$(fork) -I$(obj)/build

# The schema is the only list of the kinds of fault.
kind-headers := build/rxe_fi_kind_files.h build/rxe_fi_kind_list.h
filechk_kinds = $(AWK) -v part=$* -f $(src)/rxe_fi/faults/list.awk $<

$(addprefix $(obj)/,$(kind-headers)): $(obj)/build/rxe_fi_kind_%.h: \
		$(src)/configfs-schema/rxe_fi.yaml FORCE
	$(call filechk,kinds)

$(obj)/rxe_fi/core.o $(obj)/rxe_fi/faults/kinds.o: $(addprefix $(obj)/,$(kind-headers))

clean-files := $(fork) $(kind-headers)

ifeq ($(RXE_FI_GCOV),1)
GCOV_PROFILE := y
endif
