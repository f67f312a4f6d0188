/* Unwinds this process's own stacks, and compares the result with libc's backtrace(). */
#include "dedicated/symbols/unwind.h"
#include "lib/common/memory.h"
#include "tests/unit/dedicated/symbol_fixtures.h"
#include "tests/unit/suite.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#define MOST_FRAMES 64

typedef void callback(void);
typedef void shape(callback *next);

struct module {
	struct address_range code;
	uint64_t bias;
	struct unwind_table *table;
};

struct trace {
	struct native_frame frames[MOST_FRAMES];
	size_t count;
	bool rooted;
};

static VECTOR(struct module) modules;
static _Thread_local uint64_t stack_end;

/* The last capture. */
static uint8_t stack_copy[1 << 18];
static struct unwind_request request;
static void *reference[MOST_FRAMES];
static size_t reference_count;

static int add_module(struct dl_phdr_info *info, size_t size, void *unused)
{
	const char *path = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe";

	(void)size, (void)unused;
	if (info->dlpi_addr && info->dlpi_addr == getauxval(AT_SYSINFO_EHDR))
		path = "[vdso]";
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];
		uint64_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			VECTOR_PUSH(&modules, (struct module){{start, start + segment->p_memsz},
							      info->dlpi_addr,
							      unwind_table_open(path, "")});
	}
	return 0;
}

static struct unwind_table *find_table(void *process, uint64_t pc, uint64_t *bias)
{
	const struct module *module = ranges_find(RANGE_ITEMS(&modules), pc);

	(void)process;
	*bias = module ? module->bias : 0;
	return module ? module->table : NULL;
}

static void find_stack_end(void)
{
	pthread_attr_t attributes;
	void *start;
	size_t bytes;

	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstack(&attributes, &start, &bytes);
	pthread_attr_destroy(&attributes);
	stack_end = (uintptr_t)start + bytes;
}

static shape *load_shape(const char *fixture, const char *name)
{
	shape *function = (shape *)dlsym(dlopen(fixture_path(fixture), RTLD_LAZY), name);

	CU_ASSERT_PTR_NOT_NULL_FATAL(function);
	while (modules.count)
		unwind_table_close(modules.items[--modules.count].table);
	dl_iterate_phdr(add_module, NULL);
	ranges_sort(RANGE_ITEMS(&modules));
	find_stack_end();
	backtrace(reference, 1); /* loads libgcc, which a signal handler must not */
	return function;
}

__attribute__((no_sanitize("address"))) static void copy_context(const ucontext_t *context)
{
	const mcontext_t *machine = &context->uc_mcontext;

	request = (struct unwind_request){.stack = stack_copy, .find_table = find_table};
#ifdef __aarch64__
	request.pc = machine->pc;
	request.sp = machine->sp;
	request.fp = machine->regs[29];
	request.lr = machine->regs[30];
#else
	request.pc = machine->gregs[REG_RIP];
	request.sp = machine->gregs[REG_RSP];
	request.fp = machine->gregs[REG_RBP];
#endif
	request.stack_address = request.sp - 128;
	while (request.stack_bytes < sizeof(stack_copy) &&
	       request.stack_address + request.stack_bytes < stack_end) {
		stack_copy[request.stack_bytes] =
			((volatile uint8_t *)request.stack_address)[request.stack_bytes];
		request.stack_bytes++;
	}
}

static void capture(void)
{
	ucontext_t context;

	reference_count = backtrace(reference, MOST_FRAMES);
	getcontext(&context);
	copy_context(&context);
	request.pc_is_return = true;
}

static struct trace unwind(void)
{
	struct trace trace;

	trace.count = unwind_stack(&request, trace.frames, MOST_FRAMES, &trace.rooted);
	return trace;
}

/* Compares from the root up to capture(), which the two traces leave at different calls. */
static struct trace expect_reference(void)
{
	struct trace trace = unwind();

	CU_ASSERT_FATAL(trace.rooted && trace.count > 3 && trace.count <= reference_count);
	CU_ASSERT(reference_count - trace.count <= 1); /* a sanitizer wraps backtrace() */
	for (size_t i = 1; i < trace.count; i++)
		CU_ASSERT((uintptr_t)reference[reference_count - i] -
				  trace.frames[trace.count - i].pc <=
			  1);
	return trace;
}

