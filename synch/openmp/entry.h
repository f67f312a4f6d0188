/* What the wrappers of both OpenMP runtimes share. */
#ifndef QPROF_SYNCH_OPENMP_ENTRY_H
#define QPROF_SYNCH_OPENMP_ENTRY_H

#include "lib/runtime/provider.h"
#include "synch/openmp/ompt.h"
#include "synch/openmp/team_wait.h"
#include "synch/wait.h"

#pragma GCC visibility push(hidden)

/*
 * Begins the definition of wrap_`identifier`, which is exported as `name` under a version that is
 * not the default. Calls bind to it, but linkers and dlsym() look past it to the runtime.
 */
#define OPENMP_WRAPPER(library, version, type, identifier, name, parameters)                       \
	DECLARE_PROVIDED(identifier, name, version, library);                                      \
	EXPORT type wrap_##identifier parameters;                                                  \
	WRAP_VERSION(wrap_##identifier, #name "@" version);                                        \
	type wrap_##identifier parameters

#define GOMP_WRAPPER(version, type, name, parameters)                                              \
	OPENMP_WRAPPER(LIBRARY_GOMP, version, type, name, name, parameters)

/* That is really what LLVM's runtime calls its version. */
#define LLVM_VERSION "VERSION"
#define LLVM_WRAPPER(type, name, parameters)                                                       \
	OPENMP_WRAPPER(LIBRARY_LLVM, LLVM_VERSION, type, name, name, parameters)

#define PROVIDER(identifier, code) provider_of(&provided_##identifier, (uint64_t)(code))
#define AS_FUNCTION(identifier, answer) ((__typeof__(wrap_##identifier) *)PROVIDED_ADDRESS(answer))

typedef void body_function(void *data);

/* A body's last call may be a jump, which returns to this library: it counts as the body's own. */
ALWAYS_INLINE uint64_t openmp_site(uint64_t return_address)
{
	return unlikely(real_is_ours((void *)return_address)) ? running_body + 1 : return_address;
}

/* LLVM's runtime calls its own entry points, sometimes by a jump that returns to a wrapper. */
ALWAYS_INLINE struct openmp_thread *openmp_self_unless_inside(const struct caller *caller)
{
	struct openmp_thread *thread = wait_is_internal(caller) ? NULL : openmp_self();

	return thread && !(thread->wait && real_is_ours((void *)caller->pc)) ? thread : NULL;
}

/* A wrapper's state while the runtime's function runs. */
struct waiting_call {
	uint64_t provider;
	struct openmp_thread *thread; /* NULL if the call is only forwarded */
	struct team_wait wait;
};

/* Leaves barriers and waits for tasks in LLVM's runtime to OMPT. */
ALWAYS_INLINE void waiting_call_begin(struct waiting_call *call,
				      const struct provided_function *function,
				      enum object_kind kind, const struct caller *caller)
{
	uint64_t site = openmp_site(caller->pc);

	call->provider = provider_of(function, site);
	call->thread = NULL;
	if (unlikely(call->provider & PROVIDED_BY_LLVM) &&
	    (kind == KIND_OMP_BARRIER || kind == KIND_OMP_TASKWAIT)) {
		ompt_next.wait_site = site;
		return;
	}
	call->thread = openmp_self_unless_inside(caller);
	if (call->thread)
		team_wait_begin(call->thread, &call->wait, kind, site, caller);
}

static inline void waiting_call_end(struct waiting_call *call)
{
	if (call->thread)
		team_wait_end(call->thread, &call->wait);
}

/* Calls the runtime's `identifier` as a wait of this kind, which ends with the enclosing block. */
#define CALL_WAITING(identifier, kind)                                                             \
	(waiting_call_begin(&call, &provided_##identifier, kind, CALLER),                          \
	 AS_FUNCTION(identifier, call.provider))
#define WAITING_CALL __attribute__((cleanup(waiting_call_end))) struct waiting_call call

#pragma GCC visibility pop
#endif
