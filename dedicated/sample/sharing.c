#include "dedicated/sample/sharing.h"

#include "dedicated/sample/tasks.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define LOGGED_TOUCHES (1U << 13)
#define LINE_HASHES (1U << 12)
/* Of a line, this many touches within this time say how it is being used now. */
#define REMEMBERED_TOUCHES 64
#define REMEMBERED_NS (2 * NS_PER_S)
/* Samples of one tick are microseconds apart; this allows for sources that have no common tick. */
#define LONGEST_MOMENT_NS (2 * NS_PER_MS)
/*
 * Two kinds of use show in far fewer samples than they cause: a read that takes the line from a
 * thread whose pace shows the cost, and plain stores, unless this thread only updates it
 * atomically.
 */
#define LOPSIDED_IF_HIDDEN 64
#define MOST_ROUNDS_PER_NS 8
#define SAME_LOOP_BYTES 64
#define USUAL_LINE_BYTES 64
#ifdef __x86_64__
#define FETCHES_PAIRS true
#else
#define FETCHES_PAIRS false
#endif
#define MAX_SITES (1U << 12)
#define MAX_USES (1U << 15)

struct logged_touch {
	struct touch touch;
	uint64_t time_ns;
	uint32_t earlier; /* the last with the same hash, or 0 */
	int32_t process, thread, tail;
	int32_t site; /* -1 until it is in a conflict */
	struct holdings holdings;
	int cpu; /* where its thread was last seen, or -1 */
	double weight;
};

/* The earlier touches of a line. */
struct history {
	struct logged_touch *touches[REMEMBERED_TOUCHES];
	size_t count, threads;
	double weight, conflicting_weight;
	bool has_own_store, has_rival_store; /* plain ones */
	bool has_atomic;
	bool was_passed; /* from another thread, even under a lock */
};

static uint64_t line_bytes(void)
{
	static long bytes;

	if (bytes <= 0)
		bytes = MAX(USUAL_LINE_BYTES, sysconf(_SC_LEVEL1_DCACHE_LINESIZE));
	return (uint64_t)bytes;
}

static uint64_t distance(uint64_t one, uint64_t other)
{
	return (uint64_t)llabs((int64_t)(one - other));
}

/* What a lock guards moves with the lock, and that time is part of its holds. */
static bool have_common_lock(const struct holdings *one, const struct holdings *other)
{
	for (size_t i = 0; i < ARRAY_LENGTH(one->locks) && one->locks[i]; i++) {
		for (size_t k = 0; k < ARRAY_LENGTH(other->locks); k++) {
			if (one->locks[i] == other->locks[k])
				return true;
		}
	}
	return false;
}

static bool shows_write(const struct touch *touch)
{
	return touch->writes || touch->change.address;
}

static bool conflict(const struct logged_touch *one, const struct logged_touch *other)
{
	return one->thread != other->thread && (one->cpu != other->cpu || one->cpu < 0) &&
	       (shows_write(&one->touch) || shows_write(&other->touch)) &&
	       !have_common_lock(&one->holdings, &other->holdings);
}

static bool overlap(const struct touch *one, const struct touch *other)
{
	return one->address < other->address + other->bytes &&
	       other->address < one->address + one->bytes;
}

static uint32_t *latest_on_line(const struct touch_log *log, const struct logged_touch *touch)
{
	uint64_t hash = touch->touch.address / line_bytes() * 0x9e3779b97f4a7c15ULL;

	return &log->latest[((hash >> 32) + (uint32_t)touch->process) % LINE_HASHES];
}

static void recall(const struct touch_log *log, const struct logged_touch *touch,
		   struct history *history)
{
	uint64_t threads = 0;

	history->count = 0;
	history->weight = history->conflicting_weight = 0;
	history->has_own_store = history->has_rival_store = history->was_passed =
		history->has_atomic = false;
	for (uint32_t number = touch->earlier; number && log->count - number < LOGGED_TOUCHES &&
					       history->count < REMEMBERED_TOUCHES;) {
		struct logged_touch *earlier = &log->touches[number % LOGGED_TOUCHES];

		number = earlier->earlier;
		if (distance(touch->time_ns, earlier->time_ns) > REMEMBERED_NS)
			break;
		if (earlier->process != touch->process ||
		    (earlier->touch.address ^ touch->touch.address) >= line_bytes())
			continue;
		history->touches[history->count++] = earlier;
		history->weight += earlier->weight;
		history->conflicting_weight += conflict(touch, earlier) * earlier->weight;
		if (earlier->touch.writes && !earlier->touch.is_atomic) {
			history->has_own_store |= earlier->thread == touch->thread;
			history->has_rival_store |= conflict(touch, earlier);
		}
		history->has_atomic |= earlier->touch.is_atomic;
		history->was_passed |= earlier->thread != touch->thread &&
				       (earlier->touch.writes || touch->touch.writes);
		threads |= earlier->thread == touch->thread ? 0 : 1ULL << earlier->thread % 64;
	}
	history->threads = (size_t)__builtin_popcountll(threads);
}

