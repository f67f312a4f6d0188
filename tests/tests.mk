# Each tests/unit/PART/TOPIC_test.c is a program. It is linked with that part, less its main.o, and
# with the other C files in its folder.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/*_test.c))
SELECTED_UNIT_TESTS := $(if $(ONLY),$(foreach test,$(UNIT_TESTS),$(if $(strip \
	$(foreach word,$(ONLY),$(findstring $(word),$(test:$(BUILD)/tests/unit/%=%)))),$(test))),$(UNIT_TESTS))
unit_support = $(filter-out %_test.o %/main.o,$(1) $(call objects,tests/unit/$(2)))

$(filter $(BUILD)/tests/unit/common/%,$(UNIT_TESTS)): $(call unit_support,$(COMMON_OBJECTS),common)
$(filter $(BUILD)/tests/unit/dedicated/%,$(UNIT_TESTS)): $(call unit_support,$(SAMPLER_OBJECTS),dedicated)
$(filter $(BUILD)/tests/unit/dump/%,$(UNIT_TESTS)): $(call unit_support,$(DUMP_OBJECTS),dump)

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o
	@mkdir -p $(@D)
	$(link_program) $(SAMPLER_LIBS) $(DUMP_LIBS) $(shell $(PKG_CONFIG) --libs cunit) -ldl

$(call objects,tests/unit): PART_CFLAGS += $(shell $(PKG_CONFIG) --cflags cunit)
$(call objects,tests/unit): | $(BUILD)/cunit-found

$(BUILD)/cunit-found: lib/check-libraries
	@CC='$(CC)' PKG_CONFIG='$(PKG_CONFIG)' $< cunit
	@mkdir -p $(@D) && touch $@

include tests/programs/symbols/fixtures.mk

run_tests = TEST_BUILD=$(abspath $(BUILD)) TEST_SANITIZE=$(SANITIZE) $(PYTHON) -B tests/run.py --jobs $(JOBS)

test:
	@.ci/install-packages build compilers test
	@+$(parallel_make) all $(UNIT_TESTS)
	@$(run_tests) --unit $(UNIT_TESTS) --e2e $(ONLY)

test-programs: all $(SELECTED_UNIT_TESTS)

run-tests:
	@+$(parallel_make) test-programs
	@$(run_tests) --unit $(SELECTED_UNIT_TESTS) --e2e $(ONLY)

test-unit:
	@+$(parallel_make) $(BUILD)/cunit-found $(SELECTED_UNIT_TESTS)
	@$(run_tests) --unit $(SELECTED_UNIT_TESTS)

test-e2e:
	@+$(parallel_make) all
	@$(run_tests) --e2e $(ONLY)

# Each tests/fuzz/NAME.c is a libFuzzer target, linked with the reporter. The settings are those of
# the CI's sanitized build, so that the two share their objects.
FUZZ_SECONDS ?= 60
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
SANITIZED_BUILD := BUILD=$(BUILD)/sanitized CC=clang CFLAGS='-O1 -g' SANITIZE=address,undefined \
	FUZZABLE=1

ifdef FUZZABLE
$(call objects,dump tests/fuzz): PART_CFLAGS += -fsanitize=fuzzer-no-link
endif

$(FUZZERS): $(BUILD)/%: $(BUILD)/obj/%.o $(filter-out %/main.o,$(DUMP_OBJECTS))
	@mkdir -p $(@D)
	$(link_program) -fsanitize=fuzzer $(DUMP_LIBS)

FUZZ_RUNS := $(FUZZERS:%=%.run)
$(FUZZ_RUNS): %.run: %
	@mkdir -p $<.corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 -close_fd_mask=3 \
		-print_final_stats=1 -artifact_prefix=$<- $(addprefix -dict=,$(wildcard tests/fuzz/*.dict)) \
		$<.corpus $(wildcard tests/fuzz/corpus tests/profiles)

run-fuzzers: $(FUZZ_RUNS)

fuzz:
	@+$(parallel_make) $(SANITIZED_BUILD) run-fuzzers

# The sampler's standard error may be closed, so the sanitizers report to files.
SANITIZER_LOG := $(abspath $(BUILD))/sanitizer-report
test-sanitized:
	@rm -f $(SANITIZER_LOG).*
	@+ASAN_OPTIONS=log_path=$(SANITIZER_LOG):detect_leaks=0 \
		UBSAN_OPTIONS=log_path=$(SANITIZER_LOG):print_stacktrace=1 \
		$(parallel_make) $(SANITIZED_BUILD) test; status=$$?; \
		! grep -sh '' $(SANITIZER_LOG).* && exit $$status

include tests/systems/systems.mk

.PHONY: test test-programs run-tests test-unit test-e2e test-sanitized fuzz run-fuzzers $(FUZZ_RUNS)
