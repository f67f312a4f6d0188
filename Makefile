VERSION := 0.1.0
SOVERSION := 0

PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
LDCONFIG ?= ldconfig
PYTHON ?= python3
JOBS ?= $(shell nproc)

define HELP
make                  build into $(BUILD)/, laid out as an installation
make install          into PREFIX ($(PREFIX)), under DESTDIR if set; also: uninstall
make dist             $(BUILD)/qprof-$(VERSION).tar.gz; also: deb, rpm
make demo             profile an example and print its report
make test             all tests
make test-sanitized   the same with clang, ASan and UBSan
make test-unit        the unit tests; ONLY=dump or ONLY=ledger selects some
make test-e2e         the end-to-end tests; ONLY=install, or a class or a method, selects some
make test-on-SYSTEM   the tests on another system, such as aarch64; see docs/install.md
make test-packages    install from each kind of package into a new Debian, and profile there
make fuzz             fuzz the profile reader for FUZZ_SECONDS (needs clang)
make accuracy         compare qprof's figures with the truth; ARGS=--help lists the options
make accuracy-many    the same on 16 emulated CPUs (QEMU)
make bench            measure qprof's overhead; ARGS=--help lists the options
make harmless         check that real programs behave the same under qprof; takes ARGS too
make harmless-quick   the part of it that CI runs
make lint             check format and run the linters; FILES="dump lib/x.c" selects some
make format           format the C and C++ code; takes FILES too

demo, test, accuracy, bench and harmless first install the Debian packages that they lack.
WERROR=1 makes warnings errors. SANITIZE=address,undefined applies to the two programs.
endef

all:
help:
	@: $(info $(HELP))

# ---- Sources and flags

find_files = $(sort $(shell find $(wildcard $(1)) /dev/null -type f \( $(2) \)))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(call find_files,$(1),-name '*.c'))

LIBRARY_OBJECTS := $(call objects,lib/runtime synch)
ALLOC_OBJECTS := $(call objects,lib/alloc)
COMMON_OBJECTS := $(call objects,lib/common)
SAMPLER_OBJECTS := $(call objects,dedicated) $(COMMON_OBJECTS)
DUMP_OBJECTS := $(call objects,dump) $(COMMON_OBJECTS)

# Runs pkg-config when the variable $(1) is first used, so that targets that compile nothing work
# without the libraries.
pkg_config_once = $(eval $(1) := $(shell $(PKG_CONFIG) $(2) 2>/dev/null))$($(1))
SAMPLER_PACKAGES := capstone hwloc jansson libdw libelf ncursesw zlib
DUMP_PACKAGES := jansson zlib
PACKAGES := $(sort $(SAMPLER_PACKAGES) $(DUMP_PACKAGES))
PACKAGE_CFLAGS = $(call pkg_config_once,PACKAGE_CFLAGS,--cflags $(PACKAGES))
SAMPLER_LIBS = $(shell $(PKG_CONFIG) --libs $(SAMPLER_PACKAGES)) -liberty -pthread -lm
DUMP_LIBS = $(shell $(PKG_CONFIG) --libs $(DUMP_PACKAGES)) -lm

# A function that gcc splits would be counted twice, two that it merges as one, and a tail call as
# made by the caller's caller.
GCC_COUNTING_FLAGS := -fprofile$(if $(filter x86_64%,$(shell $(CC) -dumpmachine)), -mfentry) \
	-fno-partial-inlining -fno-ipa-icf -fno-optimize-sibling-calls

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes $(if $(WERROR),-Werror)
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -DQPROF_VERSION='"$(VERSION)"' -I. $(WARNINGS) \
	-DQPROF_GCC_COUNTING_FLAGS='"$(GCC_COUNTING_FLAGS)"'
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)

# What differs between the programs and the libraries, which run inside other people's programs.
PART_CFLAGS = $(PACKAGE_CFLAGS) $(SANITIZER_FLAGS)
$(LIBRARY_OBJECTS) $(ALLOC_OBJECTS): PART_CFLAGS = $(PACKAGE_CFLAGS)
# These hold whatever CFLAGS says. Link-time optimization does not see what assembly refers to, landing
# pads would tie a library to the program's unwinder, and the macros rename the wrapped functions.
$(LIBRARY_OBJECTS) $(ALLOC_OBJECTS): FORCED_CFLAGS = -fPIC -fvisibility=hidden -fno-plt \
	-ftls-model=initial-exec -fasynchronous-unwind-tables -fno-lto -fno-exceptions \
	-Wp,-U_FORTIFY_SOURCE,-U_FILE_OFFSET_BITS,-U_TIME_BITS
$(call objects,dump/html): FORCED_CFLAGS = -fno-lto
# A wrapper that jumps to its slow path relies on leaving no frame.
# A vector load of fields that were just stored one by one would stall.
$(LIBRARY_OBJECTS): FORCED_CFLAGS += -O2 -fno-tree-vectorize -fno-tree-slp-vectorize
# Parts of libc that stand apart before glibc 2.34.
LIBC_PARTS := -Wl,--no-as-needed -lpthread -ldl -lrt

# `make V=1` shows whole commands.
show = $(if $(V),,@printf '  %-6s %s\n' $(1) $(or $(2),$@);)
parallel_make = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
link_program = $(call show,LINK) $(CC) $(CFLAGS) $(SANITIZER_FLAGS) $(LDFLAGS) $(filter %.o,$^) -o $@

# ---- Build

