#include "dedicated/sample/sweeps.h"

#include <stdlib.h>

/* With fewer, all their distances are often even by chance. */
#define FEWEST_WRITES 4
/* A thread that has changed its habit has no more witnesses. */
#define MOST_WRITES_PER_WITNESS 16
/* Threads' own rows, each from malloc(), may be out of step by any multiple of this. */
#define BLOCK_ALIGNMENT 16
#define SAME_TIME_NS (50 * NS_PER_MS)

static uint64_t distance(uint64_t one, uint64_t other)
{
	return (uint64_t)llabs((int64_t)(one - other));
}

static uint64_t common_divisor(uint64_t one, uint64_t other)
{
	return other ? common_divisor(other, one % other) : one;
}

/* A new instruction takes the place of the one that was seen longest ago. */
static struct sweep *extend(struct sweep *own, struct sweep_mark mark)
{
	struct sweep *sweep = own;

	for (struct sweep *other = own; other < own + SWEEPS_PER_THREAD; other++) {
		if (other->last.instruction == mark.instruction ||
		    (sweep->last.instruction != mark.instruction &&
		     other->last.time_ns < sweep->last.time_ns))
			sweep = other;
	}
	if (sweep->last.instruction != mark.instruction)
		*sweep = (struct sweep){.last = mark};
	sweep->stride_bytes =
		common_divisor(sweep->stride_bytes, distance(mark.address, sweep->last.address));
	sweep->last = mark;
	sweep->count++;
	return sweep;
}

/* Would the other's write, moved by whole strides, begin where one of this round's ends? */
static bool adjoins(const struct sweep *sweep, uint64_t written, uint64_t other)
{
	uint64_t stride = sweep->stride_bytes;
	uint64_t offset = (other % stride + stride - sweep->last.address % stride) % stride;

	return offset % BLOCK_ALIGNMENT != 0 && offset < 64 && (written >> (offset - 1) & 3) == 1;
}

/* Threads with arrays of their own are nearest to their own writes. */
static bool is_witness(const struct sweep_log *log, const struct sweep *sweep, uint64_t written)
{
	const struct sweep_mark *mark = &sweep->last;
	const struct sweep_mark *nearest = NULL;
	bool has_neighbour = false;

	for (const struct sweep_mark *other = log->marks; other < log->marks + SWEEP_MARKS;
	     other++) {
		if (other->instruction != mark->instruction || other->process != mark->process)
			continue;
		if (!nearest || distance(other->address, mark->address) <
					distance(nearest->address, mark->address))
			nearest = other;
		has_neighbour |= other->thread != mark->thread &&
				 distance(other->time_ns, mark->time_ns) < SAME_TIME_NS &&
				 adjoins(sweep, written, other->address);
	}
	return has_neighbour && nearest->thread != mark->thread;
}

enum sweep_sign sweeps_note(struct sweep_log *log, struct sweep own[SWEEPS_PER_THREAD],
			    struct sweep_mark mark, uint64_t written)
{
	struct sweep *sweep = extend(own, mark);
	enum sweep_sign sign = SWEEP_NONE;

	if (sweep->count >= FEWEST_WRITES &&
	    sweep->stride_bytes > (uint64_t)__builtin_ctzll(~written | 1ULL << 63)) {
		if (is_witness(log, sweep, written))
			sweep->witnessed_at = sweep->count;
		if (sweep->witnessed_at &&
		    sweep->count - sweep->witnessed_at < MOST_WRITES_PER_WITNESS)
			sign = sweep->witnessed_at == sweep->count ? SWEEP_WITNESS : SWEEP_LIKELY;
	}
	log->marks[log->count++ % SWEEP_MARKS] = mark;
	return sign;
}
