#include "dedicated/sample/tick_bias.h"

#include "dedicated/sample/proc_access.h"

#include <asm/perf_regs.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#define PC_REGISTER PERF_REG_X86_IP
#else
#define PC_REGISTER PERF_REG_ARM64_PC
#endif

/* Periods differ between threads, or their events could keep in step as the ticks do. */
#define SHORTEST_PERIOD_NS (700 * NS_PER_US)
#define PERIOD_STEP_NS (13 * NS_PER_US)
#define PERIOD_STEPS 32
/* The event costs at each context switch, so it is mostly closed, and the weights are kept. */
#define OPEN_NS (2 * NS_PER_S)
#define CYCLE_NS (30 * NS_PER_S)
/*
 * Suspicion counts the stacks for which a shared line is remembered. Two stacks on one that come
 * close together open the event, as does one on a line that others use heavily.
 */
#define SUSPICION_PER_STACK 32
#define ENOUGH_SUSPICION 48
#define MOST_SUSPICION 96
/* Each costs about 3 µs while the event is open, against a tick of up to 4 ms. */
#define MOST_SWITCHES_PER_TICK 20
#define MOST_PLACES 512
/* Instructions with under one in this many of the samples are weighed together. */
#define RARITY 50
#define FEWEST_HITS 6
/* Draws the weights towards 1 while there are few samples. */
#define PRIOR_TICKS 1.0

static size_t page_bytes(void)
{
	return sysconf(_SC_PAGESIZE);
}

static void open_event(struct tick_bias *bias, pid_t tid)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SHORTEST_PERIOD_NS + tid % PERIOD_STEPS * PERIOD_STEP_NS,
		.sample_type = PERF_SAMPLE_REGS_USER,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_regs_user = 1ULL << PC_REGISTER,
	};

	/* A filter that the sampler has inherited may punish the call with death. */
	if (prctl(PR_GET_SECCOMP) > 0 || !descriptors_book(1))
		return;
	bias->fd =
		(int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	void *ring = mmap(NULL, 2 * page_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, bias->fd, 0);

	if (ring == MAP_FAILED) {
		close(bias->fd);
		descriptors_return(1);
		return;
	}
	bias->ring = ring;
	intern_clear(&bias->places);
	bias->places = INTERN_WITH(struct place_hits);
}

static void close_event(struct tick_bias *bias)
{
	if (!bias->ring)
		return;
	munmap(bias->ring, 2 * page_bytes());
	close(bias->fd);
	descriptors_return(1);
	bias->ring = NULL;
}

/* Those for which there is no room count as instruction 0. */
static struct place_hits *hits_at(struct tick_bias *bias, uint64_t pc)
{
	if (bias->places.count >= MOST_PLACES && intern_find(&bias->places, &pc, sizeof(pc)) < 0)
		pc = 0;
	return intern_entry(&bias->places, &pc, sizeof(pc));
}

static const void *word_in_ring(const struct tick_bias *bias, uint64_t place, size_t word)
{
	return (const uint8_t *)bias->ring + page_bytes() +
	       (place + word * sizeof(uint64_t)) % page_bytes();
}

/* A sample is three words: its header, the kind of registers, and the one that was asked for. */
static void count_events(struct tick_bias *bias)
{
	/* Acquire and release: the kernel moves the head after writing, and writes behind the tail.
	 */
	uint64_t head = LOAD_ACQUIRE(bias->ring->data_head);

	for (uint64_t place = bias->ring->data_tail; place < head;) {
		const struct perf_event_header *header = word_in_ring(bias, place, 0);

		if (header->type == PERF_RECORD_SAMPLE && header->size == 3 * sizeof(uint64_t))
			hits_at(bias, *(const uint64_t *)word_in_ring(bias, place, 2))->events++;
		place += MAX(header->size, sizeof(*header));
	}
	STORE_RELEASE(bias->ring->data_tail, head);
}

static void add_hits(struct place_hits *sum, const struct place_hits *hits)
{
	sum->ticks += hits->ticks;
	sum->events += hits->events;
}

static double weight_of(const struct tick_bias *bias, uint64_t pc)
{
	struct place_hits all = {0};
	struct place_hits rare = {0};
	struct place_hits compared = {0};
	const struct place_hits *own = &rare;

	for (int32_t id = 0; id < (int32_t)bias->places.count; id++)
		add_hits(&all, intern_value(&bias->places, id));
	for (int32_t id = 0; id < (int32_t)bias->places.count; id++) {
		const struct place_hits *hits = intern_value(&bias->places, id);
		uint64_t place = *(const uint64_t *)intern_key(&bias->places, id);
		bool is_rare =
			!place || hits->ticks + hits->events <
					  MAX(FEWEST_HITS, (all.ticks + all.events) / RARITY);

		if (place == pc && (hits->is_in_kernel || !is_rare))
			own = hits;
		/* A frequent place with no stacks is in a wait, where none are taken. */
		if (hits->is_in_kernel || (!is_rare && hits->ticks == 0))
			continue;
		add_hits(&compared, hits);
		if (is_rare)
			add_hits(&rare, hits);
	}
	if (own->is_in_kernel || compared.events == 0)
		return 1;
	return (own->events * compared.ticks / compared.events + PRIOR_TICKS) /
	       (own->ticks + PRIOR_TICKS);
}

double tick_bias_weigh(struct tick_bias *bias, const struct inspection *inspection)
{
	if (bias->ring) {
		count_events(bias);

		struct place_hits *hits = hits_at(bias, inspection->pc);

		hits->ticks++;
		hits->is_in_kernel |= inspection->is_in_kernel && bias->places.count < MOST_PLACES;
	}
	return inspection->is_in_kernel || !bias->suspicion ? 1 : weight_of(bias, inspection->pc);
}

void tick_bias_watch(struct tick_bias *bias, pid_t tid, uint64_t switches, unsigned rival_touches,
		     uint64_t time_ns)
{
	if (rival_touches)
		bias->suspicion = MIN(bias->suspicion + SUSPICION_PER_STACK + 2 * rival_touches,
				      MOST_SUSPICION);
	else
		bias->suspicion -= bias->suspicion > 0;
	if (bias->switches)
		bias->switches_per_tick +=
			((double)(switches - bias->switches) - bias->switches_per_tick) / 4;
	bias->switches = switches;

	bool is_dear = bias->switches_per_tick > MOST_SWITCHES_PER_TICK;

	if (is_dear || time_ns > bias->opened_ns + OPEN_NS)
		close_event(bias);
	if (!is_dear && bias->suspicion >= ENOUGH_SUSPICION &&
	    (!bias->opened_ns || time_ns > bias->opened_ns + CYCLE_NS)) {
		bias->opened_ns = time_ns;
		open_event(bias, tid);
	}
}

void tick_bias_free(struct tick_bias *bias)
{
	close_event(bias);
	intern_clear(&bias->places);
}
