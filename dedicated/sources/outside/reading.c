#include "dedicated/sources/outside/reading.h"

#include "dedicated/sample/folding.h"
#include "dedicated/sources/outside/objects.h"

#include <linux/futex.h>
#include <sys/param.h>
#include <sys/syscall.h>

/* A wait's function is within this many frames of its system call, or of its loop. */
#define WAIT_FRAMES 8
#define LOCK_PI2 13
#define CONTENDED 2

struct frame {
	struct node node;
	struct bearings bearings;
};

struct walk {
	struct outside *outside;
	struct facts *facts;
	pid_t memory_id;
	const struct task_syscall *call;   /* a wait on a futex, or NULL */
	const struct probe_sample *sample; /* or NULL if the thread sleeps */
	struct frame *frames;              /* outermost first */
	size_t count;
	size_t first; /* the thread's own */
	size_t site;  /* the frames from here on are inside the library that waits */
	struct landmark entry;
	uint32_t passed; /* a bit for each type of landmark inside that library */
	bool is_main;
	bool is_in_go;
};

static bool is_openmp(struct landmark landmark)
{
	return landmark.type > LANDMARK_BODY ||
	       (landmark.type == LANDMARK_WAIT && landmark.kind >= KIND_OMP_BARRIER);
}

static bool is_runtime(const struct frame *frame)
{
	return frame->bearings.library == LIBRARY_OPENMP || is_openmp(frame->bearings.own);
}

static bool is_library(const struct frame *frame)
{
	return frame->bearings.library != LIBRARY_NONE ||
	       (frame->bearings.own.type && frame->bearings.own.type != LANDMARK_BODY);
}

static void load_frames(struct walk *walk, int32_t tail)
{
	/* The recording's lock guards it. */
	static struct frame frames[MAX_FOLDED_FRAMES + 1];

	walk->frames = frames;
	walk->count = MIN(node_depth(walk->facts, tail), ARRAY_LENGTH(frames));
	for (size_t i = walk->count; i-- > 0; tail = frames[i].node.parent) {
		frames[i].node = *node_at(walk->facts, tail);
		frames[i].bearings = facts_bearings(walk->facts, frames[i].node.code);
	}
}

/* Passes over the frames that start a thread. glibc's that start a process are not among them. */
static void find_first_frame(struct walk *walk)
{
	const size_t entry_frames = 2;

	for (size_t i = 0; i + 1 < walk->count; i++) {
		if (walk->frames[i].bearings.own.type == LANDMARK_STACK_BASE) {
			walk->first = i + 1;
			walk->is_in_go = true;
		}
	}
	while (!walk->is_in_go && walk->first < entry_frames && walk->first + 1 < walk->count) {
		const struct bearings *bearings = &walk->frames[walk->first].bearings;

		if (bearings->own.type != LANDMARK_THREAD_ENTRY &&
		    (bearings->library != LIBRARY_C || walk->frames[0].node.kind != NODE_HOST))
			break;
		walk->first++;
	}
}

static bool has_passed(const struct walk *walk, enum landmark_type type)
{
	return walk->passed >> type & 1;
}

/*
 * Finds the last call into the libraries. In a static program these are known only by their
 * landmarks, so nameless frames may lie above the first of those.
 */
static void find_entry(struct walk *walk)
{
	bool may_be_static = (walk->call || !walk->sample) && walk->count &&
			     walk->frames[walk->count - 1].bearings.library == LIBRARY_NONE;

	walk->site = walk->count;
	for (size_t i = walk->count; i-- > walk->first;) {
		const struct bearings *bearings = &walk->frames[i].bearings;
		bool is_inside = is_library(&walk->frames[i]);
		struct landmark entry = is_inside ? bearings->own : bearings->callee;

		if (entry.type && entry.type != LANDMARK_BODY &&
		    (is_inside || i + 1 < walk->count)) {
			walk->passed |= 1U << entry.type;
			walk->entry = entry;
			walk->site = i + 1;
		}
		if (is_inside)
			walk->site = i;
		else if (!may_be_static || walk->entry.type || i + WAIT_FRAMES < walk->count ||
			 bearings->own.type == LANDMARK_BODY)
			break;
	}
}

