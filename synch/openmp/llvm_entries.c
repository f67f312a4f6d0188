/* The calls into LLVM's runtime that tell what OMPT does not. */
#include "lib/runtime/forward.h"
#include "synch/openmp/entry.h"
#include "synch/openmp/ompt.h"

DECLARE_PROVIDED(fork_call, __kmpc_fork_call, LLVM_VERSION, LIBRARY_LLVM);
DEFINE_FORWARDER(wrap_fork_call, note_fork_call);
WRAP_VERSION(wrap_fork_call, "__kmpc_fork_call@" LLVM_VERSION);

DECLARE_PROVIDED(fork_teams, __kmpc_fork_teams, LLVM_VERSION, LIBRARY_LLVM);
DEFINE_FORWARDER(wrap_fork_teams, note_fork_teams);
WRAP_VERSION(wrap_fork_teams, "__kmpc_fork_teams@" LLVM_VERSION);

/* flang's way to open a region with an `if` clause. libomp has had it since release 16. */
DECLARE_PROVIDED(fork_call_if, __kmpc_fork_call_if, LLVM_VERSION, LIBRARY_LLVM);
DEFINE_FORWARDER(wrap_fork_call_if, note_fork_call_if);
WRAP_VERSION(wrap_fork_call_if, "__kmpc_fork_call_if@" LLVM_VERSION);

/* All take (source, count, body, ...) */
void *note_fork_call(const uint64_t *arguments, const struct caller *caller)
{
	ompt_expect_region(arguments[2], caller);
	return PROVIDED_ADDRESS(PROVIDER(fork_call, arguments[2]));
}

void *note_fork_teams(const uint64_t *arguments, const struct caller *caller)
{
	ompt_expect_region(arguments[2], caller);
	return PROVIDED_ADDRESS(PROVIDER(fork_teams, arguments[2]));
}

void *note_fork_call_if(const uint64_t *arguments, const struct caller *caller)
{
	ompt_expect_region(arguments[2], caller);
	return PROVIDED_ADDRESS(PROVIDER(fork_call_if, arguments[2]));
}

LLVM_WRAPPER(void *, __kmpc_omp_task_alloc,
	     (void *source, int thread, int flags, size_t bytes, size_t shared_bytes, void *body))
{
	ompt_next.task_body = (uint64_t)body;
	return AS_FUNCTION(__kmpc_omp_task_alloc, PROVIDER(__kmpc_omp_task_alloc, body))(
		source, thread, flags, bytes, shared_bytes, body);
}

LLVM_WRAPPER(void *, __kmpc_omp_target_task_alloc,
	     (void *source, int thread, int flags, size_t bytes, size_t shared_bytes, void *body,
	      int64_t device))
{
	ompt_next.task_body = (uint64_t)body;
	return AS_FUNCTION(__kmpc_omp_target_task_alloc,
			   PROVIDER(__kmpc_omp_target_task_alloc, body))(
		source, thread, flags, bytes, shared_bytes, body, device);
}

#define WAIT_FOR_TURN(name)                                                                        \
	LLVM_WRAPPER(void, name, (void *source, int thread))                                       \
	{                                                                                          \
		WAITING_CALL;                                                                      \
                                                                                                   \
		CALL_WAITING(name, KIND_OMP_ORDERED)(source, thread);                              \
	}

WAIT_FOR_TURN(__kmpc_ordered)
/* An iteration that skips its `ordered` block waits at its end. */
WAIT_FOR_TURN(__kmpc_dispatch_fini_4)
WAIT_FOR_TURN(__kmpc_dispatch_fini_4u)
WAIT_FOR_TURN(__kmpc_dispatch_fini_8)
WAIT_FOR_TURN(__kmpc_dispatch_fini_8u)

LLVM_WRAPPER(void, __kmpc_doacross_wait, (void *source, int thread, const void *indexes))
{
	WAITING_CALL;

	CALL_WAITING(__kmpc_doacross_wait, KIND_OMP_DOACROSS)(source, thread, indexes);
}
