#include "dedicated/sample/inspection.h"

#include "dedicated/sample/procfs.h"
#include "dedicated/symbols/access.h"
#include "dedicated/symbols/calls.h"
#include "dedicated/symbols/loop_counter.h"
#include "dedicated/symbols/poll_loop.h"
#include "dedicated/symbols/unwind_table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#ifdef __x86_64__
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

#define BYTES_BEFORE 96
#define BYTES_AFTER 160
/* A whole loop's parts may lie further apart. */
#define LOOP_REACH_BYTES 1024
#define MOST_READINGS 2048
/* Only a place that comes up twice in about this many samples can cost enough to be worth reading.
 */
#define RECENT_PLACES 256
/* The pause may be in a function of its own, as sched_yield() is, which a helper calls. */
#define PAUSE_CALLERS 3
/* usleep() calls nanosleep(), which calls clock_nanosleep(). */
#define SLEEP_CALLERS 4
#define SPIN_STACK_DEPTH 4
#define SMALLEST_LINE_BYTES 64
#define OWN_FRAMES_BYTES 4096
#define MOST_CLASSES (1U << 16)

enum question {
	WHAT_IT_DOES,
	WHAT_IT_AWAITS, /* given that it waits */
	WHAT_IT_ASKS,   /* through calls, given that it has slept */
	WHAT_COUNTS_ROUNDS,
};

struct span {
	code_t start, end;
};

struct reading_key {
	code_t code;
	uint32_t checksum; /* of generated code, which may change */
	enum question question;
};

struct reading {
	struct access access;
	bool follows_pause, follows_system_call;
	struct poll_loop loop, asking_loop; /* the second has calls */
	struct loop_counter counter;
	struct swap swap;
};

static struct code_bytes code_in_file(struct elf_file *file, uint64_t address, uint64_t before,
				      uint64_t after)
{
	struct address_range function;

	if (!elf_file_function(file, address, &function))
		function = (struct address_range){address - MIN(address, before), address + after};
	uint64_t start = MAX(function.start, address - MIN(address, before));
	uint64_t count = MIN(function.end, address + after) - start;
	const uint8_t *bytes = elf_file_bytes(file, start, count);

	return (struct code_bytes){file->header.e_machine, start, bytes, bytes ? count : 0, file};
}

static struct reading read_code(const struct code_bytes *code, uint64_t address,
				enum question question)
{
	if (question == WHAT_COUNTS_ROUNDS)
		return (struct reading){.counter = loop_counter_at(code, address)};
	if (question == WHAT_IT_AWAITS)
		return (struct reading){.loop = poll_loop_after_pause(code, address)};
	if (question == WHAT_IT_ASKS)
		return (struct reading){.asking_loop = poll_loop_with_calls(code, address, true)};
	if (follows_pause(code, address))
		return (struct reading){.follows_pause = true,
					.follows_system_call = follows_system_call(code, address)};
	return (struct reading){access_before(code, address), .loop = poll_loop_at(code, address),
				.asking_loop = poll_loop_with_calls(code, address, false),
				.swap = swap_before(code, address),
				.follows_system_call = follows_system_call(code, address)};
}

/* Code with no file is read from the process at `pc`, unless that is 0. */
static struct reading reading_at(const struct native_stack *stack, code_t place, uint64_t pc,
				 enum question question)
{
	struct intern *readings = &stack->space->facts->readings;
	struct elf_file *file = &module_at(stack->space->facts, CODE_MODULE(place))->unwind->file;
	struct reading_key key = {place, 0, question};
	uint8_t copy[BYTES_BEFORE + BYTES_AFTER];
	struct code_bytes code = {OWN_MACHINE, CODE_ADDRESS(place) - BYTES_BEFORE, copy, 0, NULL};
	bool added;

	if (!file->elf && pc) {
		ssize_t bytes =
			procfs_read_memory(stack->memory_id, pc - BYTES_BEFORE, copy, sizeof(copy));

		code.count = MAX(0, bytes);
		key.checksum = crc32(0, copy, code.count);
	}
	readings->value_bytes = sizeof(struct reading);
	if (readings->count >= MOST_READINGS)
		intern_clear(readings);

	struct reading *reading =
		intern_value(readings, intern_add(readings, &key, sizeof(key), &added));

	if (added && file->elf)
		code = code_in_file(file, CODE_ADDRESS(place),
				    question == WHAT_IT_DOES ? BYTES_BEFORE : LOOP_REACH_BYTES,
				    question == WHAT_IT_DOES ? BYTES_AFTER : LOOP_REACH_BYTES);
	if (added)
		*reading = read_code(&code, CODE_ADDRESS(place), question);
	return *reading;
}

