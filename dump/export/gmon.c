/* gmon.out for gprof, for a 64-bit executable. It can describe no other module. */
#include "dump/export/export.h"
#include "dump/profile/frames.h"

#include <math.h>
#include <stdlib.h>
#include <sys/gmon_out.h>

/* gprof's addresses are in units of two bytes. */
#define BIN_BYTES 2

/* gprof adds ticks up in an int, and a record holds only 65,535 of them. */
#define MAX_TICKS 1e9
#define MAX_TICKS_PER_S 100000

struct call {
	uint64_t from, to;
};

struct gmon {
	const struct profile *profile;
	int32_t executable;
	struct intern bins;  /* an even address, and its time as a double */
	struct intern calls; /* a struct call, and its count as a uint64_t */
	double total_ns;
};

/* 0 if it is not in the executable, or gprof has no symbol for it. */
static uint64_t function_address(const struct gmon *gmon, int32_t index)
{
	if (index < 0 || gmon->profile->functions.items[index].module != gmon->executable)
		return 0;
	const struct function *function = &gmon->profile->functions.items[index];

	return function->is_hidden_from_gprof ? function->gprof_address : function->address;
}

static void add_call(struct gmon *gmon, struct call call, uint64_t count)
{
	if (call.from && call.to)
		*(uint64_t *)intern_entry(&gmon->calls, &call, sizeof(call)) += count;
}

/* Charges the innermost frame that gprof knows. Samples show arcs, but do not count them. */
static void add_stack(struct gmon *gmon, const struct stack *stack, double weight_ns)
{
	uint64_t caller = 0;
	uint64_t address = 0;

	FOR_EACH (frame, &stack->frames) {
		if (frame->kind != FRAME_CODE || !function_address(gmon, frame->index))
			continue;
		const struct location *location = &gmon->profile->locations.items[frame->location];
		uint64_t callee = function_address(gmon, frame->index);

		if (location->inlined)
			continue;
		address = gmon->profile->functions.items[frame->index].is_hidden_from_gprof
				  ? 0
				  : location->address;
		/* A bin that starts before the function would be shared with its neighbour. */
		if (!address || address == callee)
			address = callee + BIN_BYTES - 1;
		if (caller != callee)
			add_call(gmon, (struct call){caller, callee}, 0);
		caller = callee;
	}
	if (!address)
		return;
	address -= address % BIN_BYTES;
	*(double *)intern_entry(&gmon->bins, &address, sizeof(address)) += weight_ns;
	gmon->total_ns += weight_ns;
}

static void collect(struct gmon *gmon, const struct analysis *analysis, enum metric metric)
{
	const struct profile *profile = gmon->profile;
	struct stack stack = {0};

	for (int32_t i = 0; i < (int32_t)profile->activities.count; i++) {
		double weight_ns = activity_metric(&analysis->weights, i, metric);

		if (weight_ns > 0) {
			stack_of_activity(&stack, profile, &profile->activities.items[i]);
			add_stack(gmon, &stack, weight_ns);
		}
	}
	free(stack.frames.items);
	FOR_EACH_EXACT_STAGE (stage, analysis->view)
		FOR_EACH (arc, &stage->arcs)
			add_call(gmon,
				 (struct call){function_address(gmon, arc->caller),
					       function_address(gmon, arc->callee)},
				 (uint64_t)arc->calls);
}

/* Records with the same range add up. */
static void write_bin(FILE *out, uint64_t address, uint32_t ticks, uint32_t ticks_per_s)
{
	struct __attribute__((packed)) {
		uint8_t tag;
		uint64_t low, high;
		uint32_t bins, ticks_per_s;
		char unit[15], abbreviation;
		uint16_t ticks;
	} record = {GMON_TAG_TIME_HIST,
		    address,
		    address + BIN_BYTES,
		    1,
		    ticks_per_s,
		    "seconds",
		    's',
		    0};

	do {
		record.ticks = ticks < UINT16_MAX ? (uint16_t)ticks : UINT16_MAX;
		ticks -= record.ticks;
		fwrite(&record, sizeof(record), 1, out);
	} while (ticks > 0);
}

/* So do repeated arcs. */
static void write_call(FILE *out, const struct call *call, uint64_t count)
{
	struct __attribute__((packed)) {
		uint8_t tag;
		struct call call;
		uint32_t count;
	} record = {GMON_TAG_CG_ARC, *call, 0};

	do {
		record.count = count < UINT32_MAX ? (uint32_t)count : UINT32_MAX;
		count -= record.count;
		fwrite(&record, sizeof(record), 1, out);
	} while (count > 0);
}

static void write_records(FILE *out, const struct gmon *gmon)
{
	struct {
		char magic[4];
		uint32_t version, spare[3];
	} header = {{'g', 'm', 'o', 'n'}, GMON_VERSION, {0}};
	uint32_t ticks_per_s = MAX_TICKS_PER_S;

	while (gmon->total_ns / NS_PER_S * ticks_per_s > MAX_TICKS && ticks_per_s > 1)
		ticks_per_s /= 10;
	fwrite(&header, sizeof(header), 1, out);
	for (int32_t id = 0; id < (int32_t)gmon->bins.count; id++) {
		double ticks = *(double *)intern_value(&gmon->bins, id) / NS_PER_S * ticks_per_s;

		write_bin(out, *(const uint64_t *)intern_key(&gmon->bins, id),
			  (uint32_t)lround(fmin(ticks, MAX_TICKS)), ticks_per_s);
	}
	for (int32_t id = 0; id < (int32_t)gmon->calls.count; id++)
		write_call(out, intern_key(&gmon->calls, id),
			   *(uint64_t *)intern_value(&gmon->calls, id));
}

/* Far more than a run can make; it bounds the size of the file. */
#define MAX_CALLS 0x1p52

static bool has_credible_calls(const struct gmon *gmon)
{
	double calls = 0;

	for (int32_t id = 0; id < (int32_t)gmon->calls.count; id++)
		calls += (double)*(uint64_t *)intern_value(&gmon->calls, id);
	return calls < MAX_CALLS;
}

bool gmon_write(FILE *out, const struct analysis *analysis, const struct options *options,
		struct problem *problem)
{
	struct gmon gmon = {
		.profile = analysis->profile,
		.executable = executable_module(analysis),
		.bins = INTERN_WITH(double),
		.calls = INTERN_WITH(uint64_t),
	};
	const char *path = analysis->profile->path;

	if (gmon.executable < 0)
		return problem_set(problem, "%s: no stack has a frame in an executable", path);
	const struct module *module = &analysis->profile->modules.items[gmon.executable];

	if (!module->symbols)
		return problem_set(problem, "%s: gprof needs symbols, and %s has none", path,
				   module->path);
	collect(&gmon, analysis, options->weight);
	/* gprof refuses a file with no histogram. */
	if (gmon.bins.count == 0)
		intern_entry(&gmon.bins, &(uint64_t){0}, sizeof(uint64_t));
	if (has_credible_calls(&gmon))
		write_records(out, &gmon);
	else
		problem_set(problem, "%s: too many calls for gmon.out", path);
	intern_clear(&gmon.bins);
	intern_clear(&gmon.calls);
	return !problem->found;
}
