/*
 * What the sampler needs to know of one running program, whatever the means of knowing it. A source
 * lists threads, observes their waits, yields stack samples and gives exact totals. It interns
 * classes and stacks in the facts, and sees nothing else of the recording. The kernel's view of the
 * threads is not its job: the sampler has that for any source.
 */
#ifndef QPROF_SAMPLE_SOURCE_H
#define QPROF_SAMPLE_SOURCE_H

#include "dedicated/sample/inspection.h"
#include "dedicated/sample/native.h"
#include "dedicated/sample/procfs.h"

#include <errno.h>

/* ---- The process */

/* A field that the source does not know is zero. */
struct process_report {
	pid_t own_pid;    /* in the process's own namespace */
	pid_t parent_pid; /* likewise, at its start */
	char name[COMM_BYTES];
	uint64_t start_ns;
	uint64_t end_ns;    /* of a normal exit */
	bool left_children; /* at that exit; they may be about to register */
	uint64_t arguments; /* the address of argv, which changes with exec */
	int32_t stage;
	uint64_t stage_ns; /* when that was set */
};

/* ---- Threads */

/* A source gives each thread that it lists a slot: a small number, which a later one may reuse. */
struct source_thread {
	pid_t tid;
	int32_t slot;    /* -1 for a thread that only the kernel lists */
	pid_t memory_id; /* an id that reaches its memory and files */
};

struct thread_start {
	pid_t tid;
	pid_t creator_tid; /* or 0 */
	bool was_created;  /* under the source's eyes, so all its run time belongs to the recording
			    */
	int32_t root;      /* the node of the stack that created it, or -1 */
	uint64_t start_ns;
	char inherited_comm[COMM_BYTES];
};

struct thread_report {
	char name[THREAD_NAME_BYTES]; /* empty unless the program gave it one */
	uint64_t wait_ns;
	uint64_t unlock_ns;
};

struct thread_end {
	struct thread_start start;
	char name[THREAD_NAME_BYTES];
	char comm[COMM_BYTES];
	uint64_t end_ns;
	struct thread_totals totals;
};

/* ---- Waits */

struct awaited_object {
	int32_t object_class; /* or -1 */
	uint64_t address;
};

struct wait_end {
	pid_t waker; /* or 0 */
	bool timed_out;
};

/* An OpenMP team; all zeros outside any. */
struct team {
	uint64_t id;
	int32_t leader_slot;
	uint32_t level; /* of nesting, from 1 */
};

/* If either differs between two looks, the thread has moved. */
struct progress {
	uint64_t serial; /* counts its changes between working and waiting, from 1 */
	uint64_t place;  /* stands for its call stack, in the source's own terms */
};

/* What a thread was doing at a moment that has just passed. */
struct observation {
	struct progress progress;
	uint64_t since_ns;   /* when that serial began */
	bool is_outdated;    /* another has begun since the moment */
	struct wait_end end; /* of an outdated wait */
	struct awaited_object awaited;
	uint64_t next_lock;  /* of a condition wait: the mutex that it must take again */
	code_t site;         /* of a wait */
	int32_t yield_class; /* from 1, if it is not in a wait, but yields */
	int32_t tried_class; /* from 1, if it is between tries for a lock */
	struct whereabouts where;
	struct holdings holdings;
	uint64_t phase; /* a stack sample stands only for observations of its own phase */
	struct team team;
	bool is_closing;  /* a worker's wait: a barrier while its team lasts, then idleness */
	bool ends_region; /* the region's frame is then the whole of its stack */
	bool is_in_task;
	bool is_in[TIMED_COUNT];
	uint32_t timed_ns[TIMED_COUNT]; /* exact totals up to the moment, which wrap around */
};

/* Of a thread that is working, as far as anyone knows. */
#define BLANK_OBSERVATION ((struct observation){.awaited.object_class = -1, .where = {-1, -1, -1}})

/* ---- Stacks */

struct seen_stack {
	struct whereabouts where;
	struct holdings holdings;
	int32_t spin_class, sharing_site; /* from 1, or 0; a source leaves them so */
};

/* A thread's part in OpenMP, as far as its own stack shows it. */
struct team_reading {
	code_t region;     /* the body of the outermost that it is in, or 0 */
	int32_t opener;    /* the node from which that was opened */
	bool is_inside;    /* a region or a task */
	bool lacks_region; /* its stack has no frame of that body */
	bool is_in_task;
	bool is_worker;
	bool is_closing; /* it waits at the end of a region, or for the next */
};

/* What a source outside the program makes of a native stack. */
struct stack_reading {
	struct whereabouts where;
	struct awaited_object awaited;
	code_t site;
	uint64_t deadline_ns; /* of the wait, or 0 */
	pid_t joined;         /* in the process's own namespace; or 0 */
	bool is_shared;       /* another process may end the wait */
	bool is_parked;       /* by a runtime that has no work for it */
	bool is_in_wait_call; /* whether or not it has begun to wait */
	struct team_reading team;
};

#define BLANK_READING ((struct stack_reading){.where = {-1, -1, -1}, .awaited.object_class = -1})
#define NO_HOLDER (-1)

/* The stack of a thread on a CPU. Its tail is -1 if it does not show work. */
struct stack_sample {
	uint64_t moment_ns; /* for which it was requested, and then it has a reading; or 0 */
	struct stack_reading reading;
	uint64_t phase;
	struct seen_stack seen;
	struct inspection inspection; /* all zeros without the registers */
	unsigned rival_touches; /* how often other threads have lately been seen on its line */
};

