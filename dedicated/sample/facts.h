/* Everything that the profile will say, as addresses and ids: the writer turns it into names. */
#ifndef QPROF_SAMPLE_FACTS_H
#define QPROF_SAMPLE_FACTS_H

#include "dedicated/placement/quota.h"
#include "dedicated/sample/call_tree.h"
#include "dedicated/sample/series.h"
#include "dedicated/sample/shared_lines.h"
#include "dedicated/symbols/landmarks.h"
#include "lib/common/intern.h"
#include "lib/contract/basics.h"
#include "lib/contract/counters.h"
#include "lib/contract/losses.h"

/* An address that means the same in every process: a module's id + 1, and an address in its file.
 */
typedef uint64_t code_t;
#define CODE_ADDRESS_BITS 48
#define CODE(module, address)                                                                      \
	(((uint64_t)(module) + 1) << CODE_ADDRESS_BITS | CODE_ADDRESS((uint64_t)(address)))
#define CODE_MODULE(code) ((int32_t)((code) >> CODE_ADDRESS_BITS) - 1)
#define CODE_ADDRESS(code) ((code) & ((1ULL << CODE_ADDRESS_BITS) - 1))

struct module {
	struct binary *binary;       /* only the writer uses it */
	struct unwind_table *unwind; /* only the samplers use it */
	const char *path;
	const char *build_id;
};

enum node_kind {
	NODE_FUNCTION,  /* a shadow frame; the code is the function's entry */
	NODE_NATIVE,    /* a native frame, called by its parent */
	NODE_HOST,      /* the native frame in which the shadow frame before it runs */
	NODE_LOOSE,     /* a native frame whose callers are unknown */
	NODE_ELSEWHERE, /* the frames after it are on another stack: a coroutine's */
	NODE_THREAD,    /* the code is the start function */
	NODE_OPENMP_THREAD,
	NODE_OVERFLOW,
	NODE_MAY_FAULT, /* ends a tail that may have been taken on the way back from a page fault */
};

struct object_class {
	uint32_t kind;
	uint16_t object_bytes;
	uint16_t is_sampled; /* seen from outside, so it has no counts */
	code_t variable;
	code_t body;
	code_t stack[CLASS_STACK_DEPTH];
	char name[LABEL_BYTES];
};

struct held_lock {
	code_t site;
	int32_t object_class;
	uint32_t depth;
};

/* Where a thread is. Each is an id or -1. */
struct whereabouts {
	int32_t path;
	int32_t tail;
	int32_t held;
};

/* The first few of a thread's locks that only one can hold, as hashes; then zeros. */
struct holdings {
	uint32_t locks[4];
};

/* It writes outside its own frames, to a line on which no other thread has been seen. */
#define LONE_WRITE (-1)
/* It uses a line that another thread has written, but they do not fight over it. */
#define PASSED_LINE (-2)

struct activity {
	code_t site;
	struct whereabouts where;
	int32_t object_class;
	int32_t target;
	int32_t sharing_site; /* from 1; or 0, LONE_WRITE or PASSED_LINE */
	int32_t unused;       /* so that there is no padding */
	uint8_t state;
	uint8_t direction;
	uint16_t reason;
};

/* The `id` of an arc whose codes lie inside its functions, and whose caller may be anybody's. */
#define ARC_BY_RETURN_ADDRESSES 1

/* The meanings follow enum row_type, with codes and the sampler's ids in place of the process's. */
struct counter_key {
	uint64_t key;
	uint64_t caller; /* of an arc; of an event, its tail + 1; of a held instance, its pid */
	int32_t stage;
	uint16_t type;
	uint16_t bucket;
	int64_t id;
};

/* Signed: counts made while recording was stopped are taken away again. */
struct counter_value {
	int64_t count;
	int64_t total;
};

struct thread_facts {
	char name[THREAD_NAME_BYTES]; /* empty unless the program gave it one */
	int32_t tid;
	int32_t creator_tid; /* or 0 */
	int32_t process;
	int32_t root; /* its NODE_THREAD, or -1 */
	int32_t nice;
	bool is_main;
	struct whereabouts last_work;
	struct whereabouts long_work; /* the last that two samples in a row had */
	uint64_t count;
	uint64_t start_ns;
	uint64_t end_ns; /* 0 while it lives */
	uint64_t stuck_ns;
	uint64_t state_ns[STATE_COUNT];
	uint64_t migrations;
	struct thread_totals {
		uint64_t user_ns;
		uint64_t system_ns;
		uint64_t voluntary_switches;
		uint64_t forced_switches;
		uint64_t wait_ns;
		uint64_t unlock_ns;
	} totals;
};

