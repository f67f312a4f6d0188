#include "synch/held.h"

#include "lib/runtime/region.h"

static void remove_at(struct thread *self, uint32_t index)
{
	struct held_object *held = self->slot->held;

	for (; index + 1 < self->held_count; index++)
		held[index] = held[index + 1];
	STORE(self->slot->held_count, --self->held_count);
}

void held_acquire(struct thread *self, const volatile void *object, uint32_t object_class,
		  uint64_t site)
{
	count_use(self, object_class, site);
	/* The oldest makes way: it is the likeliest to have been released by another thread. */
	if (unlikely(self->held_count == MAX_HELD)) {
		remove_at(self, 0);
		region_count_loss(LOSS_HELD);
	}
	held_push(self, object, object_class, site);
}

NOINLINE void held_remove(struct thread *self, const volatile void *object)
{
	for (uint32_t index = self->held_count; index-- > 0;) {
		if (self->slot->held[index].address == (uint64_t)object) {
			remove_at(self, index);
			return;
		}
	}
}
