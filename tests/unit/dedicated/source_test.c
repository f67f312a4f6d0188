/* A source that has no region, watching this process: the sampler needs nothing else from it. */
#include "dedicated/sample/snapshot.h"
#include "dedicated/sources/outside/source.h"
#include "tests/unit/suite.h"

#include <semaphore.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SNAPSHOTS 40
#define MOST_SNAPSHOTS 5000
#define UNSEEN_TID 0x3fffff
#define WAIT_NS 123456
#define CALLS 77

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t started;
static pid_t waiter_tid;

static struct recording recording;
static struct address_space space;
static struct facts facts;
static int32_t mutex_class;
static int32_t work_tail;
static bool has_told_end;

static void close_source(struct source *source)
{
	space_free(source->space);
}

/* It leaves the waiter to the kernel's list. */
static void list_threads(struct source *source, tid_list *tids)
{
	(void)source;
	VECTOR_PUSH(tids, 0);
	VECTOR_PUSH(tids, getpid());
}

static bool identify(struct source *source, struct source_thread thread, struct thread_start *start)
{
	(void)source;
	*start =
		(struct thread_start){thread.tid, .root = -1, .start_ns = recording.facts.start_ns};
	return true;
}

static bool report_thread(struct source *source, struct source_thread thread,
			  struct thread_report *report)
{
	(void)source;
	if (thread.slot == 1)
		*report = (struct thread_report){"holder", .wait_ns = WAIT_NS};
	return thread.slot == 1;
}

static void collect_ends(struct source *source, thread_end_list *ends)
{
	(void)source;
	if (!has_told_end)
		VECTOR_PUSH(ends,
			    {{UNSEEN_TID, .was_created = true, .root = -1, .start_ns = now_ns()},
			     "brief",
			     .end_ns = now_ns(),
			     .totals.wait_ns = 2 * WAIT_NS});
	has_told_end = true;
}

static bool name_sleep(struct source *source, struct source_thread thread,
		       const struct observation *seen, const struct task_syscall *call,
		       struct awaited_object *awaited)
{
	(void)source, (void)thread, (void)seen;
	*awaited = (struct awaited_object){mutex_class, call->arguments[0]};
	return call->number == SYS_futex && call->arguments[0] == (uint64_t)&mutex;
}

static void collect_stacks(struct source *source, struct source_thread thread,
			   stack_sample_list *stacks)
{
	(void)source;
	if (thread.slot == 1)
		VECTOR_PUSH(stacks, {.seen.where = {-1, work_tail, -1}});
}

static void add_counters(struct source *source, struct intern *counters, int sign, uint64_t time_ns)
{
	(void)time_ns;
	facts_count(source->space->facts, counters, &(struct counter_key){.key = 1},
		    (struct counter_value){(int64_t)sign * CALLS, 0});
}

static void *wait_for_mutex(void *unused)
{
	waiter_tid = (pid_t)syscall(SYS_gettid);
	sem_post(&started);
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
	return unused;
}

static void take_snapshots(void)
{
	struct snapshot scratch = {0};

	/* Until the waiter has been seen at its mutex so often, however long it takes to get there.
	 */
	for (int taken = 0, waits = 0; waits < SNAPSHOTS && taken < MOST_SNAPSHOTS; taken++) {
		usleep(1000);
		snapshot_begin(&recording, &scratch, now_ns());
		questions_ask(&scratch);
		snapshot_finish(&recording, &scratch);
		for (size_t i = 0; i < scratch.sightings.count; i++)
			waits += scratch.sightings.items[i].activity.object_class == mutex_class;
	}
	snapshot_free(&scratch);
}

