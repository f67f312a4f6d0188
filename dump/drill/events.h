/* Page faults, allocations and the program's own events, by the function that caused them. */
#ifndef QPROF_DUMP_EVENTS_H
#define QPROF_DUMP_EVENTS_H

#include "dump/profile/view.h"

struct event_source {
	int32_t location; /* a line in the innermost function of the program; or none */
	double count, amount;
};

struct event_row {
	int32_t event;
	double count, amount;
	VECTOR(struct event_source) sources; /* by count for allocations, else by amount */
};

typedef VECTOR(struct event_row) event_table;

/* A row for each event of the profile; none if the view cannot split events. */
event_table events_tabulate(const struct view *view);
void events_free(event_table *table);

/* Are its amounts bytes? */
bool event_is_allocation(const struct profile *profile, int32_t event);

/* The work that an event happened in. */
struct activity event_activity(const struct event_count *row);

#endif
