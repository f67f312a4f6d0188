#include "dedicated/sample/calibrate.h"
#include "dedicated/sample/recording.h"
#include "tests/unit/suite.h"

#define SNAPSHOTS 100
#define MAX_THREADS 8

/* A thread that looks the same in every snapshot of a window, and what the kernel counted for it.
 */
struct script {
	enum claim claim;
	enum wait_reason reason;
	int cpu;
	double run_share;
	double queued_share;
};

/* If these are not 0, the threads take turns: the one at work began so long ago, and the others'
 * waits. */
static uint64_t work_age_ns, wait_age_ns;

struct shares {
	double of[MAX_THREADS][STATE_COUNT];
};

static struct task_schedstat schedstat_at(const struct script *script, int snapshot)
{
	return (struct task_schedstat){(uint64_t)(script->run_share * snapshot * NS_PER_MS),
				       (uint64_t)(script->queued_share * snapshot * NS_PER_MS),
				       1 + snapshot};
}

static void take_turn(struct sample *sample, bool works)
{
	sample->activity.reason = works ? REASON_NONE : REASON_OBJECT;
	sample->since_ns = sample->asked_ns - (works ? work_age_ns : wait_age_ns);
}

static void fill_window(struct window *window, struct task *tasks, const struct script *scripts,
			size_t count)
{
	uint64_t start_ns = now_ns() - SNAPSHOTS * NS_PER_MS;

	for (int snapshot = 0; snapshot < SNAPSHOTS; snapshot++) {
		uint64_t time_ns = start_ns + snapshot * NS_PER_MS;

		VECTOR_PUSH(&window->snapshots,
			    {time_ns, NS_PER_MS, 0, window->samples.count, count, {0}});
		for (size_t i = 0; i < count; i++) {
			VECTOR_PUSH(&window->samples,
				    {.task = &tasks[i],
				     .activity.reason = scripts[i].reason,
				     .previous = snapshot ? tasks[i].last_sample : -1,
				     .schedstat = schedstat_at(&scripts[i], snapshot),
				     .asked_ns = time_ns,
				     .cpu = (int16_t)scripts[i].cpu,
				     .claim = scripts[i].claim});
			tasks[i].last_sample = (int32_t)window->samples.count - 1;
			if (work_age_ns)
				take_turn(&window->samples.items[tasks[i].last_sample],
					  snapshot / 2 % count == i);
		}
	}
}

static struct shares calibrate(const struct script *scripts, size_t count)
{
	struct task tasks[MAX_THREADS] = {0};
	struct window window = {0};
	struct shares shares = {0};

	for (size_t i = 0; i < count; i++) {
		tasks[i].counted = schedstat_at(&scripts[i], SNAPSHOTS);
		tasks[i].account = (struct cpu_account){
			.is_measured = true,
			.run_ns = (double)tasks[i].counted.run_ns,
			.fresh_queued_ns = (double)tasks[i].counted.queued_ns,
		};
	}
	fill_window(&window, tasks, scripts, count);
	calibrate_window(&window, 2);
	for (size_t i = 0; i < window.samples.count; i++)
		shares.of[i % count][window.samples.items[i].activity.state] += 1.0 / SNAPSHOTS;
	free(window.samples.items);
	free(window.snapshots.items);
	return shares;
}

#define CALIBRATE(...)                                                                             \
	calibrate((struct script[]){__VA_ARGS__},                                                  \
		  sizeof((struct script[]){__VA_ARGS__}) / sizeof(struct script))

static void a_thread_alone_on_its_cpu_runs(void)
{
	struct shares shares =
		CALIBRATE({CLAIM_FIRM, REASON_NONE, 0, 1, 0}, {CLAIM_FIRM, REASON_OBJECT, 1, 1, 0},
			  {CLAIM_ASLEEP, REASON_SLEEP, 0, 0, 0});

	CU_ASSERT_DOUBLE_EQUAL(shares.of[0][STATE_BUSY], 1, 0.001);
	CU_ASSERT_DOUBLE_EQUAL(shares.of[1][STATE_SPINNING], 1, 0.001);
	CU_ASSERT_DOUBLE_EQUAL(shares.of[2][STATE_BLOCKED], 1, 0.001);
}

static void threads_on_one_cpu_share_it_as_the_kernel_did(void)
{
	struct shares shares = CALIBRATE({CLAIM_FIRM, REASON_NONE, 0, 0.6, 0.4},
					 {CLAIM_FIRM, REASON_NONE, 0, 0.3, 0.7},
					 {CLAIM_FIRM, REASON_NONE, 0, 0.1, 0.9});

	CU_ASSERT_DOUBLE_EQUAL(shares.of[0][STATE_BUSY], 0.6, 0.05);
	CU_ASSERT_DOUBLE_EQUAL(shares.of[1][STATE_BUSY], 0.3, 0.05);
	CU_ASSERT_DOUBLE_EQUAL(shares.of[2][STATE_READY], 0.9, 0.05);
	CU_ASSERT_DOUBLE_EQUAL(shares.of[0][STATE_BUSY] + shares.of[1][STATE_BUSY] +
				       shares.of[2][STATE_BUSY],
			       1, 0.011);
}