struct process_facts {
	char name[THREAD_NAME_BYTES];
	int32_t pid;
	int32_t parent;  /* an earlier row, or -1 */
	int32_t command; /* or -1 */
	uint64_t count;
	uint64_t running;
	uint64_t start_ns;
	uint64_t end_ns;         /* of the latest program to end */
	uint64_t children_ticks; /* gained while it was watched */
	struct page_counts {
		uint64_t faults, major_faults;
		uint64_t gained_pages; /* every rise of the resident set that was seen */
		uint64_t peak_pages;   /* summed over its programs */
	} memory;
};

struct affinity_change {
	uint64_t time_ns;
	int32_t thread;
	int32_t cpu_set;
};

enum cpu_time {
	CPU_BUSY,
	CPU_INTERRUPT,
	CPU_STEAL,
	CPU_IDLE,
	CPU_TIME_COUNT,
};

struct cpu_times {
	uint64_t ns[CPU_TIME_COUNT];
};

struct interval {
	uint64_t end_ns;
	uint64_t overhead_ns;
	struct throttling throttling;
	uint64_t spare_ns; /* idle time of the CPUs that the launch was not given */
};

#define SAMPLER_LOSSES(X)                                                                          \
	X(LOST_STACKS, "stacks", "call stacks were cut short because the tree of stacks was full") \
	X(LOST_MIDDLES, "cut_middles",                                                             \
	  "call stacks were too deep to keep whole, so [deeper calls] stands for their middle")    \
	X(LOST_STALE, "stale_stacks",                                                              \
	  "samples have no native stack, because their thread ran for long without one being "     \
	  "taken")                                                                                 \
	X(LOST_ROWS, "unlisted_threads",                                                           \
	  "threads are missing because too many were alive at once")                               \
	X(LOST_FILES, "files",                                                                     \
	  "sleeps are shown under [other files] because there were too many files")                \
	X(LOST_PEERS, "peers",                                                                     \
	  "processes had too many descriptors to tell all who waited for them")                    \
	X(LOST_AFFINITIES, "affinities",                                                           \
	  "changes of affinity were dropped because there were too many")                          \
	X(LOST_THREADS, "thread_rows", "threads share a row with earlier ones like them")          \
	X(LOST_PROCESSES, "process_rows", "processes share a row with others of their name")       \
	X(LOST_EXITS, "thread_exits", "threads ended too fast for their totals to be collected")   \
	X(LOST_COUNTERS, "counter_rows", "counters were dropped because there were too many")      \
	X(LOST_TRIGGERS, "triggers", "triggers were dropped because there were too many")          \
	X(LOST_STATES, "thread_states",                                                            \
	  "threads count as busy outside known waits, because the limit on open files (ulimit "    \
	  "-Hn) is too low to watch them")                                                         \
	X(LOST_CALLERS, "callers",                                                                 \
	  "counts of calls lack their caller because there were too many arcs")                    \
	X(LOST_DETAIL, "profile_size",                                                             \
	  "snapshots were merged, and long names cut, to keep the profile under 50 MB")            \
	X(LOST_MODULES, "modules",                                                                 \
	  "programs or libraries have no names because there were too many")                       \
	X(LOST_LABELS, "names",                                                                    \
	  "names of stages or events became [others] because there were too many")                 \
	X(LOST_SHARING, "sharing_sites",                                                           \
	  "samples on shared cache lines count as work, because too many places had them")         \
	X(LOST_REGIONS, "regions",                                                                 \
	  "processes' counts and stacks could not be read, perhaps for lack of memory")

enum sampler_loss {
	SAMPLER_LOSSES(PROFILE_ENUMERATOR) LOST_COUNT
};

