/* The verdicts on generated samples of two threads. */
#include "dedicated/sample/recording.h"
#include "dedicated/sample/verdicts.h"
#include "tests/unit/suite.h"

#define TICK_NS (4 * NS_PER_MS)
#define TICKS 500
#define LINE 0x10000
#define READS false
#define WRITES true

static struct recording recording;
static unsigned seed;
static int marked, passed;
static struct task tasks[2];
static int64_t rounds_per_tick; /* or 0 for atomics */
static bool has_atomics;        /* even so */
static double late_weight;      /* of the second thread's samples */
static double share;
static uint64_t pc, changing;

static void begin(void)
{
	facts_free(&recording.facts);
	free(recording.matching.touches.touches);
	free(recording.matching.touches.latest);
	recording = (struct recording){0};
	facts_init(&recording.facts);
	seed = 1;
	marked = passed = 0;
	rounds_per_tick = 0;
	has_atomics = false;
	late_weight = 1;
	changing = 0;
	tasks[0] = tasks[1] = (struct task){0};
}

/* Each thread has an instruction of its own. */
static void touch_under(uint32_t lock, int thread, int tick, uint64_t address, bool writes)
{
	static struct image image = {.pid = 1};
	code_t code = CODE(0, 0x100 + thread);
	struct stack_sample sample = {
		.seen = {{-1, facts_node(&recording.facts, -1, NODE_HOST, code + 4), -1},
			 .holdings = {{lock}}},
		.inspection = {NS_PER_S + tick * TICK_NS + thread * NS_PER_US, pc,
			       .touch = {address, 0, code, 8, writes,
					 .is_atomic = !rounds_per_tick || has_atomics,
					 .change.address = changing},
			       .rounds = {code, tick * rounds_per_tick}},
	};

	tasks[thread].image = &image;
	tasks[thread].thread = thread;
	sharing_note(&recording, &tasks[thread], &sample, thread ? late_weight : 1);
	marked += sample.seen.sharing_site > 0;
	passed += sample.seen.sharing_site == PASSED_LINE;
}

static void touch(int thread, int tick, uint64_t address, bool writes)
{
	touch_under(0, thread, tick, address, writes);
}

static enum waste_kind verdict(void)
{
	struct sharing_verdict *verdicts = sharing_judge(&recording.facts);
	enum waste_kind kind = recording.facts.sharing_sites.count ? verdicts[0].kind : NOT_SHARED;

	share = kind == NOT_SHARED ? 0 : verdicts[0].share;
	free(verdicts);
	return kind;
}

static enum waste_kind verdict_on(uint64_t first, bool first_writes, uint64_t second,
				  bool second_writes)
{
	begin();
	for (int tick = 0; tick < TICKS; tick++) {
		touch(0, tick, first, first_writes);
		touch(1, tick, second, second_writes);
	}
	return verdict();
}

static void a_line_is_shared_if_one_of_its_users_writes(void)
{
	CU_ASSERT_EQUAL(verdict_on(LINE, WRITES, LINE + 8, WRITES), WASTE_FALSE_SHARING);
	CU_ASSERT_EQUAL(marked, 2 * TICKS - 1);
	CU_ASSERT_EQUAL(verdict_on(LINE, WRITES, LINE + 56, READS), WASTE_FALSE_SHARING);
	CU_ASSERT_EQUAL(verdict_on(LINE, WRITES, LINE, READS), WASTE_TRUE_SHARING);
	CU_ASSERT_EQUAL(verdict_on(LINE, READS, LINE, READS), NOT_SHARED);
	CU_ASSERT_EQUAL(verdict_on(LINE - 8, WRITES, LINE, WRITES), NOT_SHARED);
}

static double share_at(int64_t rounds)
{
	begin();
	rounds_per_tick = rounds;
	for (int i = 0; i < 2 * TICKS; i++)
		touch(i % 2, i / 2, LINE + i % 2 * 8, WRITES);
	CU_ASSERT_EQUAL(verdict(), WASTE_FALSE_SHARING);
	return share;
}

