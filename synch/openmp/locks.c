/*
 * Simple and nest locks, by their C and Fortran names, in both runtimes. OMPT reports LLVM's too,
 * but cannot tell a failed test from a wait. Locks from before OpenMP 3.0 have another layout and
 * another version, and go straight to libgomp.
 */
#include "synch/lock.h"
#include "synch/openmp/entry.h"

/* The smallest of them. */
#define LOCK_BYTES 4

typedef void omp_function(void *lock);
typedef int test_function(void *lock);

#define FUNCTION_AT(function, site) PROVIDED_ADDRESS(provider_of(function, site))

static void initialize(const struct provided_function *init, void *lock, struct caller *caller)
{
	caller->pc = openmp_site(caller->pc);
	((omp_function *)FUNCTION_AT(init, caller->pc))(lock);
	if (openmp_self())
		class_initialize(KIND_OMP_LOCK, lock, LOCK_BYTES, caller);
}

static void destroy(const struct provided_function *function, void *lock, uint64_t site)
{
	class_destroy(KIND_OMP_LOCK, lock);
	((omp_function *)FUNCTION_AT(function, openmp_site(site)))(lock);
}

static void set(const struct provided_function *block, const struct provided_function *try_first,
		void *lock, struct caller *caller)
{
	uint64_t site = caller->pc = openmp_site(caller->pc);
	struct thread *self = thread_self();
	struct wait wait;

	if (!self) {
		((omp_function *)FUNCTION_AT(block, site))(lock);
		return;
	}

	uint32_t object_class = class_of(self, KIND_OMP_LOCK, lock, LOCK_BYTES, caller);

	if (likely(((test_function *)FUNCTION_AT(try_first, site))(lock))) {
		held_acquire(self, lock, object_class, site);
		return;
	}
	wait_begin(&wait, self, lock, object_class, caller, 0);
	((omp_function *)FUNCTION_AT(block, site))(lock);
	held_acquire(self, lock, object_class, site);
	wait_end(&wait, false);
	hold_restart(lock);
}

static int test(const struct provided_function *function, void *lock, struct caller *caller)
{
	caller->pc = openmp_site(caller->pc);

	int taken = ((test_function *)FUNCTION_AT(function, caller->pc))(lock);

	lock_tried(taken ? 0 : EBUSY, KIND_OMP_LOCK, lock, LOCK_BYTES, caller);
	return taken;
}

ALWAYS_INLINE void unset(const struct provided_function *function, void *lock, uint64_t site)
{
	held_release(lock);
	((omp_function *)FUNCTION_AT(function, openmp_site(site)))(lock);
}

/* The five functions omp_VERB_`noun` of one runtime. */
#define LOCK_FUNCTIONS(library, version, runtime, noun)                                            \
	OPENMP_WRAPPER(library, version, void, runtime##_init_##noun, omp_init_##noun,             \
		       (void *object))                                                             \
	{                                                                                          \
		initialize(&provided_##runtime##_init_##noun, object, CALLER);                     \
	}                                                                                          \
	OPENMP_WRAPPER(library, version, void, runtime##_destroy_##noun, omp_destroy_##noun,       \
		       (void *object))                                                             \
	{                                                                                          \
		destroy(&provided_##runtime##_destroy_##noun, object, CALL_SITE);                  \
	}                                                                                          \
	OPENMP_WRAPPER(library, version, int, runtime##_test_##noun, omp_test_##noun,              \
		       (void *object))                                                             \
	{                                                                                          \
		return test(&provided_##runtime##_test_##noun, object, CALLER);                    \
	}                                                                                          \
	OPENMP_WRAPPER(library, version, void, runtime##_set_##noun, omp_set_##noun,               \
		       (void *object))                                                             \
	{                                                                                          \
		set(&provided_##runtime##_set_##noun, &provided_##runtime##_test_##noun, object,   \
		    CALLER);                                                                       \
	}                                                                                          \
	OPENMP_WRAPPER(library, version, void, runtime##_unset_##noun, omp_unset_##noun,           \
		       (void *object))                                                             \
	{                                                                                          \
		unset(&provided_##runtime##_unset_##noun, object, CALL_SITE);                      \
	}

#define IN_BOTH_RUNTIMES(noun)                                                                     \
	LOCK_FUNCTIONS(LIBRARY_GOMP, "OMP_3.0", gomp, noun)                                        \
	LOCK_FUNCTIONS(LIBRARY_LLVM, LLVM_VERSION, llvm, noun)

IN_BOTH_RUNTIMES(lock)
IN_BOTH_RUNTIMES(nest_lock)
IN_BOTH_RUNTIMES(lock_)
IN_BOTH_RUNTIMES(nest_lock_)
