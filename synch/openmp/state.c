#include "synch/openmp/state.h"

#include "lib/runtime/process.h"

__thread struct openmp_thread *current_openmp;
__thread uint64_t running_body;

COLD struct openmp_thread *openmp_attach(void)
{
	process_start();

	struct thread *self = thread_self();
	struct openmp_thread *thread =
		self ? memory_map_once(&self->openmp, sizeof(*thread)) : NULL;

	if (!thread)
		return NULL;
	/* The record may have been another thread's. `serial` goes on, as the slot's index does. */
	thread->self = self;
	thread->wait = NULL;
	thread->level_count = 0;
	thread->levels_skipped = 0;
	thread->scope_count = 0;
	current_openmp = thread;
	return thread;
}