#define SAMPLER_WARNINGS(X)                                                                        \
	X(WARN_HOOKS_BYPASSED, "hooks_bypassed",                                                   \
	  "Function calls were not seen, because another library's hooks come first. Put -lqprof " \
	  "on the program's own link line, before -lc, or use qprof record.")                      \
	X(WARN_PTHREAD_BYPASSED, "wrappers_bypassed",                                              \
	  "Threads and locks were not seen, because libc is loaded before libqprof. Put -lqprof "  \
	  "on the program's own link line, before -lc, or use qprof record.")                      \
	X(WARN_OPENMP_BYPASSED, "openmp_bypassed",                                                 \
	  "OpenMP was not seen, so its spinning looks like work: libgomp is loaded before "        \
	  "libqprof (put -lqprof before -lgomp, or use qprof record), or LLVM's runtime has "      \
	  "another tool.")                                                                         \
	X(WARN_NOT_LOADED, "not_loaded",                                                           \
	  "A program ran without libqprof and was watched from outside, so it has no counts, and " \
	  "its waits are estimated from snapshots. It may be static, set-user-ID, or started "     \
	  "without LD_PRELOAD.")                                                                   \
	X(WARN_SHIELDED, "shielded",                                                               \
	  "Only threads' states are known of a process that has changed its user or made itself "  \
	  "non-dumpable. For its stacks and locks, run qprof with sudo.")                          \
	X(WARN_PTRACE_SCOPE, "ptrace_scope",                                                       \
	  "Sleeping threads have no stacks, and locks no names or holders, because ptrace is "     \
	  "restricted. Allow it with: sudo sysctl kernel.yama.ptrace_scope=0")                     \
	X(WARN_PTRACE_FILTERED, "ptrace_filtered",                                                 \
	  "Sleeping threads have no stacks, and locks no names or holders, because a security "    \
	  "policy refuses process_vm_readv. In a container, allow it with: --cap-add SYS_PTRACE")  \
	X(WARN_PERF_PARANOID, "perf_paranoid",                                                     \
	  "Running threads have no stacks, and spinning looks like work, because perf events are " \
	  "restricted. Allow them with: sudo sysctl kernel.perf_event_paranoid=2")                 \
	X(WARN_PERF_FILTERED, "perf_filtered",                                                     \
	  "Running threads have no stacks, and spinning looks like work, because a security "      \
	  "policy refuses perf_event_open. In a container, allow it with: --cap-add PERFMON")      \
	X(WARN_PERF_MISSING, "perf_missing",                                                       \
	  "Running threads have no stacks, and spinning looks like work, because this kernel or "  \
	  "sandbox has no perf events (CONFIG_PERF_EVENTS). Start the program with: qprof record " \
	  "PROGRAM")                                                                               \
	X(WARN_PERF_LIMIT, "perf_limit",                                                           \
	  "Some running threads have no stacks, for lack of locked memory or descriptors. Raise "  \
	  "the hard limits of ulimit -l and -n, or use: sudo sysctl "                              \
	  "kernel.perf_event_mlock_kb=8192")                                                       \
	X(WARN_NO_PROC, "no_proc",                                                                 \
	  "/proc did not show the program's threads, so any thread outside a known wait counts "   \
	  "as busy, even while it sleeps or has no CPU.")                                          \
	X(WARN_NO_SCHEDSTAT, "no_schedstat",                                                       \
	  "This kernel keeps no scheduler statistics, as under gVisor, so busy and ready threads " \
	  "are told apart only by clock ticks. Time that a host takes from a sandbox counts as "   \
	  "busy.")                                                                                 \
	X(WARN_NO_PTRACE, "no_wait_stacks",                                                        \
	  "qprof was not allowed to look into sleeping threads, so waits show only their call "    \
	  "site, and other sleeps may have no known reason. The program may have made itself "     \
	  "non-dumpable, changed its user or named its own ptracer, or ptrace may be restricted. " \
	  "Profile as root to see them.")                                                          \
	X(WARN_MODULES_OVERLAP, "modules_overlap",                                                 \
	  "A library was loaded where another had been unloaded. Calls counted in the earlier "    \
	  "one may be named after the later.")

enum sampler_warning {
	SAMPLER_WARNINGS(PROFILE_ENUMERATOR) WARN_COUNT
};

enum seat {
	SEAT_SHARED,
	SEAT_FREE,
	SEAT_DEDICATED,
	SEAT_COUNT,
};

