VERSION := 0.1.0
SOVERSION := 0
BUILD ?= build

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -DQPROF_VERSION='"$(VERSION)"' -I. $(WARNINGS)

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(call sources,$(1)))

LIBRARY_OBJECTS := $(call objects,lib/runtime synch)
SAMPLER_OBJECTS := $(call objects,dedicated lib/common)
DUMP_OBJECTS := $(call objects,dump lib/common)
SAMPLER_LIBS := $(shell pkg-config --libs hwloc jansson libdw libelf) -liberty -pthread -lm
DUMP_LIBS := $(shell pkg-config --libs jansson zlib) -lm

all: $(BUILD)/lib/libqprof.so $(BUILD)/bin/qprof $(BUILD)/bin/qprof-dump

$(LIBRARY_OBJECTS): BASE_CFLAGS += -fPIC -fvisibility=hidden -ftls-model=initial-exec \
	-fasynchronous-unwind-tables -fno-plt

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

# The unwinder is a private copy: it knows no frames registered by the program, so it never locks
# or allocates.
$(BUILD)/lib/libqprof.so.$(SOVERSION): $(LIBRARY_OBJECTS) lib/qprof.map
	@mkdir -p $(@D)
	$(CC) -shared -static-libgcc $(LDFLAGS) $(LIBRARY_OBJECTS) -o $@ \
		-Wl,-soname,$(@F),-z,defs,-z,now,-z,nodelete,--version-script=lib/qprof.map

$(BUILD)/lib/libqprof.so: $(BUILD)/lib/libqprof.so.$(SOVERSION)
	ln -sf $(<F) $@

$(BUILD)/bin/qprof: $(SAMPLER_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ $(SAMPLER_LIBS)

$(BUILD)/bin/qprof-dump: $(DUMP_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ $(DUMP_LIBS)

clean:
	rm -rf $(BUILD)

.PHONY: all clean
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
