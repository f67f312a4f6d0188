#include "dedicated/symbols/landmarks.h"

#include "dedicated/symbols/aarch64_code.h"
#include "dedicated/symbols/calls.h"
#include "dedicated/symbols/plt.h"
#include "dedicated/symbols/poll_loop.h"
#include "dedicated/symbols/text.h"
#include "dedicated/symbols/unwind_table.h"
#include "dedicated/symbols/x86_code.h"

#include <fnmatch.h>
#include <sys/param.h>

#define MOST_CACHED 65536
#define SPIN_LOOP_BYTES 24
#define SEARCHED_CODE_BYTES 4096

/* The first pattern that matches counts. Names are matched without their leading underscores. */
static const struct {
	const char *pattern;
	struct landmark landmark;
} known_functions[] = {
	{"@(pthread_mutex|mtx)_?(timed|clock|cond_)lock*", {LANDMARK_WAIT, KIND_MUTEX}},
	{"pthread_rwlock_?(timed|clock)@(rd|wr)lock*", {LANDMARK_WAIT, KIND_RWLOCK}},
	{"pthread_spin_lock", {LANDMARK_WAIT, KIND_SPINLOCK}},
	{"@(pthread_cond|cnd)_?(timed|clock)wait*", {LANDMARK_WAIT, KIND_CONDITION}},
	{"pthread_barrier_wait", {LANDMARK_WAIT, KIND_BARRIER}},
	{"?(new_)sem_?(timed|clock)wait?(_slow*|64)", {LANDMARK_WAIT, KIND_SEMAPHORE}},
	{"@(pthread_once?(_slow|_full)|call_once)", {LANDMARK_WAIT, KIND_ONCE}},
	{"@(pthread_?(timed|clock)join*|thrd_join)", {LANDMARK_WAIT, KIND_JOIN}},
	{"lll_lock_wait_private", {LANDMARK_HIDDEN_LOCK, 0}},
	{"@(pthread_@(mutex|rwlock|spin)_unlock|mtx_unlock|omp_unset_?(nest_)lock)",
	 {LANDMARK_UNLOCK, 0}},
	{"@(GOMP_@(critical?(_name)|atomic)_end|kmpc_end_critical)", {LANDMARK_UNLOCK, 0}},
	{"runtime.@(goexit|mcall|mstart|rt0_go)?(.abi0)", {LANDMARK_STACK_BASE, 0}},
	{"runtime.@(stopm|stoplockedm|sysmon|templateThread|notetsleepg)", {LANDMARK_PARKING, 0}},
	{"@(clone|clone3|start_thread|thread_start)", {LANDMARK_THREAD_ENTRY, 0}},
	{"@(*._omp_fn.*|*.omp_outlined*|.omp_task_entry*)", {LANDMARK_BODY, 0}},
	{"@(GOMP_critical?(_name)_start|kmpc_critical*)", {LANDMARK_WAIT, KIND_OMP_CRITICAL}},
	{"GOMP_atomic_start", {LANDMARK_WAIT, KIND_OMP_ATOMIC}},
	{"?(g)omp_set_?(nest_)lock*", {LANDMARK_WAIT, KIND_OMP_LOCK}},
	{"@(GOMP_ordered_start|kmpc_ordered)", {LANDMARK_WAIT, KIND_OMP_ORDERED}},
	{"@(GOMP|kmpc)_doacross_?(ull_)wait", {LANDMARK_WAIT, KIND_OMP_DOACROSS}},
	{"@(GOMP_task@(wait*|group_end)|kmpc_@(omp_taskwait|end_taskgroup))",
	 {LANDMARK_WAIT, KIND_OMP_TASKWAIT}},
	{"@(GOMP_@(barrier|loop_end|sections_end)?(_cancel)|kmpc_?(cancel_)barrier)",
	 {LANDMARK_WAIT, KIND_OMP_BARRIER}},
	{"GOMP_parallel*", {LANDMARK_PARALLEL, 0}},
	{"kmpc_fork_call", {LANDMARK_LLVM_PARALLEL, 0}},
	{"kmp_@(wait_[48]*|yield)", {LANDMARK_SPIN, 0}},
	{"kmp_invoke_microtask", {LANDMARK_INVOKER, 0}},
	{"@(GOMP|gomp|kmp|kmpc|omp_get)_*", {LANDMARK_RUNTIME, 0}},
};

static struct landmark landmark_named(const char *symbol)
{
	char name[256] = "";