static void plain_stores_waste_only_what_a_round_takes_beyond_its_due(void)
{
	CU_ASSERT_DOUBLE_EQUAL(share_at(0), 1, 1e-9);
	CU_ASSERT_DOUBLE_EQUAL(share_at(TICK_NS / 20), 0.9, 1e-9);
	CU_ASSERT_DOUBLE_EQUAL(share_at(TICK_NS / 2), 0, 1e-9);
	CU_ASSERT_DOUBLE_EQUAL(share_at(-1), 0.5, 1e-9);
}

/* One thread is seen on the line at a twentieth of the ticks, and never with the other. */
static enum waste_kind verdict_on_rare_thread(double weight)
{
	begin();
	rounds_per_tick = -1;
	late_weight = weight;
	for (int tick = 0; tick < TICKS; tick++)
		touch(tick % 20 == 0, tick, LINE + (tick % 20 == 0) * 8, WRITES);
	return verdict();
}

static void a_stall_that_ends_when_others_stop_is_sharing(void)
{
	CU_ASSERT_EQUAL(verdict_on_rare_thread(1), NOT_SHARED);
	CU_ASSERT_EQUAL(verdict_on_rare_thread(10), WASTE_FALSE_SHARING);
	CU_ASSERT_DOUBLE_EQUAL(share, 0.99, 0.005);
}

static void random_bins_are_truly_shared(void)
{
	begin();
	for (int i = 0; i < 2 * TICKS; i++)
		touch(i % 2, i / 2, LINE + rand_r(&seed) % 128 * 8, WRITES);
	CU_ASSERT_EQUAL(verdict(), WASTE_TRUE_SHARING);
	CU_ASSERT(marked > 2 * TICKS * 9 / 10);
}

static void buffers_that_change_hands_are_not(void)
{
	begin();
	for (int tick = 0; tick < TICKS; tick++) {
		uint64_t turn = rand_r(&seed) % 2;
		/* Now and then the buffers are swapped between the two samples. */
		bool is_late = tick % 100 == 0;

		touch(0, tick, LINE + 0x1000 * turn, WRITES);
		touch(1, tick, LINE + 0x1000 * (is_late ? turn : 1 - turn), WRITES);
	}
	CU_ASSERT_EQUAL(verdict(), NOT_SHARED);
}

static void own_bytes_are_fought_over_if_both_threads_are_in_their_loop(void)
{
	for (int in_loop = 0; in_loop < 2; in_loop++) {
		begin();
		for (int tick = 0; tick < TICKS; tick++) {
			int stalled = rand_r(&seed) % 2;

			pc = 0x1000;
			touch(stalled, tick, LINE + 8 * stalled, WRITES);
			pc += in_loop ? 8 : 0x1000;
			touch(!stalled, tick, 0, READS);
		}
		CU_ASSERT_EQUAL(verdict(), in_loop ? WASTE_FALSE_SHARING : NOT_SHARED);
	}
}

static void a_rare_look_costs_the_owner_nothing(void)
{
	begin();
	for (int tick = 0; tick < TICKS; tick++) {
		touch(0, tick, LINE, WRITES);
		if (tick % 50 == 49)
			touch(1, tick, LINE, READS);
	}
	CU_ASSERT_EQUAL(marked, TICKS / 50);
}

static double share_beside_a_reader_that_seldom_stalls(int64_t round_ns)
{
	begin();
	has_atomics = true;
	rounds_per_tick = TICK_NS / round_ns;
	for (int tick = 0; tick < TICKS; tick++) {
		touch(0, tick, LINE, WRITES);
		if (tick % 20 == 19)
			touch(1, tick, LINE + 8, READS);
	}
	return verdict() == WASTE_FALSE_SHARING ? share : 0;
}

static void the_pace_of_atomics_shows_what_a_reader_costs(void)
{
	CU_ASSERT(share_beside_a_reader_that_seldom_stalls(40) > 0.8);
	CU_ASSERT(share_beside_a_reader_that_seldom_stalls(6) < 0.1);
}

