#include "synch/openmp/entry.h"

#include "synch/openmp/ompt.h"

__thread uint64_t running_body;

void waiting_call_begin(struct waiting_call *call, const struct provided_function *function,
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