	if (symbol) {
		symbol += strspn(symbol, "_");
		strncat(name, symbol, sizeof(name) - 1);
		name[strcspn(name, "@")] = '\0';
	}
	for (size_t i = 0; *name && i < ARRAY_LENGTH(known_functions); i++) {
		if (fnmatch(known_functions[i].pattern, name, FNM_EXTMATCH) == 0)
			return known_functions[i].landmark;
	}
	return (struct landmark){0};
}

static enum library library_of(const char *path)
{
	const char *name = file_name_of(path);

	if (fnmatch("@(lib@(c|pthread)@(.so|-2.|.musl)|ld-musl)*", name, FNM_EXTMATCH) == 0)
		return LIBRARY_C;
	return fnmatch("lib@(gomp|omp|omp5|iomp5)@(.so|-)*", name, FNM_EXTMATCH) == 0
		       ? LIBRARY_OPENMP
		       : LIBRARY_NONE;
}

/* Only the file's own symbols, so that what is seen does not depend on debug packages. */
static struct symbol_table *symbols_of(struct unwind_table *table)
{
	if (!table->has_symbols)
		symbol_table_load(&table->symbols, &table->file, &(struct elf_file){0});
	table->has_symbols = true;
	return &table->symbols;
}

static const char *callee_before(struct unwind_table *table, uint64_t address)
{
	struct elf_file *file = &table->file;
	const uint8_t *code = elf_file_bytes(file, address - 6, 6);
	struct plt_entry entry;
	uint64_t target;
	int32_t distance;

	if (follows_direct_call(file, address, &target)) {
		if (plt_find(file, symbols_of(table), target, &entry))
			return entry.target;

		const struct symbol *symbol =
			symbol_table_function(symbols_of(table), file, target);

		return symbol && symbol->range.start == target ? symbol->name : NULL;
	}
	/* call *slot(%rip), as -fno-plt makes it */
	if (file->header.e_machine != EM_X86_64 || !code || memcmp(code, "\xff\x15", 2) != 0)
		return NULL;
	memcpy(&distance, code + 2, sizeof(distance));
	return plt_slot_target(file, symbols_of(table), address + distance);
}

static bool may_spin_at(const struct elf_file *file, uint64_t address)
{
	const uint8_t *code = elf_file_bytes(file, address + 2 - SPIN_LOOP_BYTES, SPIN_LOOP_BYTES);

	return file->header.e_machine != EM_X86_64 ||
	       (code && memmem(code, SPIN_LOOP_BYTES, "\xf3\x90", 2));
}

static uint64_t next_unlock(struct unwind_table *table, uint64_t from, uint64_t end)
{
	for (uint64_t at = from + 1; at <= MIN(end, from + SEARCHED_CODE_BYTES); at++) {
		if (landmark_named(callee_before(table, at)).type == LANDMARK_UNLOCK)
			return at;
	}
	return 0;
}

static bool is_body(struct unwind_table *table, uint64_t address)
{
	const struct symbol *symbol =
		symbol_table_function(symbols_of(table), &table->file, address);
	struct address_range function;

	return (!symbol || landmark_named(symbol->name).type == LANDMARK_BODY) &&
	       elf_file_function(&table->file, address, &function) && function.start == address;
}

typedef bool address_test(struct unwind_table *table, uint64_t address);

/* The compiler may set a register's page long before the rest, which may be a slot of the GOT. */
static uint64_t aarch64_last_loaded(struct unwind_table *table, const uint8_t *code, uint64_t start,
				    uint64_t end, address_test *is_wanted)
{
	uint64_t pages[32] = {0};
	uint64_t last = 0;
	uint32_t word;

	for (uint64_t at = start; at + sizeof(word) <= end; at += sizeof(word)) {
		memcpy(&word, code + (at - start), sizeof(word));

		uint64_t page = pages[aarch64_base(word)];
		uint64_t address = 0;

		if (aarch64_is_adrp(word)) {
			pages[aarch64_result(word)] = aarch64_page(word, at);
		} else if (page && aarch64_is_add(word)) {
			address = page + aarch64_immediate(word);
		} else if (page && aarch64_is_ldr(word)) {
			const uint8_t *slot = elf_file_bytes(
				&table->file, page + 8 * aarch64_immediate(word), sizeof(address));

			if (slot)
				memcpy(&address, slot, sizeof(address));
		}
		if (address && is_wanted(table, address))
			last = address;
	}
	return last;
}

/* By lea, or as a constant. */
static uint64_t x86_last_loaded(struct unwind_table *table, const uint8_t *code, uint64_t start,
				uint64_t end, address_test *is_wanted)
{
	int32_t operand;

	for (size_t at = end - start; at >= 6; at--) {
		bool is_relative = code[at - 6] == 0x8d && (code[at - 5] & 0xc7) == 0x05;

		memcpy(&operand, code + at - 4, sizeof(operand));

		uint64_t address = is_relative ? start + at + operand : (uint32_t)operand;

		if ((is_relative || (code[at - 5] & 0xf8) == 0xb8) && is_wanted(table, address))
			return address;
	}
	return 0;
}

