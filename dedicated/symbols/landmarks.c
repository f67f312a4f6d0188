#include "dedicated/symbols/landmarks.h"

#include "dedicated/symbols/plt.h"
#include "dedicated/symbols/text.h"
#include "dedicated/symbols/unwind_table.h"
#include "dedicated/symbols/x86_code.h"

#include <fnmatch.h>

#define MOST_CACHED 65536
#define SPIN_LOOP_BYTES 24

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
	{"@(GOMP_parallel*|kmpc_fork_call)", {LANDMARK_PARALLEL, 0}},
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

static bool follows_call(const struct elf_file *file, uint64_t address, uint64_t *target)
{
	const uint8_t *code = elf_file_bytes(file, address - 4, 4);
	uint32_t word;

	if (file->header.e_machine != EM_AARCH64 || !code)
		return x86_follows_direct_call(file, address, target);
	memcpy(&word, code, sizeof(word));
	*target = address - 4 + (uint64_t)((int64_t)(int32_t)(word << 6) / 16);
	return word >> 26 == 0x25; /* bl */
}

static const char *callee_before(struct unwind_table *table, uint64_t address)
{
	struct elf_file *file = &table->file;
	const uint8_t *code = elf_file_bytes(file, address - 6, 6);
	struct plt_entry entry;
	uint64_t target;
	int32_t distance;

	if (follows_call(file, address, &target)) {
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

static struct bearings take_bearings(struct unwind_table *table, uint64_t address)
{
	const struct symbol *symbol =
		symbol_table_function(symbols_of(table), &table->file, address);
	struct address_range function = symbol ? symbol->range : (struct address_range){0};

	if (!symbol)
		elf_file_function(&table->file, address, &function);
	return (struct bearings){
		.start = function.start,
		.end = function.end,
		.own = landmark_named(symbol ? symbol->name : NULL),
		.callee = landmark_named(callee_before(table, address + 1)),
		.library = library_of(table->file.path),
		.is_named = symbol,
		.may_spin = may_spin_at(&table->file, address),
	};
}

struct bearings landmarks_bearings(struct unwind_table *table, uint64_t address)
{
	if (!table->file.elf)
		return (struct bearings){0};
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