static code_t function_of(const struct frame *frame)
{
	return frame->bearings.start ? CODE(CODE_MODULE(frame->node.code), frame->bearings.start)
				     : 0;
}

/* A task is called from deeper in the runtime than a region is. */
static void note_body(struct walk *walk, size_t index, int32_t caller, struct team_reading *team)
{
	const struct frame *frame = &walk->frames[index];
	uint8_t invoker = frame[-1].bearings.own.type;
	/* A body may have jumped on to an ordinary function. */
	bool is_outlined = frame->bearings.own.type == LANDMARK_BODY || !frame->bearings.is_named;
	code_t body = is_outlined ? function_of(frame) : 0;

	team->is_in_task = invoker != LANDMARK_PARALLEL && invoker != LANDMARK_INVOKER &&
			   index - 1 != walk->first;
	if (!team->is_inside) {
		team->opener = caller;
		team->lacks_region = team->is_in_task || !body;
		team->region = team->lacks_region ? team->region : body;
	}
	team->is_inside = true;
	if (body)
		*(bool *)intern_entry(&walk->facts->bodies, &body, sizeof(body)) = team->is_in_task;
}

static void note_opening(struct walk *walk, const struct frame *frame, struct team_reading *team)
{
	if (team->is_inside || !frame->bearings.argument ||
	    frame->bearings.callee.type == LANDMARK_WAIT)
		return;
	team->region = CODE(CODE_MODULE(frame->node.code), frame->bearings.argument);
	intern_entry(&walk->facts->bodies, &team->region, sizeof(team->region));
}

/* The thread's own frames before `end`, less those of the runtime that lead to a body. */
static int32_t build_tail(struct walk *walk, size_t end, struct team_reading *team)
{
	int32_t tail = -1;

	for (size_t i = walk->first; i < end; i++) {
		size_t next = i;

		while (next < end && is_runtime(&walk->frames[next]))
			next++;
		if (next > i && next < end && !is_library(&walk->frames[next])) {
			i = next;
			note_body(walk, i, tail, team);
		}

		const struct node *node = &walk->frames[i].node;

		note_opening(walk, &walk->frames[i], team);
		tail = facts_node(walk->facts, tail,
				  tail < 0 && walk->first && node->code ? NODE_HOST : node->kind,
				  node->code);
	}
	return tail;
}

static int32_t find_root(const struct walk *walk, struct stack_reading *reading)
{
	if (!walk->first || walk->is_main || walk->is_in_go)
		return -1;

	const struct frame *start = &walk->frames[walk->first];

	reading->team.is_worker = is_runtime(start);
	if (reading->team.is_worker)
		return facts_node(walk->facts, -1, NODE_OPENMP_THREAD, 0);
	return facts_node(walk->facts, -1, NODE_THREAD, function_of(start));
}

static unsigned futex_command(const struct task_syscall *call)
{
	return (unsigned)call->arguments[1] & (unsigned)FUTEX_CMD_MASK;
}

static bool is_futex_wait(const struct task_syscall *call)
{
	unsigned command = futex_command(call);

	return call->number == SYS_futex &&
	       (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
		command == LOCK_PI2 || command == FUTEX_WAIT_REQUEUE_PI);
}

/* As glibc waits for a mutex, and for its own locks. */
static bool waits_as_lock(const struct task_syscall *call)
{
	return futex_command(call) == FUTEX_WAIT && (uint32_t)call->arguments[2] == CONTENDED;
}

/* As glibc waits for the kernel to clear a thread's id. */
static bool waits_as_join(const struct task_syscall *call)
{
	return !(call->arguments[1] & FUTEX_PRIVATE_FLAG) &&
	       (int32_t)call->arguments[2] > CONTENDED;
}

static bool is_in_runtime(const struct walk *walk)
{
	return is_openmp(walk->entry) ||
	       (walk->site < walk->count && is_runtime(&walk->frames[walk->site]));
}

/* The runtime's loops may also read the clock or yield, in the C library. */
static bool spins(const struct walk *walk)
{
	const struct frame *top = &walk->frames[walk->count - 1];

	return top->bearings.may_spin || has_passed(walk, LANDMARK_SPIN) ||
	       (is_in_runtime(walk) && !is_runtime(top));
}

