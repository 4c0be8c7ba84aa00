# SPDX-License-Identifier: GPL-2.0
#
# make KSRC=<kernel source> [KDIR=<kernel build>] [OUTPUT=<dir>] [INSTALL_PATH=<dir> install]
#
# KSRC supplies kselftest. Without KDIR there is no kverbs.ko, and the tests that need it skip.

KSRC ?= $(or $(KDIR),/lib/modules/$(shell uname -r)/source)
KSELFTEST := $(abspath $(KSRC))/tools/testing/selftests
ifeq ($(wildcard $(KSELFTEST)/lib.mk),)
$(error $(KSELFTEST)/lib.mk is missing; set KSRC to the kernel's source)
endif

PYTHON ?= /usr/bin/python3
override OUTPUT := $(abspath $(or $(OUTPUT),../build/selftests))
SCHEMA := ../configfs-schema/rxe_fi.yaml

PROGRAMS := $(basename $(wildcard *.c))
TOOLS := cost
TEST_GEN_PROGS := $(sort $(filter-out $(TOOLS),$(PROGRAMS)))
TEST_GEN_PROGS_EXTENDED := $(TOOLS)
TEST_PROGS_EXTENDED := rxe-fi-cmd.sh
TEST_GEN_FILES := $(if $(KDIR),kverbs.ko)
EXTRA_CLEAN := $(OUTPUT)/obj $(OUTPUT)/kverbs

# The programs go in a folder named for the collection, as in the kernel's own install.
ifdef INSTALL_PATH
INSTALL_ROOT := $(abspath $(INSTALL_PATH))
override INSTALL_PATH := $(INSTALL_ROOT)/rxe_fi
endif

OVERRIDE_TARGETS := 1
include $(KSELFTEST)/lib.mk

CFLAGS += -Wall -Wextra -Werror -D_GNU_SOURCE= -isystem $(KSELFTEST) -I$(OUTPUT)/obj
LDLIBS += -Wl,--as-needed -lrdmacm -libverbs -lmnl -pthread

HEADERS := $(wildcard lib/*.h kverbs/*.h) ../qemu/guest/preload/posts.c
LIBRARY := $(OUTPUT)/obj/library.a

$(OUTPUT)/obj/%.o: lib/%.c $(HEADERS) | $(OUTPUT)/obj
	$(CC) $(CFLAGS) -O1 -c $< -o $@

$(OUTPUT)/obj/schema_table.c: lib/schema_table.py $(SCHEMA) | $(OUTPUT)/obj
	$(PYTHON) $^ > $@.new && mv $@.new $@

$(OUTPUT)/obj/schema_table.o: $(OUTPUT)/obj/schema_table.c $(HEADERS)
	$(CC) $(CFLAGS) -Ilib -c $< -o $@

$(LIBRARY): $(patsubst lib/%.c,$(OUTPUT)/obj/%.o,$(wildcard lib/*.c) lib/schema_table.c)
	$(RM) $@ && $(AR) rcs $@ $^

$(addprefix $(OUTPUT)/,$(PROGRAMS)): $(OUTPUT)/%: %.c $(LIBRARY) $(HEADERS)
	$(CC) $(CFLAGS) $(LDFLAGS) $< $(LIBRARY) $(LDLIBS) -o $@

# kbuild writes beside the source, so it gets a copy.
$(OUTPUT)/kverbs.ko: $(wildcard kverbs/Kbuild kverbs/*.[ch])
	mkdir -p $(OUTPUT)/kverbs && cp $^ $(OUTPUT)/kverbs
	$(MAKE) -C $(KDIR) M=$(OUTPUT)/kverbs OUTPUT= CONFIG_DEBUG_INFO_BTF_MODULES= modules
	cp $(OUTPUT)/kverbs/kverbs.ko $@

$(OUTPUT)/obj:
	mkdir -p $@

ifdef INSTALL_ROOT
install: install_runner
endif

install_runner:
	mkdir -p $(INSTALL_ROOT)/kselftest
	cp $(KSELFTEST)/run_kselftest.sh $(INSTALL_ROOT)
	cp $(wildcard $(addprefix $(KSELFTEST)/kselftest/,runner.sh prefix.pl ktap_helpers.sh)) \
		$(INSTALL_ROOT)/kselftest
	printf 'rxe_fi:%s\n' $(notdir $(TEST_GEN_PROGS)) \
		> $(INSTALL_ROOT)/kselftest-list.txt

.PHONY: install_runner