SONAME := libqprof.so.$(SOVERSION)
LIBRARIES := lib/$(SONAME) $(if $(ALLOC_OBJECTS),lib/libqprof-alloc.so)
PROGRAMS := bin/qprof bin/qprof-dump
MAN_PAGES := $(wildcard docs/man/*.[1-8])
BUILD_FLAGS := $(patsubst %,lib/pkgconfig/%.pc,qprof qprof-gcc qprof-clang) \
	lib/cmake/qprof/qprof-config.cmake
COMPLETIONS := $(wildcard docs/completion/*)

all: $(addprefix $(BUILD)/,$(LIBRARIES) $(PROGRAMS) lib/libqprof.so include/qprof.h $(BUILD_FLAGS))

$(BUILD)/libraries-found: lib/check-libraries
	@CC='$(CC) $(CPPFLAGS) $(LDFLAGS)' PKG_CONFIG='$(PKG_CONFIG)' $< $(PACKAGES) libiberty
	@mkdir -p $(@D) && touch $@

$(BUILD)/obj/%.o: %.c Makefile | $(BUILD)/libraries-found
	@mkdir -p $(@D)
	$(call show,CC,$<) $(CC) $(BASE_CFLAGS) $(PART_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(FORCED_CFLAGS) \
		-MMD -MP -c $< -o $@

# The page's script and style are embedded with .incbin, which -MMD does not see.
$(call objects,dump/html): $(call find_files,dump/html,-name '*.js' -o -name '*.css' -o -name '*.html')

$(BUILD)/lib/$(SONAME): $(LIBRARY_OBJECTS) lib/qprof.map
	@mkdir -p $(@D)
	$(call show,LINK) $(CC) -shared -static-libgcc $(LDFLAGS) $(LIBRARY_OBJECTS) -o $@ $(LIBC_PARTS) \
		-Wl,-soname,$(@F),-z,defs,-z,now,-z,nodelete,--version-script=lib/qprof.map

$(BUILD)/lib/libqprof.so: $(BUILD)/lib/$(SONAME)
	@ln -sf $(<F) $@

$(BUILD)/lib/libqprof-alloc.so: $(ALLOC_OBJECTS) $(BUILD)/lib/$(SONAME)
	$(call show,LINK) $(CC) -shared $(LDFLAGS) $^ -o $@ $(LIBC_PARTS) \
		-Wl,-soname,$(@F),-z,defs,-z,now,-z,nodelete,-rpath,'$$ORIGIN'

$(BUILD)/bin/qprof: $(SAMPLER_OBJECTS)
	@mkdir -p $(@D)
	$(link_program) $(SAMPLER_LIBS)

$(BUILD)/bin/qprof-dump: $(DUMP_OBJECTS)
	@mkdir -p $(@D)
	$(link_program) $(DUMP_LIBS)

$(BUILD)/include/qprof.h: lib/include/qprof.h
	@install -D -m 644 $< $@

fill_template = mkdir -p $(@D) && sed -e 's/@VERSION@/$(VERSION)/; s/@SONAME@/$(SONAME)/' \
	-e 's/@GCC_COUNTING_FLAGS@/$(GCC_COUNTING_FLAGS)/' $< > $@

$(BUILD)/lib/pkgconfig/%: lib/build-flags/%.in Makefile
	@$(fill_template)

$(BUILD)/lib/cmake/qprof/%: lib/build-flags/%.in Makefile
	@$(fill_template)

clean:
	rm -rf $(BUILD)

# ---- Install. The parts find each other by relative paths, so bin/ and lib/ are not settable.

ROOT = $(DESTDIR)$(PREFIX)
man_path = share/man/man$(subst .,,$(suffix $(1)))/$(notdir $(1))
completion_path = share/bash-completion/completions/$(basename $(notdir $(1)))
refresh_loader_cache = $(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || PATH="$$PATH:/sbin" $(LDCONFIG))

# install_file(mode, source, path under the prefix). The blank line makes each a command of its own.
define install_file
install -D -m $(1) $(2) "$(ROOT)/$(3)"

endef

install: all
	$(foreach file,$(PROGRAMS) $(LIBRARIES),$(call install_file,755,$(BUILD)/$(file),$(file)))
	$(foreach file,include/qprof.h $(BUILD_FLAGS),$(call install_file,644,$(BUILD)/$(file),$(file)))
	$(foreach file,$(MAN_PAGES),$(call install_file,644,$(file),$(call man_path,$(file))))
	$(foreach file,$(COMPLETIONS),$(call install_file,644,$(file),$(call completion_path,$(file))))
	ln -sf $(SONAME) "$(ROOT)/lib/libqprof.so"
	$(refresh_loader_cache)

INSTALLED = $(PROGRAMS) $(LIBRARIES) lib/libqprof.so include/qprof.h $(BUILD_FLAGS) \
	$(foreach file,$(MAN_PAGES),$(call man_path,$(file))) \
	$(foreach file,$(COMPLETIONS),$(call completion_path,$(file)))

uninstall:
	rm -f $(foreach file,$(INSTALLED),"$(ROOT)/$(file)")
	$(refresh_loader_cache)

include .ci/packaging/packaging.mk tests/tests.mk bench/bench.mk .ci/lint.mk
-include $(call find_files,$(BUILD)/obj,-name '*.d')

.PHONY: all help clean install uninstall
.DELETE_ON_ERROR:
MAKEFLAGS += --no-builtin-rules
