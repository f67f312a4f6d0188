#include "dedicated/sample/backlog.h"

#include "dedicated/sample/snapshot.h"

#include <stdlib.h>
#include <string.h>

void backlog_add(struct backlog *backlog, struct snapshot *snapshot)
{
	if (backlog->waiting == backlog->snapshots.count)
		VECTOR_PUSH(&backlog->snapshots, {0});

	struct snapshot *snapshots = backlog->snapshots.items;
	size_t place = backlog->waiting++;
	struct snapshot spare = snapshots[place];

	for (; place > 0 && snapshots[place - 1].time_ns > snapshot->time_ns; place--)
		snapshots[place] = snapshots[place - 1];
	snapshots[place] = *snapshot;
	*snapshot = spare;
}

struct snapshot *backlog_take(struct backlog *backlog, uint64_t awaited_ns, size_t most_waiting)
{
	struct snapshot *snapshots = backlog->snapshots.items;

	if (!backlog->waiting ||
	    (snapshots->time_ns >= awaited_ns && backlog->waiting <= most_waiting))
		return NULL;

	struct snapshot earliest = *snapshots;

	memmove(snapshots, snapshots + 1, --backlog->waiting * sizeof(*snapshots));
	snapshots[backlog->waiting] = earliest;
	return &snapshots[backlog->waiting];
}

void backlog_free(struct backlog *backlog)
{
	for (size_t i = 0; i < backlog->snapshots.count; i++)
		snapshot_free(&backlog->snapshots.items[i]);
	free(backlog->snapshots.items);
	*backlog = (struct backlog){0};
}
