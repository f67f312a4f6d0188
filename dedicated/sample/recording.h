/* The state of one launch while it is sampled. One lock guards it all. */
#ifndef QPROF_SAMPLE_RECORDING_H
#define QPROF_SAMPLE_RECORDING_H

#include "dedicated/sample/image.h"
#include "dedicated/sample/peers.h"
#include "dedicated/sample/procfs.h"

#include <pthread.h>

#define TID_CACHE_SETS 4096
#define TID_CACHE_WAYS 4

/* What the kernel's state says of a thread's chance to have been on a CPU. */
enum claim {
	CLAIM_FIRM, /* runnable, and working or in a wait that spins */
	CLAIM_WEAK, /* in a wait that sleeps, but runnable or since woken; or just out of a sleep */
	CLAIM_ASLEEP,
	CLAIM_COUNT,
};

/* The books that keep a thread's sampled CPU time in step with the kernel's figure. */
struct cpu_account {
	bool is_measured; /* in this window */
	bool is_final;    /* the thread has ended, so its run time does not lag */
	double run_ns;    /* that the kernel counted and no sample has yet shown */
	double queued_ns; /* likewise, of time ready without a CPU */
	double fresh_queued_ns;
	double claimed_ns[CLAIM_COUNT];
	double outvoted_ns; /* firm claims that went to others on the same CPU */
	unsigned samples[CLAIM_COUNT];
	double rate[CLAIM_COUNT]; /* the share of each claim to grant */
	double due_ns[CLAIM_COUNT];
};

/* A thread while it lives. Sightings keep it until their window closes. */
struct task {
	unsigned references;
	struct image *image; /* NULL once it has ended */
	pid_t tid;
	int32_t slot;       /* or -1 */
	uint32_t slot_page; /* or 0; a private copy, so that a slot once seen stays readable */
	int32_t thread;     /* in facts.threads */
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
	struct cpu_account account;
	int32_t cpu_set;
	int last_cpu;

	/* Its present sleep or wait, which is looked into only once. */
	uint64_t asleep_since_ns;
	uint64_t known_serial;
	struct task_schedstat seen; /* in its last snapshot */
	int32_t known_tail;
	bool is_relocking;

	uint32_t timed_ns[TIMED_COUNT];
	uint64_t timed_until_ns; /* the moment of those totals */

	/* Its last sleep outside any wrapper. */
	struct activity last_sleep;
	struct peer_wait peer_wait;
	bool knows_its_sleep; /* its stack was read */
	struct seen_file {
		int fd;
		int32_t target;
		bool is_used;
		bool has_changed;
	} files[4];

	bool has_fresh_capture;   /* in this window */
	uint64_t captured_run_ns; /* its run time at the end of the last window that had one */

	uint64_t pending_serial; /* of a sampled wait whose waker is not yet known, or 0 */
	uint64_t pending_since_ns;
	uint32_t pending_class;
	int32_t last_sample; /* in the window, or -1 */
	int32_t last_stack;  /* likewise */
};

/* One thread in one snapshot. */
struct sighting {
	struct task *task;
	struct activity activity;
	uint64_t serial;              /* of `transition`, from 1 */
	struct transition transition; /* in force at the snapshot's moment */
	bool is_outdated;             /* the thread has made another since */
	uint32_t waker;               /* of a wait that has since ended */
	bool timed_out;
	uint64_t path; /* the shadow stack's hash */
	uint64_t phase;
	enum kernel_question {
		ASK_STATE,
		ASK_IF_IT_RAN,
		ASK_NOTHING,
	} question;
	struct task_stat stat;
	struct task_schedstat schedstat;
	enum claim claim;
	int32_t awaited;
	uint32_t faults;
	uint32_t first_held; /* in the snapshot's held_addresses */
	uint32_t held_count;
	struct holdings holdings;
};

struct snapshot {
	uint64_t time_ns;
	uint64_t asked_ns;
	int32_t stage;
	VECTOR(struct sighting) sightings;
	VECTOR(uint64_t) held_addresses;
};

/* What is kept of a sighting until its window closes. */
struct sample {
	struct task *task;
	struct activity activity;
	struct holdings holdings;
	uint64_t phase;
	int32_t awaited;
	int32_t previous; /* the task's last sample in the window, or -1 */
	uint32_t faults;
	struct task_schedstat schedstat;
	uint64_t asked_ns; /* when that was read, a little after the snapshot's moment */
	float chance;      /* that it was not queueing for a CPU */
	int16_t cpu;
	uint8_t claim;
	bool is_outdated;
	bool is_unasked; /* `schedstat` is old, and it may have been woken */
};

struct seen_stack {
	struct whereabouts where;
	struct holdings holdings;
};

/* A native stack that a timer captured. */
struct stack_sample {
	uint64_t phase;
	struct seen_stack seen;
	int32_t previous; /* the task's last in the window, or -1 */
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
	VECTOR(struct stack_sample) stacks;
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

struct recording {
	pthread_mutex_t lock;
	struct facts facts;
	VECTOR(struct image *) images;
	struct window window;
	struct peers peers;
	uint64_t launched_ns; /* when the first program was let go, if the sampler came before it */
	uint64_t sampled_until_ns;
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
	int32_t stage;
	uint64_t stage_ns;

	struct intern recent_stacks; /* struct stack_key -> struct seen_stack */
	VECTOR(int32_t) idle_rows;   /* rows of facts.threads that later threads may share */
	struct tid_row {
		pid_t tid;
		int32_t thread;
		uint64_t start_ns;
		uint64_t exit_ns; /* from its exit record, once that is read */
		bool is_alive;
	} tids[TID_CACHE_SETS][TID_CACHE_WAYS];

	struct quota quota;
	int cpu_times_fd;
	struct cpu_times *cpu_times;
	struct throttling throttling;
	uint64_t interval_ns;
	uint64_t overhead_ns; /* not yet in an interval */

	/* Of the last window, for choosing the sampler's CPU and rate. */
	VECTOR(struct cpu_use) cpu_use;
	double cpus_in_use;
};

/* `cpus` ascend. */
void recording_init(struct recording *recording, const int32_t *cpus, size_t cpu_count);

/* The rest are called with the lock held. */

/* Takes over `region_fd`, which is -1 for a process without libqprof. */
bool recording_add_image(struct recording *recording, pid_t pid, int region_fd);

/* The process is over. Returns whether it had begun a normal exit. */
bool recording_end_process(struct recording *recording, pid_t pid);

struct image *recording_find_image(const struct recording *recording, pid_t pid);

/* Housekeeping before each snapshot: exits, stages, triggers, exec. */
void recording_catch_up(struct recording *recording);

void recording_set_stopped(struct recording *recording, bool stopped);

/* The facts up to now, in `copy`. With no copy, all processes must have ended and sampling too. */
struct facts *recording_settle(struct recording *recording, struct facts *copy);

#endif