static bool has_come_up_lately(code_t place)
{
	static code_t recent[RECENT_PLACES];
	code_t *slot = &recent[(place * 0x9e3779b97f4a7c15ULL >> 32) % RECENT_PLACES];
	bool was_there = *slot == place;

	*slot = place;
	return was_there;
}

static bool is_native(const struct facts *facts, int32_t node)
{
	enum node_kind kind = node < 0 ? NODE_OVERFLOW : node_at(facts, node)->kind;

	return kind == NODE_NATIVE || kind == NODE_HOST || kind == NODE_LOOSE;
}

/* `frame` is the node in which the loop runs. `registers` is NULL if they are a callee's. */
static int32_t class_of_loop(struct address_space *space, int32_t frame, code_t place,
			     const struct poll_loop *loop, const struct registers *registers)
{
	struct facts *facts = space->facts;
	struct sum address = loop->word.address;
	struct object_class polled;

	memset(&polled, 0, sizeof(polled));
	polled.kind = loop->is_lock      ? KIND_POLLED_LOCK
		      : loop->is_barrier ? KIND_POLLED_BARRIER
					 : KIND_POLL;
	polled.object_bytes = loop->word.bytes;
	polled.stack[0] = loop->instruction ? CODE(CODE_MODULE(place), loop->instruction) : place;

	int32_t *latest = intern_entry(&facts->polls, polled.stack, sizeof(code_t));

	/* Another sample of the loop may have had the registers that name its variable. */
	if (*latest && (!registers || facts->classes.count >= MOST_CLASSES))
		return *latest - 1;
	if (loop->word.loads && !sum_registers(address))
		polled.variable = CODE(CODE_MODULE(place), address.offset);
	else if (loop->word.loads && registers)
		polled.variable = space_data(space, sum_value(address, registers));
	if (polled.variable && !module_at(facts, CODE_MODULE(polled.variable))->unwind->file.elf)
		polled.variable = 0;
	for (int depth = 1; depth < SPIN_STACK_DEPTH && frame >= 0; depth++) {
		frame = node_at(facts, frame)->parent;
		polled.stack[depth] = is_native(facts, frame) ? node_at(facts, frame)->code : 0;
	}
	*latest = 1 + intern_add(&facts->classes, &polled, sizeof(polled), NULL);
	facts->poll_spans.value_bytes = sizeof(struct span);
	*(struct span *)intern_entry(&facts->poll_spans, latest, sizeof(*latest)) = (struct span){
		CODE(CODE_MODULE(place), loop->start), CODE(CODE_MODULE(place), loop->end)};
	return *latest - 1;
}

static int32_t class_awaited(const struct native_stack *stack, const struct registers *registers,
			     int32_t tail, code_t place)
{
	struct facts *facts = stack->space->facts;
	code_t calls[PAUSE_CALLERS] = {0};
	struct poll_loop loop = reading_at(stack, place, stack->pc, WHAT_IT_AWAITS).loop;
	int32_t frame = tail;

	/* A function that only pauses leaves alone the registers that its caller needs. */
	for (int depth = 1; depth <= PAUSE_CALLERS && !loop.instruction; depth++) {
		frame = node_at(facts, frame)->parent;
		if (!is_native(facts, frame))
			break;
		calls[depth - 1] = node_at(facts, frame)->code;

		code_t resume = calls[depth - 1] + 1;

		loop = reading_at(stack, resume, 0, WHAT_IT_AWAITS).loop;
		if (loop.instruction)
			return class_of_loop(stack->space, frame, resume, &loop,
					     depth == 1 ? registers : NULL);
	}

	int32_t polled = class_of_loop(stack->space, tail, place, &loop, registers);

	/* With no loop to go by, inspect_yield() knows the wait by its call. */
	for (int i = 0; i < PAUSE_CALLERS && calls[i]; i++)
		*(int32_t *)intern_entry(&facts->polls, &calls[i], sizeof(code_t)) = 1 + polled;
	return polled;
}

static uint64_t hash_kept_registers(const struct poll_loop *loop, const struct registers *registers)
{
	struct registers kept = {.flags = loop->instruction};

	for (int i = 0; i < GENERAL_REGISTERS; i++)
		kept.general[i] = loop->changed & REGISTER_BIT(i) ? 0 : registers->general[i];
	return 1 + crc32(0, (const uint8_t *)&kept, sizeof(kept));
}

