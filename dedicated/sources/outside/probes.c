#include "dedicated/sources/outside/probes.h"

#include "dedicated/sample/proc_access.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Longer than most system calls, at whose end the sampler tends to preempt a thread. */
#define SHORTEST_DELAY_NS (30 * NS_PER_US)
#define LONGEST_DELAY_NS (4 * NS_PER_MS)
/* The ring has room for two samples. The unwinder reads what lies beyond their stacks itself. */
#define RING_BYTES (64U << 10)
#define STACK_BYTES (31U << 10)
#define UNUSED_NS (250 * NS_PER_MS)
/* Even an event that is off adds about 1 µs to a context switch. Opening one takes about 30. */
#define LONGEST_KEPT_GAP_NS (8 * NS_PER_MS)
#define RETRY_NS (100 * NS_PER_MS)

struct probe {
	pid_t tid;
	int fd;
	struct perf_event_mmap_page *ring;
	uint64_t delay_ns;
	uint64_t used_ns;
	/* The last request. Its sample is the first from this place in the ring on. */
	uint64_t moment_ns;
	uint64_t head;
	uint64_t earlier_moment_ns;
};

struct record {
	struct perf_event_header header;
	uint64_t abi;
	uint64_t registers[PROBE_REGISTERS];
	uint64_t room_bytes; /* for the stack, which follows; after it, how many were filled */
};

/* Without privilege, a sample waits until the clock finds the thread outside the kernel. */
static bool excludes_kernel;

static int open_event(pid_t tid)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SHORTEST_DELAY_NS,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.disabled = 1,
		.exclude_kernel = excludes_kernel,
		.exclude_hv = 1,
		.sample_regs_user = PROBE_REGISTER_MASK,
		.sample_stack_user = STACK_BYTES,
	};

	return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_allowed_event(pid_t tid)
{
	int fd = open_event(tid);

	if (fd >= 0 || errno != EACCES || excludes_kernel)
		return fd;
	excludes_kernel = true;
	fd = open_event(tid);
	excludes_kernel = fd >= 0;
	return fd;
}

int probes_try(pid_t tid)
{
	int fd = open_allowed_event(tid);

	if (fd < 0)
		return errno;
	close(fd);
	return 0;
}

static size_t mapping_bytes(void)
{
	return sysconf(_SC_PAGESIZE) + RING_BYTES;
}

static struct probe *find(const struct probes *probes, pid_t tid)
{
	for (size_t i = 0; i < probes->open.count; i++) {
		if (probes->open.items[i].tid == tid)
			return &probes->open.items[i];
	}
	return NULL;
}

static void close_probe(struct probes *probes, struct probe *probe)
{
	munmap(probe->ring, mapping_bytes());
	close(probe->fd);
	descriptors_return(1);
	*probe = probes->open.items[--probes->open.count];
}

