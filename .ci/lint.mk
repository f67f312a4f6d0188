FILES ?= .ci bench dedicated docs dump lib synch tests
CODE_FILES = $(call find_files,$(FILES),-name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.cc')
PYTHON_FILES = $(call find_files,$(FILES),-name '*.py')
SHELL_FILES = $(shell grep -rlE --exclude='*.md' '^.!/.*\b(ba)?sh$$|^. shellcheck shell=' $(wildcard $(FILES)))
MAN_FILES = $(call find_files,$(FILES),-path 'docs/man/*.[1-8]')

# run_on(command, files): nothing if there are no files.
run_on = $(if $(strip $(2)),$(call show,LINT,$(firstword $(1))) $(1) $(2))

lint:
	@+$(parallel_make) --keep-going --output-sync lint-format lint-python lint-shell lint-man \
		lint-page lint-layers lint-tidy

format:
	$(call run_on,clang-format -i,$(CODE_FILES))

lint-format:
	$(call run_on,clang-format --dry-run --Werror,$(CODE_FILES))

lint-python:
	$(call run_on,flake8 --max-line-length=100,$(PYTHON_FILES))
	$(call run_on,mypy --strict --explicit-package-bases --cache-dir=$(BUILD)/mypy,\
		$(filter-out tests/%,$(PYTHON_FILES)))

lint-shell:
	$(call run_on,shellcheck,$(SHELL_FILES))

lint-man:
	$(if $(MAN_FILES),$(call show,LINT,groff) ! groff -t -man -ww -z -Tutf8 $(MAN_FILES) 2>&1 | grep .)

# Debian keeps its Node.js modules where only its own node looks.
lint-page: export NODE_PATH = /usr/share/nodejs
lint-page:
	$(call run_on,tsc --project,$(call find_files,$(FILES),-name tsconfig.json))
	$(call run_on,node .ci/lint-css.js,$(call find_files,$(FILES),-name '*.css'))

# Only the region's source knows the region, and the sampler's core knows no source.
lint-layers:
	$(call show,LINT,layers) ! grep -rnE --exclude-dir=region --exclude=region.h \
		'include "(lib/contract/(region|catalog)|dedicated/sources/region/reader)\.h' \
		dedicated dump lib/common lib/contract
	@! grep -rn 'include "dedicated/sources/' dedicated/sample dedicated/write

# Headers are checked through the files that include them.
TIDY_TARGETS := $(addprefix tidy/,$(filter-out %.h %.hpp,$(CODE_FILES)))
MPI_CFLAGS = $(call pkg_config_once,MPI_CFLAGS,--cflags mpi-c)
TIDY_FLAGS = $(BASE_CFLAGS) $(PACKAGE_CFLAGS)
tidy/bench/% tidy/tests/programs/%: TIDY_FLAGS = -D_GNU_SOURCE -I. -Ilib/include -Wall -Wextra \
	-fopenmp $(MPI_CFLAGS:-I%=-isystem%) $(if $(filter %.c,$@),-std=gnu11,-std=gnu++20)

lint-tidy: $(TIDY_TARGETS)
$(TIDY_TARGETS): tidy/%:
	@clang-tidy --quiet $* -- $(TIDY_FLAGS) -fno-caret-diagnostics

.PHONY: lint format lint-format lint-python lint-shell lint-man lint-page lint-layers lint-tidy $(TIDY_TARGETS)

# Links the library, which needs only libc, and compiles the two programs against this machine's
# copies of their libraries' headers.
cross-build:
	@+$(parallel_make) BUILD=$(BUILD)/aarch64 CC=aarch64-linux-gnu-gcc CFLAGS=-O1 \
		CPPFLAGS='-idirafter /usr/include/$(shell $(CC) -print-multiarch)' \
		--old-file=$(BUILD)/aarch64/libraries-found cross-built

cross-built: $(addprefix $(BUILD)/,$(LIBRARIES)) $(SAMPLER_OBJECTS) $(DUMP_OBJECTS)

.PHONY: cross-build cross-built