static const char *const builds[] = {"stacks-O0.so", "stacks-O2.so", "stacks-fp.so"};

static void frames_of_every_shape_match(void)
{
	static const char *const shapes[] = {"plain", "sorting", "variable", "realigned"};

	for (size_t i = 0; i < ARRAY_LENGTH(builds); i++) {
		for (size_t j = 0; j < ARRAY_LENGTH(shapes); j++) {
			load_shape(builds[i], shapes[j])(capture);
			expect_reference();
		}
	}
}

static void debug_frame_stands_in_for_eh_frame(void)
{
	load_shape("stacks-O2.so", "plain")(capture);
	size_t expected = expect_reference().count;

	load_shape("stacks-debug-frame.so", "plain")(capture);
	CU_ASSERT(unwind().rooted && unwind().count == expected);
}

static void capture_in_handler(int signal_number)
{
	(void)signal_number;
	capture();
}

static void raise_signal(void)
{
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = capture_in_handler}, NULL);
	raise(SIGUSR1);
}

static void *run_in_thread(void *function)
{
	find_stack_end();
	((shape *)function)(raise_signal);
	return NULL;
}

static void a_handler_in_a_thread_reaches_the_root(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run_in_thread, load_shape("stacks-O0.so", "sorting"));
	pthread_join(thread, NULL);
	expect_reference();
}

static volatile sig_atomic_t interrupted;

static void capture_interrupted(int signal_number, siginfo_t *info, void *context)
{
	(void)signal_number, (void)info;
	copy_context(context);
	interrupted = true;
}

static void read_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
}

/* This lands in prologues, epilogues, PLT entries and the vDSO. */
static void any_instruction_unwinds_to_the_root(void)
{
	struct sigaction action = {.sa_sigaction = capture_interrupted, .sa_flags = SA_SIGINFO};
	shape *sorting = load_shape("stacks-fp.so", "sorting");
	int rooted = 0;

	sigaction(SIGALRM, &action, NULL);
	for (int round = 0; round < 1000; round++) {
		interrupted = false;
		setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100}, NULL);
		while (!interrupted)
			sorting(read_clock);
		rooted += unwind().rooted;
	}
	CU_ASSERT(rooted >= 990);
}

static void a_short_copy_gives_a_true_prefix(void)
{
	load_shape("stacks-O2.so", "plain")(capture);
	struct trace whole = expect_reference();

	request.stack_bytes = whole.frames[2].sp - request.stack_address;
	struct trace part = unwind();

	CU_ASSERT(!part.rooted && part.count == 3 && part.frames[2].pc == whole.frames[2].pc);
	CU_ASSERT_EQUAL(unwind_stack(&request, part.frames, 2, &part.rooted), 2);
}

static void a_walk_by_known_rules_is_the_same_or_nothing(void)
{
	struct native_frame frames[MOST_FRAMES];

	load_shape("stacks-O2.so", "plain")(capture);
	struct trace whole = expect_reference();

	CU_ASSERT_EQUAL_FATAL(unwind_known_stack(&request, frames, MOST_FRAMES), whole.count);
	CU_ASSERT(memcmp(frames, whole.frames, whole.count * sizeof(*frames)) == 0);
	request.pc++;
	CU_ASSERT_EQUAL(unwind_known_stack(&request, frames, MOST_FRAMES), 0);
	request.pc--;
	request.stack_bytes = whole.frames[2].sp - request.stack_address;
	CU_ASSERT_EQUAL(unwind_known_stack(&request, frames, MOST_FRAMES), 0);
}

#ifdef __x86_64__
/* Starts in the fixture's frame with no frame pointer, as if it had called read(). */
static void expect_without_fp(const char *build, const char *name, bool recoverable)
{
	load_shape(build, name)(capture);
	struct trace whole = expect_reference();

	request.pc = whole.frames[1].pc + 1;
	request.sp = whole.frames[1].sp;
	request.fp = 0;
	struct trace found = unwind();

	CU_ASSERT_EQUAL(found.rooted, recoverable);
	CU_ASSERT_FATAL(found.count == (recoverable ? whole.count - 1 : 1));
	CU_ASSERT(memcmp(found.frames, whole.frames + 1, found.count * sizeof(*found.frames)) == 0);
}