static bool has_body(const struct walk *walk)
{
	for (size_t i = walk->first; i < walk->site; i++) {
		if (is_runtime(&walk->frames[i]))
			return true;
	}
	return false;
}

/* KIND_OMP_IDLE stands for any wait at the end of a region, or between two. */
static enum object_kind kind_in_runtime(const struct walk *walk)
{
	bool is_waiting = walk->call || (walk->sample && spins(walk));

	if (walk->site == walk->first && walk->first)
		return KIND_OMP_IDLE;
	if (walk->entry.type == LANDMARK_WAIT)
		return is_waiting || walk->entry.kind == KIND_OMP_BARRIER ? walk->entry.kind
									  : KIND_COUNT;
	/* A body's last call may have been a jump to a barrier. */
	if (walk->entry.type == LANDMARK_LLVM_PARALLEL)
		is_waiting |=
			!has_passed(walk, LANDMARK_RUNTIME) || has_passed(walk, LANDMARK_WAIT);
	if (!is_waiting || walk->entry.type == LANDMARK_RUNTIME ||
	    walk->entry.type == LANDMARK_UNLOCK)
		return KIND_COUNT;
	return has_body(walk) ? KIND_OMP_BARRIER : KIND_OMP_IDLE;
}

/* KIND_COUNT if the thread waits for no object. */
static enum object_kind kind_awaited(const struct walk *walk)
{
	const struct task_syscall *call = walk->call;
	enum object_kind kind = walk->entry.type == LANDMARK_WAIT ? walk->entry.kind : KIND_COUNT;

	if (is_in_runtime(walk))
		return kind_in_runtime(walk);
	if (walk->entry.type == LANDMARK_PARKING && !walk->sample)
		return KIND_FUTEX;
	if (has_passed(walk, LANDMARK_HIDDEN_LOCK))
		return KIND_COUNT;
	if (!call)
		return kind == KIND_SPINLOCK && spins(walk) ? kind : KIND_COUNT;
	/* A condition wait ends by taking its mutex again. */
	if (kind == KIND_CONDITION && waits_as_lock(call) && !(call->arguments[0] & 7) &&
	    !call->arguments[3])
		return KIND_MUTEX;
	if (kind != KIND_COUNT || walk->sample)
		return kind;
	if (futex_command(call) == FUTEX_LOCK_PI || futex_command(call) == LOCK_PI2 ||
	    (waits_as_lock(call) && objects_is_mutex(walk->memory_id, call->arguments[0])))
		return KIND_MUTEX;
	return waits_as_join(call) && !(call->arguments[2] >> 22) ? KIND_JOIN : KIND_FUTEX;
}

/* A spinner has its lock's address in a register, though only some are known to. */
static uint64_t address_awaited(const struct walk *walk, enum object_kind kind)
{
	if (kind == KIND_SPINLOCK && walk->sample) {
		int8_t number = walk->frames[walk->count - 1].bearings.lock_register;

		return number < 0 ? walk->sample->registers[PROBE_ARGUMENT_0]
				  : probe_registers(walk->sample).general[number];
	}
	if (kind < KIND_OMP_BARRIER)
		return walk->call ? walk->call->arguments[0] : 0;
	if (kind != KIND_OMP_CRITICAL)
		return 0;

	const struct frame *site = &walk->frames[walk->site ? walk->site - 1 : 0];
	const uint64_t *words = walk->sample ? walk->sample->registers : walk->call->arguments;

	for (size_t i = 0; i < (walk->sample ? PROBE_REGISTERS : 1); i++) {
		code_t data = space_data(&walk->outside->space, words[i]);

		if (data && landmarks_is_critical(module_at(walk->facts, CODE_MODULE(data))->unwind,
						  CODE_ADDRESS(data)))
			return words[i];
	}
	return site->bearings.argument
		       ? space_address(&walk->outside->space,
				       CODE(CODE_MODULE(site->node.code), site->bearings.argument))
		       : 0;
}

