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

/* Both take (source, count, body, shared variables...) */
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

LLVM_WRAPPER(void *, __kmpc_omp_task_alloc,
	     (void *source, int thread, int flags, size_t bytes, size_t shared_bytes, void *body))
{
	ompt_next.task_body = (uint64_t)body;
	return AS_FUNCTION(__kmpc_omp_task_alloc, PROVIDER(__kmpc_omp_task_alloc, body))(
		source, thread, flags, bytes, shared_bytes, body);
}

LLVM_WRAPPER(void, __kmpc_ordered, (void *source, int thread))
{
	WAITING_CALL;

	CALL_WAITING(__kmpc_ordered, KIND_OMP_ORDERED)(source, thread);
}

LLVM_WRAPPER(void, __kmpc_doacross_wait, (void *source, int thread, const void *indexes))
{
	WAITING_CALL;

	CALL_WAITING(__kmpc_doacross_wait, KIND_OMP_DOACROSS)(source, thread, indexes);
}
