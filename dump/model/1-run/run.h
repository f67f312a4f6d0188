/*
 * The run as the model sees it. Phases follow each other. In each, gangs work side by side; a gang
 * has a lane for each of its threads at a time, and a lane's time is a list of entries. Losses say
 * what left CPUs unused, and stations are the locks that threads queue at.
 *
 * All indexes are into the vectors of struct model_run. See docs/architecture.md.
 */
#ifndef QPROF_MODEL_RUN_H
#define QPROF_MODEL_RUN_H

#include "dump/model/1-run/stances.h"
#include "dump/model/thresholds.h"
#include "dump/profile/waste.h"

/* The time that a thread spent in one way. */
struct entry {
	struct entry_key {
		int32_t phase, crew;
		int32_t slot; /* 0 is that of the thread which the phase waits for */
		int32_t thread, activity;
		enum stance stance;
		enum cause cause;
		int32_t lock; /* or none */
	} key;
	int32_t lane;
	double seen_ns;     /* as the snapshots have it */
	double time_ns;     /* as the exact totals have it */
	double cpu_ns;      /* of that, with a CPU that is then no use to others */
	double slow_ns;     /* of seen_ns, what the fastest kind of core would have saved */
	double blocking_ns; /* of seen_ns, while others waited for a lock that it held */
	int64_t first_ns, last_ns;
	bool is_personal; /* work that no other lane does, and more threads would not share */
};

struct lane {
	int32_t gang;
	double engaged_ns;
	double wait_shares[MAX_STATIONS]; /* of all the waiting at each station of its phase */
};

/* A crew in a phase. */
struct gang {
	int32_t phase, crew;
	index_list lanes;
	double seen_ns, engaged_ns; /* summed over them */
	double longest_ns;          /* of the lanes' engaged times */
	double slow_core_share;     /* of its unevenness, if slow cores are to blame; else 0 */
	bool shares_work;           /* what one thread does not get to, another does */
	double users[MAX_STATIONS]; /* lanes that take each station's lock */
};

struct hold {
	int32_t entry;
	double time_ns;
};

typedef VECTOR(struct hold) hold_list;

struct station {
	int32_t lock;
	double occupied_ns; /* its busiest instance is held, or on its way to a waiter */
	double wait_ns, users;
	hold_list holds; /* parts of occupied_ns */
};

/* Time with threads that want a CPU and find none is a phase apart: the CPUs set its length. */
struct phase {
	int32_t lead; /* a gang, or none */
	bool is_saturated, awaits_outside, is_oversubscribed;
	double wall_ns;
	int64_t first_ns;
	int64_t last_ns; /* by when both halves are over, but for a slight return */
	index_list gangs;
	VECTOR(struct station) stations;
};

struct loss {
	struct loss_key {
		int32_t phase;
		enum cause cause;
		int32_t subject; /* a lock for contention; else the object waited at, or none */
		int32_t root;    /* the entry that was waited for, or an enum no_thread */
	} key;
	double wait_ns;   /* summed over the threads that waited */
	double wall_ns;   /* during which any did */
	double unused_ns; /* CPU time */
	size_t snapshot;  /* the last that added to it */
};

/* How a crew is staffed. */
struct staff {
	double width;  /* threads at a time */
	bool grows;    /* it was sized to the CPUs */
	bool creates;  /* it starts other threads, and so may have to wait for them */
	bool succeeds; /* its threads are jobs, started as others end */
	double work_ns, longest_job_ns, square_jobs_ns2;
};

struct model_run {
	const struct view *view;
	const struct profile *profile;
	double cpus; /* that affinity and quota allow */
	struct survey survey;
	struct crews crews;
	struct roles roles;
	struct load load;
	struct staff *staffs; /* for each crew */
	VECTOR(struct phase) phases;
	VECTOR(struct gang) gangs;
	VECTOR(struct lane) lanes;
	VECTOR(struct entry) entries;
	VECTOR(struct loss) losses;
	double busy_ns, hooks_ns; /* as seen; the first includes waste and the second */
	double unconfirmed_ns;    /* lost as seen, while by the kernel's totals threads ran */
	double denied_share; /* of stalled time, what qprof, the hypervisor and other load do not
				explain */
	double taken_share;  /* of it, what they do explain, and not late wake-ups */
	double throttled_ns; /* CPU time that threads wanted and the quota kept from them */
	double longest_stall_ns; /* for which the quota stopped every thread */
};

