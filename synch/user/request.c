/* The entry points for qprof.h and for the allocation wrappers. */
#define QPROF_DISABLE
#include "lib/alloc/report.h"
#include "lib/include/qprof.h"
#include "lib/runtime/catalog.h"
#include "lib/runtime/process.h"
#include "synch/held.h"
#include "synch/notes.h"
#include "synch/user/user.h"

EXPORT void qprof_request(int request, const volatile void *object, const char *text,
			  unsigned long amount);

static void serve_object(struct thread *self, int request, const volatile void *object,
			 const struct caller *caller)
{
	switch (request) {
	case QPROF_LOCK_WAITING_:
		user_wait_begin(self, KIND_USER_LOCK, object, caller);
		break;
	case QPROF_LOCK_ACQUIRED_:
		user_lock_acquired(self, object, caller);
		break;
	case QPROF_LOCK_RELEASING_:
		held_release(object);
		break;
	case QPROF_WAIT_BEGIN_:
		user_wait_begin(self, KIND_USER_WAIT, object, caller);
		break;
	case QPROF_WAIT_END_:
		user_wait_end(object);
		break;
	case QPROF_WAKE_:
		note_leave(object);
		break;
	default:
		/* From a newer header. */
		break;
	}
}

void qprof_request(int request, const volatile void *object, const char *text, unsigned long amount)
{
	if (unlikely(local.thread == &detached))
		process_start();

	struct thread *self = thread_self();
	const char *name = text ? text : "";

	if (!self)
		return;
	switch (request) {
	case QPROF_NAME_:
		user_name(self, object, name, CALL_SITE);
		break;
	case QPROF_NAME_THREAD_:
		text_copy(self->slot->identity.name, THREAD_NAME_BYTES, name);
		break;
	case QPROF_STAGE_:
		user_stage(name);
		break;
	case QPROF_PAUSE_:
		user_pause();
		break;
	case QPROF_RESUME_:
		user_resume();
		break;
	case QPROF_TRIGGER_:
		user_trigger();
		break;
	case QPROF_COUNT_:
		user_count(self, *name ? catalog_label(ENTRY_EVENT, name) : 0, 1, amount, CALLER);
		break;
	default:
		serve_object(self, request, object, CALLER);
	}
}

void qprof_report_allocations(uint64_t count, uint64_t bytes, const struct caller *caller)
{
	static uint32_t event;
	/* Not thread_self(): libc allocates while it sets a thread up and takes it down. */
	struct thread *self = local.thread;

	if (self == &detached)
		return;
	/* Relaxed: an id is only a number to this process. */
	if (!LOAD(event))
		STORE(event, catalog_label(ENTRY_EVENT, "allocations"));
	user_count(self, LOAD(event), count, bytes, caller);
}