/* A small function may have the loop's register as its caller left it; if not, counts are erratic.
 */
static struct rounds count_rounds(const struct native_stack *stack,
				  const struct registers *registers, int32_t tail, code_t place)
{
	const struct facts *facts = stack->space->facts;
	struct loop_counter counter =
		reading_at(stack, place, stack->pc, WHAT_COUNTS_ROUNDS).counter;
	int32_t caller = node_at(facts, tail)->parent;

	if (!counter.instruction && is_native(facts, caller)) {
		place = node_at(facts, caller)->code + 1;
		counter = reading_at(stack, place, 0, WHAT_COUNTS_ROUNDS).counter;
	}

	int64_t step = counter.instruction ? (int64_t)sum_value(counter.step, registers) : 0;

	if (!step)
		return (struct rounds){0};
	return (struct rounds){CODE(CODE_MODULE(place), counter.instruction),
			       (int64_t)(registers->general[counter.number] & INT64_MAX) / step};
}

/* A thread in an atomic helper is as if just before its call, or just after. 0 for any other. */
static code_t place_in_caller(const struct facts *facts, int32_t tail, code_t place)
{
	const uint64_t instruction_bytes = 4;
	const struct elf_file *file = &module_at(facts, CODE_MODULE(place))->unwind->file;
	int32_t caller = node_at(facts, tail)->parent;
	code_t resume = is_native(facts, caller) ? node_at(facts, caller)->code + 1 : 0;
	uint64_t entry;

	if (file->header.e_machine != EM_AARCH64 || CODE_MODULE(resume) != CODE_MODULE(place) ||
	    !follows_direct_call(file, CODE_ADDRESS(resume), &entry))
		return 0;

	uint64_t atomic = atomic_of_helper(file, entry);

	if (!atomic || CODE_ADDRESS(place) - entry > atomic + instruction_bytes - entry)
		return 0;
	return CODE_ADDRESS(place) > atomic ? resume : resume - instruction_bytes;
}

/* Threads are told apart by their stacks. */
static bool is_read_by_another(const struct native_stack *stack, uint64_t line)
{
	static struct reader {
		uint64_t line, sp;
	} recent[RECENT_PLACES];
	struct reader *slot = &recent[(line * 0x9e3779b97f4a7c15ULL >> 32) % RECENT_PLACES];

	if (slot->line != line)
		*slot = (struct reader){line, stack->sp};
	else if (slot->sp && llabs((int64_t)(slot->sp - stack->sp)) > OWN_FRAMES_BYTES)
		slot->sp = 0;
	return !slot->sp;
}

/* Plain stores are seldom sampled, but if they are frequent, two looks at their line differ. */
static struct change watch_line(const struct native_stack *stack, uint64_t address)
{
	uint64_t line = address - address % SMALLEST_LINE_BYTES;
	uint8_t looks[2][SMALLEST_LINE_BYTES];

	if (!is_read_by_another(stack, line))
		return (struct change){0};
	for (int i = 0; i < 2; i++) {
		if (procfs_read_memory(stack->memory_id, line, looks[i], sizeof(looks[i])) !=
		    sizeof(looks[i]))
			return (struct change){0};
	}
	for (int i = 0; i < SMALLEST_LINE_BYTES; i++) {
		if (looks[0][i] != looks[1][i])
			return (struct change){line + i, space_data(stack->space, line + i)};
	}
	return (struct change){0};
}

static struct touch touch_of(const struct native_stack *stack, const struct access *access,
			     const struct registers *registers, code_t place)
{
	uint64_t bias = stack->pc - CODE_ADDRESS(place);
	struct memory_use memory = access_use(access, registers, bias);
	uint64_t address = (uint64_t)memory.address.offset;

	return (struct touch){
		.address = address,
		.variable = space_data(stack->space, address),
		.instruction = CODE(CODE_MODULE(place), access->instruction),
		.bytes = memory.bytes,
		.writes = memory.stores,
		.is_atomic = memory.is_atomic,
		.is_floating = memory.is_floating,
		.is_in_own_frames = llabs((int64_t)(address - stack->sp)) < OWN_FRAMES_BYTES,
		.written = access_written(access, registers, bias),
	};
}

