#include "synch/openmp/chunks.h"

#include "lib/runtime/counters.h"
#include "synch/openmp/entry.h"

/* In LLVM's enum sched_type, whose high bits are modifiers. */
#define LLVM_DYNAMIC 35
#define LLVM_SCHEDULE_MASK 0xffff

/* Of a loop from one bound up to just short of the other, in either direction. */
#define ITERATIONS(ascends, start, end, step)                                                      \
	((ascends) ? iterations_in((start) < (end), (uint64_t)(end) - (uint64_t)(start), step)     \
		   : iterations_in((start) > (end), (uint64_t)(start) - (uint64_t)(end),           \
				   -(uint64_t)(step)))

static uint64_t iterations_in(bool has_any, uint64_t span, uint64_t stride)
{
	return has_any && stride ? (span - 1) / stride + 1 : 0;
}

static void count(struct openmp_thread *thread, uint64_t body, uint64_t iterations, int64_t chunk)
{
	if (thread && body && iterations)
		counters_add(thread->self, body, ROW_TAG(ROW_PIECES, PIECE_CHUNK),
			     iterations_in(true, iterations, chunk > 0 ? chunk : 1), iterations);
}

void chunks_count_region(uint64_t body, long start, long end, long step, long chunk)
{
	count(openmp_self(), body, ITERATIONS(step > 0, start, end, step), chunk);
}

/* Every member starts the loop, and the one that opened the region counts it. */
static void count_in_team(uint64_t iterations, int64_t chunk)
{
	struct openmp_thread *thread = openmp_self();

	if (thread && thread->level_count && thread->levels[thread->level_count - 1].is_opener)
		count(thread, thread->levels[thread->level_count - 1].body, iterations, chunk);
}

#define LOOP_START(version, name)                                                                  \
	GOMP_WRAPPER(version, bool, name,                                                          \
		     (long start, long end, long step, long chunk, long *first, long *last))       \
	{                                                                                          \
		count_in_team(ITERATIONS(step > 0, start, end, step), chunk);                      \
		return AS_FUNCTION(name, PROVIDER(name, openmp_site(CALL_SITE)))(                  \
			start, end, step, chunk, first, last);                                     \
	}
#define UNSIGNED_LOOP_START(version, name)                                                         \
	GOMP_WRAPPER(version, bool, name,                                                          \
		     (bool ascends, uint64_t start, uint64_t end, uint64_t step, uint64_t chunk,   \
		      uint64_t *first, uint64_t *last))                                            \
	{                                                                                          \
		count_in_team(ITERATIONS(ascends, start, end, step), (int64_t)chunk);              \
		return AS_FUNCTION(name, PROVIDER(name, openmp_site(CALL_SITE)))(                  \
			ascends, start, end, step, chunk, first, last);                            \
	}

LOOP_START("GOMP_1.0", GOMP_loop_dynamic_start)
LOOP_START("GOMP_4.5", GOMP_loop_nonmonotonic_dynamic_start)
UNSIGNED_LOOP_START("GOMP_2.0", GOMP_loop_ull_dynamic_start)
UNSIGNED_LOOP_START("GOMP_4.5", GOMP_loop_ull_nonmonotonic_dynamic_start)

/* Compilers number the iterations upwards, in steps of one, and `last` is one of them. */
#define DISPATCH_START(name, type, signed_type)                                                    \
	LLVM_WRAPPER(void, name,                                                                   \
		     (void *source, int thread, int schedule, type first, type last,               \
		      signed_type step, signed_type chunk))                                        \
	{                                                                                          \
		if ((schedule & LLVM_SCHEDULE_MASK) == LLVM_DYNAMIC && step == 1 && first <= last) \
			count_in_team((uint64_t)last - (uint64_t)first + 1, chunk);                \
		AS_FUNCTION(name, PROVIDER(name, openmp_site(CALL_SITE)))                          \
		(source, thread, schedule, first, last, step, chunk);                              \
	}

DISPATCH_START(__kmpc_dispatch_init_4, int32_t, int32_t)
DISPATCH_START(__kmpc_dispatch_init_4u, uint32_t, int32_t)
DISPATCH_START(__kmpc_dispatch_init_8, int64_t, int64_t)
DISPATCH_START(__kmpc_dispatch_init_8u, uint64_t, int64_t)
