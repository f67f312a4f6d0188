#include "dedicated/top/pace.h"

#include "lib/contract/basics.h"

#include <sys/param.h>

#define FIRST_FRAME_NS (500 * NS_PER_MS)
#define USUAL_INTERVAL_NS NS_PER_S
#define LONGEST_INTERVAL_NS (10 * NS_PER_S)
/* Which keeps frames to 0.8% of a CPU. */
#define INTERVAL_PER_COST 125

void pace_begin(struct pace *pace)
{
	pace->due_ns = now_ns() + MIN(FIRST_FRAME_NS, pace->interval_ns ?: USUAL_INTERVAL_NS);
}

void pace_advance(struct pace *pace, uint64_t cost_ns)
{
	/* One dear frame, which read a library's names, says nothing of the next. */
	uint64_t thrifty_ns = INTERVAL_PER_COST * MIN(cost_ns, pace->last_cost_ns);
	uint64_t interval_ns =
		pace->interval_ns ?: MAX(USUAL_INTERVAL_NS, MIN(thrifty_ns, LONGEST_INTERVAL_NS));

	pace->last_cost_ns = cost_ns;
	pace->due_ns = MAX(pace->due_ns + interval_ns, now_ns() + interval_ns / 2);
	pace->frames_left -= pace->frames_left > 0;
}