static void inspect_code(const struct native_stack *stack, const struct registers *registers,
			 int32_t tail, code_t place, struct inspection *inspection)
{
	struct facts *facts = stack->space->facts;
	struct reading reading = reading_at(stack, place, stack->pc, WHAT_IT_DOES);
	code_t outer = place_in_caller(facts, tail, place);

	if (outer)
		reading.loop = reading_at(stack, outer, 0, WHAT_IT_DOES).loop;

	enum poll_course course = poll_loop_course(&reading.loop, registers);

	inspection->is_in_kernel |= reading.follows_system_call;
	inspection->has_paused = reading.follows_pause;
	if (reading.follows_pause || course != POLL_LEAVES)
		inspection->spin_class =
			1 + class_awaited(stack, registers,
					  outer ? node_at(facts, tail)->parent : tail,
					  outer ? outer : place);
	if (course == POLL_MAY_STAY)
		inspection->kept_registers = hash_kept_registers(&reading.loop, registers);
	/* A tight loop's registers have already said more. */
	if (!reading.follows_pause && !reading.loop.instruction)
		inspection->quiet_loop =
			standstill_loop(stack, registers, &reading.asking_loop, reading.swap);
	facts->undecoded_stacks += reading.access.verdict == ACCESS_UNKNOWN;
	if (reading.access.verdict != ACCESS_FOUND)
		return;
	inspection->touch = touch_of(stack, &reading.access, registers, place);
	if (!inspection->touch.writes && !inspection->spin_class)
		inspection->touch.change = watch_line(stack, inspection->touch.address);
	if (inspection->touch.writes)
		inspection->rounds = count_rounds(stack, registers, tail, place);
}

struct inspection inspect_sample(const struct native_stack *stack,
				 const struct registers *registers, int32_t tail, uint64_t time_ns)
{
	struct inspection inspection = {time_ns, stack->pc,
					.is_in_kernel = registers->flags & RESUME_FLAG};
	code_t place = space_code(stack->space, stack->pc);

	if (!place || !is_native(stack->space->facts, tail))
		return inspection;
	if (has_come_up_lately(place))
		inspect_code(stack, registers, tail, place, &inspection);
	else
		inspection.quiet_loop =
			standstill_loop(stack, registers, &(struct poll_loop){0}, (struct swap){0});
	standstill_add_guarded(&inspection.quiet_loop, stack->memory_id,
			       inspection.touch.is_atomic ? inspection.touch.address : 0);
	return inspection;
}

bool is_in_poll_loop(const struct facts *facts, int32_t tail, int32_t spin_class)
{
	int32_t id = intern_find(&facts->poll_spans, &spin_class, sizeof(spin_class));
	const struct span *span = id < 0 ? NULL : intern_value(&facts->poll_spans, id);

	for (int depth = 0; span && depth < PAUSE_CALLERS && is_native(facts, tail); depth++) {
		if (node_at(facts, tail)->code >= span->start &&
		    node_at(facts, tail)->code < span->end)
			return true;
		tail = node_at(facts, tail)->parent;
	}
	return false;
}

int32_t inspect_standstill(struct address_space *space, struct quiet_loop loop)
{
	return 1 + class_of_loop(space, -1, loop.last,
				 &(struct poll_loop){.is_lock = loop.locking == LOCKS_BY_HAND},
				 NULL);
}

/* A loop that watches a flag may have slept past the change, so its first sleep is no wait. */
int32_t inspect_sleep(struct address_space *space, int32_t tail, bool sleeps_again)
{
	const struct facts *facts = space->facts;
	int32_t frame = is_native(facts, tail) ? node_at(facts, tail)->parent : -1;

	for (int depth = 0; depth < SLEEP_CALLERS && is_native(facts, frame); depth++) {
		code_t resume = node_at(facts, frame)->code + 1;
		const struct native_stack stack = {.space = space};
		struct poll_loop loop = reading_at(&stack, resume, 0, WHAT_IT_AWAITS).loop;
		bool asks = sleeps_again &&
			    reading_at(&stack, resume, 0, WHAT_IT_ASKS).asking_loop.instruction;

		if (loop.is_lock || asks)
			return 1 + class_of_loop(space, frame, resume, &loop, NULL);
		frame = node_at(facts, frame)->parent;
	}
	return 0;
}

int32_t inspect_yield(struct address_space *space, uint64_t return_address)
{
	code_t resume = space_code(space, return_address);

	if (!resume)
		return 0;

	struct poll_loop loop =
		reading_at(&(struct native_stack){.space = space}, resume, 0, WHAT_IT_AWAITS).loop;

	return 1 + class_of_loop(space, -1, resume - 1, &loop, NULL);
}
