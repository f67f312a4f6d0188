#include "synch/held.h"

#include "lib/runtime/region.h"

/* A fork in a signal handler may return to code that then stores an end in the parent's list. */
static void anchor_end(const struct thread *self)
{
	struct held_object *end = self->slot->held;

	if (likely(local.held_end >= end) && likely(local.held_end <= self->held_limit))
		return;
	while (end < self->held_limit && end->address)
		end++;
	local.held_end = end;
}

/* A signal handler may jump out at any step, so no step shows an object twice. */
static void remove_entry(struct held_object *entry)
{
	struct held_object *last = local.held_end - 1;

	STORE(entry->address, HELD_RELEASED);
	for (; entry < last; entry++) {
		struct held_object moved = entry[1];

		STORE(entry[1].address, HELD_RELEASED);
		SIGNAL_FENCE();
		entry->site = moved.site;
		entry->object_class = moved.object_class;
		entry->depth = moved.depth;
		entry->timer = moved.timer;
		/* Release: as in held_push(). */
		STORE_RELEASE(entry->address, moved.address);
	}
	last->timer.weight = 0;
	SIGNAL_FENCE();
	STORE(last->address, 0);
	SIGNAL_FENCE();
	local.held_end = last;
}

/* The oldest makes way, unless another thread has released one. */
static COLD void make_room(struct thread *self)
{
	for (struct held_object *entry = local.held_end; entry-- > self->slot->held;) {
		if (LOAD(entry->address) == HELD_RELEASED)
			remove_entry(entry);
	}
	if (local.held_end < self->held_limit)
		return;
	remove_entry(self->slot->held);
	self->held_dropped++;
	region_count_loss(LOSS_HELD);
}

void held_acquire(struct thread *self, const volatile void *object, uint32_t object_class,
		  uint64_t site)
{
	struct counter_row *row = counters_row(self, site, ROW_TAG(ROW_ACQUIRE, object_class));
	bool is_due = hold_is_due(row);

	/* No address would end the list, and the thread may have been detached by a fork. */
	if (unlikely(!object) || unlikely(local.thread != self))
		return;
	anchor_end(self);
	if (unlikely(local.held_end == self->held_limit))
		make_room(self);
	held_push(self, local.held_end, object, object_class, site);
	if (is_due)
		hold_start(object, row);
}

struct held_object *held_find(const volatile void *object)
{
	const struct thread *self = local.thread;

	if (self == &detached)
		return NULL;
	anchor_end(self);
	for (struct held_object *entry = local.held_end; entry-- > self->slot->held;) {
		if (entry->address == (uint64_t)object)
			return entry;
	}
	return NULL;
}

void held_take_back(const volatile void *object)
{
	struct held_object *entry = held_find(object);

	if (entry)
		remove_entry(entry);
}

void held_forget(const volatile void *object)
{
	for (struct held_object *entry; (entry = held_find(object));)
		remove_entry(entry);
}

NOINLINE bool held_remove(const volatile void *object)
{
	struct thread *self = local.thread;
	struct held_object *entry = held_find(object);

	if (entry) {
		struct hold hold = hold_stop(entry);

		remove_entry(entry);
		hold_count(&hold);
		return true;
	}
	if (!self->held_dropped)
		return false;
	self->held_dropped--;
	return true;
}

/* Strikes the object from the list of the thread that took it, which removes the entry later. */
COLD void held_release_for_another(const volatile void *object)
{
	for (uint32_t index = region ? threads_count() : 0; index-- > 0;) {
		const struct thread *other = thread_at(index);
		struct slot *slot = other ? other->slot : NULL;

		for (uint32_t i = 0; slot && i < MAX_HELD && LOAD(slot->held[i].address); i++) {
			uint64_t address = (uint64_t)object;

			if (LOAD(slot->held[i].address) != address)
				continue;

			struct held_object entry = slot->held[i];

			/* Relaxed: losing a race with the owner only mislabels its samples. */
			if (__atomic_compare_exchange_n(&slot->held[i].address, &address,
							HELD_RELEASED, false, __ATOMIC_RELAXED,
							__ATOMIC_RELAXED)) {
				struct hold hold = hold_stop(&entry);

				hold_count(&hold);
				return;
			}
		}
	}
}
