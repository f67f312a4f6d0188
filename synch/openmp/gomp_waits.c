/* libgomp's barriers and its waits for tasks and for other iterations. */
#include "synch/openmp/entry.h"

#include <stdarg.h>

/* A doacross wait has an argument for each loop in the nest, and does not say how many. */
#define DOACROSS_DIMENSIONS 16

#define WAIT(version, name, kind, parameters, arguments)                                           \
	GOMP_WRAPPER(version, void, name, parameters)                                              \
	{                                                                                          \
		WAITING_CALL;                                                                      \
                                                                                                   \
		CALL_WAITING(name, kind) arguments;                                                \
	}
#define WAIT_WITH_RESULT(version, type, name, kind, parameters, arguments)                         \
	GOMP_WRAPPER(version, type, name, parameters)                                              \
	{                                                                                          \
		WAITING_CALL;                                                                      \
                                                                                                   \
		return CALL_WAITING(name, kind) arguments;                                         \
	}

WAIT("GOMP_1.0", GOMP_barrier, KIND_OMP_BARRIER, (void), ())
WAIT("GOMP_1.0", GOMP_loop_end, KIND_OMP_BARRIER, (void), ())
WAIT("GOMP_1.0", GOMP_sections_end, KIND_OMP_BARRIER, (void), ())
WAIT_WITH_RESULT("GOMP_4.0", bool, GOMP_barrier_cancel, KIND_OMP_BARRIER, (void), ())
WAIT_WITH_RESULT("GOMP_4.0", bool, GOMP_loop_end_cancel, KIND_OMP_BARRIER, (void), ())
WAIT_WITH_RESULT("GOMP_4.0", bool, GOMP_sections_end_cancel, KIND_OMP_BARRIER, (void), ())
WAIT_WITH_RESULT("GOMP_1.0", void *, GOMP_single_copy_start, KIND_OMP_BARRIER, (void), ())
WAIT("GOMP_1.0", GOMP_single_copy_end, KIND_OMP_BARRIER, (void *values), (values))
WAIT("GOMP_5.0", GOMP_workshare_task_reduction_unregister, KIND_OMP_BARRIER, (bool cancelled),
     (cancelled))

WAIT("GOMP_2.0", GOMP_taskwait, KIND_OMP_TASKWAIT, (void), ())
WAIT("GOMP_5.0", GOMP_taskwait_depend, KIND_OMP_TASKWAIT, (void **depend), (depend))
WAIT("GOMP_4.0", GOMP_taskgroup_end, KIND_OMP_TASKWAIT, (void), ())

/* A thread gets its next chunk only after its turn has come for the last. */
#define ORDERED_NEXT(version, name)                                                                \
	WAIT_WITH_RESULT(version, bool, name, KIND_OMP_ORDERED, (void *start, void *end),          \
			 (start, end))

WAIT("GOMP_1.0", GOMP_ordered_start, KIND_OMP_ORDERED, (void), ())
ORDERED_NEXT("GOMP_1.0", GOMP_loop_ordered_static_next)
ORDERED_NEXT("GOMP_1.0", GOMP_loop_ordered_dynamic_next)
ORDERED_NEXT("GOMP_1.0", GOMP_loop_ordered_guided_next)
ORDERED_NEXT("GOMP_1.0", GOMP_loop_ordered_runtime_next)
ORDERED_NEXT("GOMP_2.0", GOMP_loop_ull_ordered_static_next)
ORDERED_NEXT("GOMP_2.0", GOMP_loop_ull_ordered_dynamic_next)
ORDERED_NEXT("GOMP_2.0", GOMP_loop_ull_ordered_guided_next)
ORDERED_NEXT("GOMP_2.0", GOMP_loop_ull_ordered_runtime_next)

/* Words beyond those that were passed are the caller's stack, and the runtime ignores them. */
static void forward_indexes(void (*wait)(long, ...), long first, va_list rest)
{
	long at[DOACROSS_DIMENSIONS] = {first};

	for (unsigned i = 1; i < DOACROSS_DIMENSIONS; i++)
		at[i] = va_arg(rest, long);
	wait(at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8], at[9], at[10], at[11],
	     at[12], at[13], at[14], at[15]);
}

#define DOACROSS_WAIT(name)                                                                        \
	GOMP_WRAPPER("GOMP_4.5", void, name, (long first, ...))                                    \
	{                                                                                          \
		WAITING_CALL;                                                                      \
		va_list rest;                                                                      \
                                                                                                   \
		va_start(rest, first);                                                             \
		forward_indexes(CALL_WAITING(name, KIND_OMP_DOACROSS), first, rest);               \
		va_end(rest);                                                                      \
	}

DOACROSS_WAIT(GOMP_doacross_wait)
DOACROSS_WAIT(GOMP_doacross_ull_wait)