static void record(void)
{
	static const struct source_methods methods = {
		.close = close_source,
		.list_threads = list_threads,
		.identify = identify,
		.report_thread = report_thread,
		.collect_ends = collect_ends,
		.name_sleep = name_sleep,
		.collect_stacks = collect_stacks,
		.add_counters = add_counters,
	};
	static struct source source = {&methods, &space, .expects_access = true};
	pthread_t waiter;

	if (facts.start_ns)
		return;
	sem_init(&started, 0, 0);
	pthread_mutex_lock(&mutex);
	pthread_create(&waiter, NULL, wait_for_mutex, NULL);
	sem_wait(&started);

	recording_init(&recording, (int32_t[]){0}, 1, outside_source_open);
	recording.reads_stacks = true;
	space_init(&space, &recording.facts, getpid());
	mutex_class =
		intern_add(&recording.facts.classes, &(struct object_class){.kind = KIND_MUTEX},
			   sizeof(struct object_class), NULL);
	work_tail = facts_node(&recording.facts, -1, NODE_HOST, 1);
	pthread_mutex_lock(&recording.lock);
	recording_add_image(&recording, &source);
	take_snapshots();
	recording_settle(&recording, &facts);
	recording_end_process(&recording, getpid());
	pthread_mutex_unlock(&recording.lock);

	pthread_mutex_unlock(&mutex);
	pthread_join(waiter, NULL);
}

static int32_t row_of(pid_t tid)
{
	int32_t found = -1;

	for (size_t i = 0; i < facts.threads.count; i++) {
		if (facts.threads.items[i].tid != tid)
			continue;
		CU_ASSERT_EQUAL(found, -1);
		found = (int32_t)i;
	}
	CU_ASSERT_FATAL(found >= 0);
	return found;
}

static const struct activity *activity_of(const struct series_row *row)
{
	return intern_key(&facts.series.activities, row->activity);
}

static void threads_have_their_totals(void)
{
	record();

	const struct thread_facts *holder = &facts.threads.items[row_of(getpid())];
	const struct thread_facts *brief = &facts.threads.items[row_of(UNSEEN_TID)];

	CU_ASSERT_EQUAL(facts.threads.count, 3);
	CU_ASSERT(holder->is_main && holder->totals.wait_ns == WAIT_NS);
	CU_ASSERT_STRING_EQUAL(holder->name, "holder");
	CU_ASSERT(brief->end_ns && brief->totals.wait_ns == 2 * WAIT_NS);
	CU_ASSERT_FATAL(facts.counters.count == 1);
	CU_ASSERT_EQUAL(((struct counter_value *)intern_value(&facts.counters, 0))->count, CALLS);
}

static bool has_frame_in(int32_t tail, uint64_t function)
{
	const uint64_t function_bytes = 256;

	for (; tail >= 0; tail = node_at(&facts, tail)->parent) {
		if (node_at(&facts, tail)->code - function < function_bytes)
			return true;
	}
	return false;
}

static void a_named_sleep_has_its_holder_and_stack(void)
{
	record();

	struct address_space own;
	int waits = 0;

	space_init(&own, &recording.facts, getpid());
	for (size_t i = 0; i < facts.series.rows.count; i++) {
		const struct series_row *row = &facts.series.rows.items[i];

		if (row->thread != row_of(waiter_tid) || row->awaited < 0)
			continue;
		waits++;
		CU_ASSERT_EQUAL(activity_of(row)->reason, REASON_OBJECT);
		CU_ASSERT_EQUAL(activity_of(row)->object_class, mutex_class);
		CU_ASSERT_EQUAL(
			*(const int32_t *)intern_key(&facts.series.thread_sets, row->awaited),
			row_of(getpid()));
		CU_ASSERT(has_frame_in(activity_of(row)->where.tail,
				       space_code(&own, (uint64_t)wait_for_mutex)));
	}
	CU_ASSERT(waits > 0);
	space_free(&own);
}

static void work_has_the_sampled_stack(void)
{
	record();

	int samples = 0;

	for (size_t i = 0; i < facts.series.rows.count; i++) {
		const struct series_row *row = &facts.series.rows.items[i];

		if (row->thread != row_of(getpid()))
			continue;
		samples++;
		CU_ASSERT_EQUAL(activity_of(row)->where.tail, work_tail);
	}
	CU_ASSERT(samples > 0);
}

RUN_SUITE("source", TEST(threads_have_their_totals), TEST(a_named_sleep_has_its_holder_and_stack),
	  TEST(work_has_the_sampled_stack))
