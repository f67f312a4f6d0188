/*
 * A profile in memory; docs/profile-format.md gives the meaning of each field.
 *
 * Once loaded, every index is in range (or PROFILE_NONE where a comment allows it), every time and
 * count is at least 0, and every string is non-NULL, valid UTF-8 and free of control characters.
 */
#ifndef QPROF_DUMP_PROFILE_H
#define QPROF_DUMP_PROFILE_H

#include "dump/profile/problem.h"
#include "lib/common/memory.h"
#include "lib/contract/profile.h"

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_S 1e9

/* CPU ids are below this. */
#define PROFILE_MAX_CPUS 16384

/* Loops over pointers to the items of a VECTOR. */
#define FOR_EACH(item, vector)                                                                     \
	for (__typeof__(*(vector)->items) *item = (vector)->items;                                 \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

typedef VECTOR(int32_t) index_list;
typedef VECTOR(const char *) string_list;

enum run_end {
	END_EXIT,
	END_SIGNAL,
	END_DIED,
	END_RUNNING,
	END_DETACHED,
};

struct setting {
	const char *name, *value;
};

struct run {
	string_list command;
	const char *host, *mode;
	int64_t started_unix_s, wall_ns;
	int32_t rank, scale, status; /* or none */
	enum run_end end;
	VECTOR(struct setting) environment;
};

struct cpu {
	int32_t id, core, package, numa; /* all but the id may be none */
	int32_t speed_percent;           /* of the fastest kind of core; 0 if unknown */
};

struct machine {
	const char *model;
	VECTOR(struct cpu) cpus;
	index_list allowed;          /* CPU ids; never empty */
	int64_t quota_ns, period_ns; /* both 0 without a quota */
};

struct sampler {
	const char *placement;
	index_list cpus;
	int64_t snapshots, cpu_ns, stacks, rooted_stacks, undecoded_stacks;
};

/* A loss, or a warning, which has no count. */
struct notice {
	const char *code, *message;
	int64_t count;
};

typedef VECTOR(struct notice) notice_list;

struct process {
	const char *name;
	string_list command; /* never empty */
	int32_t pid;
	int32_t parent; /* an earlier process, or none */
	int64_t count, start_ns, end_ns;
	int64_t children_ns; /* the CPU time of all that it has waited for, and of their own */
	int64_t faults, major_faults, touched_bytes, peak_bytes;
	bool running, command_cut;
};

struct module {
	const char *path, *build_id;
	bool symbols, lines;
};

enum role {
	ROLE_PROGRAM,
	ROLE_SYSTEM,
	ROLE_QPROF,
	ROLE_OMP_REGION,
	ROLE_OMP_TASK,
};

struct function {
	const char *name;
	int32_t module, file; /* or none */
	int32_t line;
	enum role role;
	uint64_t address;
	bool has_no_hooks; /* and yet its calls were counted, by -pg */
	bool is_hidden_from_gprof;
	uint64_t gprof_address; /* then, of the symbol that stands for it; or 0 */
};

struct location {
	int32_t function;
	int32_t file; /* or none */
	int32_t line;
	bool inlined;
	uint64_t address;
};

struct context {
	int32_t parent; /* or none */
	enum frame_kind kind;
	int32_t index; /* a location, an object or a group, by kind */
	int32_t site;  /* or none */
	/* Worked out by the loader. The locations are of the thread's own frames, or none. */
	int32_t depth;   /* 1 at a root */
	int32_t leaf;    /* the innermost location: it has the self time */
	int32_t culprit; /* the innermost one that the user would change, else the leaf */
	int32_t held;    /* the innermost held frame, as a context, or none */
};

struct group {
	const char *name;
	int32_t creator; /* a location, or none */
	bool openmp;
	int32_t whole; /* the group that stacks show: itself, unless it was split off by name */
};

struct affinity {
	int64_t moment_ns;
	int32_t cpu_set;
};

struct thread {
	const char *name;
	int32_t tid, nice;
	int32_t process, group; /* or none */
	int32_t creator;        /* a thread that started earlier, or none */
	int64_t count, start_ns, end_ns;
	int64_t state_ns[STATE_COUNT];
	int64_t user_ns, system_ns, voluntary_switches, forced_switches, migrations;
	int64_t wait_ns, unlock_ns;
	int64_t stuck_ns; /* or none */
	VECTOR(struct affinity) affinity;
};

struct object {
	const char *name;
	enum object_kind kind;
	int32_t file; /* or none */
	int32_t line;
	int64_t instances;
	index_list creator;
	bool sampled_only; /* a busy-wait, or made by --wait, so it has no exact counts */
	bool estimated;    /* it was watched from outside, so it has none either */
	bool futex_lock;   /* its waiters' stacks show it to be a lock, whose holds are not seen */
	const struct known_lock *known; /* of a lock that only its stacks tell of; or NULL */
};

/* What the stacks and counts show a waste to come of. */
enum waste_form {
	FORM_UNKNOWN,
	FORM_HERD,
	FORM_CHUNKS,
	FORM_TASKS,
	FORM_REGIONS,
	FORM_JOBS,
	FORM_THREADS,
	FORM_PROCESSES,
	FORM_TEAMS, /* threads that OpenMP starts for each run of a nested region */
	FORM_TRIMMED_HEAP,
	FORM_LARGE_BLOCKS,
	FORM_MAPPINGS,
	FORM_PURGES,
};

struct waste_origin {
	enum waste_form form;
	int32_t location;  /* the line to change, or none */
	double count;      /* of pieces, futile wake-ups or faults; 0 if unknown */
	double work_ns;    /* in all the pieces */
	double iterations; /* in all the chunks */
	double left;       /* the share of the waste and its waits that the fix would leave */
};

/* How a place in the code uses a shared cache line. */
struct line_use {
	const char *memory;              /* "static", "heap" or "stack" */
	const char *variable, *instance; /* "hits[].count" and "hits[1].count"; or empty */
	int32_t file, line;              /* of the variable; the file may be none */
	int32_t location;
	int32_t offset; /* in the line */
	bool writes;
	index_list threads;
};

/* Something that takes CPU time and does no work; see dump/profile/waste.h. */
struct waste {
	enum waste_kind kind;
	const char *name;
	int32_t object;               /* a lock that it comes of, or none */
	int32_t function;             /* the one to change; or none if its stacks are to say */
	struct waste_origin origin;   /* all zeros for one that the file lists */
	VECTOR(struct line_use) uses; /* of sharing; the most sampled write is first */
	int32_t work_percent; /* of its recorded activities' time, what would be left without it */
	bool may_be_free;     /* the processor may hide all of its cost */
	bool is_interleaved;  /* threads take alternate elements of an array */
};

struct activity {
	enum thread_state state;
	enum wait_reason reason;
	int32_t context, site, target; /* or none */
	int32_t object;                /* none unless the reason is REASON_OBJECT */
	enum wait_direction direction; /* none unless it is REASON_IO or REASON_REQUEST */
	int32_t waste;                 /* in STATE_WASTING, or if it goes with a waste */
	bool goes_with_waste; /* a wait, or qprof's own time, that would end with that waste */
	bool may_fault;       /* it may be in the kernel, for a page fault */
	enum line_sign line;
};

/* What one thread is doing in a snapshot. */
struct sample {
	int32_t thread;
	int32_t activity; /* none in a change that makes the thread absent */
	int32_t cpu;      /* an id, or none */
	int32_t awaited;  /* a thread set, or an enum awaited */
};

struct snapshot {
	int64_t start_ns, duration_ns;
	int32_t stage;                       /* or STAGE_PAUSED */
	uint32_t first_change, change_count; /* in profile.changes */
};

struct cpu_times {
	int32_t cpu;
	int64_t busy_ns, interrupt_ns, steal_ns, idle_ns;
};

struct interval {
	int64_t start_ns, end_ns, overhead_ns;
	int64_t periods, throttled_periods, throttled_ns;
	int64_t spare_ns; /* idle time of the CPUs that the launch was not given */
	VECTOR(struct cpu_times) cpus;
};

struct arc {
	int32_t caller; /* or none */
	int32_t callee;
	int64_t calls;
};

struct site {
	int32_t object;
	int32_t location; /* or none */
	int64_t acquisitions, contended, wait_ns;
};

struct waits {
	int32_t object;
	int64_t longest_ns, unlock_ns, counts[WAIT_BUCKETS];
};

struct instance {
	int32_t object;
	const char *name;
	int64_t contended, wait_ns;
};

struct region {
	int32_t function;
	int64_t executions, wall_ns, members, team_ns, work_ns, barrier_ns, lock_ns, task_ns;
};

struct event_count {
	int32_t event;
	int32_t context; /* or none */
	int64_t count, amount;
};

/* Estimates for the whole stage, from `timed_count` holds. */
struct hold_row {
	int32_t object;
	int64_t timed_count;
	int64_t exclusive_ns;
	int64_t shared_ns;  /* summed over readers, who may overlap */
	int64_t hottest_ns; /* the exclusive time of the instance that was held most */
};

struct piece_count {
	int32_t function; /* a task, or the region that has the chunks */
	enum piece_kind kind;
	int64_t count, iterations;
};

/* Waiters that a broadcast woke only for them to wait again. */
struct futile_wakeups {
	int32_t object;
	int32_t location; /* of the broadcast, or none */
	int64_t count;
};

struct stage {
	const char *name;
	VECTOR(struct arc) arcs;
	VECTOR(struct site) sites;
	VECTOR(struct waits) waits;
	VECTOR(struct hold_row) holds; /* none in version 1 */
	VECTOR(struct instance) instances;
	VECTOR(struct region) regions;
	VECTOR(struct event_count) events;
	VECTOR(struct piece_count) pieces;
	VECTOR(struct futile_wakeups) futile_wakeups;
};

struct event {
	const char *name;
	bool estimated;
};

struct profile {
	const char *path, *producer;
	int version; /* of the format */
	struct run run;
	struct machine machine;
	struct sampler sampler;
	notice_list losses, warnings;
	VECTOR(struct process) processes;
	string_list files, targets;
	VECTOR(struct module) modules;
	VECTOR(struct function) functions;
	VECTOR(struct location) locations;
	VECTOR(struct context) contexts;
	VECTOR(struct group) groups;
	VECTOR(struct thread) threads;
	VECTOR(struct object) objects;
	VECTOR(index_list) cpu_sets, thread_sets;
	VECTOR(struct waste) wastes;
	VECTOR(struct activity) activities;
	VECTOR(struct snapshot) snapshots; /* read them through dump/profile/cursor.h */
	VECTOR(struct sample) changes;
	VECTOR(struct interval) intervals;
	VECTOR(struct stage) stages; /* never empty */
	VECTOR(struct event) events;
	VECTOR(int64_t) triggers; /* moments */
	VECTOR(char *) strings;   /* owns every string above */
};

/*
 * Reads a file, gzipped or not; "-" is standard input. If the program has just died, waits for the
 * sampler to write the final profile. Returns NULL with a problem that names the file.
 */
struct profile *profile_load(const char *path, struct problem *problem);

/* The same from memory, which it may alter. `text[length]` must be 0. */
struct profile *profile_parse(char *text, size_t length, const char *path, struct problem *problem);

void profile_free(struct profile *profile);

/* A printable copy that lasts as long as the profile. */
const char *profile_keep_string(struct profile *profile, const char *text, size_t length);

/* The value of a variable of run.environment, or NULL. */
const char *profile_setting(const struct profile *profile, const char *name);

/* These take none for any index. Unknown gives none, "[unknown]" and NULL. */
int32_t location_function(const struct profile *profile, int32_t location);
const char *function_name(const struct profile *profile, int32_t function);
const char *file_path(const struct profile *profile, int32_t file);

/* An activity's locations, as in struct context; its call site if it has no stack; else none. */
int32_t activity_leaf(const struct profile *profile, const struct activity *activity);
int32_t activity_culprit(const struct profile *profile, const struct activity *activity);

/* Is the function, which may be none, outside system libraries and qprof? */
bool function_is_programs(const struct profile *profile, int32_t function);

/* The next held frame of the same thread outside this one, as a context, or none. */
int32_t held_outside(const struct profile *profile, int32_t held);

/* Loops over the held frames of a context, which may be none, innermost first. */
#define FOR_EACH_HELD(name, profile, context)                                                      \
	for (int32_t name = (context) < 0 ? PROFILE_NONE                                           \
					  : (profile)->contexts.items[context].held;               \
	     (name) >= 0; (name) = held_outside(profile, name))

/* Is it on a CPU and not waiting: busy or wasting? */
static inline bool activity_runs(const struct activity *activity)
{
	return activity->state == STATE_BUSY || activity->state == STATE_WASTING;
}

static inline bool activity_has_cpu(const struct activity *activity)
{
	return activity_runs(activity) || activity->state == STATE_SPINNING;
}

/* Is it busy in qprof's own code? */
bool activity_is_overhead(const struct profile *profile, const struct activity *activity);

/* Is it an OpenMP worker with no region to run, or a thread that waits for another to end? */
bool activity_is_idle(const struct profile *profile, const struct activity *activity);

bool activity_is_at_pipe(const struct profile *profile, const struct activity *activity);

enum wait_family object_family(const struct profile *profile, int32_t object);
const char *role_name(enum role role);
const char *state_name(enum thread_state state);
const char *reason_name(enum wait_reason reason);

#endif
