#include "dedicated/sample/samplers.h"
#include "dedicated/sources/outside/source.h"
#include "tests/unit/suite.h"

#include <sched.h>
#include <unistd.h>

#define SAMPLERS 4
#define RATE_HZ 5000
#define SNAPSHOTS 500

static struct recording recording;

static uint64_t snapshots_taken(void)
{
	pthread_mutex_lock(&recording.lock);

	uint64_t count = recording.facts.snapshots[SEAT_DEDICATED];

	pthread_mutex_unlock(&recording.lock);
	return count;
}

/* They watch this process, all from one CPU, so they preempt each other at any point. */
static void several_samplers_make_one_series(void)
{
	static struct placement placement;
	struct samplers samplers;
	struct facts facts;
	int32_t cpu = sched_getcpu();

	CU_ASSERT_FATAL(placement_init_here(&placement));
	recording_init(&recording, &cpu, 1, outside_source_open);
	recording_add_image(&recording, outside_source_open(&recording.facts, getpid()));
	samplers_start(&samplers, &recording, &placement, (int[]){cpu, cpu, cpu, cpu}, SAMPLERS,
		       RATE_HZ);
	while (snapshots_taken() < SNAPSHOTS)
		usleep(1000);
	samplers_stop(&samplers);
	recording_settle(&recording, &facts);

	size_t with_threads = 0;

	for (size_t i = 0; i < facts.series.snapshots.count; i++)
		with_threads += facts.series.snapshots.items[i].row_count > 0;
	CU_ASSERT_EQUAL(with_threads, facts.snapshots[SEAT_DEDICATED]);
	CU_ASSERT_EQUAL(facts.series.duration_ns, recording.sampled_until_ns - facts.start_ns);

	/* No snapshot has been left unfinished, with a hold on its threads. */
	const struct image *image = recording.images.items[0];

	CU_ASSERT(image->stray_tasks.count > 0);
	for (size_t i = 0; i < image->stray_tasks.count; i++)
		CU_ASSERT_EQUAL(image->stray_tasks.items[i]->references, 1);
	facts_free(&facts);
}

RUN_SUITE("samplers", TEST(several_samplers_make_one_series))
