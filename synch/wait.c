#include "synch/wait.h"

#include "lib/runtime/counters.h"
#include "lib/runtime/region.h"
#include "lib/runtime/stack.h"
#include "lib/runtime/transition.h"
#include "synch/notes.h"

/* Rows per slot for single objects. More go to objects that are contended twice running. */
#define INSTANCE_ROWS 512

/* No call on a free object takes this long. */
#define LONGEST_FREE_CALL_NS (20 * NS_PER_US)

struct internal_code internal_code;

/* Relaxed: the runtime does this as it starts, before it has other threads. */
void wait_ignore_module(uint64_t start, uint64_t end)
{
	STORE(internal_code.start, start);
	STORE(internal_code.bytes, end - start);
}

static void abandon_wait(void *argument)
{
	struct wait *wait = argument;

	/* glibc takes the handler off its list itself. */
	wait->options &= ~WAIT_CANCELLABLE;
	wait_end(wait, false);
}

void wait_begin(struct wait *wait, struct thread *self, const volatile void *object,
		uint32_t object_class, const struct caller *caller, unsigned options)
{
	wait->self = self;
	wait->object = object;
	wait->object_class = object_class;
	wait->options = options;
	wait->site = caller->pc;
	wait->outer = *self->current;
	wait->begin_ns = now_ns();
	if (unlikely(self->in_outer_wait)) {
		wait->options = WAIT_INNER;
		return;
	}
	self->in_outer_wait = options & WAIT_OUTER;
	stack_repair(self, caller->sp);
	if (options & WAIT_FOR_SIGNAL)
		wait->board = note_listen(object);
	if (options & WAIT_CANCELLABLE)
		cleanup_push(&wait->cleanup, abandon_wait, wait);
	self->slot->waiter = *caller;
	transition_publish(self, &(struct transition){
					 .time_ns = wait->begin_ns,
					 .address = (uint64_t)object,
					 .site = caller->pc,
					 .team = wait->outer.team,
					 .object_class = object_class,
					 .flags = wait->outer.flags & TRANSITION_IN_TASK,
					 .stack_bytes = self->stack_high - caller->sp,
				 });
}

void wait_finish(struct wait *wait, bool timed_out)
{
	struct transition next = wait->outer;
	struct note note = {0};

	wait->end_ns = now_ns();
	wait->signal_ns = wait->broadcast_site = 0;
	if (unlikely(wait->options & WAIT_INNER))
		return;
	wait->self->in_outer_wait = false;
	if (wait->options & WAIT_CANCELLABLE)
		cleanup_pop(&wait->cleanup, 0);
	if (wait->options & WAIT_FOR_SIGNAL)
		note = note_collect(wait->board, wait->object, wait->begin_ns);
	wait->signal_ns = timed_out ? 0 : note.time_ns;
	wait->broadcast_site = timed_out ? 0 : note.broadcast_site;
	if (next.object_class) {
		/* This wait was a signal handler's, inside another. */
		next.flags |= TRANSITION_RESUMED;
	} else {
		next = (struct transition){.site = wait->site, .team = next.team};
		next.flags = wait->outer.flags & TRANSITION_IN_TASK;
	}
	next.time_ns = wait->end_ns;
	next.waker = timed_out ? 0 : note.tid;
	next.flags |= timed_out ? TRANSITION_TIMED_OUT : 0;
	transition_publish(wait->self, &next);
}

void wait_end(struct wait *wait, bool timed_out)
{
	wait_finish(wait, timed_out);
	wait_count(wait->self, wait->object, wait->object_class, wait->site,
		   wait->end_ns - wait->begin_ns);
}

void wait_end_untried(struct wait *wait, bool seemed_to, bool timed_out)
{
	wait_finish(wait, timed_out);

	uint64_t wait_ns = wait->end_ns - wait->begin_ns;

	if (seemed_to || timed_out || wait_ns > LONGEST_FREE_CALL_NS)
		wait_count(wait->self, wait->object, wait->object_class, wait->site, wait_ns);
}

static void count_instance(struct thread *self, uint64_t object, uint32_t object_class,
			   uint64_t wait_ns)
{
	uint64_t tag = ROW_TAG(ROW_INSTANCE, object_class);
	bool repeated = object == self->last_contended;

	self->last_contended = object;
	if (!counters_peek(self, object, tag) && !counters_find(self, object, tag)) {
		if (self->instance_rows >= (repeated ? 4 : 1) * INSTANCE_ROWS) {
			region_count_loss(LOSS_INSTANCES);
			return;
		}
		self->instance_rows++;
	}
	counters_add(self, object, tag, 1, wait_ns);
}

void wait_count(struct thread *self, const volatile void *object, uint32_t object_class,
		uint64_t site, uint64_t wait_ns)
{
	if (unlikely(self->in_outer_wait))
		return;
	wait_count_class(self, object_class, site, wait_ns);
	if (object)
		count_instance(self, (uint64_t)object, object_class, wait_ns);
	wait_count_thread(self, wait_ns);
}