/* A copy of a running thread's stack, which the sampler is to unwind. */
struct stack_capture {
	struct stack_sample sample; /* but for its tail and its inspection */
	struct native_stack stack;  /* all zeros if it does not show work */
	struct registers registers;
	struct address_view view;
	uint64_t time_ns;
};

typedef VECTOR(pid_t) tid_list;
typedef VECTOR(uint64_t) address_list;
typedef VECTOR(struct thread_end) thread_end_list;
typedef VECTOR(struct stack_sample) stack_sample_list;

struct source;

/*
 * All are called with the recording's lock held. Each but close() may be NULL, which leaves results
 * blank; a source that lists threads also has identify() and report_thread(). Lists are added to.
 */
struct source_methods {
	/* Called before each snapshot, and whenever the process is to be looked at. */
	void (*catch_up)(struct source *source, struct process_report *report);
	/* Its arguments as it started, like /proc/PID/cmdline. Sets `bytes`. */
	bool (*read_command)(struct source *source, char command[COMMAND_BYTES], size_t *bytes);
	/* Whether the process still runs the program that the source was opened on. */
	bool (*is_present)(struct source *source);
	void (*close)(struct source *source);

	/* The thread in each slot, or 0. */
	void (*list_threads)(struct source *source, tid_list *tids);
	/* These two fail if the thread has left its slot. */
	bool (*identify)(struct source *source, struct source_thread thread,
			 struct thread_start *start);
	bool (*report_thread)(struct source *source, struct source_thread thread,
			      struct thread_report *report);
	/* The threads that have ended since the last call, even those that were never listed. */
	void (*collect_ends)(struct source *source, thread_end_list *ends);

	/* The next moment that will be observed. */
	void (*expect)(struct source *source, uint64_t moment_ns);
	/* Fills in a blank observation, and adds the addresses of the locks that the thread holds.
	 */
	void (*observe)(struct source *source, struct source_thread thread, uint64_t moment_ns,
			struct observation *seen, address_list *held);
	void (*read_progress)(struct source *source, struct source_thread thread,
			      struct progress *now);
	/* The object that a sleep in the kernel is for, if that is more than observe() could tell.
	 */
	bool (*name_sleep)(struct source *source, struct source_thread thread,
			   const struct observation *seen, const struct task_syscall *call,
			   struct awaited_object *awaited);
	/* How the observed wait with this serial and class ended. Fails if it has not yet. */
	bool (*find_wait_end)(struct source *source, struct source_thread thread, uint64_t serial,
			      int32_t object_class, struct wait_end *end);
	/* Whether the thread is the one that a join awaits, or a member of a barrier. */
	bool (*takes_part)(struct source *source, struct source_thread thread,
			   enum object_kind kind, uint64_t address);

	/* For a source that cannot observe waits. The sampler infers the rest: see inference.h. */
	void (*read_sleep)(struct source *source, struct source_thread thread, int32_t tail,
			   const struct task_syscall *call, struct stack_reading *reading);
	/* Its id in the process's own namespace, NO_HOLDER if the lock is free, or 0 if unknown. */
	pid_t (*find_holder)(struct source *source, struct source_thread thread,
			     struct awaited_object object);
	/* Asks for a stack of a runnable thread, to be collected later. False if none will come. */
	bool (*request_stack)(struct source *source, struct source_thread thread,
			      uint64_t moment_ns);

	/* The thread's latest capture, if it is new. Its bytes last until it is closed. */
	bool (*open_capture)(struct source *source, struct source_thread thread,
			     struct stack_capture *capture);
	void (*close_capture)(struct source *source, struct source_thread thread);
	/* The requested stacks that were taken since the last call, oldest first. */
	void (*collect_stacks)(struct source *source, struct source_thread thread,
			       stack_sample_list *stacks);
	/* The native frames of this very wait. */
	bool (*read_wait_stack)(struct source *source, struct source_thread thread,
				const struct observation *seen, int32_t *tail);
	/* Helps the sampler to unwind a thread that sleeps where it was seen. */
	void (*describe_stack)(struct source *source, struct source_thread thread,
			       const struct observation *seen, struct known_stack *known);

	/* Adds the exact counts so far, times `sign`. Waits that go on count up to `time_ns`. */
	void (*add_counters)(struct source *source, struct intern *counters, int sign,
			     uint64_t time_ns);
	/* Adds what it has dropped or could not see. */
	void (*add_troubles)(struct source *source, struct facts *facts);
};

/* The first member of each kind of source's own state. */
struct source {
	const struct source_methods *methods;
	struct address_space *space; /* which also has the process's id */
	bool is_inside; /* it is fed from within the program, and lists threads from their start */
	bool expects_access; /* to the process's memory, so a refusal deserves a warning */
};

#define SOURCE_CALL(source, method, ...)                                                           \
	((source)->methods->method ? (source)->methods->method(source, __VA_ARGS__) : (void)0)
/* False if the source has no such method. */
#define SOURCE_ASK(source, method, ...)                                                            \
	((source)->methods->method && (source)->methods->method(source, __VA_ARGS__))

/* Warns if errno says that the sampler may not look into the process. */
static inline void source_note_refusal(const struct source *source)
{
	if ((errno == EPERM || errno == EACCES || errno == ENOSYS) && source->expects_access)
		source->space->facts->warnings[WARN_NO_PTRACE] = true;
}

#endif
