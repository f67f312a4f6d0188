/* Ways to use memory in parallel that look like sharing or spinning, and cost nothing. */
#include "bench/faults/fault.h"

#define MOST_THREADS 64
#define WORDS 256

static uint64_t table[WORDS];
static pthread_barrier_t swap_barrier;
static struct {
	_Alignas(128) long count;
	int taken;
	uint64_t buffer[WORDS];
} own[MOST_THREADS];
static _Alignas(128) int stopping;

static void *read_one_table(void *unused)
{
	uint64_t at = 0;

	for (long i = 0; i < 300000000; i++) {
		at = table[at % WORDS];
		KEEP();
	}
	return at == WORDS ? table : unused;
}

/* The first thread also looks at how far the others are. */
static void *use_own_atomics(void *index)
{
	int self = index_of(index);
	uint64_t state = 1;

	for (long i = 0; i < 30000000 && !__atomic_load_n(&stopping, __ATOMIC_RELAXED); i++) {
		while (__atomic_exchange_n(&own[self].taken, 1, __ATOMIC_ACQUIRE))
			continue;
		__atomic_fetch_add(&own[self].count, 1, __ATOMIC_RELAXED);
		__atomic_store_n(&own[self].taken, 0, __ATOMIC_RELEASE);
		if (self == 0 && i % 2048 == 0)
			state += __atomic_load_n(&own[1].count, __ATOMIC_RELAXED);
		HASH(state, 2);
	}
	return NULL;
}

/* Small buffers go round the threads, each of which passes over them many times. */
static void *hand_buffers_on(void *index)
{
	for (int round = 0; round < 250; round++) {
		uint64_t *buffer = own[(index_of(index) + round) % cpus].buffer;
		uint64_t state = 1;

		for (int i = 0; i < 1000000; i++)
			buffer[next_random(&state) % 32] += state;
		pthread_barrier_wait(&swap_barrier);
	}
	return NULL;
}

/* Each thread sweeps its part of arrays that are far larger than the caches. */
static void stream(void)
{
	const long count = 1L << 24;
	double *from = calloc(count, sizeof(*from));
	double *to = calloc(count, sizeof(*to));

	for (int sweep = 0; sweep < 80; sweep++) {
#pragma omp parallel for
		for (long i = 1; i < count - 1; i++)
			to[i] = (from[i - 1] + from[i + 1]) / 2 + 1;
		double *swept = to;

		to = from;
		from = swept;
	}
	free(from);
	free(to);
}

/* All threads read the second matrix, and each writes its own rows of the product. */
static void multiply(void)
{
	enum {
		ORDER = 128
	};
	static double left[ORDER][ORDER], right[ORDER][ORDER], product[ORDER][ORDER];

	for (int round = 0; round < 1500; round++) {
#pragma omp parallel for
		for (int i = 0; i < ORDER; i++)
			for (int k = 0; k < ORDER; k++)
				for (int j = 0; j < ORDER; j++)
					product[i][j] += left[i][k] * right[k][j];
		right[round % ORDER][0] = left[round % ORDER][0] = product[0][0];
	}
}

static void run(void)
{
	cpus = cpus < MOST_THREADS ? cpus : MOST_THREADS;
	for (int i = 0; i < WORDS; i++)
		table[i] = (i * 5 + 1) % WORDS;
	pthread_barrier_init(&swap_barrier, NULL, cpus);
	if (has_variant("table"))
		team_run(cpus, read_one_table);
	if (has_variant("atomics"))
		team_run(cpus, use_own_atomics);
	if (has_variant("buffers"))
		team_run(cpus, hand_buffers_on);
	if (has_variant("stream"))
		stream();
	if (has_variant("dense"))
		multiply();
}
