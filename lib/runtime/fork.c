/* Gives a forked child a region of its own, with the forking thread's stack and locks in it. */
#include "lib/runtime/capture.h"
#include "lib/runtime/catalog.h"
#include "lib/runtime/process.h"
#include "lib/runtime/real.h"
#include "lib/runtime/region.h"
#include "lib/runtime/session.h"
#include "lib/runtime/stack.h"

#include <signal.h>
#include <unistd.h>

/* The parent goes on changing its slot, so the child needs a private copy from before the fork. */
struct inheritance {
	size_t bytes;
	int connection;
	uint32_t depth;
	struct shadow_frame *base;
	struct shadow_frame *limit;
	struct held_object held[MAX_HELD];
	struct shadow_frame frames[];
};

static __thread struct inheritance *inheritance;
/* The forking thread, which is detached meanwhile so that the child never writes the old slot. */
static __thread struct attachment forking;

DECLARE_REAL(_Fork);

void fork_prepare(void)
{
	struct thread *self = thread_self();

	if (self)
		stack_anchor(self);

	uint32_t depth = self ? stack_depth(self) : 0;
	size_t bytes = sizeof(*inheritance) + depth * sizeof(inheritance->frames[0]);

	forking.thread = NULL;
	inheritance = region && !threads_have_withdrawn() ? memory_map(bytes) : NULL;
	if (!inheritance)
		return;
	/* Connecting now keeps the sampler there for a child whose parent exits at once. */
	*inheritance = (struct inheritance){
		.bytes = bytes, .connection = session_connect(), .depth = depth};
	if (self) {
		inheritance->base = self->base;
		inheritance->limit = self->limit;
		memcpy(inheritance->held, self->slot->held, sizeof(inheritance->held));
		memcpy(inheritance->frames, self->base + 1, depth * sizeof(inheritance->frames[0]));
		forking = thread_detach();
	}
}

static void discard_inheritance(void)
{
	if (inheritance)
		raw_syscall(SYS_munmap, inheritance, inheritance->bytes);
	inheritance = NULL;
}

void fork_finish_parent(void)
{
	if (inheritance && inheritance->connection >= 0)
		raw_syscall(SYS_close, inheritance->connection);
	else
		region_count_loss(LOSS_CHILDREN);
	process_note_fork();
	discard_inheritance();
	if (forking.thread)
		thread_restore(&forking);
}

static void resume_thread(struct thread *self)
{
	for (uint32_t i = 0; i < inheritance->depth && stack_reserve(self); i++) {
		const struct shadow_frame *frame = &inheritance->frames[i];

		stack_push_frame(local.top, frame->function, frame->sp, frame->entry);
	}
	self->former_base = inheritance->base;
	self->former_limit = inheritance->limit;
	for (uint32_t i = 0; i < MAX_HELD && inheritance->held[i].address; i++) {
		/* The parent counts the hold. */
		inheritance->held[i].timer.weight = 0;
		*local.held_end++ = inheritance->held[i];
	}
	SIGNAL_FENCE();
	local.thread = self;
	capture_begin_after_fork(self);
}

void fork_finish_child(void)
{
	KEEP_ERRNO;
	struct thread *self = forking.thread ? forking.thread : &detached;

	thread_detach();
	region_abandon();
	if (inheritance && session_register(inheritance->connection)) {
		if (!catalog_inherit() || !threads_inherit(self))
			region_abandon();
		else if (self != &detached)
			resume_thread(self);
	}
	region_release_abandoned();
	discard_inheritance();
}

void fork_install_handlers(void)
{
	pthread_atfork(fork_prepare, fork_finish_parent, fork_finish_child);
}

/* The fork that runs no handlers. */
EXPORT pid_t _Fork(void)
{
	fork_prepare();

	pid_t pid = REAL(_Fork)();

	if (pid == 0)
		fork_finish_child();
	else
		fork_finish_parent();
	return pid;
}
