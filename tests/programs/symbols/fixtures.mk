# What the unit tests of dedicated/symbols read: a few sources, built in the ways that users build.
FIXTURE_SOURCES := tests/programs/symbols
FIXTURES := $(BUILD)/tests/unit/dedicated/fixtures
C_FIXTURES := $(addprefix $(FIXTURES)/,gcc-O0 gcc-O2 gcc-dwarf4 gcc-lto clang-O0 clang-O2 \
	library.so)
CXX_FIXTURES := $(addprefix $(FIXTURES)/,g++-O0 g++-O2 clang++-O2)
DERIVED_FIXTURES := $(addprefix $(FIXTURES)/,gcc-split no-dwarf stripped.so linked linked-by-checksum)
STACK_FIXTURES := $(addprefix $(FIXTURES)/,stacks-O0.so stacks-O2.so stacks-fp.so stacks-debug-frame.so)

$(FIXTURES)/gcc-O0: COMPILE = gcc -O0 -no-pie
$(FIXTURES)/gcc-O2: COMPILE = gcc -O2 -Wl,--build-id
$(FIXTURES)/gcc-dwarf4: COMPILE = gcc -O2 -gdwarf-4 -gz -Wl,--build-id=none
$(FIXTURES)/gcc-lto: COMPILE = gcc -O2 -flto
$(FIXTURES)/clang-O0: COMPILE = clang -O0
$(FIXTURES)/clang-O2: COMPILE = clang -O2 -ffunction-sections -Wl,--gc-sections
$(FIXTURES)/library.so: COMPILE = gcc -O2 -shared -fPIC
$(FIXTURES)/g++-O0: COMPILE = g++ -O0
$(FIXTURES)/g++-O2: COMPILE = g++ -O2
$(FIXTURES)/clang++-O2: COMPILE = clang++ -O2
$(FIXTURES)/gfortran: COMPILE = gfortran -O2 -J$(@D)
$(STACK_FIXTURES): COMPILE = gcc -shared -fPIC -fno-optimize-sibling-calls $(STACK_FLAGS)
$(FIXTURES)/stacks-O2.so: STACK_FLAGS = -O2
$(FIXTURES)/stacks-fp.so: STACK_FLAGS = -O2 -fno-omit-frame-pointer -fstack-clash-protection
$(FIXTURES)/stacks-debug-frame.so: STACK_FLAGS = -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables

$(C_FIXTURES): $(addprefix $(FIXTURE_SOURCES)/,shapes.c other.c shapes.h)
$(CXX_FIXTURES): $(FIXTURE_SOURCES)/bank.cpp
$(FIXTURES)/gfortran: $(FIXTURE_SOURCES)/heat.f90
$(STACK_FIXTURES): $(FIXTURE_SOURCES)/stacks.c

COMPILED_FIXTURES := $(C_FIXTURES) $(CXX_FIXTURES) $(FIXTURES)/gfortran $(STACK_FIXTURES)
$(COMPILED_FIXTURES):
	@mkdir -p $(@D)
	$(call show,CC) $(COMPILE) -g -fopenmp $(filter-out %.h,$^) -o $@

# In two steps, or gcc 8 leaves the .dwo files in a temporary folder.
$(FIXTURES)/split-%.o: $(FIXTURE_SOURCES)/%.c $(FIXTURE_SOURCES)/shapes.h
	@mkdir -p $(@D)
	$(call show,CC) gcc -O2 -g -gsplit-dwarf -fopenmp -c $< -o $@

$(FIXTURES)/gcc-split: $(FIXTURES)/split-shapes.o $(FIXTURES)/split-other.o
	$(call show,LINK) gcc -fopenmp $^ -o $@

$(FIXTURES)/no-dwarf: $(FIXTURES)/gcc-O2
	$(call show,STRIP) objcopy --strip-debug --keep-file-symbols $< $@

$(FIXTURES)/stripped.so: $(FIXTURES)/library.so
	$(call show,STRIP) objcopy --strip-all $< $@

$(FIXTURES)/linked: $(FIXTURES)/gcc-O2
$(FIXTURES)/linked-by-checksum: $(FIXTURES)/gcc-dwarf4
$(FIXTURES)/linked $(FIXTURES)/linked-by-checksum:
	@objcopy --only-keep-debug $< $@.debug
	$(call show,STRIP) objcopy --strip-all --add-gnu-debuglink=$@.debug $< $@

$(addprefix $(BUILD)/tests/unit/dedicated/,binary_test variable_test damaged_file_test): | \
	$(filter-out $(STACK_FIXTURES),$(COMPILED_FIXTURES)) $(DERIVED_FIXTURES)
$(BUILD)/tests/unit/dedicated/unwind_test: | $(STACK_FIXTURES)
