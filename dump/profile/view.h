/*
 * The part of a profile that the user chose. Every analysis and export goes through a view.
 *
 * The window and the stage choose snapshots. The other filters choose samples within them, but
 * parallelism, blame and the ledger are still worked out from all threads.
 */
#ifndef QPROF_DUMP_VIEW_H
#define QPROF_DUMP_VIEW_H

#include "dump/profile/profile.h"

/* All zeros selects everything. Patterns are POSIX extended regular expressions, or plain names. */
struct selection {
	int64_t from_ns, to_ns; /* to_ns 0 is the end */
	int trigger;            /* from 1; sets the window instead, to end at this trigger */
	int64_t extent_ns;      /* the length of that window; 0 for the default */
	const char *stage;      /* a name */
	const char *thread;     /* a thread's name, group or tid */
	const char *object;     /* keeps samples that hold or wait for such an object */
	const char *focus;      /* keeps stacks with such a frame */
	const char *ignore;     /* drops stacks with such a frame */
};

struct view {
	const struct profile *profile;
	int64_t from_ns, to_ns;
	int trigger;                     /* that the window ends at, or 0 */
	int32_t stage;                   /* none for all */
	size_t first_stage, stage_count; /* whose exact counters to add up; 0 unless `exact` */
	bool *threads, *objects, *contexts, *activities; /* is each one selected? */
	bool filters_samples;                            /* some threads or stacks are left out */
	bool exact;            /* exact counters describe the selected stages and objects */
	bool whole_run;        /* no window, stage or stack filter: per-thread totals hold */
	const char *no_events; /* why events cannot be split by this selection, or NULL */
	bool stackless_events; /* are those with no stack selected? */
};

/* Fails on a bad pattern, an unknown stage or a filter that matches nothing. */
bool view_open(struct view *view, const struct profile *profile, const struct selection *selection,
	       struct problem *problem);
void view_close(struct view *view);

static inline bool view_selects(const struct view *view, const struct sample *sample)
{
	return view->threads[sample->thread] && view->activities[sample->activity];
}

/* Only while `no_events` is NULL. */
bool view_selects_event(const struct view *view, const struct stage *stage,
			const struct event_count *row);

/* The part of a view that lies in one stage. It borrows from the view, and is not closed. */
struct view view_narrowed(const struct view *view, int32_t stage);

/* Loops over the stages whose exact counters apply: none if the view is not exact. */
#define FOR_EACH_EXACT_STAGE(name, view)                                                           \
	for (const struct stage *name = (view)->profile->stages.items + (view)->first_stage;       \
	     (name) < (view)->profile->stages.items + (view)->first_stage + (view)->stage_count;   \
	     (name)++)

/*
 * For each function, has it this name? A C++ name may leave out its scope and template arguments.
 * Returns NULL with a problem if none has; else the caller frees it.
 */
bool *functions_named(const struct profile *profile, const char *name, struct problem *problem);

/* For each context, is one of the marked functions on it? The caller frees it. */
bool *contexts_within(const struct profile *profile, const bool *functions, bool own_frames_only);

/* For --spin: makes work in a function, and in its callees, polling. Call before view_open(). */
bool profile_declare_spin(struct profile *profile, const char *function, struct problem *problem);

/* For --wait: makes time blocked under a function a wait for a lock named after it. Likewise. */
bool profile_declare_wait(struct profile *profile, const char *function, struct problem *problem);

#endif