static double busy_share_in_turns(uint64_t work_us, uint64_t wait_us)
{
	struct script thread = {CLAIM_FIRM, REASON_NONE, 0, 0.5, 0.5};

	work_age_ns = work_us * NS_PER_US;
	wait_age_ns = wait_us * NS_PER_US;

	struct shares shares = CALIBRATE(thread, thread);

	work_age_ns = 0;
	return shares.of[0][STATE_BUSY] + shares.of[1][STATE_BUSY];
}

static void work_that_has_just_begun_runs_before_an_earlier_waiter(void)
{
	CU_ASSERT(busy_share_in_turns(10, 20) > 0.9);
	CU_ASSERT(busy_share_in_turns(20, 10) < 0.8);
	CU_ASSERT_DOUBLE_EQUAL(busy_share_in_turns(900, 1000), 0.5, 0.1);
}

static void time_that_another_process_took_is_ready(void)
{
	struct shares shares = CALIBRATE({CLAIM_FIRM, REASON_NONE, 0, 0.5, 0.5});

	CU_ASSERT_DOUBLE_EQUAL(shares.of[0][STATE_BUSY], 0.5, 0.05);
	CU_ASSERT_DOUBLE_EQUAL(shares.of[0][STATE_READY], 0.5, 0.05);
}

/* gVisor can count every runnable thread as running. */
static void threads_on_unknown_cpus_take_turns(void)
{
	struct script thread = {CLAIM_FIRM, REASON_NONE, -1, 1, 0};
	struct shares shares = CALIBRATE(thread, thread, thread, thread, thread);

	for (int i = 0; i < 5; i++)
		CU_ASSERT_DOUBLE_EQUAL(shares.of[i][STATE_BUSY], 0.4, 0.05);
}

static void a_woken_waiter_gets_only_the_time_that_it_had(void)
{
	struct shares shares = CALIBRATE({CLAIM_WEAK, REASON_OBJECT, 0, 0.1, 0.2});

	CU_ASSERT_DOUBLE_EQUAL(shares.of[0][STATE_SPINNING], 0.1, 0.02);
	CU_ASSERT_DOUBLE_EQUAL(shares.of[0][STATE_READY], 0.2, 0.02);
	CU_ASSERT_DOUBLE_EQUAL(shares.of[0][STATE_BLOCKED], 0.7, 0.02);
}

/* It queues for 10 ms, of which the kernel tells only once it has run. */
static void a_sleeper_that_was_not_asked_is_ready_just_before_it_runs(void)
{
	const int runs_at = 60;
	const int queued_ms = 10;
	struct task_schedstat after = {1000, queued_ms * NS_PER_MS, 2};
	struct task task = {
		.counted = after,
		.account = {.is_measured = true, .fresh_queued_ns = (double)after.queued_ns}};
	struct window window = {0};

	fill_window(&window, &task, &(struct script){CLAIM_ASLEEP, REASON_SLEEP, 0, 0, 0}, 1);
	for (int i = 0; i < SNAPSHOTS; i++) {
		window.samples.items[i].is_assumed_asleep = i != runs_at;
		window.samples.items[i].schedstat =
			i < runs_at ? (struct task_schedstat){.slices = 1} : after;
	}
	calibrate_window(&window, 2);
	for (int i = 0; i < SNAPSHOTS; i++)
		CU_ASSERT_EQUAL(window.samples.items[i].activity.state,
				i >= runs_at - queued_ms && i < runs_at ? STATE_READY
									: STATE_BLOCKED);
	free(window.samples.items);
	free(window.snapshots.items);
}

static void a_thread_name_cannot_shift_the_fields_of_stat(void)
{
	struct task_stat stat;

	CU_ASSERT(procfs_parse_stat(
		"7 (a) S 1 (b) R 1 1 1 0 -1 0 10 0 2 0 30 40 0 0 20 -5 3 0 0 0 0 0 "
		"0 0 4096 0 0 0 0 0 0 0 0 0 17 6 0 0\n",
		&stat));
	CU_ASSERT_STRING_EQUAL(stat.comm, "a) S 1 (b");
	CU_ASSERT(stat.state == 'R' && stat.faults == 12 && stat.nice == -5 && stat.cpu == 6);
	CU_ASSERT_FALSE(procfs_parse_stat("7 (cut) R 1 1", &stat));
}

RUN_SUITE("calibrate", TEST(a_thread_alone_on_its_cpu_runs),
	  TEST(threads_on_one_cpu_share_it_as_the_kernel_did),
	  TEST(work_that_has_just_begun_runs_before_an_earlier_waiter),
	  TEST(time_that_another_process_took_is_ready), TEST(threads_on_unknown_cpus_take_turns),
	  TEST(a_woken_waiter_gets_only_the_time_that_it_had),
	  TEST(a_sleeper_that_was_not_asked_is_ready_just_before_it_runs),
	  TEST(a_thread_name_cannot_shift_the_fields_of_stat))