/* The last address of the wanted sort that the code from `start` loads before `end`. */
static uint64_t last_loaded(struct unwind_table *table, uint64_t start, uint64_t end,
			    address_test *is_wanted)
{
	start = end - MIN(end - start, SEARCHED_CODE_BYTES);

	const uint8_t *code = elf_file_bytes(&table->file, start, end - start);

	if (!code)
		return 0;
	return table->file.header.e_machine == EM_AARCH64
		       ? aarch64_last_loaded(table, code, start, end, is_wanted)
		       : x86_last_loaded(table, code, start, end, is_wanted);
}

static void look_around_call(struct unwind_table *table, uint64_t end, struct bearings *bearings)
{
	struct landmark callee = bearings->callee;

	if (!bearings->start)
		return;
	if (callee.type == LANDMARK_PARALLEL || callee.type == LANDMARK_LLVM_PARALLEL)
		bearings->argument = last_loaded(table, bearings->start, end, is_body);
	if (callee.type != LANDMARK_WAIT || object_kind_family(callee.kind) != FAMILY_LOCK)
		return;
	bearings->unlock = next_unlock(table, end, bearings->end);
	if (callee.kind == KIND_OMP_CRITICAL &&
	    strcmp(callee_before(table, end), "GOMP_critical_start") != 0)
		bearings->argument =
			last_loaded(table, bearings->start, end, landmarks_is_critical);
}

/* musl's has a plain name or none, and like all its code no description. */
static bool is_musl_entry(struct unwind_table *table, uint64_t address, const struct symbol *symbol)
{
	if (unwind_table_rule(table, address)->kind != RULE_NONE ||
	    !x86_follows_indirect_call(&table->file, address + 1))
		return false;
	return symbol ? fnmatch("@(start?(_c11)|libc_start_main_stage2)", symbol->name,
				FNM_EXTMATCH) == 0
		      : library_of(table->file.path) == LIBRARY_C;
}

static int8_t polled_register(const struct elf_file *file, struct address_range function,
			      uint64_t address)
{
	uint64_t count = function.end - function.start;
	const uint8_t *bytes = elf_file_bytes(file, function.start, count);
	struct code_bytes code = {file->header.e_machine, function.start, bytes, bytes ? count : 0,
				  file};
	struct poll_loop loop = poll_loop_at(&code, address);

	return loop.word.loads ? loop.word.address.base : (int8_t)NO_REGISTER;
}

static struct bearings take_bearings(struct unwind_table *table, uint64_t address)
{
	const struct symbol *symbol =
		symbol_table_function(symbols_of(table), &table->file, address);
	struct address_range function = symbol ? symbol->range : (struct address_range){0};

	if (!symbol)
		elf_file_function(&table->file, address, &function);

	struct bearings bearings = {
		.start = function.start,
		.end = function.end,
		.own = landmark_named(symbol ? symbol->name : NULL),
		.callee = landmark_named(callee_before(table, address + 1)),
		.lock_register = NO_REGISTER,
		.library = library_of(table->file.path),
		.is_named = symbol,
		.may_spin = may_spin_at(&table->file, address),
	};

	if (bearings.own.type == LANDMARK_WAIT && bearings.own.kind == KIND_SPINLOCK)
		bearings.lock_register = polled_register(&table->file, function, address);
	if (is_musl_entry(table, address, symbol))
		bearings.own.type = LANDMARK_THREAD_ENTRY;
	look_around_call(table, address + 1, &bearings);
	return bearings;
}

struct bearings landmarks_bearings(struct unwind_table *table, uint64_t address)
{
	if (!table->file.elf)
		return (struct bearings){.lock_register = NO_REGISTER};
	if (table->bearings.count >= MOST_CACHED)
		intern_clear(&table->bearings);
	table->bearings.value_bytes = sizeof(struct bearings);

	bool is_new;
	struct bearings *known = intern_value(
		&table->bearings, intern_add(&table->bearings, &address, sizeof(address), &is_new));

	if (is_new)
		*known = take_bearings(table, address);
	return *known;
}

bool landmarks_is_critical(struct unwind_table *table, uint64_t address)
{
	const struct symbol *symbol =
		table->file.elf ? symbol_table_variable(symbols_of(table), address) : NULL;

	return symbol && symbol->range.start == address &&
	       starts_with(symbol->name, ".gomp_critical_user_");
}
