/* The state of one launch while it is sampled. One lock guards all but the call tree. */
#ifndef QPROF_SAMPLE_RECORDING_H
#define QPROF_SAMPLE_RECORDING_H

#include "dedicated/sample/awaited.h"
#include "dedicated/sample/calibrate.h"
#include "dedicated/sample/captures.h"
#include "dedicated/sample/image.h"
#include "dedicated/sample/intervals.h"
#include "dedicated/sample/matching.h"
#include "dedicated/sample/peers.h"
#include "dedicated/sample/questions.h"
#include "dedicated/sample/quotas.h"
#include "dedicated/sample/reweigh.h"
#include "dedicated/sample/sleepers.h"
#include "dedicated/sample/thread_rows.h"
#include "dedicated/sample/wakers.h"

#include <pthread.h>

struct thread_history {
	uint64_t user_ticks;
	uint64_t system_ticks;
	uint64_t voluntary_switches;
	uint64_t forced_switches;
};

/*
 * A thread while it lives. Sightings keep it until their window closes. tasks.c keeps its identity
 * and totals, and snapshot.c what was last seen of it.
 */
struct task {
	unsigned references;
	struct image *image; /* NULL once it has ended */
	pid_t tid;
	int32_t slot;   /* or -1 */
	int32_t thread; /* in facts.threads */
	uint64_t start_ns;
	char inherited_comm[COMM_BYTES];
	int stat_fd;
	int schedstat_fd;
	int syscall_fd;
	bool has_booked_files;
	bool was_read_thoroughly;

	struct task_stat stat;
	struct task_schedstat counted; /* as far as `account` has it */
	uint64_t counted_serial;       /* its transition at that time */
	uint64_t baseline_ns;         /* run time from before the recording or exec, or in pauses */
	uint64_t paused_at_ns;        /* its run time when the present pause began, or 0 */
	struct thread_totals earlier; /* of the threads that had its row before it */
	struct thread_totals totals;
	uint64_t switches_slices;      /* its turns on a CPU, as far as `totals` has them */
	struct thread_history history; /* from before the recording */
	int32_t cpu_set;
	int32_t last_limit; /* its image's, once it has ended */
	int last_cpu;
	uint64_t in_step_until_ns; /* it has lately been in a team, or at a barrier */

	uint64_t asleep_since_ns;
	uint64_t known_serial; /* these two as of its last snapshot */
	struct task_schedstat seen;
	int32_t last_sample; /* in the window, or -1 */

	/* Each belongs to the module that declares it. */
	struct cpu_account account;
	struct task_questions questions;
	struct sleeper sleeper;
	struct peer_wait peer_wait;
	struct pending_wait pending;
	struct timed_totals timed;
	struct task_stacks stacks;
	struct task_sharing sharing;
	struct task_inference inference;
	struct open_wait open_wait;
};

/* One thread in one snapshot. */
struct sighting {
	struct task *task;
	int32_t slot; /* the task's, when it was observed */
	struct observation seen;
	struct activity activity;
	uint64_t address; /* of the activity's object */
	enum kernel_question question;
	struct task_stat stat;
	struct task_schedstat schedstat;
	enum claim claim;
	int32_t awaited;
	int32_t poll_class; /* that of its sleep; see struct sleeper */
	uint32_t faults;
	uint32_t first_held; /* in the snapshot's held_addresses */
	uint32_t held_count;
	struct clue clue;
};

struct snapshot {
	uint64_t time_ns;
	uint64_t asked_ns;
	int32_t stage;
	VECTOR(struct sighting) sightings;
	address_list held_addresses;
	dormitory_list dormitories;
	bool keeps_captures; /* or else they are unwound as it is finished */
	struct capture_batch captures;
};