static void an_unknown_frame_pointer_is_recovered_only_from_a_fixed_frame(void)
{
	static const char *const framed[] = {"stacks-O0.so", "stacks-fp.so"};

	for (size_t i = 0; i < ARRAY_LENGTH(framed); i++) {
		expect_without_fp(framed[i], "plain", true);
		expect_without_fp(framed[i], "sorting", true);
		expect_without_fp(framed[i], "many_arguments", true);
		expect_without_fp(framed[i], "variable", false);
		expect_without_fp(framed[i], "realigned", false);
	}
}

static void generated_code_is_crossed_only_with_a_frame_pointer(void)
{
	/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret. The other has xor %rbp, %rbp. */
	static const char framed[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
	static const char frameless[] = "\x55\x48\x31\xed\xff\xd7\x5d\xc3";
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CU_ASSERT_FATAL(code != MAP_FAILED);
	load_shape("stacks-O2.so", "plain")(capture);
	size_t with_two_frames = expect_reference().count;

	((shape *)memcpy(code + 64, framed, sizeof(framed)))(capture);
	CU_ASSERT(unwind().rooted && unwind().count == with_two_frames - 1);
	((shape *)memcpy(code + 128, frameless, sizeof(frameless)))(capture);
	CU_ASSERT(!unwind().rooted && unwind().count == 2);
	munmap(code, 4096);
}

/* Yields only the trampolines, so that the stack is known from its copy alone. */
static size_t read_code(void *code, uint64_t address, void *buffer, size_t bytes)
{
	if (address - (uintptr_t)code > 2048)
		return 0;
	memcpy(buffer, (const void *)address, bytes);
	return bytes;
}

/* Those of Python 3.12 and 3.13. */
static void a_trampoline_is_crossed_without_a_frame_pointer(void)
{
	static const char trampolines[][16] = {
		"\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3",
		"\xf3\x0f\x1e\xfa\x55\x48\x89\xe5\xff\xd7\x5d\xc3",
	};
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CU_ASSERT_FATAL(code != MAP_FAILED);
	load_shape("stacks-O2.so", "plain")(capture);
	size_t with_two_frames = expect_reference().count;

	for (size_t i = 0; i < ARRAY_LENGTH(trampolines); i++) {
		((shape *)memcpy(code + 64, trampolines[i], sizeof(trampolines[i])))(capture);
		request.read_memory = read_code;
		request.process = code;
		CU_ASSERT(unwind().rooted && unwind().count == with_two_frames - 1);
	}
	munmap(code, 4096);
}
#endif

static uint64_t random_word(unsigned *seed)
{
	const struct module *module = &modules.items[rand_r(seed) % modules.count];

	switch (rand_r(seed) % 4) {
	case 0:
		return request.stack_address + rand_r(seed) % 4096 / 8 * 8;
	case 1:
		return (uint64_t)rand_r(seed) << 33 | rand_r(seed);
	default:
		return module->code.start + rand_r(seed) % (module->code.end - module->code.start);
	}
}

static void random_stacks_end(void)
{
	static uint64_t words[512];
	unsigned seed = 1;

	load_shape("stacks-O0.so", "plain")(capture);
	request.stack = (const uint8_t *)words;
	for (int round = 0; round < 3000; round++) {
		for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
			words[i] = random_word(&seed);
		request.stack_bytes = rand_r(&seed) % sizeof(words);
		request.pc = random_word(&seed) % (1ULL << 48); /* above, AArch64 signs it */
		request.fp = round % 2 ? random_word(&seed) : 0;
		struct trace trace = unwind();

		CU_ASSERT(trace.count >= 1 && trace.frames[0].pc == request.pc - 1);
	}
}

#ifdef __x86_64__
#define MACHINE_TESTS                                                                              \
	TEST(an_unknown_frame_pointer_is_recovered_only_from_a_fixed_frame),                       \
		TEST(generated_code_is_crossed_only_with_a_frame_pointer),                         \
		TEST(a_trampoline_is_crossed_without_a_frame_pointer),
#else
#define MACHINE_TESTS
#endif

RUN_SUITE("unwind", TEST(a_walk_by_known_rules_is_the_same_or_nothing),
	  TEST(frames_of_every_shape_match), TEST(debug_frame_stands_in_for_eh_frame),
	  TEST(a_handler_in_a_thread_reaches_the_root), TEST(any_instruction_unwinds_to_the_root),
	  TEST(a_short_copy_gives_a_true_prefix), MACHINE_TESTS TEST(random_stacks_end))
