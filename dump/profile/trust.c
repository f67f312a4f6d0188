#include "dump/profile/trust.h"

#include <string.h>

/* Any other code casts doubt on the counts, so that a new kind of loss cannot pass as exact. */
static bool leaves_counts_whole(const struct notice *notice)
{
	static const char *const codes[] = {"addresses",
					    "affinities",
					    "cut_middles",
					    "files",
					    "held",
					    "instances",
					    "no_proc",
					    "process_rows",
					    "profile_size",
					    "stacks",
					    "thread_exits",
					    "thread_rows",
					    "thread_states",
					    "timers",
					    "triggers",
					    "stale_stacks",
					    "no_wait_stacks",
					    "modules",
					    "unreadable_module",
					    "own_signal",
					    "no_schedstat",
					    "own_runtime",
					    "peers",
					    "tickless",
					    "user_time_stacks"};

	for (size_t i = 0; i < ARRAY_LENGTH(codes); i++)
		if (strcmp(notice->code, codes[i]) == 0)
			return true;
	return false;
}

bool profile_counts_are_whole(const struct profile *profile)
{
	FOR_EACH (loss, &profile->losses)
		if (!leaves_counts_whole(loss))
			return false;
	FOR_EACH (warning, &profile->warnings)
		if (!leaves_counts_whole(warning))
			return false;
	return true;
}

bool profile_dropped_nothing(const struct profile *profile)
{
	return profile->losses.count == 0 && profile->warnings.count == 0 &&
	       profile->sampler.rooted_stacks >= profile->sampler.stacks;
}
