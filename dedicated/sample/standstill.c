#include "dedicated/sample/standstill.h"

#include "dedicated/sample/procfs.h"
#include "dedicated/symbols/unwind_table.h"

#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#define MOST_FRAMES 10
#define MOST_WAYS 4096
#define RECENT_STATES 256
#define ALERT_SAMPLES 256
#define BESIDE_LOCK_BYTES 256
/* A lock's word, count and owner change as it is polled. */
#define CHANGING_LOCK_BYTES 16
#define FEWEST_SIGNS 3
#define STAYS_PER_EXIT 4

/* Samples of one loop. */
struct tally {
	uint32_t stood, moved; /* of those that found a thread at a place again */
	uint32_t stayed, left; /* of those that show whether it would go round again */
};

static uint32_t hash_registers(const struct native_stack *stack, const struct registers *registers)
{
	return crc32((uint32_t)stack->pc ^ (uint32_t)stack->memory_id,
		     (const uint8_t *)registers->general, sizeof(registers->general));
}

static bool has_come_up_lately(uint32_t hash)
{
	static uint32_t recent[RECENT_STATES];
	bool was_there = recent[hash % RECENT_STATES] == hash;

	recent[hash % RECENT_STATES] = hash;
	return was_there;
}

static struct quiet_way way_at(struct facts *facts, code_t place)
{
	bool added;

	facts->quiet_ways.value_bytes = sizeof(struct quiet_way);
	if (facts->quiet_ways.count >= MOST_WAYS)
		intern_clear(&facts->quiet_ways);

	struct quiet_way *way = intern_value(
		&facts->quiet_ways, intern_add(&facts->quiet_ways, &place, sizeof(place), &added));

	if (added)
		*way = quiet_way_at(&module_at(facts, CODE_MODULE(place))->unwind->file,
				    CODE_ADDRESS(place));
	return *way;
}

static struct quiet_loop find_loop(const struct native_stack *stack, uint32_t hash)
{
	struct facts *facts = stack->space->facts;
	struct native_frame frames[MOST_FRAMES];
	code_t places[MOST_FRAMES];
	size_t count = native_innermost(stack, frames, MOST_FRAMES);
	size_t first = 0;

	for (size_t i = 0; i < count; i++) {
		places[i] = space_code(stack->space, frames[i].pc);
		if (!places[i]) {
			count = i;
		} else if (i > 0) {
			places[i]++;
			/* What a lock's function or its stub does is no matter. */
			if ((i == 1 || CODE_MODULE(places[i]) != CODE_MODULE(places[i - 1])) &&
			    way_at(facts, places[i]).follows_import)
				first = i;
		}
	}
	for (size_t i = first; i + 1 < count; i++) {
		struct quiet_way way = way_at(facts, places[i]);

		if (way.kind == WAY_NONE)
			break;
		if (way.kind == WAY_THROUGH)
			continue;

		struct pose pose = {crc32(0, (const uint8_t *)places, (i + 1) * sizeof(*places)),
				    native_hash(stack, hash, frames[i + 1].sp)};

		if (way.may_count && way.locking != LOCKS_BY_CALL)
			pose.place = 0;
		return (struct quiet_loop){CODE(CODE_MODULE(places[i]), way.last), way.locking,
					   pose, POLL_MAY_STAY};
	}
	return (struct quiet_loop){0};
}

/* A loop around an inner one that computes would have another last instruction. */
static bool is_quiet_round(const struct native_stack *stack, const struct poll_loop *loop)
{
	if (!loop->instruction)
		return false;

	struct quiet_way way = way_at(stack->space->facts, space_code(stack->space, stack->pc));

	return way.kind == WAY_ROUND && way.last == loop->last;
}

struct quiet_loop standstill_loop(const struct native_stack *stack,
				  const struct registers *registers, const struct poll_loop *asking,
				  struct swap swap)
{
	static unsigned alert_samples;
	uint32_t hash = hash_registers(stack, registers);
	enum poll_course course = is_quiet_round(stack, asking)
					  ? poll_loop_course(asking, registers)
					  : swap_course(swap, registers);
	bool is_suspect = has_come_up_lately(hash) || course == POLL_STAYS;

	if (!stack->bytes || (!is_suspect && !alert_samples))
		return (struct quiet_loop){0};

	struct quiet_loop loop = find_loop(stack, hash);

	alert_samples =
		is_suspect && loop.last ? ALERT_SAMPLES : alert_samples - (alert_samples > 0);
	/* A library's lock that is found taken is a wait of its own. */
	loop.course = swap.bytes && loop.locking != LOCKS_BY_HAND ? POLL_MAY_STAY : course;
	return loop;
}

void standstill_add_guarded(struct quiet_loop *loop, pid_t memory_id, uint64_t lock)
{
	uint8_t bytes[2 * BESIDE_LOCK_BYTES];

	if (!loop->last || loop->locking == LOCKS_NOTHING)
		return;
	if (!lock || procfs_read_memory(memory_id, lock - BESIDE_LOCK_BYTES, bytes,
					sizeof(bytes)) != sizeof(bytes)) {
		loop->pose.place = 0;
		return;
	}
	memset(bytes + BESIDE_LOCK_BYTES, 0, CHANGING_LOCK_BYTES);
	loop->pose.state = crc32(loop->pose.state, bytes, sizeof(bytes));
}

static void compare_poses(struct standstill *standstill, struct pose pose, struct tally *tally)
{
	const struct pose *before = standstill->poses;
	const struct pose *end = before + MIN(standstill->count, REMEMBERED_POSES);

	while (before < end && before->place != pose.place)
		before++;
	if (before < end && before->state == pose.state) {
		tally->stood++;
	} else if (before < end) {
		tally->moved++;
		standstill->count = 0;
	}
	standstill->poses[standstill->count++ % REMEMBERED_POSES] = pose;
}

bool standstill_note(struct facts *facts, struct standstill *standstill, struct quiet_loop loop)
{
	if (loop.last != standstill->loop)
		standstill->count = 0;
	standstill->loop = loop.last;
	if (!loop.last)
		return false;
	facts->standstills.value_bytes = sizeof(struct tally);

	struct tally *tally = intern_entry(&facts->standstills, &loop.last, sizeof(loop.last));

	if (loop.pose.place)
		compare_poses(standstill, loop.pose, tally);
	tally->stayed += loop.course == POLL_STAYS;
	tally->left += loop.course == POLL_LEAVES;
	return tally->stayed >= STAYS_PER_EXIT * tally->left &&
	       (tally->stayed >= FEWEST_SIGNS ||
		(tally->stood >= FEWEST_SIGNS && tally->stood >= tally->moved));
}
