/* Ends badly, or goes on while something else does. */
#include "unharmed.h"

#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>

static void work_first(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	tally(7);
	culprit(DELAY_S);
}

static long crashes(void)
{
	work_first();
	return *(volatile long *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static REAL_CALL long overflow(volatile long depth)
{
	return depth < 0 ? 0 : overflow(depth + 1) + depth;
}

static long overflows_its_stack(void)
{
	work_first();
	setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
	return overflow(0);
}

static long aborts(void)
{
	work_first();
	abort();
}

static void *tally_in_thread(void *count)
{
	tally((long)count);
	return NULL;
}

static long pauses(void)
{
	work_first();
	wait_for_the_test();
	join_thread(start_thread(tally_in_thread, (void *)3));

	pid_t child = fork();

	if (child == 0)
		exit(0);
	return exit_code_of(child);
}

static long works(void)
{
	work_first();
	return 0;
}

struct span {
	uint64_t *words;
	size_t count;
};

/* Later mappings from the start of the file last only a moment, so those are left out. */
static size_t find_region(struct span *spans, size_t capacity)
{
	static uintptr_t header;
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	size_t count = 0;

	while (count < capacity && fgets(line, sizeof(line), maps)) {
		char *rest;
		uintptr_t start = strtoull(line, &rest, 16);
		uintptr_t end = strtoull(rest + 1, &rest, 16);
		bool has_header = strtoull(rest + strlen(" rw-s"), NULL, 16) == 0;

		if (!strstr(line, "/memfd:qprof-"))
			continue;
		if (has_header && !header)
			header = start;
		if (!has_header || start == header)
			spans[count++] = (struct span){(uint64_t *)start, (end - start) / 8};
	}
	fclose(maps);
	return count;
}

static uint64_t random_word(void)
{
	return (uint64_t)mrand48() << 32 ^ (uint64_t)mrand48();
}

/* Small numbers and near misses get past more checks than noise does. */
static uint64_t spoil(uint64_t word)
{
	switch (lrand48() % 6) {
	case 0:
		return 0;
	case 1:
		return UINT64_MAX;
	case 2:
		return lrand48() % 300;
	case 3:
		return word + lrand48() % 5 - 2;
	case 4:
		return word ^ 1ULL << lrand48() % 64;
	default:
		return random_word();
	}
}

static void *keep_busy(void *unused)
{
	static pthread_barrier_t alone;
	static pthread_cond_t never_signalled = PTHREAD_COND_INITIALIZER;
	static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;

	for (;;) {
		struct timespec soon = after_ms(CLOCK_REALTIME, 1);

		join_thread(start_thread(tally_in_thread, (void *)1000));
		pthread_mutex_lock(&guard);
		pthread_barrier_init(&alone, NULL, 1);
		pthread_barrier_wait(&alone);
		culprit(0.0005);
		pthread_cond_timedwait(&never_signalled, &guard, &soon);
		pthread_mutex_unlock(&guard);
	}
	return unused;
}

/* Spoils the words that are in use, and a few others; with an odd seed, all of them in the end. */
static long scribbles(void)
{
	long seed = strtol(getenv("SEED"), NULL, 10);
	struct span spans[64];

	srand48(seed);
	CHECK(find_region(spans, LENGTH(spans)) > 0);
	for (int i = 0; i < 3; i++)
		start_thread(keep_busy, NULL);
	for (int round = 0; round < 12; round++) {
		usleep(10000);
		for (size_t i = find_region(spans, LENGTH(spans)); i-- > 0;) {
			for (uint64_t *word = spans[i].words;
			     word < spans[i].words + spans[i].count; word++) {
				if ((round == 10 && seed % 2) ||
				    ((*word || (uintptr_t)word % 4088 == 0) && lrand48() % 60 == 0))
					*word = spoil(*word);
			}
		}
	}
	return 0;
}

RUN_SCENARIOS(SCENARIO(crashes), SCENARIO(overflows_its_stack), SCENARIO(aborts), SCENARIO(pauses),
	      SCENARIO(works), SCENARIO(scribbles))