/* Returns 0 or an errno value. */
static int add_probe(struct probes *probes, pid_t tid)
{
	if (!descriptors_book(1))
		return EMFILE;

	int fd = open_allowed_event(tid);
	void *ring =
		fd < 0 ? MAP_FAILED
		       : mmap(NULL, mapping_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	/* Rings count as locked memory. */
	int error = fd < 0 ? errno : ENOMEM;

	if (ring != MAP_FAILED) {
		VECTOR_PUSH(&probes->open, {tid, fd, ring, .delay_ns = SHORTEST_DELAY_NS});
		return 0;
	}
	if (fd >= 0)
		close(fd);
	descriptors_return(1);
	return error;
}

/* Makes room, unless every probe is in use. */
static bool close_stalest(struct probes *probes, uint64_t moment_ns)
{
	struct probe *stalest = NULL;

	for (size_t i = 0; i < probes->open.count; i++) {
		struct probe *probe = &probes->open.items[i];

		if (probe->used_ns < (stalest ? stalest->used_ns : moment_ns) &&
		    probe->ring->data_tail > probe->head)
			stalest = probe;
	}
	if (stalest)
		close_probe(probes, stalest);
	return stalest;
}

static struct probe *provide(struct probes *probes, pid_t tid, uint64_t moment_ns)
{
	struct probe *probe = find(probes, tid);

	if (probe || moment_ns < probes->retry_ns)
		return probe;

	int error = add_probe(probes, tid);

	if ((error == ENOMEM || error == EMFILE) && close_stalest(probes, moment_ns))
		error = add_probe(probes, tid);
	if (error && error != ESRCH) {
		probes->refusal = error;
		probes->retry_ns = moment_ns + RETRY_NS;
	}
	return find(probes, tid);
}

/* The clock interrupts a thread again and again while it is in the kernel, so it has to slow down.
 */
static void adapt_delay(struct probe *probe, bool is_overdue)
{
	uint64_t delay_ns = is_overdue ? MIN(4 * probe->delay_ns, LONGEST_DELAY_NS)
				       : MAX(probe->delay_ns / 2, SHORTEST_DELAY_NS);

	if (delay_ns != probe->delay_ns && ioctl(probe->fd, PERF_EVENT_IOC_PERIOD, &delay_ns) == 0)
		probe->delay_ns = delay_ns;
}

bool probes_request(struct probes *probes, pid_t tid, uint64_t moment_ns)
{
	struct probe *probe = provide(probes, tid, moment_ns);

	if (moment_ns != probes->moment_ns)
		probes->are_seldom_used = moment_ns > probes->moment_ns + LONGEST_KEPT_GAP_NS;
	probes->moment_ns = moment_ns;
	if (!probe)
		return false;

	/* Relaxed: nothing of the ring is read here. */
	uint64_t head = LOAD(probe->ring->data_head);
	bool is_overdue = probe->moment_ns && head == probe->head;

	/* One that never answers is closed in the end, and opened afresh. */
	if (!is_overdue)
		probe->used_ns = moment_ns;
	if (excludes_kernel)
		adapt_delay(probe, is_overdue);
	/* With no room for its sample, the event would turn itself off unnoticed. */
	if (is_overdue || head - probe->ring->data_tail > RING_BYTES / 2)
		return true;
	/* It turns itself off a little after its sample shows, which would undo this request. */
	ioctl(probe->fd, PERF_EVENT_IOC_DISABLE, 0);
	if (ioctl(probe->fd, PERF_EVENT_IOC_REFRESH, 1) != 0)
		return false;
	probe->earlier_moment_ns = probe->moment_ns;
	probe->moment_ns = moment_ns;
	probe->head = head;
	return true;
}

static void copy_out(const struct probe *probe, uint64_t place, void *to, size_t bytes)
{
	const uint8_t *data = (const uint8_t *)probe->ring + mapping_bytes() - RING_BYTES;
	size_t first_bytes = MIN(bytes, RING_BYTES - place % RING_BYTES);

	memcpy(to, data + place % RING_BYTES, first_bytes);
	memcpy((uint8_t *)to + first_bytes, data, bytes - first_bytes);
}

static bool read_sample(const struct probe *probe, uint64_t place, const struct record *record,
			struct probe_sample *sample)
{
	static uint8_t stack[STACK_BYTES];
	uint64_t filled_bytes;

	if (record->header.type != PERF_RECORD_SAMPLE || record->abi != PERF_SAMPLE_REGS_ABI_64 ||
	    record->room_bytes != STACK_BYTES)
		return false;
	copy_out(probe, place + sizeof(*record) + STACK_BYTES, &filled_bytes, sizeof(filled_bytes));
	*sample = (struct probe_sample){
		.moment_ns = place < probe->head ? probe->earlier_moment_ns : probe->moment_ns,
		.is_in_kernel = (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
				PERF_RECORD_MISC_KERNEL,
		.stack = stack,
		.stack_bytes = MIN(filled_bytes, STACK_BYTES),
	};
	memcpy(sample->registers, record->registers, sizeof(sample->registers));
	copy_out(probe, place + sizeof(*record), stack, sample->stack_bytes);
	return true;
}

bool probes_take(struct probes *probes, pid_t tid, struct probe_sample *sample)
{
	struct probe *probe = find(probes, tid);
	bool is_taken = false;

	/* Acquire and release: the kernel moves the head after writing, and writes behind the tail.
	 */
	while (probe && !is_taken &&
	       probe->ring->data_tail != LOAD_ACQUIRE(probe->ring->data_head)) {
		uint64_t place = probe->ring->data_tail;
		struct record record;

		copy_out(probe, place, &record, sizeof(record));
		is_taken = read_sample(probe, place, &record, sample);
		STORE_RELEASE(probe->ring->data_tail, place + record.header.size);
	}
	if (probe && !is_taken && probes->are_seldom_used && probe->ring->data_tail > probe->head)
		close_probe(probes, probe);
	return is_taken;
}

struct native_stack probe_stack(const struct probe_sample *sample, struct address_space *space,
				pid_t memory_id)
{
	return (struct native_stack){
		.space = space,
		.memory_id = memory_id,
		.pc = sample->registers[PROBE_PC],
		.sp = sample->registers[PROBE_SP],
		.fp = sample->registers[PROBE_FP],
#ifdef __aarch64__
		.lr = sample->registers[PROBE_LR],
#endif
		.parts = {.top_address = sample->registers[PROBE_SP],
			  .top_bytes = sample->stack_bytes},
		.bytes = sample->stack,
	};
}

struct registers probe_registers(const struct probe_sample *sample)
{
	struct registers registers = {0};

#ifdef __x86_64__
	static const uint8_t places[] = {0, 3, 2, 1, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17};

	for (size_t i = 0; i < sizeof(places); i++)
		registers.general[i] = sample->registers[places[i]];
	registers.flags = sample->registers[PROBE_FLAGS];
#else
	memcpy(registers.general, sample->registers, sizeof(registers.general));
#endif
	return registers;
}

void probes_tidy(struct probes *probes, uint64_t time_ns)
{
	for (size_t i = probes->open.count; i-- > 0;) {
		if (probes->open.items[i].used_ns + UNUSED_NS < time_ns)
			close_probe(probes, &probes->open.items[i]);
	}
}

void probes_close(struct probes *probes)
{
	probes_tidy(probes, UINT64_MAX);
	free(probes->open.items);
}
