# SPDX-License-Identifier: GPL-2.0
#
#   make [KDIR=... KSRC=...]   just the module; KSRC is the source that rxe is copied from
#   make install               that module, into the kernel's module tree
#   make demo                  sets everything up and shows one fault
#   make check                 sets everything up and runs the quick tests
#   make check-all             those, and the rest that run on Debian's kernels
#   make check-debug           the tests that need the debug kernel, which it builds
#   make lint, make doc        the linters; the manual, in build/html
#   make man                   the man page, as build/rxe-fi.1
#   make soak, make bench...   long tests and benchmarks

KDIR ?= /lib/modules/$(shell uname -r)/build
KSRC ?= $(firstword $(wildcard $(KDIR)/source) $(KDIR))

# Debian's, which sees the libraries that apt installs.
PYTHON ?= /usr/bin/python3
RXE_FI := $(PYTHON) qemu/rxe-fi
IN_QEMU := PYTHONPATH=qemu $(PYTHON)
# The module works without BTF, which takes pahole to make.
NO_BTF := $(if $(shell command -v pahole),,CONFIG_DEBUG_INFO_BTF_MODULES=)
KBUILD := -C $(abspath $(KDIR)) M=$(CURDIR) KSRC=$(abspath $(KSRC)) $(NO_BTF)
PYTEST := $(PYTHON) -m pytest

# Installs what is missing of these groups of qemu/packages.txt, without asking.
need = $(IN_QEMU) -c 'import sys, runner.host; runner.host.install(*sys.argv[1:])' python $(1)
# Tests, linters and benchmarks also use the guests' programs and headers on the host.
DEVELOP := run selftests live guest guest-selftests

# A test that is marked "alone" takes both guests or both cores. Status 5 is an empty selection.
define pytest
	$(PYTEST) -n 2 -m '$(1) and not alone' --junitxml=build/results/$@.xml; first=$$?; \
	$(PYTEST) -m '$(1) and alone' --junitxml=build/results/$@-alone.xml; second=$$?; \
	[ $$first = 0 ] && { [ $$second = 0 ] || [ $$second = 5 ]; }
endef

modules:
	$(MAKE) $(KBUILD) modules

install: modules
	$(MAKE) $(KBUILD) modules_install

clean:
	[ ! -d $(KDIR) ] || $(MAKE) $(KBUILD) clean
	rm -rf build

demo:
	@$(call need,run)
	$(RXE_FI) run rnbd-multipath -f remote_access:device=server0,phase=run,nth=5

check:
	@$(call need,$(DEVELOP) check gdb)
	$(call pytest,not slow and not debug and not soak)

check-all: check
	$(call pytest,slow)

check-debug:
	@$(call need,$(DEVELOP) check gdb kernel)
	@$(IN_QEMU) -c 'from runner.build import kernel; kernel.get("debug")'
	$(call pytest,debug and not soak)

soak:
	@$(call need,$(DEVELOP) check gdb kernel soak)
	$(call pytest,soak)

lint:
	@$(call need,$(DEVELOP) lint doc)
	$(IN_QEMU) .ci/lint.py

doc:
	@$(call need,doc)
	$(PYTHON) -m sphinx -E -W -q -b html Documentation build/html

man:
	@$(call need,python)
	mkdir -p build
	$(IN_QEMU) Documentation/man_page.py >build/rxe-fi.1

bench: bench-cost bench-live bench-sweep_speed bench-rdma_core bench-module_coverage

# bench-NAME runs qemu/bench/NAME.py.
bench-%:
	@$(call need,$(DEVELOP))
	$(IN_QEMU) -m bench.$(subst -,_,$*)

.PHONY: modules install clean demo check check-all check-debug soak lint doc man bench