#define FACT_TABLES(X)                                                                             \
	X(modules)       /* path and build id -> struct module */                                  \
	X(bodies)        /* code_t of an OpenMP body -> whether it is a task's, as bool */         \
	X(classes)       /* struct object_class */                                                 \
	X(held)          /* arrays of struct held_lock */                                          \
	X(targets)       /* strings */                                                             \
	X(commands)      /* arguments, each ended by a zero unless it is cut */                    \
	X(stages)        /* strings */                                                             \
	X(events)        /* strings */                                                             \
	X(cpu_sets)      /* arrays of int32_t */                                                   \
	X(polls)         /* code_t of a polling loop -> its latest class + 1, as int32_t */        \
	X(poll_spans)    /* 1 + the class of a busy-wait -> the code of its loop */                \
	X(quiet_ways)    /* code_t -> struct quiet_way */                                          \
	X(standstills)   /* code_t of a quiet loop -> how often threads stood and moved in it */   \
	X(sharing_sites) /* struct sharing_site -> struct sharing_evidence */                      \
	X(sharing_uses)  /* struct sharing_use -> uint64_t */                                      \
	X(counters)      /* struct counter_key -> struct counter_value */

#define FACT_VECTORS(X)                                                                            \
	X(threads, struct thread_facts)                                                            \
	X(processes, struct process_facts)                                                         \
	X(affinities, struct affinity_change)                                                      \
	X(allowed_cpus, int32_t)                                                                   \
	X(sampler_cpus, int32_t)                                                                   \
	X(intervals, struct interval)                                                              \
	X(interval_cpus, struct cpu_times) /* timed_cpus of them for each interval */              \
	X(triggers, uint64_t)

#define FACT_TABLE_FIELD(name) struct intern name;
#define FACT_VECTOR_FIELD(name, type) VECTOR(type) name;

/* Moments are on CLOCK_MONOTONIC. */
struct facts {
	FACT_TABLES(FACT_TABLE_FIELD)
	FACT_VECTORS(FACT_VECTOR_FIELD)
	struct call_tree
		*nodes; /* the one part that may be added to without the recording's lock */
	struct series series;
	struct intern readings; /* inspection.c's cache, which a copy lacks */
	size_t timed_cpus;      /* the first of allowed_cpus: those of the launch */
	uint32_t longest_name;  /* of a function as it is written, in bytes; 0 for any length */
	struct quota quota;
	uint64_t start_ns;
	uint64_t snapshots[SEAT_COUNT];
	uint64_t stacks;
	uint64_t rooted_stacks;
	uint64_t undecoded_stacks;
	uint64_t runtime_losses[LOSS_COUNT];
	uint64_t losses[LOST_COUNT];
	bool warnings[WARN_COUNT];
	bool is_attached; /* the program was running before the recording began */
};

void facts_init(struct facts *facts);

/* A copy that the writer can read while sampling goes on. It shares the modules' files. */
void facts_copy(struct facts *copy, const struct facts *facts);
void facts_free(struct facts *facts);

int32_t facts_module(struct facts *facts, const char *path, const char *build_id);

/* For a file that the sampler reaches by another `route` than the path that its process knows. */
int32_t facts_module_via(struct facts *facts, const char *path, const char *route,
			 const char *build_id);

struct bearings facts_bearings(const struct facts *facts, code_t code);

const char *warning_message(enum sampler_warning warning);

/* The node's id; or its parent's, once the tree is full. */
int32_t facts_node(struct facts *facts, int32_t parent, enum node_kind kind, code_t code);

void facts_count(struct facts *facts, struct intern *counters, const struct counter_key *key,
		 struct counter_value value);

void facts_add_trigger(struct facts *facts, uint64_t time_ns);

static inline const struct node *node_at(const struct facts *facts, int32_t id)
{
	return &call_tree_entry(facts->nodes, id)->node;
}

static inline uint32_t node_depth(const struct facts *facts, int32_t id)
{
	return id < 0 ? 0 : call_tree_entry(facts->nodes, id)->depth;
}

static inline struct module *module_at(const struct facts *facts, int32_t id)
{
	return intern_value(&facts->modules, id);
}

static inline const struct object_class *class_at(const struct facts *facts, int32_t id)
{
	return intern_key(&facts->classes, id);
}

#define PAGE_FAULT_EVENT "page_faults"

#endif
