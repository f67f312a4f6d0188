/* Stages, pauses, triggers and events. */
#include "lib/runtime/backtrace.h"
#include "lib/runtime/catalog.h"
#include "lib/runtime/counters.h"
#include "lib/runtime/region.h"
#include "lib/runtime/sandbox.h"
#include "synch/user/user.h"

/* Sequential throughout: whichever thread changes one of these last also applies them last. */
static _Atomic uint32_t named_stage;
static _Atomic uint32_t pauses;

static uint32_t wanted_stage(void)
{
	return pauses ? PAUSED_STAGE : named_stage;
}

static void apply_stage(void)
{
	uint32_t stage;

	do {
		stage = wanted_stage();
		counters_set_stage(stage);
	} while (stage != wanted_stage());
}

void user_stage(const char *name)
{
	named_stage = *name ? catalog_label(ENTRY_STAGE, name) : 0;
	apply_stage();
}

void user_pause(void)
{
	pauses++;
	apply_stage();
}

void user_resume(void)
{
	uint32_t seen = pauses;

	while (seen && !atomic_compare_exchange_weak(&pauses, &seen, seen - 1))
		continue;
	apply_stage();
}

/* A thread that loses the race has only replaced the winner's moment with one just beside it. */
void user_trigger(void)
{
	uint64_t count = LOAD(region->trigger_count);

	/* Release: the sampler reads only the entries below the count. */
	do {
		STORE(region->trigger_ns[count % TRIGGER_RING], sandbox_now_ns());
	} while (!__atomic_compare_exchange_n(&region->trigger_count, &count, count + 1, false,
					      __ATOMIC_RELEASE, __ATOMIC_RELAXED));
}

void user_count(struct thread *self, uint32_t event, uint64_t count, uint64_t amount,
		const struct caller *caller)
{
	if (event)
		counters_add(self, origin_here(self, caller) + 1, ROW_TAG(ROW_EVENT, event), count,
			     amount);
}
