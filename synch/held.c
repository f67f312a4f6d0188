#include "synch/held.h"

#include "lib/runtime/region.h"

static void remove_at(struct thread *self, uint32_t index)
{
	struct held_object *held = self->slot->held;

	for (; index + 1 < self->held_count; index++)
		held[index] = held[index + 1];
	STORE(self->slot->held_count, --self->held_count);
}

/* The oldest makes way, unless another thread has released one. */
static COLD void make_room(struct thread *self)
{
	for (uint32_t index = self->held_count; index-- > 0;) {
		if (!LOAD(self->slot->held[index].address))
			remove_at(self, index);
	}
	if (self->held_count < MAX_HELD)
		return;
	remove_at(self, 0);
	self->held_dropped++;
	region_count_loss(LOSS_HELD);
}

void held_acquire(struct thread *self, const volatile void *object, uint32_t object_class,
		  uint64_t site)
{
	count_use(self, object_class, site);
	if (unlikely(self->held_count == MAX_HELD))
		make_room(self);
	held_push(self, object, object_class, site);
}

NOINLINE bool held_remove(struct thread *self, const volatile void *object)
{
	for (uint32_t index = self->held_count; index-- > 0;) {
		if (self->slot->held[index].address == (uint64_t)object) {
			remove_at(self, index);
			return true;
		}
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

		for (uint32_t i = 0; slot && i < LOAD(slot->held_count) && i < MAX_HELD; i++) {
			uint64_t address = (uint64_t)object;

			/* Relaxed: losing a race with the owner only mislabels its samples. */
			if (LOAD(slot->held[i].address) == address &&
			    __atomic_compare_exchange_n(&slot->held[i].address, &address, 0, false,
							__ATOMIC_RELAXED, __ATOMIC_RELAXED))
				return;
		}
	}
}