static uint64_t read_deadline(const struct walk *walk)
{
	const struct task_syscall *call = walk->call;
	struct timespec time;

	if (!call->arguments[3] || procfs_read_memory(walk->memory_id, call->arguments[3], &time,
						      sizeof(time)) != sizeof(time))
		return 0;

	uint64_t time_ns = (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;

	if (futex_command(call) == FUTEX_WAIT)
		return now_ns() + time_ns;
	return call->arguments[1] & FUTEX_CLOCK_REALTIME
		       ? time_ns - clock_ns(CLOCK_REALTIME) + now_ns()
		       : time_ns;
}

static void note_call(const struct walk *walk, enum object_kind kind, struct stack_reading *reading)
{
	reading->is_shared = !(walk->call->arguments[1] & FUTEX_PRIVATE_FLAG);
	if (kind == KIND_JOIN && waits_as_join(walk->call))
		reading->joined = (pid_t)walk->call->arguments[2];
	if (!walk->sample)
		reading->deadline_ns = read_deadline(walk);
}

static void read_walk(struct walk *walk, int32_t tail, struct stack_reading *reading)
{
	*reading = BLANK_READING;
	load_frames(walk, tail);
	find_first_frame(walk);
	find_entry(walk);

	enum object_kind kind = kind_awaited(walk);
	bool is_cut = kind != KIND_COUNT && walk->entry.type != LANDMARK_PARKING &&
		      (walk->site > walk->first || kind == KIND_OMP_IDLE);

	reading->where.path = find_root(walk, reading);
	reading->where.tail = build_tail(walk, is_cut ? walk->site : walk->count, &reading->team);
	reading->team.is_closing = kind == KIND_OMP_IDLE;
	reading->is_in_wait_call = walk->entry.type == LANDMARK_WAIT;
	if (kind == KIND_COUNT || kind == KIND_OMP_IDLE)
		return;
	reading->is_parked = walk->entry.type == LANDMARK_PARKING;
	if (reading->is_parked) {
		reading->awaited = objects_parking(walk->outside);
		return;
	}
	if (walk->call)
		note_call(walk, kind, reading);
	reading->site = is_cut ? walk->frames[walk->site - 1].node.code : 0;
	reading->awaited = objects_identify(walk->outside, kind, address_awaited(walk, kind),
					    is_cut && walk->count > 1 ? reading->where.tail : -1);
}

void reading_of_sleep(struct source *source, struct source_thread thread, int32_t tail,
		      const struct task_syscall *call, struct stack_reading *reading)
{
	struct walk walk = {outside_of(source), source->space->facts, thread.memory_id,
			    .call = is_futex_wait(call) ? call : NULL,
			    .is_main = thread.tid == source->space->pid};
	uint64_t address = call->arguments[0];
	/* The thread woke before its stack was read. */
	const struct known_object *known = walk.call && node_depth(walk.facts, tail) <= 1
						   ? objects_recall(walk.outside, &address)
						   : NULL;

	if (!known) {
		read_walk(&walk, tail, reading);
		return;
	}
	*reading = BLANK_READING;
	reading->where.tail = facts_node(walk.facts, -1, NODE_LOOSE, known->site);
	reading->site = known->site;
	reading->awaited = (struct awaited_object){known->object_class, address};
	note_call(&walk, known->kind, reading);
}

/* On x86-64 the call's number is gone, but the stack tells which it must be. */
static bool is_at_system_call(const struct probe_sample *sample)
{
#ifdef __x86_64__
	return sample->registers[PROBE_CX] == sample->registers[PROBE_PC];
#else
	return sample->is_in_kernel && sample->registers[PROBE_CALL_NUMBER] == SYS_futex;
#endif
}

void reading_of_sample(struct outside *outside, struct source_thread thread, int32_t tail,
		       const struct probe_sample *sample, struct stack_reading *reading)
{
	const uint64_t *registers = sample->registers;
	struct task_syscall call = {SYS_futex, .arguments = {registers[PROBE_ARGUMENT_0],
							     registers[PROBE_ARGUMENT_1],
							     registers[PROBE_ARGUMENT_2]}};
	bool may_wait = is_at_system_call(sample) && is_futex_wait(&call);

	read_walk(&(struct walk){outside, outside->space.facts, thread.memory_id,
				 may_wait ? &call : NULL, .sample = sample,
				 .is_main = thread.tid == outside->space.pid},
		  tail, reading);
}