static enum memory_kind memory_of(const struct image *image, const struct touch *touch)
{
	if (touch->variable)
		return MEMORY_STATIC;
	for (size_t i = 0; i < image->slot_tasks.count; i++) {
		const struct task *task = image->slot_tasks.items[i];
		struct known_stack stack = {0};

		if (task)
			SOURCE_CALL(image->source, describe_stack, task_thread(task),
				    &BLANK_OBSERVATION, &stack);
		if (touch->address >= stack.bottom && touch->address < stack.top)
			return MEMORY_STACK;
	}
	return MEMORY_HEAP;
}

static void count_use(struct facts *facts, struct sharing_use use, bool is_needed)
{
	if (is_needed || facts->sharing_uses.count < MAX_USES ||
	    intern_find(&facts->sharing_uses, &use, sizeof(use)) >= 0)
		++*(uint64_t *)intern_entry(&facts->sharing_uses, &use, sizeof(use));
}

/* Gives the touch its site, unless there are too many. `memory` is that of its line. */
static bool enter(struct facts *facts, struct logged_touch *logged, enum memory_kind memory)
{
	const struct touch *touch = &logged->touch;
	struct sharing_site site = {{touch->instruction}};
	int32_t frame = node_at(facts, logged->tail)->parent;
	bool added;

	if (logged->site >= 0)
		return true;
	for (int depth = 1; depth < SHARING_SITE_DEPTH && frame >= 0; depth++) {
		site.stack[depth] = node_at(facts, frame)->code;
		frame = node_at(facts, frame)->parent;
	}
	if (facts->sharing_sites.count >= MAX_SITES &&
	    intern_find(&facts->sharing_sites, &site, sizeof(site)) < 0)
		return false;
	logged->site = intern_add(&facts->sharing_sites, &site, sizeof(site), &added);
	if (added)
		evidence_at(facts, logged->site)->partner = logged->site;

	count_use(facts,
		  (struct sharing_use){touch->variable, logged->site, logged->thread,
				       (uint16_t)(touch->address % line_bytes()), touch->bytes,
				       touch->writes, memory},
		  added);
	if (touch->change.address)
		count_use(facts,
			  (struct sharing_use){touch->change.variable, logged->site, UNSEEN_WRITER,
					       (uint16_t)(touch->change.address % line_bytes()), 1,
					       true, memory},
			  false);
	return true;
}

int32_t sharing_first_partner(const struct facts *facts, int32_t site)
{
	while (evidence_at(facts, site)->partner != site)
		site = evidence_at(facts, site)->partner;
	return site;
}

static void join(struct facts *facts, int32_t one, int32_t other)
{
	int32_t ends[] = {sharing_first_partner(facts, one), sharing_first_partner(facts, other)};
	int32_t first = MIN(ends[0], ends[1]);

	evidence_at(facts, ends[0])->partner = evidence_at(facts, ends[1])->partner = first;
	evidence_at(facts, one)->partner = evidence_at(facts, other)->partner = first;
}

/* Was the thread then in the code that it is in now? */
static bool was_here(const struct task_sharing *task, uint64_t time_ns, uint64_t moment_ns)
{
	const size_t count = ARRAY_LENGTH(task->visits);
	uint64_t pc = task->visits[(task->visit_count - 1) % count].pc;

	for (const struct visit *visit = task->visits; visit < task->visits + count; visit++) {
		if (distance(visit->time_ns, time_ns) <= moment_ns)
			return distance(visit->pc, pc) < SAME_LOOP_BYTES;
	}
	return false;
}