/* What is kept of a sighting until its window closes. */
struct sample {
	struct task *task;
	struct activity activity;
	struct holdings holdings;
	struct clue clue;
	uint64_t phase;
	int32_t awaited;
	int32_t yield_class, tried_class, poll_class; /* as they were observed */
	int32_t spin_class;                           /* from 1, if its capture shows a busy-wait */
	int32_t previous;    /* the task's last sample in the window, or -1 */
	int32_t activity_id; /* in the series, once it is there */
	uint32_t faults;
	struct task_schedstat schedstat;
	uint64_t asked_ns; /* when that was read, a little after the snapshot's moment */
	uint64_t since_ns; /* when its work or wait began, or 0 */
	float chance;      /* that it was not queueing for a CPU */
	int16_t cpu;
	uint8_t claim;
	bool is_outdated;
	bool has_team;
	bool is_unasked;        /* `schedstat` is old, and it may have been woken */
	bool is_assumed_asleep; /* since it has not run; it may be queueing */
};

struct window_snapshot {
	uint64_t time_ns;
	uint64_t duration_ns;
	int32_t stage;
	uint32_t first_sample;
	uint32_t sample_count;
	uint32_t threads_in[TIMED_COUNT];
};

/* The last 100 ms or so, which wait for the kernel's totals and for the stacks captured after. */
struct window {
	VECTOR(struct window_snapshot) snapshots;
	VECTOR(struct sample) samples;
	uint64_t start_ns;
	uint64_t closed_count;
	uint64_t last_length_ns;
	bool has_pause;
	double owed_ns[TIMED_COUNT]; /* the exact thread time that its snapshots should show */
};

struct cpu_use {
	uint64_t wanted_ns; /* by threads that were not asleep */
	uint64_t spinning_ns;
};

typedef struct source *open_source_fn(struct facts *facts, pid_t pid);

struct recording {
	pthread_mutex_t lock;
	struct facts facts;
	VECTOR(struct image *) images;
	open_source_fn *open_fallback;
	struct window window;
	uint64_t launched_ns; /* when the first program was let go, if the sampler came before it */
	uint64_t sampled_until_ns;
	uint64_t asked_ns;   /* of the last snapshot */
	bool expects_stacks; /* which that one has asked the kernel for */
	uint64_t snapshot_count;
	uint64_t exits_collected; /* of threads */
	uint64_t last_end_ns;     /* of any image */
	uint64_t orphaned_ns; /* when a process last left children; only the server's thread uses it
			       */
	bool is_stopped;
	bool is_paused; /* stopped, or paused by the program, at the last snapshot */
	uint64_t resumed_ns;
	bool counts_faults;
	bool reads_stacks;
	bool is_live; /* it is read as it goes on, and sampled sparingly */
	int32_t stage;
	uint64_t stage_ns;

	struct matching matching;
	struct peers peers;
	struct wakers wakers;
	struct thread_rows rows;
	struct intervals intervals;
	struct quotas quotas;
	bool has_own_quota; /* the sampler, and so as a rule the program with it */

	/* Of the last window, for choosing the sampler's CPU and rate. */
	VECTOR(struct cpu_use) cpu_use;
	double cpus_in_use;
	double threads_in_step; /* on average, of those awake: a delay to one delays the others */
};

/* `cpus` ascend. `open_fallback` serves a process that executes a program and brings no source. */
void recording_init(struct recording *recording, const int32_t *cpus, size_t cpu_count,
		    open_source_fn *open_fallback);

/* The rest are called with the lock held. */

/* Takes over the source. It succeeds any earlier one of its process. */
void recording_add_image(struct recording *recording, struct source *source);

/* The process is over. Returns whether it had begun a normal exit. */
bool recording_end_process(struct recording *recording, pid_t pid);

struct image *recording_find_image(const struct recording *recording, pid_t pid);

void recording_follow_cgroup(struct recording *recording, struct image *image);

/* Housekeeping before each snapshot: exits, stages, triggers, exec. */
void recording_catch_up(struct recording *recording);

void recording_set_stopped(struct recording *recording, bool stopped);

/* The facts up to now, in `copy`. With no copy, all processes must have ended and sampling too. */
struct facts *recording_settle(struct recording *recording, struct facts *copy);

#endif