static enum waste_kind verdict_on_readers(uint64_t changed)
{
	begin();
	rounds_per_tick = -1;
	for (int i = 0; i < 2 * TICKS; i++) {
		changing = i % 3 ? 0 : changed;
		touch(i % 2, i / 2, LINE, READS);
	}
	return verdict();
}

static void a_line_that_keeps_changing_has_a_writer(void)
{
	CU_ASSERT_EQUAL(verdict_on_readers(0), NOT_SHARED);
	CU_ASSERT_EQUAL(verdict_on_readers(LINE + 1), WASTE_TRUE_SHARING);
	CU_ASSERT_EQUAL(verdict_on_readers(LINE + 8), WASTE_FALSE_SHARING);
	CU_ASSERT_DOUBLE_EQUAL(share, 0.5, 1e-9);
}

static void what_a_lock_guards_is_the_locks(void)
{
	begin();
	for (int i = 0; i < 2 * TICKS; i++)
		touch_under(7, i % 2, i / 2, LINE, WRITES);
	CU_ASSERT_EQUAL(marked, 0);
	CU_ASSERT_EQUAL(passed, 2 * TICKS - 1);
}

/* Both threads run one instruction, at random places in a gigabyte. */
static enum waste_kind verdict_on_sweeps(uint64_t stride, uint64_t apart, uint64_t written)
{
	static struct image image = {.pid = 1};
	code_t code = CODE(0, 0x100);

	begin();
	for (int i = 0; i < 2 * TICKS; i++) {
		uint64_t address =
			LINE + rand_r(&seed) % ((1 << 30) / stride) * stride + i % 2 * apart;
		struct stack_sample sample = {
			.seen.where = {-1, facts_node(&recording.facts, -1, NODE_HOST, code + 4),
				       -1},
			.inspection = {NS_PER_S + i / 2 * TICK_NS,
				       .touch = {address, 0, code, 8, WRITES, .written = written}},
		};

		tasks[i % 2].image = &image;
		tasks[i % 2].thread = i % 2;
		sharing_note(&recording, &tasks[i % 2], &sample, 1);
		marked += sample.seen.sharing_site > 0;
	}
	return verdict();
}

static void alternate_elements_are_shared_though_no_samples_meet(void)
{
	CU_ASSERT_EQUAL(verdict_on_sweeps(16, 8, 0xff), WASTE_FALSE_SHARING);
	CU_ASSERT(marked > 2 * TICKS * 9 / 10);
	CU_ASSERT_EQUAL(verdict_on_sweeps(48, 24, 0xffffff), WASTE_FALSE_SHARING);
}

static void other_sweeps_are_not(void)
{
	/* Every element, and one field of each; arrays of their own; an unrolled loop; rows from
	 * malloc(). */
	CU_ASSERT_EQUAL(verdict_on_sweeps(8, 0, 0xff), NOT_SHARED);
	CU_ASSERT_EQUAL(verdict_on_sweeps(16, 0, 0xff), NOT_SHARED);
	CU_ASSERT_EQUAL(verdict_on_sweeps(16, (1 << 30) + 8, 0xff), NOT_SHARED);
	CU_ASSERT_EQUAL(verdict_on_sweeps(16, 8, 0xffff), NOT_SHARED);
	CU_ASSERT_EQUAL(verdict_on_sweeps(32, 16, 0xffff), NOT_SHARED);
}

RUN_SUITE("sharing", TEST(alternate_elements_are_shared_though_no_samples_meet),
	  TEST(other_sweeps_are_not), TEST(a_line_is_shared_if_one_of_its_users_writes),
	  TEST(plain_stores_waste_only_what_a_round_takes_beyond_its_due),
	  TEST(a_stall_that_ends_when_others_stop_is_sharing), TEST(random_bins_are_truly_shared),
	  TEST(buffers_that_change_hands_are_not),
	  TEST(own_bytes_are_fought_over_if_both_threads_are_in_their_loop),
	  TEST(a_rare_look_costs_the_owner_nothing),
	  TEST(the_pace_of_atomics_shows_what_a_reader_costs),
	  TEST(a_line_that_keeps_changing_has_a_writer), TEST(what_a_lock_guards_is_the_locks))