static void weigh(struct facts *facts, const struct task_sharing *task,
		  const struct logged_touch *touch, enum memory_kind memory,
		  const struct history *history, uint64_t moment_ns)
{
	bool was_touched = false;
	bool is_common = false;

	for (size_t i = 0; i < history->count; i++) {
		struct logged_touch *earlier = history->touches[i];
		bool overlaps = overlap(&touch->touch, &earlier->touch);
		uint64_t apart_ns = distance(touch->time_ns, earlier->time_ns);

		was_touched |= overlaps;
		if (!conflict(touch, earlier) || !enter(facts, earlier, memory))
			continue;
		is_common |= overlaps;
		join(facts, touch->site, earlier->site);
		if (apart_ns <= moment_ns)
			evidence_at(facts, touch->site)->simultaneous++;
		else if (apart_ns <= (2 * NEARBY_MOMENTS + 1) * moment_ns)
			evidence_at(facts, touch->site)->nearby++;
		evidence_at(facts, touch->site)->concurrent +=
			was_here(task, earlier->time_ns, moment_ns);
	}
	evidence_at(facts, touch->site)->samples++;
	if (touch->weight > TELLING_WEIGHT) {
		evidence_at(facts, touch->site)->late_samples++;
		evidence_at(facts, touch->site)->late_weight += touch->weight;
	}
	evidence_at(facts, touch->site)->common_writes += touch->touch.writes && is_common;
	evidence_at(facts, touch->site)->own_writes +=
		touch->touch.writes && was_touched && !is_common;
	if (touch->touch.change.address) {
		bool is_read =
			touch->touch.change.address - touch->touch.address < touch->touch.bytes;

		evidence_at(facts, touch->site)->common_writes += is_read;
		evidence_at(facts, touch->site)->own_writes += !is_read;
	}
}

/* The touch, if it writes; or else its thread's last write to those bytes; or NULL. */
static const struct touch *own_write(const struct logged_touch *touch,
				     const struct history *history)
{
	for (size_t i = 0; i < history->count && !touch->touch.writes; i++) {
		const struct logged_touch *earlier = history->touches[i];

		if (earlier->thread == touch->thread && earlier->touch.writes &&
		    overlap(&touch->touch, &earlier->touch))
			return &earlier->touch;
	}
	return touch->touch.writes ? &touch->touch : NULL;
}

/* Returns whether it is one. */
static bool count_update(struct sharing_evidence *evidence, const struct logged_touch *touch,
			 const struct history *history)
{
	const struct touch *write = own_write(touch, history);

	evidence->plain_reads += !write && !history->has_atomic;
	if (!write)
		return false;
	evidence->updates++;
	evidence->plain_updates += !write->is_atomic && !history->has_atomic;
	evidence->floating_updates += write->is_floating;
	return true;
}

static void time_rounds(struct sharing_evidence *evidence, struct task_sharing *task,
			const struct inspection *inspection, uint64_t sample_ns)
{
	struct rounds rounds = inspection->rounds;
	uint64_t done = (uint64_t)rounds.count - (uint64_t)task->rounds.count;

	task->update_ns += sample_ns;
	if (!rounds.loop)
		return;
	if (rounds.loop == task->rounds.loop) {
		bool is_erratic = !done || done > (inspection->time_ns - task->rounds_ns) *
							   MOST_ROUNDS_PER_NS;

		evidence->erratic_pairs += is_erratic;
		evidence->pairs += !is_erratic;
		evidence->rounds += is_erratic ? 0 : done;
		evidence->update_ns += is_erratic ? 0 : task->update_ns;
		evidence->loop_ns += is_erratic ? 0 : task->loop_ns;
	}
	task->rounds = rounds;
	task->rounds_ns = inspection->time_ns;
	task->update_ns = task->loop_ns = 0;
}

static struct logged_touch *log_touch(struct touch_log *log, struct logged_touch touch)
{
	if (!log->touches) {
		log->touches = xcalloc(LOGGED_TOUCHES, sizeof(*log->touches));
		log->latest = xcalloc(LINE_HASHES, sizeof(*log->latest));
	}
	uint32_t *latest = latest_on_line(log, &touch);

	touch.earlier = *latest;
	*latest = ++log->count;
	log->touches[log->count % LOGGED_TOUCHES] = touch;
	return &log->touches[log->count % LOGGED_TOUCHES];
}

static bool is_shared(const struct history *history, size_t lopsided)
{
	return history->conflicting_weight > 0 &&
	       history->conflicting_weight * (double)(history->threads * lopsided) >=
		       history->weight;
}

/*
 * x86-64 processors fetch lines in pairs, so one that is only read is dragged about with the other.
 * Returns the site of the latest touch of that, if it is shared; or -1.
 */
static int32_t site_of_twin(const struct touch_log *log, const struct logged_touch *touch)
{
	struct logged_touch twin = *touch;
	struct history history;

	if (!FETCHES_PAIRS || touch->touch.writes)
		return -1;
	twin.touch.address ^= line_bytes();
	twin.earlier = *latest_on_line(log, &twin);
	recall(log, &twin, &history);
	return is_shared(&history, LOPSIDED) ? history.touches[0]->site : -1;
}