/* It is not moved afterwards, since its parts point at each other. */
void run_build(struct model_run *run, const struct view *view);
void run_free(struct model_run *run);

/* The steps of run_build(), in order: timesheet.c, reconcile.c, core_speeds.c, stations.c. */
void run_record_time(struct model_run *run);
void run_reconcile(struct model_run *run);
void run_weigh_cores(struct model_run *run);
void run_find_stations(struct model_run *run);

/* For each CPU id, the share of its time that the fastest kind would save. NULL if all are alike.
 */
double *cpu_slowness(const struct machine *machine);

/* Is it slack while a peer does the same work on a slower core? */
bool loss_awaits_slow_core(const struct model_run *run, const struct loss *loss);

/* Wall time with nothing to do but wait for the outside. */
double run_requests_ns(const struct model_run *run);

/* Is that so much that the load, and not the program, sets the pace? */
bool run_is_load_limited(const struct model_run *run);

static inline const struct activity *entry_activity(const struct model_run *run,
						    const struct entry *entry)
{
	return &run->profile->activities.items[entry->key.activity];
}

static inline int32_t entry_gang(const struct model_run *run, const struct entry *entry)
{
	return run->lanes.items[entry->lane].gang;
}

static inline int32_t entry_path(const struct model_run *run, const struct entry *entry)
{
	return run->survey.paths.of_activity[entry->key.activity];
}

static inline bool entry_is_selected(const struct model_run *run, const struct entry *entry)
{
	return run->view->threads[entry->key.thread] && run->view->activities[entry->key.activity];
}

static inline bool entry_is_overhead(const struct model_run *run, const struct entry *entry)
{
	return activity_is_overhead(run->profile, entry_activity(run, entry));
}

/* Or NULL. Waste takes its time as work does, until an edit removes it. */
static inline const struct waste *entry_waste(const struct model_run *run,
					      const struct entry *entry)
{
	return activity_waste(run->profile, entry_activity(run, entry));
}

/* Is it a wait, or time of qprof's own, that would end with a waste? */
static inline bool entry_goes_with_waste(const struct model_run *run, const struct entry *entry)
{
	return entry_activity(run, entry)->goes_with_waste && entry->key.stance <= STANCE_DELAYED;
}

/* The waste that it is, or goes with; or NULL. */
static inline const struct waste *waste_behind(const struct model_run *run,
					       const struct entry *entry)
{
	return entry_waste(run, entry) || entry_goes_with_waste(run, entry)
		       ? &run->profile->wastes.items[entry_activity(run, entry)->waste]
		       : NULL;
}

static inline bool loss_goes_with_waste(const struct model_run *run, const struct loss *loss)
{
	return loss->key.root >= 0 &&
	       run->entries.items[loss->key.root].key.cause == loss->key.cause &&
	       entry_goes_with_waste(run, &run->entries.items[loss->key.root]);
}

/* Work, with or without a CPU. */
static inline bool entry_is_work(const struct model_run *run, const struct entry *entry)
{
	return entry_activity(run, entry)->reason == REASON_NONE;
}

static inline bool crew_follows(const struct model_run *run, int32_t crew)
{
	return run->roles.of_crew[crew].follows;
}

/* The lock's object, or none if it is known only by the function that waits. */
static inline int32_t lock_object(const struct profile *profile, int32_t lock)
{
	return lock < (int32_t)profile->objects.count ? lock : PROFILE_NONE;
}

/* The lock's place among the phase's stations, or none. */
int32_t station_of(const struct phase *phase, int32_t lock);

#endif