static enum sweep_sign note_sweep(struct touch_log *log, struct task_sharing *task,
				  const struct logged_touch *logged)
{
	const struct touch *touch = &logged->touch;

	if (!touch->writes || touch->is_in_own_frames)
		return SWEEP_NONE;
	return sweeps_note(&log->sweeps, task->sweeps,
			   (struct sweep_mark){touch->instruction, touch->address, logged->time_ns,
					       logged->process, logged->thread},
			   touch->written);
}

static code_t instruction_of(const struct facts *facts, int32_t site)
{
	return ((const struct sharing_site *)intern_key(&facts->sharing_sites, site))->stack[0];
}

/* A sweep's load and store may never meet on a line, but are one fault. */
static void weigh_sweep(struct facts *facts, struct task_sharing *task, int32_t site,
			enum sweep_sign sign)
{
	if (task->sweep_site && distance(instruction_of(facts, task->sweep_site - 1),
					 instruction_of(facts, site)) < SAME_LOOP_BYTES)
		join(facts, site, task->sweep_site - 1);
	task->sweep_site = 1 + site;
	evidence_at(facts, site)->interleaved += sign == SWEEP_WITNESS;
}

void sharing_note(struct recording *recording, struct task *task, struct stack_sample *sample,
		  double weight)
{
	struct facts *facts = &recording->facts;
	uint64_t interval_ns =
		MIN(sample->inspection.time_ns - task->sharing.latest_ns, REMEMBERED_NS);
	/* One interval may include time off the CPU. */
	uint64_t sample_ns = MIN(interval_ns, task->sharing.interval_ns ?: interval_ns);
	uint64_t weighted_ns = (uint64_t)(weight * (double)sample_ns);
	struct history history;
	struct rounds rounds = sample->inspection.rounds;
	bool is_paced = sample->inspection.touch.is_atomic && rounds.loop &&
			rounds.loop == task->sharing.latest_rounds.loop &&
			rounds.count != task->sharing.latest_rounds.count;

	if (rounds.loop)
		task->sharing.latest_rounds = rounds;
	task->sharing.latest_ns = sample->inspection.time_ns;
	task->sharing.interval_ns = interval_ns;
	task->sharing.loop_ns += weighted_ns;
	if (sample->seen.spin_class)
		return;
	task->sharing.visits[task->sharing.visit_count++ % ARRAY_LENGTH(task->sharing.visits)] =
		(struct visit){sample->inspection.time_ns, sample->inspection.pc};
	if (!sample->inspection.touch.address)
		return;

	struct logged_touch *touch = log_touch(
		&recording->matching.touches,
		(struct logged_touch){sample->inspection.touch, sample->inspection.time_ns, 0,
				      task->image->pid, task->thread, sample->seen.where.tail, -1,
				      sample->seen.holdings, task->stat.state ? task->stat.cpu : -1,
				      weight});

	recall(&recording->matching.touches, touch, &history);

	sample->rival_touches = (unsigned)ceil(history.conflicting_weight);

	enum sweep_sign sweep = note_sweep(&recording->matching.touches, &task->sharing, touch);
	bool is_hidden = is_paced || (history.has_rival_store &&
				      (history.has_own_store || !touch->touch.writes));
	bool shares = sweep != SWEEP_NONE ||
		      is_shared(&history, is_hidden ? LOPSIDED_IF_HIDDEN : LOPSIDED);
	int32_t twin = shares ? -1 : site_of_twin(&recording->matching.touches, touch);

	if (!shares && twin < 0) {
		if (history.was_passed)
			sample->seen.sharing_site = PASSED_LINE;
		else if (touch->touch.writes && !touch->touch.is_in_own_frames)
			sample->seen.sharing_site = LONE_WRITE;
		return;
	}

	enum memory_kind memory = memory_of(task->image, &touch->touch);

	if (!enter(facts, touch, memory)) {
		facts->losses[LOST_SHARING]++;
		return;
	}
	if (sweep != SWEEP_NONE)
		weigh_sweep(facts, &task->sharing, touch->site, sweep);
	if (twin >= 0)
		join(facts, touch->site, twin);
	weigh(facts, &task->sharing, touch, memory, &history,
	      MIN(sample_ns / 2, LONGEST_MOMENT_NS));
	if (count_update(evidence_at(facts, touch->site), touch, &history))
		time_rounds(evidence_at(facts, touch->site), &task->sharing, &sample->inspection,
			    weighted_ns);

	/* The time is that of the instruction before the interrupt, which may be of another line.
	 */
	struct node leaf = *node_at(facts, touch->tail);

	sample->seen.where.tail =
		facts_node(facts, leaf.parent, leaf.kind, touch->touch.instruction);
	sample->seen.sharing_site = 1 + touch->site;
}
